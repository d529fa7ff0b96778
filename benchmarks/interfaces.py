"""What is easy to leave slow: every way in but `Parser.feed`, on short and long answers."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from turnwire import Parser, Turn, parse, sse, testing
from turnwire.adapters import asyncio as asyncio_adapter
from turnwire.adapters import threads

from .timing import is_installed, print_table, race, require
from .workloads import DIALECTS, SHORT, Stream, content_of, make

Way = Callable[[Stream], Callable[[], Turn]]
"""Prepares a stream, and returns the work to time."""


def report(rounds: int, long: int) -> None:
    report_ways("What do the other ways in cost?", dict(_ways()), rounds, long)


def report_ways(question: str, ways: dict[str, Way], rounds: int, long: int) -> None:
    """Print the time of each way over that of feeding the same stream to a parser."""
    sizes = [[make(dialect, text=n) for n in (SHORT, long)] for dialect in DIALECTS.values()]
    rows = (
        [title, *(", ".join(_over_feed(way, s, rounds) for s in streams) for streams in sizes)]
        for title, way in ways.items()
    )
    header = [f"Time over that of `feed`, for {SHORT} and {long:,} deltas", *DIALECTS]
    print_table(question, header, rows)


def _ways() -> Iterator[tuple[str, Way]]:
    yield "`parse`", lambda stream: partial(parse, b"".join(stream.chunks), stream.dialect)
    yield "`parse` of the answer when it is not streamed", _document
    yield "`turn.text` after every delta", lambda stream: partial(_peek, stream)
    yield "`lane=False`", lambda stream: partial(_feed, stream, lane=False)
    yield "`feed_message`", _messages
    yield "`feed_payload`", _payloads
    yield "`adapters.threads`", lambda stream: partial(_in_threads, stream)
    yield "`adapters.asyncio`, with starting its loop", partial(_async, asyncio_adapter, _asyncio)
    if is_installed("trio", "its adapter"):
        import trio

        from turnwire.adapters import trio as trio_adapter

        yield "`adapters.trio`, with starting its loop", partial(_async, trio_adapter, trio.run)


def _over_feed(way: Way, stream: Stream, rounds: int) -> str:
    def checked(work: Callable[[], Turn]) -> Callable[[], None]:
        return lambda: require(content_of(work()) == stream.content, repr(way))

    feed, other = race([checked(partial(_feed, stream)), checked(way(stream))], rounds)
    return f"{other / feed:.1f}x"


def finish(parser: Parser, chunks: Iterable[bytes]) -> Turn:
    for chunk in chunks:
        parser.feed(chunk)
    parser.feed_eof()
    return parser.turn


def _feed(stream: Stream, *, lane: bool = True) -> Turn:
    return finish(Parser(stream.dialect, lane=lane), stream.chunks)


def _document(stream: Stream) -> Callable[[], Turn]:
    return partial(parse, json.dumps(_feed(stream).raw).encode(), stream.dialect)


def _peek(stream: Stream) -> Turn:
    parser = Parser(stream.dialect)
    for chunk in stream.chunks:
        for _ in parser.feed(chunk):
            len(parser.turn.text)
    return finish(parser, [])


def _messages(stream: Stream) -> Callable[[], Turn]:
    messages = sse.Decoder().feed(b"".join(stream.chunks))

    def work() -> Turn:
        parser = Parser(stream.dialect)
        for message in messages:
            parser.feed_message(message)
        return finish(parser, [])

    return work


def _payloads(stream: Stream) -> Callable[[], Turn]:
    messages = sse.Decoder().feed(b"".join(stream.chunks))
    payloads = [(m.data if m.data == "[DONE]" else json.loads(m.data), m.event) for m in messages]

    def work() -> Turn:
        parser = Parser(stream.dialect)
        for payload, event in payloads:
            parser.feed_payload(payload, event)
        return finish(parser, [])

    return work


def _in_threads(stream: Stream) -> Turn:
    return threads.EventStream(iter(stream.chunks), stream.dialect).until_done()


def _async(adapter: Any, run: Callable[[Any], Turn], stream: Stream) -> Callable[[], Turn]:
    async def main() -> Turn:
        source = testing.as_async(stream.chunks)
        return await adapter.EventStream(source, stream.dialect).until_done()

    return partial(run, main)


def _asyncio(main: Any) -> Turn:
    return asyncio.run(main())
