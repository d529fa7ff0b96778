"""Racing a peer on recordings, which both sides read from an HTTP client with a mock transport."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

from .timing import clock, print_table, race_over, require
from .workloads import LONG_RECORDING, Answer, Stream

URL = "http://upstream.invalid"
"""The mock transport answers in its place. No host can have this name."""


class Upstream:
    """Answers each request with the recording that is being played, one frame per read."""

    def __init__(self, httpx: ModuleType) -> None:
        """`httpx` is httpx or httpx2, whichever the peer is built on."""
        headers = {"content-type": "text/event-stream"}
        transport = httpx.MockTransport(
            lambda request: httpx.Response(200, headers=headers, content=self._body())
        )
        self.client = httpx.Client(transport=transport, trust_env=False)
        self._chunks: list[bytes] = []
        self._first_byte_at = 0.0

    def play(self, consume: Callable[[], Any], stream: Stream) -> Any:
        """What `consume` returns when its request is answered with `stream`."""
        self._chunks = stream.chunks
        return consume()

    def time(self, consume: Callable[[], Any], stream: Stream) -> float:
        """From the first byte, since building a request is no part of turnwire's job."""
        self.play(consume, stream)
        return clock() - self._first_byte_at

    def _body(self) -> Iterator[bytes]:
        self._first_byte_at = clock()
        yield from self._chunks


@dataclass
class Side:
    consume: Callable[[], Any]
    """Sends a request and works through the response. This is what is timed."""
    answer_in: Callable[[Any], Answer]
    """Finds the answer in what `consume` returned."""


@dataclass
class Match:
    """One row of a table."""

    name: str
    streams: list[Stream]
    upstream: Upstream
    ours: Side
    theirs: Side


def report(title: str, matches: list[Match], rounds: int) -> None:
    def rows() -> Iterator[list[object]]:
        for match in matches:
            verdicts = [_verdict(match, stream) for stream in match.streams]
            alike = [s for s, v in zip(match.streams, verdicts, strict=True) if v == "alike"]
            cells = []
            for is_long in (False, True):
                group = [s for s in alike if (len(s.chunks) >= LONG_RECORDING) == is_long]
                if not group:
                    cells.append("-")
                    continue
                ours, theirs = _times(match, group, rounds)
                each = f"{ours / len(group) * 1e6:,.0f} µs each"
                cells.append(f"{theirs / ours:.1f}x ({len(group)} at {each})")
            yield [match.name, *cells, *map(verdicts.count, ("no answer", "raised", "differs"))]

    sizes = [f"Under {LONG_RECORDING} frames", "Longer"]
    left_out = ["Not timed: no whole answer", "The peer raised", "The peer's answer differs"]
    print_table(title, ["Recordings", *sizes, *left_out], rows())


def _verdict(match: Match, stream: Stream) -> str:
    """Whether both sides get the same answer from a recording, so that their times compare."""
    if stream.answer is None:
        return "no answer"
    ours = match.ours.answer_in(match.upstream.play(match.ours.consume, stream))
    require(ours == stream.answer, f"{match.name}, {stream.name}")
    try:
        result = match.upstream.play(match.theirs.consume, stream)
    except Exception:
        return "raised"
    return "alike" if match.theirs.answer_in(result) == ours else "differs"


def _times(match: Match, streams: list[Stream], rounds: int) -> list[float]:
    sides = [partial(match.upstream.time, side.consume) for side in (match.ours, match.theirs)]
    return race_over(streams, sides, rounds)
