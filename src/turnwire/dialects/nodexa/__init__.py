"""Nodexa: a relative of OpenAI Responses."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import NodexaReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class Nodexa(Dialect):
    """The stream of Nodexa's responses API, with `stream: true`. It takes no arguments.

    The tools that Nodexa ran are in `turn.server_calls`. What is left for you to do is in
    `turn.tool_calls` and, if the user has to sign in somewhere, in `turn.pending_actions`:

        turn = parse(body, Nodexa())
        for call in turn.tool_calls:
            print(call.id, call.name, call.input)

    Nodexa can start an answer again on another model. A `Retracted` then voids what was shown.
    """

    idle_timeout = 45.0  # Three missed heartbeats.
    origin = "nodexa"
    lane = Lane(text=["delta"], ignore=["sequence_number"])
    trailers = frozenset([DONE])

    def reader(self, builder: TurnBuilder) -> Reader:
        return NodexaReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import NodexaWriter  # Only now, so that reading does not pay for it.

        return NodexaWriter(turn)
