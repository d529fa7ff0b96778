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

    def __init__(self, message: str, *, advice: Advice | None = None) -> None:
        self.message = excerpt(message, MAX_MESSAGE_LENGTH)
        self.advice = advice
        self.turn: Turn = None  # type: ignore[assignment]  # Set when it ends a turn.
        super().__init__(self.message)

    # By value, so that two readings of one stream give equal lists of events.
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TurnError) or type(other) is not type(self):
            return NotImplemented
        return vars(self) | {"turn": None} == vars(other) | {"turn": None}

    def __hash__(self) -> int:
        return hash(self.args)


class ServerError(TurnError):
    """The server reported a failure. `raw` is its payload, with the message as sent."""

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
    ) -> None:
        super().__init__(message, advice=advice)
        self.code = code and excerpt(code, MAX_CODE_LENGTH)
        self.type = type and excerpt(type, MAX_CODE_LENGTH)
        self.retryable = retryable
        self.details = details
        self.http_status = http_status
        self.raw = raw


class StreamError(TurnError):
    """The stream broke, so the server's own outcome is unknown."""


class TruncatedStream(StreamError):
    """The bytes stopped before the turn's ending."""


class MalformedStream(StreamError):
    """The bytes are not a stream of this dialect, or would corrupt the answer."""


class LimitExceeded(StreamError):
    """The stream went past the limit that the message names."""


class IdleTimeout(StreamError):
    """No byte arrived for too long."""


class Aborted(StreamError):
    """The caller stopped reading."""


def event_too_large(limit: int) -> LimitExceeded:
    return LimitExceeded(f"an event is larger than max_event_size ({limit} bytes)")


def too_many_values(problem: ValueError) -> LimitExceeded:
    return LimitExceeded(f"an event holds {problem}")


class Restarted(MalformedStream):
    """A second start, with another id. A parser reads on with a new reader."""


class InvalidJSON(MalformedStream):
    """A parser reports it as a `MalformedStream` that also says where in the stream it was."""
