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
    TurnStatus,
)
from ..seam import Dialect
from ._reconnecting import Attempt, Body, Reconnecting

READ_SIZE = 64 * 1024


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


def _error_for(problem: Exception, *, is_connected: bool) -> StreamError:
    error: StreamError
    if isinstance(problem, TimeoutError):
        what = "the stream went silent" if is_connected else "the request timed out"
        error = IdleTimeout(f"{what}: {problem}")
    else:
        what = "the connection broke" if is_connected else "the request failed"
        error = TruncatedStream(f"{what}: {type(problem).__name__}: {problem}")
    error.__cause__ = problem
    return error


class BaseStream:
    _at_eof = False
    _is_over = False  # The loop has been told how the turn ended.
    _is_entered = False
    _reconnecting: Reconnecting[Any] | None = None
    _attempts_made = 0
    _last_error: StreamError | None = None
    _http_status: int | None = 200  # None until an attempt has its response.

    def __init__(self, source: object, dialect: Dialect, options: ParserOptions) -> None:
        self.parser = Parser(dialect, **options)
        """The parser behind this stream, for `resolve`."""
        self._events: deque[Event] = deque()
        if isinstance(source, Reconnecting):
            if "http_status" in options:
                raise TypeError("each response has its own status: give http_status to its Body")
            self._reconnecting = source

    @property
    def turn(self) -> Turn:
        """The turn so far. It can be ahead of the event in hand."""
        return self.parser.turn

    @property
    def _can_drain(self) -> bool:
        """Only a connection whose turn the server itself ended is worth keeping."""
        ended = self.parser.done and self.turn.status is not TurnStatus.INTERRUPTED
        return ended and not self._at_eof

    @property
    def _has_attempts_left(self) -> bool:
        return self._reconnecting is not None and self._attempts_made < self._reconnecting.attempts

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
        self.parser.reconnect(resume=body.resume, http_status=body.http_status)
        self._http_status, self._at_eof = body.http_status, False
        return body.chunks

    def _take_eof(self) -> None:
        self._at_eof = True
        self._events += self.parser.feed_eof(keep_open=self._has_attempts_left)
        if not self.parser.done:
            self._last_error = TruncatedStream("the stream stopped before the turn's ending")

    def _take_failure(self, problem: BaseException) -> None:
        """End the attempt, or the turn. Cancellation and the caller's mistakes pass through."""
        self._at_eof = True
        if not isinstance(problem, Exception) or isinstance(problem, TypeError):
            self._abandon(problem)
            raise problem
        status = self._http_status
        is_refused = status is not None and not 200 <= status < 300
        has_given_up = problem is self._last_error
        if not has_given_up:
            self._last_error = _error_for(problem, is_connected=status is not None)
        if is_refused or has_given_up or not self._has_attempts_left:
            self._events += self.parser.abort(self._last_error)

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
