"""Arguments and the exit status."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from .. import ServerError, TruncatedStream, Turn, TurnError, __version__
from . import _console
from ._console import complain
from ._dialects import CLASS_NAMES, TARGET_CLASS_NAMES, load
from ._input import ReadError, is_live, open_file, read_chunks
from ._reading import Reading
from ._views import AnswerView, ConvertedView, EventsView, JsonView, View

FAILED, WRONG_USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class _Arguments(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see --help)")
        raise SystemExit(WRONG_USAGE)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, as in `main(["--json", "saved.sse"])`, and return its exit status.

    `argv` holds the arguments without the program's name, and is `sys.argv[1:]` by default.
    The status is 0 if the turn ended, 1 if the stream failed or broke, 2 if the input cannot be
    read, 130 after Ctrl-C and 141 if the output pipe was closed. Wrong arguments, `--help` and
    `--version` raise `SystemExit`.
    """
    _console.prepare()
    if sys.stdout is None:
        complain("cannot write: stdout is closed")
        return WRONG_USAGE
    try:
        try:
            return _run(_parse_arguments(argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except ReadError as problem:
        complain(str(problem))
        return WRONG_USAGE
    except OSError as problem:
        _console.discard_output(1)
        is_closed = isinstance(problem, BrokenPipeError)
        complain("the output pipe was closed" if is_closed else f"cannot write: {problem.strerror}")
        return PIPE_CLOSED if is_closed else FAILED


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Arguments(
        prog="turnwire",
        description="Read a streamed AI answer. The text goes to stdout and the rest to stderr.",
        epilog=f"DIALECT is one of {', '.join(CLASS_NAMES)}. "
        "For a web page, --to also takes vercel_ui and ag_ui. "
        "Exit status: 0, or 1 for a failed or broken stream, or 2 for wrong usage.",
        # Asking for the terminal's width would import shutil and its compressors on every run.
        formatter_class=partial(argparse.HelpFormatter, width=80),
    )
    a_dialect: dict[str, Any] = {"choices": CLASS_NAMES, "metavar": "DIALECT"}
    parser.add_argument("file", nargs="?", metavar="FILE", help="a saved body (default: stdin)")
    parser.add_argument("--dialect", **a_dialect, help="the API that sent it (default: find out)")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--events", action="store_true", help="print one JSON object per event")
    output.add_argument("--json", action="store_true", help="print the final turn as JSON")
    a_target: dict[str, Any] = a_dialect | {"choices": TARGET_CLASS_NAMES}
    output.add_argument("--to", **a_target, help="convert the stream as it arrives")
    parser.add_argument("--raw", action="store_true", help="with --events or --json: raw fields")
    parser.add_argument("--strict", action="store_true", help="fail on any protocol departure")
    parser.add_argument("--demo", action="store_true", help="play a built-in NiuCore turn")
    parser.add_argument("--version", action="version", version=f"turnwire {__version__}")
    options = parser.parse_args(argv)
    if options.demo and (options.file or options.dialect not in (None, "niucore")):
        parser.error("--demo plays its own NiuCore stream, so it takes no FILE or other dialect")
    if options.raw and not (options.events or options.json):
        parser.error("--raw needs --events or --json")
    if not (options.demo or options.file or options.dialect) and os.isatty(0):
        parser.error("give a FILE, pipe a stream in, or try --demo")
    return options


def _run(options: argparse.Namespace) -> int:
    if options.demo:
        from . import _demo

        chunks = _demo.chunks(paced=sys.stdout.isatty())
        return _show(Reading(chunks, "niucore", strict=options.strict, is_live=True), options)
    with open_file(options.file) as file:
        chunks = read_chunks(file, options.file)
        reading = Reading(chunks, options.dialect, strict=options.strict, is_live=is_live(file))
        return _show(reading, options)


def _show(reading: Reading, options: argparse.Namespace) -> int:
    turn = reading.parser.turn
    view = _view(options, turn)
    refusal = None
    try:
        for events in reading.batches():
            view.show(events)
            if isinstance(view, ConvertedView) and (refusal := view.writer.error):
                break  # The writer has ended its stream, and the input may never end.
    except KeyboardInterrupt:
        view.show(reading.parser.abort())
        view.finish(turn)
        raise
    except ReadError as problem:
        view.show(reading.parser.abort(TruncatedStream(str(problem))))
    view.finish(turn)
    failures = [_describe(error) for error in (turn.error, refusal) if error]
    if reading.late_event:
        failures.append(f"{reading.late_event} came after the terminal event")
    for line in filter(None, [*failures, reading.advice_on_dialect]):
        complain(line)
    return FAILED if failures else 0


def _view(options: argparse.Namespace, turn: Turn) -> View:
    if options.to:
        return ConvertedView(load(options.to), turn)
    if options.events:
        return EventsView(raw=options.raw)
    return JsonView(raw=options.raw) if options.json else AnswerView()


def _describe(error: TurnError) -> str:
    """Such as `ServerError: Slow down [HTTP 429] [rate_limit]`, with nothing said twice."""
    labels: list[str | None] = [error.advice]
    if isinstance(error, ServerError):
        status = f"HTTP {error.http_status}"
        adds_status = error.http_status and not error.message.startswith(status)
        code = None if error.code == str(error.http_status) else error.code
        labels[:0] = [status if adds_status else None, code or error.type]
    suffix = "".join(f" [{label}]" for label in labels if label)
    return f"{type(error).__name__}: {error.message}{suffix}"
