"""Reading, beside a parser that only finds the frames and parses their JSON.

That rival builds no events and no turn, so it is a floor to approach on short answers. It is
launchdarkly-eventsource with orjson, each the fastest of its kind, and is fed bytes directly.
"""

import json
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from turnwire import Parser, sse

from .timing import print_table, race_over, require, timed
from .workloads import (
    DIALECTS,
    LONG_RECORDING,
    SHORT,
    Stream,
    alternating_calls,
    content_of,
    make,
    recordings,
    turns,
)

if find_spec("ld_eventsource") and find_spec("orjson"):
    from ld_eventsource.reader import _BufferedLineReader, _SSEReader
    from orjson import loads

    RIVAL = "launchdarkly-eventsource with orjson"

    def _frames(chunks: list[bytes]) -> Iterator[Any]:
        return _SSEReader(_BufferedLineReader.lines_from(chunks)).events_and_comments()

else:
    RIVAL = "a hand-written loop with `json`"
    loads = json.loads

    def _frames(chunks: list[bytes]) -> Iterator[Any]:
        pending = b""
        for chunk in chunks:
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    yield SimpleNamespace(data=line[5:].strip().decode())


def report(rounds: int, long: int, folder: Path | None) -> None:
    def rows() -> Iterator[list[str]]:
        for title, streams_in in _workloads(long, folder).items():
            groups = [streams_in(name) for name in DIALECTS]
            if any(groups):
                yield [title, *(f"{speedup(g, rounds):.2f}x" if g else "-" for g in groups)]

    print_table(f"How fast is other reading, beside {RIVAL}?", ["Work", *DIALECTS], rows())


def speedup(streams: list[Stream], rounds: int) -> float:
    """Our speed over the rival's."""
    for stream in streams:
        expected = _payloads(sse.Decoder().feed(b"".join(stream.chunks)))
        # A rival may also report a last message that lacks its blank line.
        require(_payloads(_frames(stream.chunks))[: len(expected)] == expected, RIVAL)
    ours, theirs = race_over(streams, [timed(read), timed(_frame_and_parse)], rounds)
    return theirs / ours


def read(stream: Stream) -> None:
    """Our side builds and iterates the events, and reads the final text."""
    parser = Parser(stream.dialect)
    for chunk in stream.chunks:
        for _ in parser.feed(chunk):
            pass
    parser.feed_eof()
    require(content_of(parser.turn) == stream.content, "turnwire")


def _frame_and_parse(stream: Stream) -> None:
    for event in _frames(stream.chunks):
        try:
            data = event.data
        except AttributeError:  # A comment.
            continue
        if data != "[DONE]":
            loads(data)


def _payloads(items: Any) -> list[str]:
    return [data for item in items if (data := getattr(item, "data", "").strip())]


def _workloads(long: int, folder: Path | None) -> dict[str, Callable[[str], list[Stream]]]:
    """For each row, the streams in a dialect. There are none if it cannot send such a stream."""

    def recorded(name: str, *, is_long: bool) -> list[Stream]:
        streams = recordings(folder, name) if folder else []
        return [stream for stream in streams if (len(stream.chunks) >= LONG_RECORDING) == is_long]

    def made(*, but: tuple[str, ...] = (), **shape: Any) -> Callable[[str], list[Stream]]:
        return lambda name: [] if name in but else [make(DIALECTS[name], **shape)]

    def alternating(name: str) -> list[Stream]:
        can_alternate = name in ("openai_responses", "openai_chat")
        return [alternating_calls(DIALECTS[name], long // 40 + 1)] if can_alternate else []

    return {
        f"Recordings of under {LONG_RECORDING} frames": lambda name: recorded(name, is_long=False),
        "Longer recordings": lambda name: recorded(name, is_long=True),
        f"Turns of {SHORT} deltas": lambda name: turns(DIALECTS[name], SHORT),
        "Long answers in 1,400-byte reads": made(text=long, reads=1400),
        "Long answers with CRLF and spaced, escaped JSON": made(text=long, crlf=True, spaced=True),
        "Long reasoning": made(reasoning=long, but=("niucore",)),
        # Gemini's writer sends a call in one frame.
        "Long tool arguments": made(rows=long // 20 + 1, but=("niucore", "gemini")),
        "Two such calls that alternate": alternating,
    }
