import asyncio
import io
import os
import time
from contextlib import aclosing, asynccontextmanager, closing, nullcontext
from urllib.parse import urlsplit

import pytest

import turnwire as tw
from tests.helpers import names
from turnwire import testing
from turnwire.adapters.asyncio import EventStream
from turnwire.dialects import NiuCore, OpenAIChat

from .scenarios import END, HELLO, START, Async, EveryClient
from .server import PATIENCE, STALL


class WatchedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__()
        self.timers = []

    def call_at(self, *arguments, **options):
        self.timers.append(super().call_at(*arguments, **options))
        return self.timers[-1]

    def is_clean(self):
        """No timer is still to go off, and no other task is running."""
        waiting = [t for t in self.timers if not t.cancelled() and t.when() > self.time()]
        return not waiting and len(asyncio.all_tasks(self)) == 1


def run_cleanly(main):
    async def checked():
        try:
            return await main()
        finally:
            assert asyncio.get_running_loop().is_clean()

    with asyncio.Runner(loop_factory=WatchedLoop) as runner:
        return runner.run(checked())


class BytesFirstReader(asyncio.StreamReader):
    """After a reset, asyncio's own reader raises at once, and drops the bytes that it holds."""

    error = None

    def set_exception(self, error):
        self.error = error
        self.feed_eof()

    async def read(self, size=-1):
        data = await super().read(size)
        if not data and self.error:
            raise self.error
        return data


@asynccontextmanager
async def streams_turn(session, url, body, dialect):
    reader, loop = BytesFirstReader(), asyncio.get_running_loop()
    protocol = asyncio.StreamReaderProtocol(reader)
    transport, _ = await loop.create_connection(lambda: protocol, "127.0.0.1", urlsplit(url).port)
    with closing(transport):
        transport.write(b"POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}")
        status = int((await reader.readuntil(b"\r\n\r\n")).split()[1])
        async with EventStream(reader, dialect, http_status=status) as events:
            yield events


class TestStreams(EveryClient):
    @pytest.fixture
    def client(self):
        return Async(run_cleanly, nullcontext, streams_turn)


def test_cancellation_over_a_socket_leaves_nothing_behind(server):
    server.play(START + HELLO, STALL)
    turns = []

    async def read():
        async with streams_turn(None, server.url, {}, NiuCore()) as events:
            turns.append(events.turn)
            async for event in events:
                if isinstance(event, tw.TextDelta):
                    asyncio.current_task().cancel()

    async def main():
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(read())

    run_cleanly(main)
    assert (type(turns[0].error), turns[0].text) == (tw.Aborted, "Hello")


async def source(*chunks, then_stall=False):
    for chunk in chunks:
        await asyncio.sleep(0)
        yield chunk
    if then_stall:
        await asyncio.Future()


def test_one_timer_serves_many_reads():
    async def main():
        await EventStream(
            source(START, *[HELLO] * 500, END), NiuCore(), drain_timeout=0
        ).until_done()
        return len(asyncio.get_running_loop().timers)

    assert run_cleanly(main) == 1


def test_break_leaves_no_timer_even_without_a_with_block():
    async def main():
        async with aclosing(source(START, HELLO, END)) as chunks:
            events = EventStream(chunks, NiuCore())
            async for _ in events:
                break
            assert asyncio.get_running_loop().is_clean()
            return await events.until_done()

    assert run_cleanly(main).status == "completed"


@pytest.mark.parametrize("idle_timeout", [None, 30])
def test_cancellation_passes_through_and_leaves_the_turn_interrupted(idle_timeout):
    events = EventStream(
        source(START + HELLO, then_stall=True), NiuCore(), idle_timeout=idle_timeout
    )

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(events.until_done(), 0.05)
        with pytest.raises(tw.Aborted):  # The dead iterator does not pass for a clean end.
            await events.until_done()

    run_cleanly(main)
    assert (events.turn.status, events.turn.text) == ("interrupted", "Hello")


def test_a_timeout_is_not_hidden_by_a_source_that_swallows_the_cancellation():
    async def chunks():
        yield b'data: {"choices": [{"finish_reason": "stop"}]}\n\n'
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            return

    async def main():
        with pytest.raises(tw.IdleTimeout):
            await EventStream(chunks(), OpenAIChat(), idle_timeout=0.01).until_done()
        return asyncio.current_task().cancelling()

    assert run_cleanly(main) == 0


def test_a_consumer_that_awaits_for_long_is_no_stall():
    async def main():
        async with EventStream(source(START, END), NiuCore(), idle_timeout=0.05) as events:
            async for _ in events:
                await asyncio.sleep(0.06)
        return events.turn

    assert run_cleanly(main).status == "completed"


def test_bytes_that_came_while_the_loop_was_blocked_are_no_stall():
    async def main():
        reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()
        loop.call_soon(time.sleep, 0.1)
        loop.call_later(0.01, reader.feed_data, START + END)
        return await EventStream(reader, NiuCore(), idle_timeout=0.05, drain_timeout=0).until_done()

    assert run_cleanly(main).status == "completed"


def test_bytes_that_another_task_relays_after_the_loop_was_blocked_are_no_stall():
    async def main():
        first, second = asyncio.StreamReader(), asyncio.StreamReader()
        loop = asyncio.get_running_loop()

        async def relay():
            second.feed_data(await first.read(10_000))

        task = asyncio.create_task(relay())
        loop.call_soon(time.sleep, 0.1)
        loop.call_later(0.01, first.feed_data, START + END)
        # Runs after the adapter's timer in the same pass, and makes that pass a long one.
        loop.call_later(0.08, time.sleep, 0.005)
        turn = await EventStream(second, NiuCore(), idle_timeout=0.05, drain_timeout=0).until_done()
        await task
        return turn

    assert run_cleanly(main).status == "completed"


def test_empty_chunks_are_no_sign_of_life_and_a_chatty_server_is_not_drained_for_ever():
    async def endless(first, chunk):
        yield first
        while True:
            await asyncio.sleep(0)
            yield chunk

    async def main():
        with pytest.raises(tw.IdleTimeout):
            await EventStream(endless(START, b""), NiuCore(), idle_timeout=0.02).until_done()
        async with aclosing(endless(START + END, b":\n")) as chunks:
            return await EventStream(chunks, NiuCore(), drain_timeout=0.02).until_done()

    assert run_cleanly(main).status == "completed"


def test_it_closes_only_a_generator_that_it_made():
    closed = []

    class Body:
        async def __aiter__(self):
            try:
                yield START
            finally:
                closed.append(self)

    async def count_after_leaving(chunks):
        async with EventStream(chunks, NiuCore()) as events:
            await anext(events)
        return len(closed)

    async def main():
        async with aclosing(aiter(Body())) as callers:
            return await count_after_leaving(callers), await count_after_leaving(Body())

    assert run_cleanly(main) == (0, 1)


class AsyncFile:
    """Like anyio's, it offers `read1` whether or not its file has one."""

    def __init__(self, file):
        self.file = file

    def __getattr__(self, name):
        return getattr(self.file, name)

    async def read(self, size):
        return await asyncio.to_thread(self.file.read, size)

    async def read1(self, size):
        return await asyncio.to_thread(self.file.read1, size)


@pytest.mark.parametrize("buffering", [-1, 0])
def test_an_async_file_is_read_to_the_ending_and_no_further_while_its_pipe_is_open(buffering):
    async def main():
        ours, theirs = os.pipe()
        with open(ours, "rb", buffering) as file, open(theirs, "wb", 0) as writer:
            events = EventStream(AsyncFile(file), NiuCore(), idle_timeout=PATIENCE)
            writer.write(START)
            await anext(events)
            writer.write(END)
            while not isinstance(await anext(events), tw.TurnEnded):
                pass
            writer.write(b"more")
            turn = await events.until_done()
            writer.close()
            return turn.text, file.read()

    assert run_cleanly(main) == ("Hello world", b"more")


def test_a_read1_that_blocks_or_is_unsupported_is_passed_over():
    class Forwarding:
        def read1(self, size):
            raise AssertionError("a blocking call")

        async def read(self, size):
            return START + END

    class OnlyRead(io.BufferedIOBase):
        def read(self, size):
            return START + END

    for file in (Forwarding(), AsyncFile(OnlyRead())):
        events = EventStream(file, NiuCore(), drain_timeout=0)
        assert run_cleanly(events.until_done).text == "Hello world"


def test_prepared_chunks_can_be_the_source():
    events = EventStream(testing.as_async([START, END]), NiuCore())
    assert run_cleanly(events.until_done).text == "Hello world"


def test_a_relay_gets_a_failure_only_as_its_event():
    async def main():
        events = EventStream(source(START), NiuCore(), raise_on_failure=False)
        return names([event async for event in events]), type((await events.until_done()).error)

    assert run_cleanly(main) == (["TurnStarted", "TurnFailed"], tw.TruncatedStream)


def test_a_blocking_iterable_is_refused():
    with pytest.raises(TypeError, match="an async iterable of bytes, not list"):
        EventStream([START], NiuCore())


def test_a_negative_timeout_is_refused():
    with pytest.raises(ValueError, match="negative"):
        EventStream(None, NiuCore(), idle_timeout=-1)


def test_the_loops_iterator_is_itself_iterable():
    async def main():
        return [event async for event in aiter(EventStream(source(START, END), NiuCore()))]

    assert run_cleanly(main)[-1].status == "completed"
