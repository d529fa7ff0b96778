"""Google's Gemini, from the Developer API and Vertex AI."""

from typing import TYPE_CHECKING

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import GeminiReader

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class Gemini(Dialect):
    """The stream of `streamGenerateContent`. It follows the one candidate at index `candidate`."""

    origin = "gemini"
    lane = Lane(text=["text"])
    trailers = frozenset([DONE])  # Some gateways add it.

    def __init__(self, candidate: int = 0) -> None:
        if type(candidate) is not int or candidate < 0:
            raise ValueError(f"candidate must be an index, not {candidate!r}")
        self.candidate = candidate

    def reader(self, builder: TurnBuilder) -> Reader:
        return GeminiReader(builder, self.candidate)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import GeminiWriter  # Only now, so that reading does not pay for it.

        return GeminiWriter(turn, self.candidate)
