"""What a stream is made of."""

from dataclasses import dataclass
from typing import final


class NoId(str):
    """Equals "", but tells `encode` that nobody asked for the last event id to be reset."""

    __slots__ = ()


_NO_ID = NoId()


@final
@dataclass(slots=True)
class Message:
    """One dispatched event. `id` is the stream's last event id at that point."""

    event: str = "message"
    data: str = ""
    id: str = _NO_ID


@final
@dataclass(slots=True)
class Comment:
    """A line that starts with a colon, less the colon and one space."""

    text: str = ""
