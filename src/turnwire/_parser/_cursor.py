"""How far a stream has been read, and what a resumed one sends that was read already."""

import re
from typing import NamedTuple

from .._model._values import Cursor
from .._util._json import load_or
from ..seam import Reader

_data_lines = re.compile(rb"^data:(.*)", re.MULTILINE).findall
_IN_LANE_FRAMES = object()  # Stands for the reader's number until it reads another.


class _Uncounted(NamedTuple):
    """A message that was read without its blank line. A server that resumes sends it again."""

    event: str
    data: str
    cursor_before: Cursor


class CursorKeeper:
    """It belongs to one telling of the turn, as its reader does."""

    __slots__ = (
        "_is_in_overlap", "_lane_frames", "_last_number", "_uncounted", "event_id", "is_resuming",
        "reader",
    )  # fmt: skip

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.event_id = ""
        self._lane_frames = b""
        self._uncounted: _Uncounted | None = None
        self.is_resuming = self._is_in_overlap = False
        """The first lasts until a resumed stream is past the cursor."""

    def cursor(self) -> Cursor:
        if self._uncounted is not None:
            return self._uncounted.cursor_before
        return Cursor(self.event_id or None, self._sequence_number())

    def note_lane_frames(self, frames: bytes) -> None:
        """The lane parses nothing, so its last number is only looked up if it is asked for."""
        self._lane_frames, self.reader._sequence_number = frames, _IN_LANE_FRAMES

    def hold_back(self, event: str, data: str, cursor_before: Cursor) -> None:
        """Leave the message that was just read out of the cursor."""
        self._uncounted = self._uncounted or _Uncounted(event, data, cursor_before)

    def count_all(self) -> None:
        """A new message follows the one that was held back."""
        self._uncounted = None

    def release(self) -> None:
        """Let go of the reader, at the ending."""
        self._uncounted, self._last_number = None, self.reader._sequence_number
        del self.reader

    def begin_resuming(self) -> None:
        self.is_resuming, self._is_in_overlap = True, False

    def was_read(self, event: str, data: str, event_id: str) -> bool:
        """Judge a message of a resumed stream."""
        payload, last = load_or(data, None), self._sequence_number()
        name = self.reader.name_of(event, payload) if type(payload) is dict else event
        if name.endswith("error") or event == "error":  # Gateways number these as they please.
            return False
        number = _number_in(payload)
        if number is None or last is None:
            is_last = self._uncounted is not None and self._uncounted[:2] == (event, data)
            was_read, self.is_resuming = is_last or self._is_in_overlap, last is not None
        else:
            is_last, self._is_in_overlap = number == last, number < last
            was_read = self.is_resuming = number <= last
        if is_last and self._uncounted is not None:
            self._uncounted, self.event_id = None, event_id
        return was_read

    def _sequence_number(self) -> int | None:
        number = self.reader._sequence_number if hasattr(self, "reader") else self._last_number
        if number is _IN_LANE_FRAMES:
            return _number_in(load_or(_data_lines(self._lane_frames)[-1].decode("latin-1"), None))
        return number if type(number) is int else None


def _number_in(payload: object) -> int | None:
    number = payload.get("sequence_number") if type(payload) is dict else None
    return number if type(number) is int else None
