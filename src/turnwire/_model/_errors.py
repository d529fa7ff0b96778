"""Why a turn failed. A caller's own mistakes raise `TypeError` or `ValueError` instead."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from .._util._text import excerpt
from ._values import JSONObject

if TYPE_CHECKING:
    from .._turn._turn import Turn

MAX_MESSAGE_LENGTH = 500
MAX_CODE_LENGTH = 100


class Advice(StrEnum):
    """What the protocol tells a client to do after an error."""

    CHECK_STATUS = "check_status"
    """Ask for the turn's status, with the same idempotency key, before any retry."""
    CHECK_LATER = "check_later"
    """The server is recovering the turn: ask for its status later."""
    REPLAY_SAME_KEY = "replay_same_key"
    """Repeat the request with the same key to read the stored result."""
    RETRY_NEW_KEY = "retry_new_key"
    """A new key may work. The same key would only replay this error."""
    INSPECT_MESSAGES = "inspect_messages"
    """The turn may have had effects: read its messages before repeating it."""


@dataclass(frozen=True, slots=True)
class ErrorDetails:
    """A server's account of an outage."""

    schema_version: int | None = None
    service: str | None = None
    service_code: str | None = None
    dependency: str | None = None
    operation: str | None = None
    failure_kind: str | None = None
    operation_outcome: str | None = None
    retryable: bool | None = None
    retry_action: str | None = None
    request_id: str | None = None
    raw: JSONObject = field(default_factory=dict, repr=False)


class TurnError(Exception):
    """A turn did not end well. `turn` holds what was read before that.

    `message` is one printable line of bounded length, whatever the server sent.
    """

    _is_temporary: bool | None = None  # What `retryable` says of an error of this class.

    def __init__(self, message: str, *, advice: Advice | None = None) -> None:
        self.message = excerpt(message, MAX_MESSAGE_LENGTH)
        self.advice = advice
        self.turn: Turn = None  # type: ignore[assignment]  # Set when it ends a turn.
        super().__init__(self.message)

    @property
    def retryable(self) -> bool | None:
        """Whether a new request may succeed, or `None` if that is not known.

        A `ServerError` takes it from what the server said. A cut or a stall is retryable, unless
        the protocol has `advice` for it: the turn may then still be running, and have effects.
        """
        by_class = None if self.advice and self._is_temporary else self._is_temporary
        retryable: bool | None = vars(self).get("retryable", by_class)
        return retryable

    @retryable.setter
    def retryable(self, value: bool | None) -> None:
        vars(self)["retryable"] = value

    # By value, so that two readings of one stream give equal lists of events.
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TurnError) or type(other) is not type(self):
            return NotImplemented
        ignored = {"turn": None, "is_private": None}
        return vars(self) | ignored == vars(other) | ignored

    def __hash__(self) -> int:
        return hash(self.args)


class ServerError(TurnError):
    """The server reported a failure.

    `code` and `type` are the server's own words, `details` its account of an outage, and `raw` its
    payload, with the message as sent. `http_status` is set if the status was outside 2xx.

    `is_private` says that the error's words are not for a relay's client, since they may hold a
    key or a host name. That is so if they did not come in the API's own error format (a proxy's
    error page, say), or if they answer a request's credentials (HTTP 401, 403 and 407).
    """

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        type: str | None = None,
        retryable: bool | None = None,
        details: ErrorDetails | None = None,
        advice: Advice | None = None,
        http_status: int | None = None,
        raw: Any = None,
        is_private: bool = False,
    ) -> None:
        super().__init__(message, advice=advice)
        self.code = code and excerpt(code, MAX_CODE_LENGTH)
        self.type = type and excerpt(type, MAX_CODE_LENGTH)
        self.retryable = retryable
        self.details = details
        self.http_status = http_status
        self.raw = raw
        self.is_private = is_private

    def __setstate__(self, state: dict[str, Any] | None) -> None:
        # Pickles of stored formats 1 and 2 do not say where the message came from.
        super().__setstate__({"is_private": True} | (state or {}))


class StreamError(TurnError):
    """The stream broke, so the server's own outcome is unknown."""

    _is_temporary = False


class TruncatedStream(StreamError):
    """The bytes stopped before the turn's ending."""

    _is_temporary = True


class MalformedStream(StreamError):
    """The bytes are not a stream of this dialect, or would corrupt the answer."""


class LimitExceeded(StreamError):
    """The stream went past the limit that the message names."""


class IdleTimeout(StreamError):
    """No byte arrived for too long."""

    _is_temporary = True


class Aborted(StreamError):
    """The caller stopped reading."""


def event_too_large(limit: int) -> LimitExceeded:
    return LimitExceeded(f"an event is larger than max_event_size ({limit} bytes)")


def too_many_values(problem: ValueError) -> LimitExceeded:
    return LimitExceeded(f"an event holds {problem}")


class Restarted(MalformedStream):
    """A second start, with another id. A parser catches it, and begins another attempt."""


class InvalidJSON(MalformedStream):
    """A payload is not JSON. A parser turns it into a `MalformedStream` that says which one."""
