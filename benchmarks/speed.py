"""The main table: turnwire's speed over its fastest rival's, for each kind of work."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from turnwire import sse

from . import SOURCE, peers
from .pipelines import against_fastest, checked_framers, peer_jobs, read_turns
from .timing import print_table, race, require
from .workloads import DIALECTS, Stream, alternating_calls, make, recordings

Ratios = dict[str, list[float | None]]
LARGE_READ = 16 * 1024


class Table:
    def __init__(self, rounds: int, deltas: int, folder: Path | None) -> None:
        self._rounds, self._deltas, self._folder = rounds, deltas, folder
        self._winners: Counter[str] = Counter()
        self.ratios: Ratios = {}

    def print(self) -> None:
        print_table(["Work", "Target", *DIALECTS], self._cells())
        print("\nFastest rivals:", ", ".join(f"{n} ({k})" for n, k in self._winners.most_common()))

    def _cells(self) -> Iterator[list[str]]:
        for work, target, measure in self._rows():
            self.ratios[work] = ratios = [measure(name) for name in DIALECTS]
            if any(ratios):
                yield [work, target, *(f"{ratio:.2f}x" if ratio else "-" for ratio in ratios)]

    def _rows(self) -> Iterator[tuple[str, str, Callable[[str], float | None]]]:
        n, row = self._deltas, partial(partial, self._pipeline)
        real = partial(partial, self._recordings)
        yield "Recordings, against `json`", "1x to 2x", real(lambda streams: streams)
        yield "Every second one, not tuned to", "-", real(lambda streams: streams[1::2])
        yield "Recordings of 100 frames or more", "2x", real(_long_ones)
        yield f"{n:,} text deltas, one frame per read", "2x", row(text=n)
        yield "The same in 16 KiB reads", "3x", row(text=n, reads=LARGE_READ)
        yield "The same in 1,400-byte reads", "1.75x", row(text=n, reads=1400)
        yield "CRLF and spaced, escaped JSON", "1.5x", row(text=n, crlf=True, spaced=True)
        yield "Reasoning deltas", "1.5x", row(reasoning=n)
        yield "Long structured tool arguments", "1.5x", row(rows=max(n // 20, 1))
        yield "Two such calls that alternate", "1.5x", self._alternating
        yield "Turns of 200 deltas", "1.75x", row(text=200, turns=max(n // 200, 1))
        yield "Turns of 20 deltas", "0.75x", row(text=20, turns=max(n // 40, 1))
        yield "Against the official SDK's helper", "20x", self._sdk
        yield "`sse.Decoder`, 16 KiB reads", "1.5x", partial(self._decoder, reads=LARGE_READ)
        yield "`sse.Decoder`, one frame per read", "1x", self._decoder
        yield "Import, against `import openai`", "10x", self._import

    def _pipeline(self, name: str, turns: int = 1, **shape: object) -> float | None:
        # NiuCore has only text, and Gemini's writer sends a call in one frame.
        if (name == "niucore" and "text" not in shape) or (name == "gemini" and "rows" in shape):
            return None
        return self._race([make(DIALECTS[name], seed=seed, **shape) for seed in range(turns)])

    def _alternating(self, name: str) -> float | None:
        if name not in ("openai_responses", "openai_chat"):  # The others send one call at a time.
            return None
        return self._race([alternating_calls(DIALECTS[name], max(self._deltas // 40, 1))])

    def _recordings(
        self, choose: Callable[[list[Stream]], list[Stream]], name: str
    ) -> float | None:
        streams = choose(recordings(self._folder, name)) if self._folder else []
        return self._race(streams, with_orjson=False) if streams else None

    def _race(self, streams: list[Stream], *, with_orjson: bool = True) -> float:
        rivals = peer_jobs(streams, with_orjson=with_orjson)
        ratio, winner = against_fastest(partial(read_turns, streams), rivals, self._rounds)
        self._winners[winner] += 1
        return ratio

    def _sdk(self, name: str) -> float | None:
        read = peers.sdk_reader(name)
        if read is None:
            return None
        stream = make(DIALECTS[name], text=self._deltas)
        final = read(stream.chunks)
        match name:
            case "anthropic":
                text = final.content[0].text
            case "openai_chat":
                text = final.choices[0].message.content
            case _:
                text = final.output_text
        require(text == stream.content[0], f"the SDK for {name}")
        times = race(
            {"ours": partial(read_turns, [stream]), "sdk": partial(read, stream.chunks)}, 3
        )
        return times["sdk"] / times["ours"]

    def _decoder(self, name: str, **shape: int) -> float:
        stream = make(DIALECTS[name], text=self._deltas, **shape)

        def ours() -> None:
            decoder = sse.Decoder()
            for chunk in stream.chunks:
                for _ in decoder.feed(chunk):
                    pass

        def theirs(frame: peers.Framer) -> None:
            for _ in frame(stream.chunks):
                pass

        rivals = {peer: partial(theirs, frame) for peer, frame in checked_framers([stream]).items()}
        return against_fastest(ours, rivals, self._rounds)[0]

    def _import(self, name: str) -> float | None:
        if not find_spec("openai"):
            return None
        dialect = type(DIALECTS[name]).__name__
        ours = f"import turnwire; from turnwire.dialects import {dialect}"
        pairs = [
            (seconds_in_new_process(ours), seconds_in_new_process("import openai"))
            for _ in range(8)
        ]
        return min(theirs for _, theirs in pairs) / min(mine for mine, _ in pairs)


def _long_ones(streams: list[Stream]) -> list[Stream]:
    return [stream for stream in streams if len(stream.chunks) >= 100]


def seconds_in_new_process(timed: str, setup: str = "pass") -> float:
    """How long `timed` takes in a fresh interpreter. Bytecode is cached, as after an install."""
    code = f"import time; {setup}; t = time.perf_counter(); {timed}; print(time.perf_counter() - t)"
    environment = os.environ | {"PYTHONPATH": f"{SOURCE}{os.pathsep}{SOURCE.parent}"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return float(subprocess.check_output([sys.executable, "-c", code], env=environment))
