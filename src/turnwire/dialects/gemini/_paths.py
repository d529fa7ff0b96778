"""The JSON paths (RFC 9535) that say where a piece of a call's arguments belongs."""

import re

from ... import LimitExceeded, MalformedStream
from ...seam import excerpt, load_json_or

Path = list[str | int]
"""Keys and indexes, from the outside in."""

MAX_STEPS = 200
"""With the levels around them in `turn.raw`, such arguments are still within JSON's depth limit."""

# A name after a dot may hold more than the RFC allows, such as a hyphen or a space.
_step = re.compile(
    r"""\.([^.\[]+)"""
    r"""|\.?\[\s*+(?:(0|[1-9][0-9]*+)|('(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"))\s*+\]"""
).match
_REQUOTED = {"\\'": "'", '"': '\\"'}


def parse_path(text: str) -> Path:
    """The steps of a path that names one value within an object."""
    path: Path = []
    position = 1
    while step := _step(text, position):
        if len(path) == MAX_STEPS:
            raise LimitExceeded(f"an argument's path has more than {MAX_STEPS} steps")
        name, index, quoted = step.groups()
        # Twenty digits are past any limit, and `int` is slow with thousands.
        path.append(name or (int(index[:20]) if index else _unquote(quoted)))
        position = step.end()
    if position != len(text) or text[0] != "$" or not path or type(path[0]) is int:
        raise MalformedStream(f"the jsonPath {excerpt(text, 80)!r} names no single argument")
    return path


def _unquote(quoted: str) -> str:
    """Apart from its quotes, a quoted name is a JSON string."""
    inside = re.sub(r'\\.|"', lambda found: _REQUOTED.get(found[0], found[0]), quoted[1:-1])
    name: str | None = load_json_or(f'"{inside}"', None)
    if name is None:
        raise MalformedStream(f"a jsonPath holds the invalid name {excerpt(quoted, 80)}")
    return name
