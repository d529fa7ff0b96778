"""What a dialect's writer can see of the turn that it writes."""

import hashlib
import io
import os
from typing import Any

from ..._model._events import TurnStarted
from ..._model._parts import Part
from ..._model._values import Usage
from ..._turn._turn import Turn


class OutgoingPart:
    """One part on its way to the wire."""

    __slots__ = ("_buffer", "index", "is_closed", "kind", "part", "pattern")

    def __init__(self, index: int, part: Part) -> None:
        self.index = index
        self.kind = type(part)
        self.part: Any = part
        """The latest value, a `kind`, less what the wire has no place for. Its own text or
        arguments may be behind `text`."""
        self.is_closed = False
        self.pattern = b""
        """For the dialect's own use: the `frame_pattern` of this part's deltas."""
        self._buffer = io.StringIO(newline="")

    @property
    def text(self) -> str:
        """The text or arguments so far."""
        return self._buffer.getvalue()


class OutgoingTurn:
    """The turn's facts so far: what the events say, or else what the writer's `turn` does."""

    def __init__(self, source: Turn | None = None) -> None:
        self.source = source
        """The `turn` that the `Writer` was given. It can be ahead of the event in hand."""
        self.is_started = False
        self.id: str | None = None
        self.conversation_id: str | None = None
        self.request_id: str | None = None
        self.usage: Usage | None = None
        self.parts: dict[int, OutgoingPart] = {}
        """The parts that have been opened and that stand, in order, by index."""
        self._omitted: dict[str, None] = {}
        self._named_model: str | None = None
        self._source_model_at_start: str | None = None
        self._id_seed = b""

    @property
    def model(self) -> str | None:
        """The model that `TurnStarted` named, unless `source` has named another since."""
        latest = self.source.model if self.source else None
        return latest if latest != self._source_model_at_start else self._named_model or latest

    @property
    def created_at(self) -> int:
        """Unix seconds, or 0 if `source` does not say: a writer reads no clock."""
        return (
            int(self.source.created_at.timestamp()) if self.source and self.source.created_at else 0
        )

    def new_id(self, prefix: str, index: int | None = None, *, length: int = 24) -> str:
        """A made-up id for the turn, or for the part at `index`.

        It follows from the turn's own id, so writing a turn again gives the same ids.
        """
        digest = hashlib.shake_128(self._id_seed + f"/{prefix}/{index}".encode())
        return prefix + digest.hexdigest(length // 2)

    def omit(self, kind: str) -> bytes:
        """List `kind` in `Writer.omitted`. Returns no bytes, for a method to return in turn."""
        self._omitted[kind] = None
        return b""

    def _start(self, event: TurnStarted) -> None:
        known = self.source or event
        self.is_started = True
        self.id = event.id or known.id
        self.conversation_id = event.conversation_id or known.conversation_id
        self.request_id = event.request_id or known.request_id
        self._named_model = event.model
        self._source_model_at_start = self.source.model if self.source else None
        self._id_seed = self.id.encode("utf-8", "surrogatepass") if self.id else os.urandom(16)
