"""The manual's loops, run against real servers and sockets."""

import re
import socket
from contextlib import ExitStack
from functools import partial

import pytest

import turnwire as tw
from tests.helpers import ROOT, run_examples
from turnwire import testing
from turnwire.dialects import NiuCore, Nodexa

from .scenarios import END, HELLO, START, Approvals, impatient


@pytest.fixture(scope="module")
def recipes():
    return run_examples("docs/adapters.md")


@pytest.mark.parametrize(("page", "blocks"), [("README.md", 1), ("docs/embedding.md", 4)])
def test_a_parser_loop_shows_the_text_that_only_the_end_of_the_body_completes(
    page, blocks, monkeypatch
):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(START + HELLO + END.rstrip())
        theirs.shutdown(socket.SHUT_WR)
        monkeypatch.setattr(testing, "rechunk", lambda _, size: iter(lambda: ours.recv(size), b""))
        names = {}
        exec("".join(examples[:blocks]), names)
    assert names["shown"] == "Hello world"


class TestApprovals(Approvals):
    @pytest.fixture
    def chat(self, server, recipes):
        def post(endpoint, body):
            with recipes["urllib_turn"](f"{server.url}/{endpoint}", body, NiuCore()):
                pass

        return partial(recipes["chat_with_approvals"], server.url, {}, post=post)


def test_the_nodexa_loop_answers_calls(server, recipes):
    first = testing.stream(Nodexa(), tool_calls=[tw.ToolCall("c1", "add", '{"a": 1, "b": 2}')])
    server.play(first)
    server.play(testing.stream(Nodexa(), "Three", seed=1))
    turn = recipes["run_with_tools"](server.url, {"model": "m"}, {"add": lambda a, b: a + b})
    assert turn.text == "Three"
    assert server.requests[1][1] == {
        "model": "m",
        "input": [{"type": "function_call_output", "call_id": "c1", "output": "3"}],
        "previous_response_id": tw.parse(first, Nodexa()).id,
    }


def test_the_nodexa_loop_puts_oauth_before_calls(server, recipes):
    oauth = tw.OAuthRequired(kind="oauth_required", id="p", auth_url="https://example.com")
    server.play(testing.stream(Nodexa(), tool_calls=[tw.ToolCall(name="add")], actions=[oauth]))
    turn = recipes["run_with_tools"](server.url, {}, tools={})
    assert (turn.pending_actions[0].auth_url, len(server.requests)) == ("https://example.com", 1)


def test_one_selectors_loop_sweeps_many_watchdogs():
    read_all = run_examples("docs/embedding.md")["read_all"]
    texts = [f"Answer {number}" for number in range(20)]
    with ExitStack() as stack:
        pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in range(22)]
        wires = [START, START, *(testing.stream(NiuCore(), text) for text in texts)]
        for (_, theirs), wire in zip(pairs, wires, strict=True):
            theirs.sendall(wire)
        pairs[1][1].close()
        events = []
        silent, closed, *turns = read_all(
            [ours for ours, _ in pairs], impatient(0.2), lambda *pair: events.append(pair)
        )
    assert (type(silent.error), type(closed.error)) == (tw.IdleTimeout, tw.TruncatedStream)
    assert ([turn.text for turn in turns], events[-1][0]) == (texts, silent)


def test_invalid_arguments_go_back_to_the_model(server, recipes):
    server.play(testing.stream(Nodexa(), tool_calls=[tw.ToolCall(name="add", arguments="{a}")]))
    server.play(testing.stream(Nodexa(), "Sorry"))
    assert recipes["run_with_tools"](server.url, {}, tools={}).text == "Sorry"
    assert server.requests[1][1]["input"][0]["output"].startswith("Invalid arguments")
