"""A turn's events, as a stream with no retraction and one delta for each part would give them."""

from collections.abc import Iterator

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
from .._model._values import UNFINISHED, TurnStatus
from ._draft import Draft, as_started
from ._ledger import ActionLedger
from ._state import TurnState


def events_of(state: TurnState) -> Iterator[Event]:
    if state.status is TurnStatus.PENDING:
        return
    yield TurnStarted(state.id, state.model, state.conversation_id, state.request_id)
    if state.steps:
        yield StepsUpdated(state.steps)
    ledger = state.actions or ActionLedger()
    waiting = set(ledger.waiting_positions())
    for position, action in enumerate(ledger.actions):
        if position not in waiting:
            yield ActionRequired(action)
            yield ActionResolved(action)
    for index, draft in enumerate(state.drafts):
        yield from _events_of_part(index, draft)
    yield from map(ActionRequired, ledger.pending())
    if state.usage is not None:
        yield UsageUpdated(state.usage)
    if state.error is not None:
        yield TurnFailed(state.status, state.error)
    elif state.status not in UNFINISHED:
        yield TurnEnded(state.status, state.finish_reason, state.usage, state.incomplete_reason)


def _events_of_part(index: int, draft: Draft) -> Iterator[Event]:
    yield PartStarted(index, as_started(draft.part))
    if draft.text:
        yield draft.delta_class(index, draft.text)
    if not draft.is_open:
        yield PartEnded(index, draft.part)
