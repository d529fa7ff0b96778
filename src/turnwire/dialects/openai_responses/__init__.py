"""OpenAI Responses."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import OpenAIResponsesReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class OpenAIResponses(Dialect):
    """The stream of OpenAI's Responses API, and of the servers that imitate it."""

    origin = "openai_responses"
    lane = Lane(text=["delta"], ignore=["sequence_number", "obfuscation"])
    trailers = frozenset([DONE, "response.failed"])  # The second follows an `error`.

    def reader(self, builder: TurnBuilder) -> Reader:
        return OpenAIResponsesReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import OpenAIResponsesWriter  # Only now, so that reading does not pay for it.

        return OpenAIResponsesWriter(turn)
