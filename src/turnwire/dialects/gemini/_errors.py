"""Errors, which are `google.rpc.Status` objects: `code` is an HTTP status, and `status` a word."""

import re

from ... import ServerError
from ...seam import Fields, JSONObject

_TEMPORARY_FAULTS = ("RESOURCE_EXHAUSTED", "UNAVAILABLE", "INTERNAL", "DEADLINE_EXCEEDED")
_STATUS_WORDS = {400: "FAILED_PRECONDITION", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
# Clients need a number for a code, so another API's code and type travel in a detail.
_RELAYED = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "domain": "turnwire"}


def with_status(error: ServerError, status: Fields) -> ServerError:
    """Add what `status` says to the error that any dialect would read in it."""
    code, word, retryable = error.code, status.string("status") or error.type, error.retryable
    details = status.objects("details")
    if word in _TEMPORARY_FAULTS and status.flag("retryable") is None:
        retryable = not any(map(_is_daily_quota, details))
    for detail in details:
        if detail.raw.items() >= _RELAYED.items():
            code, word = detail.string("reason"), detail.object("metadata").string("type")
    return ServerError(
        error.message,
        code=code,
        type=word,
        retryable=retryable,
        raw=error.raw,
        is_private=error.is_private,
    )


def error_object_of(error: ServerError) -> JSONObject:
    """The object that goes under `error`."""
    is_numbered = re.fullmatch("[45][0-9][0-9]", error.code or "")
    by_retryable = {True: 503, False: 400, None: 500}[error.retryable]
    number = int(is_numbered[0]) if is_numbered else error.http_status or by_retryable
    if is_numbered and error.type and error.type.isupper():
        sent = Fields(error.raw if isinstance(error.raw, dict) else {}).object("error").raw
        return sent | {"code": number, "message": error.message, "status": error.type}
    if error.retryable is False and (number in (408, 429) or number >= 500):
        number = by_retryable  # Clients retry by the number, and a spent quota is a 429 too.
    relayed: JSONObject = _RELAYED | {"reason": error.code} if error.code else dict(_RELAYED)
    if error.type:
        relayed["metadata"] = {"type": error.type}
    word = _STATUS_WORDS.get(number, "UNKNOWN")
    return {"code": number, "message": error.message, "status": word, "details": [relayed]}


def _is_daily_quota(detail: Fields) -> bool:
    """It has the same status and message as a rate limit, but waiting a while does not help."""
    return any("PerDay" in (each.string("quotaId") or "") for each in detail.objects("violations"))
