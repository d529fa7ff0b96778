"""A cut frame, ready to be matched against the frames that follow it."""

import re
from collections.abc import Callable, Container
from functools import partial
from operator import eq

from ..._model._events import Event
from ..._turn._draft import STREAMED, Draft
from ..._util._json import scan_strictly
from ._shape import (
    OR_ALL_THE_REST,
    PADDED_BRACE,
    TEXT,
    Shape,
    is_only_structure,
    padded_tails,
    shape_of,
)

_MAX_LITERAL_SIZE = 40  # A longer piece is quicker to compare than to match.
_new = object.__new__
_Matcher = Callable[[bytes], re.Match[bytes] | None]


class Template:
    """A frame with its holes cut out, and the part that its text went to.

    `Parser.feed` applies it to a read that is exactly one frame, and `run` to any other.
    """

    __slots__ = (
        "_layout", "_reach", "_row", "_run_shape", "buffer", "compiled", "delta_class", "fullmatch",
        "group_1", "group_2", "head", "index", "older", "piece_1", "piece_2",
        "tail", "tails", "text_group",
    )  # fmt: skip

    def __init__(
        self, layout: list[bytes], draft: Draft, older: "Template | None", crlf: bool
    ) -> None:
        self.index = draft.index
        self.buffer = draft._buffer
        self.delta_class = STREAMED[draft.kind][1]
        self.older = older
        """The next template to try."""
        self.compiled = False
        self._layout = layout
        self._run_shape: Shape | None = None
        self._reach = 0  # The most frames that `run` tries at once, or 0 for all.
        if crlf:  # `run` gets frames with their line ends made LF, but a read comes as it is.
            layout = layout.copy()
            layout[::2] = [piece.replace(b"\n", b"\r\n") for piece in layout[::2]]
        self.head = layout[0]
        self.tail: bytes | None = None
        """If no other hole needs a pattern: what usually follows the text, from its last quote."""
        self.tails: Container[bytes] = ()
        """All that can follow that quote."""
        if len(layout) == 3:
            self.tail, self.tails = b'"' + layout[2], (layout[2],)
        elif layout[1::2] == [TEXT, PADDED_BRACE] and is_only_structure(layout[2]):
            self.tail = b'"%b}%b' % (layout[2], layout[4])
            self.tails = padded_tails(layout[2], layout[4])
        else:
            shape, pieces = self._compile([b"", *layout[1:]])
            self.text_group = shape.text_group
            # Two captured pieces are usual, and a loop over them would cost `feed` a twentieth.
            captures = [*zip(shape.captured, pieces, strict=True), (0, b""), (0, b"")]
            (self.group_1, self.piece_1), (self.group_2, self.piece_2) = captures[:2]
            self.fullmatch: _Matcher = shape.fullmatch
            if len(pieces) > 2:
                self.fullmatch = partial(_match_with, shape.fullmatch, captures[2:-2])

    def run(self, frames: bytes, start: int, events: list[Event]) -> int:
        """Take frames that fit, from `start` on, and return where they end."""
        if not frames.startswith(self._layout[0], start):
            return start
        if (shape := self._run_shape) is None:
            shape, pieces = self._compile([*self._layout, OR_ALL_THE_REST, b""])
            self._run_shape = shape
            self._row = [b"", *pieces, None]  # A frame's entries, less its text.
        # One flat list. For each frame: an empty gap, its groups, and the group of the misfits.
        found = shape.split(frames[start:], self._reach)
        rest = found.pop()
        if found[-1]:
            rest = found[-1]
            del found[-shape.step :]
        sources = found[shape.text_group :: shape.step]
        del found[shape.text_group :: shape.step]
        if found != (expected := self._row * len(sources)):
            del sources[[*map(eq, found, expected)].index(False) // len(self._row) :]
            # If another part's frames come between, matching all the rest each time is quadratic.
            self._reach = len(sources) or 1
            rest = shape.split(frames[start:], self._reach)[-1]
        elif self._reach:
            self._reach = 2 * self._reach if self._reach < 256 else 0
        if not sources:
            return start

        # Joined into one JSON array, all the strings are unescaped by a single call into C.
        strings = b'","'.join(sources)
        texts, _ = scan_strictly(f'["{strings.decode("utf-8", "replace")}"]', 0)
        self.buffer += "".join(texts).encode()
        delta_class, index = self.delta_class, self.index
        for text in texts:
            delta = _new(delta_class)  # A third faster than calling the dataclass.
            delta.index = index
            delta.text = text
            events.append(delta)
        return len(frames) - len(rest)

    def _compile(self, layout: list[bytes]) -> tuple[Shape, list[bytes]]:
        """The shape, and the pieces that it captures."""
        key: list[bytes | int] = [*layout]
        captured = []
        for position in range(0, len(layout), 2):
            piece = layout[position]
            if len(piece) > _MAX_LITERAL_SIZE or not is_only_structure(piece):
                key[position] = len(piece)
                captured.append(piece)
        shape = shape_of(tuple(key))
        if shape.is_new:
            shape.is_new, self.compiled = False, True
        return shape, captured


def _match_with(
    fullmatch: _Matcher, captures: list[tuple[int, bytes]], rest: bytes
) -> re.Match[bytes] | None:
    match = fullmatch(rest)
    return match if match and all(match[group] == piece for group, piece in captures) else None
