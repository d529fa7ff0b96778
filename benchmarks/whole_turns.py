"""Storing, loading and serializing a turn that has ended."""

import json
from collections.abc import Iterator
from functools import partial

from turnwire import Dialect, ToolCall, Turn, parse, serialize, testing

from .timing import print_table, race, require
from .workloads import DIALECTS, SHORT, answer_in, deltas, structured_arguments

_CALLS = 100


def report(rounds: int, long: int) -> None:
    source = DIALECTS["anthropic"]
    calls = [ToolCall(name="save", arguments=structured_arguments(3, n)) for n in range(_CALLS)]
    wires = {
        f"{SHORT} deltas": testing.stream(source, deltas(SHORT, 0)),
        f"{long:,} deltas": testing.stream(source, deltas(long, 0)),
        f"{_CALLS} tool calls": testing.stream(source, tool_calls=calls),
    }
    columns = [dict(_times(parse(wire, source), rounds)) for wire in wires.values()]
    rows = ([work, *(column.get(work, "-") for column in columns)] for work in columns[0])
    print_table("What does it cost to convert a whole turn?", ["Work", *wires], rows)


def _times(turn: Turn, rounds: int) -> Iterator[tuple[str, str]]:
    stored = turn.to_dict()
    require(Turn.from_dict(stored) == turn, "a stored turn")
    jobs = {
        "`to_dict`": turn.to_dict,
        "`json.dumps` of that, for scale": partial(json.dumps, stored),
        "`Turn.from_dict`": partial(Turn.from_dict, stored),
    }
    for name, dialect in DIALECTS.items():
        if name != "niucore" or not turn.tool_calls:  # NiuCore has no calls for a client to run.
            _check_serialized(turn, dialect)
            jobs[f"`serialize` as {name}"] = partial(serialize, turn, dialect)
    for work, seconds in zip(jobs, race(list(jobs.values()), rounds), strict=True):
        yield work, f"{seconds * 1e6:,.0f} µs"


def _check_serialized(turn: Turn, dialect: Dialect) -> None:
    status, body = serialize(turn, dialect)
    require(status == 200 and answer_in(parse(body, dialect)) == answer_in(turn), "serialize")
