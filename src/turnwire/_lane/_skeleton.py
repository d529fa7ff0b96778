"""A cut frame, ready to be matched against the frames that follow it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .._draft import STREAMED, Draft
from .._events import Event
from .._json import scan_strictly
from ._cut import TEXT

# Swallows everything from the first misfit on, so that no match can begin in mid-frame.
_OR_ALL_THE_REST = rb"|(.+)"
_MAX_LITERAL_SIZE = 40
_has_digit = re.compile(rb"[0-9]").search
_new = object.__new__


class Shape:
    """A compiled frame. Compiling costs what hundreds of frames save, so streams share these.

    A piece that is given only by its length is a pin: the pattern skips and captures it, and the
    stream compares it with its own.
    """

    __slots__ = ("fullmatch", "holes", "is_new", "pin_groups", "split", "text_group", "width")

    def __init__(self, pieces: tuple[bytes | int, ...], holes: tuple[bytes, ...]) -> None:
        self.holes = holes
        """What follows each piece."""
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


Pins = tuple[tuple[int, bytes], ...]
"""For each pin, its group and what that must hold."""

_shape = lru_cache(maxsize=512)(Shape)


class Skeleton:
    """A frame with its holes cut out, and the part that its text went to.

    `Inlet.feed` applies it to a read that is exactly one frame; `run` does the rest.
    """

    __slots__ = (
        "_pieces",
        "_run_form",
        "_shape",
        "buffer",
        "compiled",
        "delta_class",
        "fullmatch",
        "head",
        "index",
        "pins",
        "tail",
        "text_group",
        "used",
    )

    def __init__(
        self, pieces: Sequence[bytes], holes: tuple[bytes, ...], draft: Draft, crlf: bool
    ) -> None:
        self.used = self.compiled = False
        self._pieces = pieces
        self._run_form: tuple[Shape, Pins] | None = None
        if crlf:  # `run` gets frames with their line ends made LF, but a read comes as it is.
            pieces = [piece.replace(b"\n", b"\r\n") for piece in pieces]
        self.head = pieces[0]
        self.tail = pieces[1] if len(holes) == 1 else None
        shape, self.pins = self._form([b"", *pieces[1:]], (*holes, b""))
        self._shape = shape
        self.fullmatch, self.text_group = shape.fullmatch, shape.text_group
        self.index = draft.index
        self.buffer = draft.buffer
        self.delta_class = STREAMED[draft.kind][1]

    def run(self, frames: bytes, start: int, events: list[Event]) -> int:
        """Take the frames that fit, from `start` on, and return where they end."""
        if not frames.startswith(self._pieces[0], start):
            return start
        if self._run_form is None:
            self._run_form = self._form(self._pieces, (*self._shape.holes[:-1], _OR_ALL_THE_REST))
        shape, pins = self._run_form
        # One flat list. For each frame: an empty gap, its groups, and the misfits' group.
        found = shape.split(frames[start:])
        step = shape.width + 2
        misfits = found[-2] or b""
        count = matched = len(found) // step - bool(misfits)
        for group, pin in pins:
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

    def _form(self, pieces: Sequence[bytes], holes: tuple[bytes, ...]) -> tuple[Shape, Pins]:
        key: list[bytes | int] = []
        pinned = []
        for piece in pieces:
            # A digit suggests an id. And a long piece is quicker to compare than to match.
            if len(piece) > _MAX_LITERAL_SIZE or _has_digit(piece):
                key.append(len(piece))
                pinned.append(piece)
            else:
                key.append(piece)
        shape = _shape(tuple(key), holes)
        if shape.is_new:
            shape.is_new, self.compiled = False, True
        return shape, tuple(zip(shape.pin_groups, pinned, strict=True)) if pinned else ()
