"""Whole frames to messages: "Interpreting an event stream", WHATWG HTML 9.2.6."""

import re
from contextlib import suppress

from ._items import Comment, Message

_event_line = re.compile(r"(?:event: (.+)\n)?").fullmatch
_new = object.__new__


class Interpreter:
    """Holds the two values that outlast a frame: the last event id and the retry time."""

    __slots__ = ("_event", "_head", "last_event_id", "retry")

    def __init__(self) -> None:
        self.last_event_id = ""
        self.retry: int | None = None
        self._head = ""  # What came before "data: " in the last plain frame,
        self._event = "message"  # and the event name that it gave.

    def read(self, frames: bytes) -> list[Message | Comment]:
        items: list[Message | Comment] = []
        for frame in frames.decode("utf-8", "replace").split("\n\n"):
            if not frame:
                continue
            # Nearly every frame is one data line, with at most an event line above it. Those need
            # no loop over their lines.
            head, _, data = frame.partition("data: ")
            if data and "\n" not in data and (head == self._head or self._read_head(head)):
                message = _new(Message)  # A third faster than calling the dataclass.
                message.event = self._event
                message.data = data
                message.id = self.last_event_id
                items.append(message)
            else:
                self._read_lines(frame, items)
        return items

    def _read_head(self, head: str) -> bool:
        match = _event_line(head)
        if match:
            self._head, self._event = head, match[1] or "message"
        return match is not None

    def _read_lines(self, frame: str, items: list[Message | Comment]) -> None:
        event = ""
        data = []
        for line in frame.split("\n"):
            field, colon, value = line.partition(":")
            value = value.removeprefix(" ")
            if field == "data":
                data.append(value)
            elif field == "event":
                event = value
            elif field == "id" and "\0" not in value:
                self.last_event_id = value
            elif field == "retry" and value.isascii() and value.isdigit():
                with suppress(ValueError):  # More digits than the interpreter will convert.
                    self.retry = int(value)
            elif colon and not field:
                items.append(Comment(value))
        if data:
            items.append(Message(event or "message", "\n".join(data), self.last_event_id))
