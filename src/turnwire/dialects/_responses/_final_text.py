"""Making the streamed text agree with the final output, message by message."""

from collections import deque

from ... import Refusal, Text
from ...seam import Fields, TurnBuilder
from ._output import citations_of, joined, refusals_of, texts_of


class FinalText:
    """Compares the text once, as a whole. Then `place` adds what is missing where each message
    stands among the other items, and `finish` adds what no message accounts for."""

    def __init__(self, builder: TurnBuilder, output_text: str, messages: list[Fields]) -> None:
        self._builder = builder
        self._texts = deque(map(texts_of, messages))
        self._final = output_text or "".join(map(joined, self._texts))
        self._missing = builder.keep_matching_text(self._final) if self._final else ""
        self._position = self._written = 0
        self._by_span = {}
        self._standing = 0
        for draft in builder.drafts(Text):
            self._by_span[self._standing, self._standing + len(draft.text)] = draft
            self._standing += len(draft.text)

        refusal = "".join([joined(refusals_of(message)) for message in messages])
        streamed = builder.turn.refusal
        self._missing_refusal = refusal[len(streamed) :] if refusal.startswith(streamed) else ""

    def place(self, message: Fields) -> None:
        """Call this for each of the messages, in order."""
        builder = self._builder
        builder.describe(role=message.string("role"))
        for text, content in self._texts.popleft():
            if not text or not self._final.startswith(text, self._position):
                continue
            start, end = self._position, self._position + len(text)
            self._position = end
            draft = self._by_span.get((start, end))
            if draft is not None:
                builder.settle(draft, text)
            elif end > self._standing:
                missing = self._missing[self._written : end - self._standing]
                self._written += len(missing)
                if start < self._standing:
                    draft = builder.write(Text, missing)
                else:
                    draft = builder.open(Text(missing, phase=message.string("phase")))
            if draft is not None:
                builder.update(
                    draft,
                    quietly=True,
                    citations=citations_of(content) or None,
                    phase=message.string("phase"),
                    raw=message.raw,
                )
        if self._missing_refusal and refusals_of(message):
            draft = builder.write(Refusal, self._missing_refusal)
            self._missing_refusal = ""
            if draft is not None:
                builder.update(draft, raw=message.raw)

    def finish(self) -> None:
        self._builder.write(Text, self._missing[self._written :])
