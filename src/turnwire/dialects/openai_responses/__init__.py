"""OpenAI Responses."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import OpenAIResponsesReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class OpenAIResponses(Dialect):
    """The stream of OpenAI's Responses API, and of the servers that imitate it.

    It takes no arguments. Function and custom tool calls are in `turn.tool_calls`. Approval
    requests and the other calls for you to run, such as a shell command, are in
    `turn.pending_actions`. `turn.raw` is the response, which the next request can take as it is:

        turn = parse(body, OpenAIResponses())
        request["input"] += turn.raw["output"]
    """

    origin = "openai_responses"
    lane = Lane(text=["delta"], ignore=["sequence_number", "obfuscation"])
    trailers = frozenset([DONE, "response.failed"])  # OpenAI sends `failed` after `error`.

    def reader(self, builder: TurnBuilder) -> Reader:
        return OpenAIResponsesReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import OpenAIResponsesWriter  # Only now, so that reading does not pay for it.

        return OpenAIResponsesWriter(turn)
