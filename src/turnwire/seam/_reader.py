"""From one stream's messages to handler calls."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

from .._model._errors import (
    InvalidJSON,
    MalformedStream,
    ServerError,
    TruncatedStream,
    too_many_values,
)
from .._model._values import JSONObject
from .._turn._builder import TurnBuilder
from .._turn._draft import Draft
from .._util import _json
from .._util._json import load
from .._util._text import excerpt
from ._fields import Fields
from ._server_error import has_only_a_general_label, read_error, retryable_by_status

DONE = "[DONE]"
"""The data that closes a stream in some protocols. Handle it with `@on(DONE)`."""
_NO_VALUE = ValueError("Expecting value")


class Repeat(NamedTuple):
    """What a handler returns in place of a bare draft, to tell the lane more about its frame."""

    draft: Draft
    copies: int = 1
    """In how many places the frame holds the text. The reader keeps none of them for itself."""
    ignore: tuple[str, ...] = ()
    """Top-level keys, besides the lane's own, whose value would make no difference now."""


_Handler = TypeVar("_Handler", bound=Callable[[Any, Fields], Draft | Repeat | None])


def on(*events: str, informational: bool = False) -> Callable[[_Handler], _Handler]:
    """Mark a reader's method as the handler of these wire events.

    A payload that is not an object is a `MalformedStream`. If the event is only `informational`,
    it is a deviation instead, and the handler gets an empty object.
    """

    def mark(handler: _Handler) -> _Handler:
        vars(handler)["wire_events"] = events, informational
        return handler

    return mark


def sequence_number_of(payload: object) -> int | None:
    number = payload.get("sequence_number") if type(payload) is dict else None
    return number if type(number) is int else None


class Reader:
    """Translates one stream into builder calls. Subclass it, with a handler for each wire event.

    A handler that finds the stream at fault raises a `StreamError`. One that returns a draft lets
    the lane repeat its frame: see `Lane`.

        class ParrotReader(Reader):
            @on("say")
            def say(self, payload):
                self.builder.write(Text, payload.delta("text"))

            @on("bye")
            def bye(self, payload):
                self.builder.end()
    """

    __slots__ = ("_deviate", "builder", "last_sequence_number")

    type_field: ClassVar[str | None] = None
    """The payload key that names the event. Without it, the SSE event name does."""
    _handlers: ClassVar[dict[str, Callable[[Any, Fields], Draft | Repeat | None]]] = {}
    _is_informational: ClassVar[dict[str, bool]] = {}

    def __init_subclass__(cls) -> None:
        cls._handlers, cls._is_informational = {}, {}
        for base in reversed(cls.__mro__):
            for name, member in vars(base).items():
                events, informational = getattr(member, "wire_events", ((), False))
                # By name, so that a subclass can override a handler without marking it again.
                cls._handlers |= {event: getattr(cls, name) for event in events}
                cls._is_informational |= dict.fromkeys(events, informational)

    def __init__(self, builder: TurnBuilder) -> None:
        self.builder = builder
        self._deviate = builder.deviate  # Bound once, for the `Fields` of every frame.
        self.last_sequence_number: int | None = None
        """That of the last message, if it had one. The parser makes its cursor from it."""

    def read(self, event: str, data: str) -> Draft | Repeat | None:
        """Parse one message, and return what its handler does. The parser calls this.

        Raises a `StreamError` if the message is bad.
        """
        builder = self.builder
        self.last_sequence_number = None
        if builder.originals:
            builder.originals = {}
        if data == DONE:  # It is not JSON, and a failed attempt to parse it is slow.
            self._read_text(event, data, _NO_VALUE)
            return None
        try:
            try:
                payload, is_finite = load(data, False, builder.originals), True
            except _json.NotFinite:
                payload, is_finite = load(data, True, builder.originals), False
        except ValueError as problem:
            self._read_text(event, data, problem)
            return None
        if type(payload) is not dict:
            self._read_other_value(event, data, payload)
            return None
        if "sequence_number" in payload:
            self.last_sequence_number = sequence_number_of(payload)
        name = event if event == "error" else self.name_of(event, payload)
        handler = self._handlers.get(name)
        if handler is None or name == DONE:
            self.on_unknown(name, payload)
            return None
        if not (is_finite or self._is_informational[name]):
            builder.deviate(f"{name} holds NaN or Infinity, which are not JSON")
        fields = Fields(payload, name, self._deviate, data)
        if not builder.started:
            self.before_start(fields)
        return handler(self, fields)

    def name_of(self, event: str, payload: JSONObject) -> str:
        """Which wire event a message is, given its SSE `event` name and its parsed `payload`."""
        name = payload.get(self.type_field) if self.type_field else None
        # In an error event, the type may be the error's own.
        if type(name) is str and (name in self._handlers or not event.endswith("error")):
            return name
        # LiteLLM has reported its own failures in a bare object, whatever protocol it relayed.
        return "error" if event == "message" and payload.get("error") else event

    def is_error(self, event: str, payload: object) -> bool:
        """Whether a message reports a failure. `payload` is its JSON value, if it has one."""
        name = self.name_of(event, payload) if type(payload) is dict else event
        return event == "error" or (name.endswith("error") and self.handles(name))

    def does_id_vary(self) -> bool:
        """Whether this response has changed its id midway. Another id then proves nothing."""
        return False

    def handles(self, name: str) -> bool:
        """Whether the wire event `name` has a handler."""
        return name in self._handlers

    def before_start(self, payload: Fields) -> None:
        """Called with the `payload` ahead of each handler, until the turn has started."""

    def on_unknown(self, name: str, data: Any) -> None:
        """Called for an event that has no handler. `data` is its JSON value, or else its text."""
        self.builder.unknown(name, data)

    @on("error")
    def on_error(self, payload: Fields) -> None:
        """Fails the turn. An event named `error` does so in every dialect."""
        self.builder.fail(self.server_error(payload))

    def on_http_error(self, error: ServerError) -> None:
        """Called with the error of a body under a status outside 2xx, to add what that implies."""
        # Ollama has labelled failures as a fault of the server whatever their status, even 400.
        if error.retryable is None or has_only_a_general_label(error):
            by_status = retryable_by_status(error.http_status)
            error.retryable = error.retryable if by_status is None else by_status

    def on_eof(self) -> None:
        """Called if input stops between frames, before the ending. Unless this ends the turn,
        the stream is truncated."""

    def on_drop(self) -> None:
        """Called in place of `on_eof` when the caller can reconnect. Override it if a stream that
        `on_eof` accepts could also be one that was cut a little early."""
        self.on_eof()

    def on_document(self, document: Fields) -> None:
        """Called with a body that is a JSON object, or with each object of a JSON array, and then
        comes `on_eof`. Read it if it is this API's non-streamed answer."""

    def raw(self) -> Any:
        """`turn.raw` as it stands. It must not raise, nor change what it returned before."""
        return None

    def server_error(self, payload: Fields) -> ServerError:
        """Read an error event, or a JSON error body, whether flat or nested under `error`."""
        return read_error(payload)

    def error_in(self, text: str) -> ServerError:
        """Read an error that may be JSON or plain text."""
        value = _json.load_or(text, text.strip())
        if type(value) is dict:
            return self.server_error(Fields(value, "error"))
        error = self.server_error(Fields({"message": value or None}, "error"))
        error.raw = text
        return error

    def _read_other_value(self, event: str, data: str, value: Any) -> None:
        """Read JSON that is not an object."""
        handler = self._handlers.get(event)
        if event == "error":
            self.builder.fail(self.error_in(data))
        elif handler is None or event == DONE or (value is None and event == "message"):
            self.on_unknown(event, value)
        elif self._is_informational[event]:
            self.builder.deviate(f"the data of {event} is not a JSON object")
            handler(self, Fields({}, event))
        else:
            raise MalformedStream(f"the data of {event} is not a JSON object")

    def _read_text(self, event: str, data: str, problem: ValueError) -> None:
        if isinstance(problem, _json.TooManyValues):
            raise too_many_values(problem) from None
        text = data.strip()
        if event == "error":
            self.builder.fail(self.error_in(data))
        elif not text:
            self.builder.heartbeat()
        elif text[0] == ":" and "\n" not in text:
            # The Manifest gateway has wrapped its upstream's comments as data.
            self.builder.heartbeat(comment=text[1:].removeprefix(" "))
        elif text == DONE and DONE in self._handlers:
            self._handlers[DONE](self, Fields({}, DONE))
        elif text == DONE and self.type_field:
            raise TruncatedStream("[DONE] came before the turn's ending")
        elif self._is_informational.get(event):
            self._read_other_value(event, data, text)
        elif event in self._handlers or (self.type_field and event == "message"):
            # With no readable type field, this may have been any event, a delta included.
            raise InvalidJSON(f"invalid JSON in {excerpt(event, 80)}: {_json.explain(problem)}")
        else:
            self.on_unknown(event, data)
