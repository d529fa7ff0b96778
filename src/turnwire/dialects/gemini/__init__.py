"""Google's Gemini, from the Developer API and Vertex AI."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import GeminiReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class Gemini(Dialect):
    """The stream of `streamGenerateContent`, or the answer of `generateContent`.

    A request with a `candidateCount` above 1 gets several answers in one stream. `candidate` is the
    index of the one to follow, and a chunk that has only others gives an `Unknown` event. Raises
    `ValueError` if `candidate` is not an integer of 0 or more.

    The stream has no end marker, so with a `Parser` the ending comes from `feed_eof`:

        parser = Parser(Gemini())
        parser.feed(b'data: {"candidates":[{"content":{"parts":[{"text":"Hi"}]},')
        parser.feed(b'"finishReason":"STOP"}]}\\n\\n')
        parser.feed_eof()
        assert (parser.turn.status, parser.turn.text) == ("completed", "Hi")
        contents = [parser.turn.raw["candidates"][0]["content"]]  # For the next request.
    """

    origin = "gemini"
    lane = Lane(text=["text"])
    trailers = frozenset([DONE])  # LiteLLM has added it, and gcli2api does.

    def __init__(self, candidate: int = 0) -> None:
        if type(candidate) is not int or candidate < 0:
            raise ValueError(f"candidate must be an index, not {candidate!r}")
        self.candidate = candidate

    def reader(self, builder: TurnBuilder) -> Reader:
        return GeminiReader(builder, self.candidate)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import GeminiWriter  # Only now, so that reading does not pay for it.

        return GeminiWriter(turn, self.candidate)
