"""Small values that events and turns share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, TypeAlias, TypeVar

from .._util._text import without_secrets

JSONObject: TypeAlias = dict[str, Any]
_Class = TypeVar("_Class", bound=type)


def repr_without_secrets(cls: _Class) -> _Class:
    """For a dataclass with a field that may hold a dumped payload, since reprs get logged."""
    plain_repr = vars(cls)["__repr__"]
    setattr(cls, "__repr__", lambda self: without_secrets(plain_repr(self)))  # noqa: B010
    return cls


class TurnStatus(StrEnum):
    """Where a turn stands. The last six are endings."""

    PENDING = "pending"
    """The turn has not started."""
    STREAMING = "streaming"
    WAITING = "waiting"
    """The stream is open, and the server waits for answers to `turn.pending_actions`."""
    COMPLETED = "completed"
    REQUIRES_ACTION = "requires_action"
    """The stream is over. Run `turn.tool_calls` or meet the pending actions, then ask again."""
    INCOMPLETE = "incomplete"
    """The server ended the answer early: see `turn.incomplete_reason`."""
    CANCELLED = "cancelled"
    FAILED = "failed"
    """The server reported an error."""
    INTERRUPTED = "interrupted"
    """The stream broke, or you stopped reading. The server may have gone on."""


UNFINISHED = (TurnStatus.PENDING, TurnStatus.STREAMING, TurnStatus.WAITING)
NORMAL_ENDINGS = (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)
SERVER_ENDINGS = (*NORMAL_ENDINGS, TurnStatus.INCOMPLETE, TurnStatus.CANCELLED)
"""The statuses that a `TurnEnded` can have."""


class IncompleteReason(StrEnum):
    """Why a turn is `incomplete`."""

    TOKEN_LIMIT = "token_limit"
    CONTENT_FILTER = "content_filter"
    PAUSED = "paused"
    """The server paused a long turn. Send the answer back in a new request to have it go on."""
    UNFINISHED = "unfinished"
    """The server closed the stream without finishing the answer or a call."""
    OTHER = "other"


@dataclass(frozen=True)
class Limits:
    """What one stream may cost. Past any of these, the turn fails with `LimitExceeded`.

    They count anew for each body of a turn that starts over. A negative one raises `ValueError`.
    """

    max_event_size: int = 32 * 2**20
    """The bytes of an event's lines, plus one for each line end."""
    max_stream_size: int = 256 * 2**20
    """The bytes of the whole body."""
    max_parts: int = 10_000
    """The parts that stand and, counted apart, the actions."""
    max_turn_size: int = 384 * 2**20
    """The memory that the turn holds, as an estimate in bytes: six for each byte of text, and the
    parsed size of the JSON that it keeps. The default lets a process stay under 1 GiB."""

    def __post_init__(self) -> None:
        if min(self.max_event_size, self.max_stream_size, self.max_parts, self.max_turn_size) < 0:
            raise ValueError(f"a limit cannot be negative: {self}")

    def __setstate__(self, state: JSONObject | list[int]) -> None:
        if isinstance(state, list):  # Stored formats 1 and 2 list the first three limits.
            state = dict(zip([each.name for each in fields(self)], state, strict=False))
        vars(self).update(state)


@dataclass(frozen=True, slots=True)
class Cursor:
    """The last whole message of a stream: what a request needs to resume it.

    Give the response to that request to `Parser.reconnect` with `resume=True`.
    """

    event_id: str | None = None
    """The SSE id, to send as `Last-Event-ID`."""
    sequence_number: int | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts. One that the server did not report is `None`, never 0."""

    input_tokens: int | None = None
    """All input, cached tokens included."""
    output_tokens: int | None = None
    total_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    raw: JSONObject = field(default_factory=dict, repr=False, compare=False)

    @staticmethod
    def sum(usages: Iterable["Usage | None"]) -> "Usage":
        """Add up these usages, skipping each `None`.

        A count that none of them has stays `None`. For what a tool loop has cost:

            Usage.sum(usage for turn in turns for usage in (turn.usage, turn.extra_usage))
        """
        return sum(filter(None, usages), Usage())

    def __add__(self, other: "Usage") -> "Usage":
        """The counts of two turns together, with an empty `raw`."""
        if not isinstance(other, Usage):
            return NotImplemented
        sums: JSONObject = {}
        for count in fields(self)[:-1]:
            mine, theirs = getattr(self, count.name), getattr(other, count.name)
            if mine is not None or theirs is not None:
                sums[count.name] = (mine or 0) + (theirs or 0)
        if "total_tokens" in sums:
            sums["total_tokens"] = self._total() + other._total()
        return Usage(**sums)

    def __radd__(self, other: Literal[0]) -> "Usage":
        """`sum` starts from 0."""
        return self + Usage() if other == 0 else NotImplemented

    def _total(self) -> int:
        if self.total_tokens is not None:
            return self.total_tokens
        return (self.input_tokens or 0) + (self.output_tokens or 0)


@dataclass(frozen=True, slots=True)
class ToolUse:
    """A call that the server runs, as listed in a `Step` or a `ToolApproval`."""

    id: str | None = None
    name: str | None = None
    server: str | None = None
    input: Any = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Step:
    """A stage of the server's work, for showing progress."""

    key: str | None = None
    label: str | None = None
    label_code: str | None = None
    status: str | None = None
    timestamp: datetime | None = None
    duration: float | None = None
    """As the server sent it, in its own unit."""
    tool_calls: tuple[ToolUse, ...] = ()
    raw: JSONObject = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class Source:
    """A library fragment that served as context for the answer."""

    workspace_id: int | None = None
    file_id: int | None = None
    score: float | None = None
    raw: JSONObject = field(default_factory=dict, repr=False)
