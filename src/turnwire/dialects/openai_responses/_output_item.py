"""From parts to the items of a response's `output`."""

from ... import Reasoning, Refusal, ServerToolCall, Text, ToolCall
from ...seam import JSONObject, dump_json
from ...seam.writing import OutgoingPart, present
from .._responses._writer import status_of
from ._reader import ARGUMENT_STEMS

ARGUMENT_EVENTS = {item_type: (stem, key) for stem, (item_type, key) in ARGUMENT_STEMS.items()}
"""For an item's type: the stem of its events' names, and the key that they fill."""


class OutputItem:
    """A message can hold several parts, and so can reasoning. Any other item holds one."""

    def __init__(self, item_id: str, output_index: int, first: OutgoingPart, call_id: str) -> None:
        self.id, self.output_index, self.type = item_id, output_index, type_of(first)
        self.parts = [first]
        self.open_parts = 1
        self.is_done = False
        self._call_id = call_id

    def place(self) -> JSONObject:
        return {"item_id": self.id, "output_index": self.output_index}

    def as_added(self) -> JSONObject:
        item = self.as_it_stands()
        if "status" in item:
            item["status"] = "in_progress"
        if self.type in ARGUMENT_EVENTS:
            return item | {ARGUMENT_EVENTS[self.type][1]: ""}
        if self.type in ("message", "reasoning"):
            return item | {"content" if self.type == "message" else "summary": []}
        return item

    def as_it_stands(self) -> JSONObject:
        last = self.parts[-1]
        part, raw = last.part, last.part.raw
        if not isinstance(part, Text | Refusal | Reasoning | ToolCall | ServerToolCall):
            return dict(raw) | ({"id": self.id} if "id" in raw else {})
        fields = {"id": self.id, "type": self.type}
        if isinstance(part, Reasoning):
            # All its text goes out as summaries, so `content` would say it twice.
            raw = {key: value for key, value in raw.items() if key != "content"}
            summary = [content_of(out) for out in self.parts if out.text]
            return raw | fields | {"summary": summary} | present(encrypted_content=part.signature)
        item: JSONObject = raw | fields | {"status": status_of(last)}
        if isinstance(part, Text | Refusal):
            item |= {"content": list(map(content_of, self.parts)), "role": "assistant"}
            return item | present(phase=getattr(part, "phase", None))
        if self.type in ARGUMENT_EVENTS:
            item[ARGUMENT_EVENTS[self.type][1]] = last.text
        if isinstance(part, ToolCall):
            call = {"call_id": self._call_id, "name": part.name}
            return item | call | present(namespace=part.namespace)
        return item | _server_call_fields(part, self.type)


def type_of(out: OutgoingPart) -> str:
    match out.part:
        case Text() | Refusal():
            return "message"
        case Reasoning():
            return "reasoning"
        case ToolCall(freeform=freeform):
            return "custom_tool_call" if freeform else "function_call"
    return str(out.part.raw.get("type") or f"{out.part.kind}_call")


def content_of(out: OutgoingPart, *, is_empty: bool = False) -> JSONObject:
    text = "" if is_empty else out.text
    if out.kind is Text:
        annotations = [] if is_empty else list(out.part.citations)
        return {"type": "output_text", "annotations": annotations, "logprobs": [], "text": text}
    if out.kind is Refusal:
        return {"type": "refusal", "refusal": text}
    return {"type": "summary_text", "text": text}


def _server_call_fields(call: ServerToolCall, item_type: str) -> JSONObject:
    """What the item must have, where `raw` is another API's or is missing."""
    fields: JSONObject = {}
    if item_type == "web_search_call":
        fields = {"action": present(type="search", query=call.query)}
    elif item_type == "mcp_call":
        is_text = call.output is None or isinstance(call.output, str)
        fields = {
            "name": call.name,
            "server_label": call.server_label,
            "output": call.output if is_text else dump_json(call.output),
            "error": call.error,
        }
    return {key: value for key, value in fields.items() if call.raw.get(key) is None}
