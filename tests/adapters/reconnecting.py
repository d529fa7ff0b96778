"""One turn over several real sockets."""

import socket
from contextlib import asynccontextmanager, contextmanager, suppress

import pytest

import turnwire as tw
from tests.helpers import names, only
from turnwire.adapters import Body, Reconnecting, threads
from turnwire.dialects import NiuCore

from .scenarios import END, HELLO, START, WORLD, shown_text
from .server import HANG_UP, PATIENCE, RESET, STALL


class Client:
    """Notes what an adapter does with its responses. A subclass gives `read` for one adapter."""

    def __init__(self, server):
        self.server = server
        self.attempts, self.sockets, self.events = [], [], []
        self.before_connecting = lambda attempt: None
        self.on_event = lambda event: None
        self.dialect, self.retry, self.body_options = NiuCore(), None, lambda attempt: {}

    @contextmanager
    def request(self, attempt):
        assert all(earlier.fileno() == -1 for earlier in self.sockets)
        self.attempts.append(attempt)
        self.before_connecting(attempt)
        with socket.create_connection(self.server.server_address, PATIENCE) as connection:
            self.sockets.append(connection)
            connection.sendall(b"POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}")
            head = b""
            while not head.endswith(b"\r\n\r\n"):
                if not (byte := connection.recv(1)):
                    raise ConnectionError("no response")
                head += byte
            yield connection, int(head.split()[1])

    def take(self, event):
        self.events.append(event)
        return self.on_event(event)


class BlockingClient(Client):
    def read(self, idle_timeout=PATIENCE, **options):
        @contextmanager
        def connect(attempt):
            with self.request(attempt) as (connection, status):
                connection.settimeout(idle_timeout)
                yield Body(connection, http_status=status, **self.body_options(attempt))

        source = Reconnecting(connect, retry=self.retry)
        with threads.EventStream(source, self.dialect, **options) as self.stream:
            for event in self.stream:
                if self.take(event) == "break":
                    break


class AsyncClient(Client):
    def __init__(self, server, adapter, run, wrap):
        super().__init__(server)
        self.adapter, self.run, self.wrap = adapter, run, wrap

    def read(self, idle_timeout=PATIENCE, **options):
        @asynccontextmanager
        async def connect(attempt):
            with self.request(attempt) as (connection, status):
                connection.setblocking(False)
                yield Body(self.wrap(connection), http_status=status, **self.body_options(attempt))

        async def main():
            source = Reconnecting(connect, retry=self.retry)
            self.stream = self.adapter.EventStream(
                source, self.dialect, idle_timeout=idle_timeout, **options
            )
            async with self.stream:
                async for event in self.stream:
                    if self.take(event) == "break":
                        break

        self.run(main)


def raising(problem):
    def raise_it(_):
        raise problem

    return raise_it


class EveryAdapter:
    """Each subclass supplies a fixture `client`."""

    @pytest.fixture(autouse=True)
    def every_response_is_closed(self, client):
        yield
        assert {connection.fileno() for connection in client.sockets} <= {-1}

    @pytest.mark.parametrize("drop", [HANG_UP, RESET, STALL], ids=["hang-up", "reset", "stall"])
    def test_a_drop_in_mid_frame_is_not_seen_by_the_loop(self, server, client, drop):
        server.play(START + HELLO + WORLD[:30], drop)
        server.play(START + HELLO + WORLD + END)
        client.read(idle_timeout=0.25 if drop is STALL else PATIENCE)
        unbroken = tw.Parser(NiuCore()).feed(START + HELLO + WORLD + END)
        assert client.events == unbroken
        expected = tw.IdleTimeout if drop is STALL else tw.TruncatedStream
        assert [(a.number, a.error and type(a.error)) for a in client.attempts] == [
            (0, None),
            (1, expected),
        ]

    def test_a_failed_request_is_an_attempt_like_any_other(self, server, client):
        server.play(status=None)
        server.play(START + HELLO, HANG_UP)
        server.play(b'{"id": 1, "role": "assistant", "content": "Hello world"}')
        client.read()
        assert (client.stream.turn.status, shown_text(client.events)) == (
            "completed",
            "Hello world",
        )
        assert client.attempts[1].error.message.startswith("the request failed: ConnectionError")

    @pytest.mark.parametrize(
        ("last", "error", "cause"),
        [
            ({"status": None}, tw.TruncatedStream, ConnectionError),
            ({"steps": [START, RESET]}, tw.TruncatedStream, ConnectionResetError),
            ({"steps": [START, STALL]}, tw.IdleTimeout, TimeoutError),
            ({"steps": [START]}, tw.TruncatedStream, type(None)),
            ({}, tw.TruncatedStream, type(None)),
        ],
        ids=["no response", "reset", "stall", "early end", "empty"],
    )
    def test_the_last_failure_interrupts_the_turn(self, server, client, last, error, cause):
        server.play(START + HELLO, RESET)
        server.play(START, HANG_UP)
        server.play(*last.get("steps", ()), status=last.get("status", 200))
        with pytest.raises(error) as caught:
            client.read(idle_timeout=0.25 if error is tw.IdleTimeout else PATIENCE)
        turn = caught.value.turn
        assert (turn.status, turn.text, caught.value.advice) == (
            "interrupted",
            "Hello",
            "check_status",
        )
        assert (type(caught.value.__cause__), len(client.attempts)) == (cause, 3)
        assert only(client.events, tw.TurnFailed) == client.events[-1:]

    def test_connect_can_give_up(self, server, client):
        server.play(START + HELLO, RESET)
        client.before_connecting = lambda attempt: attempt.error and raising(attempt.error)(None)
        with pytest.raises(tw.TruncatedStream, match="the connection broke") as caught:
            client.read()
        assert (type(caught.value.__cause__), len(client.attempts)) == (ConnectionResetError, 2)

    @pytest.mark.parametrize("ending", [HANG_UP, RESET], ids=["whole", "broken"])
    def test_a_refusal_fails_the_turn_at_once(self, server, client, ending):
        server.play(START + HELLO, HANG_UP)
        server.play(b'{"message": "Expired"}', ending, status=401)
        with pytest.raises(tw.ServerError, match="Expired") as caught:
            client.read()
        error = caught.value
        assert (error.http_status, error.turn.text, len(client.attempts)) == (401, "Hello", 2)

    def test_a_mistake_in_connect_is_not_tried_again(self, client):
        client.before_connecting = raising(TypeError("mine"))
        with pytest.raises(TypeError, match="mine"):
            client.read()
        assert (client.stream.turn.status, len(client.attempts)) == ("interrupted", 1)

    @pytest.mark.parametrize("on_event", [lambda _: "break", raising(BrokenPipeError())])
    def test_leaving_the_loop_is_no_drop(self, server, client, on_event):
        server.play(START, STALL)
        client.on_event = on_event
        with suppress(BrokenPipeError):
            client.read()
        error = client.stream.turn.error
        assert (type(error), names(client.events)) == (tw.Aborted, ["TurnStarted"])
        assert len(client.attempts) == 1
