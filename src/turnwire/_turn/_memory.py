"""An estimate of the memory that one turn holds, to keep it within `Limits.max_turn_size`.

The size of a stream says little about that. Parsed JSON can take thirty times the memory of its
text, while most of a long stream is parsed and then dropped. So only what is kept is counted.
"""

from .._model._errors import LimitExceeded, too_many_values
from .._model._events import Event, StatusChanged, StepsUpdated, Unknown, UsageUpdated
from .._util._json import TooManyValues, check_count, parsed_size

TEXT_FACTOR = 6
"""What a byte of text counts as. One emoji makes Python store four bytes for every character of a
string, and the text is also held as UTF-8 and copied when the parts are joined."""
LARGE_PAYLOAD = 2**16
"""A payload of more characters than this always counts, unless it only added text. A turn has a
few places that hold the latest of something, such as its usage, and this bounds each of them."""
HUGE_PAYLOAD = 2**20
"""A payload of more characters than this must fit before it is even parsed."""
_BYTES_PER_EVENT = 120
_HOLD_THEIR_PAYLOAD = frozenset([StatusChanged, StepsUpdated, Unknown, UsageUpdated])


def size_of_events(events: list[Event], frames: bytes) -> int:
    """About how much memory these events take, which were read from these frames."""
    size = _BYTES_PER_EVENT * len(events)
    if not _HOLD_THEIR_PAYLOAD.isdisjoint(map(type, events)):
        size += parsed_size(frames.decode("latin-1"))
    return size


class MemoryBudget:
    """Counts what a turn keeps. Each method raises `LimitExceeded` if that no longer fits."""

    __slots__ = ("_largest_report", "_limit", "_unmeasured", "payload", "room")

    def __init__(self, limit: int) -> None:
        self._limit = self.room = limit
        self.payload = ""
        """The JSON text that is being read, until it has been counted."""
        # Measuring JSON takes a third of the time of parsing it, and few turns keep much. So this
        # many characters of JSON are not counted. Parsed, they take a tenth of the limit at most.
        self._unmeasured = limit // 400
        self._largest_report = 0

    def spend(self, size: int) -> None:
        if size > self.room:
            raise self._exceeded()
        self.room -= size

    def spend_on_json(self, text: str | None = None) -> None:
        """Count `text`, or else the payload that is being read, unless that has been counted."""
        if text is None:
            text, self.payload = self.payload, ""
        if len(text) <= self._unmeasured:
            self._unmeasured -= len(text)
        else:
            self.spend(parsed_size(text))

    def spend_on_report(self) -> None:
        """Count a payload that was only a report. Each replaces the last, so the largest counts."""
        size = parsed_size(self.payload)
        self.spend(max(size - self._largest_report, 0))
        self._largest_report = max(size, self._largest_report)

    def check_json(self, text: str) -> None:
        """Refuse JSON that would not fit, before it is parsed."""
        if parsed_size(text) > self.room:
            try:
                check_count(text)  # If it is past that limit too, a larger budget would not help.
            except TooManyValues as problem:
                raise too_many_values(problem) from None
            raise self._exceeded()

    def _exceeded(self) -> LimitExceeded:
        return LimitExceeded(f"the turn holds more than max_turn_size ({self._limit} bytes)")
