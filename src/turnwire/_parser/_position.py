"""How far a stream has been read: the cursor, and what it takes to check a resumed body."""

from .._model._values import Cursor
from .._util._json import load_or
from ..seam._reader import sequence_number_of
from ..sse import Message
from ..sse._interpreter import Interpreter


class Position:
    """Follows the SSE ids and the sequence numbers of one reading's messages.

    The defaults are class attributes, since most streams have no ids or numbers to change them.
    """

    _event_id = ""
    _first_id: tuple[str, int] | None = None  # With the hash of its message's data.
    _id_count = 0
    _number: int | None = None
    _has_gaps = False
    # The lane parses nothing, so the number in its last frame is only looked up on demand.
    _lane_frames, _lane_count = b"", 0
    # A last message that lacked its blank line, and the cursor before it.
    _held_back: tuple[tuple[str, str], Cursor] | None = None

    def cursor(self) -> Cursor:
        if self._held_back is not None:
            return self._held_back[1]
        return Cursor(self._event_id or None, self.number())

    def number(self) -> int | None:
        """The sequence number of the last message that had one."""
        if self._lane_count:
            number = sequence_number_of(load_or(_last_message(self._lane_frames).data, None))
            self._lane_count -= 1
            if number is not None:
                self.note_number(number)
            self._lane_count = 0
        return self._number

    def is_gapless(self) -> bool:
        """Whether the stream has sequence numbers, and each has been one more than the last."""
        return self.number() is not None and not self._has_gaps

    def note_id(self, event_id: str, data: str) -> None:
        """Move past a message with this SSE id."""
        self._first_id = self._first_id or (event_id, hash(data))
        self._event_id = event_id
        self._id_count += 1

    def note_number(self, number: int) -> None:
        """Move past a message with this sequence number."""
        if self._number is not None and number != self._number + self._lane_count + 1:
            self._has_gaps = True
        self._number, self._lane_count = number, 0

    def note_unread_ids(self, last_frames: bytes, count: int) -> None:
        """Move past `count` frames with SSE ids that the lane took, given the last of them."""
        self._event_id = _last_message(last_frames).id
        self._id_count += count

    def note_unread_numbers(self, last_frames: bytes, count: int) -> None:
        """The same for frames with sequence numbers."""
        self._lane_frames = last_frames
        self._lane_count += count

    def continue_ids(self, earlier: "Position") -> None:
        """Take over the SSE ids of an earlier reading of the same body."""
        self._event_id, self._first_id = earlier._event_id, earlier._first_id
        self._id_count = earlier._id_count

    def hold_back(self, event: str, data: str, cursor_before: Cursor) -> None:
        """Keep a message that lacked its blank line out of the cursor.

        Its id line may have been cut or still to come, so a server must send the message again.
        """
        self._held_back = self._held_back or ((event, data), cursor_before)

    def is_held_back(self, event: str, data: str) -> bool:
        return self._held_back is not None and self._held_back[0] == (event, data)

    def release(self, event_id: str | None) -> None:
        """Count a message that was held back. `event_id` is its id, if that is now known."""
        if self._held_back is not None:
            self._held_back = None
            if event_id is not None:
                self._event_id = event_id

    def is_first_message(self, data: str, event_id: str | None) -> bool:
        """Whether a message has the SSE id that the stream began with."""
        if not event_id or self._first_id is None or event_id != self._first_id[0]:
            return False
        # If all messages have one id, only the data can tell.
        do_ids_differ = self._id_count == 1 or self._event_id != event_id
        return do_ids_differ or hash(data) == self._first_id[1]


def _last_message(frames: bytes) -> Message:
    message = Interpreter().read(frames.replace(b"\r", b""))[-1]
    assert isinstance(message, Message)  # The lane takes no comments.
    return message
