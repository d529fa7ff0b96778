"""Assembling the completion that a non-streaming call would have returned."""

from ... import OpaquePart, Reasoning, Text, ToolCall
from ...seam import JSONObject, KeptFields, TurnBuilder
from ._calls import Calls
from ._envelope import Envelope
from ._extras import Audio
from ._reasoning import Thoughts

_READ_FROM_CHOICE = frozenset(["delta", "finish_reason", "index", "message", "text"])


class Completion:
    """Keeps the fields, at each level, that no part holds."""

    __slots__ = (
        "_builder", "_choice", "audio", "calls", "envelope", "message_fields",
        "reasoning_part", "thoughts",
    )  # fmt: skip

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._choice = KeptFields(builder)
        self.envelope = Envelope(builder)
        self.message_fields = KeptFields(builder)
        self.calls = Calls(builder)
        self.thoughts: Thoughts | None = None
        self.audio: Audio | None = None
        self.reasoning_part: JSONObject | None = None
        """Set once `content` has come as a list: the other fields of its reasoning, if any."""

    def reasoning(self) -> Thoughts:
        self.thoughts = self.thoughts or Thoughts(self._builder, self.message_fields)
        return self.thoughts

    def keep_choice(self, choice: JSONObject) -> bool:
        has_changed = False
        for key, value in choice.items():
            if key not in _READ_FROM_CHOICE:
                comes_in_pieces = key == "logprobs" or type(value) is list
                keep = self._choice.extend if comes_in_pieces else self._choice.revise
                has_changed |= keep(key, value)
        return has_changed

    def whole(self, index: int) -> JSONObject:
        turn = self._builder.turn
        choice = {
            "index": index,
            "message": self.message(),
        } | self._choice.whole()
        choice["finish_reason"] = turn.finish_reason
        completion = self.envelope.whole() | {"object": "chat.completion", "choices": [choice]}
        return (
            completion | {"usage": usage.raw} if (usage := turn.usage) and usage.raw else completion
        )

    def message(self) -> JSONObject:
        turn, calls, thoughts = self._builder.turn, self.calls, self.thoughts
        message: JSONObject = {"role": turn.role or "assistant", "content": turn.text or None}
        if self.reasoning_part is not None:
            message["content"] = self._content_list(self.reasoning_part)
        if refusal := turn.refusal:
            message["refusal"] = refusal
        for call in self._builder.drafts(ToolCall):
            if call is not calls.legacy:
                message.setdefault("tool_calls", []).append(call.part.raw)
        if calls.legacy is not None:
            message["function_call"] = calls.legacy.part.raw
        if thoughts is not None:
            thoughts.update_details()
        message |= self.message_fields.whole()
        if self.audio is not None:
            message["audio"] = self.audio.draft.part.raw
        return message if thoughts is None else message | thoughts.fields()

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
