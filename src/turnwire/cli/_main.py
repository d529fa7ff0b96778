"""Arguments, input and the exit status."""

import argparse
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

from .. import Event, Parser
from ..dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses
from ..seam import Dialect, excerpt
from . import _demo
from ._after_ending import AfterEndingCheck
from ._views import AnswerView, EventsView, JsonView, View

DIALECTS: dict[str, type[Dialect]] = {
    "niucore": NiuCore,
    "nodexa": Nodexa,
    "openai_responses": OpenAIResponses,
    "openai_chat": OpenAIChat,
    "anthropic": Anthropic,
    "gemini": Gemini,
}
FAILED, WRONG_USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
_READ_SIZE = 64 * 1024


class _Arguments(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _complain(f"{message} (see --help)")
        raise SystemExit(WRONG_USAGE)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options = _parse_arguments(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal has its own encoding and line ends. A pipe gets exactly the answer's bytes.
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", newline="")
    try:
        if options.demo:
            return _show(_demo.chunks(paced=sys.stdout.isatty()), NiuCore(), options)
        with _open(options.file) as file:
            chunks = iter(partial(file.read, _READ_SIZE), b"")
            return _show(chunks, DIALECTS[options.dialect](), options)
    except KeyboardInterrupt:
        _complain("interrupted")
        return INTERRUPTED
    except OSError as problem:
        # Python would otherwise fail again, and loudly, when it flushes stdout on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        is_closed = isinstance(problem, BrokenPipeError)
        _complain("the output pipe was closed" if is_closed else str(problem))
        return PIPE_CLOSED if is_closed else FAILED


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Arguments(
        prog="turnwire",
        description="Read a streamed AI answer. The text goes to stdout and the rest to stderr.",
        epilog="Exit status: 0, or 1 for a failed or broken stream, or 2 for wrong usage.",
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="a saved body (default: stdin)")
    parser.add_argument("--dialect", choices=DIALECTS, help="the API that sent the stream")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--events", action="store_true", help="print one JSON object per event")
    output.add_argument("--json", action="store_true", help="print the final turn as JSON")
    parser.add_argument("--strict", action="store_true", help="fail on any protocol departure")
    parser.add_argument("--demo", action="store_true", help="play a built-in NiuCore turn")
    options = parser.parse_args(argv)
    if options.demo and (options.file or options.dialect not in (None, "niucore")):
        parser.error("--demo plays its own NiuCore stream, so it takes no FILE or other dialect")
    if not options.demo and not options.dialect:
        parser.error(f"give --demo, or --dialect with one of {', '.join(DIALECTS)}")
    return options


def _open(path: str | None) -> io.FileIO:
    """Unbuffered, so that a read returns as soon as there are bytes."""
    try:
        return io.FileIO(0, closefd=False) if path is None or path == "-" else io.FileIO(path)
    except OSError as problem:
        _complain(f"cannot read {path or 'stdin'}: {problem.strerror}")
        raise SystemExit(WRONG_USAGE) from None


def _show(chunks: Iterable[bytes], dialect: Dialect, options: argparse.Namespace) -> int:
    parser = Parser(dialect, strict=options.strict)
    check = AfterEndingCheck(dialect) if options.strict else None
    view: View = EventsView() if options.events else JsonView() if options.json else AnswerView()
    try:
        for events in _batches(chunks, parser, check):
            view.show(events)
    except KeyboardInterrupt:
        view.show(parser.abort())
        view.finish(parser.turn)
        raise
    view.finish(parser.turn)
    if error := parser.turn.error:
        labels = [getattr(error, "code", None) or getattr(error, "type", None), error.advice]
        suffix = "".join(f" [{label}]" for label in labels if label)
        _complain(f"{type(error).__name__}: {error.message}{suffix}")
    if check and check.late_event:
        _complain(f"{check.late_event} came after the terminal event")
    return FAILED if error or (check and check.late_event) else 0


def _batches(
    chunks: Iterable[bytes], parser: Parser, check: AfterEndingCheck | None
) -> Iterator[list[Event]]:
    for chunk in chunks:
        yield check.feed(parser, chunk) if check else parser.feed(chunk)
        if parser.done and not (check and check.is_listening(parser)):
            return
    yield parser.feed_eof()
    if check:
        check.feed_eof()


def _complain(cause: str) -> None:
    with suppress(OSError):  # stderr may be the pipe that closed.
        print(f"turnwire: {excerpt(cause, 800)}", file=sys.stderr)
