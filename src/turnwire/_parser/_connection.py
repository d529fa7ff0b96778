"""One response body: its status, framing, size limits and lane."""

import re
from collections.abc import Callable

from .._model._errors import (
    InvalidJSON,
    LimitExceeded,
    MalformedStream,
    StreamError,
    TruncatedStream,
    TurnError,
    event_too_large,
)
from .._model._events import AnyDelta, Event
from .._util._json import load_or
from ..seam import DONE, Lane
from ..sse import Comment
from ..sse._framer import Framer
from ..sse._interpreter import Interpreter
from ._body_start import BodyStart
from ._diagnosis import check_skipped, skipped_error, wrong_dialect
from ._lane import Learner, Template
from ._receiver import Receiver

SLICE_SIZE = 32 * 1024
"""A large read goes in slices, so that its copies stay small and an ending stops the work."""

_MAX_KEPT_RUN = 2048  # Finding the last frame of a shorter run can wait until it is needed.
_LF, _CR = b"\n\r"
_BETWEEN_FRAMES = "the stream stopped before the turn's ending"
_IN_A_FRAME = "the stream stopped inside an event"
_ENDED = "this body has ended: call reconnect() before feeding the next"
_blank_lines = re.compile(rb"\n+")


class Connection:
    """Turns bytes into messages for a `Receiver`, and a fault in them into the turn's failure."""

    __slots__ = (
        "_body", "_count", "_event_id", "_framer", "_has_ended", "_has_started", "_last_frame",
        "_learner", "_receiver", "_room", "_saw_crlf", "allowance", "lane_count", "lane_frame",
        "template",
    )  # fmt: skip

    def __init__(
        self, receiver: Receiver, http_status: int, lane: Lane | None, event_id: str = ""
    ) -> None:
        self._receiver = receiver
        self._event_id = event_id
        self._has_started = self._has_ended = self._saw_crlf = False
        self._count = self.lane_count = 0  # Of messages, to say where a fault is.
        self._last_frame = self.lane_frame = b""
        self._learner = Learner(lane) if lane else None
        self.template: Template | None = None
        # Most reads are whole frames of a good stream, which need neither of these.
        self._framer: Framer | None = None
        self._body = None if 200 <= http_status < 300 else BodyStart(receiver, http_status)
        limits = receiver.builder.limits
        self.allowance = 0 if self._body else min(limits.max_event_size, limits.max_stream_size)
        """The bytes that may be read as a whole frame, with no framer. It is 0 in mid-frame, and
        within both size limits, so one comparison stands for three checks."""
        self._room = limits.max_stream_size - self.allowance

    def read(self, data: bytes) -> list[Event]:
        receiver = self._receiver
        try:
            if len(data) <= self.allowance and self._read_plain_frame(data):
                self.allowance -= len(data)
                if not self._has_started:
                    self._body = self._body or BodyStart(receiver)
                    self._body.keep(data)
            elif receiver.builder.done or not data:
                return []
            else:
                self._read_bytes(data)
        except StreamError as error:
            self._end_with_fault(error)
        if receiver.builder.done:
            self.close()
        return receiver.take_events()

    def pass_to_replay(self, delta: AnyDelta, withhold: Callable[[str], bool]) -> list[Event]:
        """Give a replay the delta of a frame that took the lane."""
        if withhold(delta.text):
            return []
        self.template = None  # The replay may now take over, with other indexes.
        self._receiver.builder.events.append(delta)
        return self._take_events()

    def read_message(self, event: str, data: str, event_id: str) -> list[Event]:
        """Take a message that the host has framed, or with no `event` a comment."""
        if self._receiver.builder.done:
            return []
        if self._has_ended:
            raise RuntimeError(_ENDED)
        try:
            encoded = data.encode()
        except UnicodeEncodeError:  # Half a surrogate pair is read as its JSON escape would be.
            encoded = data.encode("utf-8", "backslashreplace")
            data = encoded.decode()
        if self._body is not None and self._body.error_status is not None:
            return self.read(encoded + b"\n" if event else b"")
        try:
            self._count_message(event, encoded)
            if event:
                self.note_lane_frame()
                self._event_id = event_id or self._event_id
                self._deliver(event, data, b"")
            else:
                self._receiver.builder.heartbeat(comment=data)
        except StreamError as error:
            self._end_with_fault(error)
        return self._take_events()

    def read_eof(self, *, keep_open: bool) -> list[Event]:
        """End the turn, unless the body was only cut and `keep_open` is set."""
        receiver, body = self._receiver, self._body
        if receiver.builder.done:
            return []
        if body is not None and body.error_status is not None:
            return self.abort(TruncatedStream("the body ended"))
        try:
            if not self._has_ended:
                self._read_rest()
            receiver.end_input(may_reconnect=keep_open)
        except StreamError as error:
            self._end_with_fault(error)
        if not receiver.builder.done:
            failure: TurnError
            if self._has_started:
                failure = TruncatedStream(receiver.truncation or _BETWEEN_FRAMES)
            else:
                failure = (body or BodyStart(receiver)).explain_end(may_be_cut=keep_open)
            if not (keep_open and isinstance(failure, TruncatedStream)):
                self._end_with(failure)
        return self._take_events()

    def abort(self, error: TurnError) -> list[Event]:
        self._end_with(error)
        return self._take_events()

    def close(self) -> None:
        """Let go of the buffers, for the ending or the next connection."""
        self.note_lane_frame()
        is_in_document = self._body is not None and self._body.is_document and not self._has_ended
        if is_in_document or (self._framer is not None and self._framer.unfinished()):
            self._receiver.truncation = _IN_A_FRAME
        self.template = self._learner = self._body = self._framer = None
        self.allowance, self._last_frame = 0, b""

    def note_lane_frame(self) -> None:
        """Move the cursor to the last frame that took the lane, which only kept that frame."""
        frame, self.lane_frame = self.lane_frame, b""
        if not frame or self._learner is None:
            return
        if self._learner.has_ids:
            interpreter = Interpreter(self._event_id)
            interpreter.read(frame.replace(b"\r", b""))
            self._event_id = interpreter.last_event_id
        self._receiver.keeper.event_id = self._event_id
        if self._learner.has_numbers:
            self._receiver.keeper.note_lane_frames(frame)

    def _read_plain_frame(self, frame: bytes) -> bool:
        """Read one comment, or one `data` line after an `event` line or not. False for any other.

        Nearly all frames are such, and this takes a quarter of the framer and interpreter's time.
        """
        if _CR in frame:
            if frame[-3:] != b"\n\r\n":
                return False
            frame, self._saw_crlf = b"\n".join(frame.splitlines()) + b"\n", True
        line, _, rest = frame.partition(b"\n")
        event = "message"
        if rest != b"\n":
            if (name := line.removeprefix(b"event: ")) == line:
                return False
            line, _, rest = rest.partition(b"\n")
            if rest != b"\n":
                return False
            event = name.decode("utf-8", "replace") or event
        if (data := line.removeprefix(b"data: ")) != line:
            self._deliver(event, data.decode("utf-8", "replace"), frame)
        elif frame[:2] == b": ":
            self._receiver.builder.heartbeat(comment=line[2:].decode("utf-8", "replace"))
        else:
            return False
        return True

    def _deliver(self, event: str, data: str, frame: bytes) -> None:
        receiver = self._receiver
        if self.lane_frame:
            self.note_lane_frame()
        self._count += 1
        older, self.template = self.template, None
        events = receiver.builder.events  # A replay gives the builder a new list, and spares this.
        event_count = len(events)
        promise = receiver.read(event, data, self._event_id)
        if not self._has_started and receiver.builder.started:
            self._has_started, self._body = True, None
        if promise is not None and self._learner is not None:
            self.template = self._learner.learn(
                frame, self._last_frame, promise, events[event_count:], older, self.lane_count,
                self._saw_crlf, receiver.reader._is_numbered,
            )  # fmt: skip
            if receiver.replay is not None and self.template is not None:
                self.template.withhold = receiver.replay.withholder(self.template.index)
        self._last_frame = frame

    def _read_bytes(self, data: bytes) -> None:
        receiver = self._receiver
        if self._has_ended:
            raise RuntimeError(_ENDED)
        if (framer := self._framer) is None:
            limit = receiver.builder.limits.max_event_size
            is_first_read = not (self._count or self._body)  # A comment is kept, but not counted.
            framer = self._framer = Framer(limit, may_have_bom=is_first_read)
        self._room = room = self._room + self.allowance - len(data)
        self.allowance = 0
        if room < 0:
            data = data[:room]
        if not self._has_started:
            body = self._body = self._body or BodyStart(receiver)
            if not body.keep(data):
                framer.clear()
                if room < 0 or body.is_full:
                    self._end_with(self._stream_too_large())
                return
        if len(data) <= SLICE_SIZE:
            self._read_frames(framer.feed(data), framer)
        else:
            for start in range(0, len(data), SLICE_SIZE):
                self._read_frames(framer.feed(data[start : start + SLICE_SIZE]), framer)
                if receiver.builder.done or framer.error:
                    break
        if framer.error or room < 0:
            raise framer.error or self._stream_too_large()
        if data[-1:] == b"\n" and self._has_started and not framer.is_in_frame:
            self.allowance = min(room, receiver.builder.limits.max_event_size)
            self._room -= self.allowance

    def _read_frames(self, frames: bytes, framer: Framer) -> None:
        receiver, start, end = self._receiver, 0, len(frames)
        if framer.saw_crlf:
            self._saw_crlf = True
        while start < end and not receiver.builder.done:
            template, count = self.template, 0
            while template is not None and not count:
                stop, count = template.run(frames, start, receiver.builder.events)
                template = template.older
            if count:
                self.lane_count += count
                if stop - start > _MAX_KEPT_RUN:
                    start = frames.rfind(b"\n\n", start, stop - 2) + 1 or start
                self.lane_frame = frames[start:stop]
            elif frames[start] == _LF and (blank_lines := _blank_lines.match(frames, start)):
                stop = blank_lines.end()
            else:
                # Line by line, since a search for one byte is far faster than one for two.
                stop = frames.index(_LF, start) + 1
                while frames[stop] != _LF:
                    stop = frames.index(_LF, stop) + 1
                stop += 1
                frame = frames[start:stop]
                if _CR in frame or not self._read_plain_frame(frame):
                    self._read_any_frame(frame)
            start = stop

    def _read_any_frame(self, frame: bytes) -> None:
        self.note_lane_frame()
        interpreter = Interpreter(self._event_id)
        items = interpreter.read(frame)
        self._event_id = interpreter.last_event_id
        for item in items:
            if isinstance(item, Comment):
                self._receiver.builder.heartbeat(comment=item.text)
        self._check_skipped(interpreter, after_data=False)
        if items and not isinstance(message := items[-1], Comment):
            self._deliver(message.event, message.data, frame)
            self._check_skipped(interpreter, after_data=True)

    def _check_skipped(self, interpreter: Interpreter, *, after_data: bool) -> None:
        if interpreter.skipped and (
            lines := [line for is_after, line in interpreter.skipped if is_after == after_data]
        ):
            check_skipped("\n".join(lines), self._receiver.reader, has_started=self._has_started)

    def _read_rest(self) -> None:
        self.note_lane_frame()
        self._has_ended, self.allowance = True, 0
        try:
            if self._body is not None and self._body.is_document:
                self._body.read_document()
                self._has_started = self._receiver.builder.started
            elif self._framer is not None and (frame := self._framer.unfinished()):
                self._read_unfinished_frame(frame)
        finally:
            self._framer = None

    def _read_unfinished_frame(self, frame: bytes) -> None:
        """A last message that lacks its blank line counts if it is whole."""
        receiver, interpreter = self._receiver, Interpreter(self._event_id)
        is_whole, has_line_end = False, frame.endswith(b"\n")
        for item in interpreter.read(frame + b"\n\n"):
            if not isinstance(item, Comment):
                data = item.data.strip()
                is_whole = data == DONE or isinstance(load_or(data, None), dict)
                if is_whole or (item.event == "error" and has_line_end):
                    receiver.read_unfinished(item.event, item.data, item.id)
                    self._has_started = receiver.builder.started
        lines = "\n".join([line for _, line in interpreter.skipped if line != "error:"])
        error = skipped_error(lines, receiver.reader)
        if error and (has_line_end or isinstance(error.raw, dict)):
            self._end_with(error)
        elif lines or not is_whole:
            receiver.truncation = _IN_A_FRAME

    def _count_message(self, event: str, data: bytes) -> None:
        """Apply the size limits to a message as `sse.encode` would frame it."""
        size = len(data) + len("data: ") * (data.count(b"\n") + 1) + 1
        if event != "message":
            size += len("event: \n") + len(event)
        limit = self._receiver.builder.limits.max_event_size
        if size > limit:
            raise event_too_large(limit)
        room = self._room + self.allowance - size - 1
        if room < 0:
            raise self._stream_too_large()
        self.allowance = min(self.allowance, room)
        self._room = room - self.allowance

    def _stream_too_large(self) -> LimitExceeded:
        limit = self._receiver.builder.limits.max_stream_size
        return LimitExceeded(f"the stream is larger than max_stream_size ({limit} bytes)")

    def _end_with_fault(self, error: StreamError) -> None:
        unknown = self._receiver.builder._first_unknown
        if isinstance(error, InvalidJSON):
            number = self._count + self.lane_count
            error = MalformedStream(f"event {number} of the stream has {error.message}")
        elif isinstance(error, TruncatedStream) and unknown:
            error = wrong_dialect(unknown)
        # The stack frames that raised it would keep their payloads alive.
        error.__traceback__ = error.__context__ = None
        self._end_with(error)

    def _end_with(self, error: TurnError) -> None:
        """Under an error status the server's verdict is known, body or no body."""
        if self._body is not None and self._body.error_status is not None:
            cause, error = error.__cause__, self._body.as_http_error(self._body.error_status)
            error.__cause__ = cause
        self._receiver.builder.fail(error)

    def _take_events(self) -> list[Event]:
        if self._receiver.builder.done:
            self.close()
        return self._receiver.take_events()
