"""A `reasoning` item. Each summary is a part of its own, so that a UI sees where one stops."""

from typing import Literal

from ... import Reasoning
from ...seam import Draft, Fields, JSONObject, TurnBuilder, match_text
from ._item import Item, ItemKey
from ._status import is_abandoned

Section = int | Literal["text"]
"""A summary's index, or "text" for the reasoning itself, which DeepSeek and LM Studio send."""


class ReasoningItem(Item):
    """One `Reasoning` part for each section. Only the latest of them is open."""

    def __init__(self, builder: TurnBuilder, item_type: str, key: ItemKey) -> None:
        super().__init__(builder, item_type, key)
        self._by_section: dict[Section, Draft] = {}

    def draft_for(self, section: Section) -> Draft:
        """The part that takes more text of this section."""
        draft = self._by_section.get(section)
        if draft is None or not (draft.is_open or self.is_done):
            draft = self._by_section[section] = self._next_draft()
        return draft

    def settle_section(self, section: Section, text: str) -> None:
        """Take the whole text of one section, and add what its deltas left out."""
        draft = self._by_section.get(section)
        if draft is None:
            if self.drafts and self.drafts[-1].text.endswith(text):
                # The text was streamed already, by deltas with another summary index or none.
                # GitHub Copilot is reported to leave that index out.
                return
            draft = self.draft_for(section)
        if draft.is_open:
            agreeing, missing = match_text([draft.text], text)
            if agreeing:
                self.builder.append(draft, missing)

    def read(self, fields: Fields, *, with_text: bool = True) -> None:
        """See `Item.read`. With `with_text` off, take only the signature and the status."""
        builder = self.builder
        self.raw = fields.raw
        if not self.drafts:
            self._next_draft()
        if with_text:
            self._settle(fields)
        signature = fields.string("encrypted_content")
        for draft in self.drafts:
            builder.update(draft, quietly=self.is_done, signature=signature, raw=self.raw)
        if self.is_done:  # Each part before the last was ended when the next one started.
            builder.close(self.drafts[-1], complete=not is_abandoned(self.raw))

    def streamed_fields(self) -> JSONObject:
        if not (self.drafts and self.drafts[0].text):
            return {}
        return {"summary": [{"type": "summary_text", "text": draft.text} for draft in self.drafts]}

    def _settle(self, fields: Fields) -> None:
        """Make the parts agree with the whole item. Only the last can still be corrected."""
        shown = [draft.text for draft in self.drafts]
        texts = texts_of(fields, "".join(shown))
        if not texts:
            return
        agreeing, rest = match_text(shown, "".join(texts))
        if agreeing == len(shown) - 1:
            self.builder.settle(self.drafts[-1], rest)
        elif agreeing < len(shown):
            self.builder.deviate("a later payload differs from the ended Reasoning")
        elif rest:
            self._add_missing(texts, sum(map(len, shown)))

    def _add_missing(self, texts: list[str], shown: int) -> None:
        """Add all but the first `shown` characters of these sections, each to its own part."""
        for text in texts:
            if shown < len(text):
                continues = shown > 0 and self.drafts[-1].is_open
                draft = self.drafts[-1] if continues else self._next_draft()
                self.builder.append(draft, text[shown:])
            shown = max(shown - len(text), 0)

    def _next_draft(self) -> Draft:
        """End the latest part and start another, unless the latest is still empty."""
        if self.drafts:
            latest = self.drafts[-1]
            if latest.is_open and not latest.text:
                return latest
            self.builder.close(latest)
        signature = Fields(self.raw).string("encrypted_content")
        draft = self.builder.open(Reasoning("", signature, raw=self.raw))
        self.drafts.append(draft)
        return draft


def texts_of(item: Fields, streamed: str = "") -> list[str]:
    """The sections of a whole item, in the order in which `streamed` shows that they came."""
    summary, content = _texts_in(item, "summary"), _texts_in(item, "content")
    if not content:
        return summary
    whole_summary = "".join(summary)
    if whole_summary == "".join(content) and len(streamed) <= len(whole_summary):
        # The Aether gateway has put the same text in `summary` and in `content`. It counts once,
        # unless it was also streamed twice.
        return summary
    is_summary_first = "".join(summary + content).startswith(streamed)
    return summary + content if is_summary_first else content + summary


def _texts_in(item: Fields, key: str) -> list[str]:
    return [text for section in item.objects(key) if (text := section.content("text"))]
