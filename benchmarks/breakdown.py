"""Where the time of an average recording goes."""

import json
from itertools import pairwise
from pathlib import Path
from time import perf_counter

from turnwire import Dialect, Parser, sse
from turnwire.seam import Reader, TurnBuilder

from .pipelines import peer_jobs
from .timing import print_table, race
from .workloads import DIALECTS, Stream, recordings

_ROWS = (
    "The rival's whole time",
    "Frames on the lane",
    "Other frames",
    "Of that, `json.loads` of their data",
    "Making the parser, and `feed_eof`",
)


def report(rounds: int, folder: Path) -> None:
    streams = {name: found for name in DIALECTS if (found := recordings(folder, name))}
    columns = [_column(each, rounds) for each in streams.values()]
    print_table(["For each recording", *streams], zip(_ROWS, *columns, strict=True))


def _column(streams: list[Stream], rounds: int) -> list[str]:
    lane, other, payloads, fixed = [], [], [], 0.0
    for stream in streams:
        runs = [_time_each_step(stream) for _ in range(rounds)]
        ends, *frames = map(min, zip(*runs, strict=True))
        fixed += ends
        for chunk, took_lane, time in zip(stream.chunks, _took_lane(stream), frames, strict=True):
            (lane if took_lane else other).append(time)
            for item in () if took_lane else sse.Decoder().feed(chunk):
                if isinstance(item, sse.Message) and item.data.startswith("{"):
                    payloads.append(item.data)
    jobs = {"": lambda: [json.loads(data) and None for data in payloads]}
    times = race(jobs | peer_jobs(streams, with_orjson=False), rounds)
    parsing = times.pop("")

    def cell(seconds: float, count: int = 0) -> str:
        frames = f" for {count / len(streams):.0f}" if count else ""
        return f"{seconds / len(streams) * 1e6:.0f} µs{frames}"

    rival = cell(min(times.values()), len(lane) + len(other))
    lane_cell, other_cell = cell(sum(lane), len(lane)), cell(sum(other), len(other))
    return [rival, lane_cell, other_cell, cell(parsing), cell(fixed)]


def _time_each_step(stream: Stream) -> list[float]:
    """First the parser's making and its last call together, and then each frame."""
    marks = [perf_counter()]
    parser = Parser(stream.dialect)
    for chunk in stream.chunks:
        marks.append(perf_counter())
        parser.feed(chunk)
    marks.append(perf_counter())
    parser.feed_eof()
    last = perf_counter() - marks[-1]
    first, *frames = [later - earlier for earlier, later in pairwise(marks)]
    return [first + last, *frames]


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
