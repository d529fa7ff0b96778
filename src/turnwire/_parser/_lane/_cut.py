"""Cutting a frame into fixed pieces and holes, where that is beyond doubt."""

import re

from ..._util._json import nesting, scan_string
from ...seam import Lane
from ._shape import ANY_ID, ANY_INTEGER, ANY_STRING, PADDED_BRACE, SAME_TEXT, TEXT

_Hole = tuple[int, int, bytes]
"""Where it starts and ends in the frame, and its pattern."""

_BACKSLASH = ord("\\")
_simple_frame = re.compile(
    rb"(?:event:.*+\n|)(?:id:(.*+)\n(?:event:.*+\n|)|)data:(.*+)\n(?:id:(.*+)\n|)\n"
).fullmatch
_escaped_string = re.compile(rb'"(?:[^"\\]*+\\.)++[^"\\]*+"').match
_colon_and_value = re.compile(
    rb' *+: *+(?:"(?P<string>%b)"|(?P<integer>%b))' % (ANY_STRING, ANY_INTEGER)
).match


def cut(
    frame: bytes,
    earlier: bytes,
    text: str,
    copies: int,
    lane: Lane,
    ignored_keys: tuple[bytes, ...],
) -> list[bytes] | None:
    """Cut a frame that holds `text` in `copies` places, or return `None` if that is not safe.

    The result alternates between fixed pieces and the patterns of holes. For `{"text":"Hi"}` it is
    the frame up to `Hi`, the pattern `TEXT`, and the rest of the frame.

    The value of an ignored key is a hole too. But fewer holes match faster, so a number that is the
    same in the `earlier` frame stays fixed.
    """
    lines = _simple_frame(frame)
    if lines is None:
        return None
    data_start, data_end = lines.span(2)
    holes = _text_holes(lines[2], data_start, text, copies, lane.text_keys)
    if not holes:
        return None
    for key in ignored_keys:
        start = frame.find(key, data_start, data_end)
        if (
            start >= 0
            and (value := _colon_and_value(frame, start + len(key)))
            and (not value["integer"] or earlier.find(key + value[0]) < 0)
            and _is_top_level(frame, data_start, start)
        ):
            group, hole = ("integer", ANY_INTEGER) if value["integer"] else ("string", ANY_STRING)
            holes.append((value.start(group), value.end(group), hole))
    if lane.padded and (body := frame[:data_end].rstrip(b" "))[-1:] == b"}":
        holes.append((len(body[:-1].rstrip(b" ")), data_end, PADDED_BRACE))
    if lines[1] is not None:
        holes.append((*lines.span(1), ANY_ID))
    if lines[3] is not None:
        holes.append((*lines.span(3), ANY_ID))
    holes.sort()
    layout: list[bytes] = []
    position = 0
    for start, end, hole in holes:
        layout += frame[position:start], hole
        position = end
    layout.append(frame[position:])
    return layout


def _text_holes(
    data: bytes, position: int, text: str, copies: int, keys: tuple[bytes, ...]
) -> list[_Hole]:
    """Where `text` stands in the payload, or nothing if that is in doubt.

    The reader appended `copies` strings unchanged. If exactly that many strings equal the text,
    and each stands under one of these keys, then they are the ones that it read.
    """
    plain = b'"%b"' % text.encode()
    spelling = _escaped_spelling(data, text, plain) if _BACKSLASH in data else plain
    # U+FFFD has other spellings, since it stands for any bytes that are not UTF-8.
    if spelling is None or "\ufffd" in text or len(pieces := data.split(spelling)) != copies + 1:
        return []
    holes: list[_Hole] = []
    for piece in pieces[:-1]:
        if not piece.rstrip(b": ").endswith(keys):
            return []
        start = position + len(piece)
        position = start + len(spelling)
        holes.append((start + 1, position, SAME_TEXT if holes else TEXT))
    return holes


def _escaped_spelling(data: bytes, text: str, plain: bytes) -> bytes | None:
    """How the text is written, if it has all of the payload's escapes.

    Elsewhere, an escape could disguise a key or another copy of the text, or make a quote inside a
    string look like the start of one.
    """
    string = _escaped_string(data, data.rfind(b'"', 0, data.index(_BACKSLASH)))
    if string is None or scan_string(string[0].decode("utf-8", "replace"), 1)[0] != text:
        return None
    rest = data.replace(string[0], b"")
    return None if _BACKSLASH in rest or rest.find(plain) >= 0 else string[0]


def _is_top_level(frame: bytes, data_start: int, key_start: int) -> bool:
    """Whether a key belongs to the outermost object."""
    if frame.count(b"}", key_start) == 1 or frame.count(b"{", data_start, key_start) == 1:
        return True
    return nesting(frame[data_start:key_start].decode("latin-1")) == (1, False)
