"""Cutting a frame into fixed pieces and holes, where that is beyond doubt."""

import re
from functools import lru_cache

from ..._util._json import nesting, scan_string
from ...seam import Lane

_PLAIN = rb"[ !#-\[\]-\xff]"  # In a JSON string: any byte but a control, a quote or a backslash.
_ESCAPE = (
    rb'\\(?:["\\/bfnrt]|u(?:(?![dD][89a-fA-F])[0-9a-fA-F]{4}'
    rb"|[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}))"  # Surrogates only as a pair.
)
# Text with no escape never sets up the costly repeat. That repeat holds memory for each escape,
# hence its bound.
TEXT = rb"(%b++|%b*+(?:%b%b*+){1,1000})" % (_PLAIN, _PLAIN, _ESCAPE, _PLAIN)
_ANY_STRING = _PLAIN + rb"*+"
_ANY_INTEGER = rb"[1-9][0-9]{0,17}+"
_ANY_ID = rb"[^\r\n]*+"
_PADDED_BRACE = rb" *+\} *+"

_simple_frame = re.compile(
    rb"(?:event:.*\n)?(?:id:(.*)\n(?:event:.*\n)?)?data:(.*)\n(?:id:(.*)\n)?\n"
).fullmatch


def cut(frame: bytes, text: str, lane: Lane) -> tuple[tuple[bytes, ...], tuple[bytes, ...]] | None:
    """The fixed pieces of a frame that appended `text`, and the patterns of the holes between."""
    lines = _simple_frame(frame)
    if lines is None:
        return None
    id_above, data, id_below = lines.groups()
    data_start, data_end = lines.span(2)
    spans = [(lines.span(1), _ANY_ID)] if id_above else []
    texts = []
    for member in _member_finder(lane).finditer(frame, data_start, data_end):
        if member.lastindex == 1:
            texts.append(member[1])
            spans.append((member.span(1), TEXT))
        elif _is_top_level(frame[data_start : member.start()]):
            is_string = member.lastindex == 2
            spans.append(
                (member.span(2), _ANY_STRING) if is_string else (member.span(3), _ANY_INTEGER)
            )
    # With two candidates, there is no telling which one the reader took.
    if len(texts) != 1 or scan_string(texts[0].decode("utf-8", "replace") + '"', 0)[0] != text:
        return None
    if lane.padded and (body := data.rstrip(b" "))[-1:] == b"}":
        spans.append(((data_start + len(body[:-1].rstrip(b" ")), data_end), _PADDED_BRACE))
    if id_below:
        spans.append((lines.span(3), _ANY_ID))

    pieces, holes = [], []
    position = 0
    for (start, end), hole in spans:
        pieces.append(frame[position:start])
        holes.append(hole)
        position = end
    pieces.append(frame[position:])
    # An escape could disguise a key, or make a quote inside a string look like the start of one.
    return None if ord("\\") in b"".join(pieces) else (tuple(pieces), tuple(holes))


def _is_top_level(before: bytes) -> bool:
    """Whether the key that follows `before` belongs to the outermost object."""
    return before.count(b"{") == 1 or nesting(before.decode("latin-1")) == (1, False)


@lru_cache(maxsize=64)
def _member_finder(lane: Lane) -> re.Pattern[bytes]:
    def any_of(keys: frozenset[str]) -> bytes:
        return b"|".join(re.escape(key.encode()) for key in keys) or b"(?!)"

    return re.compile(
        rb'"(?:(?:%b)"\s*:\s*"(?!")([^"\\]*(?:\\.[^"\\]*)*)"'  # Text that is not empty,
        rb'|(?:%b)"\s*:\s*(?:"(%b)"|(%b)(?=[ ,}])))'  # or an ignored string or integer.
        % (any_of(lane.text), any_of(lane.ignore), _ANY_STRING, _ANY_INTEGER)
    )
