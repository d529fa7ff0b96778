"""What the writers of Nodexa and OpenAI Responses share."""

from abc import abstractmethod

from ... import OpaquePart, Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from ...seam import JSONObject
from ...seam.writing import OutgoingPart, OutgoingTurn, WireWriter, present

_ITEM_TYPES = {
    Text: ("message",),
    Refusal: ("message",),
    Reasoning: ("reasoning",),
    ToolCall: ("function_call", "custom_tool_call"),
}


class ResponsesWriter(WireWriter):
    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._running: dict[OutgoingPart, None] = {}  # Server calls that ended before their result.

    def is_own(self, part: Part) -> bool:
        item_type = part.raw.get("type")
        if not item_type or not isinstance(item_type, str):
            return False
        if isinstance(part, ServerToolCall):
            return item_type.endswith("_call") or item_type == "mcp_list_tools"
        if isinstance(part, OpaquePart):  # Other APIs' blocks have a type too, but no id.
            has_id = "id" in part.raw or "call_id" in part.raw
            return has_id or (self.turn.id or "").startswith("resp")
        return item_type in _ITEM_TYPES.get(type(part), ("handover",))

    def update(self, out: OutgoingPart) -> bytes:
        if out in self._running and out.part.status != "in_progress":
            del self._running[out]
            return self.finish(out)
        return self.progress(out) if out.kind is ServerToolCall and not out.is_closed else b""

    def close(self, out: OutgoingPart) -> bytes:
        """In other APIs, a server call ends with its arguments, and its result comes later."""
        part = out.part
        if out.kind is ServerToolCall and part.status == "in_progress" and not part.raw:
            self._running[out] = None
            return b""
        return self.finish(out)

    @abstractmethod
    def progress(self, out: OutgoingPart) -> bytes:
        """The event for a server call's status."""

    @abstractmethod
    def finish(self, out: OutgoingPart) -> bytes:
        """The events that end a part."""

    def finish_running_calls(self) -> bytes:
        return b"".join([self.finish(out) for out in self._running if out.index in self.turn.parts])

    def response_id(self) -> str:
        return self.turn.id or self.turn.new_id("resp_", length=48)

    def call_id(self, out: OutgoingPart) -> str:
        return out.part.id or self.turn.new_id("call_", out.index)

    def usage(self) -> JSONObject | None:
        usage = self.turn.usage
        if usage is None:
            return None
        return present(
            input_tokens=usage.input_tokens,
            input_tokens_details=present(
                cached_tokens=usage.cached_tokens, cache_write_tokens=usage.cache_write_tokens
            ),
            output_tokens=usage.output_tokens,
            output_tokens_details=present(reasoning_tokens=usage.reasoning_tokens),
            total_tokens=usage.total_tokens,
        )


def status_of(out: OutgoingPart) -> str:
    """An item's `status`."""
    part = out.part
    if out.kind is ServerToolCall and part.status:
        return str(part.status)
    if not out.is_closed:
        return "in_progress"
    if out.kind is ServerToolCall and part.error:
        return "failed"
    return "completed" if part.complete else "incomplete"
