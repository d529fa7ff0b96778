"""OpenAI Chat Completions, and the many servers that imitate it."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import ChatReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class OpenAIChat(Dialect):
    """The stream of OpenAI's Chat Completions API, or its non-streamed answer.

    A request with `n` above 1 gets several answers in one stream. `choice` is the index of the one
    to follow, and a chunk that has only others gives an `Unknown` event. Raises `ValueError` if
    `choice` is not an integer of 0 or more.

    Pass it to `Parser`, `parse` or `Writer`:

        body = b'data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}\\n\\n'
        turn = parse(body, OpenAIChat())
        assert turn.text == "Hi"
        messages = [turn.raw["choices"][0]["message"]]  # For the next request.
    """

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
