"""The assistant's message, put together from the deltas of one choice."""

from typing import Any

from ... import Reasoning, Refusal, Text
from ...seam import Draft, Fields, JSONObject, KeptFields, Repeat, TurnBuilder
from . import _reasoning
from ._calls import Calls
from ._content_list import ContentList
from ._extras import Audio, read_executed_tool
from ._reasoning import ReasoningFields

# `index` belongs to the stream and not to the message. The others are read before the rest.
_SKIPPED_KEYS = frozenset(["content", "index", "thinking_blocks"])
_BLANK_DELTA: JSONObject = {
    "content": "",
    "index": 0,
    "refusal": "",
    "thinking_blocks": [],
    "tool_calls": [],
    **dict.fromkeys(_reasoning.TEXT_KEYS, ""),
}


class Message:
    """Turns deltas into parts, and keeps the fields that no part holds."""

    # Most answers need none of these, so each is made when its first field comes.
    _calls: Calls | None = None
    _reasoning: ReasoningFields | None = None
    _content_list: ContentList | None = None
    _audio: Audio | None = None
    _has_parts = False

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._fields = KeptFields(builder)
        self._executed_tools: dict[int | None, Draft] = {}
        # For some keys of a delta, the value that would change nothing: a blank, or a repeat.
        self._ignorable = _BLANK_DELTA.copy()

    def append_if_plain(self, delta: Fields) -> Draft | Repeat | None:
        """If a delta's only news is a piece of text, append that and return the part that grew.

        Otherwise change nothing, and return `None`.
        """
        ignorable, news = self._ignorable, {}
        for key, value in delta.raw.items():
            if value is not None and value != ignorable.get(key):
                news[key] = value
        if len(news) == 1:
            match news:
                case {"content": str(text)}:
                    return self._builder.write(Text, text)
                case {"tool_calls": [dict()]} if self._calls:
                    return self._calls.append_if_plain(delta.objects("tool_calls")[0])
                case {"refusal": str(text)}:
                    return self._builder.write(Refusal, text)
                case {"content": [dict(entry)]} if self._content_list:
                    return self._content_list.append_if_plain(entry)
                case {"function_call": dict(body)} if self._calls:
                    return self._calls.append_legacy_if_plain(body)
        if self._reasoning and news.keys() <= _reasoning.TEXT_KEY_SET:
            return self._reasoning.append_if_plain(news)
        return None

    def read_delta(self, delta: Fields) -> None:
        """Read any delta. Reasoning comes before text, whatever the order of their fields."""
        raw = delta.raw
        if not _reasoning.KEYS.isdisjoint(raw):
            self._reasoning_fields().read(delta)
        if raw.get("content") not in (None, self._ignorable["content"]):
            self._read_content(delta)
        for key, value in raw.items():
            if value is not None and key not in _SKIPPED_KEYS and value != self._ignorable.get(key):
                self._read_field(delta, key, value)

    def read_whole(self, choice: Fields) -> None:
        """Read a choice's whole `message`, unless deltas have already brought its content.

        A non-streamed answer has only the message. Perplexity has sent it beside each delta.
        """
        # Once true this is remembered, since listing the parts for every chunk is quadratic.
        self._has_parts = self._has_parts or bool(self._builder.drafts())
        if self._has_parts:
            return
        message = choice.object("message", vital=True)
        # Here each entry is a call of its own, whatever its id and index.
        if calls := message.objects("tool_calls", vital=True):
            pieces = [call.raw | {"index": index} for index, call in enumerate(calls)]
            message.raw = message.raw | {"tool_calls": pieces}
        self.read_delta(message)

    def retract_repeated_calls(self) -> None:
        if self._calls:
            self._calls.retract_repeats()

    def describe_parts(self, more_citations: list[Any]) -> None:
        """Give the parts their citations, signature and `raw`, at the ending.

        These belong to the message as a whole, so they are not known any earlier.
        """
        drafts = self._builder.drafts(Text, Reasoning, Refusal)
        message = Fields(self.whole() if drafts else {})
        for draft in drafts:
            details: JSONObject = {}
            if draft.kind is Text:
                annotations = [each.raw for each in message.objects("annotations")]
                details["citations"] = (*annotations, *more_citations)
            elif draft.kind is Reasoning:
                details["signature"] = _reasoning.signature_of(message)
            self._builder.update(draft, quietly=True, raw=message.raw, **details)

    def whole(self) -> JSONObject:
        """The message as a non-streamed answer has it."""
        turn, audio = self._builder.turn, self._audio
        message: JSONObject = {"role": turn.role or "assistant", "content": turn.text or None}
        if self._content_list:
            message["content"] = self._content_list.whole(but=audio.draft if audio else None)
        if refusal := turn.refusal:
            message["refusal"] = refusal
        if self._calls:
            message |= self._calls.whole()
        message |= self._fields.whole()
        if audio:
            message["audio"] = audio.draft.part.raw
        if self._reasoning:
            message |= self._reasoning.whole()
        return message

    def _read_content(self, delta: Fields) -> None:
        builder, content = self._builder, delta.raw["content"]
        if type(content) is list:
            entries = delta.objects("content", vital=True)
            if self._content_list is None:
                self._content_list = ContentList(builder, self._reasoning_fields())
            self._content_list.read(entries)
        elif type(content) in (int, float):  # Cloudflare parses a token of digits as JSON.
            builder.deviate("content is a number instead of a string")
            builder.write(Text, delta.as_text("content") or "")
        else:
            builder.write(Text, delta.delta("content"))
        if content in ("", []):
            self._ignorable["content"] = content

    def _read_field(self, delta: Fields, key: str, value: Any) -> None:
        builder = self._builder
        if key == "role":
            builder.describe(role=delta.string(key))
            self._ignorable[key] = value
        elif key == "tool_calls":
            for piece in delta.objects(key, vital=True):
                self._tool_calls().read(piece)
        elif key == "function_call":
            if not delta.raw.get("tool_calls"):  # llama-cpp-python sends one call in both fields.
                self._tool_calls().read_legacy(delta.object(key, vital=True))
        elif key == "refusal":
            builder.write(Refusal, delta.delta(key))
        elif key == "audio" and type(value) is dict:
            self._read_audio(delta.object(key))
        elif key == "executed_tools" and value:
            self._fields.extend(key, value)
            for tool in delta.objects(key):
                read_executed_tool(builder, self._executed_tools, tool)
        elif key not in _reasoning.TEXT_KEYS or type(value) is not str:
            self._keep(key, value)

    def _read_audio(self, piece: Fields) -> None:
        if piece:
            self._audio = self._audio or Audio(self._builder)
            self._audio.read(piece)

    def _keep(self, key: str, value: Any) -> None:
        """Keep a vendor's field for `raw`, and note whether the same value again can be ignored."""
        has_grown = self._fields.extend(key, value) and value
        self._ignorable[key] = None if has_grown else value
        if value and not has_grown:
            self._builder.count_kept()  # The value that was just noted can be of any size.

    def _tool_calls(self) -> Calls:
        self._calls = self._calls or Calls(self._builder)
        return self._calls

    def _reasoning_fields(self) -> ReasoningFields:
        self._reasoning = self._reasoning or ReasoningFields(self._builder)
        return self._reasoning
