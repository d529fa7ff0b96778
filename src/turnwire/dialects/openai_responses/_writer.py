"""Writing OpenAI's Responses stream."""

from itertools import count

from ... import (
    Action,
    Heartbeat,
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
    quote,
    typed_frame,
)
from .._openai_errors import error_object_of
from .._responses._writer import ResponsesWriter, status_of
from ._output_item import ARGUMENT_EVENTS, OutputItem, content_of, type_of
from ._output_list import OutputList
from ._reader import PROGRESS_EVENTS
from ._response_fields import failure_code, incomplete_details, own_fields, usage_object

_CONTENT_EVENTS = {  # The stems of a part's events and of its text's, and the text's key.
    Text: ("response.content_part", "response.output_text", "text"),
    Refusal: ("response.content_part", "response.refusal", "refusal"),
    Reasoning: ("response.reasoning_summary_part", "response.reasoning_summary_text", "text"),
}
_STATUS_EVENTS = PROGRESS_EVENTS | {"mcp_call": ("in_progress", "completed", "failed")}
# The final response repeats every item, images included, so their size is bounded too.
_MAX_OUTPUT_SIZE = 40 * 2**20


class OpenAIResponsesWriter(ResponsesWriter):
    """Writes the events. `OutputList` decides which item a part is in, and when that is done."""

    part_kinds = (Text, Reasoning, Refusal, ToolCall)
    details = frozenset(["citations", "signature", "phase", "namespace", "output", "metadata"])

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._sequence = count()
        self._output = OutputList(turn)
        self._output_size = 0
        self._items: dict[OutgoingPart, OutputItem] = {}
        self._places: dict[OutgoingPart, JSONObject] = {}
        self._statuses: dict[OutgoingPart, str] = {}  # The last that was sent for a server call.
        self._unannounced_call: OutgoingPart | None = None
        self._opaque_types: set[str] = set()
        self._server_answered_ids: set[str | None] = set()

    def accepts(self, part: Part) -> bool:
        if isinstance(part, ServerToolCall):
            return bool(part.raw) or part.kind in ("mcp", "web_search")
        if isinstance(part, OpaquePart):  # An opaque item must not pass for an action.
            return bool(part.raw) and part.type != "mcp_approval_request"
        return super().accepts(part)

    def start(self) -> bytes:
        response = self._response("in_progress")
        created = self._event("response.created", response=response)
        return created + self._event("response.in_progress", response=response)

    def heartbeat(self, event: Heartbeat) -> bytes:
        """Codex's idle timer ignores comments. The SDKs take no event before `response.created`."""
        comment = super().heartbeat(event)
        if not self.turn.is_started:
            return comment
        return comment + self._event("response.in_progress", response=self._response("in_progress"))

    def open(self, out: OutgoingPart) -> bytes:
        if out.kind is ServerToolCall and out.part.id in self._server_answered_ids:
            return b""  # Its item has been sent, as a call.
        if out.kind is OpaquePart:
            self._opaque_types.add(type_of(out))
        frames = self._announce_waiting_call()
        if out.kind is OpaquePart and "call_id" in out.part.raw:
            # The API can give such a call another id at its end, and only that one can be answered.
            self._unannounced_call = out
            return frames
        return frames + self._announce(out)

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        return out.pattern and out.pattern % (quote(text), b"%d" % next(self._sequence))

    def progress(self, out: OutgoingPart) -> bytes:
        return self._status_event(out, status_of(out)) if out in self._items else b""

    def finish(self, out: OutgoingPart) -> bytes:
        frames = self._announce_waiting_call() if out is self._unannounced_call else b""
        if out not in self._items:
            return b""
        item = self._items[out]
        item.note_finished(out)
        if out.kind in _CONTENT_EVENTS:
            return self._close_content(out) + self._done_events()
        return frames + self._close_arguments(out, item) + self.progress(out) + self._done_events()

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        """A call that the server answered stays as it is: the output that follows it says so."""
        if event.reason != "answered" or not all(
            out.part.raw and out in self._items for out in void
        ):
            return super().retract(void, event)
        for out in void:
            self._server_answered_ids.add(out.part.id)
            self._items[out].note_finished(out)
            out.is_closed = True
        return self._done_events()

    def action(self, action: Action) -> bytes:
        if action.kind in self._opaque_types:
            return b""  # A call such as `shell_call`: its item is the request.
        # An action with an endpoint holds up its stream, but this client answers after the end.
        if not isinstance(action, ToolApproval) or len(action.tools) != 1 or action.endpoint:
            return super().action(action)
        out = OutgoingPart(-len(self._items) - 1, OpaquePart(raw=_approval_request(action)))
        return self._announce_waiting_call() + self._announce(out) + self.finish(out)

    def end(self, event: TurnEnded) -> bytes:
        if event.status is TurnStatus.COMPLETED and self._output.has_call_for_client():
            raise CannotExpress("that a call which was sent is not the client's to run")
        frames = self.finish_running_calls() + self._done_events(is_last_whole=True)
        is_whole = event.status in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)
        response = self._final_response("completed" if is_whole else str(event.status))
        if is_whole:
            return frames + self._event("response.completed", response=response)
        # The API has `cancelled` as a status, but no event of that name.
        response["incomplete_details"] = incomplete_details(
            event,
            is_from_another_api=self.is_from_another_api(),
            has_calls=self._output.has_call_for_client(),
        )
        return frames + self._event("response.incomplete", response=response)

    def fail(self, error: ServerError) -> bytes:
        """The API's reference has the error flat, and its SDKs raise only if it is nested."""
        if self.turn.usage:  # It is in `response.failed`, but clients stop at the error before it.
            self.turn.omit("usage")
        body = error_object_of(error)
        flat = {key: body[key] for key in ("code", "message", "param")}
        response = self._response("failed") | {
            "error": body | {"code": failure_code(error)},
            "usage": usage_object(self.turn.usage, is_own=False),
        }
        frames = self._event("error", **flat, error=body)
        return frames + self._event("response.failed", response=response)

    def error_body(self, error: ServerError) -> JSONObject:
        return {"error": error_object_of(error)}

    def _announce_waiting_call(self) -> bytes:
        out, self._unannounced_call = self._unannounced_call, None
        return self._announce(out) if out and out.index in self.turn.parts else b""

    def _announce(self, out: OutgoingPart) -> bytes:
        """The events that begin a part, and its item if it needs a new one."""
        item, frames = self._output.join(out), b""
        if item is None:
            frames = self._done_events(is_last_whole=True)
            item = self._output.add(out)
            added = {"item": item.as_added(), "output_index": item.output_index}
            frames += self._event("response.output_item.added", **added)
        self._items[out] = item
        place = self._places[out] = item.place()
        if out.kind in _CONTENT_EVENTS:
            return frames + self._open_content(out, item)
        if item.type in ARGUMENT_EVENTS:
            out.pattern = _delta_pattern(ARGUMENT_EVENTS[item.type][0], place)
        return frames + self._status_event(out, "in_progress")

    def _open_content(self, out: OutgoingPart, item: OutputItem) -> bytes:
        part_stem, text_stem, _ = _CONTENT_EVENTS[out.kind]
        place = self._places[out]
        place["summary_index" if out.kind is Reasoning else "content_index"] = len(item.parts) - 1
        out.pattern = _delta_pattern(text_stem, place | _logprobs(out))
        return self._event(f"{part_stem}.added", part=content_of(out), **place)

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

    def _close_arguments(self, out: OutgoingPart, item: OutputItem) -> bytes:
        is_whole = self.turn.runs_calls if out.kind is ToolCall else out.part.complete
        if item.type not in ARGUMENT_EVENTS or not is_whole:
            return b""
        stem, key = ARGUMENT_EVENTS[item.type]
        name = {"name": out.part.name} if item.type == "function_call" else {}
        return self._event(f"{stem}.done", **{key: out.text}, **name, **self._places[out])

    def _status_event(self, out: OutgoingPart, status: str) -> bytes:
        item = self._items[out]
        if status not in _STATUS_EVENTS.get(item.type, ()) or self._statuses.get(out) == status:
            return b""
        self._statuses[out] = status
        return self._event(f"response.{item.type}.{status}", **item.place())

    def _done_events(self, *, is_last_whole: bool = False) -> bytes:
        frames = []
        for item in self._output.take_done(is_last_whole=is_last_whole):
            done = {"item": item.as_it_stands(), "output_index": item.output_index}
            frames.append(self._event("response.output_item.done", **done))
            self._output_size += len(frames[-1])
            if self._output_size > _MAX_OUTPUT_SIZE:
                raise CannotExpress(f"an output of more than {_MAX_OUTPUT_SIZE} bytes")
        return b"".join(frames)

    def _response(self, status: str) -> JSONObject:
        """The response with no output, which every event but the last can have."""
        turn = self.turn
        return {
            "id": self.response_id(),
            "object": "response",
            "created_at": turn.created_at,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "model": turn.model or "",
            "output": [],
            # Events do not tell the request's settings, but typed clients need these three.
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": None,
            "metadata": {},
            **_conversation(turn.conversation_id),
        }

    def _final_response(self, status: str) -> JSONObject:
        turn, own = self.turn, self.own_answer()
        response = self._response(status) | own_fields(own)
        response["usage"] = usage_object(turn.usage, is_own=bool(own))
        response["metadata"] = self._metadata()
        # The client continues the conversation with this id, so it must not name a failed attempt.
        # But the official SDKs' stream helpers raise if it changes. So it changes only after a
        # retry that gave an id which a client can use as its `previous_response_id`.
        standing_id = turn.latest("id") or ""
        if turn.id and standing_id != turn.id and standing_id.startswith("resp"):
            response["id"] = standing_id
            self._output.take_latest_ids()
        response["output"] = self._output.as_it_stands()
        response.pop("conversation", None)  # The attempt that stands may be in none.
        return response | _conversation(turn.latest("conversation_id"))

    def _metadata(self) -> JSONObject:
        """The API's metadata has only strings for values."""
        metadata = (self.turn.source and self.turn.source.metadata) or {}
        if isinstance(metadata, dict) and all(isinstance(each, str) for each in metadata.values()):
            return metadata
        self.turn.omit("metadata")
        return {}

    def _event(self, name: str, /, **fields: object) -> bytes:
        return typed_frame(name, **fields, sequence_number=next(self._sequence))


def _delta_pattern(stem: str, fields: JSONObject) -> bytes:
    name = f"{stem}.delta"
    return frame_pattern(name, {"type": name, "delta": HOLE, **fields, "sequence_number": HOLE})


def _logprobs(out: OutgoingPart) -> JSONObject:
    return {"logprobs": []} if out.kind is Text else {}


def _conversation(conversation_id: str | None) -> JSONObject:
    return {"conversation": {"id": conversation_id}} if conversation_id else {}


def _approval_request(action: ToolApproval) -> JSONObject:
    if action.raw.get("type") == "mcp_approval_request":
        return action.raw
    [tool] = action.tools
    return {
        "id": action.id,
        "type": "mcp_approval_request",
        "arguments": dump_json(tool.input or {}),
        "name": tool.name or "",
        "server_label": tool.server or "",
    }
