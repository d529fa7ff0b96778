"""Assembling the completion that a non-streaming call would have returned."""

from ... import OpaquePart, Reasoning, Text, ToolCall
from ...seam import Draft, JSONObject, KeptFields, TurnBuilder
from ._extras import Audio
from ._reasoning import Thoughts

_READ_FROM_CHUNK = frozenset(["choices", "created", "id", "object", "obfuscation", "usage"])
_READ_FROM_CHOICE = frozenset(["delta", "finish_reason", "index", "message", "text"])


class Completion:
    """Keeps the fields, at each level, that no part holds."""

    __slots__ = (
        "_builder", "_choice", "audio", "message_fields", "reasoning_part", "thoughts", "top",
    )  # fmt: skip

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._choice = KeptFields(builder)
        self.top = KeptFields(builder)
        self.message_fields = KeptFields(builder)
        self.thoughts = Thoughts(builder)
        self.audio: Audio | None = None
        self.reasoning_part: JSONObject | None = None
        """Set once `content` has come as a list: the other fields of its reasoning, if any."""

    def keep_chunk(self, chunk: JSONObject) -> bool:
        """Keep a chunk's own fields, and say whether any changed."""
        has_changed = False
        for key, value in chunk.items():
            if key not in _READ_FROM_CHUNK:
                has_changed |= self.top.revise(key, value)
        return has_changed

    def keep_choice(self, choice: JSONObject) -> bool:
        has_changed = False
        for key, value in choice.items():
            if key not in _READ_FROM_CHOICE:
                comes_in_pieces = key == "logprobs" or type(value) is list
                keep = self._choice.extend if comes_in_pieces else self._choice.revise
                has_changed |= keep(key, value)
        return has_changed

    def whole(self, index: int, legacy_call: Draft | None) -> JSONObject:
        turn = self._builder.turn
        choice = {"index": index, "message": self.message(legacy_call)} | self._choice.whole()
        choice["finish_reason"] = turn.finish_reason
        usage = {"usage": turn.usage.raw} if turn.usage and turn.usage.raw else {}
        return self.top.whole() | {"object": "chat.completion", "choices": [choice]} | usage

    def message(self, legacy_call: Draft | None) -> JSONObject:
        turn = self._builder.turn
        message: JSONObject = {"role": turn.role or "assistant", "content": turn.text or None}
        if self.reasoning_part is not None:
            message["content"] = self._content_list(self.reasoning_part)
        if turn.refusal:
            message["refusal"] = turn.refusal
        if calls := [call for call in self._builder.drafts(ToolCall) if call is not legacy_call]:
            message["tool_calls"] = [call.part.raw for call in calls]
        if legacy_call is not None:
            message["function_call"] = legacy_call.part.raw
        message |= self.message_fields.whole()
        if self.audio is not None:
            message["audio"] = self.audio.draft.part.raw
        if blocks := self.thoughts.blocks():
            message["thinking_blocks"] = blocks
        return message | dict.fromkeys(self.thoughts.text_keys, turn.reasoning)

    def _content_list(self, reasoning: JSONObject) -> list[JSONObject]:
        contents: list[JSONObject] = []
        for draft in self._builder.drafts(Text, Reasoning, OpaquePart):
            if draft.kind is Text:
                contents.append({"type": "text", "text": draft.text})
            elif draft.kind is OpaquePart:
                if self.audio is None or draft is not self.audio.draft:
                    contents.append(draft.part.raw)
            elif reasoning.get("type") == "thinking":
                contents.append(reasoning | {"thinking": [{"type": "text", "text": draft.text}]})
            elif reasoning:
                summary = [{"type": "summary_text", "text": draft.text}]
                contents.append(reasoning | {"summary": summary})
        return contents
