"""Turning plain JSON data back into a turn, and refusing what no stream could have given."""

from typing import get_type_hints

from .._model._loading import bad, check_type, load_fields, with_incomplete_reason
from .._model._values import JSONObject, TurnStatus
from ._stored import STORED, state_from
from ._turn import ATTRIBUTES, Turn

_ANNOTATIONS = {name: get_type_hints(vars(Turn)[name].fget)["return"] for name in ATTRIBUTES}


def load_turn(data: JSONObject) -> Turn:
    check_type(dict, data, "data")
    optional = {"raw": None, "extra_usage": None}
    values = load_fields(_ANNOTATIONS, optional | with_incomplete_reason(data), "data")
    for name in ("status", "parts", *STORED):
        if name not in values:
            raise bad(f"data.{name}", "is missing")
    turn = Turn(state_from(values))
    if turn.error is not None:
        turn.error.turn = turn
    _check_outcome(turn)
    for name, value in values.items():
        if getattr(turn, name) != value:
            source = "pending_actions" if name == "status" else "status, parts and actions"
            raise bad(f"data.{name}", f"does not agree with the turn's {source}")
    return turn


def _check_outcome(turn: Turn) -> None:
    status = turn.status
    has_failed = status in (TurnStatus.FAILED, TurnStatus.INTERRUPTED)
    agrees = {
        "incomplete_reason": (status is TurnStatus.INCOMPLETE) == bool(turn.incomplete_reason),
        "error": has_failed == (turn.error is not None),
        "tool_calls": all(call.complete for call in turn.tool_calls),
    }
    for name, does_agree in agrees.items():
        if not does_agree:
            raise bad(f"data.{name}", f"does not agree with the status '{status}'")
