"""What a parser holds, as `tracemalloc` counts it."""

import gc
import sys
import tracemalloc
from collections.abc import Iterator

from turnwire import Dialect, Parser, Usage, testing

from .timing import print_table
from .workloads import DIALECTS, deltas


def held(dialect: Dialect, wires: list[bytes]) -> float:
    """The bytes that a parser holds after one of these bodies, on average."""
    bodies = [testing.rechunk(wire) for wire in wires]
    for chunks in bodies[:20]:
        testing.read(dialect, chunks)  # Fills the caches that all streams share.
    gc.collect()
    tracemalloc.start()
    try:
        parsers = [Parser(dialect) for _ in bodies]
        for parser, chunks in zip(parsers, bodies, strict=True):
            for chunk in chunks:
                parser.feed(chunk)
        gc.collect()
        return tracemalloc.get_traced_memory()[0] / len(parsers)
    finally:
        tracemalloc.stop()


def open_stream(dialect: Dialect) -> float:
    usage = Usage(812, 9, cached_tokens=0, cache_write_tokens=0)
    text = "Just a few words so far"
    wires = [testing.stream(dialect, text, usage=usage, cut=True, seed=n) for n in range(200)]
    return held(dialect, wires)


def long_answer(dialect: Dialect, *, cut: bool, count: int = 20_000) -> float:
    """As a multiple of the text's size as one string."""
    pieces = [piece for piece in deltas(count, 0) if piece.isascii()]
    return held(dialect, [testing.stream(dialect, pieces, cut=cut)]) / sys.getsizeof(
        "".join(pieces)
    )


def replay_peak(dialect: Dialect) -> float:
    """The peak of a long answer that drops near its end and is replayed, over an unbroken one's."""
    chunks = testing.rechunk(testing.stream(dialect, deltas(20_000, 0)))
    peaks = []
    for bodies in ([chunks], [chunks], [chunks[:-9], chunks]):  # The first fills the caches.
        tracemalloc.start()
        parser = Parser(dialect)
        for body in bodies:
            parser.reconnect()
            for chunk in body:
                parser.feed(chunk)
        parser.feed_eof()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return peaks[2] / peaks[1]


def report() -> None:
    def rows() -> Iterator[list[str]]:
        dialects = DIALECTS.values()
        yield ["An open stream, a few words in", *(f"{open_stream(d):,.0f} B" for d in dialects)]
        for when, cut in (("while it streams", True), ("after its ending", False)):
            cells = (f"{long_answer(dialect, cut=cut):.1f}x" for dialect in dialects)
            yield [f"A long answer over its text, {when}", *cells]
        peaks = (f"{replay_peak(dialect):.1f}x" for dialect in dialects)
        yield ["Its peak with a late drop and a replay, over that without", *peaks]

    print_table("How much memory does a stream hold?", ["Memory", *DIALECTS], rows())
