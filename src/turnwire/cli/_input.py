"""The bytes of a file or a pipe, and the HTTP status that `curl -i` saved above them."""

import io
import os
import re
import stat
from collections.abc import Iterator
from itertools import chain

from .. import sse

_READ_SIZE = 64 * 1024
_MAX_HEADERS_SIZE = 256 * 1024
# A line that is blank, or has only a BOM, does not count.
_has_a_whole_line = re.compile(rb"[^!-~]*+[^\r\n]*+[\r\n]").match


class ReadError(Exception):
    """Not an `OSError`, which the command takes for a failure to write."""


def open_file(path: str | None) -> io.FileIO:
    """Unbuffered, so that a read returns as soon as there are bytes."""
    try:
        return io.FileIO(0, closefd=False) if path is None or path == "-" else io.FileIO(path)
    except OSError as problem:
        raise _read_error(path, problem) from None


def is_live(file: io.FileIO) -> bool:
    """Whether a read may have to wait for a sender, as with a pipe or a terminal."""
    return not stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def read_chunks(file: io.FileIO, path: str | None) -> Iterator[bytes]:
    try:
        while (chunk := file.read(_READ_SIZE)) != b"":
            if chunk is None:  # Some parents leave the pipe non-blocking.
                import select

                select.select([file], [], [])
            else:
                yield chunk
    except OSError as problem:
        raise _read_error(path, problem) from None


def split_status(chunks: Iterator[bytes]) -> tuple[int, Iterator[bytes]]:
    """The HTTP status in any saved headers, or else 200, and the body below them.

    It reads up to the body's first whole line, since only that shows that the headers are over.
    No event can be complete before that, so none is delayed.
    """
    data, status, body = b"", None, b""
    for chunk in chunks:
        data += chunk
        status, body = sse.split_http_head(data)
        if _has_a_whole_line(body) or len(data) > _MAX_HEADERS_SIZE:
            break
    # A `100 Continue` with no other status after it is no error.
    return max(status or 200, 200), chain([body], chunks)


def _read_error(path: str | None, problem: OSError) -> ReadError:
    return ReadError(f"cannot read {path or 'stdin'}: {problem.strerror}")
