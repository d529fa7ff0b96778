"""Deciding when a frame is worth learning."""

from ..._model._events import Delta, Event
from ..._turn._draft import Draft
from ...seam import Lane
from ._cut import cut
from ._template import Template

MAX_FRAME_SIZE = 4096
"""Learning from a larger frame would cost more than it is likely to save."""
MAX_PATIENCE = 256
"""The most frames that go by untried, where frames never repeat."""
FREE_COMPILATIONS = 8
"""How many new patterns a stream gets before it has to wait between them."""


class Learner:
    """Makes one stream's templates. It backs off while they go unused, or keep being new."""

    __slots__ = ("_compiled", "_lane", "_last", "_patience", "_skip")

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._last: Template | None = None
        self._patience = self._skip = self._compiled = 0

    def learn(self, frame: bytes, draft: Draft, events: list[Event], crlf: bool) -> Template | None:
        """The template of a frame whose handler returned `draft`, if its events bear that out."""
        delta = events[0] if len(events) == 1 else None
        if not isinstance(delta, Delta) or delta.index != draft.index:
            return None
        last, self._last = self._last, None
        if last is not None:
            self._compiled += last.compiled
            if last.compiled and self._compiled > FREE_COMPILATIONS:
                self._skip = MAX_PATIENCE
            elif last.last_frame:
                self._patience = self._skip = 0
        if self._skip:
            self._skip -= 1
            return None
        self._skip, self._patience = self._patience, min(2 * self._patience + 1, MAX_PATIENCE)
        parts = cut(frame, delta.text, self._lane) if len(frame) <= MAX_FRAME_SIZE else None
        self._last = parts and Template(*parts, draft, crlf)
        return self._last
