"""A cut frame, ready to be matched against the frames that follow it."""

import re
from functools import lru_cache

from .._draft import STREAMED, Draft
from .._events import Event
from .._json import scan_strictly
from ._cut import TEXT

# Swallows everything from the first misfit on, so that no match can begin in mid-frame.
_OR_ALL_THE_REST = rb"|(.+)"
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_new = object.__new__


class Shape:
    """A compiled frame. Compiling costs what hundreds of frames save, so streams share these.

    A piece that holds a stream's own ids is given only by its length. It is a pin: the pattern
    skips and captures it, and the stream compares it with its own.
    """

    __slots__ = ("fullmatch", "is_new", "pin_groups", "split", "text_group", "width")

    def __init__(self, pieces: tuple[bytes | int, ...], holes: tuple[bytes, ...]) -> None:
        source = b""
        self.pin_groups: list[int] = []
        self.width = 0
        for piece, hole in zip(pieces, holes, strict=True):
            if isinstance(piece, int):
                self.pin_groups.append(self.width)
                self.width += 1
                source += b"(.{%d})" % piece + hole
            else:
                source += re.escape(piece) + hole
            if hole == TEXT:
                self.text_group = self.width
                self.width += 1
        pattern = re.compile(source, re.DOTALL)
        self.fullmatch, self.split = pattern.fullmatch, pattern.split
        self.is_new = True


_shape = lru_cache(maxsize=512)(Shape)


class Skeleton:
    """A frame with its holes cut out, and the part that its text went to.

    `Inlet.feed` applies it to a read that is exactly one frame; `run` does the rest.
    """

    __slots__ = (
        "_holes",
        "_pieces",
        "_pin_at",
        "buffer",
        "delta_class",
        "head",
        "index",
        "pin",
        "shape",
        "tail",
        "used",
    )

    def __init__(
        self, pieces: list[bytes], holes: tuple[bytes, ...], draft: Draft, crlf: bool
    ) -> None:
        self._pieces, self._holes = pieces, holes
        # After the head, the piece with the most digits is the one with the ids.
        self._pin_at = most = 0
        for position in range(1, len(pieces)):
            if (digits := len(pieces[position].translate(None, _NOT_DIGITS))) > most:
                self._pin_at, most = position, digits
        if crlf:  # `run` gets frames with their line ends made LF, but a read comes as it is.
            pieces = [piece.replace(b"\n", b"\r\n") for piece in pieces]
        self.head = pieces[0]
        self.tail = pieces[1] if len(holes) == 1 else None
        self.pin = pieces[self._pin_at] if self._pin_at else None
        self.shape = self._shape_of(b"", pieces, b"")
        self.index = draft.index
        self.buffer = draft.buffer
        self.delta_class = STREAMED[draft.kind][1]
        self.used = False

    def run(self, frames: bytes, start: int, events: list[Event]) -> int:
        """Take the frames that fit, from `start` on, and return where they end."""
        pieces = self._pieces
        if not frames.startswith(pieces[0], start):
            return start
        shape = self._shape_of(len(pieces[0]), pieces, _OR_ALL_THE_REST)
        # One flat list. For each frame: an empty gap, its groups, and the misfits' group.
        found = shape.split(frames[start:])
        step = shape.width + 2
        misfits = found[-2] or b""
        count = matched = len(found) // step - bool(misfits)
        for group, pin in zip(shape.pin_groups, (pieces[0], pieces[self._pin_at]), strict=False):
            column = found[1 + group : count * step : step]
            if column.count(pin) != count:
                count = [piece == pin for piece in column].index(False)
        if not count:
            return start
        if count < matched:
            misfits = shape.split(frames[start:], count)[-1]

        # Joined into one JSON array, all the strings are unescaped by a single call into C.
        strings = b'","'.join(found[1 + shape.text_group : count * step : step])
        texts, _ = scan_strictly(f'["{strings.decode("utf-8", "replace")}"]', 0)
        self.buffer += "".join(texts).encode()
        self.used = True
        delta_class, index = self.delta_class, self.index
        for text in texts:
            delta = _new(delta_class)  # A third faster than calling the dataclass.
            delta.index = index
            delta.text = text
            events.append(delta)
        return len(frames) - len(misfits)

    def _shape_of(self, head: bytes | int, pieces: list[bytes], end: bytes) -> Shape:
        key: list[bytes | int] = [*pieces]
        key[self._pin_at] = len(pieces[self._pin_at])
        key[0] = head
        return _shape(tuple(key), (*self._holes, end))
