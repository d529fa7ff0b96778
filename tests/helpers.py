"""Writing frames out by hand, so that a mistake shared by writer and reader cannot hide."""

import io
import os
import pickle
import random
import re
from pathlib import Path

from turnwire import dialects, testing

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "src")}
DIALECTS = {
    dialect.__module__.split(".")[2]: dialect()
    for dialect in (getattr(dialects, name) for name in dialects.__all__)
    if dialect not in (dialects.VercelUI, dialects.AGUI)
}
"""Every built-in dialect that can be read, under its name on the command line."""

frame = testing.frame


def typed(name, /, **fields):
    return frame(name, {"type": name, **fields})


DONE = frame(None, "[DONE]")


def deltas(count, seed):
    """Token-sized pieces, of which some need a JSON escape and some are not ASCII."""
    words = [" the", " of", " order", " shipment", " because", " 42", ",", ".", "ing"]
    awkward = ["\n", ' "', "\\", "\t", " não", " 日本", " 🚀"]
    return random.Random(seed).choices(words * 5 + awkward, k=count)


def run(dialect, *frames, eof=True, **options):
    """The events and the turn. Every stream also has to keep the guarantees."""
    wire = b"".join(frames)
    testing.check_guarantees(dialect, wire, **options)
    return testing.read(dialect, wire, eof=eof, **options)


def names(values):
    return [type(value).__name__ for value in values]


def only(events, kind):
    return [event for event in events if isinstance(event, kind)]


def classes_named_by(pickled):
    """What a pickle holds, and the paths into the package that it names."""
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("turnwire"):
                named.add(f"{module}.{name}")
            return super().find_class(module, name)

    return Noting(io.BytesIO(pickled)).load(), named


def run_examples(page):
    """Execute a page's Python blocks in order, and return the names that they define."""
    text = (ROOT / page).read_text(encoding="utf-8")
    namespace = {"__name__": "example"}
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        lines_above = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(lines_above + block[1], str(ROOT / page), "exec"), namespace)
    return namespace
