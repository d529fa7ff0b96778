"""Writing Nodexa's stream."""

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
)
from ...seam import JSONObject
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
    # Deltas name no item, so they can only belong to the one open part of their kind.
    one_at_a_time = (Text, Reasoning, ToolCall)
    names_calls_first = False

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._output: list[OutgoingPart | JSONObject] = []
        self._output_indexes: dict[OutgoingPart, int] = {}
        self._calls_by_id: dict[str, OutgoingPart] = {}
        self._search_steps: dict[OutgoingPart, str] = {}
        self._regenerating: StatusChanged | None = None
        self._has_voidable_output = self._has_cut_call = self._has_told_limit = False

    def accepts(self, part: Part) -> bool:
        match part:
            case ToolCall():
                return not part.freeform
            case ServerToolCall():
                return part.kind in ("mcp", "web_search")
            case OpaquePart():  # Another API's item must not pass for one of Nodexa's own.
                return bool(part.raw) and part.type not in ("handover", "oauth_required")
        return isinstance(part, Text | Reasoning | Handover)

    def start(self) -> bytes:
        response = {"id": self.response_id(), "status": "in_progress"}
        return typed_frame("response.created", response=response)

    def status(self, event: StatusChanged) -> bytes:
        if event.code == "regenerating" and self._has_voidable_output:
            self._regenerating = event  # On the wire it is the retraction, so it waits for that.
            return b""
        self._has_told_limit |= event.code == _ITERATION_LIMIT.code
        return _status_event(event)

    def open(self, out: OutgoingPart) -> bytes:
        if out.kind is ToolCall and self._has_cut_call:
            return b""  # Its deltas would join the cut call's, and the stream is about to fail.
        out.pattern = _DELTAS.get(out.kind, b"")
        self._has_voidable_output |= _is_voidable(out)
        if out.kind is Reasoning:
            return b""
        if _is_search(out):
            return self.progress(out)
        if out not in self._output_indexes:  # Else it is being sent again.
            self._output_indexes[out] = len(self._output)
            self._output.append(out)
        if out.kind is Text:
            return typed_frame("response.output_item.added", item=_EMPTY_MESSAGE)
        if out.kind is ToolCall:
            return self._items_if_id_is_taken(out)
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
        part = out.part
        if out.kind is Reasoning:
            return b""
        if _is_search(out):
            frames = self.progress(out)
            if status_of(out) != "completed":
                return frames + self.turn.omit("status")  # A search has no event for a failure.
            count = present(results_count=part.results_count)
            return frames + self._search_event("completed", out, **count)
        item = self._item(out)
        if out.kind is ToolCall:
            self._has_cut_call |= not part.complete and out.index in self.turn.parts
            if self._has_cut_call or not part.complete:
                return b""
            self._calls_by_id[item["call_id"]] = out
            call = {key: item[key] for key in ("name", "call_id", "arguments")}
            return typed_frame("response.function_call_arguments.done", **call)
        has_outcome = out.kind is ServerToolCall and item["status"] in ("completed", "failed")
        outcome = self._mcp_event(item["status"], out) if has_outcome else b""
        return outcome + self._item_event("done", out, item)

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        if not all(map(_is_voidable, void)):  # The wire cannot take those back.
            self.turn.omit("retractions")
        if not self._regenerating and not any(map(_is_voidable, void)):
            return b""
        frames = [_status_event(self._regenerating or _REGENERATING)]
        self._regenerating, self._has_voidable_output = None, False
        self._calls_by_id.clear()
        for out in self.turn.parts.values():
            if _is_voidable(out):  # `regenerating` voids those that stand too.
                frames += self.open(out), self.delta(out, out.text) if out.text else b""
                frames.append(self.finish(out) if out.is_closed else b"")
        return b"".join(frames)

    def action(self, action: Action) -> bytes:
        if not isinstance(action, OAuthRequired):
            return super().action(action)
        item = action.raw | {
            "type": "oauth_required",
            "plugin_id": action.plugin_id or action.id,
            "plugin_name": action.plugin_name,
            "provider_id": action.provider_id,
            "required_scopes": list(action.required_scopes),
            "auth_url": action.auth_url,
        }
        self._output.append(item)
        return typed_frame("response.output_item.added", item=item)

    def end(self, event: TurnEnded) -> bytes:
        if event.status not in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION):
            raise CannotExpress.ending(event)
        turn, frames = self.turn, self.finish_running_calls()
        if self._regenerating:  # No retraction followed it.
            turn.omit("status")
        if event.finish_reason == _ITERATION_LIMIT.code and not self._has_told_limit:
            frames += _status_event(_ITERATION_LIMIT)  # A stored turn has no status events.
        parts = turn.parts.values()
        has_calls = any(out.kind is ToolCall for out in parts)
        response = {
            "id": self.response_id(),
            "object": "response",
            "status": "requires_action" if has_calls else "completed",
            "model": turn.model or "",
            "output_text": "".join([out.text for out in parts if out.kind is Text]),
            "output": [
                each if isinstance(each, dict) else self._item(each)
                for each in self._output
                if isinstance(each, dict) or each.index in turn.parts
            ],
            **present(usage=self.usage()),
            "created_at": turn.created_at,
        }
        frames += typed_frame("response.completed", response=response)
        return frames + DONE_FRAME

    def fail(self, error: ServerError) -> bytes:
        if self.turn.usage:
            self.turn.omit("usage")
        body = {"type": error.type or "server_error", "code": error.code, "message": error.message}
        return typed_frame("response.error", error=body)

    def _items_if_id_is_taken(self, out: OutgoingPart) -> bytes:
        """A call needs no item events. But only those can tell two calls with one id apart."""
        earlier = self._calls_by_id.get(out.part.id)
        if earlier is None:
            return b""
        done = self._item_event("done", earlier, self._item(earlier))
        return done + self._item_event("added", out, self._item(out) | {"arguments": ""})

    def _item(self, out: OutgoingPart) -> JSONObject:
        part = out.part
        match part:
            case Text():
                content = [{"type": "output_text", "text": out.text}]
                status = {} if part.complete else {"status": "incomplete"}
                return _EMPTY_MESSAGE | {"content": content} | status
            case ToolCall():
                call = {"name": part.name, "call_id": self.call_id(out), "arguments": out.text}
                return {"type": "function_call", "id": self.turn.new_id("fc_", out.index)} | call
            case ServerToolCall():
                return self._mcp_item(out)
            case Handover():
                ends = {
                    "from_specialist": part.from_specialist,
                    "to_specialist": part.to_specialist,
                }
                return part.raw | {"type": "handover"} | ends | {"reason": part.reason}
        return dict(part.raw)

    def _mcp_item(self, out: OutgoingPart) -> JSONObject:
        call: ServerToolCall = out.part
        return call.raw | {
            "type": "mcp_call",
            "id": self._server_call_id(out),
            "status": status_of(out),
            "server_label": call.server_label or call.specialist_name or "assistant",
            **present(specialist_id=call.specialist_id, specialist_name=call.specialist_name),
            "name": call.name,
            "arguments": out.text or call.raw.get("arguments", ""),
            "output": None,  # Never sent, since it can hold a secret.
            "error": call.error,
        }

    def _server_call_id(self, out: OutgoingPart) -> str:
        return out.part.id or self.turn.new_id("ws_" if _is_search(out) else "mcp_", out.index)

    def _item_event(self, step: str, out: OutgoingPart, item: JSONObject) -> bytes:
        place = {"output_index": self._output_indexes[out]} if "id" in item else {}
        return typed_frame(f"response.output_item.{step}", **place, item=item)

    def _mcp_event(self, step: str, out: OutgoingPart) -> bytes:
        place = {"item_id": self._server_call_id(out), "output_index": self._output_indexes[out]}
        error = {"error": out.part.error} if step == "failed" else {}
        return typed_frame(f"response.mcp_call.{step}", **place, **error)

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
    details = present(metadata=metadata | event.metadata)
    return typed_frame("response.status", code=event.code, message=event.message, **details)
