"""The blocking and asyncio adapters when a connection drops."""

import asyncio
import json
import urllib.request
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace

import pytest

import turnwire as tw
from tests.helpers import typed
from turnwire import testing
from turnwire.adapters import Body, Reconnecting
from turnwire.adapters import asyncio as asyncio_adapter
from turnwire.adapters.threads import EventStream
from turnwire.dialects import NiuCore, OpenAIResponses

from .attempts import EveryAdapterRetries
from .reconnecting import AsyncClient, BlockingClient, EveryAdapter
from .scenarios import END, START
from .server import HANG_UP, RESET
from .test_asyncio import run_cleanly


class TestThreads(EveryAdapter, EveryAdapterRetries):
    @pytest.fixture
    def client(self, server):
        return BlockingClient(server)


class TestAsyncio(EveryAdapter, EveryAdapterRetries):
    @pytest.fixture
    def client(self, server):
        def wrap(connection):
            return SimpleNamespace(read=partial(asyncio.get_running_loop().sock_recv, connection))

        return AsyncClient(server, asyncio_adapter, run_cleanly, wrap)


def giving(body):
    return Reconnecting(lambda attempt: nullcontext(body))


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: Reconnecting(print, attempts=0), ValueError, "at least 1"),
        (lambda: EventStream(giving(None), NiuCore(), http_status=200), TypeError, "its Body"),
        (lambda: Body([END]), TypeError, "needs http_status, since a list has none"),
        (lambda: next(EventStream(giving(None), NiuCore())), TypeError, "with block"),
        (lambda: EventStream(giving([END]), NiuCore()).until_done(), TypeError, "a Body, not list"),
        (lambda: EventStream(Reconnecting(id), NiuCore()).until_done(), TypeError, "context man"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_a_response_is_drained_before_it_is_closed_and_may_fail_to_close():
    left_unread = []

    @contextmanager
    def connect(attempt):
        chunks = iter([START + END, b": bye\n\n"] if attempt.number else [START])
        yield Body(chunks, http_status=200)
        left_unread.append(list(chunks))
        raise OSError

    turn = EventStream(Reconnecting(connect), NiuCore(), drain=True).until_done()
    assert (turn.status, left_unread) == ("completed", [[], []])


@pytest.mark.parametrize("waits_in_connect", [True, False])
def test_cancellation_closes_the_response_and_is_not_tried_again(waits_in_connect):
    closed = []

    @asynccontextmanager
    async def connect(attempt):
        try:
            asyncio.current_task().cancel()
            if waits_in_connect:
                await asyncio.Future()
            yield Body(asyncio.StreamReader(), http_status=200)
        finally:
            closed.append(attempt.number)

    async def main():
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(events.until_done())

    events = asyncio_adapter.EventStream(Reconnecting(connect), NiuCore())
    run_cleanly(main)
    assert (type(events.turn.error), closed) == (tw.Aborted, [0])


def response_frames(response_id, *, numbered=True):
    events = [
        ("response.created", {"response": {"id": response_id}}),
        *(("response.output_text.delta", {"delta": word}) for word in ("a", "b", "c", "d")),
        ("response.completed", {"response": {"id": response_id, "status": "completed"}}),
    ]
    return [
        typed(name, **fields, **{"sequence_number": number} if numbered else {})
        for number, (name, fields) in enumerate(events)
    ]


class TestResume:
    @pytest.fixture
    def respond(self, server):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        @contextmanager
        def connect(attempt):
            url, body = f"{server.url}/responses", json.dumps({"background": True}).encode()
            number = attempt.cursor.sequence_number
            if attempt.turn.id is not None:
                after = "" if number is None else f"&starting_after={number}"
                url, body = f"{url}/{attempt.turn.id}?stream=true{after}", None
            with opener.open(url, body) as response:
                yield Body(response, resume=number is not None)

        def respond(whole):
            with EventStream(Reconnecting(connect, attempts=4), OpenAIResponses()) as stream:
                events = list(stream)
            assert events == testing.read(OpenAIResponses(), b"".join(whole))[0]
            return [path for path, _ in server.requests]

        return respond

    def test_it_goes_on_from_the_last_whole_event(self, server, respond):
        frames = response_frames("r1")
        server.play(frames[0], frames[1][:40], RESET)
        server.play(*frames[1:5], frames[5][:40], HANG_UP)
        server.play(status=None)
        server.play(*frames[5:])
        after = "/responses/r1?stream=true&starting_after="
        assert respond(frames) == ["/responses", f"{after}0", f"{after}4", f"{after}4"]

    def test_a_drop_before_the_id_repeats_the_request(self, server, respond):
        server.play(response_frames("lost")[0][:-9], HANG_UP)
        server.play(*response_frames("r2"))
        assert respond(response_frames("r2")) == ["/responses", "/responses"]

    def test_without_sequence_numbers_it_reads_from_the_start(self, server, respond):
        frames = response_frames("r1", numbered=False)
        server.play(*frames[:3], HANG_UP)
        server.play(*frames)
        assert respond(frames) == ["/responses", "/responses/r1?stream=true"]
