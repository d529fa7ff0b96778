"""What every client must do over a real socket. Each test module supplies a `client` fixture."""

import asyncio
import gc
import threading
import time

import pytest

import turnwire as tw
from tests.helpers import frame
from turnwire import testing
from turnwire.dialects import NiuCore

from .server import HANG_UP, PATIENCE, RESET, STALL, Unframed

START, HELLO, WORLD, END = testing.rechunk(testing.stream(NiuCore(), ["Hello", " world"]))
PING = frame("ping", {})


def action_required(kind, action_id="a1"):
    return frame("message.action_required", {"kind": kind, "action_id": action_id})


def shown_text(events):
    return "".join(event.text for event in events if isinstance(event, tw.TextDelta))


def impatient(seconds):
    dialect = NiuCore()
    dialect.idle_timeout = seconds
    return dialect


def busy_until_disconnected(server, started):
    """An `on_event` that stays at the first event until the server has dropped the connection."""

    def on_event(event):
        started.set()
        return isinstance(event, tw.TurnStarted) and server.disconnected

    return on_event


class Blocking:
    """`session()` is a context manager, and so is `open_turn(session, url, body, dialect)`.

    `on_event` can return "break", or a `threading.Event` for the consumer to wait for.
    """

    def __init__(self, session, open_turn, stall_error=tw.IdleTimeout):
        self.session, self.open_turn, self.stall_error = session, open_turn, stall_error
        self.streams = []

    def read(self, url, dialect, on_event=lambda event: None, turns=1):
        with self.session() as session:
            for _ in range(turns):
                with self.open_turn(session, url, {}, dialect) as events:
                    self.streams.append(events)
                    for event in events:
                        if (reply := on_event(event)) == "break":
                            break
                        if isinstance(reply, threading.Event):
                            reply.wait(PATIENCE)
        return self.streams[-1].turn


class Async(Blocking):
    def __init__(self, run, session, open_turn, sleep=asyncio.sleep):
        super().__init__(session, open_turn)
        self.run, self.sleep = run, sleep

    async def wait_for(self, flag):
        deadline = time.monotonic() + PATIENCE
        while not flag.is_set() and time.monotonic() < deadline:
            await self.sleep(0.001)
        for _ in range(50):  # Passes of the loop, in which the client takes in what has come.
            await self.sleep(0)

    def read(self, url, dialect, on_event=lambda event: None, turns=1):
        async def main():
            async with self.session() as session:
                for _ in range(turns):
                    async with self.open_turn(session, url, {}, dialect) as events:
                        self.streams.append(events)
                        async for event in events:
                            if (reply := on_event(event)) == "break":
                                break
                            if isinstance(reply, threading.Event):
                                await self.wait_for(reply)

        self.run(main)
        return self.streams[-1].turn


class EveryClient:
    @pytest.mark.parametrize("chunked", [True, False])
    def test_an_event_reaches_the_caller_without_waiting_for_more(self, server, client, chunked):
        seen = threading.Event()
        server.play(START, HELLO, seen, WORLD, END, chunked=chunked)
        turn = client.read(
            server.url, NiuCore(), lambda e: isinstance(e, tw.TextDelta) and seen.set()
        )
        assert (turn.status, turn.text) == ("completed", "Hello world")

    def test_a_non_streamed_answer(self, server, client):
        server.play(b'{"id": 7, "role": "assistant", ', 0.005, b'"content": "Hello"}')
        events = []
        turn = client.read(server.url, NiuCore(), events.append)
        assert (turn.status, turn.id, shown_text(events)) == ("completed", "7", "Hello")

    def test_a_long_line(self, server, client):
        server.play(testing.stream(NiuCore(), ["x" * 10**6]))
        assert len(client.read(server.url, NiuCore()).text) == 10**6

    def test_a_stall_is_yielded_and_then_raised(self, server, client):
        server.play(START + HELLO, STALL)
        events = []
        with pytest.raises(client.stall_error) as caught:
            client.read(server.url, impatient(0.5), events.append)
        assert (events[-1].error, caught.value.turn.text) == (caught.value, "Hello")
        assert caught.value.__cause__ is not None

    def test_pings_carry_a_long_wait(self, server, client):
        server.play(START, *[0.05, PING] * 24, END)
        assert client.read(server.url, impatient(1)).status == "completed"

    def test_a_slow_consumer_is_never_a_timeout(self, server, client):
        server.play(START, 0.05, END)
        turn = client.read(
            server.url, impatient(0.5), lambda e: isinstance(e, tw.TurnStarted) and time.sleep(0.6)
        )
        assert turn.status == "completed"

    @pytest.mark.parametrize("ending", [[WORLD[:30], HANG_UP], []], ids=["hang-up", "early end"])
    def test_a_cut_keeps_the_text_so_far(self, server, client, ending):
        seen = threading.Event()
        server.play(START, HELLO, seen, *ending)
        with pytest.raises(tw.TruncatedStream) as caught:
            client.read(server.url, NiuCore(), lambda e: isinstance(e, tw.TextDelta) and seen.set())
        assert (caught.value.turn.text, caught.value.advice) == ("Hello", "check_status")

    @pytest.mark.parametrize("chunked", [True, False])
    @pytest.mark.parametrize("cut", [RESET, HANG_UP], ids=["reset", "hang-up"])
    def test_a_slow_consumer_gets_what_came_before_a_cut(self, server, client, cut, chunked):
        started = threading.Event()
        server.play(START, started, HELLO, WORLD, cut, chunked=chunked)
        with pytest.raises(tw.TruncatedStream) as caught:
            client.read(server.url, NiuCore(), busy_until_disconnected(server, started))
        assert caught.value.turn.text == "Hello world"

    @pytest.mark.parametrize("cut", [RESET, HANG_UP], ids=["reset", "hang-up"])
    def test_a_slow_consumer_gets_an_ending_that_came_before_a_cut(self, server, client, cut):
        started = threading.Event()
        server.play(START, started, HELLO, END, cut)
        turn = client.read(server.url, NiuCore(), busy_until_disconnected(server, started))
        assert (turn.status, turn.text) == ("completed", "Hello world")

    def test_a_reset_right_behind_the_headers_is_the_cause_and_loses_nothing(self, server, client):
        server.play(START + HELLO, RESET)
        with pytest.raises(tw.TruncatedStream) as caught:
            client.read(server.url, NiuCore())
        assert (caught.value.turn.text, caught.value.__cause__ is None) == ("Hello", False)

    def test_a_server_that_lingers_after_the_ending(self, server, client):
        server.play(START + END, STALL)
        assert client.read(server.url, impatient(1)).status == "completed"

    @pytest.mark.parametrize(
        ("body", "message"),
        [
            ([b'{"message": "Slow down"}'], "Slow down"),
            ([b"<h1>No</h1>"], "HTTP 429: <h1>No</h1>"),
            ([], "HTTP 429: the body is empty"),
        ],
    )
    def test_an_http_error(self, server, client, body, message):
        server.play(*body, status=429)
        with pytest.raises(tw.ServerError) as caught:
            client.read(server.url, NiuCore())
        assert (caught.value.message, caught.value.http_status) == (message, 429)

    def test_break_leaves_the_partial_turn(self, server, client):
        server.play(START + HELLO, STALL)
        turn = client.read(server.url, NiuCore(), lambda e: isinstance(e, tw.TextDelta) and "break")
        gc.collect()  # Anything left unclosed warns now, and warnings are errors.
        assert (turn.status, type(turn.error), turn.text) == ("interrupted", tw.Aborted, "Hello")

    def test_an_exception_in_the_loop_passes_through(self, server, client):
        server.play(START + HELLO, STALL)
        with pytest.raises(AttributeError):
            client.read(
                server.url,
                NiuCore(),
                lambda event: isinstance(event, tw.TextDelta) and event.nothing,
            )
        gc.collect()
        assert (client.streams[0].turn.status, client.streams[0].turn.text) == (
            "interrupted",
            "Hello",
        )


class PoolingClient(EveryClient):
    def test_a_cut_inside_an_http_chunk_keeps_its_whole_events(self, server, client):
        started = threading.Event()
        server.play(START, started, Unframed(b"fff\r\n" + HELLO), HANG_UP)
        with pytest.raises(tw.TruncatedStream) as caught:
            client.read(server.url, NiuCore(), busy_until_disconnected(server, started))
        assert caught.value.turn.text == "Hello"

    @pytest.mark.parametrize("at_the_ending", [None, "break"])
    def test_ten_turns_reuse_one_connection(self, server, client, at_the_ending):
        for _ in range(10):
            server.play(START, END, 0.005, b": bye\n\n")
        client.read(
            server.url, NiuCore(), lambda e: isinstance(e, tw.TurnEnded) and at_the_ending, turns=10
        )
        assert (len(server.requests), server.connections) == (10, 1)
