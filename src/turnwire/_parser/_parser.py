"""`Parser` joins a connection to a turn."""

from typing import Protocol, TypedDict, Unpack

from .._model._errors import Aborted, LimitExceeded, TurnError
from .._model._events import Event
from .._model._values import Cursor, Limits
from .._turn._turn import Turn
from .._util._json import dump, scan_string
from ..seam import DONE, Dialect
from ..sse import Comment
from ..sse._framer import as_bytes
from ._connection import SLICE_SIZE, Connection
from ._receiver import Receiver

_DEFAULT_LIMITS = Limits()
_new = object.__new__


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


class Parser:
    """Reads one turn. Call `feed` as bytes arrive, then `feed_eof`, and look at `turn`.

    No input makes it raise: a broken stream ends in `TurnFailed`. With `strict`, so does any
    departure from the protocol. With an `http_status` outside 2xx, the body is read as an error.
    `lane=False` turns off the repeat lane, which changes nothing but the speed.
    """

    __slots__ = ("_connection", "_lane", "_receiver")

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
        self._receiver = Receiver(dialect, limits, strict)
        self._lane = dialect.lane if lane else None
        self._connection = Connection(self._receiver, http_status, self._lane)

    @property
    def turn(self) -> Turn:
        """The state after all input so far. It can be ahead of the event in hand."""
        return self._receiver.turn

    @property
    def done(self) -> bool:
        """Whether the ending has been returned. Further input is ignored."""
        return self._receiver.builder.done

    @property
    def cursor(self) -> Cursor:
        """The last whole message: what a request needs to resume the stream."""
        self._connection.note_lane_frame()
        return self._receiver.cursor()

    def feed(self, data: bytes | bytearray | memoryview) -> list[Event]:
        """Read any piece of the decompressed body, and return the events that it completes."""
        if type(data) is not bytes:
            data = as_bytes(data)
        # One flat method, since a call would add a tenth to a frame that takes the lane.
        connection = self._connection
        template = connection.template
        if template is None or (allowance := connection.allowance - len(data)) < 0:
            return connection.read(data)
        while True:
            try:
                if (rest := data.removeprefix(template.head)) == data:
                    pass
                elif template.tail is None:
                    split = template.split  # Quicker to call from a local.
                    row = split(rest, 1)
                    encoded = row.pop(template.text_group)
                    if row == template.row or (
                        (twin := template.twin) and row == (template := twin).row
                    ):
                        text = encoded.decode()
                        if "\\" in text:  # In arguments, nearly always before a quote.
                            source, text = text, text.replace('\\"', '"')
                            if "\\" in text:
                                text = scan_string(source + '"', 0)[0]
                            encoded = text.encode()
                        break
                elif (  # String methods see that this fits in half the time that a pattern takes.
                    (encoded := rest.removesuffix(template.tail)) != rest
                    and (text := encoded.decode())
                    and text.isprintable()
                    and '"' not in text
                    and "\\" not in text
                ):
                    break
                else:  # The text has an escape, or the frame has padding.
                    encoded, _, tail = rest.partition(b'"')
                    text = encoded.decode()
                    if "\\" in text or not text.isprintable():
                        source = rest.decode()
                        text, end = scan_string(source, 0)
                        encoded, tail = text.encode(), source[end:].encode()
                    if tail in template.tails and text:
                        break
            except (ValueError, IndexError):  # Bad UTF-8 or escapes, or no match to pop from.
                pass
            if (template := template.older) is None:
                return connection.read(data)
        template.buffer += encoded
        connection.allowance = allowance
        connection.lane_count += 1
        connection.lane_frame = data
        delta = _new(*template.new_arguments)  # Quicker than calling the dataclass.
        delta.index = template.index
        delta.text = text
        if template.withhold is None:
            return [delta]
        return connection.pass_to_replay(delta, template.withhold)

    def feed_message(self, message: MessageLike | Comment) -> list[Event]:
        """Read a message that the host has framed: anything with `event` and `data` strings."""
        if isinstance(message, Comment):
            event, data = "", message.text
        else:
            event, data = message.event or "message", message.data
        if not isinstance(event, str) or not isinstance(data, str):
            raise TypeError("a message's event and data must be str")
        event_id = getattr(message, "id", None)
        return self._read_message(event, data, event_id if isinstance(event_id, str) else "")

    def feed_payload(self, payload: object, event: str = "message") -> list[Event]:
        """Read a message that is already parsed, as from a WebSocket. It is never changed or kept.

        Raises `TypeError` or `ValueError` if it is not JSON data.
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
        """Say that the body has ended, and return the last events. Repeatable.

        With `keep_open`, a stream that was only cut leaves the turn open: call `reconnect` next,
        or this again without `keep_open` to give up.
        """
        return self._connection.read_eof(keep_open=keep_open)

    def reconnect(self, *, resume: bool = False, http_status: int = 200) -> None:
        """Say that the next bytes are a new body for the same turn. Drops an unfinished frame.

        By default that body tells the turn from its start, and what it repeats gives no event.
        With `resume` it goes on from `cursor`. Raises `RuntimeError` after the ending.
        """
        receiver = self._receiver
        if self.done:
            raise RuntimeError("the turn has ended, so there is nothing to reconnect")
        self._connection.close()
        receiver.reconnect(resume=resume)
        event_id = receiver.keeper.event_id
        self._connection = Connection(receiver, http_status, self._lane, event_id)

    def abort(self, error: BaseException | None = None) -> list[Event]:
        """End the turn as interrupted, unless it has ended, and return the last events.

        An `error` that is not a `TurnError` becomes the `__cause__` of an `Aborted`.
        """
        if self.done:
            return []
        if not isinstance(error, TurnError):
            cause, error = error, Aborted("the caller stopped reading")
            error.__cause__ = cause
        return self._connection.abort(error)

    def resolve(self, action_id: str) -> None:
        """Say that the caller has answered this action, so it is no longer pending. Repeatable."""
        if not isinstance(action_id, str):
            raise TypeError(f"resolve() takes an action's id, not {type(action_id).__name__}")
        if actions := self.turn._state.actions:
            actions.mark_answered(action_id)

    def _read_message(self, event: str, data: str, event_id: str) -> list[Event]:
        """Where it can, a message goes by way of its frame, so that the lane can take it."""
        connection, fields = self._connection, event + data + event_id
        if event and "\n" not in fields and "\r" not in fields and "\0" not in fields:
            frame = f"data: {data}\n\n"
            if event != "message":
                frame = f"event: {event}\n{frame}"
            if event_id:
                frame = f"id: {event_id}\n{frame}"
            encoded = frame.encode("utf-8", "backslashreplace")
            if len(encoded) <= connection.allowance:
                return self.feed(encoded)
        return connection.read_message(event, data, event_id)


def parse(
    data: bytes | bytearray | memoryview, dialect: Dialect, **options: Unpack[ParserOptions]
) -> Turn:
    """Read a whole body. If the turn failed, raise its error, whose `turn` holds what was read."""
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
