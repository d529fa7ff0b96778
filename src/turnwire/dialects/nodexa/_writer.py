"""Writing Nodexa's stream."""

from itertools import count

from ... import (
    Action,
    Handover,
    OAuthRequired,
    OpaquePart,
    Part,
    Reasoning,
    Retracted,
    ServerError,
    ServerToolCall,
    StatusChanged,
    Text,
    ToolCall,
    TurnEnded,
    TurnStatus,
    Usage,
)
from ...seam import Fields, JSONObject
from ...seam.writing import (
    DONE_FRAME,
    HOLE,
    CannotExpress,
    OutgoingPart,
    OutgoingTurn,
    frame_pattern,
    present,
    quote,
    typed_frame,
)
from .._openai_errors import error_object_of
from .._responses._writer import ResponsesWriter, status_of
from ._reader import is_interim

_DELTAS = {
    kind: frame_pattern(name, {"type": name, "delta": HOLE})
    for kind, name in [
        (Text, "response.output_text.delta"),
        (Reasoning, "response.reasoning_summary_text.delta"),
        (ToolCall, "response.function_call_arguments.delta"),
    ]
}
_REGENERATING = StatusChanged("regenerating", "Regenerating the response")
_ITERATION_LIMIT = StatusChanged("iteration_limit", "The tool loop reached its limit")
_EMPTY_MESSAGE = {"type": "message", "role": "assistant", "content": []}


class NodexaWriter(ResponsesWriter):
    """Writes the events of Nodexa's reference, with no more fields than it lists."""

    # Deltas name no item, so they can only belong to the one open part of their kind.
    one_at_a_time = (Text, Reasoning, ToolCall)
    names_calls_first = False
    max_text_size = 16 * 2**20  # The final response holds the text twice.

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._output: dict[int, OutgoingPart | JSONObject] = {}  # By `output_index`.
        self._output_indexes: dict[OutgoingPart, int] = {}
        self._next_output_index = count()
        self._search_steps: dict[OutgoingPart, str] = {}
        self._regenerating: StatusChanged | None = None  # It waits for its `Retracted` event.
        self._has_voidable_output = False  # Whether `regenerating` would take anything back.
        self._has_reported_limit = False

    def accepts(self, part: Part) -> bool:
        match part:
            case ToolCall():
                return not part.freeform
            case ServerToolCall():
                return part.kind in ("mcp", "web_search")
            case OpaquePart():  # An opaque item must not pass for one that a client acts on.
                return bool(part.raw) and part.type not in ("handover", "oauth_required")
        return isinstance(part, Text | Reasoning | Handover)

    def start(self) -> bytes:
        response = {"id": self.response_id(), "status": "in_progress"}
        return typed_frame("response.created", response=response)

    def status(self, event: StatusChanged) -> bytes:
        if event.code == "regenerating" and self._has_voidable_output:
            self._regenerating = event  # On the wire, this status is itself the retraction.
            return b""
        self._has_reported_limit |= event.code == _ITERATION_LIMIT.code
        return _status_event(event)

    def open(self, out: OutgoingPart) -> bytes:
        out.pattern = _DELTAS.get(out.kind, b"")
        self._has_voidable_output |= _is_voidable(out)
        if out.kind is Reasoning:
            return b""
        if _is_search(out):
            return self.progress(out)
        if out not in self._output_indexes:  # Else it is being sent again.
            self._output_indexes[out] = self._add_to_output(out)
        if out.kind is Text:
            return typed_frame("response.output_item.added", item=_EMPTY_MESSAGE)
        if out.kind is ToolCall:
            return b""  # In the reference, a call has no item events.
        if out.kind is not ServerToolCall:
            return self._item_event("added", out, self._item(out))
        item = self._item(out) | {"status": "in_progress", "error": None}
        return self._item_event("added", out, item) + self._mcp_event("in_progress", out)

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        return out.pattern and out.pattern % quote(text)

    def progress(self, out: OutgoingPart) -> bytes:
        """An MCP call's outcome waits for its end, where `output_item.done` can follow it."""
        if not _is_search(out):
            return b""
        search, frames = out.part, b""
        if out not in self._search_steps:
            frames += self._search_event("in_progress", out)
        if search.query and self._search_steps[out] == "in_progress":
            frames += self._search_event("searching", out, query=search.query)
        return frames

    def finish(self, out: OutgoingPart) -> bytes:
        if out.kind is Reasoning:
            return b""
        if out.kind is ToolCall:
            return self._trigger(out)
        if _is_search(out):
            frames = self.progress(out)
            if status_of(out) != "completed":
                return frames + self.turn.omit("status")  # A search has no event for a failure.
            found = out.part.results_count or 0
            return frames + self._search_event("completed", out, results_count=found)
        item = self._item(out)
        has_outcome = out.kind is ServerToolCall and item["status"] != "in_progress"
        outcome = self._mcp_event(item["status"], out, item["error"]) if has_outcome else b""
        return outcome + self._item_event("done", out, item)

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        for out in void:
            self._output.pop(self._output_indexes.pop(out, -1), None)
        if not all(map(_is_voidable, void)):  # The wire cannot take those back.
            self.turn.omit("retractions")
        if not self._regenerating and not any(map(_is_voidable, void)):
            return b""
        regenerating = _status_event(self._regenerating or _REGENERATING)
        self._regenerating, self._has_voidable_output = None, False
        # `regenerating` clears all the model's output, so the parts that stay are sent again.
        return regenerating + self.resend(filter(_is_voidable, self.turn.parts.values()))

    def action(self, action: Action) -> bytes:
        if not isinstance(action, OAuthRequired):
            return super().action(action)
        item = action.raw | {
            "type": "oauth_required",
            "plugin_id": action.plugin_id or action.id,
            "plugin_name": action.plugin_name or "",
            "provider_id": action.provider_id or "",
            "required_scopes": list(action.required_scopes),
            "auth_url": action.auth_url or "",
        }
        self._add_to_output(item)
        return typed_frame("response.output_item.added", item=item)

    def end(self, event: TurnEnded) -> bytes:
        if event.status not in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION):
            raise CannotExpress.ending(event)
        turn, frames = self.turn, self.finish_running_calls()
        if self._regenerating:  # No retraction followed it.
            turn.omit("status")
        if event.finish_reason == _ITERATION_LIMIT.code and not self._has_reported_limit:
            frames += _status_event(_ITERATION_LIMIT)  # A stored turn has no status events.
        return frames + typed_frame("response.completed", response=self._response()) + DONE_FRAME

    def fail(self, error: ServerError) -> bytes:
        if self.turn.usage:
            self.turn.omit("usage")
        return typed_frame("response.error", **self.error_body(error))

    def error_body(self, error: ServerError) -> JSONObject:
        body = error_object_of(error)
        # The reference leaves the list of types open, so Nodexa's own always passes.
        is_own = isinstance(error.raw, dict) and error.raw.get("type") == "response.error"
        kind = error.type if is_own and error.type else body["type"]
        return {"error": {"type": kind, "code": body["code"] or kind, "message": error.message}}

    def _response(self) -> JSONObject:
        turn, parts = self.turn, self.turn.parts.values()
        own = self.own_answer() if turn.source_origin == turn.origin else {}
        has_calls = any(out.kind is ToolCall for out in parts)
        return own | {
            "id": turn.latest("id") or self.response_id(),
            "object": "response",
            "status": "requires_action" if has_calls else "completed",
            "model": turn.model or "",
            "output_text": "".join([out.text for out in parts if out.kind is Text]),
            "output": [
                each if isinstance(each, dict) else self._item(each)
                for each in self._output.values()
                if isinstance(each, dict) or each.index in turn.parts
            ],
            "usage": self._usage(Fields(own).object("usage").raw),
            "created_at": turn.created_at,
        }

    def _usage(self, own: JSONObject) -> JSONObject:
        """In the reference, a detail that is absent means "not reported", so none becomes 0."""
        usage = self.turn.usage or Usage()
        inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
        if usage.total_tokens not in (None, inputs + outputs) and not own:
            self.turn.omit("total_tokens")  # The reference defines it as the sum.
        if usage.cache_write_tokens is not None and not own:
            self.turn.omit("cache_write_tokens")
        counts = present(
            input_tokens=inputs,
            input_tokens_details=present(cached_tokens=usage.cached_tokens),
            output_tokens=outputs,
            output_tokens_details=present(reasoning_tokens=usage.reasoning_tokens),
            total_tokens=inputs + outputs,
        )
        return counts | present(**own)

    def _add_to_output(self, entry: OutgoingPart | JSONObject) -> int:
        output_index = next(self._next_output_index)
        self._output[output_index] = entry
        return output_index

    def _trigger(self, out: OutgoingPart) -> bytes:
        """The event on which the client runs a call. It is written only with the turn's ending."""
        ending = self.turn.ending
        if ending is None:  # The call was retracted before the client saw any of it.
            return b""
        if not self.turn.runs_calls:
            raise CannotExpress.ending(ending)
        call = {"name": out.part.name, "call_id": self.turn.call_id(out), "arguments": out.text}
        return typed_frame("response.function_call_arguments.done", **call)

    def _item(self, out: OutgoingPart) -> JSONObject:
        part = out.part
        match part:
            case Text():
                content = [{"type": "output_text", "text": out.text}]
                status = {} if part.complete else {"status": "incomplete"}
                return _EMPTY_MESSAGE | {"content": content} | status
            case ToolCall():
                call = {"name": part.name, "call_id": self.turn.call_id(out), "arguments": out.text}
                return {"type": "function_call", "id": self.turn.new_id("fc_", out.index)} | call
            case ServerToolCall():
                return self._mcp_item(out)
            case Handover():
                return part.raw | {
                    "type": "handover",
                    "from_specialist": part.from_specialist or "",
                    "to_specialist": part.to_specialist or "",
                    "reason": part.reason or "",
                }
        return dict(part.raw)

    def _mcp_item(self, out: OutgoingPart) -> JSONObject:
        call: ServerToolCall = out.part
        status, error = status_of(out), call.error
        if status not in ("in_progress", "completed"):  # The reference has only three.
            status, error = "failed", error or "The call did not complete"
        return call.raw | {
            "type": "mcp_call",
            "id": self._server_call_id(out),
            "status": status,
            "server_label": call.server_label or call.specialist_name or "assistant",
            **present(specialist_id=call.specialist_id, specialist_name=call.specialist_name),
            "name": call.name or "",
            "arguments": out.text or call.raw.get("arguments", ""),
            "output": None,  # Never sent, since it can hold a secret.
            "error": error,
        }

    def _server_call_id(self, out: OutgoingPart) -> str:
        return out.part.id or self.turn.new_id("ws_" if _is_search(out) else "mcp_", out.index)

    def _item_event(self, step: str, out: OutgoingPart, item: JSONObject) -> bytes:
        place = {"output_index": self._output_indexes[out]} if "id" in item else {}
        return typed_frame(f"response.output_item.{step}", **place, item=item)

    def _mcp_event(self, step: str, out: OutgoingPart, error: str | None = None) -> bytes:
        place = {"item_id": self._server_call_id(out), "output_index": self._output_indexes[out]}
        failure = {"error": error} if step == "failed" else {}
        return typed_frame(f"response.mcp_call.{step}", **place, **failure)

    def _search_event(self, step: str, out: OutgoingPart, **fields: object) -> bytes:
        self._search_steps[out] = step
        call_id = self._server_call_id(out)
        return typed_frame(f"response.web_search_call.{step}", call_id=call_id, **fields)


def _is_voidable(out: OutgoingPart) -> bool:
    """Whether `regenerating` takes it back."""
    return out.kind in _DELTAS or is_interim(out.part.raw)


def _is_search(out: OutgoingPart) -> bool:
    return out.kind is ServerToolCall and out.part.kind == "web_search"


def _status_event(event: StatusChanged) -> bytes:
    metadata = present(
        tools=list(event.tools) or None,
        toolName=event.tool_name,
        callId=event.call_id,
        arguments=event.arguments,
        specialistId=event.specialist_id,
        specialistName=event.specialist_name,
        outcome=event.outcome,
        error=event.error,
    )
    words = {"code": event.code or "", "message": event.message or ""}
    return typed_frame("response.status", **words, **present(metadata=metadata | event.metadata))
