"""NiuCore."""

from typing import TYPE_CHECKING

from ... import Advice
from ...seam import Dialect, Lane, Reader, TurnBuilder
from ._reader import NiuCoreReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class NiuCore(Dialect):
    """The stream of `POST /chats/{chat_id}/messages/stream`."""

    idle_timeout = 45.0  # Three missed pings.
    origin = "niucore"
    lane = Lane(text=["text"])
    advice_if_interrupted = Advice.CHECK_STATUS  # The turn may still be running.

    def reader(self, builder: TurnBuilder) -> Reader:
        return NiuCoreReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import NiuCoreWriter  # Only now, so that reading does not pay for it.

        return NiuCoreWriter(turn)
