"""The repeat lane: a cache of what the general path did with the previous frame.

Nearly all frames of a long answer differ from the one before in one string, and in a few fields
that mean nothing. When the general path finds that a frame only appended a string to a part,
`learn` cuts that frame into holes (the text, and those fields) and fixed pieces. A later frame with
the same fixed pieces appends its own text to the same part, with no JSON parsing and no reader.

Whatever is in doubt does not fit: an empty string, a bad escape, half a surrogate pair. The general
path takes those, so the lane changes no result.
"""

import json
import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from operator import itemgetter

from ._draft import STREAMED, Draft
from ._events import Event
from ._json import open_levels
from .seam import Lane

_PLAIN = rb"[ !#-\[\]-\xff]"  # In a JSON string: any byte but a control, a quote or a backslash.
_HEX = rb"[0-9a-fA-F]"
_ESCAPE = (
    rb'\\(?:["\\/bfnrt]|u(?:(?![dD][89a-fA-F])%b{4}|[dD][89abAB]%b{2}\\u[dD][c-fC-F]%b{2}))'
    % (_HEX, _HEX, _HEX)
)
# The empty branch comes first, so that text with no escape never sets up the costly repeat. That
# repeat holds memory for each escape, hence its bound.
_TEXT = rb'(?!")(%b*+(?:|(?:%b%b*+){1,1000}))' % (_PLAIN, _ESCAPE, _PLAIN)
_ANY_STRING = _PLAIN + rb"*+"
_ANY_INTEGER = rb"[1-9][0-9]{0,17}+"
_ANY_ID = rb"[^\r\n]*+"
_PADDED_BRACE = rb" *+\} *+"

_simple_frame = re.compile(
    rb"(?:event:.*\n)?(?:id:(.*)\n(?:event:.*\n)?)?data:(.*)\n(?:id:(.*)\n)?\n"
).fullmatch
_has_digit = re.compile(rb"[0-9]").search
_new = object.__new__
_scan_array = json.JSONDecoder().raw_decode

MAX_FRAME_SIZE = 4096
"""Learning from a larger frame would cost more than it is likely to save."""

MAX_PATIENCE = 256
"""The most frames that go by untried, where frames never repeat."""

scan_string: Callable[[str, int], tuple[str, int]] = vars(json.decoder)["scanstring"]


class _Shape:
    """The compiled form of a frame, which streams share. It holds none of their ids."""

    def __init__(self, pieces: tuple[bytes | int, ...], holes: tuple[bytes, ...]) -> None:
        self.source = b""
        self.pin_groups: list[int] = []
        self.groups = 0
        for piece, hole in zip(pieces, (*holes, b""), strict=True):
            if isinstance(piece, int):
                self.groups += 1
                self.pin_groups.append(self.groups)
                self.source += b"(.{%d})" % piece + hole
            else:
                self.source += re.escape(piece) + hole
            if hole == _TEXT:
                self.groups += 1
                self.text_group = self.groups
        self.pins_of = itemgetter(*self.pin_groups) if self.pin_groups else None
        self.fullmatch = re.compile(self.source, re.DOTALL).fullmatch

    @cached_property
    def split(self) -> Callable[[bytes, int], list[bytes]]:
        # The last branch swallows everything from the first misfit on, so no match can begin
        # anywhere but at the start of a frame.
        return re.compile(self.source + b"|(.+)", re.DOTALL).split


_cached_shape = lru_cache(maxsize=256)(_Shape)


def _shape_and_pins(pieces: list[bytes], holes: tuple[bytes, ...]) -> tuple[_Shape, list[bytes]]:
    # Compiling costs what about 150 frames save, so the key must not hold a stream's ids. A piece
    # with a digit probably has one: the pattern skips it by length, and it is compared apart.
    key = tuple([len(piece) if _has_digit(piece) else piece for piece in pieces])
    pins = [piece for piece, part in zip(pieces, key, strict=True) if part is not piece]
    return _cached_shape(key, holes), pins


class Skeleton:
    """A frame with its holes cut out, and the part that its text went to.

    `Parser.feed` applies it to a read that is exactly one frame; `run` does the rest.
    """

    __slots__ = (
        "_run_pins",
        "_run_shape",
        "buffer",
        "delta_class",
        "fullmatch",
        "index",
        "pins",
        "pins_of",
        "text_group",
        "used",
    )

    def __init__(
        self, pieces: list[bytes], holes: tuple[bytes, ...], draft: Draft, crlf: bool
    ) -> None:
        self._run_shape, self._run_pins = shape, pins = _shape_and_pins(pieces, holes)
        if crlf:  # `run` gets frames with their line ends made LF, but a read comes as it is.
            shape, pins = _shape_and_pins([p.replace(b"\n", b"\r\n") for p in pieces], holes)
        self.fullmatch = shape.fullmatch
        self.text_group = shape.text_group
        self.pins_of = shape.pins_of
        self.pins = pins[0] if len(pins) == 1 else tuple(pins)  # As `itemgetter` gives them.
        self.index = draft.index
        self.buffer = draft.buffer
        self.delta_class = STREAMED[draft.kind][1]
        self.used = False

    def run(self, frames: bytes, start: int, events: list[Event]) -> int:
        """Take the frames that fit, from `start` on, and return where they end."""
        shape, frames_left = self._run_shape, frames[start:]
        # One flat list. For each frame: an empty gap, its groups, and the misfits' group.
        found = shape.split(frames_left, 0)
        step = shape.groups + 2
        misfits = found[-2] or b""
        count = fitting = len(found) // step - bool(misfits)
        for group, pin in zip(shape.pin_groups, self._run_pins, strict=True):
            column = found[group : count * step : step]
            if column.count(pin) != count:
                count = [piece == pin for piece in column].index(False)
        if not count:
            return start
        if count < fitting:
            misfits = shape.split(frames_left, count)[-1]

        # Joined into one JSON array, all the strings are unescaped by a single call into C.
        strings = b'","'.join(found[shape.text_group : count * step : step])
        texts, _ = _scan_array(f'["{strings.decode("utf-8", "replace")}"]')
        self.buffer += "".join(texts).encode()
        self.used = True
        delta_class, index = self.delta_class, self.index
        for text in texts:
            delta = _new(delta_class)  # A third faster than calling the dataclass.
            delta.index = index
            delta.text = text
            events.append(delta)
        return len(frames) - len(misfits)


class Learner:
    """Makes one stream's skeletons, and backs off while they go unused."""

    __slots__ = ("_lane", "_last", "_patience", "_skip")

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._last: Skeleton | None = None
        self._patience = self._skip = 0

    def learn(self, frame: bytes, draft: Draft, text: str, crlf: bool) -> Skeleton | None:
        """The skeleton of a frame that did nothing but append `text` to `draft`."""
        if self._last is not None and self._last.used:
            self._patience = self._skip = 0
        if self._skip:
            self._skip -= 1
            return None
        self._skip, self._patience = self._patience, min(2 * self._patience + 1, MAX_PATIENCE)
        cut = _cut(frame, text, self._lane) if len(frame) <= MAX_FRAME_SIZE else None
        self._last = cut and Skeleton(*cut, draft, crlf)
        return self._last


@lru_cache(maxsize=64)
def _member_finder(text_keys: frozenset[str], ignored_keys: frozenset[str]) -> re.Pattern[bytes]:
    def any_of(keys: frozenset[str]) -> bytes:
        return b"|".join(re.escape(key.encode()) for key in keys) or b"(?!)"

    return re.compile(
        rb'"(?:(?:%b)"\s*:\s*"(?!")([^"\\]*(?:\\.[^"\\]*)*)"'  # Text that is not empty,
        rb'|(?:%b)"\s*:\s*(?:"(%b)"|(%b)(?=[ ,}])))'  # or an ignored string or integer.
        % (any_of(text_keys), any_of(ignored_keys), _ANY_STRING, _ANY_INTEGER)
    )


def _cut(frame: bytes, text: str, lane: Lane) -> tuple[list[bytes], tuple[bytes, ...]] | None:
    """A frame's fixed pieces and the patterns of the holes between them, if it is beyond doubt."""
    lines = _simple_frame(frame)
    if lines is None:
        return None
    data_start, data_end = lines.span(2)
    spans = [(*lines.span(1), _ANY_ID)] if lines[1] else []
    texts = []
    for member in _member_finder(lane.text, lane.ignore).finditer(frame, data_start, data_end):
        if member[1]:
            texts.append(member[1])
            spans.append((*member.span(1), _TEXT))
        elif open_levels(frame[data_start : member.start()].decode("latin-1")) == 1:
            spans.append(
                (*member.span(3), _ANY_INTEGER) if member[3] else (*member.span(2), _ANY_STRING)
            )
    # With two candidates, there is no telling which one the reader took.
    if len(texts) != 1 or scan_string(texts[0].decode("utf-8", "replace") + '"', 0)[0] != text:
        return None
    if lane.padded and lines[2].rstrip(b" ").endswith(b"}"):
        padding = len(lines[2].rstrip(b" ")[:-1].rstrip(b" "))
        spans.append((data_start + padding, data_end, _PADDED_BRACE))
    if lines[3]:
        spans.append((*lines.span(3), _ANY_ID))

    pieces = []
    position = 0
    for start, end, _ in spans:
        pieces.append(frame[position:start])
        position = end
    pieces.append(frame[position:])
    # An escape could disguise a key, or make a quote inside a string look like the start of one.
    if b"\\" in b"".join(pieces):
        return None
    return pieces, tuple([hole for _, _, hole in spans])
