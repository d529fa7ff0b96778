"""Rebuilding a turn from the values of its public attributes, as pickles and plain data hold."""

from .._model._actions import Action
from .._model._values import JSONObject, TurnStatus
from ._draft import Draft
from ._ledger import ActionLedger
from ._state import TurnState

_AS_THEY_ARE = (
    "id", "model", "provider", "conversation_id", "request_id", "finish_reason",
    "incomplete_reason", "role", "created_at", "metadata", "anonymization", "usage", "error", "raw",
    "extra_usage",
)  # fmt: skip
STORED = (
    *_AS_THEY_ARE, "status", "parts", "tools_requested", "actions", "pending_actions", "steps",
    "sources", "deviations",
)  # fmt: skip
"""The attributes that all others follow from. Pickles hold these, so a name here is for good."""


def state_from(values: JSONObject) -> TurnState:
    state = TurnState()
    values = {"extra_usage": None} | values  # Stored formats 1 and 2 lack it.
    for name in _AS_THEY_ARE:
        setattr(state, name, values[name])
    for name in ("steps", "sources", "deviations"):
        setattr(state, name, tuple(values[name]))
    is_waiting = values["status"] is TurnStatus.WAITING  # That follows from the actions.
    state.status = TurnStatus.STREAMING if is_waiting else values["status"]
    state.tools_requested = values["tools_requested"]
    for index, part in enumerate(values["parts"]):
        state.add(Draft(index, part))
    if values["actions"]:
        state.actions = _ledger(values["actions"], values["pending_actions"])
    return state


def _ledger(actions: list[Action], pending: list[Action]) -> ActionLedger:
    """Of two equal actions, it is the later that still waits."""
    unplaced, waiting = list(pending), set()
    for position in reversed(range(len(actions))):
        if unplaced and actions[position] == unplaced[-1]:
            unplaced.pop()
            waiting.add(position)
    ledger = ActionLedger()
    for position, action in enumerate(actions):
        ledger.restore(action, is_waiting=position in waiting)
    return ledger
