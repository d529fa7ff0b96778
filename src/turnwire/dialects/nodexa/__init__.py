"""Nodexa: a relative of OpenAI Responses."""

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import NodexaReader


class Nodexa(Dialect):
    """The stream of Nodexa's responses API, with `stream: true`."""

    idle_timeout = 45.0  # Three missed heartbeats.
    lane = Lane(text=["delta"], ignore=["sequence_number"])
    trailers = frozenset([DONE])

    def reader(self, builder: TurnBuilder) -> Reader:
        return NodexaReader(builder)
