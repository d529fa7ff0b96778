"""Joins framing, a dialect's reader, the builder and the repeat lane."""

import re
from typing import Protocol, TypedDict, Unpack

from .._model._errors import (
    LimitExceeded,
    Restarted,
    StreamError,
    TruncatedStream,
    TurnError,
    aborted_by,
    event_too_large,
)
from .._model._events import Delta, Event, Unknown
from .._model._values import Limits
from .._turn._builder import TurnBuilder
from .._turn._turn import Turn
from .._util import _json
from ..seam import DONE, Dialect
from ..sse import Comment
from ..sse._framer import Framer, as_bytes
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
from ._lane import Inlet, Learner

# A large read goes in slices, so that its copies stay small and an ending stops the work at once.
_SLICE_SIZE = 32 * 1024
_DEFAULT_LIMITS = Limits()
_LF = ord("\n")
_blank_lines = re.compile(rb"\n+")


class MessageLike(Protocol):
    @property
    def event(self) -> str: ...
    @property
    def data(self) -> str: ...


class ParserOptions(TypedDict, total=False):
    """The keyword arguments of `Parser`, for annotating a function that passes them on."""

    limits: Limits
    strict: bool
    http_status: int
    lane: bool


class Parser(Inlet):
    """Reads one turn. Call `feed` as bytes arrive, then `feed_eof`, and look at `turn`.

    No input makes it raise: a broken stream ends in `TurnFailed`. With `strict`, so does any
    departure from the protocol. With an `http_status` outside 2xx, the body is read as an error.
    `lane=False` turns off the repeat lane, which changes nothing but the speed.
    """

    __slots__ = (
        "_body",
        "_builder",
        "_dialect",
        "_framer",
        "_http_error_status",
        "_interpreter",
        "_learner",
        "_reader",
        "_room",
        "_stranger",
        "_turn",
    )

    def __init__(
        self,
        dialect: Dialect,
        *,
        limits: Limits = _DEFAULT_LIMITS,
        strict: bool = False,
        http_status: int = 200,
        lane: bool = True,
    ) -> None:
        if not isinstance(dialect, Dialect):
            raise TypeError(f"expected an instance of a dialect class, not {dialect!r}")
        self._builder = TurnBuilder(
            limits, strict=strict, advice_if_interrupted=dialect.advice_if_interrupted
        )
        self._dialect = dialect
        self._reader = dialect.reader(self._builder)
        self._turn = Turn(self._builder.turn._state, self._reader.raw)
        self._framer = Framer(limits.max_event_size)
        self._interpreter = Interpreter()
        self._learner = Learner(dialect.lane) if lane and dialect.lane else None
        self._skeleton = None
        # The stream may still take `_room + _allowance` bytes.
        self._room = limits.max_stream_size
        self._allowance = 0
        self._http_error_status = None if 200 <= http_status < 300 else http_status
        # Until the turn starts, the first bytes and the first unknown event, to explain a failure.
        self._body: bytearray | None = bytearray()
        self._stranger: Unknown | None = None

    @property
    def turn(self) -> Turn:
        """The state after all input so far. It can be ahead of the event in hand."""
        return self._turn

    @property
    def done(self) -> bool:
        """Whether the ending has been returned. Further input is ignored."""
        return self._builder.done

    def feed_message(self, message: MessageLike | Comment) -> list[Event]:
        """Read a message that the host has framed: anything with `event` and `data` strings."""
        if isinstance(message, Comment):
            event, data = "", message.text
        else:
            event, data = message.event or "message", message.data
        if not isinstance(event, str) or not isinstance(data, str):
            raise TypeError("a message's event and data must be str")
        if self._builder.done:
            return []
        encoded = data.encode("utf-8", "surrogatepass")
        if self._http_error_status is not None:
            return self._read(encoded + b"\n" if event else b"")
        self._skeleton = None
        try:
            self._count_message(event, encoded)
            if event:
                self._read_message(event, data)
            else:
                self._builder.heartbeat(comment=data)
        except StreamError as error:
            self._fail(error)
        return self._take_events()

    def feed_eof(self) -> list[Event]:
        """Say that the body has ended, and return the last events. Repeatable."""
        builder = self._builder
        if builder.done:
            return []
        if self._http_error_status is not None:
            return self.abort(TruncatedStream("the body ended"))
        try:
            between_frames = self._read_unfinished_frame()
            if between_frames and not builder.done:
                self._reader.on_eof()
        except StreamError as error:
            self._fail(error)
        else:
            if builder.started:
                where = "before the turn's ending" if between_frames else "inside an event"
                builder.fail(TruncatedStream(f"the stream stopped {where}"))
            elif not builder.done:
                self._note_stranger()
                builder.fail(diagnose(bytes(self._body or b""), self._stranger, self._reader))
        return self._take_events()

    def abort(self, error: BaseException | None = None) -> list[Event]:
        """End the turn as interrupted, unless it has ended, and return the last events.

        An `error` that is not a `TurnError` becomes the `__cause__` of an `Aborted`.
        """
        if self._builder.done:
            return []
        failure = error if isinstance(error, TurnError) else aborted_by(error)
        if self._http_error_status is not None:  # The server's verdict is known, body or no body.
            cause = failure.__cause__
            failure = http_error(bytes(self._body or b""), self._http_error_status, self._reader)
            failure.__cause__ = cause
        self._builder.fail(failure)
        return self._take_events()

    def resolve(self, action_id: str) -> None:
        """Say that the caller has answered this action, so it is no longer pending. Repeatable."""
        if not isinstance(action_id, str):
            raise TypeError(f"resolve() takes an action's id, not {type(action_id).__name__}")
        self._builder.mark_answered(action_id)

    def _read(self, data: bytes) -> list[Event]:
        builder, framer = self._builder, self._framer
        if builder.done:
            return []
        room = self._room + self._allowance - len(data)
        if room < 0:
            data = data[:room]
        if self._body is not None:
            self._body += data[: MAX_BODY_SIZE - len(self._body)]
            if self._http_error_status is not None:
                self._room = room
                return self.abort() if room < 0 or len(self._body) == MAX_BODY_SIZE else []
            if before_document(self._body):
                self._room = room
                framer.clear()
                return self.feed_eof() if room < 0 or len(self._body) == MAX_BODY_SIZE else []
        try:
            if len(data) <= _SLICE_SIZE:
                self._read_frames(framer.feed(data))
            else:
                for start in range(0, len(data), _SLICE_SIZE):
                    self._read_frames(framer.feed(data[start : start + _SLICE_SIZE]))
                    if builder.done or framer.error:
                        break
            if framer.error or room < 0:
                self._fail(framer.error or self._stream_too_large())
        except StreamError as error:
            self._fail(error)
        if self._skeleton is not None and framer.between_frames():
            self._allowance = min(room, builder.limits.max_event_size)
        else:
            self._allowance = 0
        self._room = room - self._allowance
        return self._take_events()

    def _read_frames(self, frames: bytes) -> None:
        builder = self._builder
        start, end = 0, len(frames)
        while start < end and not builder.done:
            if frames[start] == _LF and (blank_lines := _blank_lines.match(frames, start)):
                start = blank_lines.end()
                continue
            if self._skeleton is not None:
                start = self._skeleton.run(frames, start, builder.events)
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
            self._check_skipped(after_data=False)
            if items and not isinstance(item := items[-1], Comment):
                self._skeleton = builder.appended = None
                builder.repeatable = True
                count = len(builder.events)
                self._read_message(item.event, item.data)
                if builder.repeatable and len(builder.events) == count + 1:
                    self._learn(frame)
                self._check_skipped(after_data=True)

    def _read_message(self, event: str, data: str) -> None:
        try:
            self._reader.read(event, data)
        except Restarted:
            self._builder.restart()
            self._reader = self._dialect.reader(self._builder)
            self._turn._make_raw = self._reader.raw
            self._reader.read(event, data)
        except RecursionError:
            raise LimitExceeded("a payload is nested too deep for the caller's stack") from None

    def _check_skipped(self, *, after_data: bool) -> None:
        if skipped := self._interpreter.skipped:
            lines = [line for is_after_data, line in skipped if is_after_data == after_data]
            if lines:
                check_skipped("\n".join(lines), self._reader)

    def _learn(self, frame: bytes) -> None:
        """Offer the lane a frame that gave one event, and did nothing unrepeatable."""
        draft, event = self._builder.appended, self._builder.events[-1]
        if self._learner is not None and draft is not None and isinstance(event, Delta):
            self._skeleton = self._learner.learn(frame, draft, event.text, self._framer.saw_crlf)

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
                    self._read_message(item.event, item.data)
        lines = "\n".join([line for _, line in self._interpreter.skipped if line != "error:"])
        error = skipped_error(lines, self._reader)
        if error and (has_line_end or isinstance(error.raw, dict)):
            self._builder.fail(error)
        return is_whole and not lines

    def _count_message(self, event: str, data: bytes) -> None:
        """Apply the size limits to a message as `sse.encode` would frame it."""
        size = len(data) + len("data: ") * (data.count(b"\n") + 1) + 1
        if event != "message":
            size += len("event: \n") + len(event)
        limit = self._builder.limits.max_event_size
        if size > limit:
            raise event_too_large(limit)
        self._room -= size + 1
        if self._room + self._allowance < 0:
            raise self._stream_too_large()

    def _stream_too_large(self) -> LimitExceeded:
        limit = self._builder.limits.max_stream_size
        return LimitExceeded(f"the stream is larger than max_stream_size ({limit} bytes)")

    def _fail(self, error: StreamError) -> None:
        if isinstance(error, TruncatedStream) and not self._builder.started:
            self._note_stranger()
            error = wrong_dialect(self._stranger) if self._stranger else error
        # The frames that raised it would keep their payloads alive.
        error.__traceback__ = error.__context__ = None
        self._builder.fail(error)

    def _note_stranger(self) -> None:
        unknown = (event for event in self._builder.events if isinstance(event, Unknown))
        self._stranger = self._stranger or next(unknown, None)

    def _take_events(self) -> list[Event]:
        builder = self._builder
        if builder.done:
            # From here on only the turn is needed.
            turn = self._turn
            turn._state.raw, turn._make_raw = turn.raw, None
            if turn.error is not None:
                turn.error.turn = turn
            del self._reader
            self._framer.clear()
            self._skeleton = self._learner = None
        elif not builder.started:
            self._note_stranger()
        if builder.started or builder.done:
            self._body = self._stranger = None
        events, builder.events = builder.events, []
        return events


def parse(
    data: bytes | bytearray | memoryview, dialect: Dialect, **options: Unpack[ParserOptions]
) -> Turn:
    """Read a whole body. If the turn failed, raise its error, whose `turn` holds what was read."""
    parser = Parser(dialect, **options)
    body = memoryview(data if type(data) is bytes else as_bytes(data))
    # In pieces, so that the events, which nobody reads here, do not pile up.
    for start in range(0, len(body), _SLICE_SIZE):
        parser.feed(body[start : start + _SLICE_SIZE])
        if parser.done:
            break
    parser.feed_eof()
    parser.turn.raise_for_status()
    return parser.turn
