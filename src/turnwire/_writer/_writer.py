"""The public `Writer`: checks the order of events, and passes each to the dialect's writer."""

from contextlib import suppress
from typing import Any, get_args

from .._model._actions import Action
from .._model._errors import ServerError, TurnError
from .._model._events import (
    ActionRequired,
    ActionResolved,
    AnyDelta,
    Delta,
    Event,
    Heartbeat,
    PartEnded,
    PartStarted,
    PartUpdated,
    Retracted,
    StatusChanged,
    StepsUpdated,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    Unknown,
    UsageUpdated,
)
from .._model._values import TurnStatus, Usage
from .._turn._turn import Turn
from .._turn._usage import merge_usage
from ..seam import Dialect
from ..seam.writing import CannotExpress, OutgoingTurn
from ._ending import checked_ending, refuse_if_misleading
from ._omissions import omit_turn_details
from ._parts import Parts
from ._privacy import as_relayed
from ._raw_losses import losses_in_raw
from ._schedule import Schedule

# The last two keep caches and proxies, such as nginx, from collecting the frames.
_HEADERS = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    "x-accel-buffering": "no",
}
_EVENTS_PER_KEEP_ALIVE = 16

_DELTAS = frozenset(get_args(AnyDelta))
_BEFORE_START = (TurnStarted, Heartbeat, Unknown, TurnFailed)
_ENDINGS = (TurnEnded, TurnFailed)
# A server sends these in place of heartbeats, so each may be the only sign of life for a while.
_SIGNS_OF_LIFE = (StatusChanged, StepsUpdated, Unknown)


class Writer:
    """Writes one turn: the events of any dialect go in, and the bytes of `dialect` come out.

    Send `headers` first, and then the bytes of each `write`. This is a whole relay:

        parser = Parser(upstream_dialect, http_status=upstream.status_code)
        writer = Writer(client_dialect, parser.turn)
        start_response(200, writer.headers)
        for chunk in upstream.iter_bytes():
            send(b"".join(map(writer.write, parser.feed(chunk))))
        send(b"".join(map(writer.write, parser.feed_eof())))

    What the dialect has no place for is listed in `omitted`. If leaving it out would mislead the
    client, the stream ends with the dialect's error event instead, and `error` says why.

    A `TurnFailed` becomes that event too. Its error keeps its message only if the upstream's API
    meant it for a client, or if it is a `ServerError` that you made. Any other message may hold a
    key or a host name, so a fixed sentence takes its place.

    Args:
        dialect: The API that the client speaks, as an instance of a class in `turnwire.dialects`.
        turn: Supplies what events do not carry, such as a model that was named late. In a relay,
            pass the parser's live turn. For the events of `turn.to_events()`, pass that turn.

    Raises:
        TypeError: If `dialect` is no dialect or has no writer, or if `turn` is not a `Turn`.
    """

    def __init__(self, dialect: Dialect, turn: Turn | None = None) -> None:
        if not isinstance(dialect, Dialect):
            raise TypeError(f"expected an instance of a dialect class, not {dialect!r}")
        if turn is not None and not isinstance(turn, Turn):
            raise TypeError(f"turn must be a Turn or None, not {type(turn).__name__}")
        self._dialect = dialect
        self._turn = OutgoingTurn(turn, dialect.origin)
        self._wire = dialect.writer(self._turn)
        self._frames: list[bytes] = []
        self._schedule = Schedule(self._wire, self._frames)
        self._flowing = self._schedule.flowing
        self._parts = Parts(self._wire, self._schedule, self._frames)
        self._asked: set[str] = set()  # The ids of the actions that the client was sent.
        self._answered: set[str] = set()  # The ids of those that `turn` already has answers to.
        if turn is not None and turn.actions:
            self._answered = {each.id for each in turn.actions}
            self._answered -= {each.id for each in turn.pending_actions}
        self._silent_events = 0  # How many events in a row have given no bytes.
        self._has_ended = False
        self._error: ServerError | None = None

    @property
    def headers(self) -> dict[str, str]:
        """The HTTP headers that the streamed response needs: a new dict, with lower-case names."""
        return {**_HEADERS, **self._wire.headers}

    @property
    def omitted(self) -> list[str]:
        """Each kind of information that has been left out, such as `"reasoning"` or `"steps"`.

        The list is complete once the turn's ending has been written.
        """
        if self._has_ended:  # Searching every `raw` is slow, so only those who ask pay for it.
            for name in losses_in_raw(self._parts.standing, self._wire):
                self._turn.omit(name)
        return self._turn.omitted

    @property
    def error(self) -> ServerError | None:
        """Why the writer itself ended the stream, or `None` if it did not.

        The client has then been sent this error, whose code is `cannot_express`. Later events give
        no bytes, so a relay can stop reading its upstream.
        """
        return self._error

    def write(self, event: Event) -> bytes:
        """The whole frames for `event`, which may be none. Call it for each event, to the ending.

        Events that are omitted or held give a keep-alive now and then, so that the client does not
        take a busy upstream for a dead one.

        Raises:
            ValueError: If a parser could not give `event` at this point, such as a delta for a
                part that has not started. Nothing is changed, so writing can go on.
            TypeError: If `event` is no event.
        """
        # Nearly all events are deltas of a part that is open on the wire, and need no other check.
        if type(event) in _DELTAS:
            delta: Any = event
            progress, text, parts = self._flowing.get(delta.index), delta.text, self._parts
            if progress and progress.delta_class is type(event) and 0 < len(text) <= parts.room:
                parts.room -= progress.out.append(text)
                if frames := self._wire.delta(progress.out, text):
                    self._silent_events = 0
                    return frames
                return self._keep_alive(event)
        self._check_place(event)
        if self._error is None:
            try:
                self._handle(event)
            except CannotExpress as what:
                self._error = refusal_of(what, self._dialect)
                self._fail(self._error)
        self._has_ended = isinstance(event, _ENDINGS)
        frames = b"".join(self._frames)
        self._frames.clear()
        if frames or self._has_ended or self._error:
            self._silent_events = 0
            return frames
        return self._keep_alive(event)

    def _keep_alive(self, event: Event) -> bytes:
        """What to write for an event that gave no bytes."""
        self._silent_events += 1
        if self._silent_events < _EVENTS_PER_KEEP_ALIVE and not isinstance(event, _SIGNS_OF_LIFE):
            return b""
        self._silent_events = 0
        return self._wire.heartbeat(Heartbeat())

    def _check_place(self, event: Event) -> None:
        if not isinstance(event, Event):
            raise TypeError(f"write() takes one event, not {type(event).__name__}")
        if self._has_ended:
            raise ValueError(f"{type(event).__name__} came after the turn's ending")
        if not self._turn.is_started and not isinstance(event, _BEFORE_START):
            raise ValueError(f"{type(event).__name__} came before TurnStarted")
        if self._turn.is_started and isinstance(event, TurnStarted):
            raise ValueError("TurnStarted came twice")

    def _handle(self, event: Event) -> None:
        match event:
            case UsageUpdated():
                self._note_usage(event.usage)
            case Delta():
                self._parts.grow(event)
            case PartStarted():
                self._parts.start(event)
            case PartEnded():
                self._parts.end(event)
            case TurnStarted():
                self._start(event)
            case TurnEnded():
                self._end(event)
            case PartUpdated():
                self._parts.update(event)
            case Retracted():
                self._parts.retract(event)
            case TurnFailed():
                self._turn.failed_before_start = self._was_turned_down(event.error)
                self._fail(as_relayed(event.error))
            case _:
                self._frames.append(self._report(event))

    def _report(self, event: Event) -> bytes:
        """The frames for an event that changes no part."""
        match event:
            case Heartbeat():
                return self._wire.heartbeat(event)
            case StatusChanged():
                return self._wire.status(event)
            case StepsUpdated():
                return self._wire.steps(event)
            case ActionRequired():
                return self._ask(event.action)
            case ActionResolved():
                return self._wire.resolve(event.action) if event.action.id in self._asked else b""
        return self._turn.omit("unknown_events")

    def _start(self, event: TurnStarted) -> None:
        self._turn.start(event)
        self._frames.append(self._wire.start())

    def _ask(self, action: Action) -> bytes:
        if action.id in self._answered and not self._wire.waits_for_answers:
            return self._turn.omit("actions")  # It has its answer, so the client is not asked.
        frames = self._wire.action(action)
        self._asked.add(action.id)
        return frames

    def _note_usage(self, usage: Usage | None) -> None:
        if usage is not None:  # Clients expect the total, which a hand-written one may lack.
            self._turn.usage = merge_usage(None, usage) if usage.total_tokens is None else usage

    def _end(self, event: TurnEnded) -> None:
        parts = self._parts.standing
        ending = checked_ending(event, parts)
        self._note_usage(event.usage)
        if not self._wire.never_refuses:
            refuse_if_misleading(ending.status, parts, has_asked=bool(self._asked))
        if ending.status is TurnStatus.REQUIRES_ACTION:
            if self._turn.source:
                self._parts.refresh_calls(self._turn.source.tool_calls)
            self._parts.check_calls()
        self._turn.ending = ending
        self._schedule.finish()
        omit_turn_details(self._wire)
        self._frames.append(self._wire.end(ending))

    def _was_turned_down(self, error: TurnError) -> bool:
        """Whether the upstream rejected the request, so that no turn ever ran."""
        if not isinstance(error, ServerError):  # A stream that broke may hide a running turn.
            return False
        # A stored turn's events have a `TurnStarted` even if its request got an HTTP error.
        return not self._turn.is_started or bool(error.http_status and not self._turn.parts)

    def _fail(self, error: ServerError) -> None:
        self._turn.ending = None
        if not self._turn.is_started:
            self._start(TurnStarted())
        with suppress(CannotExpress):  # The error event matters more than the rest of the text.
            self._schedule.write_held_prose()
        self._flowing.clear()
        self._frames.append(self._wire.fail(error))


def refusal_of(what: CannotExpress, dialect: Dialect) -> ServerError:
    """The error that takes the place of an answer which `dialect` cannot carry."""
    message = f"{type(dialect).__name__} cannot express {what}"
    return ServerError(message, code="cannot_express", retryable=False)
