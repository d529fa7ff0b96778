"""The turn's side of a parser: whole messages in, events out."""

from .._model._errors import LimitExceeded, Restarted, TurnError
from .._model._events import Event
from .._model._values import Limits
from .._turn._draft import Draft
from .._turn._turn import Turn
from ..seam import Dialect, TurnBuilder


class Receiver:
    """Gives messages to the dialect's reader. It outlives any connection."""

    __slots__ = ("builder", "dialect", "reader", "turn")

    def __init__(self, dialect: Dialect, limits: Limits, strict: bool) -> None:
        self.dialect = dialect
        advice = dialect.advice_if_interrupted
        self.builder = TurnBuilder(limits, strict=strict, advice_if_interrupted=advice)
        self.reader = dialect.reader(self.builder)
        self.turn = Turn(self.builder._state, self.reader.raw)

    def read(self, event: str, data: str) -> Draft | None:
        """Read one message, and return what its handler does."""
        try:
            return self.reader.read(event, data)
        except Restarted:
            self.builder._restart()
            self.reader = self.dialect.reader(self.builder)
            self.turn._make_raw = self.reader.raw
            return self.reader.read(event, data)
        except RecursionError:
            raise LimitExceeded("a payload is nested too deep for the caller's stack") from None

    def fail(self, error: TurnError) -> None:
        # The stack frames that raised it would keep their payloads alive.
        error.__traceback__ = error.__context__ = None
        self.builder.fail(error)

    def take_events(self) -> list[Event]:
        builder = self.builder
        if builder.done:  # From here on only the turn is needed.
            turn = self.turn
            turn._state.raw, turn._make_raw = turn.raw, None
            if turn.error is not None:
                turn.error.turn = turn
            del self.reader
        events, builder.events = builder.events, []
        return events
