"""From parts to the items of a response's `output`."""

from ... import OpaquePart, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from ...seam import Fields, JSONObject, dump_json
from ...seam.writing import OutgoingPart, present
from .._responses._writer import status_of
from ._reader import ARGUMENT_STEMS

ARGUMENT_EVENTS = {item_type: (stem, key) for stem, (item_type, key) in ARGUMENT_STEMS.items()}
"""For an item's type: the stem of its events' names, and the key that they fill."""


class OutputItem:
    """A message can hold several parts, and so can reasoning. Any other item holds one.

    `ids` are its `id` and its `call_id`, as far as it has them. Clients know an item by these, so
    they stay as they were first sent until the item is done.
    """

    def __init__(self, first: OutgoingPart, output_index: int, ids: JSONObject) -> None:
        self.type, self.output_index, self.ids = type_of(first), output_index, ids
        self.parts = [first]
        self._unfinished = {first}

    @property
    def is_finished(self) -> bool:
        """Whether the events that end each of its parts have been written."""
        return not self._unfinished

    def add(self, out: OutgoingPart) -> None:
        self.parts.append(out)
        self._unfinished.add(out)

    def note_finished(self, out: OutgoingPart) -> None:
        self._unfinished.discard(out)

    def place(self) -> JSONObject:
        """The fields with which an event names this item."""
        return {"item_id": self.ids.get("id"), "output_index": self.output_index}

    def as_added(self) -> JSONObject:
        item = self.as_it_stands()
        if self.parts[0].kind is OpaquePart:  # Some of these have no status for "in progress".
            return item
        if "status" in item:
            item["status"] = "in_progress"
        if self.type in ARGUMENT_EVENTS:
            return item | {ARGUMENT_EVENTS[self.type][1]: ""}
        if self.type in ("message", "reasoning"):
            return item | {"content" if self.type == "message" else "summary": []}
        return item

    def as_it_stands(self) -> JSONObject:
        last = self.parts[-1]
        part = last.part
        item: JSONObject = part.raw | self.ids | {"type": self.type}
        if last.kind is OpaquePart:
            return item
        if last.kind is Reasoning:
            item.pop("content", None)  # All its text goes out as summaries.
            summary = [content_of(out) for out in self.parts if out.length]
            return item | {"summary": summary} | present(encrypted_content=part.signature)
        item["status"] = status_of(last)
        if self.type == "message":
            item |= {"content": self._contents(), "role": "assistant"}
            return item | present(phase=getattr(part, "phase", None))
        if self.type in ARGUMENT_EVENTS:
            item[ARGUMENT_EVENTS[self.type][1]] = last.text
        if last.kind is ToolCall:
            return item | {"name": part.name} | present(namespace=part.namespace)
        return item | _server_call_fields(part, self.type)

    def _contents(self) -> list[JSONObject]:
        """A message's content, with the logprobs that only its own `raw` has."""
        contents = list(map(content_of, self.parts))
        if raw := self.parts[-1].part.raw:
            for content, sent in zip(contents, Fields(raw).objects("content"), strict=False):
                if sent.raw.get("logprobs") and sent.raw.get("text") == content.get("text"):
                    content["logprobs"] = sent.raw["logprobs"]
        return contents


def type_of(out: OutgoingPart) -> str:
    """The `type` of the item that holds this part."""
    match out.part:
        case Text() | Refusal():
            return "message"
        case Reasoning():
            return "reasoning"
        case ToolCall(freeform=freeform):
            return "custom_tool_call" if freeform else "function_call"
        case OpaquePart():
            return str(out.part.raw.get("type") or out.part.type)
    return str(out.part.raw.get("type") or f"{out.part.kind}_call")


def content_of(out: OutgoingPart) -> JSONObject:
    """A text or a refusal as a piece of a message, or reasoning as a piece of a summary."""
    if out.kind is Text:
        cited = list(out.part.citations) if out.is_closed else []
        return {"type": "output_text", "annotations": cited, "logprobs": [], "text": out.text}
    if out.kind is Refusal:
        return {"type": "refusal", "refusal": out.text}
    return {"type": "summary_text", "text": out.text}


def _server_call_fields(call: ServerToolCall, item_type: str) -> JSONObject:
    """What the item must have, where `raw` is another API's or is missing."""
    fields: JSONObject = {}
    if item_type == "web_search_call":
        fields = {"action": present(type="search", query=call.query)}
    elif item_type == "mcp_call":
        is_text = call.output is None or isinstance(call.output, str)
        # The official types have the words under `content`, and most clients look for `message`.
        error = {"type": "mcp_tool_execution_error", "content": call.error, "message": call.error}
        fields = {
            "name": call.name or "",
            "server_label": call.server_label or "",
            "output": call.output if is_text else dump_json(call.output),
            "error": error if call.error else None,
        }
    return {key: value for key, value in fields.items() if call.raw.get(key) is None}
