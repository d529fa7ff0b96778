"""Anthropic Messages."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import AnthropicReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class Anthropic(Dialect):
    """The stream of Anthropic's Messages API, and of the servers that imitate it.

    It takes no arguments. Each content block is one part, and `turn.raw` is the assembled message,
    with the signatures that the next request needs:

        turn = parse(body, Anthropic())
        messages.append({"role": "assistant", "content": turn.raw["content"]})

    Run only the calls in `turn.tool_calls`, after the ending. If another model takes over in
    mid-answer, the calls that the first one made are retracted.
    """

    origin = "anthropic"
    lane = Lane(text=["text", "thinking", "partial_json"], padded=True)
    trailers = frozenset([DONE])  # vLLM has added it after `message_stop`.

    def reader(self, builder: TurnBuilder) -> Reader:
        return AnthropicReader(builder)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import AnthropicWriter  # Only now, so that reading does not pay for it.

        return AnthropicWriter(turn)
