"""The base of a dialect's writer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

from ..._model._actions import Action
from ..._model._errors import ServerError
from ..._model._events import Heartbeat, Retracted, StatusChanged, StepsUpdated, TurnEnded
from ..._model._parts import Part, Reasoning, Refusal, Text
from ..._model._values import IncompleteReason, JSONObject, TurnStatus
from ._frames import present
from ._outgoing import OutgoingPart, OutgoingTurn


class CannotExpress(Exception):
    """Raise it where leaving something out would mislead the client, and name that thing.

    The `Writer` then ends the stream with the dialect's error event, whose message is
    "DIALECT cannot express " and this exception's text.
    """

    @classmethod
    def ending(cls, event: TurnEnded) -> "CannotExpress":
        """The exception to raise for an ending, `event`, that the wire has no word for."""
        reason = event.incomplete_reason
        return cls(f"a turn that ended as {event.status}" + (f" ({reason})" if reason else ""))


def outcome_of(
    event: TurnEnded, read: Callable[[str], TurnStatus | IncompleteReason]
) -> TurnStatus | IncompleteReason:
    """Why the turn that `event` ends is incomplete, or else its status.

    Args:
        event: The turn's ending.
        read: The dialect's function that says what a `finish_reason` means. It is asked only if
            `event` is incomplete and has no `incomplete_reason`, as one made by hand may.
    """
    if event.status is not TurnStatus.INCOMPLETE:
        return event.status
    reason = event.incomplete_reason or read(event.finish_reason or "")
    return reason if isinstance(reason, IncompleteReason) else IncompleteReason.OTHER


class WireWriter(ABC):
    """Puts one turn on the wire. Subclass it, and return an instance from `Dialect.writer`.

    The class attributes declare what the wire can carry, and in what order. The `Writer` checks
    the events and calls the methods in such an order: `start` first, then for each part `open`,
    its deltas and `close`, and last `end` or `fail`. Parts open in the order of their indexes.

    Each of those methods returns whole frames, or no bytes. All but `start` and `fail` may raise
    `CannotExpress`. By default, what only informs is omitted and what would mislead is refused.

    A wire that has only text needs four methods:

        >>> from turnwire import Dialect, testing
        >>> from turnwire.seam.writing import frame
        >>> class ParrotWriter(WireWriter):
        ...     def start(self):
        ...         return frame("hello", {})
        ...     def delta(self, out, text):
        ...         return frame("say", {"words": text})
        ...     def end(self, event):
        ...         if event.status != "completed":
        ...             raise CannotExpress.ending(event)
        ...         return frame("bye", {})
        ...     def fail(self, error):
        ...         return frame("oops", {"message": error.message})
        >>> class Parrot(Dialect):
        ...     def writer(self, turn):
        ...         return ParrotWriter(turn)
        >>> testing.stream(Parrot(), ["Hi"]).decode().split()
        ['event:', 'hello', 'data:', '{}', 'event:', 'say', 'data:', '{"words":"Hi"}', ...]

    Args:
        turn: What is known of the turn so far. It is kept as `self.turn`.
    """

    headers: ClassVar[Mapping[str, str]] = {}
    """The HTTP headers that this protocol needs beyond the usual ones, with lower-case names."""
    part_kinds: ClassVar[tuple[type[Part], ...]] = (Text,)
    """The kinds of part that the wire has. If it lacks `Refusal`, a refusal comes as a `Text`."""
    details: ClassVar[frozenset[str]] = frozenset()
    """Which of these fields it has: `citations`, `signature`, `phase`, `namespace` and `output` of
    a part; `sources`, `metadata` and `anonymization` of the turn. With `foreign_citations` too,
    it is also shown the citations that another API made."""
    answer_keys: ClassVar[frozenset[str]] = frozenset()
    """Keys, any of which shows that a `turn.raw` is this API's. See `own_answer`."""
    one_at_a_time: ClassVar[tuple[type[Part], ...]] = (Text, Reasoning, Refusal)
    """A part of these kinds waits until the one before it, of the same kind, is closed."""
    uninterrupted: ClassVar[tuple[type[Part], ...]] = ()
    """While a part of these kinds is open, all others wait."""
    names_calls_first: ClassVar[bool] = True
    """Whether a `ToolCall` must wait for its name, and for an id that may still come."""
    closes_calls_last: ClassVar[bool] = False
    """Whether `close` for a `ToolCall` waits for the ending. Set it if that frame makes a client
    run the call, and write the frame only if `turn.runs_calls`."""
    fills_empty_arguments: ClassVar[bool] = False
    """Whether a complete call with no arguments gets the delta `{}`, for clients to parse."""
    waits_for_answers: ClassVar[bool] = False
    """Whether the stream stays open for the answer to an action, and then goes on."""
    never_refuses: ClassVar[bool] = False
    """Whether the wire can show any turn. Then the `Writer` does not refuse a call that changes
    its name or id (`update` is called), or an ending that rests on something omitted."""
    repeats_text: ClassVar[bool] = False
    """Whether `close` writes a part's text again. Then a part that was cut is closed only if the
    turn goes on, so that a failure does not repeat a long answer."""
    max_text_size: ClassVar[int] = 32 * 2**20
    """How many bytes the turn's text and arguments may take as JSON. More is refused."""

    def __init__(self, turn: OutgoingTurn) -> None:
        self.turn = turn

    # What the wire can take

    def is_own(self, part: Part) -> bool:
        """Whether `part.raw` is in this API's own form. It is asked only if there is a `raw`.

        If not, the writer is shown no `raw`, and no signature or citations, since only the API
        that made them can use them.
        """
        if part.origin is None:
            return self.has_own_form(part)
        return part.origin == self.turn.origin

    def has_own_form(self, part: Part) -> bool:
        """Whether the `raw` of a `part` that has no `origin`, such as one made by hand, fits."""
        return False

    def translate_raw(self, part: Part) -> JSONObject:
        """The `raw` that another API's `part` gets, if this API can use any of what it holds."""
        return {}

    def accepts(self, part: Part) -> bool:
        """Whether the wire has a place for `part`. Any `raw` that it has is the API's own."""
        return isinstance(part, self.part_kinds)

    def check_call(self, out: OutgoingPart, arguments: str) -> None:
        """Raise `CannotExpress` if the client could not run the call `out` with `arguments`.

        When a turn ends with calls to run, each is checked before any frame of the ending is
        written. So the client is told to run all of them, or none.
        """
        return

    # The frames

    @abstractmethod
    def start(self) -> bytes:
        """The turn begins. `self.turn` now has its ids."""

    def open(self, out: OutgoingPart) -> bytes:
        """The part `out` begins. Its deltas follow."""
        return b""

    @abstractmethod
    def delta(self, out: OutgoingPart, text: str) -> bytes:
        """More `text` or arguments for `out`, never empty. Only this method's speed matters."""

    def update(self, out: OutgoingPart) -> bytes:
        """`out.part` changed, maybe after `close`."""
        return b""

    def close(self, out: OutgoingPart) -> bytes:
        """The part `out` ends. A `ToolCall` that is not complete is closed only right before `end`.

        A part that was retracted before any frame showed it is closed too. It is then no longer
        in `turn.parts`.
        """
        return b""

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        """The client has seen the parts in `void`, and `event` takes them back.

        They have left `turn.parts`. If the wire can only take back more than that, follow its
        frame with `resend`.
        """
        raise CannotExpress("the retraction of what was already sent")

    def action(self, action: Action) -> bytes:
        """The client must answer `action`."""
        raise CannotExpress(f"an action that the client must answer ({type(action).__name__})")

    def resolve(self, action: Action) -> bytes:
        """The client was sent `action`, and no longer has to answer it."""
        if not self.waits_for_answers:
            raise CannotExpress("that an action no longer needs an answer")
        return b""

    def status(self, event: StatusChanged) -> bytes:
        """The progress report `event`. If this gives no bytes, a heartbeat takes their place."""
        return self.turn.omit("status")

    def steps(self, event: StepsUpdated) -> bytes:
        """The current `event.steps`. If this gives no bytes, a heartbeat takes their place."""
        return self.turn.omit("steps")

    def heartbeat(self, event: Heartbeat) -> bytes:
        """A sign of life: the upstream's own `event`, or one that stands in for omitted events.

        This is the only method that can be called before `start`.
        """
        return b": heartbeat\n\n"

    @abstractmethod
    def end(self, event: TurnEnded) -> bytes:
        """The ending `event`, with `turn.usage`. All parts are closed."""

    @abstractmethod
    def fail(self, error: ServerError) -> bytes:
        """The error event, in place of the ending. Parts may be open.

        `error` holds nothing private. `type_for` and `status_for` put it in the API's own terms.
        """

    def error_body(self, error: ServerError) -> JSONObject:
        """The body of an HTTP response that reports `error`, for `serialize`."""
        return {"error": present(message=error.message, type=error.type, code=error.code)}

    # For subclasses to call

    def resend(self, parts: Iterable[OutgoingPart]) -> bytes:
        """The frames that send `parts` again.

        Use it in `retract` if the wire's own retraction clears parts that should have stayed.
        Each part gets its `open`, one `delta` with all its text, and its `close` if it had one.
        """
        frames = []
        for out in parts:
            frames.append(self.open(out))
            if out.length:
                frames.append(self.delta(out, out.text))
            if out.is_closed:
                frames.append(self.close(out))
        return b"".join(frames)

    def own_answer(self) -> JSONObject:
        """The `raw` of the writer's `turn` if this API gave it, or else an empty object.

        It has the fields that no event carries. Do not change it.
        """
        turn = self.turn
        if turn.source is None or turn.source_origin not in (None, turn.origin):
            return {}
        raw = turn.source.raw
        return raw if isinstance(raw, dict) and not self.answer_keys.isdisjoint(raw) else {}

    def is_from_another_api(self) -> bool:
        """Whether another API gave the turn, so that its `finish_reason` is no word of this one."""
        turn = self.turn
        if turn.source_origin is not None:
            return turn.source_origin != turn.origin
        return bool(turn.source and turn.source.raw and not self.own_answer())
