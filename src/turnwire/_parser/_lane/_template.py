"""A cut frame, ready to be matched against the frames that follow it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ..._model._events import Event
from ..._turn._draft import STREAMED, Draft
from ..._util._json import scan_strictly
from ._cut import TEXT

# Swallows everything from the first misfit on, so that no match can begin in mid-frame.
_OR_ALL_THE_REST = rb"|(.+)"
_MAX_LITERAL_SIZE = 40
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_new = object.__new__


class Shape:
    """A compiled frame. Compiling costs what hundreds of frames save, so streams share these.

    A piece that is given only by its length is captured instead of matched, and the stream
    compares it with its own. So a stream's ids need no pattern of their own.
    """

    __slots__ = ("fullmatch", "holes", "is_new", "split")

    def __init__(self, pieces: tuple[bytes | int, ...], holes: tuple[bytes, ...]) -> None:
        source = b"".join(
            (b"(.{%d})" % piece if isinstance(piece, int) else re.escape(piece)) + hole
            for piece, hole in zip(pieces, holes, strict=True)
        )
        pattern = re.compile(source, re.DOTALL)
        self.fullmatch, self.split = pattern.fullmatch, pattern.split
        self.holes = holes
        """What follows each piece."""
        self.is_new = True


_shape = lru_cache(maxsize=512)(Shape)


class Template:
    """A frame with its holes cut out, and the part that its text went to.

    `Parser.feed` applies it to a read that is exactly one frame; `run` does the rest. After its
    `head`, a frame has either no captures or two: `before` the text, and `after` it.
    """

    __slots__ = (
        "_captured", "_pieces", "_run_shape", "_shape", "after", "before", "buffer", "compiled",
        "count", "delta_class", "fullmatch", "head", "index", "last_frame", "tail",
    )  # fmt: skip

    def __init__(
        self, pieces: Sequence[bytes], holes: tuple[bytes, ...], draft: Draft, crlf: bool
    ) -> None:
        self.compiled = False
        self.count = 0
        self.last_frame = b""
        """The latest of the `count` frames that it has taken, for the cursor."""
        self._pieces = pieces
        self._captured = captured = _choose_captures(pieces, holes.index(TEXT) + 1)
        self._run_shape: Shape | None = None
        if crlf:  # `run` gets frames with their line ends made LF, but a read comes as it is.
            pieces = [piece.replace(b"\n", b"\r\n") for piece in pieces]
        self.head = pieces[0]
        self.tail = pieces[1] if len(holes) == 1 else None
        rest = [b"", *pieces[1:]]
        self.before = rest[captured[0]] if captured else None
        self.after = rest[captured[1]] if captured else None
        self._shape = self._shape_of(rest, captured, (*holes, b""))
        self.fullmatch = self._shape.fullmatch
        self.index = draft.index
        self.buffer = draft._buffer
        self.delta_class = STREAMED[draft.kind][1]

    def run(self, frames: bytes, start: int, events: list[Event]) -> int:
        """Take the frames that fit, from `start` on, and return where they end."""
        pieces = self._pieces
        if not frames.startswith(pieces[0], start):
            return start
        captured = self._captured if 0 in self._captured else (0, *self._captured)
        if self._run_shape is None:
            holes = (*self._shape.holes[:-1], _OR_ALL_THE_REST)
            self._run_shape = self._shape_of(pieces, captured, holes)
        split = self._run_shape.split
        # One flat list. For each frame: an empty gap, its captures with the text before any
        # `after`, and the misfits' group.
        found = split(frames[start:])
        step = len(captured) + 3
        text_column = len(captured) if self._captured else 2
        misfits = found[-2] or b""
        count = matched = len(found) // step - bool(misfits)
        for column, position in enumerate(captured, 1):
            captures = found[column + (column >= text_column) : count * step : step]
            if captures.count(pieces[position]) != count:
                count = [piece == pieces[position] for piece in captures].index(False)
        if not count:
            return start
        if count < matched:
            misfits = split(frames[start:], count)[-1]

        # Joined into one JSON array, all the strings are unescaped by a single call into C.
        strings = b'","'.join(found[text_column : count * step : step])
        texts, _ = scan_strictly(f'["{strings.decode("utf-8", "replace")}"]', 0)
        self.buffer += "".join(texts).encode()
        self.count += count
        end = len(frames) - len(misfits)
        self.last_frame = frames[frames.rfind(b"\n\n", start, end - 2) + 1 or start : end]
        delta_class, index = self.delta_class, self.index
        for text in texts:
            delta = _new(delta_class)  # A third faster than calling the dataclass.
            delta.index = index
            delta.text = text
            events.append(delta)
        return end

    def _shape_of(
        self, pieces: Sequence[bytes], captured: tuple[int, ...], holes: tuple[bytes, ...]
    ) -> Shape:
        key: list[bytes | int] = [*pieces]
        for position in captured:
            key[position] = len(pieces[position])
        shape = _shape(tuple(key), holes)
        if shape.is_new:
            shape.is_new, self.compiled = False, True
        return shape


def _choose_captures(pieces: Sequence[bytes], after_text: int) -> tuple[int, ...]:
    """On each side of the text, the position of the piece that most deserves to be a capture."""
    best, worth = [0, after_text], [0, 0]
    for position in range(1, len(pieces)):
        piece, side = pieces[position], position >= after_text
        # Digits suggest an id. And a long piece is quicker to compare than to match.
        value = 2 * len(piece.translate(None, _NOT_DIGITS)) + (len(piece) > _MAX_LITERAL_SIZE)
        if value > worth[side]:
            best[side], worth[side] = position, value
    return tuple(best) if any(worth) else ()
