"""`Parser`, which joins the connection that is being read to the attempts of one turn."""

from collections.abc import Callable
from typing import Protocol, TypedDict, Unpack

from .._model._errors import Aborted, LimitExceeded, TurnError
from .._model._events import Event
from .._model._values import Cursor, Limits
from .._turn._turn import Turn
from .._util._json import dump
from ..seam import DONE, Dialect
from ..sse import Comment
from ..sse._framer import as_bytes
from ._attempts import Attempts
from ._connection import SLICE_SIZE, Connection

_DEFAULT_LIMITS = Limits()


class MessageLike(Protocol):
    """A message of any SSE decoder."""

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
    retry: Callable[[TurnError], bool] | None
    turn: Turn | None


class Parser:
    """Reads one turn. Call `feed` as bytes arrive, then `feed_eof`, and look at `turn`.

        parser = Parser(dialect, http_status=response.status_code)
        for chunk in response.iter_bytes():
            for event in parser.feed(chunk):
                if isinstance(event, TextDelta):
                    print(event.text, end="")
        parser.feed_eof()
        parser.turn.raise_for_status()

    No input makes it raise: a broken stream ends with the event `TurnFailed`. A turn can take
    several responses: see `reconnect`.

    Args:
        dialect: The API whose stream this is, as an instance of a class in `turnwire.dialects`.
        limits: What the stream may cost. Past a limit, the turn fails with `LimitExceeded`.
        strict: Fails the turn at any departure from the protocol, even one that loses nothing.
        http_status: The response's status. Outside 2xx, the body is read as an error.
        lane: `False` turns off the shortcut for repeated frames. That changes only the speed.
        retry: Is asked about each failure that would end the turn. If it returns true, the rest of
            that body is ignored, the error is held in `failure`, and the turn stays open. If it
            raises, that passes through, and the error is held.
        turn: A live or stored turn to go on from, which is unfinished, interrupted or failed. It
            is copied. The first body starts over, and gives only what that turn lacks.

    Raises:
        TypeError: If `dialect` is no dialect, or one that only writes.
        ValueError: If `turn` was ended by its server.
    """

    __slots__ = ("_attempts", "_connection", "_lane", "_uses_lane")

    def __init__(
        self,
        dialect: Dialect,
        *,
        limits: Limits = _DEFAULT_LIMITS,
        strict: bool = False,
        http_status: int = 200,
        lane: bool = True,
        retry: Callable[[TurnError], bool] | None = None,
        turn: Turn | None = None,
    ) -> None:
        _check_dialect(dialect)
        _check_status(http_status)
        if retry is not None and not callable(retry):
            raise TypeError(f"retry must be a function of an error, not {retry!r}")
        self._attempts = Attempts(dialect, limits, strict, retry)
        if turn is not None:
            if not isinstance(turn, Turn):
                raise TypeError(f"turn must be a Turn, not {type(turn).__name__}")
            self._attempts.go_on_from(turn)
        self._uses_lane = lane
        self._open(http_status)

    @property
    def turn(self) -> Turn:
        """The state after all input so far. It can be ahead of the event in hand."""
        return self._attempts.turn

    @property
    def done(self) -> bool:
        """Whether the ending has been returned. Further input is ignored."""
        return self._attempts.done

    @property
    def failure(self) -> TurnError | None:
        """The error that is being held, or `None`. No event has told of it.

        It is one that `retry` accepted, or the cut of a resumed body that skipped events. The rest
        of the body is ignored. Call `reconnect` to try again, or `feed_eof` to end with this error.
        """
        return self._attempts.failure

    @property
    def cursor(self) -> Cursor:
        """The last whole message of the response `turn.id`: what a request needs to resume it."""
        self._connection.note_lane_frames()
        return self._attempts.cursor()

    def feed(self, data: bytes | bytearray | memoryview) -> list[Event]:
        """Read any piece of the decompressed body, and return the events that it completes.

        Raises `TypeError` if `data` is not bytes, and `RuntimeError` if the body has ended and
        the turn is waiting for `reconnect`.
        """
        if type(data) is not bytes:
            data = as_bytes(data)
        events = self._lane.read(data)
        if events is None:
            self._connection.read(data)
            return self._attempts.take_events()
        return events if self._attempts.shown is None else self._attempts.pass_on(events)

    def feed_message(self, message: MessageLike | Comment) -> list[Event]:
        """Like `feed`, for a message that another SSE decoder has framed.

        That is anything with the strings `event` and `data`, and perhaps `id`. Raises `TypeError`
        if they are not strings, and `RuntimeError` as `feed` does.
        """
        if isinstance(message, Comment):
            event, data = "", message.text
        else:
            event, data = message.event or "message", message.data
        if not isinstance(event, str) or not isinstance(data, str):
            raise TypeError("a message's event and data must be str")
        event_id = getattr(message, "id", None)
        return self._read_message(event, data, event_id if isinstance(event_id, str) else "")

    def feed_payload(self, payload: object, event: str = "message") -> list[Event]:
        """Like `feed`, for a message that is already parsed, as from a WebSocket.

        `payload` is never changed or kept. `event` is its SSE name, if the dialect needs one.
        Raises `TypeError` or `ValueError` if it is not JSON data, and `RuntimeError` as `feed`
        does.
        """
        if not isinstance(event, str):
            raise TypeError(f"an event's name must be str, not {type(event).__name__}")
        # Through its text, so that the limits and every rule of reading are the same.
        try:
            data = DONE if payload == DONE else dump(payload)
        except RecursionError:
            return self.abort(LimitExceeded("a payload is nested too deep"))
        return self._read_message(event or "message", data, "")

    def feed_eof(self, *, keep_open: bool = False) -> list[Event]:
        """Say that the body has ended, and return the last events. You can call it again.

        Without `keep_open` the turn ends, with the `failure` if one is held. With it, the turn
        stays open if the body was only cut, or if `retry` accepts its error. Then call `reconnect`,
        or call this again without `keep_open` to give up.
        """
        if self._attempts.done:
            return []
        self._connection.read_eof(keep_open=keep_open)
        return self._attempts.take_events() if keep_open else self._attempts.give_up()

    def reconnect(
        self, *, resume: bool = False, http_status: int = 200, dialect: Dialect | None = None
    ) -> None:
        """Say that the next bytes are a new body for the same turn, and then `feed` them.

        By default the new body tells the turn from its start. What it repeats gives no event, and
        what it contradicts is retracted. An unfinished frame of the old body is dropped.

        Args:
            resume: The body goes on from `cursor` instead. If it starts over all the same, that
                is noticed. If events are missing before it, it counts as cut.
            http_status: The new response's status.
            dialect: This body, and those after it, are in that dialect.

        Raises:
            RuntimeError: If the turn has ended.
            TypeError: If `dialect` is no dialect that can be read, or `http_status` is no number.
        """
        if self.done:
            raise RuntimeError("the turn has ended, so there is nothing to reconnect")
        _check_status(http_status)
        if dialect is not None:
            _check_dialect(dialect)
        self._connection.close()
        self._attempts.reconnect(resume=resume, dialect=dialect)
        self._open(http_status)

    def abort(self, error: BaseException | None = None) -> list[Event]:
        """End the turn as interrupted, unless it has ended, and return the last events.

        `error` says why, for instance `IdleTimeout("no byte for 45 s")`. One that is not a
        `TurnError` becomes the `__cause__` of an `Aborted`. A `ServerError` makes the turn `failed`
        instead. `retry` is not asked.

        If an earlier body had the whole answer, the turn ends with that, unless it is `Aborted`.
        """
        if self.done:
            return []
        if not isinstance(error, TurnError):
            cause, error = error, Aborted("the caller stopped reading")
            error.__cause__ = cause
        error = self._connection.final_error(error)
        self._connection.close()
        return self._attempts.give_up(error)

    def resolve(self, action_id: str) -> None:
        """Say that you have answered the action with this id, so that it is no longer pending.

        A replay of the same turn does not ask it again. An id that is not pending does nothing.
        """
        if not isinstance(action_id, str):
            raise TypeError(f"resolve() takes an action's id, not {type(action_id).__name__}")
        self._attempts.resolve(action_id)

    def _open(self, http_status: int) -> None:
        settings = self._attempts.reading.dialect.lane if self._uses_lane else None
        self._connection = Connection(self._attempts, http_status, settings)
        self._lane = self._connection.lane

    def _read_message(self, event: str, data: str, event_id: str) -> list[Event]:
        """Where it can, a message goes by way of its frame, so that the lane can take it."""
        fields = event + data + event_id
        if event and "\n" not in fields and "\r" not in fields and "\0" not in fields:
            frame = f"data: {data}\n\n"
            if event != "message":
                frame = f"event: {event}\n{frame}"
            if event_id:
                frame = f"id: {event_id}\n{frame}"
            encoded = frame.encode("utf-8", "backslashreplace")
            if len(encoded) <= self._connection.frame_room:
                return self.feed(encoded)
        self._connection.read_message(event, data, event_id or None)
        return self._attempts.take_events()


def _check_status(http_status: object) -> None:
    if not isinstance(http_status, int):
        raise TypeError(f"http_status must be a number, not {http_status!r}")


def _check_dialect(dialect: object) -> None:
    if not isinstance(dialect, Dialect):
        raise TypeError(f"expected an instance of a dialect class, not {dialect!r}")
    if type(dialect).reader is Dialect.reader:
        raise TypeError(f"{type(dialect).__name__} cannot be read: it does not define reader()")


def parse(
    data: bytes | bytearray | memoryview, dialect: Dialect, **options: Unpack[ParserOptions]
) -> Turn:
    """Read a whole body, and return its turn. The `options` are those of `Parser`.

        print(parse(Path("answer.sse").read_bytes(), dialect).text)

    If the turn failed, this raises its `TurnError`, whose `turn` holds what was read.
    """
    parser = Parser(dialect, **options)
    body = memoryview(data if type(data) is bytes else as_bytes(data))
    # In pieces, so that the events, which nobody reads here, do not pile up.
    for start in range(0, len(body), SLICE_SIZE):
        parser.feed(body[start : start + SLICE_SIZE])
        if parser.done:
            break
    parser.feed_eof()
    parser.turn.raise_for_status()
    return parser.turn
