"""Checking that a resumed body really goes on from the cursor."""

from contextlib import suppress
from enum import Enum, auto

from ..._model._errors import StreamError
from ..._turn._turn import Turn
from ..._util._json import load_or
from ...seam._reader import sequence_number_of
from .._reading import Reading


class Verdict(Enum):
    """What a message of a resumed body is."""

    NEW = auto()
    REPEAT = auto()  # It was read before.
    START = auto()  # The server did not resume: this body has a response from its start.
    AFTER_GAP = auto()  # Messages are missing before it.


class Resumption:
    """Judges the messages of one resumed body, for as long as it `is_needed`."""

    __slots__ = ("_has_caught_up", "_is_before_cursor", "_may_start_over", "_reading")

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._may_start_over = True
        self._is_before_cursor = self._has_caught_up = False

    def is_needed(self) -> bool:
        """A gap can come anywhere: a server may send what it stored, and then join the live
        stream. The lane reads no numbers, so it stays off for as long as this is true."""
        is_settled = self._has_caught_up and not self._may_start_over
        return not is_settled or self._reading.position.is_gapless()

    def judge(self, event: str, data: str, event_id: str | None) -> Verdict:
        position, payload = self._reading.position, load_or(data, None)
        if self._reading.reader.is_error(event, payload):  # Gateways number these as they please.
            return Verdict.NEW
        number, last = sequence_number_of(payload), position.number()
        if self._may_start_over and self._starts_over(event, data, event_id, number):
            return Verdict.START
        if number is None or last is None:
            is_last = position.is_uncounted(event, data)
            is_repeat = is_last or self._is_before_cursor
            self._has_caught_up |= last is None
        elif number > last + 1 and position.is_gapless():
            return Verdict.AFTER_GAP
        else:
            self._has_caught_up |= number > last
            is_repeat = not self._has_caught_up
            is_last, self._is_before_cursor = number == last, is_repeat and number < last
        if is_last:
            position.count_again(event_id)
        return Verdict.REPEAT if is_repeat else Verdict.NEW

    def _starts_over(self, event: str, data: str, event_id: str | None, number: int | None) -> bool:
        reading = self._reading
        if reading.position.is_first_message(data, event_id):
            return True
        alone, own_id = self._read_alone(event, data), reading.builder.turn.id
        self._may_start_over = alone.status == "pending"  # As after a ping.
        if own_id is None or alone.id in (None, own_id):
            return False
        if number is not None:
            return True
        # Some servers give a new id to every chunk, or to a last one with the reason or the usage.
        last = reading.last_message
        was_id_steady = last is not None and self._read_alone(*last).id == own_id
        return was_id_steady and alone.finish_reason is None and alone.usage is None

    def _read_alone(self, event: str, data: str) -> Turn:
        """The turn that this message would give by itself, which shows whose message it is."""
        trial = Reading(self._reading.dialect, self._reading.builder.limits, strict=False)
        with suppress(StreamError):
            trial.read(event, data, None)
        return trial.builder.turn
