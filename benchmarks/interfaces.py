"""What is easy to leave slow: every other way in, and unusual sizes."""

import asyncio
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from turnwire import Parser, parse, testing
from turnwire.adapters import asyncio as asyncio_adapter
from turnwire.adapters import threads

from . import SOURCE
from .pipelines import against_fastest, peer_jobs, read_turns
from .speed import seconds_in_new_process
from .timing import Job, print_table, race, require
from .workloads import DIALECTS, SHORT, Stream, content_of, make

_HEADERS = {"content-type": "text/event-stream"}


def report(rounds: int, deltas: int) -> None:
    for count in (deltas, SHORT):
        streams = [make(dialect, text=count) for dialect in DIALECTS.values()]
        rows = (
            [title, *(measure(stream, rounds) for stream in streams)]
            for title, measure in _measures(is_long=count == deltas)
        )
        print_table([f"Interface ({count:,} deltas)", *DIALECTS], rows)


def _measures(*, is_long: bool) -> Iterator[tuple[str, Callable[[Stream, int], str]]]:
    yield "`parse`, against the fastest pipeline", partial(_against_peers, _parse)
    if is_long:
        yield "`turn.text` after every delta, the same", partial(_against_peers, _peek)
        yield "Lane off, the same", partial(_against_peers, _without_lane)
        yield "One 10 MB event in 16 KiB reads, the same", _large_event
    for name, measure in _adapters().items():
        yield f"`{name}`, against httpx-sse + `json`", measure
        yield f"`{name}`, the same in 1,400-byte reads", partial(_in_packets, measure)
    if is_long:
        yield "First stream of a process, 200 deltas", _cold
    yield "The command, start to exit", _command


def _adapters() -> dict[str, Callable[[Stream, int], str]]:
    if not find_spec("httpx_sse"):
        return {}
    adapters = {"threads": _threads, "asyncio": partial(_async, asyncio_adapter, _run_in_asyncio)}
    if find_spec("trio"):
        import trio

        from turnwire.adapters import trio as trio_adapter

        adapters["trio"] = partial(_async, trio_adapter, trio.run)
    return adapters


def _in_packets(measure: Callable[[Stream, int], str], stream: Stream, rounds: int) -> str:
    packets = testing.rechunk(b"".join(stream.chunks), 1400)
    return measure(Stream(stream.dialect, packets, stream.content), rounds)


def _against_peers(read: Callable[[Stream], None], stream: Stream, rounds: int) -> str:
    return f"{against_fastest(partial(read, stream), peer_jobs([stream]), rounds)[0]:.2f}x"


def _parse(stream: Stream) -> None:
    require(content_of(parse(b"".join(stream.chunks), stream.dialect)) == stream.content, "parse")


def _peek(stream: Stream) -> None:
    parser = Parser(stream.dialect)
    length = 0
    for chunk in stream.chunks:
        for _ in parser.feed(chunk):
            length = len(parser.turn.text)
    require(length == len(stream.content[0]), "turn.text")


def _without_lane(stream: Stream) -> None:
    _, turn = testing.read(stream.dialect, stream.chunks, lane=False)
    require(content_of(turn) == stream.content, "lane off")


def _large_event(stream: Stream, rounds: int) -> str:
    text = "One long line, and then another.\n" * 300_000
    wire = testing.stream(stream.dialect, [text])
    large = [Stream(stream.dialect, testing.rechunk(wire, 16 * 1024), (text, "", ""))]
    rivals = peer_jobs(large)
    return f"{against_fastest(partial(read_turns, large), rivals, min(rounds, 3))[0]:.2f}x"


def _threads(stream: Stream, rounds: int) -> str:
    import httpx
    from httpx_sse import EventSource

    def response() -> httpx.Response:
        return httpx.Response(200, headers=_HEADERS, content=iter(stream.chunks))

    def ours() -> None:
        turn = threads.EventStream(response().iter_bytes(), stream.dialect).until_done()
        require(content_of(turn) == stream.content, "threads")

    def theirs() -> None:
        for event in EventSource(response()).iter_sse():
            if event.data != "[DONE]":
                json.loads(event.data)

    return _ratio(ours, theirs, rounds)


def _async(adapter: Any, run: Callable[[Any], None], stream: Stream, rounds: int) -> str:
    import httpx
    from httpx_sse import EventSource

    async def ours() -> None:
        response = httpx.Response(200, headers=_HEADERS, content=testing.as_async(stream.chunks))
        turn = await adapter.EventStream(response.aiter_bytes(), stream.dialect).until_done()
        require(content_of(turn) == stream.content, adapter.__name__)

    async def theirs() -> None:
        response = httpx.Response(200, headers=_HEADERS, content=testing.as_async(stream.chunks))
        async for event in EventSource(response).aiter_sse():
            if event.data != "[DONE]":
                json.loads(event.data)

    return _ratio(partial(run, ours), partial(run, theirs), rounds)


def _run_in_asyncio(main: Any) -> None:
    asyncio.run(main())


def _ratio(ours: Job, theirs: Job, rounds: int) -> str:
    return f"{against_fastest(ours, {'peer': theirs}, rounds)[0]:.2f}x"


def _cold(stream: Stream, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stream")
        path.write_bytes(pickle.dumps([make(stream.dialect, text=200)]))
        setup = (
            "import pickle, pathlib; from benchmarks.pipelines import read_turns; "
            f"streams = pickle.loads(pathlib.Path({str(path)!r}).read_bytes())"
        )
        runs = [seconds_in_new_process("read_turns(streams)", setup) for _ in range(min(rounds, 3))]
    return f"{min(runs) * 1e3:.1f} ms"


def _command(stream: Stream, rounds: int) -> str:
    name = next(name for name, dialect in DIALECTS.items() if dialect is stream.dialect)

    def run() -> None:
        done = subprocess.run(
            [sys.executable, "-m", "turnwire", "--dialect", name],
            input=b"".join(stream.chunks),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": str(SOURCE)},
            check=True,
        )
        require(done.stdout.decode() == stream.content[0] + "\n", "the command")

    return f"{race({'': run}, min(rounds, 3))[''] * 1e3:.0f} ms"
