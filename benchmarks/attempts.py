"""A turn that takes two responses, beside the same turn read from one."""

import json
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial

from turnwire import Parser, Turn
from turnwire.adapters import Attempt, Body, Reconnecting, threads

from .interfaces import Way, finish, report_ways
from .workloads import DIALECTS, Stream, make


def report(rounds: int, long: int) -> None:
    report_ways("What does a second attempt cost?", dict(_ways()), rounds, long)


def _ways() -> Iterator[tuple[str, Way]]:
    yield "A late drop, and the replay", lambda stream: partial(_replay, stream)
    yield "The same through `Reconnecting`", lambda stream: partial(_reconnecting, stream)
    yield "A late failover to another dialect", _failover
    yield "A late restart: store, load, replay", lambda stream: partial(_restart, stream)
    yield "An early drop, resumed", lambda stream: partial(_resume, stream)


def _most_of(stream: Stream) -> list[bytes]:
    """Nine tenths of the reads, and never the frames that end the answer."""
    return stream.chunks[: len(stream.chunks) * 9 // 10 - 2]


def _dropped_after(stream: Stream, chunks: list[bytes]) -> Parser:
    parser = Parser(stream.dialect)
    for chunk in chunks:
        parser.feed(chunk)
    parser.feed_eof(keep_open=True)
    return parser


def _replay(stream: Stream) -> Turn:
    parser = _dropped_after(stream, _most_of(stream))
    parser.reconnect()
    return finish(parser, stream.chunks)


def _reconnecting(stream: Stream) -> Turn:
    def connect(attempt: Attempt) -> nullcontext[Body]:
        chunks = stream.chunks if attempt.number else _most_of(stream)
        return nullcontext(Body(chunks, http_status=200))

    return threads.EventStream(Reconnecting(connect), stream.dialect).until_done()


def _failover(stream: Stream) -> Callable[[], Turn]:
    """The provider that fails had begun another answer, so all of that is retracted."""
    name = "openai_chat" if stream.dialect is DIALECTS["anthropic"] else "anthropic"
    failing = make(DIALECTS[name], text=len(stream.chunks), seed=1)

    def work() -> Turn:
        parser = _dropped_after(failing, _most_of(failing))
        parser.reconnect(dialect=stream.dialect)
        return finish(parser, stream.chunks)

    return work


def _restart(stream: Stream) -> Turn:
    stored = json.dumps(_dropped_after(stream, _most_of(stream)).turn.to_dict())
    return finish(Parser(stream.dialect, turn=Turn.from_dict(json.loads(stored))), stream.chunks)


def _resume(stream: Stream) -> Turn:
    cut = len(stream.chunks) // 10 + 3
    parser = _dropped_after(stream, stream.chunks[:cut])
    parser.reconnect(resume=True)
    return finish(parser, stream.chunks[cut:])
