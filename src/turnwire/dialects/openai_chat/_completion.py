"""Assembling the completion that a non-streaming call would have returned."""

from typing import Any

from ..._parts import OpaquePart, Reasoning, Text, ToolCall
from ..._values import JSONObject
from ...seam import Draft, Fields, TurnBuilder
from ._fold import fold, folded

_NOT_KEPT_FROM_CHUNK = frozenset(["choices", "created", "object", "obfuscation", "usage"])
_NOT_KEPT_FROM_CHOICE = frozenset(["delta", "finish_reason", "index", "message", "text"])
_MAX_MERGED_FIELDS = 100  # Each merge copies them.


class Completion:
    """Keeps the fields, at each level, that no part holds."""

    __slots__ = ("_builder", "_choice", "_message", "_top", "reasoning_keys", "thinking")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._top: JSONObject = {}
        self._choice: JSONObject = {}
        self._message: JSONObject = {}
        self.reasoning_keys: tuple[str, ...] = ()
        """Where the reasoning came: keys of the delta, or `thinking` for a typed part."""
        self.thinking: JSONObject | None = None
        """A thinking part's other fields. Set once `content` has come as a list."""

    def keep_chunk(self, chunk: JSONObject) -> list[str]:
        """Keep a chunk's own fields, and return the keys whose value changed."""
        changed = []
        for key, value in chunk.items():
            if key in _NOT_KEPT_FROM_CHUNK or (known := self._top.get(key, ...)) == value:
                continue
            # Some servers give each chunk a new id. The first one stays.
            if known is ... or (value not in (None, "", [], {}) and not (key == "id" and known)):
                self._top[key] = _merged(known, value)
                changed.append(key)
        return changed

    def keep_opening(self, chunk: JSONObject) -> None:
        created = {"created": chunk["created"]} if "created" in chunk else {}
        self._top = Fields(self._top | created).compact()

    def keep_choice(self, choice: JSONObject) -> None:
        for key, value in choice.items():
            if key in _NOT_KEPT_FROM_CHOICE:
                continue
            if key == "logprobs" or isinstance(value, list):
                self._fold(self._choice, key, value)
            elif value or key not in self._choice:
                self._choice[key] = value

    def keep_delta_field(self, key: str, value: Any) -> None:
        self._fold(self._message, key, value)

    def note_reasoning_key(self, key: str) -> None:
        if key not in self.reasoning_keys:
            self.reasoning_keys += (key,)

    def whole(self, index: int, legacy_call: Draft | None) -> JSONObject:
        turn = self._builder.turn
        choice = {"index": index, "message": self.message(legacy_call)} | folded(self._choice)
        choice["finish_reason"] = turn.finish_reason
        usage = {"usage": turn.usage.raw} if turn.usage else {}
        return self._top | {"object": "chat.completion", "choices": [choice]} | usage

    def message(self, legacy_call: Draft | None) -> JSONObject:
        turn = self._builder.turn
        message: JSONObject = {"role": turn.role or "assistant", "content": turn.text or None}
        if self.thinking is not None:
            message["content"] = self._content_list(self.thinking)
        if turn.refusal:
            message["refusal"] = turn.refusal
        if calls := [call for call in self._builder.drafts(ToolCall) if call is not legacy_call]:
            message["tool_calls"] = [call.part.raw for call in calls]
        if legacy_call is not None:
            message["function_call"] = legacy_call.part.raw
        message |= folded(self._message)
        return message | {key: turn.reasoning for key in self.reasoning_keys if key != "thinking"}

    def _content_list(self, thinking: JSONObject) -> list[JSONObject]:
        contents: list[JSONObject] = []
        for draft in self._builder.drafts(Text, Reasoning, OpaquePart):
            text = {"type": "text", "text": draft.text}
            if draft.kind is Text:
                contents.append(text)
            elif draft.kind is OpaquePart:
                contents.append(draft.part.raw)
            elif "thinking" in self.reasoning_keys:
                contents.append(thinking | {"thinking": [text]})
        return contents

    def _fold(self, total: JSONObject, key: str, value: Any) -> None:
        if fold(total, key, value):
            self._builder.repeatable = False


def _merged(known: Any, value: Any) -> Any:
    are_objects = isinstance(known, dict) and isinstance(value, dict)
    return known | value if are_objects and len(known) < _MAX_MERGED_FIELDS else value
