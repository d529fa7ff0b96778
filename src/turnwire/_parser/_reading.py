"""One reading of a turn from its start: whole messages in, events out."""

from .._model._errors import LimitExceeded, MalformedStream, Restarted, StreamError
from .._model._values import Cursor, Limits
from .._turn._builder import TurnBuilder
from .._turn._draft import Draft
from .._turn._memory import HUGE_PAYLOAD, LARGE_PAYLOAD
from .._turn._reports import Report
from .._turn._turn import Turn
from ..seam import Dialect, Reader, Repeat
from ._document import read_document
from ._position import Position

_TOO_DEEP = "a payload is nested too deep for the caller's stack"
_NO_READER = Reader(TurnBuilder())  # For a reading that takes no more messages. Its `raw` is None.


class Reading:
    """A dialect's reader with its builder. A resumed body goes on with the same reading.

    A failure only stops the builder and sets `builder.failure`. The owner of the reading decides
    whether that ends the turn.

    Between two bodies a reading is *paused*: `pause` begins that, and `go_on` ends it. If the turn
    is given up while it is paused, `end_if_whole` can still end it normally, unless `note_cut` has
    recorded that its last body stopped in mid-answer.
    """

    __slots__ = (
        "builder", "cut_reason", "dialect", "first_event", "has_start_event", "is_paused",
        "is_resumable", "opening", "position", "reader",
    )  # fmt: skip

    def __init__(self, dialect: Dialect, limits: Limits, strict: bool) -> None:
        self.dialect = dialect
        self.builder = TurnBuilder(
            limits,
            strict=strict,
            advice_if_interrupted=dialect.advice_if_interrupted,
            origin=dialect.origin,
            holds_failure=True,
        )
        self.reader = dialect.reader(self.builder)
        self.position = Position()
        self.opening: tuple[str, str] | None = None
        """The event of the message that started the turn, and its data unless that was large."""
        self.has_start_event = False
        """Whether that message did nothing but start the turn."""
        self.is_paused = False
        """Whether its last body is over, and no other has brought it a new message since."""
        self.cut_reason = ""
        """Set if the last message was cut or a failure, so that the answer cannot be whole."""
        self.is_resumable = True
        self.first_event = 0
        """Where in `builder.events` those of the last message begin, until they are taken."""

    def restore(self, turn: Turn) -> None:
        """Stand for a turn that another parser read. No body can go on with this reading."""
        self.builder.restore(turn)
        self.reader, self.is_resumable = _NO_READER, False

    def cursor(self) -> Cursor:
        return self.position.cursor() if self.is_resumable else Cursor()

    def read(self, event: str, data: str, event_id: str | None) -> Draft | Repeat | None:
        """Read one message, and return its handler's promise to the lane.

        Raises `Restarted` if the message starts another turn, and a `StreamError` if it is bad.
        """
        builder, reader = self.builder, self.reader
        self.first_event = len(builder.events)
        builder.memory.payload = data
        try:
            if len(data) <= LARGE_PAYLOAD:
                promise = reader.read(event, data)
            else:
                promise = self._read_large(event, data)
        except RecursionError:
            raise LimitExceeded(_TOO_DEEP) from None
        except StreamError:
            # After half a message, there is no right place to go on from.
            self.is_resumable &= len(builder.events) == self.first_event
            raise
        finally:
            builder.memory.payload = ""
        if self.opening is None and builder.started:
            self.opening = event, data if len(data) <= LARGE_PAYLOAD else ""
            self.has_start_event = not (builder.next_index or builder.state.deviations)
        # An error by itself is no part of the answer, so a resumed body goes on from before it.
        if builder.failure is None or len(builder.events) > self.first_event:
            if event_id is not None:
                self.position.note_id(event_id, data)
            if reader.last_sequence_number is not None:
                self.position.note_number(reader.last_sequence_number)
        return promise

    def read_document(self, text: str) -> None:
        """Read a body that is JSON. Raises a `StreamError` if it is cut or bad."""
        if len(text) > HUGE_PAYLOAD:
            self.builder.memory.check_json(text)
        self.builder.count_kept(text)
        try:
            read_document(text, self.reader)
        except Restarted:
            raise MalformedStream("the body holds more than one answer") from None
        except RecursionError:
            raise LimitExceeded(_TOO_DEEP) from None

    def take_over_body(self, earlier: "Reading") -> None:
        """Go on with the body of an earlier reading, after a gateway spliced a retry into it."""
        earlier.is_resumable = False
        self.position.continue_ids(earlier.position)
        self.builder.memory.room = earlier.builder.memory.room
        self.builder.state.deviations = earlier.builder.state.deviations

    def pause(self) -> None:
        """Its body is over, and the turn stays open."""
        self.is_paused = True

    def go_on(self) -> None:
        """A resumed body has brought a new message, so it no longer matters how the last ended."""
        self.is_paused, self.cut_reason = False, ""
        self.position.release(None)

    def note_gap(self, reason: str) -> None:
        """A resumed body has skipped messages, so there is more to the answer than was read."""
        self.cut_reason = reason

    def note_cut(self, reason: str) -> None:
        """A body stopped where the answer cannot be whole. If it had added nothing to a paused
        reading, that is still as whole as it was."""
        if not self.is_paused:
            self.cut_reason = reason

    def end_if_whole(self) -> bool:
        """End the turn if the answer was whole when its last body stopped, and say so."""
        if not self.is_paused or self.cut_reason or not self.builder.started:
            return False
        try:
            self.reader.on_eof()
        except StreamError:
            return False
        if self.builder.failure is not None:
            self.builder.dismiss_failure()
        return self.builder.done

    def release_reader(self) -> None:
        """The turn has ended, so keep its `raw` and let go of all else that the reader holds."""
        state = self.builder.state
        if state.raw is None:
            state.raw = self.reader.raw()
        self.reader = _NO_READER
        self.opening = None
        self.position.release(None)  # No server will send a last message again now.

    def _read_large(self, event: str, data: str) -> Draft | Repeat | None:
        builder = self.builder
        if len(data) > HUGE_PAYLOAD:
            builder.memory.check_json(data)
        promise = self.reader.read(event, data)
        events = builder.events[self.first_event :]
        if builder.reports and len(events) == 1 and isinstance(events[0], Report):
            builder.reports.counts()  # Once it is counted, the log lets go of it.
            builder.memory.spend_on_report()
        elif promise is None:
            builder.count_kept()
        return promise
