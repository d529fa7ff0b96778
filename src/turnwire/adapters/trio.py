"""For trio, which only this module imports."""

import trio

from ._async import AsyncStream

__all__ = ["EventStream"]


class EventStream(AsyncStream):
    """An async iterator of events over an async iterable of bytes, or a `ReceiveStream`.

    After yielding `TurnFailed` it raises that error. As a context manager, it aborts the turn when
    left early. It never closes `chunks`. `idle_timeout`, by default the dialect's, counts only time
    spent waiting for bytes. After the ending it reads on for at most `drain_timeout` seconds, so
    that the connection can be reused. Other options go to the `Parser`.
    To carry the turn over several responses, pass a `Reconnecting` as `chunks`.
    """

    async def _read_within(self, seconds: float) -> bytes:
        # A scope may not stay open while the consumer runs, so each read needs its own.
        with trio.CancelScope(deadline=trio.current_time() + seconds):
            chunk = await self._read()
            return chunk if chunk != b"" else await self._read_past_empty()
        raise self._timeout(seconds)

    def _now(self) -> float:
        now: float = trio.current_time()
        return now
