"""Cutting a frame into fixed pieces and holes, where that is beyond doubt."""

import re
from functools import lru_cache

from ..._util._json import nesting, scan_string
from ._shape import ANY_ID, ANY_INTEGER, ANY_STRING, PADDED_BRACE, SAME_TEXT, TEXT

_BACKSLASH = ord("\\")
_simple_frame = re.compile(
    rb"(?:event:.*\n)?(?:id:(.*)\n(?:event:.*\n)?)?data:(.*)\n(?:id:(.*)\n)?\n"
).fullmatch
_number_keys = re.compile(rb'"sequence_number"\s*:').finditer


def cut(
    frame: bytes, earlier: bytes, text: str, copies: int, members: re.Pattern[bytes], padded: bool
) -> list[bytes] | None:
    """Fixed pieces and holes by turns, of a frame that holds `text` in `copies` places.

    A field that the reader ignores is a hole unless the `earlier` frame has it too, since fewer
    holes match faster.
    """
    lines = _simple_frame(frame)
    if lines is None:
        return None
    data_start, data_end = lines.span(2)
    layout: list[bytes] = []
    position = found = 0
    if lines.start(1) >= 0:
        layout, position = [frame[: lines.start(1)], ANY_ID], lines.end(1)
    for member in members.finditer(frame, data_start, data_end):
        group = member.lastindex or 0
        if group == 1:
            source = member[1].decode("utf-8", "replace")
            if (scan_string(source + '"', 0)[0] if "\\" in source else source) != text:
                return None
            hole = SAME_TEXT if found else TEXT
            found += 1
        elif member[0] not in earlier and _is_top_level(frame, data_start, member.start()):
            hole = ANY_STRING if group == 2 else ANY_INTEGER
        else:
            continue
        start, end = member.span(group)
        layout += frame[position:start], hole
        position = member.end() if group == 1 else end
    if found != copies:  # With one too many, there is no telling which the reader took.
        return None
    if padded and (body := frame[position:data_end].rstrip(b" "))[-1:] == b"}":
        layout += body[:-1].rstrip(b" "), PADDED_BRACE
        position = data_end
    if lines.lastindex == 3:
        layout += frame[position : lines.start(3)], ANY_ID
        position = lines.end(3)
    layout.append(frame[position:])
    # An escape could disguise a key, or make a quote inside a string look like the start of one.
    return None if _BACKSLASH in frame and _BACKSLASH in b"".join(layout[::2]) else layout


def is_numbered(frame: bytes) -> bool:
    """Whether a frame that can be cut has a `sequence_number` for the cursor."""
    if b'"sequence_number"' in frame and (lines := _simple_frame(frame)):
        for key in _number_keys(frame, *lines.span(2)):
            if _is_top_level(frame, lines.start(2), key.start()):
                return True
    return False


@lru_cache(maxsize=64)
def member_finder(text: frozenset[str], ignore: frozenset[str], *more: str) -> re.Pattern[bytes]:
    """Finds the members of a payload that hold text, or that the reader ignores."""

    def any_of(keys: frozenset[str]) -> bytes:
        return b"|".join(re.escape(key.encode()) for key in sorted(keys)) or b"(?!)"

    return re.compile(
        rb'"(?:(?:%b)"\s*:\s*"(?!")([^"\\]*+(?:\\.[^"\\]*+)*+)"'  # Text that is not empty,
        rb'|(?:%b)"\s*:\s*(?:"(%b)"|(%b)))'  # or an ignored string or integer.
        % (any_of(text), any_of(ignore.union(more)), ANY_STRING, ANY_INTEGER)
    )


def _is_top_level(frame: bytes, data_start: int, key_start: int) -> bool:
    """Whether a key belongs to the outermost object."""
    if frame.count(b"{", data_start, key_start) == 1 or frame.count(b"}", key_start) == 1:
        return True
    return nesting(frame[data_start:key_start].decode("latin-1")) == (1, False)
