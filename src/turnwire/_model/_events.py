"""What a parser reports. Each event is a value that stays true after the turn moves on.

Events are not frozen, because making frozen ones would slow a long answer by a fifth.
"""

from dataclasses import dataclass, field
from typing import Any, TypeAlias, final

from ._actions import Action
from ._errors import TurnError
from ._parts import Part
from ._values import IncompleteReason, JSONObject, Step, TurnStatus, Usage, repr_without_secrets


@final
@dataclass(slots=True)
class TurnStarted:
    """Comes once, before any event but `Heartbeat`, `Unknown` and `TurnFailed`."""

    id: str | None = None
    model: str | None = None
    conversation_id: str | None = None
    request_id: str | None = None


@dataclass(slots=True)
class _PartEvent:
    """An event that shows a part's value at that moment."""

    index: int
    part: Part


@final
class PartStarted(_PartEvent):
    """A part begins. Its text or arguments are still empty: they arrive as deltas."""

    __slots__ = ()


@final
class PartUpdated(_PartEvent):
    """A part changed in something other than its text or arguments, maybe after its end."""

    __slots__ = ()


@final
class PartEnded(_PartEvent):
    """A part gets no more deltas. `part.complete` says whether it is whole."""

    __slots__ = ()


@dataclass(slots=True)
class Delta:
    """More text for the part at `index`."""

    index: int
    text: str


@final
class TextDelta(Delta):
    """More answer text for the part at `index`."""

    __slots__ = ()


@final
class ReasoningDelta(Delta):
    """More reasoning for the part at `index`."""

    __slots__ = ()


@final
class RefusalDelta(Delta):
    """More refusal text for the part at `index`."""

    __slots__ = ()


@final
class ArgumentsDelta(Delta):
    """More arguments for the call at `index`."""

    __slots__ = ()


AnyDelta: TypeAlias = TextDelta | ReasoningDelta | RefusalDelta | ArgumentsDelta


@final
@dataclass(slots=True)
class Retracted:
    """The parts at `indexes` are void. `text` is all the answer text that still stands.

    `reason` is `replaced` if another model or attempt took over, `corrected` if a final payload
    contradicted the deltas, or else the dialect's own word, such as `regenerating`.
    """

    indexes: tuple[int, ...]
    text: str
    reason: str


@final
@dataclass(slots=True)
class ActionRequired:
    """The server needs an answer from the client. This is not an ending: keep reading.

    Send your answer in a request of its own, and then call `resolve(action.id)` on the parser.
    """

    action: Action


@final
@dataclass(slots=True)
class ActionResolved:
    """The stream shows that the server no longer waits for `action`."""

    action: Action


@final
@repr_without_secrets
@dataclass(slots=True)
class StatusChanged:
    """A progress report. The fields after `metadata` are taken from it."""

    code: str | None = None
    message: str | None = None
    metadata: JSONObject = field(default_factory=dict, repr=False)
    tools: tuple[str, ...] = ()
    tool_name: str | None = None
    call_id: str | None = None
    arguments: str | None = None
    specialist_id: str | None = None
    specialist_name: str | None = None
    outcome: str | None = None
    error: str | None = None


@final
@dataclass(slots=True)
class StepsUpdated:
    """The server's current list of steps, which replaces the one before."""

    steps: tuple[Step, ...]


@final
@dataclass(slots=True)
class UsageUpdated:
    """The token counts so far."""

    usage: Usage


@final
@dataclass(slots=True)
class Heartbeat:
    """A sign of life: a ping, an SSE comment or empty data. `timestamp` is in Unix seconds."""

    timestamp: float | None = None
    comment: str | None = None


@final
@dataclass(slots=True)
class Unknown:
    """An event that the dialect does not read. `data` is its parsed JSON, or else its text."""

    name: str
    data: Any = field(repr=False)


@final
@dataclass(slots=True)
class TurnEnded:
    """The last event of a turn that is completed, requires_action, incomplete or cancelled."""

    status: TurnStatus
    finish_reason: str | None = None
    usage: Usage | None = None
    incomplete_reason: IncompleteReason | None = None


@final
@dataclass(slots=True)
class TurnFailed:
    """The last event of a turn that is failed (the server said so) or interrupted."""

    status: TurnStatus
    error: TurnError


Event: TypeAlias = (
    TurnStarted
    | PartStarted
    | PartUpdated
    | PartEnded
    | TextDelta
    | ReasoningDelta
    | RefusalDelta
    | ArgumentsDelta
    | Retracted
    | ActionRequired
    | ActionResolved
    | StatusChanged
    | StepsUpdated
    | UsageUpdated
    | Heartbeat
    | Unknown
    | TurnEnded
    | TurnFailed
)
"""Any event. A type checker can prove a `match` over it exhaustive."""
