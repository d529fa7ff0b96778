"""`EventStream` for asyncio."""

import asyncio
from collections.abc import Callable
from typing import Any

from ._async import AsyncStream, ReadTimer
from ._sources import AsyncSource

__all__ = ["EventStream"]

# If something blocked the event loop, the bytes may have arrived and be waiting for their turn.
# They need one pass of the loop for each task that relays them, so a timeout waits for a few.
_GRACE_PASSES = 3
_SECONDS_PER_PASS = 0.001


class _AsyncioTimer(ReadTimer):
    """One scheduled call serves many reads, since a new one for each would cost more than parsing.

    A read only moves the deadline. If the call comes before the deadline, it is scheduled again.
    """

    def __init__(self, make_timeout: Callable[[float], TimeoutError]) -> None:
        super().__init__(make_timeout)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._call: asyncio.TimerHandle | None = None
        self._call_time = 0.0
        self._deadline = 0.0
        self._reading_task: asyncio.Task[Any] | None = None
        self._has_cancelled_read = False

    async def read_within(self, source: AsyncSource, seconds: float) -> bytes:
        # Finding the running loop costs a system call, so try the one of the last read.
        task = asyncio.current_task(self._loop) or asyncio.current_task()
        assert task is not None
        self._loop = loop = task.get_loop()
        self._deadline = deadline = loop.time() + seconds
        if self._call is None or self._call_time > deadline:
            self._schedule()
        earlier_cancellations = task.cancelling()
        self._reading_task = task
        try:
            chunk = await source.read()
            return chunk if chunk != b"" else await source.read_past_empty()
        except (asyncio.CancelledError, Exception):
            # A cancelled iterator may go on to report a clean end or an error of its own. But as
            # in `asyncio.timeout`, a cancellation from anyone else must pass through.
            if not self._has_cancelled_read or task.cancelling() > earlier_cancellations + 1:
                raise
            raise self.make_timeout(seconds) from None
        finally:
            self._reading_task = None
            if self._has_cancelled_read:
                self._has_cancelled_read = False
                task.uncancel()

    def now(self) -> float:
        return asyncio.get_running_loop().time()

    def release(self) -> None:
        if self._call is not None and self._reading_task is None:
            self._call.cancel()
            self._call = None

    def _schedule(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self._call_time = self._deadline
        self._call = asyncio.get_running_loop().call_at(self._deadline, self._check)

    def _check(self, passes_left: int = _GRACE_PASSES) -> None:
        self._call = None
        if self._reading_task is None:  # The consumer is busy, which is no stall.
            return
        if self._deadline > self._call_time:
            self._schedule()
        elif passes_left:
            loop = self._reading_task.get_loop()
            self._call = loop.call_later(_SECONDS_PER_PASS, self._check, passes_left - 1)
        else:
            self._has_cancelled_read = True
            self._reading_task.cancel()


class EventStream(AsyncStream, timer=_AsyncioTimer):
    """An async iterator of the events of one turn.

        async with (
            client.stream("POST", url, json=request) as response,
            EventStream(response, NiuCore()) as events,
        ):
            async for event in events:
                if isinstance(event, TextDelta):
                    print(event.text, end="")
        print(events.turn.usage)

    Loop over it or await `until_done`, and then look at `turn`. Leaving the `async with` block
    before the ending interrupts the turn, and so does cancellation. It starts no task.

    Args:
        chunks: A response of httpx or aiohttp, a raw response of the OpenAI or Anthropic SDK, a
            `StreamReader`, an async file, or an async iterable of bytes. It is never closed. To
            carry the turn over several responses, pass a `Reconnecting`.
        dialect: The API whose stream this is, as an instance of a class in `turnwire.dialects`.
        idle_timeout: The seconds to wait for a byte before the turn fails with `IdleTimeout`, or
            `None` for no limit. The default is the dialect's. Time in your loop does not count.
        drain_timeout: The seconds to read on after the ending, so that the connection can be
            reused.
        raise_on_failure: Whether a failed turn raises its error, after its `TurnFailed` event.
            A relay turns this off, since it passes that event on.
        options: Those of `Parser`, such as `limits` and `turn`. `http_status` is the response's.

    Raises:
        TypeError: If `chunks` is no async source of bytes.
        ValueError: If a timeout is negative.
        TurnError: From the loop, if the turn fails. An exception from `chunks` becomes a
            `TruncatedStream` or an `IdleTimeout`, and is its `__cause__`.
    """
