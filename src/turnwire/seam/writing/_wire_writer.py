"""The base of a dialect's writer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from ..._model._actions import Action
from ..._model._errors import ServerError
from ..._model._events import Heartbeat, Retracted, StatusChanged, StepsUpdated, TurnEnded
from ..._model._parts import Part, Reasoning, Refusal, Text
from ..._model._values import IncompleteReason, TurnStatus
from ._outgoing import OutgoingPart, OutgoingTurn


class CannotExpress(Exception):
    """Raise it where leaving something out would mislead the client, and name that thing.

    The `Writer` then ends the stream with the dialect's error event.
    """

    @classmethod
    def ending(cls, event: TurnEnded) -> "CannotExpress":
        """For an ending that the wire has no word for."""
        reason = event.incomplete_reason
        return cls(f"a turn that ended as {event.status}" + (f" ({reason})" if reason else ""))


def outcome_of(
    event: TurnEnded, read: Callable[[str], TurnStatus | IncompleteReason]
) -> TurnStatus | IncompleteReason:
    """Why the turn is incomplete, or else its status.

    An event that was written by hand may give only a `finish_reason`, which the dialect can `read`.
    """
    if event.status is not TurnStatus.INCOMPLETE:
        return event.status
    reason = event.incomplete_reason or read(event.finish_reason or "")
    return reason if isinstance(reason, IncompleteReason) else IncompleteReason.OTHER


class WireWriter(ABC):
    """Puts one turn on the wire. Each method returns whole frames, or no bytes.

    The `Writer` checks the events and calls these in an order that the declarations allow: `start`
    first, then for each part `open`, its deltas and `close`, and last `end` or `fail`. Parts open
    in order. By default, what only informs is omitted and what would mislead is refused.
    """

    part_kinds: ClassVar[tuple[type[Part], ...]] = (Text,)
    """The kinds of part that the wire has."""
    details: ClassVar[frozenset[str]] = frozenset()
    """Which of these fields it has: `citations`, `signature`, `phase`, `namespace` and `output` of
    a part; `sources`, `metadata` and `anonymization` of the turn."""
    one_at_a_time: ClassVar[tuple[type[Part], ...]] = (Text, Reasoning, Refusal)
    """A part of these kinds waits until the one before it, of the same kind, is closed."""
    uninterrupted: ClassVar[tuple[type[Part], ...]] = ()
    """While a part of these kinds is open, all others wait."""
    names_calls_first: ClassVar[bool] = True
    """Whether a `ToolCall` must wait for its name, and for an id that may still come."""
    waits_for_answers: ClassVar[bool] = False
    """Whether the stream stays open for the answer to an action, and then goes on."""

    def __init__(self, turn: OutgoingTurn) -> None:
        self.turn = turn

    def is_own(self, part: Part) -> bool:
        """Whether `part.raw` is in this API's own form. If not, the writer is shown no `raw`, and
        no signature or citations, since only the API that made them can use them."""
        return False

    def accepts(self, part: Part) -> bool:
        """Whether the wire has a place for this part. Any `raw` that it has is the API's own."""
        return isinstance(part, self.part_kinds)

    @abstractmethod
    def start(self) -> bytes:
        """The turn begins."""

    def open(self, out: OutgoingPart) -> bytes:
        """A part begins."""
        return b""

    @abstractmethod
    def delta(self, out: OutgoingPart, text: str) -> bytes:
        """More text or arguments. This is the one method whose speed matters."""

    def update(self, out: OutgoingPart) -> bytes:
        """`out.part` changed, maybe after `close`."""
        return b""

    def close(self, out: OutgoingPart) -> bytes:
        """A part ends. A `ToolCall` that is not complete is closed only right before `end`."""
        return b""

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        """The client has seen these parts, and they are void. They have left `turn.parts`."""
        raise CannotExpress("the retraction of what was already sent")

    def action(self, action: Action) -> bytes:
        """The client must answer `action`."""
        raise CannotExpress(f"an action that the client must answer ({type(action).__name__})")

    def status(self, event: StatusChanged) -> bytes:
        """A progress report."""
        return self.turn.omit("status")

    def steps(self, event: StepsUpdated) -> bytes:
        """The current list of steps."""
        return self.turn.omit("steps")

    def heartbeat(self, event: Heartbeat) -> bytes:
        """A sign of life. It alone can come before `start`."""
        return b": heartbeat\n\n"

    @abstractmethod
    def end(self, event: TurnEnded) -> bytes:
        """The ending, with `turn.usage`. All parts are closed."""

    @abstractmethod
    def fail(self, error: ServerError) -> bytes:
        """The error event, in place of the ending. Parts may be open."""
