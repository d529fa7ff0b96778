"""Reading an error in any of the shapes that servers and gateways give it."""

import re

from .._model._errors import ServerError
from .._util._json import dump
from ._fields import Fields

_SPENT_QUOTA = r"insufficient.(quota|credit|balance|fund)|quota.exceeded|billing|usage.limit"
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
    return ServerError(
        message or code or f"the server reported an error: {dump(error.raw)}",
        code=code,
        type=kind,
        retryable=_retryable_by_words(code, kind, message) if retryable is None else retryable,
        raw=payload.raw,
    )


def retryable_by_status(status: int | None) -> bool | None:
    if status is None or not 400 <= status < 600:
        return None
    return status in (408, 429) or status >= 500


def _retryable_by_words(code: str | None, kind: str | None, message: str | None) -> bool | None:
    labels = f"{code or ''} {kind or ''}".strip()
    words = (labels or message or "")[:200].lower()
    if re.search(_SPENT_QUOTA, words):  # This comes under 429 too, but waiting does not help.
        return False
    if re.search(_BUSY, words):
        return True
    return retryable_by_status(int(code)) if code and re.fullmatch("[0-9]{3}", code) else None
