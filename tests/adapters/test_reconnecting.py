"""The blocking and asyncio adapters, and the manual's two recipes, when a connection drops."""

import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace

import pytest

import turnwire as tw
from tests.helpers import only, run_examples, typed
from turnwire import testing
from turnwire.adapters import Body, Reconnecting
from turnwire.adapters import asyncio as asyncio_adapter
from turnwire.adapters.threads import EventStream
from turnwire.dialects import NiuCore, OpenAIResponses

from .attempts import EveryAdapterRetries
from .reconnecting import AsyncClient, BlockingClient, EveryAdapter
from .scenarios import END, HELLO, PING, START, WORLD, action_required, shown_text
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


@pytest.fixture(scope="module")
def recipes():
    return run_examples("docs/adapters.md")


@pytest.fixture(autouse=True)
def pauses(recipes, monkeypatch):
    seconds = []
    monkeypatch.setitem(recipes, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


class TestReplay:
    ASK = action_required("tool_approval")

    @pytest.fixture
    def chat(self, server, recipes):
        def post(endpoint, body):
            recipes["urllib_open"](f"{server.url}/{endpoint}", body, None, None).close()

        def chat(decide=None):
            return recipes["chat_with_replay"](server.url, {"text": "Hi"}, "k1", decide, post)

        return chat

    def test_text_is_shown_once_and_each_request_has_the_key(self, server, chat, pauses):
        server.play(START + HELLO + WORLD[:30], RESET)
        server.play(b"<h1>Bad Gateway</h1>", status=502)
        server.play(status=None)
        server.play(START + END)
        events = list(chat())
        assert (shown_text(events), only(events, tw.Retracted)) == ("Hello world", [])
        assert server.requests == [("/", {"text": "Hi"})] * 4
        assert [headers["Idempotency-Key"] for headers in server.headers] == ["k1"] * 4
        assert pauses == [0, 0.5, 1, 1.5]

    @pytest.mark.parametrize("again", [ASK, b""], ids=["asked again", "not asked again"])
    def test_a_drop_while_the_user_decides(self, server, chat, again):
        asked = threading.Event()
        server.play(START + self.ASK, asked, PING[:9], RESET)
        server.play()
        server.play(START + again, PING, HELLO + WORLD + END)

        def decide(action):
            asked.set()
            return {"after_the_drop": server.disconnected.wait(20)}

        events = list(chat(decide))
        assert [path for path, _ in server.requests] == ["/", "/actions/approve-tool", "/"]
        assert server.requests[1][1] == {"after_the_drop": True}
        assert (len(only(events, tw.ActionRequired)), events[-1].status) == (1, "completed")

    def test_an_approval_that_was_cut_is_answered_when_it_comes_whole(self, server, chat):
        answered = threading.Event()
        server.play(START + self.ASK[:-9], HANG_UP)
        server.play(START + self.ASK, answered, END)
        server.play(answered.set)
        assert shown_text(chat(lambda action: [action.id])) == "Hello world"
        assert server.requests[2:] == [("/actions/approve-tool", ["a1"])]

    def test_a_drop_while_the_user_connects_sends_nothing(self, server, chat):
        asked, waiting = [], START + action_required("auth_required")
        server.play(waiting, HANG_UP)
        server.play(waiting, 0.01, END)
        assert shown_text(chat(asked.append)) == "Hello world"
        assert (len(asked), len(server.requests)) == (1, 2)

    def test_an_unknown_kind_of_action_is_raised(self, server, chat):
        server.play(START + action_required("novel"))
        with pytest.raises(NotImplementedError, match="novel"):
            list(chat())

    def test_a_loop_over_the_text_learns_that_the_attempts_ran_out(self, server, chat):
        server.play(START + HELLO, HANG_UP)
        for _ in range(3):
            server.play(status=503)
        with pytest.raises(tw.TruncatedStream, match="request failed: ConnectionError") as caught:
            shown_text(chat())
        assert (caught.value.turn.status, caught.value.turn.text) == ("interrupted", "Hello")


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
    def respond(self, server, recipes):
        def respond(whole):
            events = list(recipes["respond_with_resume"](f"{server.url}/responses", {"input": "?"}))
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
        first = {"input": "?", "stream": True, "background": True}
        assert [body for _, body in server.requests] == [first, None, None, None]

    def test_a_drop_before_the_id_repeats_the_request(self, server, respond):
        server.play(response_frames("lost")[0][:-9], HANG_UP)
        server.play(*response_frames("r2"))
        assert respond(response_frames("r2")) == ["/responses", "/responses"]

    def test_without_sequence_numbers_it_reads_from_the_start(self, server, respond):
        frames = response_frames("r1", numbered=False)
        server.play(*frames[:3], HANG_UP)
        server.play(*frames)
        assert respond(frames) == ["/responses", "/responses/r1?stream=true"]
