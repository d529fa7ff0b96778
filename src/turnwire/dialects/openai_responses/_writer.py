"""Writing OpenAI's Responses stream."""

from itertools import count

from ... import (
    Action,
    IncompleteReason,
    OpaquePart,
    Part,
    Reasoning,
    Refusal,
    Retracted,
    ServerError,
    ServerToolCall,
    Text,
    ToolApproval,
    ToolCall,
    TurnEnded,
    TurnStatus,
)
from ...seam import JSONObject, dump_json
from ...seam.writing import (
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
from ._output_item import ARGUMENT_EVENTS, OutputItem, content_of, type_of
from ._reader import PROGRESS_EVENTS, is_for_client

_ID_PREFIXES = {"message": "msg_", "reasoning": "rs_", "function_call": "fc_"}
_CONTENT_EVENTS = {  # The stems of a part's events and of its text's, and the text's key.
    Text: ("response.content_part", "response.output_text", "text"),
    Refusal: ("response.content_part", "response.refusal", "refusal"),
    Reasoning: ("response.reasoning_summary_part", "response.reasoning_summary_text", "text"),
}
_STATUS_EVENTS = PROGRESS_EVENTS | {"mcp_call": ("in_progress", "completed", "failed")}
_INCOMPLETE_REASONS: dict[str | None, str] = {
    IncompleteReason.TOKEN_LIMIT: "max_output_tokens",
    IncompleteReason.CONTENT_FILTER: "content_filter",
}


class OpenAIResponsesWriter(ResponsesWriter):
    part_kinds = (Text, Reasoning, Refusal, ToolCall)
    details = frozenset(["citations", "signature", "phase", "namespace", "output", "metadata"])

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._sequence = count()
        self._output: list[OutputItem | JSONObject] = []
        self._items: dict[OutgoingPart, OutputItem] = {}
        self._places: dict[OutgoingPart, JSONObject] = {}
        self._item_ids: set[str] = set()
        self._statuses: dict[OutgoingPart, str] = {}  # The last that was sent for a server call.
        self._opaque_types: set[str] = set()
        self._server_answered_ids: set[str | None] = set()
        # An item whose parts have all ended. It is not yet done, since the next may be its too.
        self._extendable: OutputItem | None = None

    def accepts(self, part: Part) -> bool:
        if isinstance(part, ServerToolCall):
            return bool(part.raw) or part.kind in ("mcp", "web_search")
        if isinstance(part, OpaquePart):  # Another API's item must not pass for an action.
            return bool(part.raw) and part.type != "mcp_approval_request"
        return super().accepts(part)

    def start(self) -> bytes:
        response = self._response("in_progress")
        created = self._event("response.created", response=response)
        return created + self._event("response.in_progress", response=response)

    def open(self, out: OutgoingPart) -> bytes:
        if out.kind is ServerToolCall and out.part.id in self._server_answered_ids:
            return b""  # Its item has been sent, as a call.
        frames = (
            b"" if self._join_latest_item(out) else self._end_extendable_item() + self._add(out)
        )
        item = self._items[out]
        place = self._places[out] = item.place()
        if out.kind in _CONTENT_EVENTS:
            return frames + self._open_content(out, item)
        if item.type in ARGUMENT_EVENTS:
            out.pattern = _delta_pattern(ARGUMENT_EVENTS[item.type][0], place)
        if out.kind is OpaquePart:
            self._opaque_types.add(item.type)
        return frames + self._status_event(out, "in_progress")

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        return out.pattern and out.pattern % (quote(text), b"%d" % next(self._sequence))

    def progress(self, out: OutgoingPart) -> bytes:
        return self._status_event(out, status_of(out)) if out in self._items else b""

    def finish(self, out: OutgoingPart) -> bytes:
        if out not in self._items:
            return b""
        item, frames = self._items[out], b""
        if out.kind in _CONTENT_EVENTS:
            frames = self._close_content(out)
        elif item.type in ARGUMENT_EVENTS and out.part.complete:
            stem, key = ARGUMENT_EVENTS[item.type]
            name = {"name": out.part.name} if item.type == "function_call" else {}
            frames = self._event(f"{stem}.done", **{key: out.text}, **name, **self._places[out])
        frames += self.progress(out)
        item.open_parts -= 1
        if item.open_parts:
            return frames
        if out.kind in _CONTENT_EVENTS and out.part.raw.get("id") and item is self._output[-1]:
            self._extendable = item
            return frames
        return frames + self._done(item)

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        """A call that the server answered stays as it is: the output that follows it says so."""
        if event.reason != "answered" or not all(out.part.raw for out in void):
            return super().retract(void, event)
        self._server_answered_ids.update(out.part.id for out in void)
        return b"".join([self._done(self._items[out]) for out in void if not out.is_closed])

    def action(self, action: Action) -> bytes:
        if action.kind in self._opaque_types:
            return b""  # A call such as `shell_call`: its item is the request.
        # An action with an endpoint holds up its stream, but this client answers after the end.
        if not isinstance(action, ToolApproval) or len(action.tools) != 1 or action.endpoint:
            return super().action(action)
        item, index = _approval_request(action), len(self._output)
        frames = self._end_extendable_item()
        self._output.append(item)
        for step in ("added", "done"):
            frames += self._event(f"response.output_item.{step}", item=item, output_index=index)
        return frames

    def end(self, event: TurnEnded) -> bytes:
        if event.status is TurnStatus.COMPLETED and self._has_unanswered_client_call():
            raise CannotExpress("that a call which was sent is not the client's to run")
        frames = self._end_extendable_item() + self.finish_running_calls()
        status = "completed" if event.status is TurnStatus.REQUIRES_ACTION else str(event.status)
        response = self._response(status)
        if event.status is TurnStatus.INCOMPLETE:
            response["incomplete_details"] = {"reason": _incomplete_reason(event)}
        return frames + self._event(f"response.{status}", response=response)

    def fail(self, error: ServerError) -> bytes:
        """The API's reference has the error flat, and its SDKs raise only if it is nested."""
        if self.turn.usage:  # It is in `response.failed`, but clients stop at the error before it.
            self.turn.omit("usage")
        flat = {"code": error.code, "message": error.message, "param": None}
        body = {"type": error.type} | flat
        frames = self._end_extendable_item() + self._event("error", **flat, error=body)
        response = self._response("failed") | {"error": body}
        return frames + self._event("response.failed", response=response)

    def _has_unanswered_client_call(self) -> bool:
        items = [out.part for out in self.turn.parts.values() if out.kind is OpaquePart]
        outputs = [item.raw for item in items if item.type.endswith("_output")]
        answered = {str(output.get("call_id") or output.get("id")) for output in outputs}
        calls = [item.raw for item in items if is_for_client(item.type, item.raw)]
        return any(str(call.get("call_id")) not in answered for call in calls)

    def _join_latest_item(self, out: OutgoingPart) -> bool:
        """Summaries, or pieces of content, that came in one item go out in one."""
        latest = self._output[-1] if self._output else None
        if out.kind not in _CONTENT_EVENTS or not isinstance(latest, OutputItem) or latest.is_done:
            return False
        own_id, latest_id = out.part.raw.get("id"), latest.parts[-1].part.raw.get("id")
        if not own_id or own_id != latest_id or latest.type != type_of(out):
            return False
        latest.parts.append(out)
        latest.open_parts += 1
        self._items[out], self._extendable = latest, None
        return True

    def _add(self, out: OutgoingPart) -> bytes:
        part = out.part
        item_id = part.raw.get("id") or (part.id if out.kind is ServerToolCall else None)
        if not isinstance(item_id, str) or item_id in self._item_ids:
            prefix = _ID_PREFIXES.get(type_of(out), "item_")
            item_id = self.turn.new_id(prefix, out.index, length=48)
        self._item_ids.add(item_id)
        call_id = self.call_id(out) if out.kind is ToolCall else ""
        item = self._items[out] = OutputItem(item_id, len(self._output), out, call_id)
        self._output.append(item)
        index = item.output_index
        return self._event("response.output_item.added", item=item.as_added(), output_index=index)

    def _open_content(self, out: OutgoingPart, item: OutputItem) -> bytes:
        part_stem, text_stem, _ = _CONTENT_EVENTS[out.kind]
        place = self._places[out]
        place["summary_index" if out.kind is Reasoning else "content_index"] = len(item.parts) - 1
        out.pattern = _delta_pattern(text_stem, place | _logprobs(out))
        return self._event(f"{part_stem}.added", part=content_of(out, is_empty=True), **place)

    def _close_content(self, out: OutgoingPart) -> bytes:
        part_stem, text_stem, key = _CONTENT_EVENTS[out.kind]
        place, name = self._places[out], "response.output_text.annotation.added"
        frames = [
            self._event(name, annotation=citation, annotation_index=number, **place)
            for number, citation in enumerate(getattr(out.part, "citations", ()))
        ]
        frames.append(
            self._event(f"{text_stem}.done", **{key: out.text}, **place, **_logprobs(out))
        )
        frames.append(self._event(f"{part_stem}.done", part=content_of(out), **place))
        return b"".join(frames)

    def _status_event(self, out: OutgoingPart, status: str) -> bytes:
        item = self._items[out]
        if status not in _STATUS_EVENTS.get(item.type, ()) or self._statuses.get(out) == status:
            return b""
        self._statuses[out] = status
        return self._event(f"response.{item.type}.{status}", **item.place())

    def _end_extendable_item(self) -> bytes:
        item, self._extendable = self._extendable, None
        return self._done(item) if item else b""

    def _done(self, item: OutputItem) -> bytes:
        item.is_done = True
        whole, index = item.as_it_stands(), item.output_index
        return self._event("response.output_item.done", item=whole, output_index=index)

    def _response(self, status: str) -> JSONObject:
        turn = self.turn
        conversation = turn.conversation_id and {"id": turn.conversation_id}
        return {
            "id": self.response_id(),
            "object": "response",
            "created_at": turn.created_at,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "model": turn.model or "",
            "output": [
                item.as_it_stands() if isinstance(item, OutputItem) else item
                for item in self._output
            ],
            # Events do not tell the request's settings, but typed clients need these three.
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": self.usage(),
            "metadata": (turn.source and turn.source.metadata) or {},
            **present(conversation=conversation),
        }

    def _event(self, name: str, /, **fields: object) -> bytes:
        return typed_frame(name, **fields, sequence_number=next(self._sequence))


def _delta_pattern(stem: str, fields: JSONObject) -> bytes:
    name = f"{stem}.delta"
    return frame_pattern(name, {"type": name, "delta": HOLE, **fields, "sequence_number": HOLE})


def _logprobs(out: OutgoingPart) -> JSONObject:
    return {"logprobs": []} if out.kind is Text else {}


def _approval_request(action: ToolApproval) -> JSONObject:
    if action.raw.get("type") == "mcp_approval_request":
        return action.raw
    [tool] = action.tools
    return {
        "id": action.id,
        "type": "mcp_approval_request",
        "arguments": dump_json(tool.input or {}),
        "name": tool.name,
        "server_label": tool.server,
    }


def _incomplete_reason(event: TurnEnded) -> str | None:
    """The status already rules out success, so a reason that the API lacks can pass as it is."""
    reason = event.incomplete_reason
    own_word = event.finish_reason if reason in (None, IncompleteReason.OTHER) else None
    return _INCOMPLETE_REASONS.get(reason) or own_word or reason
