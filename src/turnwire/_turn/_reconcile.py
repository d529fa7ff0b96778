"""Making what was shown agree with what the server now says: a final payload, or a retry."""

from dataclasses import replace

from .._model._events import ActionResolved, UsageUpdated
from .._model._parts import Text
from .._model._values import Usage
from .._util._text import encodable
from ._draft import Draft
from ._lifecycle import Lifecycle
from ._state import TurnState


class Reconciler(Lifecycle):
    """The calls of `TurnBuilder` that take a final payload."""

    __slots__ = ()

    def settle(self, draft: Draft, final: str) -> None:
        """Make one part agree with the final text or arguments that the server gave for it."""
        if not self._proceed() or not draft._stands:
            return
        streamed = draft.text
        if draft._continuation is not None:
            rest = final[len(streamed) :] if final.startswith(streamed) else ""
            self.settle(draft._continuation, rest)
            final = final.removesuffix(rest)
        if final == streamed or (final := encodable(final)) == streamed:
            draft._set_text(final)  # Share the payload's string instead of holding a second copy.
        elif draft.is_open and final.startswith(streamed):
            draft._pending_surrogate = ""
            self.append(draft, final[len(streamed) :])
        elif draft.kind is Text and not (draft.is_open and draft is self._latest(Text)):
            draft._correction = final  # Restarting the part now would move it behind later text.
        elif draft.is_open:
            self._correct({draft: final})
        else:
            self.deviate(f"a later payload differs from the ended {draft.kind.__name__}")

    def keep_matching_text(self, final: str) -> str:
        """Retract the text parts from the first that `final` contradicts; return what it adds."""
        final, texts = encodable(final), self.drafts(Text)
        length = matching = 0
        for draft in texts:
            if not final.startswith(draft.text, length):
                break
            draft._pending_surrogate, draft._correction = "", None
            length += len(draft.text)
            matching += 1
        self.retract(texts[matching:], "corrected")
        return final[length:]

    def settle_text(self, final: str) -> None:
        """Make `turn.text` equal the final answer."""
        self.write(Text, self.keep_matching_text(final))

    def _apply_corrections(self) -> None:
        texts = self._state.drafts.get(Text, ())
        if any(draft._correction is not None for draft in texts):
            finals = [each.text if each._correction is None else each._correction for each in texts]
            self.settle_text("".join(finals))

    def _restart(self) -> None:
        """Void all that the first attempt showed."""
        if not self._standing:
            self.deviate("the start event was repeated or came late")
        self.retract(self.drafts(), "replaced")
        state = self._state
        if state.actions is not None:
            self.events += map(ActionResolved, state.actions.settle_all())
        had_usage, deviations = state.usage is not None, state.deviations
        TurnState.__init__(state)
        state.deviations = deviations
        if had_usage:
            state.usage = Usage()
            self.events.append(UsageUpdated(state.usage))
        self.started, self._is_retry = False, True


class FinalText:
    """Like `TurnBuilder.settle_text`, for a final answer whose pieces stand among other parts.

    Call `place` for each piece in order, reading the other parts as they come, and then `finish`.
    """

    def __init__(self, builder: Reconciler, final: str) -> None:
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
