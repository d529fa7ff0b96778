"""Messages, payloads, replays and non-streamed answers."""

import json
from collections.abc import Callable

from turnwire import Parser, parse, sse

from .timing import print_table, race, require
from .workloads import DIALECTS, SHORT, Stream, content_of, make


def report(rounds: int, deltas: int) -> None:
    measures: dict[str, Callable[[Stream, int], str]] = {
        "`feed_message`, over `feed`": _feed_message,
        "`feed_payload`, over `feed`": _feed_payload,
        "A drop near the end and its replay, over `feed`": _replay,
        "A non-streamed answer (its budget)": _document,
    }
    rows = [
        [f"{title}, {count:,} deltas"]
        + [measure(make(dialect, text=count), rounds) for dialect in DIALECTS.values()]
        for title, measure in measures.items()
        for count in (SHORT, deltas)
    ]
    print_table(["Time", *DIALECTS], rows)


def _over_feed(stream: Stream, rounds: int, read: Callable[[Parser], object]) -> str:
    def job(feed: Callable[[Parser], object]) -> Callable[[], None]:
        def run() -> None:
            parser = Parser(stream.dialect)
            feed(parser)
            parser.feed_eof()
            require(content_of(parser.turn) == stream.content, feed.__name__)

        return run

    def feed(parser: Parser) -> None:
        for chunk in stream.chunks:
            parser.feed(chunk)

    times = race({"feed": job(feed), "other": job(read)}, rounds)
    return f"{times['other'] / times['feed']:.1f}x"


def _feed_message(stream: Stream, rounds: int) -> str:
    messages = sse.Decoder().feed(b"".join(stream.chunks))

    def feed_message(parser: Parser) -> None:
        for message in messages:
            parser.feed_message(message)

    return _over_feed(stream, rounds, feed_message)


def _feed_payload(stream: Stream, rounds: int) -> str:
    messages = sse.Decoder().feed(b"".join(stream.chunks))
    payloads = [(m.data if m.data == "[DONE]" else json.loads(m.data), m.event) for m in messages]

    def feed_payload(parser: Parser) -> None:
        for payload, event in payloads:
            parser.feed_payload(payload, event)

    return _over_feed(stream, rounds, feed_payload)


def _replay(stream: Stream, rounds: int) -> str:
    """The first connection drops after nine tenths, and its time is counted too."""
    first = stream.chunks[: len(stream.chunks) * 9 // 10 - 2]

    def replay(parser: Parser) -> None:
        for chunks in (first, stream.chunks):
            parser.reconnect()
            for chunk in chunks:
                parser.feed(chunk)

    return _over_feed(stream, rounds, replay)


def _document(stream: Stream, rounds: int) -> str:
    """The budget is three times `json.loads`, plus 50 µs."""
    body = json.dumps(parse(b"".join(stream.chunks), stream.dialect).raw).encode()
    require(content_of(parse(body, stream.dialect)) == stream.content, "a non-streamed answer")
    times = race(
        {"ours": lambda: parse(body, stream.dialect), "json": lambda: json.loads(body)}, 8 * rounds
    )
    return f"{times['ours'] * 1e6:.0f} µs ({times['json'] * 3e6 + 50:.0f})"
