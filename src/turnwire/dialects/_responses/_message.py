"""A `message` item. Each piece of its content is a `Text` or a `Refusal`."""

from typing import NamedTuple

from ... import Refusal, Text
from ...seam import Draft, Fields, JSONObject, TurnBuilder
from ._item import Item, ItemKey
from ._status import is_abandoned

ContentKind = type[Text | Refusal]


class Content(NamedTuple):
    """One piece of a whole message."""

    text: str
    fields: Fields


class Message(Item):
    """One part for each piece of content. A part starts with its first text, not with the item."""

    def __init__(self, builder: TurnBuilder, item_type: str, key: ItemKey) -> None:
        super().__init__(builder, item_type, key)
        self._by_index: dict[tuple[ContentKind, int], Draft] = {}

    def draft_at(self, kind: ContentKind, content_index: int | None) -> Draft:
        """The part for one piece of content, which starts now if it is new."""
        place = kind, content_index or 0
        draft = self._by_index.get(place)
        if draft is None:
            phase = Fields(self.raw).string("phase")
            part = Text(phase=phase, raw=self.raw) if kind is Text else Refusal(raw=self.raw)
            draft = self._by_index[place] = self.builder.open(part)
            self.drafts.append(draft)
        return draft

    def settle_content(self, kind: ContentKind, payload: Fields, text: str) -> Draft:
        """Take the whole text of the piece of content that `payload` names, and return its part."""
        draft = self.drafts[-1] if self.drafts else None
        # The same text is the same content, even if its deltas gave another content index.
        if draft is None or draft.kind is not kind or draft.text != text:
            draft = self.draft_at(kind, payload.integer("content_index"))
        self.builder.settle(draft, text)
        return draft

    def read(self, fields: Fields) -> None:
        builder = self.builder
        self.raw = fields.raw
        builder.describe(role=fields.string("role"))
        if not (self.drafts or self.raw.get("content")):
            return
        texts, refusals = contents_of(fields)
        self._settle(Text, texts)
        if refusals:
            self._settle(Refusal, refusals)
        for draft in self.drafts:
            if draft.kind is Text:
                builder.update(draft, quietly=True, raw=self.raw, phase=fields.string("phase"))
            else:
                builder.update(draft, quietly=True, raw=self.raw)
            if self.is_done:
                builder.close(draft, complete=not is_abandoned(self.raw))

    def streamed_fields(self) -> JSONObject:
        content: list[JSONObject] = []
        for part in [draft.part for draft in self.drafts]:
            if isinstance(part, Text):
                citations = list(part.citations)
                content.append({"type": "output_text", "text": part.text, "annotations": citations})
            elif isinstance(part, Refusal):
                content.append({"type": "refusal", "refusal": part.text})
        return {"role": self.raw.get("role", "assistant"), "content": content} if content else {}

    def _settle(self, kind: ContentKind, contents: list[Content]) -> None:
        """Make the parts of one kind agree with the whole message's pieces of that kind."""
        drafts = [draft for draft in self.drafts if draft.kind is kind]
        if drafts and len(drafts) != len(contents):
            contents = _regrouped(contents, drafts)
        for position, (text, fields) in enumerate(contents):
            if position < len(drafts):
                draft = drafts[position]
            elif text:
                # This piece was not streamed. If the deltas used its position as their content
                # index, file it under a negative index, which no server uses.
                is_taken = (kind, position) in self._by_index
                draft = self.draft_at(kind, -position - 1 if is_taken else position)
            else:
                continue
            if text:
                self.builder.settle(draft, text)
            if kind is Text and (citations := citations_of(fields)):
                self.builder.update(draft, quietly=True, citations=citations)


def contents_of(message: Fields) -> tuple[list[Content], list[Content]]:
    """A whole message's texts, and its refusals."""
    if type(message.raw.get("content")) is str:  # The API allows a bare string in requests.
        return [Content(message.delta("content"), Fields({}))], []
    texts, refusals = [], []
    for fields in message.objects("content", vital=True):
        content_type = fields.raw.get("type")
        if content_type in ("output_text", "text"):  # OpenRouter is reported to send "text".
            texts.append(Content(fields.content("text"), fields))
        elif content_type == "refusal":
            refusals.append(Content(fields.content("refusal"), fields))
    return texts, refusals


def citations_of(content: Fields) -> tuple[JSONObject, ...]:
    if content.raw.get("annotations") in (None, []):
        return ()
    return tuple([annotation.raw for annotation in content.objects("annotations")])


def joined(contents: list[Content]) -> str:
    return "".join([content.text for content in contents])


def _regrouped(contents: list[Content], drafts: list[Draft]) -> list[Content]:
    """The pieces to settle, where the deltas split the text in another way than the item does."""
    if len(contents) < len(drafts):
        # Tiles has counted `content_index` up with each delta. If the item has the same text in
        # fewer pieces, there is nothing to settle.
        return [] if joined(contents) == "".join([draft.text for draft in drafts]) else contents
    # Nodexa's deltas have no `content_index`, so the last part may hold several pieces.
    last = len(drafts) - 1
    if contents[last].text.startswith(drafts[last].text):
        return contents
    return [*contents[:last], Content(joined(contents[last:]), contents[last].fields)]
