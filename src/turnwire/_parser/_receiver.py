"""The turn's side of a parser: whole messages in, events out."""

from typing import NamedTuple

from .._model._errors import LimitExceeded, MalformedStream, Restarted
from .._model._events import Event
from .._model._values import Cursor, Limits
from .._turn._draft import Draft
from .._turn._reconcile import Replay
from .._turn._turn import Turn
from ..seam import Dialect, Reader, Repeat, TurnBuilder
from ._cursor import CursorKeeper
from ._document import read_document

_TOO_DEEP = "a payload is nested too deep for the caller's stack"


class _Telling(NamedTuple):
    """One reading of the turn from its start, however many connections have resumed it."""

    builder: TurnBuilder
    keeper: CursorKeeper
    replay: Replay | None
    truncation: str


class Receiver:
    """Gives messages to the dialect's reader. It outlives any connection."""

    __slots__ = (
        "_dialect", "_earlier", "_is_catching_up", "_limits", "_strict", "builder",
        "keeper", "reader", "replay", "truncation", "turn",
    )  # fmt: skip

    builder: TurnBuilder
    reader: Reader
    keeper: CursorKeeper
    truncation: str
    """Set if the latest body that held anything stopped where it could not be whole."""

    def __init__(self, dialect: Dialect, limits: Limits, strict: bool) -> None:
        self._dialect, self._limits, self._strict = dialect, limits, strict
        self._begin_telling()
        self.turn = Turn(self.builder._state, self.reader.raw)
        self.replay: Replay | None = None
        self._earlier: _Telling | None = None  # To go back to, if a new body never starts.
        self._is_catching_up = False  # With a replay, or up to the cursor.

    def cursor(self) -> Cursor:
        return (self._earlier.keeper if self._earlier else self.keeper).cursor()

    def reconnect(self, *, resume: bool) -> None:
        self._go_back()
        self._is_catching_up = True
        if resume:
            self.keeper.begin_resuming()
        else:
            self._begin_replay()

    def read(self, event: str, data: str, event_id: str) -> Draft | Repeat | None:
        """Read one message, and return its handler's promise to the lane."""
        if self._is_catching_up:
            return self._catch_up(event, data, event_id)
        self.keeper.event_id = event_id
        try:
            return self.reader.read(event, data)
        except Restarted:
            self.builder._restart()
            self.reader = self.keeper.reader = self._dialect.reader(self.builder)
            if self.replay is None:
                self.turn._make_raw = self.reader.raw
            return self.reader.read(event, data)
        except RecursionError:
            raise LimitExceeded(_TOO_DEEP) from None

    def read_unfinished(self, event: str, data: str, event_id: str) -> None:
        """Read a message that lacks its blank line, which the cursor does not count."""
        before = self.keeper.cursor()
        self.read(event, data, event_id)
        self.keeper.hold_back(event, data, before)

    def read_document(self, text: str) -> None:
        if self.builder.started:  # The request was to resume, but this is the whole answer.
            self._begin_replay()
        try:
            read_document(text, self.reader)
        except Restarted:
            raise MalformedStream("the body holds more than one answer") from None
        except RecursionError:
            raise LimitExceeded(_TOO_DEEP) from None

    def end_input(self, *, may_reconnect: bool) -> None:
        """Let the reader end the turn, if the stream stopped where it could be whole."""
        if not may_reconnect and not (self.builder.done or self.builder._first_unknown):
            self._go_back()
        if self.builder.done or self.truncation:
            return
        if not may_reconnect:
            self.reader.on_eof()
        elif self.replay is None or self.replay.has_repeated_all_parts():
            self.reader.on_drop()

    def take_events(self) -> list[Event]:
        builder = self.builder
        if self.replay is not None:
            builder = self._follow(self.replay) if builder.events else self._shown()
        if builder.done:  # From here on only the turn and the cursor are needed.
            turn, keeper = self.turn, self._earlier.keeper if self._earlier else self.keeper
            turn._state.raw, turn._make_raw = turn.raw, None
            if turn.error is not None:
                turn.error.turn = turn
            keeper.release()
            self.keeper, self._earlier = keeper, None
            del self.reader
        events, builder.events = builder.events, []
        return events

    def _shown(self) -> TurnBuilder:
        """The builder whose events the caller gets."""
        return self.builder if self.replay is None else self.replay.shown

    def _begin_telling(self) -> None:
        advice = self._dialect.advice_if_interrupted
        self.builder = TurnBuilder(
            self._limits,
            strict=self._strict,
            advice_if_interrupted=advice,
            origin=self._dialect.origin,
        )
        self.reader = self._dialect.reader(self.builder)
        self.keeper = CursorKeeper(self.reader)
        self.truncation = ""

    def _begin_replay(self) -> None:
        shown = self._shown()
        self._earlier = _Telling(self.builder, self.keeper, self.replay, self.truncation)
        self._begin_telling()
        self.replay = Replay(shown, self.builder)

    def _go_back(self) -> None:
        """Forget a telling that never started. Its unknown events only count if none did."""
        earlier, self._earlier = self._earlier, None
        if earlier is None or self.builder.started:
            return
        if earlier.builder.started or not self.builder._first_unknown:
            self.builder, self.keeper, self.replay, self.truncation = earlier
            self.reader = self.keeper.reader

    def _catch_up(self, event: str, data: str, event_id: str) -> Draft | Repeat | None:
        keeper = self.keeper
        if keeper.is_resuming and keeper.was_read(event, data, event_id):
            return None
        keeper.count_all()
        self.truncation, self._is_catching_up = "", False
        promise = self.read(event, data, event_id)
        if self.replay is not None:
            self._follow(self.replay)
        self._is_catching_up = keeper.is_resuming or self.replay is not None
        # Only a replay that goes on keeps its promise: taking over changes the parts' indexes.
        return None if keeper.is_resuming or self.replay is None else promise

    def _follow(self, replay: Replay) -> TurnBuilder:
        """Return the builder that is shown after this."""
        if self.builder.started:
            self._earlier = None
        successor = replay.follow()
        if successor is None:
            return self._shown()
        if successor is self.builder:
            self.turn._state, self.turn._make_raw = successor._state, self.reader.raw
        self.builder, self.replay = successor, None
        return self.builder
