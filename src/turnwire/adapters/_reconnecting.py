"""What a caller and an adapter tell each other when a turn may take several responses."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from .. import Advice, Cursor, Dialect, IdleTimeout, TruncatedStream, Turn, TurnError
from ._sources import http_status_of

_Connection_co = TypeVar("_Connection_co", covariant=True)


class Attempt(NamedTuple):
    """What `connect` needs to make its request."""

    number: int
    """0 for the first."""
    error: TurnError | None
    """Why the attempt before this one failed. Raise it to give up."""
    turn: Turn
    """The turn as it has been shown so far."""
    cursor: Cursor
    """Where the response `turn.id` can be resumed."""


class Body:
    """A response that `connect` has opened, with what the adapter cannot tell from it.

        yield Body(response, dialect=Anthropic())  # Another provider takes over.

    Args:
        chunks: The response, or any other source of its bytes that the adapter reads.
        http_status: Its status, if `chunks` has none. Outside 2xx, the body is read as an error.
        resume: Whether it goes on from the attempt's cursor, instead of starting over.
        dialect: The dialect of this body and those after it, if that changes.

    Raises:
        TypeError: If `chunks` is no HTTP response, and there is no `http_status`.
    """

    __slots__ = ("chunks", "dialect", "http_status", "resume")

    def __init__(
        self,
        chunks: Any,
        *,
        http_status: int | None = None,
        resume: bool = False,
        dialect: Dialect | None = None,
    ) -> None:
        if http_status is None:
            http_status = http_status_of(chunks)
        if http_status is None:
            raise TypeError(f"Body needs http_status, since a {type(chunks).__name__} has none")
        self.chunks = chunks
        self.http_status: int = http_status
        self.resume = resume
        self.dialect = dialect


def _is_cut_or_replayable(error: TurnError) -> bool:
    is_cut = isinstance(error, TruncatedStream | IdleTimeout)
    return is_cut or error.advice is Advice.REPLAY_SAME_KEY


class Reconnecting(Generic[_Connection_co]):
    """A source for an `EventStream` that opens another response when one fails.

        def connect(attempt):
            time.sleep(attempt.number)
            return client.stream("POST", url, json=request, headers={"Idempotency-Key": key})

        with EventStream(Reconnecting(connect), NiuCore()) as events:
            for event in events:
                print(event)

    The loop sees one turn with one ending: what a new response repeats gives no event, and what it
    contradicts is retracted. Use the stream in a `with` block, which closes the last response.

    Args:
        connect: Takes an `Attempt`, and returns a context manager that gives an HTTP response or a
            `Body`. For an async adapter it is an async one. Each is left before the next is
            entered. To back off, sleep in it. An exception from it counts as a cut, except for
            those that point to a bug: `TypeError`, `NameError`, `AttributeError`, `LookupError`
            and `AssertionError`.
        attempts: How often `connect` may be called for one turn.
        retry: Is asked about each failure, a cut included, and says whether to try again. The
            default accepts a cut, a stall, and an error whose advice is `replay_same_key`.

    Raises:
        ValueError: If `attempts` is not a whole number of at least 1.
    """

    __slots__ = ("attempts", "connect", "retry")

    def __init__(
        self,
        connect: Callable[[Attempt], _Connection_co],
        *,
        attempts: int = 3,
        retry: Callable[[TurnError], bool] | None = None,
    ) -> None:
        if type(attempts) is not int or attempts < 1:
            raise ValueError(f"attempts must be a whole number of at least 1, not {attempts!r}")
        self.connect = connect
        self.attempts = attempts
        self.retry = retry or _is_cut_or_replayable
