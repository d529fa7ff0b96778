"""A candidate's parts. In a stream they have no index, so their order alone joins them."""

from ... import OpaquePart, Reasoning, Text
from ...seam import Draft, Fields, JSONObject, TurnBuilder
from ._calls import CALL_OF_RESULT, FOLLOWED_BY, Calls

_TEXT_KEYS = frozenset(["text", "thought", "thoughtSignature"])
# Keys that end like this only describe a part's data: videoMetadata, mediaResolution and so on.
_DESCRIBING_SUFFIXES = ("Metadata", "Resolution", "Processing")


class Content:
    """Turns the wire's parts into ours, and makes the wire's list again for `raw`.

    Neighbouring texts of one kind are joined. But Gemini checks each signature on the part that it
    came with, so a signed text is joined to no other.
    """

    _calls: Calls | None = None
    _open_text: Draft | None = None  # The latest part, if it is a text or a thought.
    # The fields that a part must have beside its text to be joined to the open text. If the open
    # text is signed, nothing can be joined to it, and this is `None`.
    _fields_to_join: JSONObject | None = None

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self.texts: list[Draft] = []
        """The `Text` parts, in order."""
        # For each part of `raw`: our part, or the wire's own if none of ours stands for it.
        self._raw_parts: list[Draft | JSONObject] = []
        # For each part as the server counts them: our part that holds it, and how many characters
        # come before it there. Citations name parts by that count.
        self._sent_parts: list[tuple[Draft | JSONObject | None, int]] = []

    def append_if_plain(self, part: JSONObject) -> Draft | None:
        """If a part only continues the open text, append it and return the part that grew."""
        text, draft = part.get("text"), self._open_text
        if type(text) is not str or draft is None or self._is_call(part):
            return None
        if _beside_text(part) != self._fields_to_join:
            return None
        self._builder.append(draft, text)
        return draft

    def read(self, parts: list[Fields]) -> bool:
        """Read the parts of one chunk. Say whether they had more than empty text."""
        if len(parts) == 1:
            return self.read_part(parts[0])
        has_grown = False
        for position, part in enumerate(parts):
            count, open_text = len(self._sent_parts), self._open_text
            characters_before = len(open_text.text) if open_text else 0
            has_grown |= self.read_part(part)
            # A chunk's first part can go on with the last one of the chunk before. Each of the
            # others is a part of its own to the server, even if we joined it to its neighbour.
            if len(self._sent_parts) == count and (position or not count):
                self._builder.count_kept()
                self._sent_parts.append((self._open_text, characters_before))
        return has_grown

    def read_part(self, part: Fields) -> bool:
        """Read one part. Say whether it was more than empty text."""
        if self._is_call(part.raw):
            self._end_text()
            self._add(self._tool_calls().function_call(part))
            return True
        text, beside = part.content("text"), _beside_text(part.raw)
        if not text and not _TEXT_KEYS.issuperset(beside):
            self._end_text()
            self._read_data(part, [key for key in beside if key not in _TEXT_KEYS])
            return True
        if "thought" in part.raw and not part.flag("thought"):
            beside.pop("thought", None)
        if not text:
            if "thoughtSignature" in beside:
                self._read_signature(beside)
        elif self._open_text is not None and beside == self._fields_to_join:
            self._builder.append(self._open_text, text)
        else:
            self._start_text(text, beside)
        return bool(text)

    def finish(self) -> None:
        if self._calls is not None:
            self._calls.abandon_open_call()

    def whole(self) -> list[JSONObject]:
        """The parts as a non-streamed answer has them."""
        parts = []
        for each in self._standing_parts():
            if isinstance(each, Draft):
                each = dict(each.part.raw)
                each.pop(FOLLOWED_BY, None)
            parts.append(each)
        return parts

    @property
    def part_count(self) -> int:
        return len(self._raw_parts)

    def text_sent_at(self, part_index: int) -> tuple[Draft, int] | None:
        """The `Text` that holds the server's part at this index, and from which character on."""
        if not 0 <= part_index < len(self._sent_parts):
            return None
        holder, start = self._sent_parts[part_index]
        return (holder, start) if isinstance(holder, Draft) and holder.kind is Text else None

    def index_in_raw(self, draft: Draft) -> int:
        """Where `whole` has this part."""
        return self._standing_parts().index(draft)

    def _standing_parts(self) -> list[Draft | JSONObject]:
        """All but the calls that were replaced, when they came again with other arguments."""
        if self._calls is None or not (replaced := self._calls.replaced):
            return self._raw_parts
        return [each for each in self._raw_parts if type(each) is dict or each not in replaced]

    def _is_call(self, part: JSONObject) -> bool:
        """Whether a part is a function call, or a piece of one.

        An empty `functionCall` closes a streamed call. But a server that writes out every field's
        default also puts one beside text or data, and with no call open it means nothing there.
        """
        call = part.get("functionCall")
        if call == {} and len(part) > 1:
            return self._calls is not None and self._calls.has_open_call
        return call is not None

    def _start_text(self, text: str, beside: JSONObject) -> None:
        self._end_text()
        if "thought" in beside:
            thought = Reasoning(text, Fields(beside).string("thoughtSignature"), raw=beside)
            draft = self._builder.open(thought, _whole_text_part)
        else:
            draft = self._builder.open(Text(text, raw=beside), _whole_text_part)
            self.texts.append(draft)
        self._add(draft)
        self._open_text = draft
        self._fields_to_join = None if "thoughtSignature" in beside else beside

    def _read_signature(self, beside: JSONObject) -> None:
        """Read a signed text that is empty. After an unsigned text, it needs no part of its own."""
        draft = self._open_text
        if draft is None or self._fields_to_join is None:
            self._start_text("", beside)
            return
        wire_part = {"text": ""} | beside
        self._builder.keep(draft, {FOLLOWED_BY: wire_part})
        if draft.kind is Reasoning:
            signature = Fields(beside).string("thoughtSignature")
            self._builder.update(draft, quietly=True, signature=signature)
        self._add(wire_part)
        self._fields_to_join = None

    def _read_data(self, part: Fields, keys: list[str]) -> None:
        """Read a part that is neither text nor a function call. `keys` say what it holds."""
        for key in keys:
            if key in CALL_OF_RESULT.values():
                self._add(self._tool_calls().server_call(part, key))
                return
            if key in CALL_OF_RESULT and self._tool_calls().server_result(part, key):
                self._add(part.raw)
                return
        name = next((key for key in keys if not key.endswith(_DESCRIBING_SUFFIXES)), keys[0])
        draft = self._builder.open(OpaquePart(name, raw=part.raw))
        self._builder.close(draft)
        self._add(draft)

    def _tool_calls(self) -> Calls:
        self._calls = self._calls or Calls(self._builder)
        return self._calls

    def _add(self, part: Draft | JSONObject | None) -> None:
        if part is not None:
            self._raw_parts.append(part)
            self._sent_parts.append((part, 0))

    def _end_text(self) -> None:
        if self._open_text is not None:
            self._builder.close(self._open_text)
            self._open_text = None


def _beside_text(part: JSONObject) -> JSONObject:
    """A part's other fields. In protobuf's JSON, null or a default is the same as no field."""
    if len(part) == 1 and "text" in part:
        return {}
    return {key: value for key, value in part.items() if value and key != "text"}


def _whole_text_part(part: Text | Reasoning) -> JSONObject:
    return {"text": part.text, **part.raw}
