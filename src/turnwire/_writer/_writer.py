"""Checks the order of events, and decides what a dialect's writer gets to write."""

from copy import copy
from dataclasses import replace
from typing import Any

from .._model._actions import Action
from .._model._errors import ServerError, TurnError
from .._model._events import (
    ActionRequired,
    ActionResolved,
    ArgumentsDelta,
    Delta,
    Event,
    Heartbeat,
    PartEnded,
    PartStarted,
    PartUpdated,
    ReasoningDelta,
    RefusalDelta,
    Retracted,
    StatusChanged,
    StepsUpdated,
    TextDelta,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    Unknown,
    UsageUpdated,
)
from .._model._parts import Part, ToolCall
from .._model._values import NORMAL_ENDINGS, SERVER_ENDINGS, IncompleteReason, TurnStatus, Usage
from .._turn._draft import streamed_text
from .._turn._turn import Turn
from .._turn._usage import merge_usage
from .._util._text import encodable
from ..seam import Dialect
from ..seam.writing import CannotExpress, OutgoingTurn
from ._omissions import KIND_NAMES, fit, omit_turn_details, without_foreign_raw
from ._schedule import Progress, Schedule

# A wire that retracts sends what stands again, which is quadratic if a stream does it on purpose.
MAX_RESENT_CHARACTERS = 256 * 2**20
_CHARACTERS_PER_PART = 1000  # What sending a part again counts as, besides its text.

_DELTAS = frozenset([TextDelta, ReasoningDelta, RefusalDelta, ArgumentsDelta])
_BEFORE_START = (TurnStarted, Heartbeat, Unknown, TurnFailed)


class Writer:
    """Writes one turn: the events of any dialect go in, and this dialect's bytes come out.

    `turn` supplies what events do not carry, such as a model that was named late. What the dialect
    has no place for is listed in `omitted`. If leaving it out would mislead the client, the stream
    ends with the dialect's error event instead.
    """

    def __init__(self, dialect: Dialect, turn: Turn | None = None) -> None:
        if not isinstance(dialect, Dialect):
            raise TypeError(f"expected an instance of a dialect class, not {dialect!r}")
        if not isinstance(turn, Turn | None):
            raise TypeError(f"turn must be a Turn or None, not {type(turn).__name__}")
        self._dialect_name = type(dialect).__name__
        self._turn = OutgoingTurn(turn)
        self._wire = dialect.writer(self._turn)
        self._frames: list[bytes] = []
        self._schedule = Schedule(self._wire, self._frames)
        self._flowing = self._schedule.flowing
        self._standing: dict[int, Progress] = {}
        self._last_index = -1
        self._resent = 0
        self._asked: set[str] = set()  # The ids of the actions that the client was sent.
        self._answered: set[str] = set()
        if turn is not None:
            self._answered = {each.id for each in turn.actions}
            self._answered -= {each.id for each in turn.pending_actions}
        self._has_ended = False
        self._error: ServerError | None = None

    @property
    def omitted(self) -> list[str]:
        """Each kind of information that has been left out, such as `reasoning` or `steps`."""
        return list(self._turn._omitted)

    @property
    def error(self) -> ServerError | None:
        """Why the writer itself ended the stream, if it did. Later events then give no bytes."""
        return self._error

    def write(self, event: Event) -> bytes:
        """The frames for one event, which may be none. An impossible order is a `ValueError`."""
        if type(event) in _DELTAS:
            delta: Any = event
            progress, text = self._flowing.get(delta.index), delta.text
            if progress is not None and progress.delta_class is type(event) and text:
                progress.gather(text)
                return self._wire.delta(progress.out, text)
        self._check_place(event)
        if self._error is None:
            try:
                self._handle(event)
            except CannotExpress as what:
                message = f"{self._dialect_name} cannot express {what}"
                self._error = ServerError(message, code="cannot_express", retryable=False)
                self._fail(self._error)
        self._has_ended = isinstance(event, TurnEnded | TurnFailed)
        frames = b"".join(self._frames)
        self._frames.clear()
        return frames

    def _check_place(self, event: Event) -> None:
        name = type(event).__name__
        if not isinstance(event, Event):
            raise TypeError(f"write() takes one event, not {name}")
        if self._has_ended:
            raise ValueError(f"{name} came after the turn's ending")
        if not self._turn.is_started and not isinstance(event, _BEFORE_START):
            raise ValueError(f"{name} came before TurnStarted")
        if self._turn.is_started and isinstance(event, TurnStarted):
            raise ValueError("TurnStarted came twice")

    def _handle(self, event: Event) -> None:
        wire, send = self._wire, self._frames.append
        match event:
            case Delta():
                self._delta(event)
            case PartStarted():
                self._part_started(event.index, event.part)
            case PartUpdated() | PartEnded():
                self._part_changed(event)
            case TurnStarted():
                self._start(event)
            case Retracted():
                self._retracted(event)
            case ActionRequired():
                self._action_required(event.action)
            case ActionResolved():
                if event.action.id in self._asked and not wire.waits_for_answers:
                    raise CannotExpress("that an action no longer needs an answer")
            case StatusChanged():
                send(wire.status(event))
            case StepsUpdated():
                send(wire.steps(event))
            case UsageUpdated():
                self._note_usage(event.usage)
            case Heartbeat():
                send(wire.heartbeat(event))
            case Unknown():
                self._turn.omit("unknown_events")
            case TurnEnded():
                self._end(event)
            case TurnFailed():
                self._fail(_as_relayed(event.error))

    def _start(self, event: TurnStarted) -> None:
        self._turn._start(event)
        self._frames.append(self._wire.start())

    def _part_started(self, index: int, part: Part) -> None:
        if index <= self._last_index:
            raise ValueError(f"part {index} started, but the next free index is above it")
        self._last_index = index
        progress = self._standing[index] = Progress(index, part)
        if text := streamed_text(part):
            progress.gather(text)
            progress.held.append(text)
        if self._wire.accepts(without_foreign_raw(part, self._wire)):
            progress.out.part = fit(part, self._wire)
            self._schedule.add(progress)
        else:
            progress.is_omitted = True
            self._turn.omit(KIND_NAMES[type(part)])

    def _delta(self, event: Delta) -> None:
        progress = self._find(event, event.index, must_be_open=True)
        if progress.delta_class is not type(event):
            kind = progress.out.kind.__name__
            raise ValueError(f"{type(event).__name__} came for part {event.index}, a {kind}")
        progress.gather(event.text)
        if event.text and not progress.is_omitted:
            progress.held.append(event.text)
            self._schedule.advance(progress)

    def _part_changed(self, event: PartUpdated | PartEnded) -> None:
        is_end = isinstance(event, PartEnded)
        progress = self._find(event, event.index, must_be_open=is_end)
        out = progress.out
        if type(event.part) is not out.kind:
            raise ValueError(f"part {out.index} started as a {out.kind.__name__}")
        if is_end:
            self._add_missing_text(progress, streamed_text(event.part))
            progress.is_ended = True
            self._flowing.pop(out.index, None)
        else:
            progress.has_unsent_update = True
        if progress.is_omitted:
            out.part = event.part
        else:
            out.part = fit(event.part, self._wire, was_own=bool(out.part.raw))
            self._schedule.advance(progress)

    def _add_missing_text(self, progress: Progress, whole: str) -> None:
        """Events that were written by hand may give a part's text only at its end, or not there."""
        told = progress.out.text
        if whole.startswith(told):
            if rest := whole[len(told) :]:
                progress.gather(rest)
                progress.held.append(rest)
        elif whole and encodable(whole) != encodable(told):
            raise ValueError(f"part {progress.out.index} ended with other text than its deltas")

    def _find(self, event: object, index: int, *, must_be_open: bool = False) -> Progress:
        progress = self._standing.get(index)
        if progress is None or (must_be_open and progress.is_ended):
            state = "has ended" if progress else "has not started or was retracted"
            raise ValueError(f"{type(event).__name__} came for part {index}, which {state}")
        return progress

    def _retracted(self, event: Retracted) -> None:
        void = [self._find(event, index) for index in dict.fromkeys(event.indexes)]
        for progress in void:
            del self._standing[progress.out.index]
            self._schedule.drop(progress)
        if seen := [progress.out for progress in void if progress.is_seen]:
            standing = self._turn.parts.values()
            self._resent += sum([out._buffer.tell() + _CHARACTERS_PER_PART for out in standing])
            if self._resent > MAX_RESENT_CHARACTERS:
                raise CannotExpress(f"retractions that resend {MAX_RESENT_CHARACTERS} characters")
            self._frames.append(self._wire.retract(seen, event))
        self._schedule.release()

    def _action_required(self, action: Action) -> None:
        if action.id in self._answered and not self._wire.waits_for_answers:
            self._turn.omit("actions")  # A stored turn's history: nobody has to answer it.
        else:
            self._frames.append(self._wire.action(action))
            self._asked.add(action.id)

    def _note_usage(self, usage: Usage | None) -> None:
        if usage is not None:  # Clients expect the total, which a hand-written one may lack.
            self._turn.usage = merge_usage(None, usage)

    def _end(self, event: TurnEnded) -> None:
        status = self._checked_status(event)
        reason = event.incomplete_reason if status is TurnStatus.INCOMPLETE else None
        ending = replace(
            event, status=status, incomplete_reason=reason and IncompleteReason(reason)
        )
        self._note_usage(event.usage)
        self._schedule.finish()
        omit_turn_details(self._wire)
        self._frames.append(self._wire.end(ending))

    def _checked_status(self, event: TurnEnded) -> TurnStatus:
        if event.status not in SERVER_ENDINGS:
            raise ValueError(f"a turn cannot end as {event.status}; a failure is a TurnFailed")
        for index, progress in self._standing.items():
            if not progress.is_ended:
                raise ValueError(f"TurnEnded came while part {index} was open")
        if event.status not in NORMAL_ENDINGS:
            return TurnStatus(event.status)
        calls = [each for each in self._standing.values() if each.out.kind is ToolCall]
        if not all(call.out.part.complete for call in calls):
            raise ValueError(
                f"a turn cannot end as {event.status} with a call that is not complete"
            )
        # Only now is it certain that these are the client's to run.
        if any(call.is_omitted for call in calls):
            raise CannotExpress("a tool call that the client must answer")
        if event.status == TurnStatus.REQUIRES_ACTION and not (calls or self._asked):
            raise CannotExpress("a turn that requires an action which was not sent")
        return TurnStatus.REQUIRES_ACTION if calls else TurnStatus(event.status)

    def _fail(self, error: ServerError) -> None:
        if not self._turn.is_started:
            self._start(TurnStarted())
        self._schedule.write_held_prose()
        self._flowing.clear()
        self._frames.append(self._wire.fail(error))


def _as_relayed(error: TurnError) -> ServerError:
    if not isinstance(error, ServerError):
        return ServerError(error.message, code="upstream_error", advice=error.advice)
    if error.http_status and not (error.code or error.type):
        error = copy(error)  # Only its status tells the client whether to retry.
        error.code = str(error.http_status)
    return error
