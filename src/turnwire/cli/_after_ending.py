"""Catching data that a server sends after its terminal event, which a parser only ignores."""

from collections.abc import Callable
from contextlib import suppress

from .. import Event, LimitExceeded, Parser, TurnStatus, sse
from ..seam import DONE, load_json_or


class AfterEndingCheck:
    def __init__(self, trailers: Callable[[], frozenset[str]]) -> None:
        self._trailers = trailers  # Asked late, since the dialect may be found late.
        self._decoder = sse.Decoder()
        self.late_event: str | None = None

    def is_listening(self, parser: Parser) -> bool:
        return self.late_event is None and parser.turn.status is not TurnStatus.INTERRUPTED

    def feed(self, parser: Parser, chunk: bytes) -> list[Event]:
        """Feed the parser line by line, to know exactly where its ending was."""
        events = []
        for line in chunk.splitlines(keepends=True):
            if not parser.done:
                events += parser.feed(line)
            elif self.is_listening(parser):
                self._inspect(line)
        return events

    def feed_eof(self) -> None:
        self._inspect(b"\n\n")

    def _inspect(self, data: bytes) -> None:
        with suppress(LimitExceeded):
            for item in self._decoder.feed(data):
                if isinstance(item, sse.Message) and (name := _name(item)) not in self._trailers():
                    self.late_event = self.late_event or name
        if self._decoder.error:
            self.late_event = "an oversized event"


def _name(message: sse.Message) -> str:
    if message.data.strip() == DONE:
        return DONE
    payload = load_json_or(message.data, None)
    name = payload.get("type") if isinstance(payload, dict) else None
    return name if isinstance(name, str) and name else message.event
