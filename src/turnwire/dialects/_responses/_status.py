"""What the `status` of a response, or of one of its items, means. Only a known word is success."""

from ... import IncompleteReason, TurnStatus
from ...seam import JSONObject

Ending = TurnStatus | IncompleteReason
"""What `TurnBuilder.end` takes."""

_ENDINGS = {
    "completed": TurnStatus.COMPLETED,
    "requires_action": TurnStatus.REQUIRES_ACTION,
    "cancelled": TurnStatus.CANCELLED,
}
_INCOMPLETE_REASONS = {
    "max_output_tokens": IncompleteReason.TOKEN_LIMIT,
    "max_tokens": IncompleteReason.TOKEN_LIMIT,  # An example in OpenAI's reference has this word.
    "length": IncompleteReason.TOKEN_LIMIT,  # Volcengine Ark's word.
    "content_filter": IncompleteReason.CONTENT_FILTER,
    # The API has no word for these two, so turnwire's writers pass on their names.
    "paused": IncompleteReason.PAUSED,
    "unfinished": IncompleteReason.UNFINISHED,
}
# An item's status is optional. Nodexa's `interim` item is whole, though it may yet be discarded.
_FINISHED = ("completed", None, "", "requires_action", "interim")


def ending_of(status: str, reason: str | None) -> Ending:
    """How a response that did not fail ends. `reason` is that of its `incomplete_details`."""
    ending = _ENDINGS.get(status, IncompleteReason.OTHER)
    if ending is TurnStatus.CANCELLED:
        return ending
    # An answer that names the limit or filter that stopped it is cut, whatever its status says.
    return _INCOMPLETE_REASONS.get(reason or "", ending)


def is_finished(item: JSONObject) -> bool:
    """Whether an item's own status says that it is whole, once it is done or in the output."""
    status = item.get("status")
    if status == "in_progress":
        # OpenAI marks a whole call so while the program that made it waits for the result.
        caller = item.get("caller")
        return type(caller) is dict and caller.get("type") == "program"
    return status in _FINISHED


def is_in_progress(item: JSONObject) -> bool:
    """Whether the server was still writing the item, so that it may or may not be whole."""
    return item.get("status") == "in_progress" and not is_finished(item)


def is_abandoned(item: JSONObject) -> bool:
    """Whether the server gave the item up: it is `incomplete`, `failed` or any unknown word."""
    return item.get("status") != "in_progress" and not is_finished(item)
