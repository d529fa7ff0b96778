"""Catching events that a server sends after the turn's ending, which a parser only ignores."""

from contextlib import suppress

from .. import Event, LimitExceeded, Parser, TurnStatus, sse
from ..seam import DONE, load_json_or


class AfterEndingCheck:
    """Feeds a parser until its turn ends, and looks through whatever follows.

    `allowed` names the events that the protocol lets follow the ending.
    """

    def __init__(self, parser: Parser, allowed: frozenset[str]) -> None:
        self._parser = parser
        self._allowed = allowed
        self._decoder = sse.Decoder()
        self.late_event: str | None = None

    @property
    def is_listening(self) -> bool:
        """One late event is enough, and a stream that broke has no ending for one to follow."""
        return self.late_event is None and self._parser.turn.status is not TurnStatus.INTERRUPTED

    def feed(self, chunk: bytes) -> list[Event]:
        """The parser gets one line at a time, to show exactly where its ending was."""
        events = []
        for line in chunk.splitlines(keepends=True):
            if not self._parser.done:
                events += self._parser.feed(line)
            elif self.is_listening:
                self._inspect(line)
        return events

    def feed_eof(self) -> list[Event]:
        self._inspect(b"\n\n")  # A last event counts even without its blank line.
        return self._parser.feed_eof()

    def _inspect(self, data: bytes) -> None:
        with suppress(LimitExceeded):
            for item in self._decoder.feed(data):
                if isinstance(item, sse.Message) and (name := _name(item)) not in self._allowed:
                    self.late_event = self.late_event or name
        if self._decoder.error:
            self.late_event = "an oversized event"


def _name(message: sse.Message) -> str:
    if message.data.strip() == DONE:
        return DONE
    payload = load_json_or(message.data, None)
    name = payload.get("type") if isinstance(payload, dict) else None
    return name if isinstance(name, str) and name else message.event
