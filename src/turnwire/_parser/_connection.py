"""One response body: its status, its framing and its size limits."""

import re
from enum import Enum, auto
from typing import Protocol

from .._model._errors import (
    InvalidJSON,
    LimitExceeded,
    MalformedStream,
    StreamError,
    TruncatedStream,
    TurnError,
    event_too_large,
)
from .._model._values import Cursor, TurnStatus
from .._turn._builder import Stage
from .._turn._draft import Draft
from .._turn._memory import HUGE_PAYLOAD, size_of_events
from .._turn._turn import Turn
from .._util._json import load_or
from ..seam import DONE, Lane, Repeat
from ..sse import Comment, Message
from ..sse._framer import Framer
from ..sse._interpreter import Interpreter
from ..sse._plain_frame import read_plain_frame
from . import _diagnosis
from ._diagnosis import MAX_BODY_SIZE
from ._lane import RepeatLane
from ._reading import Reading

SLICE_SIZE = 32 * 1024
"""A large read goes in slices, so that its copies stay small and an ending stops the work."""

_LF, _CR = b"\n\r"
_NO_ID = "\0"  # No SSE id can hold a NUL, so this shows that a frame had no id line.
_BETWEEN_FRAMES = "the stream stopped before the turn's ending"
_IN_A_FRAME = "the stream stopped inside an event"
_TOO_MANY_EVENTS = "the events of one read take more than max_turn_size: feed smaller pieces"
_blank_lines = re.compile(rb"\n+").match


class Receiver(Protocol):
    """Where a connection's messages go."""

    turn: Turn
    reading: Reading
    """The reading that takes the next message. Any message can replace it."""

    def read(self, event: str, data: str, event_id: str | None) -> Draft | Repeat | None: ...
    def read_document(self, text: str) -> None: ...
    def end_input(self, *, may_reconnect: bool) -> None: ...


class _Content(Enum):
    """What the body has turned out to be."""

    UNKNOWN = auto()  # The turn has not started, so the first bytes are kept for a diagnosis.
    STREAM = auto()
    DOCUMENT = auto()  # JSON, which is kept whole and read at the end of the body.
    HTTP_ERROR = auto()


class _Input(Enum):
    """What becomes of more bytes."""

    OPEN = auto()
    ENDED = auto()  # The body is over, so more bytes are the caller's mistake.
    CLOSED = auto()  # The reading has ended or failed, so more bytes are ignored.


class Connection:
    """Turns bytes into messages for a `Receiver`, and a fault in them into the builder's failure.

    The events gather in the builder. No method returns them.
    """

    __slots__ = (
        "_content", "_event_id", "_framer", "_http_status", "_input", "_is_between_frames", "_kept",
        "_limits", "_message_count", "_receiver", "_room", "lane",
    )  # fmt: skip

    def __init__(self, receiver: Receiver, http_status: int, lane: Lane | None) -> None:
        self._receiver = receiver
        self._http_status = http_status
        self.lane = RepeatLane(lane)
        self._limits = receiver.reading.builder.limits
        self._room = self._limits.max_stream_size  # How many more bytes the body may have.
        self._content = _Content.UNKNOWN if 200 <= http_status < 300 else _Content.HTTP_ERROR
        self._input = _Input.OPEN
        # While this holds, a read that is exactly one frame needs no framer. Most reads are.
        self._is_between_frames = self._content is _Content.UNKNOWN
        self._framer: Framer | None = None
        self._kept = bytearray()
        self._message_count = 0
        self._event_id: str | None = None  # From an id line, until a message takes it.

    @property
    def frame_room(self) -> int:
        """The size of the largest read that could now be taken as one whole frame."""
        if not self._is_between_frames:
            return 0
        return min(self._room - self.lane.size_read(), self._limits.max_event_size)

    def read(self, data: bytes) -> None:
        """Take any piece of the body."""
        lane, size = self.lane, len(data)
        if lane.is_active:
            self._room -= lane.pause()
        try:
            if (
                self._is_between_frames
                and size <= self._room
                and size <= self._limits.max_event_size
                and (plain := read_plain_frame(data))
            ):
                self._room -= size
                event, text = plain
                self._deliver(event, text, data)
                if self._content is _Content.UNKNOWN:
                    self._keep(data)
            elif data and self._takes_input():
                self._read_bytes(data)
        except StreamError as error:
            self._fail(error)
        if lane.is_active or self._receiver.reading.builder.stage is not Stage.OPEN:
            self._after_input()

    def read_message(self, event: str, data: str, event_id: str | None) -> None:
        """Take a message that the host has framed, or with no `event` a comment."""
        if not self._takes_input():
            return
        # Half a surrogate pair is read as its JSON escape would be.
        encoded = data.encode("utf-8", "backslashreplace")
        if self._content is _Content.HTTP_ERROR:
            self.read(encoded + b"\n" if event else b"")
            return
        self._room -= self.lane.pause()
        try:
            self._count_message(event, encoded)
            self._event_id = event_id or self._event_id
            self._deliver(event, data if data.isascii() else encoded.decode(), b"")
        except StreamError as error:
            self._fail(error)
        self._after_input()

    def read_eof(self, *, keep_open: bool) -> None:
        """End the reading or fail it, unless the body was only cut and `keep_open` is set."""
        if self._input is _Input.CLOSED:
            return
        try:
            if self._content is not _Content.HTTP_ERROR:
                if self._input is _Input.OPEN:
                    self._read_rest()
                self._receiver.end_input(may_reconnect=keep_open)
        except StreamError as error:
            self._fail(error)
        builder = self._receiver.reading.builder
        if not builder.done:
            failure = self.final_error(self._explain_end(may_be_cut=keep_open))
            if not (keep_open and isinstance(failure, TruncatedStream)):
                builder.fail(failure)
        self._after_input()

    def final_error(self, error: TurnError) -> TurnError:
        """The error to end with. Under an error status the server's own is known, and wins."""
        if self._content is not _Content.HTTP_ERROR or self._input is _Input.CLOSED:
            return error
        reader = self._receiver.reading.reader
        refusal = _diagnosis.http_error(bytes(self._kept), self._http_status, reader)
        refusal.__cause__ = error.__cause__
        return refusal

    def note_lane_frames(self) -> None:
        """Bring the reading's cursor and memory count up to date with what the lane has taken."""
        if self.lane.frame_count:
            self._message_count += self.lane.hand_over(self._receiver.reading)

    def close(self) -> None:
        """Ignore the rest of the body, and let go of the buffers."""
        if self._input is _Input.CLOSED:
            return
        self.note_lane_frames()
        is_in_document = self._content is _Content.DOCUMENT and self._input is _Input.OPEN
        if is_in_document or (self._framer is not None and self._framer.unfinished()):
            self._receiver.reading.note_cut(_IN_A_FRAME)
        self._input, self._is_between_frames, self._framer = _Input.CLOSED, False, None
        self._kept.clear()
        self.lane.close()

    # Around each read

    def _takes_input(self) -> bool:
        if self._input is _Input.ENDED:
            raise RuntimeError("this body has ended: call reconnect() before feeding the next")
        return self._input is _Input.OPEN

    def _after_input(self) -> None:
        if self._receiver.reading.builder.stage is not Stage.OPEN:
            self.close()
        elif self._is_between_frames and self.lane.is_active:
            self.lane.resume(min(self._room, self._limits.max_event_size))

    # From bytes to frames

    def _read_bytes(self, data: bytes) -> None:
        if (framer := self._framer) is None:
            is_first_read = self._room == self._limits.max_stream_size
            framer = self._framer = Framer(self._limits.max_event_size, may_have_bom=is_first_read)
        self._is_between_frames = False
        self._room -= len(data)
        if self._room < 0:
            data = data[: self._room]
        if self._content is not _Content.STREAM:
            self._keep(data)
        if self._content is _Content.DOCUMENT or self._content is _Content.HTTP_ERROR:
            framer.clear()
            is_error_long_enough = (
                self._content is _Content.HTTP_ERROR and len(self._kept) == MAX_BODY_SIZE
            )
            if self._room < 0 or is_error_long_enough:
                raise self._stream_too_large()
            return
        if len(data) <= SLICE_SIZE:
            self._read_frames(framer.feed(data), framer)
        else:
            self._read_slices(data, framer)
        if framer.error or self._room < 0:
            raise framer.error or self._stream_too_large()
        self._is_between_frames = self._content is _Content.STREAM and not framer.is_in_frame

    def _read_slices(self, data: bytes, framer: Framer) -> None:
        """All the events of one read are held until it returns, so their memory has a bound too."""
        held = 0
        for start in range(0, len(data), SLICE_SIZE):
            events = self._receiver.reading.builder.events
            event_count, frames = len(events), framer.feed(data[start : start + SLICE_SIZE])
            self._read_frames(frames, framer)
            if framer.error or self._receiver.reading.builder.done:
                break
            if len(data) > HUGE_PAYLOAD:
                held += size_of_events(events[event_count:], frames)
                if held > self._limits.max_turn_size:
                    raise LimitExceeded(_TOO_MANY_EVENTS)

    def _keep(self, data: bytes) -> None:
        """Keep the start of a body that is not known to be a stream, or all of a document."""
        size = 0 if self._content is _Content.DOCUMENT else MAX_BODY_SIZE - len(self._kept)
        self._kept += data[:size]
        if self._content is _Content.UNKNOWN and _diagnosis.is_document(self._kept):
            self._content = _Content.DOCUMENT
        if self._content is _Content.DOCUMENT:
            limit = self._limits.max_event_size
            self._kept += memoryview(data)[size : size + limit + 1]
            if len(self._kept) > limit:
                raise event_too_large(limit)

    def _read_frames(self, frames: bytes, framer: Framer) -> None:
        lane, start = self.lane, 0
        lane.has_crlf |= framer.saw_crlf
        while start < len(frames) and not (builder := self._receiver.reading.builder).done:
            if lane.is_active and (stop := lane.read_run(frames, start, builder.events)) > start:
                start = stop
            elif frames[start] == _LF and (blank_lines := _blank_lines(frames, start)):
                start = blank_lines.end()
            else:
                # Line by line, since a search for one byte is far faster than one for two.
                stop = frames.index(_LF, start) + 1
                while frames[stop] != _LF:
                    stop = frames.index(_LF, stop) + 1
                frame, start = frames[start : stop + 1], stop + 1
                # The framer has marked the lines that it reported early with a CR.
                if _CR not in frame and (plain := read_plain_frame(frame)):
                    self._deliver(*plain, frame)
                else:
                    self._read_any_frame(frame)

    # From frames to messages

    def _read_any_frame(self, frame: bytes) -> None:
        interpreter = Interpreter(_NO_ID)
        items = interpreter.read(frame)
        if interpreter.last_event_id != _NO_ID:
            self._event_id = interpreter.last_event_id
        for item in items:
            if isinstance(item, Comment):
                self._receiver.reading.builder.heartbeat(comment=item.text)
        self._check_skipped(interpreter, after_data=False)
        if items and isinstance(message := items[-1], Message):
            self._deliver(message.event, message.data, frame)
            self._check_skipped(interpreter, after_data=True)
        elif self._event_id is not None:  # The id is for the next message, which must be read.
            self.note_lane_frames()
            self.lane.forget()

    def _check_skipped(self, interpreter: Interpreter, *, after_data: bool) -> None:
        if interpreter.skipped and (
            lines := [line for is_after, line in interpreter.skipped if is_after == after_data]
        ):
            reader, has_started = self._receiver.reading.reader, self._content is _Content.STREAM
            _diagnosis.check_skipped("\n".join(lines), reader, has_started=has_started)

    def _deliver(self, event: str, data: str, frame: bytes) -> None:
        """Pass on one message, or with no `event` a comment.

        `frame` is for the lane to learn: as it was sent, or with LF from the framer, or empty.
        """
        receiver, lane = self._receiver, self.lane
        if not event:
            receiver.reading.builder.heartbeat(comment=data)
            return
        if lane.frame_count:
            self._message_count += lane.hand_over(receiver.reading)
        self._message_count += 1
        event_id, self._event_id = self._event_id, None
        # SSE keeps spaces after an event's name, but no server means anything by them.
        promise = receiver.read(event.rstrip(" \t") or "message", data, event_id)
        if self._content is _Content.UNKNOWN and receiver.reading.builder.started:
            self._content = _Content.STREAM
            self._kept.clear()
        if promise is not None:
            lane.learn(frame, promise, receiver.reading)
        elif lane.is_active:
            lane.forget()
        lane.earlier_frame = frame

    def _count_message(self, event: str, data: bytes) -> None:
        """Apply the size limits to a message as `sse.encode` would frame it."""
        size = len(data) + len("data: ") * (data.count(b"\n") + 1) + 1
        if event != "message":
            size += len("event: \n") + len(event)
        if size > self._limits.max_event_size:
            raise event_too_large(self._limits.max_event_size)
        self._room -= size + 1
        if self._room < 0:
            raise self._stream_too_large()

    # The end of the body

    def _read_rest(self) -> None:
        self._room -= self.lane.pause()
        self.note_lane_frames()
        framer, self._framer = self._framer, None
        self._input, self._is_between_frames = _Input.ENDED, False
        if self._content is _Content.DOCUMENT:
            self._read_document()
        elif framer is not None and (frame := framer.unfinished()):
            self._read_unfinished_frame(frame)

    def _read_document(self) -> None:
        text = _diagnosis.text_of(bytes(self._kept))
        try:
            self._receiver.read_document(text)
        except TruncatedStream as truncation:
            self._receiver.reading.note_cut(truncation.message)
        except MalformedStream:
            reading = self._receiver.reading
            # An error can have a closing marker after it, which makes the body invalid JSON.
            error = not reading.builder.started and _diagnosis.json_error(text, reading.reader)
            if not error:
                raise
            reading.builder.fail(error)
        if self._receiver.reading.builder.started:
            self._content = _Content.STREAM

    def _read_unfinished_frame(self, frame: bytes) -> None:
        """A last message that lacks its blank line counts if it is whole."""
        interpreter = Interpreter(_NO_ID)
        is_whole, has_line_end = False, frame.endswith(b"\n")
        for item in interpreter.read(frame + b"\n\n"):
            if isinstance(item, Message):
                data = item.data.strip()
                is_whole = data == DONE or isinstance(load_or(data, None), dict)
                if is_whole or (item.event.strip() == "error" and has_line_end):
                    self._deliver_held_back(item)
        reading = self._receiver.reading
        lines = "\n".join([line for _, line in interpreter.skipped if line != "error:"])
        error = _diagnosis.skipped_error(lines, reading.reader)
        if error and (has_line_end or isinstance(error.raw, dict)):
            reading.builder.fail(error)
        elif lines or not is_whole:
            reading.note_cut(_IN_A_FRAME)

    def _deliver_held_back(self, message: Message) -> None:
        reading = self._receiver.reading
        before = reading.position.cursor()
        self._event_id = self._event_id if message.id == _NO_ID else message.id
        self._deliver(message.event, message.data, b"")
        if self._receiver.reading is not reading:  # The message began another response.
            reading, before = self._receiver.reading, Cursor()
        reading.position.hold_back(message.event.rstrip(" \t"), message.data, before)

    def _explain_end(self, *, may_be_cut: bool) -> TurnError:
        """Why the turn has not ended, though the body has."""
        reading = self._receiver.reading
        if self._content is _Content.STREAM or (
            self._content is _Content.DOCUMENT and reading.cut_reason
        ):
            return TruncatedStream(reading.cut_reason or _BETWEEN_FRAMES)
        error = _diagnosis.diagnose(bytes(self._kept), reading.reader, may_be_cut=may_be_cut)
        had_earlier_body = self._receiver.turn.status is not TurnStatus.PENDING
        if isinstance(error, TruncatedStream) and had_earlier_body:
            return TruncatedStream("the stream stopped, and the next brought no event")
        return error

    # Faults

    def _stream_too_large(self) -> LimitExceeded:
        limit = self._limits.max_stream_size
        return LimitExceeded(f"the stream is larger than max_stream_size ({limit} bytes)")

    def _fail(self, error: StreamError) -> None:
        builder = self._receiver.reading.builder
        if isinstance(error, InvalidJSON):
            error = MalformedStream(
                f"event {self._message_count} of the stream has {error.message}"
            )
        elif isinstance(error, TruncatedStream) and builder.first_unknown:
            error = _diagnosis.wrong_dialect(builder.first_unknown)
        # The stack frames that raised it would keep their payloads alive.
        error.__traceback__ = error.__context__ = None
        builder.fail(self.final_error(error))
