"""OpenAI Responses."""

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import OpenAIResponsesReader


class OpenAIResponses(Dialect):
    """The stream of OpenAI's Responses API, and of the servers that imitate it."""

    lane = Lane(text=["delta"], ignore=["sequence_number", "obfuscation"])
    trailers = frozenset([DONE, "response.failed"])  # The second follows an `error`.

    def reader(self, builder: TurnBuilder) -> Reader:
        return OpenAIResponsesReader(builder)
