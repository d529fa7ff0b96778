"""Anthropic Messages."""

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import AnthropicReader


class Anthropic(Dialect):
    """The stream of Anthropic's Messages API, and of the servers that imitate it."""

    lane = Lane(text=["text", "thinking", "partial_json"], padded=True)
    trailers = frozenset([DONE])  # Some gateways add it.

    def reader(self, builder: TurnBuilder) -> Reader:
        return AnthropicReader(builder)
