"""Making what was shown agree with what the server now says."""

from .._model._parts import Text
from .._util._text import encodable
from ._draft import Draft
from ._lifecycle import Lifecycle


class Reconciler(Lifecycle):
    """The calls of `TurnBuilder` that take a final payload."""

    __slots__ = ()

    def settle(self, draft: Draft, final: str) -> None:
        """Make one part agree with the final text or arguments that the server gave for it."""
        if not self._proceed() or not draft.stands:
            return
        streamed = draft.text
        if draft.sequel is not None:
            rest = final[len(streamed) :] if final.startswith(streamed) else ""
            self.settle(draft.sequel, rest)
            final = final.removesuffix(rest)
        if final == streamed or (final := encodable(final)) == streamed:
            draft.set_text(final)  # Share the payload's string instead of holding a second copy.
        elif draft.is_open and final.startswith(streamed):
            draft.half = ""
            self.append(draft, final[len(streamed) :])
        elif draft.kind is Text and not (draft.is_open and draft is self._latest(Text)):
            draft.correction = final  # Restarting the part now would move it behind later text.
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
            draft.half, draft.correction = "", None
            length += len(draft.text)
            matching += 1
        self.retract(texts[matching:], "corrected")
        return final[length:]

    def settle_text(self, final: str) -> None:
        """Make `turn.text` equal the final answer."""
        self.write(Text, self.keep_matching_text(final))
