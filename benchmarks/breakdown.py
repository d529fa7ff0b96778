"""Where a short turn's time goes, and how much of it the target leaves for reading."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import compress, pairwise
from pathlib import Path
from time import perf_counter

from turnwire import Dialect, Parser, sse
from turnwire.seam import Reader, TurnBuilder

from .pipelines import peer_jobs, read_turns
from .timing import print_table, race
from .workloads import DIALECTS, Stream, make, recordings

_RECORDINGS_TARGETS = {"openai_responses": 1.5, "openai_chat": 2, "anthropic": 1.5, "gemini": 1}
_MADE_UP_TARGETS = {20: 0.75, 200: 1.75}  # By the number of deltas.
_HEADER = (
    "For each turn", "Dialect", "Frames on the lane", "Parsing the others", "Reading them",
    "What the target leaves for that",
)  # fmt: skip
_scan = vars(json.JSONDecoder())["scan_once"]  # The standard library has no quicker way to parse.


def report(rounds: int, folder: Path | None) -> None:
    print_table(_HEADER, _rows(rounds, folder))


def _rows(rounds: int, folder: Path | None) -> Iterator[list[str]]:
    for name, target in _RECORDINGS_TARGETS.items():
        if folder and (streams := recordings(folder, name)):
            yield ["Recordings", name, *_cells(streams, target, rounds, with_orjson=False)]
    for count, target in _MADE_UP_TARGETS.items():
        for name, dialect in DIALECTS.items():
            streams = [make(dialect, text=count, seed=seed) for seed in range(20)]
            yield [f"{count} deltas", name, *_cells(streams, target, rounds, with_orjson=True)]


def _cells(streams: list[Stream], target: float, rounds: int, *, with_orjson: bool) -> list[str]:
    steps, on_lane, payloads = [], [], []
    for stream in streams:
        runs = [_time_each_step(stream) for _ in range(rounds)]
        nothing, *times = map(min, zip(*runs, strict=True))
        steps += [time - nothing for time in times]
        verdicts = _took_lane(stream)
        on_lane += [False, *verdicts, False]
        for chunk, took_lane in zip(stream.chunks, verdicts, strict=True):
            for item in () if took_lane else sse.Decoder().feed(chunk):
                if isinstance(item, sse.Message) and item.data.startswith("{"):
                    payloads.append(item.data.encode())

    def parse() -> None:
        for data in payloads:
            _scan(data.decode(), 0)

    jobs = {"ours": partial(read_turns, streams), "parse": parse}
    times = race(jobs | peer_jobs(streams, with_orjson=with_orjson), rounds)
    ours, parsing = times.pop("ours"), times.pop("parse")
    lane = ours * sum(compress(steps, on_lane)) / sum(steps)
    allowed = min(times.values()) / target

    def cell(seconds: float, count: int | None = None) -> str:
        frames = "" if count is None else f" for {count / len(streams):.0f}"
        return f"{seconds / len(streams) * 1e6:.0f} µs{frames}"

    fixed = lane + parsing
    counted = [cell(lane, sum(on_lane)), cell(parsing, len(payloads))]
    return [*counted, cell(ours - fixed), cell(allowed - fixed)]


def _time_each_step(stream: Stream) -> list[float]:
    """Doing nothing, making the parser, each frame, and the end of input."""
    marks = [perf_counter()]
    marks.append(perf_counter())
    parser = Parser(stream.dialect)
    for chunk in stream.chunks:
        marks.append(perf_counter())
        for _ in parser.feed(chunk):
            pass
    marks.append(perf_counter())
    parser.feed_eof()
    marks.append(perf_counter())
    return [later - earlier for earlier, later in pairwise(marks)]


def _took_lane(stream: Stream) -> list[bool]:
    """A frame took the lane if it gave a delta that the reader never saw."""
    seen = []

    class Watched(Dialect):
        lane = stream.dialect.lane

        def reader(self, builder: TurnBuilder) -> Reader:
            reader = stream.dialect.reader(builder)
            read = type(reader).read
            spy = {"__slots__": (), "read": lambda *message: seen.append(1) or read(*message)}
            reader.__class__ = type("Spy", (type(reader),), spy)
            return reader

    parser, verdicts = Parser(Watched()), []
    for chunk in stream.chunks:
        seen.clear()
        events = parser.feed(chunk)
        verdicts.append(not seen and any(hasattr(event, "index") for event in events))
    return verdicts
