"""From a body to events, under the dialect that was given or the one that is found."""

from collections.abc import Iterator

from .. import Dialect, Event, Parser, ServerError, TurnBuilder
from ..seam import Lane, Reader
from ._after_ending import AfterEndingCheck
from ._clues import RESPONSES_FAMILY
from ._console import note
from ._detection import Detector, NoDialect
from ._dialects import load
from ._input import split_status


class Reading:
    """Making one reads as far as it takes to know the HTTP status and the dialect."""

    def __init__(self, chunks: Iterator[bytes], name: str | None, *, strict: bool) -> None:
        status, self._chunks = split_status(chunks)
        self._detector = Detector(status)
        self._given_name = name
        self._body_so_far = bytearray()  # Only while the dialect is in doubt.
        self._dialect = load(name) if name else self._find_dialect()
        self.parser = Parser(self._dialect, strict=strict, http_status=status)
        self._check = AfterEndingCheck(self._trailers) if strict else None

    def batches(self) -> Iterator[list[Event]]:
        """The events of each read."""
        parser, check = self.parser, self._check
        yield self._feed(bytes(self._body_so_far))
        while not parser.done or (check and check.is_listening(parser)):
            chunk = next(self._chunks, b"")
            yield self._watch_dialect(chunk) + self._feed(chunk)
            if not chunk:
                yield parser.feed_eof()
                if check:
                    check.feed_eof()
                return

    @property
    def late_event(self) -> str | None:
        return self._check.late_event if self._check else None

    @property
    def advice_on_dialect(self) -> str | None:
        found, given = self._detector.dialect, self._given_name
        if given and self._detector.contradicts(given):
            return f"this looks like {found}, not {given}: use --dialect {found}, or leave it out"
        error = self.parser.turn.error
        if not found and self._detector.foreign and error and not isinstance(error, ServerError):
            return f"no dialect fits what was seen: {'; '.join(self._detector.foreign)}"
        return None

    def _find_dialect(self) -> Dialect:
        detector = self._detector
        while not detector.has_answer:
            chunk = next(self._chunks, b"")
            self._body_so_far += chunk
            detector.feed(chunk)
        name = detector.dialect
        note(f"dialect: {detector.verdict}")
        if name is None:
            self._chunks = iter(())  # Nothing that may still come could be read.
            return NoDialect()
        return load(name) if detector.is_final else _Provisional(name)

    def _feed(self, chunk: bytes) -> list[Event]:
        events = self._check.feed(self.parser, chunk) if self._check else self.parser.feed(chunk)
        if self._given_name in RESPONSES_FAMILY:
            self._detector.see_unread(events)
        return events

    def _watch_dialect(self, chunk: bytes) -> list[Event]:
        """If this chunk shows another dialect to be right, read all that came before it again.

        The parser takes that for a replay, so it gives only what the first reading lacked.
        """
        dialect, detector = self._dialect, self._detector
        if not detector.has_answer:
            detector.feed(chunk, until_answered=True)
        if not isinstance(dialect, _Provisional) or detector.is_final or self.parser.done:
            return []
        events = []
        detector.feed(chunk)
        if detector.dialect and detector.dialect != dialect.name:
            dialect.name = detector.dialect
            note(f"dialect: {dialect.name}, as later events show")
            self.parser.reconnect()
            events = self.parser.feed(self._body_so_far)
        self._body_so_far += chunk
        return events

    def _trailers(self) -> frozenset[str]:
        dialect = self._dialect
        return (load(dialect.name) if isinstance(dialect, _Provisional) else dialect).trailers


class _Provisional(Dialect):
    """Nodexa or OpenAI Responses, whose streams can start alike."""

    lane = Lane(text=["delta"], ignore=["sequence_number", "obfuscation"])  # It suits both.

    def __init__(self, name: str) -> None:
        self.name = name

    def reader(self, builder: TurnBuilder) -> Reader:
        return load(self.name).reader(builder)
