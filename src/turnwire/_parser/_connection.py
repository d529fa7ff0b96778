"""One response body: its status, framing, size limits, diagnosis and lane."""

import re

from .._model._errors import LimitExceeded, StreamError, TruncatedStream, TurnError, event_too_large
from .._model._events import Unknown
from .._util import _json
from ..seam import DONE, Lane
from ..sse import Comment
from ..sse._framer import Framer
from ..sse._interpreter import Interpreter
from ._diagnosis import (
    MAX_BODY_SIZE,
    before_document,
    check_skipped,
    diagnose,
    http_error,
    skipped_error,
    wrong_dialect,
)
from ._lane import Learner, Template
from ._receiver import Receiver

SLICE_SIZE = 32 * 1024
"""A large read goes in slices, so that its copies stay small and an ending stops the work."""

_LF = ord("\n")
_blank_lines = re.compile(rb"\n+")


class Connection:
    """Turns bytes into messages for a `Receiver`, and a fault in them into the turn's failure."""

    __slots__ = (
        "_body", "_first_unknown_event", "_framer", "_interpreter", "_learner", "_receiver",
        "_room", "_status", "allowance", "template",
    )  # fmt: skip

    def __init__(self, receiver: Receiver, http_status: int, lane: Lane | None) -> None:
        limits = receiver.builder.limits
        self._receiver = receiver
        self._status = None if 200 <= http_status < 300 else http_status
        self._framer = Framer(limits.max_event_size)
        self._interpreter = Interpreter()
        self._learner = Learner(lane) if lane else None
        self.template: Template | None = None
        self._room = limits.max_stream_size  # With `allowance`, what the body may still take.
        self.allowance = 0
        """The bytes that `Parser.feed` may give to the template by itself. It is 0 in mid-frame,
        and within both size limits, so one comparison stands for three checks."""
        # Kept until the turn starts, to explain why it never did.
        self._body: bytearray | None = bytearray()
        self._first_unknown_event: Unknown | None = None

    def read(self, data: bytes) -> None:
        builder, framer = self._receiver.builder, self._framer
        room = self._room + self.allowance - len(data)
        if room < 0:
            data = data[:room]
        if self._body is not None:
            self._body += data[: MAX_BODY_SIZE - len(self._body)]
            if self._status is not None or before_document(self._body):
                self._room = room
                framer.clear()
                if room < 0 or len(self._body) == MAX_BODY_SIZE:
                    self.read_eof()
                return
        try:
            for start in range(0, len(data), SLICE_SIZE):
                self._read_frames(framer.feed(data[start : start + SLICE_SIZE]))
                if builder.done or framer.error:
                    break
            if framer.error or room < 0:
                raise framer.error or self._stream_too_large()
        except StreamError as error:
            self._fail(error)
        self.allowance = min(room, builder.limits.max_event_size) if framer.between_frames() else 0
        self._room = room - self.allowance

    def read_message(self, event: str, data: str) -> None:
        """Take a message that the host has framed, or with no `event` a comment."""
        encoded = data.encode("utf-8", "surrogatepass")
        if self._status is not None:
            self.read(encoded + b"\n" if event else b"")
            return
        try:
            self._count_message(event, encoded)
            if event:
                self._deliver(event, data)
            else:
                self._receiver.builder.heartbeat(comment=data)
        except StreamError as error:
            self._fail(error)

    def read_eof(self) -> None:
        receiver, builder = self._receiver, self._receiver.builder
        try:
            is_between_frames = self._status is None and self._read_unfinished_frame()
            if is_between_frames and not builder.done:
                receiver.reader.on_eof()
        except StreamError as error:
            self._fail(error)
            return
        if builder.started or self._status is not None:
            where = "before the turn's ending" if is_between_frames else "inside an event"
            self.abort(TruncatedStream(f"the stream stopped {where}"))
        elif not builder.done:
            body = bytes(self._body or b"")
            builder.fail(diagnose(body, self._first_unknown_event, receiver.reader))

    def abort(self, error: TurnError) -> None:
        if self._status is not None:  # The server's verdict is known, body or no body.
            cause = error.__cause__
            error = http_error(bytes(self._body or b""), self._status, self._receiver.reader)
            error.__cause__ = cause
        self._receiver.builder.fail(error)

    def release(self) -> None:
        """Let go of the buffers, once the turn has ended."""
        self._framer.clear()
        self.template = self._learner = self._body = self._first_unknown_event = None

    def _read_frames(self, frames: bytes) -> None:
        builder = self._receiver.builder
        start, end = 0, len(frames)
        while start < end and not builder.done:
            if frames[start] == _LF and (blank_lines := _blank_lines.match(frames, start)):
                start = blank_lines.end()
                continue
            if self.template is not None:
                start = self.template.run(frames, start, builder.events)
                if start == end or frames[start] == _LF:
                    continue
            # Line by line, since a search for one byte is far faster than one for two.
            stop = frames.index(_LF, start) + 1
            while frames[stop] != _LF:
                stop = frames.index(_LF, stop) + 1
            frame, start = frames[start : stop + 1], stop + 1
            items = self._interpreter.read(frame)
            for item in items:
                if isinstance(item, Comment):
                    builder.heartbeat(comment=item.text)
            if self._interpreter.skipped:
                self._check_skipped(after_data=False)
            if items and not isinstance(item := items[-1], Comment):
                self._deliver(item.event, item.data, frame)
                if self._interpreter.skipped:
                    self._check_skipped(after_data=True)

    def _deliver(self, event: str, data: str, frame: bytes = b"") -> None:
        builder = self._receiver.builder
        self.template = None
        count = len(builder.events)
        draft = self._receiver.read(event, data)
        if self._body is not None:
            self._watch_for_start()
        if draft is not None and self._learner is not None:
            events = builder.events[count:]
            self.template = self._learner.learn(frame, draft, events, self._framer.saw_crlf)

    def _watch_for_start(self) -> None:
        builder = self._receiver.builder
        if builder.started:
            self._body = self._first_unknown_event = None
        elif builder.events and isinstance(event := builder.events[-1], Unknown):
            self._first_unknown_event = self._first_unknown_event or event

    def _check_skipped(self, *, after_data: bool) -> None:
        lines = [line for is_after, line in self._interpreter.skipped if is_after == after_data]
        if lines:
            check_skipped("\n".join(lines), self._receiver.reader)

    def _read_unfinished_frame(self) -> bool:
        """Read a whole last message that lacks its blank line. False if it is not whole."""
        frame = self._framer.unfinished()
        if not frame:
            return True
        is_whole, has_line_end = False, frame.endswith(b"\n")
        for item in self._interpreter.read(frame + b"\n\n"):
            if not isinstance(item, Comment):
                data = item.data.strip()
                is_whole = data == DONE or isinstance(_json.load_or(data, None), dict)
                if is_whole or (item.event == "error" and has_line_end):
                    self._deliver(item.event, item.data)
        lines = "\n".join([line for _, line in self._interpreter.skipped if line != "error:"])
        error = skipped_error(lines, self._receiver.reader)
        if error and (has_line_end or isinstance(error.raw, dict)):
            self._receiver.builder.fail(error)
        return is_whole and not lines

    def _count_message(self, event: str, data: bytes) -> None:
        """Apply the size limits to a message as `sse.encode` would frame it."""
        size = len(data) + len("data: ") * (data.count(b"\n") + 1) + 1
        if event != "message":
            size += len("event: \n") + len(event)
        limit = self._receiver.builder.limits.max_event_size
        if size > limit:
            raise event_too_large(limit)
        self._room, self.allowance = self._room + self.allowance - size - 1, 0
        if self._room < 0:
            raise self._stream_too_large()

    def _stream_too_large(self) -> LimitExceeded:
        limit = self._receiver.builder.limits.max_stream_size
        return LimitExceeded(f"the stream is larger than max_stream_size ({limit} bytes)")

    def _fail(self, error: StreamError) -> None:
        if isinstance(error, TruncatedStream) and self._first_unknown_event:
            error = wrong_dialect(self._first_unknown_event)
        self._receiver.fail(error)
