"""What all three adapters share: the queue of events, and what the end of a body means."""

from collections import deque
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

from .. import (
    Aborted,
    Event,
    IdleTimeout,
    Parser,
    ParserOptions,
    StreamError,
    TruncatedStream,
    Turn,
    TurnError,
    TurnStatus,
)
from ..seam import Dialect
from ._reconnecting import Attempt, Body, Reconnecting

READ_SIZE = 64 * 1024
_MISTAKES_IN_CONNECT = (TypeError, NameError, AttributeError, LookupError, AssertionError)


def read_method(source: object, *names: str) -> Callable[[], Any] | None:
    """The first of these methods that `source` has, set to read whatever bytes are at hand."""
    if isinstance(source, (bytes, bytearray, str)):
        raise TypeError("chunks must be a source of bytes; to read a whole body, use parse()")
    for name in names:
        if hasattr(source, name):
            method = getattr(source, name)
            if name == "read" and hasattr(source, "raise_for_status"):
                _refuse_whole_body_read(source, method)
            return partial(method, READ_SIZE)
    return None


def _refuse_whole_body_read(response: object, read: Callable[..., object]) -> None:
    """The `read` of an httpx or aiohttp response takes no size. That of a wrapper may."""
    try:
        signature(read).bind(READ_SIZE)
    except ValueError:  # It has no signature, so only a call can tell.
        return
    except TypeError:
        if hasattr(response, "aiter_bytes"):
            advice = "response.iter_bytes(), or response.aiter_bytes() to an async adapter"
        else:
            advice = (
                "its stream of bytes, such as aiohttp's response.content to the asyncio adapter"
            )
        raise TypeError(f"chunks cannot be the response itself; pass {advice}") from None


def _error_for(problem: Exception, name: str, *, is_connected: bool) -> TurnError:
    error: TurnError
    if isinstance(problem, TimeoutError):
        what = "the stream went silent" if is_connected else "the request timed out"
        error = IdleTimeout(f"{what}: {name}")
    else:
        what = "the connection broke" if is_connected else "the request failed"
        error = TruncatedStream(f"{what}: {name}")
    error.__cause__ = problem
    return error


class BaseStream:
    """The part of an `EventStream` that does no I/O."""

    _at_eof = False
    _is_over = False  # The loop has been told how the turn ended.
    _is_entered = False
    _reconnecting: Reconnecting[Any] | None = None
    _attempts_made = 0
    _last_error: TurnError | None = None
    _own_timeout: TimeoutError | None = None
    _http_status: int | None = 200  # None until an attempt has its response.

    def __init__(self, source: object, dialect: Dialect, options: ParserOptions) -> None:
        if options.get("retry") is not None:
            raise TypeError("only another response can retry: give retry to a Reconnecting")
        if isinstance(source, Reconnecting):
            if "http_status" in options:
                raise TypeError("each response has its own status: give http_status to its Body")
            self._reconnecting = source
            # The parser holds every failure, so that `_may_retry` alone decides.
            options["retry"] = lambda error: True
        self.parser = Parser(dialect, **options)
        """The parser behind this stream."""
        self._dialect = dialect
        self._events: deque[Event] = deque()

    @property
    def turn(self) -> Turn:
        """The turn so far. It can be ahead of the event in hand."""
        return self.parser.turn

    def resolve(self, action_id: str) -> None:
        """Say that you have answered the action with this id, so that it is no longer pending."""
        self.parser.resolve(action_id)

    @property
    def _can_drain(self) -> bool:
        """Only a connection whose turn the server itself ended is worth keeping."""
        ended = self.parser.done and self.turn.status is not TurnStatus.INTERRUPTED
        return ended and not self._at_eof

    @property
    def _has_attempts_left(self) -> bool:
        return self._reconnecting is not None and self._attempts_made < self._reconnecting.attempts

    def _may_retry(self, error: TurnError) -> bool:
        if self._reconnecting is None or not self._has_attempts_left:
            return False
        self._last_error, error.turn = error, self.turn
        if isinstance(error, StreamError):
            error.advice = error.advice or self._dialect.advice_if_interrupted
        return self._reconnecting.retry(error)

    def _begin_attempt(self) -> Any:
        """The caller's context manager for the next response."""
        assert self._reconnecting is not None
        if not self._is_entered:
            raise TypeError("a reconnecting stream needs a with block, to close its last response")
        attempt = Attempt(self._attempts_made, self._last_error, self.turn, self.parser.cursor)
        self._attempts_made += 1
        self._http_status = None
        return self._reconnecting.connect(attempt)

    def _begin_body(self, body: object) -> Any:
        """The source of the response's bytes."""
        if not isinstance(body, Body):
            raise TypeError(f"connect must give a Body, not {type(body).__name__}")
        status = body.http_status
        self.parser.reconnect(resume=body.resume, http_status=status, dialect=body.dialect)
        self._dialect = body.dialect or self._dialect
        self._http_status, self._at_eof = status, False
        return body.chunks

    def _timeout(self, seconds: float) -> TimeoutError:
        """What to raise when the adapter's own idle timeout has passed."""
        self._own_timeout = TimeoutError(f"no byte for {seconds:g} s")
        return self._own_timeout

    def _take_held_failure(self, failure: TurnError) -> bool:
        """Say whether another attempt follows this failure. If none does, end the turn with it."""
        if self._may_retry(failure):
            return True
        self._events += self.parser.feed_eof()
        return False

    def _take_eof(self) -> None:
        self._at_eof = True
        self._events += self.parser.feed_eof(keep_open=self._has_attempts_left)
        if not self.parser.done:
            cut = TruncatedStream("the stream stopped before the turn's ending")
            self._take_held_failure(self.parser.failure or cut)

    def _take_exception(self, problem: BaseException) -> None:
        """End the attempt, or the turn. Cancellation and the caller's mistakes pass through."""
        self._at_eof, status = True, self._http_status
        mistakes = _MISTAKES_IN_CONNECT if status is None else TypeError
        if not isinstance(problem, Exception) or isinstance(problem, mistakes):
            self._abandon(problem)
            raise problem
        if problem is self._last_error:  # That is how `connect` gives up.
            self._events += self.parser.abort(problem)
            return
        # A transport's exception can hold a URL with a key, so only its class is named.
        name = str(problem) if problem is self._own_timeout else type(problem).__name__
        error = _error_for(problem, name, is_connected=status is not None)
        if status is not None and not 200 <= status < 300 and self._has_attempts_left:
            self._take_eof()  # The status says what went wrong, even if its body was cut.
        elif self._may_retry(error):
            # The body is over. If its answer was whole, that stands even if no other body comes.
            self.parser.reconnect(resume=True)
        else:
            self._events += self.parser.abort(error)

    def _abandon(self, cause: BaseException | None) -> None:
        if not self.parser.done:
            # Wrapped here, since the cause may be another turn's error, which `abort` would adopt.
            error = Aborted("the caller stopped reading")
            error.__cause__ = cause
            self._events += self.parser.abort(error)

    def _raise_failure_once(self) -> None:
        """A loop that looks only at text must not take a failed turn for a whole one."""
        if not self._is_over:
            self._is_over = True
            self.turn.raise_for_status()
