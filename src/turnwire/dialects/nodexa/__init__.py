"""Nodexa: a relative of OpenAI Responses."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import NodexaReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class Nodexa(Dialect):
    """The stream of Nodexa's responses API, with `stream: true`."""

    idle_timeout = 45.0  # Three missed heartbeats.
    origin = "nodexa"
    lane = Lane(text=["delta"], ignore=["sequence_number"])
    trailers = frozenset([DONE])

    def reader(self, builder: TurnBuilder) -> Reader:
        return NodexaReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import NodexaWriter  # Only now, so that reading does not pay for it.

        return NodexaWriter(turn)
