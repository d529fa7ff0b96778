"""The decoder as users meet it."""

from .._model._errors import LimitExceeded
from .._model._values import Limits
from ._framer import Framer, as_bytes
from ._interpreter import Interpreter
from ._items import Comment, Message


class Decoder:
    """Turns the bytes of an event stream, in any pieces, into messages and comments.

    Use it to look at a stream that is no AI answer. A `Parser` does its own decoding.

        decoder = Decoder()
        assert decoder.feed(b"event: greeting\\ndata: Hel") == []
        assert decoder.feed(b"lo\\n\\n") == [Message("greeting", "Hello")]

    Args:
        max_event_size: The most bytes that an event's lines may have, with one for each line end.
    """

    __slots__ = ("_framer", "_interpreter")

    def __init__(self, max_event_size: int = Limits().max_event_size) -> None:
        self._framer = Framer(max_event_size)
        self._interpreter = Interpreter()

    def feed(self, data: bytes | bytearray | memoryview) -> list[Message | Comment]:
        """The items that `data` completes.

        An oversized event raises `LimitExceeded`, then and ever after. If the same `data` completed
        items before it, this call returns them and sets `error`, and the next one raises.
        """
        framer = self._framer
        if framer.error is None:
            frames = framer.feed(data if type(data) is bytes else as_bytes(data))
            items = self._interpreter.read(frames)
            if items or framer.error is None:
                return items
        raise framer.error.with_traceback(None)

    @property
    def error(self) -> LimitExceeded | None:
        """Why decoding stopped, if it did."""
        return self._framer.error

    @property
    def last_event_id(self) -> str:
        """What to send as `Last-Event-ID` on reconnecting; empty if nothing."""
        return self._interpreter.last_event_id

    @property
    def retry(self) -> int | None:
        """The reconnection time that the server asked for, in milliseconds."""
        return self._interpreter.retry
