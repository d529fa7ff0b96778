"""Finding a stream's dialect from its messages."""

from collections.abc import Callable
from typing import Any

from .. import Dialect, Event, OpaquePart, Parser, PartEnded, ServerError, TurnBuilder, Unknown
from ..seam import Fields, JSONObject, Reader, excerpt
from ._clues import (
    RESPONSES_FAMILY,
    Clue,
    Strength,
    clue_in_document,
    clue_in_error,
    clue_in_event,
    clue_in_item,
)

MAX_FOREIGN_MESSAGES = 100
"""After this many messages that fit no dialect, a live stream is not worth waiting for."""
_MAX_DESCRIPTIONS = 5
_SLICE_SIZE = 2048  # The first message mostly decides, so do not parse a whole read.

_OnMessage = Callable[[str | None, Any], None]


class NoDialect(Dialect):
    """Reads only errors, and leaves the parser to diagnose whatever is no event stream.

    `on_message` gets each other message, and with no name, each object of a JSON body.
    """

    def __init__(self, on_message: _OnMessage | None = None) -> None:
        self._on_message = on_message

    def reader(self, builder: TurnBuilder) -> Reader:
        return _NoReader(builder, self._on_message)


class _NoReader(Reader):
    type_field = "type"

    def __init__(self, builder: TurnBuilder, on_message: _OnMessage | None) -> None:
        super().__init__(builder)
        self._on_message = on_message

    def name_of(self, event: str, payload: JSONObject) -> str:
        if event == "message" and payload.keys() >= {"code", "message"} and "type" not in payload:
            return "error"
        return event if event.startswith("message.") else super().name_of(event, payload)

    def on_unknown(self, name: str, data: Any) -> None:
        (self._on_message or super().on_unknown)(name, data)

    def on_document(self, document: Fields) -> None:
        if self._on_message:
            self._on_message(None, document.raw)


class Detector:
    """Follows a body and keeps the strongest clue so far, or of equal ones, the first."""

    def __init__(self, http_status: int) -> None:
        self._parser = Parser(NoDialect(self._see), http_status=http_status)
        self._clue: Clue | None = None
        self._last_name: str | None = None
        self._foreign_count = 0
        self.foreign: list[str] = []
        """The first few kinds of message that fit no dialect."""

    @property
    def dialect(self) -> str | None:
        return self._clue and self._clue.dialect

    @property
    def has_answer(self) -> bool:
        """Whether reading can start. Within the Responses family, the answer may still change."""
        return self.is_final or self._strength > Strength.PING

    @property
    def is_final(self) -> bool:
        return self._parser.done or self._has_seen_enough

    @property
    def verdict(self) -> str:
        if self._strength == Strength.SHARED:
            return f"{self.dialect} (openai_responses fits too)"
        return self.dialect or "unknown"

    def contradicts(self, dialect: str) -> bool:
        is_sibling = dialect in RESPONSES_FAMILY and self.dialect in RESPONSES_FAMILY
        needed = Strength.OWN_EVENT if is_sibling else Strength.SHARED
        return self.dialect != dialect and self._strength >= needed

    def feed(self, chunk: bytes, *, until_answered: bool = False) -> None:
        """Take a piece of the body, or `b""` for its end."""
        for start in range(0, len(chunk), _SLICE_SIZE):
            if self.has_answer if until_answered else self.is_final:
                break
            self._parser.feed(chunk[start : start + _SLICE_SIZE])
        if not chunk:
            self._parser.feed_eof()
        error = self._parser.turn.error
        if isinstance(error, ServerError) and self._strength <= Strength.PING:
            self._weigh(clue_in_error(_fields(error.raw)))

    def see_unread(self, events: list[Event]) -> None:
        """Take what another parser could not read, which is cheaper than following the body."""
        for event in events:
            if type(event) is Unknown:
                self._see(event.name, event.data)
            elif type(event) is PartEnded and isinstance(event.part, OpaquePart):
                self._weigh(clue_in_item(_fields(event.part.raw)))

    @property
    def _strength(self) -> int:
        return self._clue.strength if self._clue else 0

    @property
    def _has_seen_enough(self) -> bool:
        return self._strength == Strength.CERTAIN or self._foreign_count == MAX_FOREIGN_MESSAGES

    def _see(self, name: str | None, data: Any) -> None:
        # Most of a stream is runs of one delta, which tell no more than the first of each.
        is_repeat = name == self._last_name and self._strength > Strength.PING
        if self._has_seen_enough or (is_repeat and name and name.endswith(".delta")):
            return
        self._last_name = name
        payload = _fields(data)
        clue = clue_in_document(payload) if name is None else clue_in_event(name, payload)
        if self._strength <= Strength.PING and clue is None:
            self._note_foreign(
                "a JSON object" if name is None else f'"{excerpt(name, 60)}"', payload
            )
        self._weigh(clue)

    def _weigh(self, clue: Clue | None) -> None:
        if clue is None or clue.strength <= self._strength:
            return
        if self._strength <= Strength.PING or clue.dialect in RESPONSES_FAMILY:
            self._clue = clue

    def _note_foreign(self, what: str, payload: Fields) -> None:
        self._foreign_count += 1
        keys = f" with {excerpt(', '.join(payload.raw), 80)}" if payload else ""
        description = what + keys
        if description not in self.foreign and len(self.foreign) < _MAX_DESCRIPTIONS:
            self.foreign.append(description)


def _fields(data: Any) -> Fields:
    return Fields(data if isinstance(data, dict) else {}).lenient()
