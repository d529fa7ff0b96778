"""`content` as a list of typed entries. Mistral and Databricks send reasoning that way."""

from ... import OpaquePart, Reasoning, Refusal, Text
from ...seam import Draft, Fields, JSONObject, KeptFields, Repeat, TurnBuilder
from ._reasoning import ReasoningFields

_TEXT_KEY_OF = {"thinking": "thinking", "reasoning": "summary"}
"""For each type of entry that holds reasoning, the key of its text."""


class ContentList:
    """Reads the entries into parts, and makes such a list again for `raw`."""

    def __init__(self, builder: TurnBuilder, reasoning: ReasoningFields) -> None:
        self._builder, self._reasoning = builder, reasoning
        # What the entries with reasoning say beside their text: all of them, and the last one.
        self._kept = KeptFields(builder)
        self._last: JSONObject | None = None

    def append_if_plain(self, entry: JSONObject) -> Draft | Repeat | None:
        """If an entry's only news is a piece of text, append that and return the part that grew."""
        match entry:
            case {"type": "text", "text": str(text)}:
                return self._builder.write(Text, text)
            case {"type": "thinking", "thinking": str(text) | [{"text": str(text)}]} | {
                "type": "reasoning",
                "summary": str(text) | [{"text": str(text)}],
            } if _beside_text(entry) == self._last:
                return self._reasoning.append_if_plain({"content": text})
        return None

    def read(self, entries: list[Fields]) -> None:
        builder = self._builder
        for entry in entries:
            entry_type = entry.string("type")
            if entry_type in ("text", None):
                builder.write(Text, entry.content("text"))
            elif entry_type == "refusal":
                builder.write(Refusal, entry.content("refusal"))
            elif entry_type == "thinking" or (entry_type == "reasoning" and "summary" in entry.raw):
                self._read_reasoning(entry, _TEXT_KEY_OF[entry_type])
            else:
                builder.close(builder.open(OpaquePart(entry_type, raw=entry.raw)))

    def whole(self, *, but: Draft | None) -> list[JSONObject]:
        """One entry for each part, `but` for one that the message has in another field."""
        entries: list[JSONObject] = []
        kept = self._kept.whole()
        for draft in self._builder.drafts(Text, Reasoning, OpaquePart):
            if draft.kind is Text:
                entries.append({"type": "text", "text": draft.text})
            elif draft.kind is OpaquePart:
                if draft is not but:
                    entries.append(draft.part.raw)
            elif kept.get("type") == "thinking":
                entries.append(kept | {"thinking": [{"type": "text", "text": draft.text}]})
            elif kept:
                entries.append(kept | {"summary": [{"type": "summary_text", "text": draft.text}]})
        return entries

    def _read_reasoning(self, entry: Fields, text_key: str) -> None:
        self._last = _beside_text(entry.raw)
        self._kept.revise_all(self._last)
        if type(entry.raw.get(text_key)) is str:
            texts = [entry.delta(text_key)]
        else:
            texts = [piece.content("text") for piece in entry.objects(text_key, vital=True)]
        for text in filter(None, texts):
            self._reasoning.add({"content": text})


def _beside_text(entry: JSONObject) -> JSONObject:
    text_key = _TEXT_KEY_OF[entry["type"]]
    return {key: value for key, value in entry.items() if value and key != text_key}
