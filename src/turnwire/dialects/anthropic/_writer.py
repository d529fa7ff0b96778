"""Writing Anthropic's Messages stream, in which blocks come one after another."""

from ... import (
    Heartbeat,
    IncompleteReason,
    OpaquePart,
    Part,
    Reasoning,
    ServerError,
    ServerToolCall,
    Text,
    ToolCall,
    TurnEnded,
    TurnStatus,
    Usage,
)
from ...seam import JSONObject
from ...seam.writing import (
    HOLE,
    CannotExpress,
    OutgoingPart,
    OutgoingTurn,
    WireWriter,
    frame_pattern,
    outcome_of,
    present,
    quote,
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
_ARGUMENTS_DELTA = {"type": "input_json_delta", "partial_json": HOLE}
# The usual word for each. Another that reads the same is kept if the turn came with it.
_STOP_REASONS: dict[TurnStatus | IncompleteReason, str] = {
    TurnStatus.COMPLETED: "end_turn",
    TurnStatus.REQUIRES_ACTION: "tool_use",
    IncompleteReason.TOKEN_LIMIT: "max_tokens",
    IncompleteReason.CONTENT_FILTER: "refusal",
    IncompleteReason.PAUSED: "pause_turn",
    IncompleteReason.OTHER: "other",
}


class AnthropicWriter(WireWriter):
    details = frozenset(["citations", "signature", "namespace", "output"])
    # Text and thinking can go on in a new block after another part. These cannot.
    uninterrupted = (ToolCall, ServerToolCall, OpaquePart)

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._current: OutgoingPart | None = None  # Whose block has started and not stopped.
        self._block: JSONObject = {}
        self._index = -1
        self._first_usage: JSONObject = {}

    def is_own(self, part: Part) -> bool:
        block_type = part.raw.get("type")
        if not isinstance(part, OpaquePart):
            return block_type in _BLOCK_TYPES.get(type(part), ())
        # Other APIs' items have a type too, but unlike these blocks they have an id.
        is_known = block_type in ("compaction", "container_upload", "fallback")
        is_known = (is_known or "tool_use_id" in part.raw) and "id" not in part.raw
        return is_known or (isinstance(block_type, str) and (self.turn.id or "").startswith("msg"))

    def accepts(self, part: Part) -> bool:
        if isinstance(part, ToolCall):
            return not part.freeform
        return isinstance(part, Text | Reasoning) or bool(part.raw)

    def start(self) -> bytes:
        turn = self.turn
        usage = turn.source.usage if turn.source else None
        self._first_usage = self._usage(usage or Usage())
        message: JSONObject = {
            "model": turn.model or "",
            "id": turn.id or turn.new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": self._first_usage,  # The official SDK needs the object, even if it is empty.
        }
        return typed_frame("message_start", message=message)

    def open(self, out: OutgoingPart) -> bytes:
        """A text or thinking block starts with its first content, so that none is empty."""
        return self._enter(out) if out.kind in self.uninterrupted else b""

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        if out is self._current:
            return out.pattern % quote(text)
        return self._enter(out) + out.pattern % quote(text)

    def update(self, out: OutgoingPart) -> bytes:
        if out.is_closed and out.kind is Text and out.part.citations:
            self.turn.omit("citations")  # Its block has stopped.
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

    def heartbeat(self, event: Heartbeat) -> bytes:
        return typed_frame("ping")

    def end(self, event: TurnEnded) -> bytes:
        stop = {"stop_reason": _stop_reason(event), "stop_sequence": None}
        return self._stop() + self._message_delta(stop) + typed_frame("message_stop")

    def fail(self, error: ServerError) -> bytes:
        stop = {"stop_reason": None, "stop_sequence": None}
        usage = self._message_delta(stop) if self.turn.usage else b""
        body = present(type=error.type or "api_error", message=error.message, code=error.code)
        return usage + typed_frame("error", error=body, **present(request_id=self.turn.request_id))

    def _enter(self, out: OutgoingPart) -> bytes:
        """Start a block for this part, unless the current one is its own."""
        last = self._current
        if last is out:
            return b""
        is_cut_call = last is not None and last.kind is ToolCall and not last.part.complete
        frames = self._stop(incomplete=is_cut_call or None)
        self._current, self._block = out, self._empty_block(out)
        self._index += 1
        delta = _DELTAS.get(out.kind, _ARGUMENTS_DELTA)
        payload = {"type": "content_block_delta", "index": self._index, "delta": delta}
        out.pattern = frame_pattern("content_block_delta", payload)
        return frames + typed_frame(
            "content_block_start", index=self._index, content_block=self._block
        )

    def _stop(self, *, incomplete: bool | None = None) -> bytes:
        if self._current is None:
            return b""
        self._current = None
        return typed_frame(
            "content_block_stop", index=self._index, **present(incomplete=incomplete)
        )

    def _empty_block(self, out: OutgoingPart) -> JSONObject:
        part, raw = out.part, dict(out.part.raw)
        match part:
            case Text():
                raw.pop("citations", None)
                return raw | {"type": "text", "text": ""}
            case Reasoning() if raw.get("type") != "redacted_thinking":
                return raw | {"type": "thinking", "thinking": "", "signature": ""}
            case ToolCall():
                call_id = part.id or self.turn.new_id("toolu_", out.index)
                block = {"type": "tool_use", "id": call_id, "name": part.name, "input": {}}
                return raw | block | present(toolset_name=part.namespace)
            case ServerToolCall():
                return raw | {"input": {}}
        return raw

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

    def _message_delta(self, delta: JSONObject) -> bytes:
        usage = self._usage(self.turn.usage) if self.turn.usage else self._first_usage
        # A count that is left out would keep its first value.
        stale = {key: 0 for key, count in self._first_usage.items() if type(count) is int}
        return typed_frame("message_delta", delta=delta, usage=stale | usage)

    def _usage(self, usage: Usage) -> JSONObject:
        """The wire counts the cached input apart from the rest, and has no total."""
        whole, output = usage.input_tokens, usage.output_tokens
        read, written = usage.cached_tokens, usage.cache_write_tokens
        cached = (read or 0) + (written or 0)
        if (whole is None or cached > whole) and (read, written) != (None, None):
            self.turn.omit("cached_tokens")
            read, written, cached = None, None, 0
        total = None if whole is None or output is None else whole + output
        if usage.total_tokens not in (None, total):
            self.turn.omit("total_tokens")
        return present(
            input_tokens=None if whole is None else whole - cached,
            cache_creation_input_tokens=written,
            cache_read_input_tokens=read,
            output_tokens=output,
            output_tokens_details=present(thinking_tokens=usage.reasoning_tokens),
        )


def _has_more_than_text(part: Part) -> bool:
    return bool(getattr(part, "citations", None) or getattr(part, "signature", None))


def _stop_reason(event: TurnEnded) -> str:
    word, outcome = event.finish_reason, outcome_of(event, ending_of)
    if word and ending_of(word) is outcome:
        return word
    if outcome in _STOP_REASONS:
        return _STOP_REASONS[outcome]
    raise CannotExpress.ending(event)
