"""Cutting bytes into whole frames: the only part of decoding that depends on chunking."""

import re
from codecs import BOM_UTF8
from typing import Any

from .._model._errors import LimitExceeded, event_too_large

# These act as soon as their line ends, without waiting for the blank line.
_IMMEDIATE_LINE = re.compile(rb"^(?:retry)?:.*\n", re.MULTILINE)
REPORTED = "\r"
"""Is written over the first byte of such a line once it has been reported, so that it is not
reported again with its frame. No real line can begin with a CR, and the line keeps its size."""
_CONTENT_LINE = re.compile(rb"^(?![\r:]|retry:|id:)[ \t]*\S", re.MULTILINE)
_LF, _CR = b"\n\r"


def as_bytes(data: Any) -> bytes:
    try:
        return memoryview(data).tobytes()
    except TypeError:
        raise TypeError(f"feed() takes bytes, not {type(data).__name__}") from None


class Framer:
    """Takes any piece of a stream and gives back whole frames, with LF line ends."""

    __slots__ = ("_after_cr", "_max_size", "_pending", "_scanned", "_start", "error", "saw_crlf")

    def __init__(self, max_event_size: int, *, may_have_bom: bool = True) -> None:
        self._max_size = max_event_size
        # The first bytes, while they could still be a BOM.
        self._start = b"" if may_have_bom else None
        self._after_cr = False
        self._pending = bytearray()  # The unfinished frame.
        self._scanned = 0  # The start of its unfinished line.
        self.saw_crlf = False
        self.error: LimitExceeded | None = None

    @property
    def is_in_frame(self) -> bool:
        return bool(self._pending) or self._after_cr

    def feed(self, data: bytes) -> bytes:
        """The frames that `data` completes. Sets `error` if an oversized one follows them."""
        if self._start is not None:
            data = self._skip_bom(self._start + data)
        if self._after_cr and data:
            self._after_cr = False
            data = data.removeprefix(b"\n")
        if _CR in data:
            self._after_cr = data[-1] == _CR
            self.saw_crlf = True
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if len(self._pending) + len(data) > self._max_size:
            return self._take_within_limit(data)
        if not self._pending and data[-2:] == b"\n\n":
            return data
        if _LF not in data:  # Within a long line. Searching for one byte is far quicker.
            return self._take(data)
        frames, blank_line, rest = data.rpartition(b"\n\n")
        if not blank_line:
            return self._take(data)
        frames = b"".join((self._pending, frames, blank_line))
        # Usually what is left has no whole line but the event's name, so it needs no search.
        line, line_end, after = rest.partition(b"\n")
        if not line_end or (line[:6] == b"event:" and _LF not in after):
            self._pending, self._scanned = bytearray(rest), len(line) + 1 if line_end else 0
            return frames
        self._pending, self._scanned = bytearray(), 0
        return frames + self._take(rest)

    def unfinished(self) -> bytes:
        """The last frame, if it lacks its blank line and has more than comments and settings."""
        return bytes(self._pending) if _CONTENT_LINE.search(self._pending) else b""

    def clear(self) -> None:
        self._pending.clear()

    def _skip_bom(self, start: bytes) -> bytes:
        if len(start) < len(BOM_UTF8) and BOM_UTF8.startswith(start):
            self._start = start
            return b""
        self._start = None
        return start.removeprefix(BOM_UTF8)

    def _take_within_limit(self, data: bytes) -> bytes:
        # No slice is long enough to hide an oversized event, so the limit trips at the same byte
        # under any chunking.
        frames = []
        position = 0
        while position < len(data):
            room = self._max_size - len(self._pending)
            is_blank_line = data[position] == _LF and self._scanned == len(self._pending)
            if room <= 0 and not is_blank_line:
                self.error = event_too_large(self._max_size)
                self.clear()
                break
            end = position + max(room, 1)
            frames.append(self._take(data[position:end]))
            position = end
        return b"".join(frames)

    def _take(self, data: bytes) -> bytes:
        pending = self._pending
        seen = len(pending)
        pending += data if seen else data.lstrip(b"\n")
        last_line_end = pending.rfind(b"\n", seen) + 1
        if not last_line_end:
            return b""

        frames = b""
        frames_end = pending.rfind(b"\n\n", max(seen - 1, 0), last_line_end) + 2
        if frames_end > 1:
            frames = bytes(memoryview(pending)[:frames_end])
            self._pending = pending = pending[frames_end:]
            self._scanned = 0
            last_line_end -= frames_end
        if last_line_end and _IMMEDIATE_LINE.search(pending, self._scanned, last_line_end):
            frames += self._report_immediate_lines(last_line_end)
        self._scanned = last_line_end
        return frames

    def _report_immediate_lines(self, end: int) -> bytes:
        """The unfinished frame's new comment and retry lines, as a frame of their own."""
        lines = []
        for line in _IMMEDIATE_LINE.finditer(self._pending, self._scanned, end):
            lines.append(line[0])
            self._pending[line.start()] = ord(REPORTED)
        return b"".join(lines) + b"\n"
