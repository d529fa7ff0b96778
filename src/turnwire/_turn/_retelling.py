"""The events of a turn that has ended, as a stream with no detours would have given them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._model._events import (
    ActionRequired,
    ActionResolved,
    Event,
    PartEnded,
    PartStarted,
    StepsUpdated,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    UsageUpdated,
)
from .._model._parts import Part
from .._model._values import TurnStatus
from ._draft import STREAMED, as_started, streamed_text

if TYPE_CHECKING:
    from ._turn import Turn


def events_of(turn: "Turn") -> Iterator[Event]:
    if turn.status in (TurnStatus.PENDING, TurnStatus.STREAMING, TurnStatus.WAITING):
        raise ValueError(f"to_events() needs a turn that has ended, and this one is {turn.status}")
    yield TurnStarted(turn.id, turn.model, turn.conversation_id, turn.request_id)
    if turn.steps:
        yield StepsUpdated(tuple(turn.steps))
    pending = turn.pending_actions
    pending_identities = set(map(id, pending))
    for action in turn.actions:
        if id(action) not in pending_identities:
            yield ActionRequired(action)
            yield ActionResolved(action)
    for index, part in enumerate(turn.parts):
        yield from _events_of_part(index, part)
    yield from map(ActionRequired, pending)
    if turn.usage is not None:
        yield UsageUpdated(turn.usage)
    if turn.error is not None:
        yield TurnFailed(turn.status, turn.error)
    else:
        yield TurnEnded(turn.status, turn.finish_reason, turn.usage, turn.incomplete_reason)


def _events_of_part(index: int, part: Part) -> Iterator[Event]:
    yield PartStarted(index, as_started(part))
    if text := streamed_text(part):
        yield STREAMED[type(part)][1](index, text)
    yield PartEnded(index, part)
