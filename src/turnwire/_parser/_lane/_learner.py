"""Deciding whether a frame may be repeated, and whether it is worth learning."""

from ..._model._events import Delta, Event, PartStarted
from ..._turn._draft import Draft
from ...seam import Lane, Repeat
from ...seam._dialect import as_keys
from .._reading import Reading
from ._cut import cut
from ._shape import ANY_ID, ANY_INTEGER
from ._template import Template

MAX_FRAME_SIZE = 4096
"""Learning from a larger frame would cost more than it is likely to save."""
MAX_TEMPLATES = 4
"""How many kinds of frame can take turns, as parallel calls do."""
MAX_SKIPPED_FRAMES = 256
"""The most frames that go by untried, where frames never repeat."""
FREE_COMPILATIONS = 8
"""How many new patterns a stream gets before it has to wait between them."""
_CR = ord("\r")


class Learner:
    """Makes one stream's templates. It backs off while they go unused, or keep being new."""

    __slots__ = (
        "_compilations",
        "_failures",
        "_lane",
        "_last",
        "_numbers_vary",
        "_skip",
        "has_ids",
        "has_numbers",
    )

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._last: Template | None = None
        self._failures = self._skip = self._compilations = 0
        self._numbers_vary = False
        self.has_ids = self.has_numbers = False
        """Whether the templates' frames have SSE ids, and whether they have sequence numbers."""

    def learn(
        self,
        frame: bytes,
        earlier: bytes,
        promise: Draft | Repeat,
        reading: Reading,
        older: Template | None,
        crlf: bool,
    ) -> Template | None:
        """The templates that hold after a frame whose handler made this promise.

        `reading` has just read `frame`, and `earlier` before that. `older` is the newest template
        so far. `crlf` says that the framer has turned the frame's line ends into LF.
        """
        draft, copies, ignore = (promise, 1, ()) if isinstance(promise, Draft) else promise
        events = reading.builder.events[reading.first_event :]
        delta = _only_delta(events, draft)
        if delta is None:
            return None
        if len(events) > 1:  # Text for an older part could mean something else after a new one.
            older = None
        if not self._is_worth_a_try() or len(frame) > MAX_FRAME_SIZE:
            # Templates that keep failing are dropped, since trying them slows every frame.
            return older if self._failures < MAX_TEMPLATES else None
        # A frame that skipped the framer has its own line ends. A CR can also be the framer's mark
        # on a line that it reported early. That one stays, and `cut` refuses the frame.
        if _CR in frame:
            frame, crlf = frame.replace(b"\r\n", b"\n"), True
        lane = self._lane
        keys = as_keys(lane.ignore.union(ignore)) if ignore else lane.ignored_keys
        layout = cut(frame, b"" if self._numbers_vary else earlier, delta.text, copies, lane, keys)
        if layout is None:
            return older
        self._numbers_vary |= ANY_INTEGER in layout
        # The cursor is read from the lane's last frame, whichever template that fitted. So either
        # all templates have an id or none does, and the same goes for sequence numbers.
        has_id, is_numbered = ANY_ID in layout, reading.reader.last_sequence_number is not None
        if has_id != self.has_ids or is_numbered != self.has_numbers:
            self.has_ids, self.has_numbers, older = has_id, is_numbered, None
        elif older is not None:
            _shorten(older)
        self._last = Template(layout, draft, older, crlf)
        return self._last

    def note_success(self) -> None:
        """A template has fitted since the last frame was learned, so learning pays."""
        self._failures = 0

    def _is_worth_a_try(self) -> bool:
        last, self._last = self._last, None
        if last is not None and last.compiled:
            self._compilations += 1
            if self._compilations > FREE_COMPILATIONS:
                self._skip = MAX_SKIPPED_FRAMES
        if self._skip:
            self._skip -= 1
            return False
        self._failures += 1
        if self._failures >= MAX_TEMPLATES:
            self._skip = min(2 ** (self._failures - MAX_TEMPLATES), MAX_SKIPPED_FRAMES)
        return True


def _only_delta(events: list[Event], draft: Draft) -> Delta | None:
    """The frame's delta, if the frame did nothing but add it to the part, perhaps a new one."""
    is_new_part = len(events) == 2 and type(events[0]) is PartStarted
    if not (is_new_part or len(events) == 1) or draft.pending_surrogate:
        return None
    delta = events[-1]
    return delta if isinstance(delta, Delta) and delta.index == draft.index else None


def _shorten(template: Template) -> None:
    """Drop the oldest templates, to make room for a new one before `template`."""
    for _ in range(MAX_TEMPLATES - 2):
        template = template.older or template
    template.older = None
