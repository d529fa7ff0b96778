"""Writing Anthropic's Messages stream, in which blocks come one after another."""

from ... import (
    Heartbeat,
    IncompleteReason,
    OpaquePart,
    Part,
    Reasoning,
    Retracted,
    ServerError,
    ServerToolCall,
    Text,
    ToolCall,
    TurnEnded,
    TurnStatus,
    Usage,
)
from ...seam import JSONObject, load_json_or
from ...seam.writing import (
    HOLE,
    CannotExpress,
    OutgoingPart,
    OutgoingTurn,
    WireWriter,
    frame,
    frame_pattern,
    other_fields,
    outcome_of,
    present,
    quote,
    type_for,
    typed_frame,
)
from ._reader import ending_of

_BLOCK_TYPES = {
    Text: ("text",),
    Reasoning: ("thinking", "redacted_thinking"),
    ToolCall: ("tool_use",),
    ServerToolCall: ("server_tool_use", "mcp_tool_use"),
}
_DELTAS = {
    Text: {"type": "text_delta", "text": HOLE},
    Reasoning: {"type": "thinking_delta", "thinking": HOLE},
}
_NO_SERVER_TOOL_USE = {"web_fetch_requests": 0, "web_search_requests": 0}
_MESSAGE_STOP = typed_frame("message_stop")
_RETRACTION = "the retraction of what was already sent"
_ARGUMENTS_DELTA = {"type": "input_json_delta", "partial_json": HOLE}
# The usual word for each ending. A turn from this API keeps its own word if that means the same.
_STOP_REASONS: dict[TurnStatus | IncompleteReason, str] = {
    TurnStatus.COMPLETED: "end_turn",
    TurnStatus.REQUIRES_ACTION: "tool_use",
    IncompleteReason.TOKEN_LIMIT: "max_tokens",
    IncompleteReason.CONTENT_FILTER: "refusal",
    IncompleteReason.PAUSED: "pause_turn",
}
_ERROR_TYPES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "conflict_error": 409,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "api_error": 500,
    "overloaded_error": 503,
    "timeout_error": 504,
}
# The fields of a message that are written from the events.
_MESSAGE_KEYS = frozenset(
    [
        "content",
        "id",
        "incomplete_content",
        "model",
        "role",
        "stop_reason",
        "type",
        "unparsed_inputs",
        "usage",
    ]
)
# Of its other fields, `message_delta` has these in its `delta`, and the rest beside that.
_STOP_KEYS = ("container", "stop_details", "stop_sequence")


class AnthropicWriter(WireWriter):
    """Only one block is open at a time, so a text that is interrupted goes on in a new block."""

    details = frozenset(["citations", "signature", "namespace", "output"])
    answer_keys = frozenset(["stop_reason"])
    # Text and thinking can go on in a new block after another part. These cannot.
    uninterrupted = (ToolCall, ServerToolCall, OpaquePart)

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._current: OutgoingPart | None = None  # The part whose block is open.
        self._block: JSONObject = {}
        self._index = -1
        self._first_usage: JSONObject = {}
        self._first_fields: JSONObject = {}
        self._awaits_fallback = False

    def has_own_form(self, part: Part) -> bool:
        block_type = part.raw.get("type")
        if not isinstance(part, OpaquePart):
            return block_type in _BLOCK_TYPES.get(type(part), ())
        # Other APIs' items have a type too, but unlike these blocks they have an id.
        is_known = block_type in ("compaction", "container_upload", "fallback")
        return (is_known or "tool_use_id" in part.raw) and "id" not in part.raw

    def accepts(self, part: Part) -> bool:
        if isinstance(part, ToolCall):
            return not part.freeform
        return isinstance(part, Text | Reasoning) or bool(part.raw)

    def check_call(self, out: OutgoingPart, arguments: str) -> None:
        """An `input` is an object. The SDKs would parse broken JSON as far as it goes."""
        is_foreign = out.part.origin not in (None, self.turn.origin)
        if is_foreign and not isinstance(load_json_or(arguments.strip() or "{}", None), dict):
            raise CannotExpress("a tool call whose arguments are not a JSON object")

    def start(self) -> bytes:
        turn, own = self.turn, self.own_answer()
        usage = turn.source.usage if turn.source else None
        self._first_usage = self._usage(usage or Usage(), is_own=bool(own))
        self._first_fields = other_fields(own, _MESSAGE_KEYS)
        message: JSONObject = self._first_fields | {
            "model": turn.model or "",
            "id": turn.id or turn.new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": self._first_usage,
        }
        message.pop("stop_details", None)  # A stored turn has them, but they belong to the end.
        return typed_frame("message_start", message=message)

    def open(self, out: OutgoingPart) -> bytes:
        """A text or thinking block starts with its first content, so that none is empty."""
        if self._awaits_fallback and out.part.raw.get("type") != "fallback":
            raise CannotExpress(_RETRACTION)
        self._awaits_fallback = False
        return self._enter(out) if out.kind in self.uninterrupted else b""

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        if out is self._current:
            return out.pattern % quote(text)
        return self._enter(out) + out.pattern % quote(text)

    def update(self, out: OutgoingPart) -> bytes:
        """A block that has stopped can take nothing more, such as the signature of a retry."""
        if out.is_closed and out.kind is Text and out.part.citations:
            self.turn.omit("citations")
        elif out.is_closed and out.kind is Reasoning and out.part.signature:
            self.turn.omit("signature")
        return b""

    def close(self, out: OutgoingPart) -> bytes:
        part = out.part
        needs_a_block = out.index in self.turn.parts and _has_more_than_text(part)
        frames = self._enter(out) if needs_a_block else b""
        if out is not self._current:
            return frames
        frames += b"".join(map(self._delta_event, self._last_deltas(part)))
        # A part that was cut gets its stop only if the stream goes on.
        return frames + self._stop() if part.complete else frames

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        """Only the API's own two ways to take a block back can be passed on.

        One is a stop that is marked `incomplete`. The other is a `fallback` block, which voids the
        calls before it, and which must then be the next part.
        """
        if not all(out.part.raw for out in void):
            raise CannotExpress(_RETRACTION)
        if event.reason == "incomplete" and void == [self._current]:
            frames = typed_frame("content_block_stop", index=self._index, incomplete=True)
            self._current = None
            self._index -= 1  # The SDKs delete the block, so the next one takes its place.
            return frames
        if any(out.kind not in (ToolCall, ServerToolCall) for out in void):
            raise CannotExpress(_RETRACTION)
        self._awaits_fallback = True
        return b""

    def heartbeat(self, event: Heartbeat) -> bytes:
        return typed_frame("ping")

    def end(self, event: TurnEnded) -> bytes:
        if self._awaits_fallback:
            raise CannotExpress(_RETRACTION)
        last = self._message_delta(self._stop_reason(event), self.own_answer())
        return self._stop() + last + _MESSAGE_STOP

    def fail(self, error: ServerError) -> bytes:
        usage = self._message_delta(None, {}) if self.turn.usage else b""
        return usage + frame("error", self.error_body(error))

    def error_body(self, error: ServerError) -> JSONObject:
        """The API's errors have no code. It is added so that another API's word is not lost."""
        own_type = type_for(error, _ERROR_TYPES)
        code = error.code or (error.type if error.type != own_type else None)
        body = present(type=own_type, message=error.message, code=code)
        return {"type": "error", "error": body} | present(request_id=self.turn.latest("request_id"))

    def _enter(self, out: OutgoingPart) -> bytes:
        """Start a block for this part, unless the current one is its own."""
        if self._current is out:
            return b""
        frames = self._stop()
        self._current, self._block = out, self._empty_block(out)
        self._index += 1
        delta = _DELTAS.get(out.kind, _ARGUMENTS_DELTA)
        payload = {"type": "content_block_delta", "index": self._index, "delta": delta}
        out.pattern = frame_pattern("content_block_delta", payload)
        return frames + typed_frame(
            "content_block_start", index=self._index, content_block=self._block
        )

    def _stop(self) -> bytes:
        """A stop tells clients that a call is whole, so a cut one gets none, as in the API."""
        last, self._current = self._current, None
        if last is None or (last.kind is ToolCall and not last.part.complete):
            return b""
        return typed_frame("content_block_stop", index=self._index)

    def _empty_block(self, out: OutgoingPart) -> JSONObject:
        part, raw = out.part, dict(out.part.raw)
        match part:
            case Text():
                raw.pop("citations", None)
                return raw | {"type": "text", "text": ""}
            case Reasoning() if raw.get("type") != "redacted_thinking":
                return raw | {"type": "thinking", "thinking": "", "signature": ""}
            case ToolCall():
                call_id = self.turn.call_id(out, "toolu_")
                block = {"type": "tool_use", "id": call_id, "name": part.name, "input": {}}
                return raw | block | self._toolset(part)
            case ServerToolCall():
                return raw | {"input": {}}
        return raw

    def _toolset(self, call: ToolCall) -> JSONObject:
        """Clients reject a toolset that they do not know, so another API's namespace is none."""
        if call.namespace and call.origin not in (None, self.turn.origin):
            self.turn.omit("namespace")
            return {}
        return present(toolset_name=call.namespace)

    def _last_deltas(self, part: Part) -> list[JSONObject]:
        match part:
            case Text():
                return [{"type": "citations_delta", "citation": each} for each in part.citations]
            case Reasoning() if part.signature and self._block["type"] == "thinking":
                return [{"type": "signature_delta", "signature": part.signature}]
            case OpaquePart(type="compaction") if part.raw != self._block:
                return [part.raw | {"type": "compaction_delta"}]
        return []

    def _delta_event(self, delta: JSONObject) -> bytes:
        return typed_frame("content_block_delta", index=self._index, delta=delta)

    def _stop_reason(self, event: TurnEnded) -> str:
        word, outcome = event.finish_reason, outcome_of(event, ending_of)
        usual = _STOP_REASONS.get(outcome)
        if word and word != usual and ending_of(word) is outcome and not self.is_from_another_api():
            return word
        if usual is None:
            raise CannotExpress.ending(event)
        return usual

    def _message_delta(self, stop_reason: str | None, own: JSONObject) -> bytes:
        fields = other_fields(own, _MESSAGE_KEYS)
        delta = {"stop_reason": stop_reason, "stop_sequence": None}
        delta |= {key: fields.pop(key) for key in _STOP_KEYS if key in fields}
        news = {key: value for key, value in fields.items() if value != self._first_fields.get(key)}
        usage = self._first_usage
        if self.turn.usage:
            # Clients keep a count from `message_start` unless this event has it again.
            stale = {key: 0 for key, count in usage.items() if type(count) is int}
            usage = stale | self._usage(self.turn.usage, is_own=bool(own))
        return frame(
            "message_delta", {"type": "message_delta", "delta": delta, "usage": usage} | news
        )

    def _usage(self, usage: Usage, *, is_own: bool) -> JSONObject:
        """The wire counts the cached input apart from the rest, and has no total.

        Typed clients need the input and the output, so a count of those that is unknown is 0.
        """
        whole, output = usage.input_tokens, usage.output_tokens
        read, written = usage.cached_tokens, usage.cache_write_tokens
        cached = (read or 0) + (written or 0)
        if (whole is None or cached > whole) and (read, written) != (None, None):
            self.turn.omit("cached_tokens")
            read, written, cached = None, None, 0
        total = None if whole is None or output is None else whole + output
        if usage.total_tokens not in (None, total):
            self.turn.omit("total_tokens")
        own = dict(usage.raw) if is_own else {}
        if isinstance(own.get("server_tool_use"), dict):
            own["server_tool_use"] = _NO_SERVER_TOOL_USE | own["server_tool_use"]
        return own | present(
            input_tokens=(whole or 0) - cached,
            cache_creation_input_tokens=written,
            cache_read_input_tokens=read,
            output_tokens=output or 0,
            output_tokens_details=present(thinking_tokens=usage.reasoning_tokens),
        )


def _has_more_than_text(part: Part) -> bool:
    return bool(getattr(part, "citations", None) or getattr(part, "signature", None))
