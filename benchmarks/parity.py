"""Where `turn.raw` differs from the official SDKs' final objects, over a folder of recordings."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from turnwire import testing

from . import peers
from .timing import print_table
from .workloads import DIALECTS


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
    warnings.simplefilter("ignore")  # The SDKs warn of each field that breaks their schema.
    for name, dialect in DIALECTS.items():
        read = peers.sdk_reader(name)
        findings = defaultdict(list)
        for path in sorted((folder / name).glob("*.sse")) if read else ():
            wire = path.read_bytes()
            try:
                theirs = read([wire]).to_dict(mode="json", warnings=False)
            except Exception as problem:
                findings[f"the SDK raised {type(problem).__name__}"].append(path.stem)
                continue
            differences = set(_differences(testing.read(dialect, wire)[1].raw, theirs, ""))
            for difference in differences or ["equal"]:
                findings[difference].append(path.stem)
        if findings:
            rows = [[what, len(names), names[0]] for what, names in sorted(findings.items())]
            print_table([name, "Recordings", "For example"], rows)
