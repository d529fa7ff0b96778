"""What a relay's client may learn of an upstream's failure.

An error's words can hold a key, a host name or an excerpt of the upstream's bytes. So they pass on
only if the API meant them for its client. Anything else gets a fixed sentence for its kind.
"""

from .._model._errors import (
    Aborted,
    IdleTimeout,
    LimitExceeded,
    MalformedStream,
    ServerError,
    TruncatedStream,
    TurnError,
)
from ..seam._server_error import CREDENTIAL_STATUSES
from ..seam.writing import RelayedError

_SENTENCES: dict[type[TurnError], str] = {
    TruncatedStream: "the upstream's stream stopped before its ending",
    MalformedStream: "the upstream's response could not be read",
    LimitExceeded: "the upstream's response went past a limit",
    IdleTimeout: "the upstream sent nothing for too long",
    Aborted: "the relay stopped reading the upstream's response",
    ServerError: "the upstream reported an error",
    TurnError: "the upstream failed",
}
# How an error that came in mid-stream, and so with no status, says that it is about credentials.
_CREDENTIAL_WORDS = frozenset(
    ["authentication_error", "invalid_api_key", "permission_denied", "permission_error"]
) | {"unauthenticated", *map(str, CREDENTIAL_STATUSES)}


def as_relayed(error: TurnError) -> ServerError:
    """The error to write in place of `error`, which stays as it is."""
    if not isinstance(error, ServerError):
        return _with_fixed_words(error, None)
    if error.turn is None and not error.is_private:  # It ended no turn, so the caller made it.
        return error
    if is_about_credentials(error):
        # These are the relay's credentials. A client that got the status would take it to be
        # about its own key.
        sentence = "the upstream did not accept the relay's credentials"
        return RelayedError(sentence, code="upstream_error", retryable=False, advice=error.advice)
    if error.is_private:
        return _with_fixed_words(error, error.http_status)
    has_words = error.code or error.type
    return RelayedError(
        error.message,
        code=error.code if has_words or not error.http_status else str(error.http_status),
        type=error.type,
        retryable=_is_retryable(error),
        details=error.details,
        advice=error.advice,
        http_status=error.http_status,
        raw=error.raw,
    )


def _with_fixed_words(error: TurnError, status: int | None) -> RelayedError:
    sentence = next(words for kind, words in _SENTENCES.items() if isinstance(error, kind))
    retryable = _is_retryable(error)
    return RelayedError(
        f"{sentence} (HTTP {status})" if status else sentence,
        # Clients take a numbered code for the status, and would retry a spent quota's 429.
        code=str(status) if status and retryable is not False else "upstream_error",
        retryable=retryable,
        advice=error.advice,
        http_status=status,
    )


def is_about_credentials(error: ServerError) -> bool:
    words = {str(word).lower() for word in (error.http_status, error.code, error.type)}
    return not _CREDENTIAL_WORDS.isdisjoint(words)


def _is_retryable(error: TurnError) -> bool | None:
    """An error with advice may follow a turn that had effects, so it must not be retried blindly.

    Clients retry when they are not told otherwise, so "unknown" is written as "no".
    """
    return False if error.advice and error.retryable is None else error.retryable
