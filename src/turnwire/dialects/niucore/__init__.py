"""NiuCore."""

from ... import Advice
from ...seam import Dialect, Lane, Reader, TurnBuilder
from ._reader import NiuCoreReader


class NiuCore(Dialect):
    """The stream of `POST /chats/{chat_id}/messages/stream`."""

    idle_timeout = 45.0  # Three missed pings.
    lane = Lane(text=["text"])
    advice_if_interrupted = Advice.CHECK_STATUS  # The turn may still be running.

    def reader(self, builder: TurnBuilder) -> Reader:
        return NiuCoreReader(builder)
