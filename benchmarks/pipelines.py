"""The work that each side does, and the check that it did it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from turnwire import Parser, sse

from . import peers
from .timing import Job, race, require
from .workloads import Stream, content_of


def read_turns(streams: list[Stream]) -> None:
    """Our side builds and iterates the events, and reads the final text."""
    for stream in streams:
        parser = Parser(stream.dialect)
        for chunk in stream.chunks:
            for _ in parser.feed(chunk):
                pass
        parser.feed_eof()
        require(content_of(parser.turn) == stream.content, "turnwire")


def frame_and_parse(
    frame: peers.Framer, loads: Callable[[str], Any], streams: list[Stream]
) -> None:
    """A peer only frames and parses."""
    for stream in streams:
        for event in frame(stream.chunks):
            try:
                data = event.data
            except AttributeError:  # A comment.
                continue
            if data != "[DONE]":
                loads(data)


def peer_jobs(streams: list[Stream], *, with_orjson: bool = True) -> dict[str, Job]:
    readers = peers.json_readers()
    return {
        f"{name}+{reader}": partial(frame_and_parse, frame, loads, streams)
        for name, frame in checked_framers(streams).items()
        for reader, loads in readers.items()
        if with_orjson or reader == "json"
    }


def checked_framers(streams: list[Stream]) -> dict[str, peers.Framer]:
    """The peers, once each has been seen to find the same payloads as `sse.Decoder`."""
    framers = peers.framers()
    for stream in streams:
        expected = _payloads(sse.Decoder().feed(b"".join(stream.chunks)))
        for name, frame in framers.items():
            # Some peers also report a last message that lacks its blank line.
            require(_payloads(frame(stream.chunks))[: len(expected)] == expected, name)
    return framers


def against_fastest(ours: Job, rivals: dict[str, Job], rounds: int) -> tuple[float, str]:
    """Our speed over the fastest rival's, and that rival's name."""
    heats = race(rivals, 2)
    finalists = {name: rivals[name] for name in sorted(heats, key=heats.__getitem__)[:2]}
    times = race({"": ours, **finalists}, rounds)
    fastest = min(finalists, key=times.__getitem__)
    return times[fastest] / times[""], fastest


def _payloads(items: Any) -> list[str]:
    return [data for item in items if (data := getattr(item, "data", "").strip())]
