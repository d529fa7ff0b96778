"""What the writers of Nodexa and OpenAI Responses share."""

from abc import abstractmethod

from ... import OpaquePart, Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from ...seam.writing import OutgoingPart, OutgoingTurn, WireWriter

_ITEM_TYPES = {
    Text: ("message",),
    Refusal: ("message",),
    Reasoning: ("reasoning",),
    ToolCall: ("function_call", "custom_tool_call"),
}


class ResponsesWriter(WireWriter):
    """A subclass defines `finish` in place of `close`, which waits for a server call's result."""

    answer_keys = frozenset(["output"])
    closes_calls_last = fills_empty_arguments = repeats_text = True

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._running: dict[OutgoingPart, None] = {}  # Server calls that ended before their result.

    def has_own_form(self, part: Part) -> bool:
        item_type = part.raw.get("type")
        if not item_type or not isinstance(item_type, str):
            return False
        if isinstance(part, ServerToolCall):
            return item_type.endswith("_call") or item_type == "mcp_list_tools"
        if isinstance(part, OpaquePart):  # Other APIs' blocks have a type too, but no id.
            return "id" in part.raw or "call_id" in part.raw
        return item_type in _ITEM_TYPES.get(type(part), ("handover",))

    def update(self, out: OutgoingPart) -> bytes:
        if out in self._running and out.part.status != "in_progress":
            del self._running[out]
            return self.finish(out)
        return self.progress(out) if out.kind is ServerToolCall and not out.is_closed else b""

    def close(self, out: OutgoingPart) -> bytes:
        """In other APIs, a server call ends with its arguments, and its result comes later.

        Here the item ends with the result, so such a call is finished by `update`.
        """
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
        """The events that end each server call whose result never came."""
        return b"".join([self.finish(out) for out in self._running if out.index in self.turn.parts])

    def response_id(self) -> str:
        return self.turn.id or self.turn.new_id("resp_", length=48)


def status_of(out: OutgoingPart) -> str:
    """An item's `status`. Only an item of the API's own can have more than the four usual ones."""
    part = out.part
    if out.kind is ServerToolCall and part.status:
        is_usual = part.status in ("in_progress", "completed", "incomplete", "failed")
        if is_usual or part.raw:
            return str(part.status)
    if not out.is_closed:
        return "in_progress"
    if out.kind is ServerToolCall and part.error:
        return "failed"
    return "completed" if part.complete else "incomplete"
