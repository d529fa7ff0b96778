"""The manual's loops around a bare parser, run against real sockets."""

import re
import socket
from contextlib import ExitStack

import pytest

import turnwire as tw
from tests.adapters.scenarios import END, HELLO, START, impatient
from tests.helpers import ROOT, run_examples
from turnwire import testing
from turnwire.dialects import NiuCore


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
