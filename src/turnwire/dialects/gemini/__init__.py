"""Google's Gemini, from the Developer API and Vertex AI."""

from ...seam import DONE, Dialect, Lane, Reader, TurnBuilder
from ._reader import GeminiReader


class Gemini(Dialect):
    """The stream of `streamGenerateContent`. It follows the one candidate at index `candidate`."""

    lane = Lane(text=["text"])
    trailers = frozenset([DONE])  # Some gateways add it.

    def __init__(self, candidate: int = 0) -> None:
        if type(candidate) is not int or candidate < 0:
            raise ValueError(f"candidate must be an index, not {candidate!r}")
        self.candidate = candidate

    def reader(self, builder: TurnBuilder) -> Reader:
        return GeminiReader(builder, self.candidate)
