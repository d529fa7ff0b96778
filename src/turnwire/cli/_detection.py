"""Finding a stream's dialect from its messages."""

from collections.abc import Callable, Iterator
from typing import Any

from .. import Dialect, Parser, ServerError, TurnBuilder
from ..seam import Fields, JSONObject, Reader, excerpt
from ._clues import RESPONSES_FAMILY, Clue, Strength, clue_in_document, clue_in_error, clue_in_event

_MAX_FOREIGN_MESSAGES = 100
"""After this many messages that fit no dialect, a live stream is not worth waiting for."""
_MAX_DESCRIPTIONS = 5

_OnMessage = Callable[[str | None, Any], None]


class NoDialect(Dialect):
    """Stands in while the dialect is unknown. It reads only errors, which look alike everywhere.

    The parser still explains a body that is no event stream, such as an HTML page. `on_message`
    gets the name and data of every other message. For each object of a JSON body, the name is None.
    """

    def __init__(self, on_message: _OnMessage | None = None) -> None:
        self._on_message = on_message

    def reader(self, builder: TurnBuilder) -> Reader:
        return _ErrorReader(builder, self._on_message)


class _ErrorReader(Reader):
    type_field = "type"

    def __init__(self, builder: TurnBuilder, on_message: _OnMessage | None) -> None:
        super().__init__(builder)
        self._on_message = on_message

    def name_of(self, event: str, payload: JSONObject) -> str:
        # NiuCore names its events in the `event` line alone.
        return event if event.startswith("message.") else super().name_of(event, payload)

    def on_unknown(self, name: str, data: Any) -> None:
        (self._on_message or super().on_unknown)(name, data)

    def on_document(self, document: Fields) -> None:
        if self._on_message:
            self._on_message(None, document.raw)


class Detector:
    """Watches a body and keeps the strongest clue so far, or of equal ones, the first."""

    def __init__(self, http_status: int) -> None:
        self._parser = Parser(NoDialect(self._see), http_status=http_status)
        self._last_name: str | None = None
        self._strength = Strength.NONE
        self._foreign_count = 0
        self.dialect: str | None = None
        self.foreign: list[str] = []
        """Descriptions of the first few kinds of message that fit no dialect."""

    def watch(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The same chunks, each after it has been searched for clues."""
        for chunk in chunks:
            if not self.is_final:
                self._parser.feed(chunk)
                self._see_error()
            yield chunk
        self._parser.feed_eof()
        self._see_error()

    @property
    def has_guess(self) -> bool:
        """Whether reading can start. A guess of Nodexa or OpenAI Responses may still change."""
        return self._strength > Strength.PING

    @property
    def is_final(self) -> bool:
        """Whether more of the body would change nothing."""
        return self._parser.done or self._has_seen_enough

    @property
    def verdict(self) -> str:
        """The dialect, in words for the user."""
        if self._strength == Strength.SHARED:
            return f"{self.dialect} (openai_responses fits too)"
        return self.dialect or "unknown"

    def contradicts(self, dialect: str) -> bool:
        """Whether reading the body in `dialect` would miss something that it holds."""
        are_alike = dialect in RESPONSES_FAMILY and self.dialect in RESPONSES_FAMILY
        needed = Strength.OWN_EVENT if are_alike else Strength.SHARED
        return self.dialect != dialect and self._strength >= needed

    @property
    def _has_seen_enough(self) -> bool:
        return self._strength == Strength.CERTAIN or self._foreign_count == _MAX_FOREIGN_MESSAGES

    def _see(self, name: str | None, data: Any) -> None:
        # Most of a stream is runs of one kind of delta, which say no more than the first of each.
        is_repeat = self.has_guess and name == self._last_name
        if self._has_seen_enough or (is_repeat and name and name.endswith(".delta")):
            return
        self._last_name = name
        payload = _fields(data)
        clue = clue_in_document(payload) if name is None else clue_in_event(name, payload)
        if clue:
            self._weigh(clue)
        elif not self.has_guess:
            self._note_foreign(name, payload)

    def _see_error(self) -> None:
        error = self._parser.turn.error
        if self.has_guess or not isinstance(error, ServerError):
            return
        if clue := clue_in_error(_fields(error.raw)):
            self._weigh(clue)

    def _weigh(self, clue: Clue) -> None:
        # Once a stream has shown itself to be of the Responses family, it stays in that family.
        is_possible = not self.has_guess or clue.dialect in RESPONSES_FAMILY
        if is_possible and clue.strength > self._strength:
            self.dialect, self._strength = clue

    def _note_foreign(self, name: str | None, payload: Fields) -> None:
        self._foreign_count += 1
        description = "a JSON object" if name is None else f'"{excerpt(name, 60)}"'
        if payload:
            description += f" with {excerpt(', '.join(payload.raw), 80)}"
        if description not in self.foreign and len(self.foreign) < _MAX_DESCRIPTIONS:
            self.foreign.append(description)


def _fields(data: Any) -> Fields:
    return Fields(data if isinstance(data, dict) else {}).lenient()
