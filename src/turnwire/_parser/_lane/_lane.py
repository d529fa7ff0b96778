"""One body's lane: its templates, the matching of a single frame, and what it has taken."""

from ..._model._events import Event
from ..._turn._draft import Draft
from ..._turn._memory import HUGE_PAYLOAD, TEXT_FACTOR
from ..._util._json import scan_string
from ...seam import Lane, Repeat
from .._reading import Reading
from ._learner import Learner
from ._template import Template

_MAX_COST_PER_BYTE = 3 * TEXT_FACTOR  # A byte that is no UTF-8 becomes the three of U+FFFD.
# For `translate`: 0 for each byte that JSON must escape, and 1 for any other.
_IS_PLAIN = bytes([byte >= 0x20 and byte not in b'"\\' for byte in range(256)])
_new = object.__new__


class RepeatLane:
    """Takes the frames that fit a template, and declines all others.

    The lane checks no limit itself. Instead it declines whatever could come near one, so that the
    general path trips each limit at the same frame as it would with no lane.
    """

    __slots__ = (
        "_granted", "_last_frames", "_learner", "_read_room", "_settings", "_template",
        "_text_room", "earlier_frame", "frame_count", "has_crlf", "is_active",
    )  # fmt: skip

    def __init__(self, settings: Lane | None) -> None:
        self._settings = settings
        self._learner: Learner | None = None
        self._template: Template | None = None  # The newest. Each leads to an older one.
        self.earlier_frame = b""
        """The last frame that the general path read. It shows which numbers vary."""
        self._last_frames = b""
        self._granted = self._read_room = 0  # The bytes that `read` could take, and still can.
        self._text_room = 0  # The bytes of frames whose text is sure to fit the turn's memory.
        self.is_active = False
        """Whether there is a template."""
        self.has_crlf = False
        """Whether the body has CRLF. The framer turns that into LF, so its frames cannot tell."""
        self.frame_count = 0
        """How many frames have been taken since `hand_over` was last called."""

    def read(self, data: bytes) -> list[Event] | None:
        """The one event of a read that is exactly one frame that fits a template, or else `None`.

        Every frame of a long answer passes here, and one more call would add a tenth to its cost.
        That is why the three ways of matching are all in this method.
        """
        template = self._template
        if template is None or (room := self._read_room - len(data)) < 0:
            return None
        while True:
            try:
                if (rest := data.removeprefix(template.head)) == data:
                    pass
                elif template.pattern is not None:  # There are holes besides the text.
                    row = template.pattern.split(rest, 1)
                    encoded = row.pop(template.text_group)
                    if row == template.row:
                        text = encoded.decode()
                        # In arguments, nearly every escape is a quote's. Replacing those first
                        # makes arguments 9% faster to read than scanning every string.
                        if "\\" in text:
                            source, text = text, text.replace('\\"', '"')
                            if "\\" in text:
                                text = scan_string(source + '"', 0)[0]
                            encoded = text.encode()
                        break
                elif (  # String methods see that this fits in half the time that a pattern takes.
                    template.tail is not None
                    and (encoded := rest.removesuffix(template.tail)) != rest
                    and 0 not in encoded.translate(_IS_PLAIN)
                    and (text := encoded.decode())
                ):
                    break
                else:  # The text has an escape, or the frame has padding.
                    source = rest.decode()
                    text, end = scan_string(source, 0)
                    if text and source[end:] in template.tails:
                        encoded = text.encode()
                        break
            except (ValueError, IndexError):  # Bad UTF-8 or escapes, or no match to pop from.
                pass
            if (template := template.older) is None:
                return None
        template.buffer += encoded
        self._read_room = room
        self.frame_count += 1
        self._last_frames = data
        delta = _new(template.delta_class)  # Quicker than calling the dataclass.
        delta.index = template.index
        delta.text = text
        return [delta]

    def read_run(self, frames: bytes, start: int, events: list[Event]) -> int:
        """Take the frames from `start` on that fit one template, and say where they stop."""
        size = len(frames) - start
        template = self._template if size <= self._text_room and size <= HUGE_PAYLOAD else None
        while template is not None:
            stop, count = template.run(frames, start, events)
            if count:
                self.frame_count += count
                self._text_room -= stop - start
                last_start = frames.rfind(b"\n\n", start, stop - 2) + 1 or start
                self._last_frames = frames[last_start:stop]
                return stop
            template = template.older
        return start

    def resume(self, room: int) -> None:
        """The body is between two frames, so let `read` take up to `room` bytes."""
        self._granted = self._read_room = min(room, self._text_room, HUGE_PAYLOAD)

    def size_read(self) -> int:
        """How many bytes `read` has taken since `resume`."""
        return self._granted - self._read_room

    def pause(self) -> int:
        """Have `read` decline everything until `resume`, and return `size_read`."""
        size = self._granted - self._read_room
        self._text_room -= size
        self._granted = self._read_room = 0
        return size

    def hand_over(self, reading: Reading) -> int:
        """Move the position past the frames that were taken, and count their text as kept.

        Returns how many they were, and counts from zero again.
        """
        learner, template = self._learner, self._template
        assert learner is not None  # Nothing is taken without a template.
        count, self.frame_count = self.frame_count, 0
        if learner.has_ids:
            reading.position.note_unread_ids(self._last_frames, count)
        if learner.has_numbers:
            reading.position.note_unread_numbers(self._last_frames, count)
        while template is not None:
            reading.builder.memory.spend(TEXT_FACTOR * template.draft.take_uncounted_size())
            template = template.older
        return count

    def learn(self, frame: bytes, promise: Draft | Repeat, reading: Reading) -> None:
        """`reading` has just read `frame`, whose handler made this promise."""
        if self._settings is None:
            return
        learner = self._learner = self._learner or Learner(self._settings)
        if self._last_frames:
            learner.note_success()
            self._last_frames = b""
        self._template = learner.learn(
            frame, self.earlier_frame, promise, reading, self._template, self.has_crlf
        )
        self.is_active = self._template is not None
        self._text_room = reading.builder.memory.room // _MAX_COST_PER_BYTE

    def forget(self) -> None:
        """Drop all templates, since the general path has read a frame that did more than append."""
        self._template, self.is_active = None, False

    def close(self) -> None:
        """The body is over, so let go of all that was learned."""
        self._template = self._learner = None
        self._last_frames = self.earlier_frame = b""
        self.is_active = False
