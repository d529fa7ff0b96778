"""For asyncio."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Any, Self

from .. import Event
from ._async import AsyncStream

__all__ = ["EventStream"]

_GRACE = 0.001
_GRACE_PASSES = 3


class EventStream(AsyncStream):
    """An async iterator of events over an async iterable of bytes, or a `StreamReader`.

    After yielding `TurnFailed` it raises that error. As a context manager, it aborts the turn when
    left early. It never closes `chunks`. `idle_timeout`, by default the dialect's, counts only time
    spent waiting for bytes. After the ending it reads on for at most `drain_timeout` seconds, so
    that the connection can be reused. Other options go to the `Parser`.
    To carry the turn over several responses, pass a `Reconnecting` as `chunks`.
    """

    # One timer serves many reads. Each read only moves `_deadline`; a timer that goes off too early
    # sets itself again. A fresh timer for each chunk would cost more than parsing it.
    _timer: asyncio.TimerHandle | None = None
    _timer_due = 0.0
    _deadline = 0.0
    _waiter: asyncio.Task[Any] | None = None
    _loop: asyncio.AbstractEventLoop | None = None
    _timed_out = False

    def __aiter__(self) -> AsyncIterator[Event]:
        return _Loop(self)

    async def _read_within(self, seconds: float) -> bytes:
        # Finding the running loop costs a system call, so try the one of the last read.
        task = asyncio.current_task(self._loop) or asyncio.current_task()
        assert task is not None
        self._loop = loop = task.get_loop()
        self._deadline = deadline = loop.time() + seconds
        if self._timer is None or self._timer_due > deadline:
            self._set_timer()
        cancelling = task.cancelling()
        self._waiter = task
        try:
            chunk = await self._read()
            return chunk if chunk != b"" else await self._read_past_empty()
        except (asyncio.CancelledError, Exception):
            # A cancelled iterator may go on to report a clean end or an error of its own. But as
            # in `asyncio.timeout`, a cancellation from anyone else must pass through.
            if not self._timed_out or task.cancelling() > cancelling + 1:
                raise
            raise self._timeout(seconds) from None
        finally:
            self._waiter = None
            if self._timed_out:
                self._timed_out = False
                task.uncancel()

    def _set_timer(self) -> None:
        self._release_timer()
        self._timer_due = self._deadline
        self._timer = asyncio.get_running_loop().call_at(self._deadline, self._on_timer)

    def _on_timer(self, passes_left: int = _GRACE_PASSES) -> None:
        self._timer = None
        if self._waiter is None:  # The consumer is busy, which is no stall.
            return
        if self._deadline > self._timer_due:
            self._set_timer()
        elif not passes_left:
            self._timed_out = True
            self._waiter.cancel()
        else:
            # If something blocked the loop, bytes may have come in this very pass. Let them land.
            # That takes one more pass for each task that relays them.
            loop = self._waiter.get_loop()
            self._timer = loop.call_later(_GRACE, self._on_timer, passes_left - 1)

    def _release_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _now(self) -> float:
        return asyncio.get_running_loop().time()


class _Loop:
    """Lives as long as one `async for`, so that the timer goes with a `break` or an exception."""

    __slots__ = ("_stream",)

    def __init__(self, stream: EventStream) -> None:
        self._stream = stream

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Coroutine[Any, Any, Event]:
        return self._stream.__anext__()

    def __del__(self) -> None:
        if self._stream._waiter is None:
            self._stream._release_timer()
