"""Putting an error in a dialect's own words, so that its clients retry only when that can help."""

import re
from collections.abc import Mapping

from ..._model._errors import ServerError
from .._server_error import retryable_by_status

# For an error that came in mid-stream, and so with no status. The first match counts.
_STATUSES_BY_WORDS = {
    "insufficient|billing|credit|(spend|usage).limit": 402,
    "rate.?limit|too.many.requests|resource.exhausted|slow.down|throttl": 429,
    "overload|over.capacity|unavailable": 503,
    "invalid": 400,
}


class RelayedError(ServerError):
    """An upstream's failure, with only the words that its client may see.

    A dialect's writer puts it in its own API's terms. Any other `ServerError` that it is given was
    made by the caller, and is written as it is.
    """


def status_for(error: ServerError) -> int:
    """The HTTP status that describes `error` best, and that agrees with its `retryable`.

    Clients decide by the status whether to retry, so it can differ from the upstream's:

        >>> status_for(ServerError("Slow down", http_status=429, retryable=True))
        429
        >>> status_for(ServerError("The quota is spent", http_status=429, retryable=False))
        402
    """
    status = _stated_status(error)
    if error.retryable is None or error.retryable is retryable_by_status(status):
        return status or 500
    if error.retryable:
        return 500
    return 402 if status == 429 else 400  # A limit that waiting does not lift is a spent quota.


def type_for(error: ServerError, types: Mapping[str, int]) -> str:
    """The word for `error` among an API's `types`, which gives the HTTP status of each word.

    The error keeps its own type if the caller made it, or if that type is in `types` and agrees
    with `retryable`. `types` must have a word for 400 and one for 500.

        >>> types = {"bad_request": 400, "too_fast": 429, "internal": 500}
        >>> type_for(RelayedError("Slow down", type="rate_limit_error"), types)
        'too_fast'
    """
    if kind := error.type:
        agrees = kind in types and error.retryable in (None, retryable_by_status(types[kind]))
        if agrees or not isinstance(error, RelayedError):
            return kind
    words = {status: word for word, status in reversed(list(types.items()))}
    status = status_for(error)
    return words.get(status) or words[500 if retryable_by_status(status) else 400]


def _stated_status(error: ServerError) -> int | None:
    if error.http_status and 400 <= error.http_status < 600:
        return error.http_status
    if error.code and re.fullmatch("[45][0-9][0-9]", error.code):
        return int(error.code)
    labels = f"{error.code} {error.type}".lower()
    found = (status for words, status in _STATUSES_BY_WORDS.items() if re.search(words, labels))
    return next(found, None)
