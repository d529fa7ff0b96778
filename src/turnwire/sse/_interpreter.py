"""Whole frames to messages: "Interpreting an event stream", WHATWG HTML 9.2.6."""

from contextlib import suppress
from io import BytesIO

from ._framer import REPORTED
from ._items import Comment, Message

_new = object.__new__


class Interpreter:
    """Reads frames. The last event id and the retry time outlast a frame, so it holds those."""

    __slots__ = ("last_event_id", "retry", "skipped")

    def __init__(self, last_event_id: str = "") -> None:
        self.last_event_id = last_event_id
        self.retry: int | None = None
        self.skipped: list[tuple[bool, str]] = []
        """The lines that the last `read` ignored, and whether data came before each."""

    def read(self, frames: bytes) -> list[Message | Comment]:
        items: list[Message | Comment] = []
        event = last_event = ""
        last_event_line = b""  # The next one is nearly always the same.
        data: list[str] = []
        self.skipped = []
        # `BytesIO` finds line ends with memchr, several times faster than `split` on long lines.
        for line in BytesIO(frames):
            if line == b"\n":
                if data:
                    message = _new(Message)  # A third faster than calling the dataclass.
                    message.event = event or "message"
                    message.data = "\n".join(data)
                    message.id = self.last_event_id
                    items.append(message)
                    data = []
                elif event.rstrip(" \t") == "error":
                    # SSE drops an event with no data, but the parser must still hear of this one.
                    self.skipped.append((False, "error:"))
                event = ""
            elif line == last_event_line:
                event = last_event
            elif line[:6] == b"data: ":  # The usual spellings need no search for the colon.
                data.append(line[6:-1].decode("utf-8", "replace"))
            elif line[:7] == b"event: ":
                last_event_line = line
                last_event = event = line[7:-1].decode("utf-8", "replace")
            else:
                text = line[:-1].decode("utf-8", "replace")
                field, _, value = text.partition(":")
                value = value.removeprefix(" ")
                if field == "data":
                    data.append(value)
                elif field == "event":
                    event = value
                elif not field:
                    items.append(Comment(value))
                elif field in ("id", "retry"):
                    self._read_setting(field, value)
                elif field[0] != REPORTED:
                    self.skipped.append((bool(data), text))
        return items

    def _read_setting(self, field: str, value: str) -> None:
        if field == "id" and "\0" not in value:
            self.last_event_id = value
        elif field == "retry" and value.isascii() and value.isdigit():
            with suppress(ValueError):  # More digits than Python will convert.
                self.retry = int(value)
