"""What all three adapters share: the parser, its events, and what the end of a body means."""

from collections import deque
from enum import Enum, auto
from typing import Any

from .. import (
    Aborted,
    Dialect,
    Event,
    IdleTimeout,
    Parser,
    ParserOptions,
    StreamError,
    TruncatedStream,
    TurnError,
    TurnStatus,
)
from ._reconnecting import Attempt, Body, Reconnecting
from ._sources import http_status_of

_BUGS_IN_CONNECT = (TypeError, NameError, AttributeError, LookupError, AssertionError)


class _Phase(Enum):
    """How far the current response has come."""

    CONNECTING = auto()
    """The caller's `connect` has not yet given it."""
    READING = auto()
    OVER = auto()
    """Its body has ended or broken, or is being drained."""


class Driver:
    """The part of an `EventStream` that does no I/O.

    The adapter tells it what each read gave, with `take_chunk`, `take_eof` or `take_exception`,
    and hands out the `events`. If the turn is still open when a body is over, the adapter gets
    another response, with `begin_attempt` and then `begin_body`.
    """

    def __init__(
        self, source: object, dialect: Dialect, options: ParserOptions, *, raise_on_failure: bool
    ) -> None:
        if options.get("retry") is not None:
            raise TypeError("only another response can retry: give retry to a Reconnecting")
        self._reconnecting = source if isinstance(source, Reconnecting) else None
        if self._reconnecting is None:
            options.setdefault("http_status", http_status_of(source) or 200)
        elif "http_status" in options:
            raise TypeError("each response has its own status: give http_status to its Body")
        else:
            # The parser holds every failure, so that `_may_retry` alone decides.
            options["retry"] = lambda error: True
        self.parser = Parser(dialect, **options)
        self.dialect = dialect
        """The dialect of the current body."""
        self.events: deque[Event] = deque()
        self._raise_on_failure = raise_on_failure
        self._loop_has_ended = False
        self._is_in_with_block = False
        self._phase = _Phase.READING
        self._is_error_body = False
        self._attempts_made = 0
        self._last_error: TurnError | None = None
        self._own_timeout: TimeoutError | None = None

    # The caller's loop and its `with` block

    def enter(self) -> None:
        self._is_in_with_block = True

    def abandon(self, cause: BaseException | None) -> None:
        """The caller has stopped reading, so interrupt the turn unless it has ended."""
        if not self.parser.done:
            # Wrapped here, since the cause may be another turn's error, which `abort` would adopt.
            error = Aborted("the caller stopped reading")
            error.__cause__ = cause
            self.events += self.parser.abort(error)

    def end_loop(self) -> None:
        """Raise the turn's error once, so that a loop that looks only at text cannot miss it."""
        if not self._loop_has_ended:
            self._loop_has_ended = True
            self.raise_failure()

    def raise_failure(self) -> None:
        if self._raise_on_failure:
            self.parser.turn.raise_for_status()

    # Opening a response

    def begin_attempt(self) -> Any:
        """The caller's context manager for the next response."""
        assert self._reconnecting is not None
        if not self._is_in_with_block:
            raise TypeError("a reconnecting stream needs a with block, to close its last response")
        parser = self.parser
        attempt = Attempt(self._attempts_made, self._last_error, parser.turn, parser.cursor)
        self._attempts_made += 1
        self._phase, self._is_error_body = _Phase.CONNECTING, False
        return self._reconnecting.connect(attempt)

    def begin_body(self, given: object) -> Any:
        """Take what that context manager gave, and return the source of its bytes."""
        if isinstance(given, Body):
            body = given
        elif http_status_of(given):
            body = Body(given)
        else:
            name = type(given).__name__
            raise TypeError(f"connect must give an HTTP response or a Body, not {name}")
        status = body.http_status
        self.parser.reconnect(resume=body.resume, http_status=status, dialect=body.dialect)
        self.dialect = body.dialect or self.dialect
        self._phase, self._is_error_body = _Phase.READING, not 200 <= status < 300
        return body.chunks

    # What a read gave

    def take_chunk(self, chunk: bytes) -> bool:
        """Return whether this body has failed, and must be closed for another attempt."""
        try:
            self.events += self.parser.feed(chunk)
        except TypeError as problem:
            problem.add_note(
                "An EventStream reads bytes, not decoded text or an SDK's own events. With an SDK, "
                "pass it the response of `with_streaming_response`."
            )
            raise
        if self._reconnecting is None or (failure := self.parser.failure) is None:
            return False
        return self._retry_or_give_up(failure)

    def take_eof(self) -> None:
        self._phase = _Phase.OVER
        self.events += self.parser.feed_eof(keep_open=self._has_attempts_left)
        if not self.parser.done:
            cut = TruncatedStream("the stream stopped before the turn's ending")
            self._retry_or_give_up(self.parser.failure or cut)

    def take_exception(self, problem: BaseException) -> None:
        """End the attempt, or the turn. Cancellation and the caller's bugs are raised again."""
        was_connected = self._phase is not _Phase.CONNECTING
        self._phase = _Phase.OVER
        bugs = TypeError if was_connected else _BUGS_IN_CONNECT
        if not isinstance(problem, Exception) or isinstance(problem, bugs):
            self.abandon(problem)
            raise problem
        if problem is self._last_error:  # That is how `connect` gives up.
            self.events += self.parser.abort(problem)
            return
        error = self._error_for(problem, was_connected=was_connected)
        if self._is_error_body and self._has_attempts_left:
            self.take_eof()  # The status says what went wrong, even if its body was cut.
        elif self._may_retry(error):
            # The body is over. If its answer was whole, that stands even if no other body comes.
            self.parser.reconnect(resume=True)
        else:
            self.events += self.parser.abort(error)

    def timeout(self, seconds: float) -> TimeoutError:
        """What to raise when the adapter's own idle timeout has passed."""
        self._own_timeout = TimeoutError(f"no byte for {seconds:g} s")
        return self._own_timeout

    def begin_draining(self) -> bool:
        """Return whether to read the rest of the body, so that its connection can be reused.

        That is worth it only if the server itself ended the turn: otherwise it may write for long.
        """
        was_reading, self._phase = self._phase is _Phase.READING, _Phase.OVER
        was_interrupted = self.parser.turn.status is TurnStatus.INTERRUPTED
        return was_reading and self.parser.done and not was_interrupted

    # Deciding on another attempt

    @property
    def _has_attempts_left(self) -> bool:
        return self._reconnecting is not None and self._attempts_made < self._reconnecting.attempts

    def _may_retry(self, error: TurnError) -> bool:
        if self._reconnecting is None or not self._has_attempts_left:
            return False
        self._last_error, error.turn = error, self.parser.turn
        if isinstance(error, StreamError):
            error.advice = error.advice or self.dialect.advice_if_interrupted
        return self._reconnecting.retry(error)

    def _retry_or_give_up(self, failure: TurnError) -> bool:
        """Return whether another attempt follows. If none does, end the turn with `failure`."""
        if self._may_retry(failure):
            return True
        self.events += self.parser.feed_eof()
        return False

    def _error_for(self, problem: Exception, *, was_connected: bool) -> TurnError:
        # A transport's exception can hold a URL with a key, so only its class is named.
        name = str(problem) if problem is self._own_timeout else type(problem).__name__
        error: TurnError
        if isinstance(problem, TimeoutError):
            what = "the stream went silent" if was_connected else "the request timed out"
            error = IdleTimeout(f"{what}: {name}")
        else:
            what = "the connection broke" if was_connected else "the request failed"
            error = TruncatedStream(f"{what}: {name}")
        error.__cause__ = problem
        return error
