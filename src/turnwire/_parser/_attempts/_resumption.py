"""Checking that a resumed body really goes on from the cursor."""

from contextlib import suppress
from enum import Enum, auto

from ..._model._errors import StreamError
from ..._model._parts import ToolCall
from ..._model._values import TurnStatus
from ..._turn._turn import Turn
from ..._util._json import load_or
from ...seam._reader import sequence_number_of
from .._reading import Reading


class MessageKind(Enum):
    """What a message of a resumed body is."""

    NEW = auto()
    REPEAT = auto()  # It was read before.
    START = auto()  # The server did not resume: this body has a response from its start.
    AFTER_GAP = auto()  # Messages are missing before it.


class _Progress(Enum):
    """How far a resumed body has come. A server may begin it some messages before the cursor."""

    BEFORE_CURSOR = auto()  # It is replaying, so even a message with no number is a repeat.
    AT_CURSOR = auto()  # This is assumed until a number says otherwise.
    PAST_CURSOR = auto()  # From here on, nothing counts as a repeat by its number.


class Resumption:
    """Judges the messages of one resumed body, for as long as it `is_needed`."""

    __slots__ = ("_may_start_over", "_progress", "_reading")

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._may_start_over = True
        self._progress = _Progress.AT_CURSOR

    def is_needed(self) -> bool:
        """A gap can come anywhere: a server may send what it stored, and then join the live
        stream. The lane reads no numbers, so it stays off for as long as this is true."""
        is_settled = self._progress is _Progress.PAST_CURSOR and not self._may_start_over
        return not is_settled or self._reading.position.is_gapless()

    def judge(self, event: str, data: str, event_id: str | None) -> MessageKind:
        """Say what the message is. If it repeats one that was held back, the cursor moves on."""
        position, payload = self._reading.position, load_or(data, None)
        if self._reading.reader.is_error(event, payload):
            return MessageKind.NEW  # CLIProxyAPI has numbered an error 0, wherever it came.
        number, last = sequence_number_of(payload), position.number()
        if self._may_start_over and self._starts_over(event, data, event_id, number):
            return MessageKind.START
        if number is None or last is None:
            is_last = position.is_held_back(event, data)
            is_repeat = is_last or self._progress is _Progress.BEFORE_CURSOR
            if last is None:
                self._progress = _Progress.PAST_CURSOR
        elif number > last + 1 and position.is_gapless():
            return MessageKind.AFTER_GAP
        elif number > last or self._progress is _Progress.PAST_CURSOR:
            self._progress = _Progress.PAST_CURSOR
            is_last, is_repeat = number == last, False
        else:
            is_last, is_repeat = number == last, True
            self._progress = _Progress.AT_CURSOR if is_last else _Progress.BEFORE_CURSOR
        if is_last:
            position.release(event_id)
        return MessageKind.REPEAT if is_repeat else MessageKind.NEW

    def describe_gap(self) -> str:
        return f"the resumed stream skips the events after number {self._reading.position.number()}"

    def _starts_over(self, event: str, data: str, event_id: str | None, number: int | None) -> bool:
        reading = self._reading
        if reading.position.is_first_message(data, event_id):
            return True
        alone = _read_alone(reading, event, data)
        self._may_start_over = alone.status is TurnStatus.PENDING  # As after a ping.
        if reading.builder.turn.id is not None and alone.id not in (None, reading.builder.turn.id):
            return number is not None or self._begins_another_response(alone, event_id)
        return number is None and self._repeats_opening(event, data, event_id)

    def _repeats_opening(self, event: str, data: str, event_id: str | None) -> bool:
        opening = self._reading.opening
        if opening is None or self._reading.position.is_held_back(event, data):
            return False
        name = self._name_of(event, data)
        if self._reading.has_start_event and name != "message":
            return name == self._name_of(*opening)
        # An ordinary chunk may well come again later. If it has an SSE id, that has the last word.
        return event_id is None and (event, data) == opening

    def _begins_another_response(self, alone: Turn, event_id: str | None) -> bool:
        """Judge a message with another turn id. Groq can change that within one response."""
        if self._reading.reader.does_id_vary():
            return False
        # A chunk with only the finish reason or the usage closes an answer, whatever its id.
        if not alone.parts:
            return alone.finish_reason is None and alone.usage is None
        has_call = any(isinstance(part, ToolCall) for part in alone.parts)
        return alone.finish_reason is None or has_call or event_id is None

    def _name_of(self, event: str, data: str) -> str:
        payload = load_or(data, None)
        return self._reading.reader.name_of(event, payload) if type(payload) is dict else event


class ImpossibleResumption:
    """For a body that was to resume where that cannot be done, as after a restart.

    A new `reading` takes it. If the server really did resume, the beginning is missing, and the
    rest must not pass for the whole answer.
    """

    __slots__ = ("_has_begun", "_reading", "_shown")

    def __init__(self, reading: Reading, shown: Turn) -> None:
        self._reading, self._shown = reading, shown
        self._has_begun = False

    def is_needed(self) -> bool:
        return not self._has_begun

    def judge(self, event: str, data: str, event_id: str | None) -> MessageKind:
        alone, shown = _read_alone(self._reading, event, data), self._shown
        self._has_begun = alone.status is not TurnStatus.PENDING
        if alone.id == shown.id and not shown.text.startswith(alone.text):
            return MessageKind.AFTER_GAP
        lacks_its_start = alone.id is None and alone.deviations
        is_later = (sequence_number_of(load_or(data, None)) or 0) > 1
        return (
            MessageKind.AFTER_GAP
            if self._has_begun and (lacks_its_start or is_later)
            else MessageKind.NEW
        )

    def describe_gap(self) -> str:
        return "the stream was resumed, but this turn can only go on with a body that starts over"


def _read_alone(reading: Reading, event: str, data: str) -> Turn:
    """The turn that this message would give by itself, which shows whose message it is."""
    trial = Reading(reading.dialect, reading.builder.limits, strict=False)
    with suppress(StreamError):
        trial.read(event, data, None)
    return trial.builder.turn
