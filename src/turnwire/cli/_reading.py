"""From a body to events, under the dialect that was given or the one that is found."""

from collections.abc import Iterator
from itertools import chain

from .. import Event, Parser, ServerError
from ._after_ending import AfterEndingCheck
from ._console import note
from ._detection import Detector, NoDialect
from ._dialects import load
from ._input import split_status


class Reading:
    """One body and its parser.

    Making one reads ahead until the HTTP status and the dialect are known. A file is judged by all
    that it holds. A live stream cannot wait for that, so it is judged by its first events, and
    `advice_on_dialect` says if later ones proved that wrong.
    """

    def __init__(
        self, chunks: Iterator[bytes], dialect_name: str | None, *, strict: bool, is_live: bool
    ) -> None:
        status, body = split_status(chunks)
        self._detector = Detector(status)
        self._chunks = self._detector.watch(body)
        self._name = dialect_name or self._find_dialect(is_live=is_live)
        dialect = load(self._name) if self._name else NoDialect()
        self.parser = Parser(dialect, strict=strict, http_status=status)
        self._check = AfterEndingCheck(self.parser, dialect.trailers) if strict else None

    def batches(self) -> Iterator[list[Event]]:
        """The events of each read. It stops at the turn's ending, since a pipe may stay open."""
        parser, check = self.parser, self._check
        for chunk in self._chunks:
            yield (check or parser).feed(chunk)
            if parser.done and not (check and check.is_listening):
                return
        yield (check or parser).feed_eof()

    @property
    def late_event(self) -> str | None:
        """With `strict`, the name of the first event that wrongly came after the ending."""
        return self._check.late_event if self._check else None

    @property
    def advice_on_dialect(self) -> str | None:
        """What to tell the user if the dialect was the wrong one, or if none fits."""
        found = self._detector.dialect
        if self._name and self._detector.contradicts(self._name):
            return f"this looks like {found}, not {self._name}: use --dialect {found}"
        error = self.parser.turn.error
        if not found and self._detector.foreign and error and not isinstance(error, ServerError):
            return f"no dialect fits what was seen: {'; '.join(self._detector.foreign)}"
        return None

    def _find_dialect(self, *, is_live: bool) -> str | None:
        detector, read_ahead = self._detector, []
        for chunk in self._chunks:
            read_ahead.append(chunk)
            if detector.is_final or (is_live and detector.has_guess):
                break
        note(f"dialect: {detector.verdict}")
        # With no dialect, nothing that may still come could be read.
        self._chunks = chain(read_ahead, self._chunks if detector.dialect else ())
        return detector.dialect
