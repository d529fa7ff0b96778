"""Reading an error in any of the shapes that servers and gateways give it."""

import re

from .._model._errors import ServerError
from .._util._json import dump
from ._fields import Fields

_SPENT_QUOTA = (
    r"insufficient.(quota|credit|balance|fund)|quota.exceeded|billing|(usage|spend).limit"
    r"|credit.balance"
)
_SERVER_FAULTS = ("server_error", "api_error")
# A reply to a request's credentials may quote them.
CREDENTIAL_STATUSES = (401, 403, 407)
_BUSY = r"rate.?limit|too.many.requests|overload|over.capacity|slow.down|throttl"


def read_error(payload: Fields) -> ServerError:
    payload = payload.lenient()
    nested = payload.object("error") or payload.object("response").object("error")
    error = nested or payload
    kind = error.string("type")
    if kind == payload.event and not nested:
        kind = None
    message = (
        error.as_text("message")
        or error.as_text("detail")
        or payload.string("error")
        or payload.string("message")
    )
    code = error.identifier("code") or payload.identifier("code")
    retryable = error.flag("retryable")
    if retryable is None:
        finer_code = error.object("details").string("error_code")
        retryable = _retryable_by_words(code, kind, finer_code, message)
    return ServerError(
        message or code or f"the server reported an error: {dump(error.raw)}",
        code=code,
        type=kind,
        retryable=retryable,
        raw=payload.raw,
        is_private=not _has_api_format(payload, nested) or _is_about_credentials(code),
    )


def _has_api_format(payload: Fields, nested: Fields) -> bool:
    """APIs give a `message` under `error`, or in an object that calls itself an error.

    Proxies and web frameworks write other things, such as `{"detail": ...}`.
    """
    if nested:
        return bool(nested.string("message"))
    names = (payload.string("type"), payload.string("object"))
    is_named = "error" in names or payload.event.endswith(".error")
    return is_named and bool(payload.string("message"))


def _is_about_credentials(code: str | None) -> bool:
    """In mid-stream, OpenRouter and LiteLLM give an HTTP status as the code."""
    return code in [str(status) for status in CREDENTIAL_STATUSES]


def retryable_by_status(status: int | None) -> bool | None:
    if status is None or not 400 <= status < 600:
        return None
    return status in (408, 429) or status >= 500


def has_only_a_general_label(error: ServerError) -> bool:
    """Whether nothing but `server_error` or `api_error` has made the error retryable."""
    if not error.retryable or type(error.raw) is not dict:
        return False
    fields = Fields(error.raw)
    is_stated = (fields.object("error") or fields).flag("retryable") is not None
    is_busy = re.search(_BUSY, f"{error.code} {error.type}".lower())
    return not is_stated and not is_busy and bool({error.code, error.type} & {*_SERVER_FAULTS})


def _retryable_by_words(
    code: str | None, kind: str | None, finer_code: str | None, message: str | None
) -> bool | None:
    labels = " ".join([label[:100] for label in (finer_code, code, kind) if label])
    words = (labels or (message or "")[:200]).lower()
    if re.search(_SPENT_QUOTA, words):  # This comes under 429 too, but waiting does not help.
        return False
    if re.search(_BUSY, words):
        return True
    if code and re.fullmatch("[0-9]{3}", code):
        return retryable_by_status(int(code))
    return True if code in _SERVER_FAULTS or kind in _SERVER_FAULTS else None
