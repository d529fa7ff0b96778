"""`EventStream` for trio, which only this module imports."""

from collections.abc import AsyncGenerator

import trio

from ._async import AsyncStream, ReadTimer
from ._sources import AsyncSource

__all__ = ["EventStream"]


class _TrioTimer(ReadTimer):
    async def read_within(self, source: AsyncSource, seconds: float) -> bytes:
        # A scope may not stay open while the consumer runs, so each read needs its own.
        with trio.CancelScope(deadline=trio.current_time() + seconds):
            chunk = await source.read()
            return chunk if chunk != b"" else await source.read_past_empty()
        raise self.make_timeout(seconds)

    def now(self) -> float:
        now: float = trio.current_time()
        return now

    async def unwind(self, httpx_chunks: AsyncGenerator[bytes, None]) -> None:
        # Closing httpx's generator leaves those inside it unfinished, and trio warns of each. A
        # cancelled read raises in the innermost, and so finishes them all.
        with trio.move_on_after(0):
            async for _ in httpx_chunks:
                pass


class EventStream(AsyncStream, timer=_TrioTimer):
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
        chunks: A response of httpx, a raw response of the OpenAI or Anthropic SDK, a
            `ReceiveStream`, an async file, or an async iterable of bytes. It is never closed. To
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
