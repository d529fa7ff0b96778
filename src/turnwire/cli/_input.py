"""The bytes of a file or a pipe, and the HTTP status that `curl -i` saved above them."""

import io
import os
import re
import stat
from collections.abc import Iterator
from itertools import chain

_READ_SIZE = 64 * 1024
_MAX_HEADERS_SIZE = 256 * 1024
_BLANK = b"\xef\xbb\xbf \t\r\n"  # With the bytes of a BOM.
_STATUS_LINE = rb"HTTP/[\d.]+ +(\d{3})\b"
# A blank line, or a first field of the stream where someone has deleted that line.
_END_OF_HEADERS = rb"\n(?:\r?\n|(?=data:|event:|[:{]))"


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
    """The status of the last header block, or 200 if there is none, and the body below it.

    A `100 Continue`, a redirect and a proxy's answer to `CONNECT` each leave a block above that.
    """
    status, data, size = 200, b"", 0
    while size < _MAX_HEADERS_SIZE:
        head = data.lstrip(_BLANK)
        if not b"HTTP/".startswith(head[:5]):
            break
        if end := re.search(_END_OF_HEADERS, head):
            if not (line := re.match(_STATUS_LINE, head)):
                break
            status, data = int(line[1]), head[end.end() :]
        elif chunk := next(chunks, b""):
            data, size = data + chunk, size + len(chunk)
        else:
            if line := re.match(_STATUS_LINE, head):
                status, data = int(line[1]), b""
            break
    return max(status, 200), chain([data] if data else [], chunks)


def _read_error(path: str | None, problem: OSError) -> ReadError:
    return ReadError(f"cannot read {path or 'stdin'}: {problem.strerror}")
