"""OpenAI Chat Completions, and the many servers that imitate it."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import ChatReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class OpenAIChat(Dialect):
    """The stream of OpenAI's Chat Completions API. It follows the one choice at index `choice`."""

    origin = "openai_chat"
    lane = Lane(
        text=[
            "content",
            "reasoning_content",
            "reasoning",
            "reasoning_text",
            "refusal",
            "arguments",
            "text",
            "thinking",
            "input",
            "summary",
        ],
        ignore=["created", "obfuscation", "p"],
    )
    trailers = frozenset([DONE])

    def __init__(self, choice: int = 0) -> None:
        if type(choice) is not int or choice < 0:
            raise ValueError(f"choice must be an index, not {choice!r}")
        self.choice = choice

    def reader(self, builder: TurnBuilder) -> Reader:
        return ChatReader(builder, self.choice)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import ChatWriter  # Only now, so that reading does not pay for it.

        return ChatWriter(turn, self.choice)
