"""NiuCore."""

from typing import TYPE_CHECKING

from ... import Advice
from ...seam import Dialect, Lane, Reader, TurnBuilder
from ._reader import NiuCoreReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class NiuCore(Dialect):
    """NiuCore's stream, from `POST /chats/{chat_id}/messages/stream`. It takes no arguments.

    The server runs the tools itself and reports them in `turn.steps`. When it needs an answer from
    you, the stream stays open and gives an `ActionRequired`:

        parser = Parser(NiuCore())
        for event in parser.feed(chunk):
            if isinstance(event, ActionRequired):
                print(event.action.kind, event.action.id, event.action.endpoint)

    Repeating a request can have effects, so after a failure do what `turn.error.advice` says.
    """

    idle_timeout = 45.0  # Three missed pings.
    origin = "niucore"
    lane = Lane(text=["text"])
    advice_if_interrupted = Advice.CHECK_STATUS  # The turn may still be running.

    def reader(self, builder: TurnBuilder) -> Reader:
        return NiuCoreReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import NiuCoreWriter  # Only now, so that reading does not pay for it.

        return NiuCoreWriter(turn)
