"""A cut frame, ready to be matched against the frames that follow it."""

import re
from collections.abc import Container
from operator import eq

from ..._model._events import Event
from ..._turn._draft import Draft
from ..._util._json import scan_strictly
from ._shape import PADDED_BRACE, Shape, is_only_structure, padded_tails, shape_of

_MAX_LITERAL_SIZE = 40  # A longer piece is quicker to compare than to match.
_new = object.__new__


class Template:
    """A frame with its holes cut out, and the part that its text went to.

    `RepeatLane.read` applies it to a read that is exactly one frame, and `run` to any other. After
    the `head`, `read` matches in one of three ways:

    - By the `pattern`, if there are holes besides the text and the padding.
    - By the `tail`, if the text has no escape and the frame no padding.
    - Otherwise by scanning the text as a JSON string, and looking up the rest in `tails`.
    """

    __slots__ = (
        "_layout", "_max_matches", "_run_row", "_run_shape", "buffer", "compiled", "delta_class",
        "draft", "head", "index", "older", "pattern", "row", "tail", "tails", "text_group",
    )  # fmt: skip

    def __init__(
        self, layout: list[bytes], draft: Draft, older: "Template | None", crlf: bool
    ) -> None:
        self.draft, self.index, self.buffer = draft, draft.index, draft.new_text
        self.delta_class = draft.delta_class
        self.older = older
        """The next template to try."""
        self.compiled = False
        self._layout = layout
        self._run_shape: Shape | None = None
        self._max_matches = 0  # The most frames that `run` tries at once, or 0 for all.
        if crlf:  # `run` gets frames with their line ends made LF, but a read comes as it is.
            layout = layout.copy()
            layout[::2] = [piece.replace(b"\n", b"\r\n") for piece in layout[::2]]
        self.head = layout[0]
        self.tail: bytes | None = None
        """The frame from the text's last quote on, if that never varies."""
        self.tails: Container[str] = ()
        """Each string that can follow that quote. There is none if there is a `pattern`."""
        self.pattern: re.Pattern[bytes] | None = None
        """Set if there are holes besides the text and the padding."""
        if len(layout) == 3:
            self.tail = b'"' + layout[2]
            # Bytes that are no UTF-8 become a string that no frame decodes to, so none fits.
            self.tails = (layout[2].decode("utf-8", "surrogateescape"),)
        elif len(layout) == 5 and layout[3] is PADDED_BRACE and not layout[2].strip(b"]} "):
            self.tails = padded_tails(layout[2], layout[4])
        else:
            shape, self.row = self._compile([b"", *layout[1:]], is_for_runs=False)
            self.pattern, self.text_group = shape.pattern, shape.text_group

    def run(self, frames: bytes, start: int, events: list[Event]) -> tuple[int, int]:
        """Take frames that fit, from `start` on. Return where they end, and how many they are."""
        if not frames.startswith(self._layout[0], start):
            return start, 0
        if (shape := self._run_shape) is None:
            shape, self._run_row = self._compile(self._layout, is_for_runs=True)
            self._run_shape = shape
        # One flat list. For each frame: an empty gap, its groups, and `_OR_ALL_THE_REST`.
        found = shape.pattern.split(frames[start:], self._max_matches)
        rest = found.pop()
        if found[-1]:
            rest = found[-1]
            del found[-shape.step :]
        sources = found[shape.text_group :: shape.step]
        del found[shape.text_group :: shape.step]
        matched = len(sources)
        if found != (expected := self._run_row * matched):
            del sources[[*map(eq, found, expected)].index(False) // len(self._run_row) :]
        strings = b'","'.join(sources).decode("utf-8", "replace")
        if "\\" in strings:  # As one JSON array, they are all unescaped by a single call into C.
            texts = scan_strictly(f'["{strings}"]', 0)[0]
        else:
            texts = strings.split('","') if sources else []
        if len(texts) < matched:
            # If another part's frames come between, matching all the rest each time is quadratic.
            self._max_matches = len(texts) or 1
            rest = shape.pattern.split(frames[start:], self._max_matches)[-1]
        elif self._max_matches:
            self._max_matches = 2 * self._max_matches if self._max_matches < 256 else 0
        if not texts:
            return start, 0

        self.buffer += "".join(texts).encode()
        delta_class, index = self.delta_class, self.index
        for text in texts:
            delta = _new(delta_class)  # Quicker than calling the dataclass.
            delta.index = index
            delta.text = text
            events.append(delta)
        return len(frames) - len(rest), len(texts)

    def _compile(
        self, layout: list[bytes], *, is_for_runs: bool
    ) -> tuple[Shape, list[bytes | None]]:
        """The shape, and what its pattern's `split` gives for a frame that fits, less the text."""
        key: list[bytes | int] = [*layout]
        row: list[bytes | None] = [b""]
        for position in range(0, len(layout), 2):
            piece = layout[position]
            if len(piece) > _MAX_LITERAL_SIZE or not is_only_structure(piece):
                key[position] = len(piece)
                row.append(piece)
        shape = shape_of(tuple(key), is_for_runs)
        if shape.is_new:
            shape.is_new, self.compiled = False, True
        row.append(None if is_for_runs else b"")  # Nothing is left over after the frame.
        return shape, row
