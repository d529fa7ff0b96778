"""The turn's side of a parser: whole messages in, events out."""

import re
from typing import Any, cast

from .._model._errors import LimitExceeded, MalformedStream, Restarted, TruncatedStream, TurnError
from .._model._events import Event
from .._model._values import Cursor, Limits
from .._turn._draft import Draft
from .._turn._reconcile import Replay
from .._turn._turn import Turn
from .._util._json import load_or
from ..seam import Dialect, Repeat, TurnBuilder
from ._document import read_document

_data_lines = re.compile(rb"^data:(.*)", re.MULTILINE).findall
_TOO_DEEP = "a payload is nested too deep for the caller's stack"


class Receiver:
    """Gives messages to the dialect's reader. It outlives any connection."""

    __slots__ = (
        "_is_reconnecting", "_is_resuming", "_last_number", "_replay", "_starts_over",
        "_uncounted", "builder", "cut", "dialect", "event_id", "reader", "turn",
    )  # fmt: skip

    def __init__(self, dialect: Dialect, limits: Limits, strict: bool) -> None:
        self.dialect = dialect
        advice = dialect.advice_if_interrupted
        self.builder = TurnBuilder(limits, strict=strict, advice_if_interrupted=advice)
        self.reader = dialect.reader(self.builder)
        self.turn = Turn(self.builder._state, self.reader.raw)
        self.event_id = ""
        self.cut: TruncatedStream | None = None
        """Set if the latest body that held anything stopped inside a frame or its JSON."""
        self._is_reconnecting = self._is_resuming = self._starts_over = False
        self._replay: Replay | None = None
        # A message that was read without its blank line, and the cursor from before it.
        self._uncounted: tuple[str, str, Cursor] | None = None
        self._last_number: Any = None  # The reader's, once that is gone.

    def cursor(self) -> Cursor:
        if self._uncounted and not self.builder.done:
            return self._uncounted[2]
        return Cursor(self.event_id or None, self._sequence_number())

    def end_input(self, *, may_reconnect: bool) -> None:
        """Let the reader end the turn, if the stream stopped where it could be whole."""
        if self.builder.done or self.cut:
            return
        if not may_reconnect:
            self.reader.on_eof()
        elif self._replay is None or self._replay.has_repeated_all_parts():
            self.reader.on_drop()

    def reconnect(self, *, resume: bool) -> None:
        """Nothing changes before the next message, since a new body may bring none."""
        self._is_reconnecting, self._is_resuming, self._starts_over = True, resume, not resume

    def read(self, event: str, data: str, event_id: str) -> Draft | Repeat | None:
        """Read one message, and return its handler's promise to the lane."""
        if self._is_reconnecting:
            self._read_after_reconnecting(event, data, event_id)
            return None
        self.event_id = event_id
        try:
            return self.reader.read(event, data)
        except Restarted:
            self._restart()
            return self.reader.read(event, data)
        except RecursionError:
            raise LimitExceeded(_TOO_DEEP) from None

    def read_unfinished(self, event: str, data: str, event_id: str) -> None:
        """Read a message that lacks its blank line. A server that resumes will send it again."""
        cursor = Cursor() if self._starts_over else self.cursor()
        was_uncounted = self._uncounted
        self.read(event, data, event_id)
        if not (was_uncounted and self._uncounted):  # Else it was skipped, as older than that.
            self._uncounted = event, data, cursor

    def read_document(self, text: str) -> None:
        self.cut = self._uncounted = None
        if self._is_reconnecting:
            self._begin_replay()
        try:
            read_document(text, self.reader)
        except Restarted:
            raise MalformedStream("the body holds more than one answer") from None
        except RecursionError:
            raise LimitExceeded(_TOO_DEEP) from None

    def fail(self, error: TurnError) -> None:
        # The stack frames that raised it would keep their payloads alive.
        error.__traceback__ = error.__context__ = None
        self.builder.fail(error)

    def take_events(self) -> list[Event]:
        builder = self.builder if self._replay is None else self._follow(self._replay)
        if builder.done:  # From here on only the turn is needed.
            turn = self.turn
            turn._state.raw, turn._make_raw = turn.raw, None
            if turn.error is not None:
                turn.error.turn = turn
            self._last_number = self.reader._sequence_number
            del self.reader
        events, builder.events = builder.events, []
        return events

    def _sequence_number(self) -> int | None:
        number = self.reader._sequence_number if hasattr(self, "reader") else self._last_number
        if type(number) is bytes:  # The last frames that took the lane, parsed only now.
            return _number_in(_data_lines(number)[-1].decode("latin-1"))
        return number if type(number) is int else None

    def _read_after_reconnecting(self, event: str, data: str, event_id: str) -> None:
        if self._is_resuming and self._was_read(event, data, event_id):
            return
        self.cut = self._uncounted = None
        if self._starts_over:
            self._begin_replay()
        self._is_reconnecting = False
        self.read(event, data, event_id)
        if self._replay is not None:
            self._follow(self._replay)
        self._is_reconnecting = self._is_resuming or self._replay is not None

    def _was_read(self, event: str, data: str, event_id: str) -> bool:
        number, last = _number_in(data), self._sequence_number()
        if number is None or last is None:
            self._is_resuming = last is not None
            was_read = is_last = bool(self._uncounted and self._uncounted[:2] == (event, data))
        else:
            self._is_resuming = was_read = number <= last
            is_last = number == last
        if is_last and self._uncounted:
            self._uncounted, self.event_id = None, event_id
        return was_read

    def _begin_replay(self) -> None:
        shown = self.builder if self._replay is None else self._replay.shown
        self.builder = TurnBuilder(
            shown.limits, strict=shown._strict, advice_if_interrupted=shown._advice
        )
        self.reader = self.dialect.reader(self.builder)
        self._replay, self._starts_over = Replay(shown, self.builder), False

    def _follow(self, replay: Replay) -> TurnBuilder:
        """Return the builder whose events the caller gets."""
        successor = replay.follow()
        if successor is None:
            return cast(TurnBuilder, replay.shown)
        if successor is self.builder:
            self.turn._state, self.turn._make_raw = successor._state, self.reader.raw
        self.builder, self._replay = cast(TurnBuilder, successor), None
        return self.builder

    def _restart(self) -> None:
        self.builder._restart()
        self.reader = self.dialect.reader(self.builder)
        if self._replay is None:
            self.turn._make_raw = self.reader.raw


def _number_in(data: str) -> int | None:
    payload = load_or(data, None)
    number = payload.get("sequence_number") if type(payload) is dict else None
    return number if type(number) is int else None
