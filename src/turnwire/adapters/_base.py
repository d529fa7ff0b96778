"""What all three adapters share: the queue of events, and what a failed read means."""

from collections import deque
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, Unpack

from .. import (
    Aborted,
    Event,
    IdleTimeout,
    Parser,
    ParserOptions,
    TruncatedStream,
    Turn,
    TurnError,
    TurnStatus,
)
from ..seam import Dialect

READ_SIZE = 64 * 1024


def read_method(source: object, *names: str) -> Callable[[], Any] | None:
    """The first of these methods that `source` has, set to read whatever bytes are at hand."""
    if isinstance(source, bytes | bytearray | str):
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


class BaseStream:
    def __init__(self, dialect: Dialect, **options: Unpack[ParserOptions]) -> None:
        self.parser = Parser(dialect, **options)
        """The parser behind this stream, for `resolve`."""
        self._events: deque[Event] = deque()
        self._at_eof = False
        self._is_over = False  # The loop has been told how the turn ended.

    @property
    def turn(self) -> Turn:
        """The turn so far. It can be ahead of the event in hand."""
        return self.parser.turn

    @property
    def _can_drain(self) -> bool:
        """Only a connection whose turn the server itself ended is worth keeping."""
        ended = self.parser.done and self.turn.status is not TurnStatus.INTERRUPTED
        return ended and not self._at_eof

    def _take_eof(self) -> None:
        self._at_eof = True
        self._events += self.parser.feed_eof()

    def _take_failure(self, problem: BaseException) -> None:
        """End the turn for a failed read. Cancellation and the caller's mistakes pass through."""
        self._at_eof = True
        if not isinstance(problem, Exception) or isinstance(problem, TypeError):
            self._abandon(problem)
            raise problem
        error: TurnError
        if isinstance(problem, TimeoutError):
            error = IdleTimeout(f"the stream went silent: {problem}")
        else:
            error = TruncatedStream(f"the connection broke: {type(problem).__name__}: {problem}")
        error.__cause__ = problem
        self._events += self.parser.abort(error)

    def _abandon(self, cause: BaseException | None) -> None:
        # Wrapped here, since the cause may be another turn's error, which `abort` would adopt.
        error = Aborted("the caller stopped reading")
        error.__cause__ = cause
        self._events += self.parser.abort(error)

    def _raise_failure_once(self) -> None:
        """A loop that looks only at text must not take a failed turn for a whole one."""
        if not self._is_over:
            self._is_over = True
            self.turn.raise_for_status()
