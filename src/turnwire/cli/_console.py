"""stdout and stderr. No control character from a stream reaches a terminal."""

import io
import os
import re
import sys

from ..seam import excerpt

# Controls other than tab and line feed, and the marks that reorder what a terminal shows.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def prepare() -> None:
    """Call this before anything is written."""
    if sys.stderr is None:  # It is closed, and `print` would use stdout in its place.
        sys.stderr = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal has its own encoding and line ends. A pipe gets exactly the answer's bytes.
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", newline="")


def escape_controls(text: str) -> str:
    return re.sub(_UNSAFE, lambda char: ascii(char[0])[1:-1], text)


def write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def note(words: str) -> None:
    """A line on stderr about the turn."""
    _write_to_stderr(f"[{excerpt(words, 400)}]")


def complain(cause: str) -> None:
    """A line on stderr about what went wrong."""
    _write_to_stderr(f"turnwire: {excerpt(cause, 800)}")


def discard_output(descriptor: int) -> None:
    """For a descriptor that failed. Python flushes it on exit, and would print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _write_to_stderr(line: str) -> None:
    try:
        print(line, file=sys.stderr)
    except OSError:  # Nobody reads the notes any more, but the answer may still be wanted.
        discard_output(2)
