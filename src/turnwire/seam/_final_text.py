"""Giving the builder a final answer that comes in pieces."""

from dataclasses import replace

from .._model._parts import Text
from .._turn._builder import TurnBuilder
from .._turn._draft import Draft


class FinalText:
    """Like `TurnBuilder.settle_text`, for a final answer whose pieces stand among other parts.

    Call `place` for each piece in order, reading the other parts as they come, and then `finish`.
    """

    def __init__(self, builder: TurnBuilder, final: str) -> None:
        self._builder, self._final = builder, final
        self._missing = builder.keep_matching_text(final) if final else ""
        self._position = self._written = self._shown = 0
        self._by_span = {}
        for draft in builder.drafts(Text):
            self._by_span[self._shown, self._shown + len(draft.text)] = draft
            self._shown += len(draft.text)

    def place(self, piece: Text) -> Draft | None:
        """Add what was not shown of this piece, and return the part that holds it, if one does."""
        start, end = self._position, self._position + len(piece.text)
        if start == end or not self._final.startswith(piece.text, start):
            return None
        self._position = end
        if draft := self._by_span.get((start, end)):
            self._builder.settle(draft, piece.text)
        elif end > self._shown:
            missing = self._missing[self._written : end - self._shown]
            self._written += len(missing)
            if start < self._shown:
                return self._builder.write(Text, missing)
            return self._builder.open(replace(piece, text=missing))
        return draft

    def finish(self) -> None:
        """Add the text that no piece accounted for."""
        self._builder.write(Text, self._missing[self._written :])
