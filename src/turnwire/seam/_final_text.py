"""Giving the builder a final answer that comes in pieces."""

from dataclasses import replace

from .._model._parts import Text
from .._turn._builder import TurnBuilder
from .._turn._draft import Draft


class FinalText:
    """Like `TurnBuilder.settle_text`, for a final answer whose pieces stand among other parts.

    `final` is the whole text of the answer. Shown text that it contradicts is retracted at once,
    unless it is empty. Call `place` for each piece in order, opening the other parts as they come,
    and then `finish`. Text that was not streamed then stands where the server put it:

        final_text = FinalText(builder, "Let me look. It is raining.")
        final_text.place(Text("Let me look. "))
        builder.close(builder.open(ServerToolCall("web_search")))
        final_text.place(Text("It is raining."))
        final_text.finish()

    Each call can raise `LimitExceeded`, as the builder's do. Leave that to the parser.
    """

    def __init__(self, builder: TurnBuilder, final: str) -> None:
        self._builder, self._final = builder, final
        self._missing = builder.keep_matching_text(final) if final else ""
        self._added = 0  # How much of the missing text has been added.
        self._placed = 0  # Where in `final` the next piece starts.
        self._shown = 0  # Where in `final` the missing text starts.
        self._by_span: dict[tuple[int, int], Draft] = {}  # The shown parts, by start and end.
        for draft in builder.drafts(Text):
            start, self._shown = self._shown, self._shown + len(draft.text)
            self._by_span[start, self._shown] = draft

    def place(self, piece: Text) -> Draft | None:
        """Add what was not shown of the next piece. A piece that is all new keeps its other fields.

        Returns the part that holds the piece, or its new end, so that you can update it. Returns
        `None` if the piece is empty, is not next in `final`, or was shown split in another way.
        """
        start, end = self._placed, self._placed + len(piece.text)
        if start == end or not self._final.startswith(piece.text, start):
            return None
        self._placed = end
        if draft := self._by_span.get((start, end)):
            self._builder.settle(draft, piece.text)  # The part can now share the payload's string.
            return draft
        if end <= self._shown:
            return None
        missing = self._missing[self._added : end - self._shown]
        self._added += len(missing)
        if start < self._shown:
            return self._builder.write(Text, missing)
        return self._builder.open(replace(piece, text=missing))

    def finish(self) -> None:
        """Add the rest of `final`, which no piece accounted for."""
        self._builder.write(Text, self._missing[self._added :])
