"""What a dialect's writer can see of the turn that it writes."""

import hashlib
import io
import os
from typing import Any

from ..._model._events import TurnEnded, TurnStarted
from ..._model._parts import Part
from ..._model._values import TurnStatus, Usage
from ..._turn._turn import Turn


class OutgoingPart:
    """One part on its way to the wire. The `Writer` makes it, and keeps it up to date.

    Each method of a `WireWriter` gets the same object for one part, so it can be a key in a dict.

    Args:
        index: The index that the part's events have.
        part: Its first value.
    """

    __slots__ = ("_buffer", "append", "index", "is_closed", "kind", "part", "pattern")

    def __init__(self, index: int, part: Part) -> None:
        self.index = index
        """The index that the part's events have."""
        self.kind = type(part)
        """The part's class."""
        self.part: Any = part
        """The latest value, a `kind`, less what the wire has no place for. Its own text or
        arguments may be out of date, so read those from `text`."""
        self.is_closed = False
        """Whether the wire's `close` has been called, or is being called."""
        self.pattern = b""
        """For the dialect's own use: the `frame_pattern` of this part's deltas."""
        self._buffer = io.StringIO(newline="")
        self.append = self._buffer.write
        """Adds to `text`. The `Writer` calls this just before the wire's `delta`."""

    @property
    def text(self) -> str:
        """The text or arguments of all the deltas so far. Each use copies it."""
        return self._buffer.getvalue()

    @property
    def length(self) -> int:
        """The length of `text`, at no cost."""
        return self._buffer.tell()


class OutgoingTurn:
    """The turn's facts so far: what the events say, or else what the writer's `turn` does.

    The `Writer` makes it, and a dialect's writer finds it in `self.turn`. Besides the attributes
    that are described below, it has `id`, `conversation_id` and `request_id` once `is_started` is
    true, and the latest `usage`. Each of those is `None` if it is not known.

    Args:
        source: The `turn` that the `Writer` was given, if any.
        origin: The `Dialect.origin` of the API that is written.
    """

    def __init__(self, source: Turn | None = None, origin: str | None = None) -> None:
        self.source = source
        """The `turn` that the `Writer` was given. It can be ahead of the event in hand."""
        self.origin = origin
        """The `Dialect.origin` of the API that is written."""
        self.source_origin: str | None = None
        """The API that the latest part came from, if that is known."""
        self.is_started = False
        self.failed_before_start = False
        """Whether the request was turned down, so that the turn has had no effects."""
        self.id: str | None = None
        self.conversation_id: str | None = None
        self.request_id: str | None = None
        self.usage: Usage | None = None
        self.ending: TurnEnded | None = None
        """The ending, from just before the parts that waited for it are closed."""
        self.parts: dict[int, OutgoingPart] = {}
        """The parts that have been opened and that stand, in order, by index."""
        self._omitted: dict[str, None] = {}
        self._started_as = TurnStarted()
        self._source_at_start = TurnStarted()
        self._calls_by_id: dict[str, OutgoingPart] = {}
        self._id_seed = b""
        self._new_ids: dict[tuple[str, int | None, int], str] = {}

    @property
    def model(self) -> str | None:
        """The model that `TurnStarted` named, unless `source` has named another since."""
        return self.latest("model")

    @property
    def created_at(self) -> int:
        """Unix seconds, or 0 if `source` does not say: a writer reads no clock."""
        time = self.source.created_at if self.source else None
        return int(time.timestamp()) if time else 0

    @property
    def runs_calls(self) -> bool:
        """Whether the turn has ended in a way that tells the client to run its calls."""
        return self.ending is not None and self.ending.status is TurnStatus.REQUIRES_ACTION

    @property
    def omitted(self) -> list[str]:
        """Each name that was given to `omit`, once."""
        return list(self._omitted)

    def latest(self, name: str) -> str | None:
        """The value of `name` in the attempt that stands, which a retry may have changed.

        `name` is `"id"`, `"model"`, `"conversation_id"` or `"request_id"`.

        The attributes `id`, `conversation_id` and `request_id` never change, since clients group
        a stream's frames by them. A final payload, which the client stores, should use this.
        """
        now: str | None = getattr(self.source, name, None)
        if self.source and now != getattr(self._source_at_start, name):
            return now
        return getattr(self._started_as, name) or now

    def new_id(self, prefix: str, index: int | None = None, *, length: int = 24) -> str:
        """A made-up id for the turn, or for the part at `index`: `prefix` and `length` hex digits.

        It follows from the turn's own id, so writing a turn again gives the same ids. If the turn
        has no id, it is random, but the same arguments still give the same result.
        """
        key = prefix, index, length
        if key not in self._new_ids:
            digest = hashlib.shake_128(self._id_seed + f"/{prefix}/{index}".encode())
            self._new_ids[key] = prefix + digest.hexdigest(length // 2)
        return self._new_ids[key]

    def call_id(self, out: OutgoingPart, prefix: str = "call_") -> str:
        """The id to write for the call `out`. Each call gets another, and keeps it.

        That is the call's own id if it has one that no earlier call took, and else a made-up one
        that starts with `prefix`. Given two calls with one id, some clients run the first twice.
        """
        own_id: str | None = out.part.id
        if own_id and self._calls_by_id.setdefault(own_id, out) is out:
            return own_id
        return self.new_id(prefix, out.index)

    def omit(self, kind: str) -> bytes:
        """List `kind` in `Writer.omitted`. Returns no bytes, for a method to return in turn."""
        self._omitted[kind] = None
        return b""

    def start(self, event: TurnStarted) -> None:
        """Take the facts of `event`. The `Writer` calls this just before the wire's `start`."""
        self.is_started, self._started_as = True, event
        known = event
        if source := self.source:
            known = TurnStarted(source.id, source.model, source.conversation_id, source.request_id)
        self._source_at_start = known
        self.id = event.id or known.id
        self.conversation_id = event.conversation_id or known.conversation_id
        self.request_id = event.request_id or known.request_id
        self._id_seed = self.id.encode("utf-8", "surrogatepass") if self.id else os.urandom(16)
        self._new_ids.clear()
