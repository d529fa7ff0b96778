"""A candidate's parts. They are deltas with no index, so their order alone joins them."""

from ... import OpaquePart, Reasoning, Text
from ...seam import Draft, Fields, JSONObject, TurnBuilder
from ._calls import CALL_OF_RESULT, FOLLOWED_BY, Calls

_TEXT_KEYS = frozenset(["text", "thought", "thoughtSignature"])
_PLAIN: JSONObject = {}


class Content:
    """Gemini checks each signature on the part that it came with, so a signed text stays apart."""

    calls: Calls | None = None
    has_grown = False
    """Set by each part that says something. The reader clears it."""
    _open_text: Draft | None = None
    _joins: JSONObject | None = None  # What a part must have beside its text to continue that.

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._wire_parts: list[Draft | JSONObject] = []
        self.texts: list[Draft] = []
        # The parts as the server counts them. Each has our part that holds it, if there is one,
        # and how many characters come before it there.
        self._sent_parts: list[tuple[Draft | JSONObject | None, int]] = []

    def read_several(self, parts: list[Fields]) -> None:
        """Read the parts of one chunk.

        A chunk's first part can go on with the last one of the chunk before. Each of the others
        is a part of its own to the server, even if we join it to its neighbour.
        """
        for position, part in enumerate(parts):
            count, open_text = len(self._sent_parts), self._open_text
            characters_before = len(open_text.text) if open_text else 0
            self.read(part)
            if len(self._sent_parts) == count and (position or not count):
                self._sent_parts.append((self._open_text, characters_before))

    @property
    def part_count(self) -> int:
        return len(self._wire_parts)

    def text_sent_at(self, part_index: int) -> tuple[Draft, int] | None:
        """The `Text` that holds the server's part at this index, and at which character."""
        if not 0 <= part_index < len(self._sent_parts):
            return None
        holder, start = self._sent_parts[part_index]
        return (holder, start) if isinstance(holder, Draft) and holder.kind is Text else None

    def index_in_raw(self, draft: Draft) -> int:
        """Where `whole` has this part."""
        return self._standing_parts().index(draft)

    def read(self, part: Fields) -> Draft | None:
        """Read one part. If it only added to the open text, return that."""
        raw = part.raw
        if len(raw) == 1 and type(text := raw.get("text")) is str:
            return self._read_text(text, _PLAIN)
        if raw.get("functionCall") is not None:
            self._add(self._before_call().function_call(part))
            return None
        # Some gateways write out every field, with null or false for those that are absent.
        beside = {key: value for key, value in raw.items() if value and key != "text"}
        data_keys = [key for key in beside if key not in _TEXT_KEYS]
        if (text := part.content("text")) or not data_keys:
            if not part.flag("thought"):
                beside.pop("thought", None)
            return self._read_text(text, beside)
        self._read_data(part, data_keys)
        return None

    def whole(self) -> list[JSONObject]:
        """The parts as a non-streamed answer has them."""
        parts = []
        for each in self._standing_parts():
            if isinstance(each, Draft):
                each = dict(each.part.raw)
                each.pop(FOLLOWED_BY, None)
            parts.append(each)
        return parts

    def _standing_parts(self) -> list[Draft | JSONObject]:
        """All but the calls that were replaced, when they came again with other arguments."""
        standing = set(self._builder.drafts())
        return [each for each in self._wire_parts if type(each) is dict or each in standing]

    def _read_text(self, text: str, beside: JSONObject) -> Draft | None:
        draft = self._open_text
        if text:
            self.has_grown = True
            if draft is not None and beside == self._joins:
                self._builder.append(draft, text)
                return draft
            self._start_text(text, beside)
        elif "thoughtSignature" in beside:
            self._read_signature(beside)
        return None

    def _start_text(self, text: str, beside: JSONObject) -> None:
        self._end_text()
        if "thought" in beside:
            thought = Reasoning(text, Fields(beside).string("thoughtSignature"), raw=beside)
            draft = self._builder.open(thought, _text_part)
        else:
            draft = self._builder.open(Text(text, raw=beside), _text_part)
            self.texts.append(draft)
        self._add(draft)
        self._open_text, self._joins = draft, None if "thoughtSignature" in beside else beside

    def _read_signature(self, beside: JSONObject) -> None:
        """A signed text that is empty needs no part of its own if it follows an unsigned one."""
        draft = self._open_text
        if draft is None or self._joins is None:
            self._start_text("", beside)
            return
        wire_part = {"text": ""} | beside
        self._builder.keep(draft, {FOLLOWED_BY: wire_part})
        if draft.kind is Reasoning:
            signature = Fields(beside).string("thoughtSignature")
            self._builder.update(draft, quietly=True, signature=signature)
        self._add(wire_part)
        self._joins = None

    def _read_data(self, part: Fields, keys: list[str]) -> None:
        calls = self._before_call()
        for key in keys:
            if key in CALL_OF_RESULT.values():
                self._add(calls.server_call(part, key))
                return
            if key in CALL_OF_RESULT and calls.server_result(part, key):
                self._add(part.raw)
                return
        # Other keys only describe the data: videoMetadata, partMetadata, mediaResolution.
        name = min(keys, key=lambda key: key.endswith(("Metadata", "Resolution", "Processing")))
        draft = self._builder.open(OpaquePart(name, raw=part.raw))
        self._builder.close(draft)
        self._add(draft)

    def _before_call(self) -> Calls:
        self.has_grown = True
        self._end_text()
        self.calls = self.calls or Calls(self._builder)
        return self.calls

    def _add(self, part: Draft | JSONObject | None) -> None:
        if part is not None:
            self._wire_parts.append(part)
            self._sent_parts.append((part, 0))

    def _end_text(self) -> None:
        if self._open_text is not None:
            self._builder.close(self._open_text)
            self._open_text = None


def _text_part(part: Text | Reasoning) -> JSONObject:
    return {"text": part.text, **part.raw}
