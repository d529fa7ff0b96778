"""The ratios that the project aims for: over an earlier release, and over a bare parser."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import turnwire
from turnwire import testing

from . import bare_parser
from .timing import print_table, race_over, require, timed
from .workloads import DIALECTS, LARGE_READ, LONG_RECORDING, Stream, make, recordings, turns

_Work = Callable[[Stream], str | bytes]


def report(rounds: int, long: int, folder: Path | None, earlier_source: Path | None) -> None:
    def rows() -> Iterator[list[str]]:
        if folder and earlier_source:
            yield from _against_earlier(_import_release(earlier_source), folder, rounds)
        for title, target, streams_in in (
            (f"Long answers ({long:,} deltas)", "2x", lambda d: [make(d, text=long)]),
            ("The same in 16 KiB reads", "3x", lambda d: [make(d, LARGE_READ, text=long)]),
            ("Turns of 200 deltas", "1.5x", lambda d: turns(d, 200)),
        ):
            ratios = (bare_parser.speedup(streams_in(d), rounds) for d in DIALECTS.values())
            yield [title, bare_parser.RIVAL, target, *(f"{ratio:.2f}x" for ratio in ratios)]

    print_table("Are the targets met?", ["Work", "Against", "Target", *DIALECTS], rows())


def _against_earlier(earlier: ModuleType, folder: Path, rounds: int) -> Iterator[list[str]]:
    gemini = {"gemini": recordings(folder, "gemini")}
    others = {
        name: [s for s in recordings(folder, name) if len(s.chunks) < LONG_RECORDING]
        for name in DIALECTS.keys() - gemini.keys()
    }
    changed = set()
    for title, target, work_in, groups in (
        ("Gemini's recordings, read", "1.5x", _reading, gemini),
        ("Gemini's recordings, relayed to Chat", "1.5x", _relaying, gemini),
        (f"The other recordings of under {LONG_RECORDING} frames", "1.2x", _reading, others),
    ):
        cells = dict.fromkeys(DIALECTS, "-")
        for name, streams in groups.items():
            if not streams:
                continue
            ours, theirs = work_in(turnwire, name), work_in(earlier, name)
            for stream in streams:
                text = _text_in(ours(stream))
                require(not stream.answer or text == stream.answer[0], f"{title}, {stream.name}")
                if _text_in(theirs(stream)) != text:
                    changed.add(f"{name}/{stream.name}")
            now, before = race_over(streams, [timed(ours), timed(theirs)], rounds)
            cells[name] = f"{before / now:.2f}x"
        yield [title, earlier.__version__, target, *cells.values()]
    if changed:
        print(f"Timed, though their text has changed: {sorted(changed)}", file=sys.stderr)


def _reading(release: ModuleType, name: str) -> _Work:
    return partial(_read, release.Parser, _dialect(release, name))


def _relaying(release: ModuleType, name: str) -> _Work:
    writer = partial(release.Writer, _dialect(release, "openai_chat"))
    return partial(_relay, release.Parser, _dialect(release, name), writer)


def _read(parser_class: type, dialect: object, stream: Stream) -> str:
    parser = parser_class(dialect)
    for chunk in stream.chunks:
        for _ in parser.feed(chunk):
            pass
    parser.feed_eof()
    return parser.turn.text


def _relay(parser_class: type, dialect: object, make_writer: Callable, stream: Stream) -> bytes:
    parser = parser_class(dialect)
    writer = make_writer(parser.turn)
    sent = []
    for chunk in stream.chunks:
        sent += map(writer.write, parser.feed(chunk))
    sent += map(writer.write, parser.feed_eof())
    return b"".join(sent)


def _text_in(result: str | bytes) -> str:
    """A reading gives the text, and a relay the stream that it wrote."""
    if isinstance(result, str):
        return result
    return testing.read(DIALECTS["openai_chat"], result)[1].text


def _dialect(release: ModuleType, name: str) -> object:
    dialects = importlib.import_module(".dialects", release.__name__)
    return getattr(dialects, type(DIALECTS[name]).__name__)()


def _import_release(source: Path) -> ModuleType:
    """Under another name, so that both releases can take turns in one process."""
    name = "earlier_turnwire"
    spec = importlib.util.spec_from_file_location(name, source / "turnwire" / "__init__.py")
    sys.modules[name] = release = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(release)
    return release
