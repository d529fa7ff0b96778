"""What a caller and an adapter tell each other when a turn may take several responses."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from .. import Cursor, StreamError, Turn

_Connection_co = TypeVar("_Connection_co", covariant=True)


class Attempt(NamedTuple):
    """What `connect` needs to make its request."""

    number: int
    """0 for the first."""
    error: StreamError | None
    """Why the attempt before this one failed. Raise it to give up."""
    turn: Turn
    cursor: Cursor


class Body:
    """A response that `connect` has opened. `chunks` is any source that the adapter reads.

    It tells the turn from its start or, with `resume`, goes on from the attempt's cursor.
    """

    __slots__ = ("chunks", "http_status", "resume")

    def __init__(self, chunks: Any, *, http_status: int, resume: bool = False) -> None:
        self.chunks = chunks
        self.http_status = http_status
        self.resume = resume


class Reconnecting(Generic[_Connection_co]):
    """A source for an `EventStream` that opens another response when one breaks.

    `connect(attempt)` returns a context manager, async for an async adapter, that gives a `Body`.
    It is called at most `attempts` times for a turn, and each is left before the next is entered.
    """

    __slots__ = ("attempts", "connect")

    def __init__(self, connect: Callable[[Attempt], _Connection_co], *, attempts: int = 3) -> None:
        if type(attempts) is not int or attempts < 1:
            raise ValueError(f"attempts must be a whole number of at least 1, not {attempts!r}")
        self.connect = connect
        self.attempts = attempts
