"""Where `turn.raw` differs from the official SDKs' final objects, over a folder of recordings."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from turnwire import testing

from . import sdks
from .timing import print_table
from .workloads import recordings


def _differences(ours: Any, theirs: Any, path: str) -> Iterator[str]:
    """An absent field counts as null."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours.keys() | theirs.keys():
            yield from _differences(ours.get(key), theirs.get(key), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for mine, other in zip(ours, theirs, strict=True):
            yield from _differences(mine, other, f"{path}[]")
    elif ours != theirs:
        side = "only ours" if theirs is None else "only theirs" if ours is None else "differs"
        yield f"`{path}` {side}"


def report(folder: Path) -> None:
    header = ["Dialect", "Finding", "Recordings", "For example"]
    print_table("Does `turn.raw` equal the SDK's final object?", header, _rows(folder))


def _rows(folder: Path) -> Iterator[list[object]]:
    for name in ("openai_responses", "openai_chat", "anthropic"):  # google-genai builds none.
        upstream, sdk = sdks.connect(name)
        findings = defaultdict(list)
        for stream in recordings(folder, name):
            try:
                theirs = upstream.play(sdk.consume, stream).to_dict(mode="json", warnings=False)
            except Exception as problem:
                findings[f"the SDK raised {type(problem).__name__}"].append(stream.name)
                continue
            ours = testing.read(stream.dialect, stream.chunks)[1].raw
            for difference in set(_differences(ours, theirs, "")) or ["equal"]:
                findings[difference].append(stream.name)
        for finding, names in sorted(findings.items()):
            yield [name, finding, len(names), names[0]]
