"""Errors, which are `google.rpc.Status` objects: `code` is an HTTP status, and `status` a word."""

from ... import ServerError
from ...seam import Fields

_TEMPORARY_FAULTS = ("RESOURCE_EXHAUSTED", "UNAVAILABLE", "INTERNAL", "DEADLINE_EXCEEDED")
# Clients need a number for a code, so another API's code and type travel in a detail.
RELAYED_DETAIL = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "domain": "turnwire"}


def with_status(error: ServerError, status: Fields) -> ServerError:
    """Add what `status` says to the error that any dialect would read in it."""
    code, word, retryable = error.code, status.string("status") or error.type, error.retryable
    details = status.objects("details")
    if word in _TEMPORARY_FAULTS and status.flag("retryable") is None:
        retryable = not any(map(_is_daily_quota, details))
    for detail in details:
        if detail.raw.items() >= RELAYED_DETAIL.items():
            code, word = detail.string("reason"), detail.object("metadata").string("type")
    return ServerError(
        error.message,
        code=code,
        type=word,
        retryable=retryable,
        raw=error.raw,
        is_private=error.is_private,
    )


def _is_daily_quota(detail: Fields) -> bool:
    """It has the same status and message as a rate limit, but waiting a while does not help."""
    return any("PerDay" in (each.string("quotaId") or "") for each in detail.objects("violations"))
