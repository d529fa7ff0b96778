"""One response body: its status, framing, size limits, diagnosis and lane."""

import re

from .._model._errors import (
    InvalidJSON,
    LimitExceeded,
    MalformedStream,
    StreamError,
    TruncatedStream,
    TurnError,
    event_too_large,
)
from .._model._values import TurnStatus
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
    json_error,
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
        "_body", "_count", "_framer", "_interpreter", "_is_document", "_learner", "_receiver",
        "_room", "_status", "allowance", "has_ended", "template",
    )  # fmt: skip

    def __init__(
        self, receiver: Receiver, http_status: int, lane: Lane | None, event_id: str = ""
    ) -> None:
        limits = receiver.builder.limits
        self._receiver = receiver
        self._status = None if 200 <= http_status < 300 else http_status
        self._framer = Framer(limits.max_event_size)
        self._interpreter = Interpreter(event_id)
        self._learner = Learner(lane) if lane else None
        self.template: Template | None = None
        self._room = limits.max_stream_size  # With `allowance`, what the body may still take.
        self.allowance = 0
        """The bytes that `Parser.feed` may give to the template by itself. It is 0 in mid-frame,
        and within both size limits, so one comparison stands for three checks."""
        self._count = 0  # Of messages, to say where a fault is.
        self.has_ended = self._is_document = False
        # Kept until the turn starts, to explain why it never did.
        self._body: bytearray | None = bytearray()

    def read(self, data: bytes) -> None:
        receiver, framer = self._receiver, self._framer
        room = self._room + self.allowance - len(data)
        if room < 0:
            data = data[:room]
        try:
            if self._body is not None and self._keep_body(self._body, data, is_last=room < 0):
                self._room = room
                return
            for start in range(0, len(data), SLICE_SIZE):
                self._read_frames(framer.feed(data[start : start + SLICE_SIZE]))
                if receiver.builder.done or framer.error:
                    break
            if framer.error or room < 0:
                raise framer.error or self._stream_too_large()
        except StreamError as error:
            self._fail(error)
        limit = receiver.builder.limits.max_event_size
        self.allowance = min(room, limit) if framer.between_frames() else 0
        self._room = room - self.allowance

    def read_message(self, event: str, data: str, event_id: str) -> None:
        """Take a message that the host has framed, or with no `event` a comment."""
        try:
            encoded = data.encode()
        except UnicodeEncodeError:  # Half a surrogate pair is read as its JSON escape would be.
            encoded = data.encode("utf-8", "backslashreplace")
            data = encoded.decode()
        if self._status is not None:
            self.read(encoded + b"\n" if event else b"")
            return
        try:
            self._count_message(event, encoded)
            if event:
                self.count_lane_frames()
                self._deliver(event, data, event_id or self._receiver.event_id)
            else:
                self._receiver.builder.heartbeat(comment=data)
        except StreamError as error:
            self._fail(error)

    def read_eof(self, *, keep_open: bool) -> None:
        """End the turn, unless the body was only cut and `keep_open` is set."""
        receiver = self._receiver
        try:
            if not self.has_ended and self._status is None:
                self._read_rest()
            if not (receiver.builder.done or receiver.cut or self._status):
                (receiver.reader.on_drop if keep_open else receiver.reader.on_eof)()
        except StreamError as error:
            self._fail(error)
        if not receiver.builder.done:
            failure = self._explain_eof(may_be_cut=keep_open)
            if self._status or not (keep_open and isinstance(failure, TruncatedStream)):
                self.abort(failure)

    def abort(self, error: TurnError) -> None:
        if self._status is not None:  # The server's verdict is known, body or no body.
            cause = error.__cause__
            error = http_error(bytes(self._body or b""), self._status, self._receiver.reader)
            error.__cause__ = cause
        self._receiver.builder.fail(error)

    def close(self) -> None:
        """Let go of the buffers, for the ending or the next connection."""
        self.count_lane_frames()
        if self._framer.unfinished() or (self._is_document and not self.has_ended):
            self._receiver.cut = TruncatedStream("the stream stopped inside an event")
        self._framer.clear()
        self.template = self._learner = self._body = None

    def count_lane_frames(self) -> None:
        """Move the cursor over the frames that took the lane, which only notes the last."""
        template = self.template
        if template is not None and template.count:
            frame = template.last_frame
            self._count, template.count = self._count + template.count, 0
            if b"id:" in frame:
                self._interpreter.read(frame.replace(b"\r", b""))
                self._receiver.event_id = self._interpreter.last_event_id
            if b'"sequence_number"' in frame:
                self._receiver.reader._sequence_number = frame

    def _keep_body(self, body: bytearray, data: bytes, *, is_last: bool) -> bool:
        """Keep the start of the body. Say whether it is no event stream: an error, or JSON."""
        kept = 0 if self._is_document else MAX_BODY_SIZE - len(body)
        body += data[:kept]
        if self._status is not None:
            if is_last or len(body) == MAX_BODY_SIZE:
                self.read_eof(keep_open=False)
            return True
        if not self._is_document and not before_document(body):
            return False
        self._is_document = True
        self._framer.clear()
        limit = self._receiver.builder.limits.max_event_size
        body += memoryview(data)[kept : kept + limit + 1]
        if len(body) > limit:
            raise event_too_large(limit)
        if is_last:
            raise self._stream_too_large()
        return True

    def _read_rest(self) -> None:
        self.count_lane_frames()
        self.has_ended, self.template = True, None
        if not self._is_document:
            self._read_unfinished_frame()
            return
        receiver, body = self._receiver, self._body or b""
        start = before_document(body)
        text = str(body[start.end() if start else 0 :], "utf-8", "replace")
        try:
            receiver.read_document(text)
        except TruncatedStream as cut:
            receiver.cut = cut
        except MalformedStream:
            # An error can have a closing marker after it.
            if receiver.builder.started or not (error := json_error(text, receiver.reader)):
                raise
            receiver.builder.fail(error)
        if receiver.builder.started:
            self._body = None

    def _explain_eof(self, *, may_be_cut: bool) -> TurnError:
        receiver = self._receiver
        if self._body is None or (receiver.cut and self._is_document):
            return receiver.cut or TruncatedStream("the stream stopped before the turn's ending")
        error = diagnose(bytes(self._body), receiver.reader, may_be_cut=may_be_cut)
        if isinstance(error, TruncatedStream) and receiver.turn.status is not TurnStatus.PENDING:
            return TruncatedStream("the stream stopped, and the next brought no event")
        return error

    def _read_frames(self, frames: bytes) -> None:
        receiver = self._receiver
        start, end = 0, len(frames)
        while start < end and not (builder := receiver.builder).done:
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
            self.count_lane_frames()
            items = self._interpreter.read(frame)
            for item in items:
                if isinstance(item, Comment):
                    builder.heartbeat(comment=item.text)
            if self._interpreter.skipped:
                self._check_skipped(after_data=False)
            if items and not isinstance(item := items[-1], Comment):
                self._deliver(item.event, item.data, item.id, frame)
                if self._interpreter.skipped:
                    self._check_skipped(after_data=True)

    def _deliver(self, event: str, data: str, event_id: str, frame: bytes = b"") -> None:
        builder = self._receiver.builder
        self.template = None
        self._count += 1
        count = len(builder.events)
        draft = self._receiver.read(event, data, event_id)
        if self._body is not None and self._receiver.builder.started:
            self._body = None
        if draft is not None and self._learner is not None:
            events = builder.events[count:]
            self.template = self._learner.learn(frame, draft, events, self._framer.saw_crlf)

    def _check_skipped(self, *, after_data: bool) -> None:
        lines = [line for is_after, line in self._interpreter.skipped if is_after == after_data]
        if lines:
            check_skipped("\n".join(lines), self._receiver.reader, has_started=self._body is None)

    def _read_unfinished_frame(self) -> None:
        """A last message that lacks its blank line counts if it is whole."""
        receiver, frame = self._receiver, self._framer.unfinished()
        if not frame:
            return
        self._framer.clear()
        is_whole, has_line_end = False, frame.endswith(b"\n")
        for item in self._interpreter.read(frame + b"\n\n"):
            if not isinstance(item, Comment):
                data = item.data.strip()
                is_whole = data == DONE or isinstance(_json.load_or(data, None), dict)
                if is_whole or (item.event == "error" and has_line_end):
                    receiver.read_unfinished(item.event, item.data, item.id)
                    self._body = None if receiver.builder.started else self._body
        lines = "\n".join([line for _, line in self._interpreter.skipped if line != "error:"])
        error = skipped_error(lines, receiver.reader)
        if error and (has_line_end or isinstance(error.raw, dict)):
            receiver.builder.fail(error)
        elif lines or not is_whole:
            receiver.cut = TruncatedStream("the stream stopped inside an event")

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
        if isinstance(error, InvalidJSON):
            error = MalformedStream(f"event {self._count} of the stream has {error.message}")
        elif isinstance(error, TruncatedStream) and (
            unknown := self._receiver.builder._first_unknown
        ):
            error = wrong_dialect(unknown)
        self._receiver.fail(error)
