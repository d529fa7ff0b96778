"""`Parser` joins a connection to a turn."""

from typing import Protocol, TypedDict, Unpack

from .._model._errors import Aborted, TurnError
from .._model._events import Event
from .._model._values import Limits
from .._turn._turn import Turn
from .._util._json import scan_string
from ..seam import Dialect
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

    __slots__ = ("_connection", "_receiver")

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
        self._connection = Connection(self._receiver, http_status, dialect.lane if lane else None)

    @property
    def turn(self) -> Turn:
        """The state after all input so far. It can be ahead of the event in hand."""
        return self._receiver.turn

    @property
    def done(self) -> bool:
        """Whether the ending has been returned. Further input is ignored."""
        return self._receiver.builder.done

    def feed(self, data: bytes | bytearray | memoryview) -> list[Event]:
        """Read any piece of the decompressed body, and return the events that it completes."""
        if type(data) is not bytes:
            data = as_bytes(data)
        # One flat method, since a call would add a tenth to a frame that takes the lane.
        connection = self._connection
        template = connection.template
        if (
            template is None
            or (allowance := connection.allowance - len(data)) < 0
            or (rest := data.removeprefix(template.head)) == data
        ):
            return self._read(data)
        try:
            # Where the text is the only hole and has no escape, string methods see that it fits in
            # half the time that the pattern takes.
            if not (
                template.tail is not None
                and (encoded := rest.removesuffix(template.tail)) != rest
                and (text := encoded.decode())
                and text.isprintable()
                and '"' not in text
                and "\\" not in text
            ):
                fullmatch = template.fullmatch  # Quicker to call from a local.
                if (match := fullmatch(rest)) is None:
                    return self._read(data)
                if template.after is None:
                    encoded = match[1]
                else:
                    before, encoded, after = match.groups()
                    if before != template.before or after != template.after:
                        return self._read(data)
                text = encoded.decode()
                if "\\" in text:
                    text = scan_string(text + '"', 0)[0]
                    encoded = text.encode()
        except UnicodeDecodeError:
            return self._read(data)
        template.buffer += encoded
        template.used = True
        connection.allowance = allowance
        delta = _new(template.delta_class)  # A third faster than calling the dataclass.
        delta.index = template.index
        delta.text = text
        return [delta]

    def feed_message(self, message: MessageLike | Comment) -> list[Event]:
        """Read a message that the host has framed: anything with `event` and `data` strings."""
        if isinstance(message, Comment):
            event, data = "", message.text
        else:
            event, data = message.event or "message", message.data
        if not isinstance(event, str) or not isinstance(data, str):
            raise TypeError("a message's event and data must be str")
        if self.done:
            return []
        self._connection.read_message(event, data)
        return self._take_events()

    def feed_eof(self) -> list[Event]:
        """Say that the body has ended, and return the last events. Repeatable."""
        if self.done:
            return []
        self._connection.read_eof()
        return self._take_events()

    def abort(self, error: BaseException | None = None) -> list[Event]:
        """End the turn as interrupted, unless it has ended, and return the last events.

        An `error` that is not a `TurnError` becomes the `__cause__` of an `Aborted`.
        """
        if self.done:
            return []
        if not isinstance(error, TurnError):
            cause, error = error, Aborted("the caller stopped reading")
            error.__cause__ = cause
        self._connection.abort(error)
        return self._take_events()

    def resolve(self, action_id: str) -> None:
        """Say that the caller has answered this action, so it is no longer pending. Repeatable."""
        if not isinstance(action_id, str):
            raise TypeError(f"resolve() takes an action's id, not {type(action_id).__name__}")
        if actions := self.turn._state.actions:
            actions.settle(action_id)

    def _read(self, data: bytes) -> list[Event]:
        if self._receiver.builder.done:
            return []
        self._connection.read(data)
        return self._take_events()

    def _take_events(self) -> list[Event]:
        if self._receiver.builder.done:
            self._connection.release()
        return self._receiver.take_events()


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
