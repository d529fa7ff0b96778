"""Writing an error as a `google.rpc.Status`: `code` is an HTTP status, and `status` a word."""

from ... import ServerError
from ...seam import Fields, JSONObject
from ...seam.writing import present, status_for
from ._errors import RELAYED_DETAIL

_STATUS_WORDS = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    402: "FAILED_PRECONDITION",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    504: "DEADLINE_EXCEEDED",
}
# These tell a client what to fix, or when to retry. Others name the upstream's project and hosts.
_DETAILS_FOR_CLIENTS = (".BadRequest", ".QuotaFailure", ".RetryInfo")


def error_object_of(error: ServerError) -> JSONObject:
    """The object that goes under `error`."""
    code, word = error.code or "", error.type or ""
    if len(code) == 3 and code.isdecimal() and word.isupper():  # It is in Gemini's own terms.
        sent = Fields(error.raw if isinstance(error.raw, dict) else {}).object("error")
        details = [
            detail.raw
            for detail in sent.objects("details")
            if (detail.string("@type") or "").endswith(_DETAILS_FOR_CLIENTS)
        ]
        own = {"code": int(code), "message": error.message, "status": word}
        return own | present(details=details or None)
    status = status_for(error)
    word = _STATUS_WORDS.get(status) or ("UNAVAILABLE" if status > 500 else "INVALID_ARGUMENT")
    relayed = RELAYED_DETAIL | present(reason=error.code, metadata=present(type=error.type))
    return {"code": status, "message": error.message, "status": word, "details": [relayed]}
