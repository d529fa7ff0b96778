"""Writing chunks."""

from ... import (
    IncompleteReason,
    OpaquePart,
    Part,
    Reasoning,
    Refusal,
    ServerError,
    ServerToolCall,
    Text,
    ToolCall,
    TurnEnded,
    TurnStatus,
    Usage,
)
from ...seam import Fields, JSONObject, load_json_or
from ...seam.writing import (
    DONE_FRAME,
    HOLE,
    CannotExpress,
    OutgoingPart,
    OutgoingTurn,
    WireWriter,
    frame,
    frame_pattern,
    outcome_of,
    present,
    quote,
)
from ._reader import status_of

_TEXT_KEYS = {Text: "content", Reasoning: "reasoning_content", Refusal: "refusal"}
_CALL_KEYS = ("index", "id", "type", "function", "custom")
_SIGNATURE_KEYS = ("reasoning_details", "thinking_blocks", "reasoning_opaque")
_FINISH_REASONS: dict[str, str] = {
    TurnStatus.COMPLETED: "stop",
    TurnStatus.REQUIRES_ACTION: "tool_calls",
    IncompleteReason.TOKEN_LIMIT: "length",
    IncompleteReason.CONTENT_FILTER: "content_filter",
    IncompleteReason.PAUSED: "pause_turn",  # As gateways pass it on: OpenAI has no word for it.
}


class ChatWriter(WireWriter):
    part_kinds = (Text, Reasoning, Refusal, ToolCall)
    details = frozenset(["citations", "signature", "output"])

    def __init__(self, turn: OutgoingTurn, choice: int) -> None:
        super().__init__(turn)
        self._choice = choice
        self._call_indexes: dict[OutgoingPart, int] = {}
        self._calls_by_id: dict[str | None, OutgoingPart] = {}

    def is_own(self, part: Part) -> bool:
        raw = part.raw
        match part:
            case ToolCall():
                return "function" in raw or "custom" in raw
            case ServerToolCall():
                return "index" in raw  # One of Groq's `executed_tools`.
            case OpaquePart() if _is_audio(part):
                return True
            case OpaquePart():
                return (self.turn.id or "").startswith("chatcmpl") and "type" in raw
        return "role" in raw and "type" not in raw  # The whole message.

    def accepts(self, part: Part) -> bool:
        return super().accepts(part) or bool(part.raw) or _is_audio(part)

    def start(self) -> bytes:
        return self._chunk({"role": "assistant", "content": "", "refusal": None})

    def open(self, out: OutgoingPart) -> bytes:
        if out.kind is ToolCall:
            return self._open_call(out)
        if out.kind in _TEXT_KEYS:
            out.pattern = frame_pattern(None, self._payload({_TEXT_KEYS[out.kind]: HOLE}))
        return b""

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        return out.pattern and out.pattern % quote(text)

    def close(self, out: OutgoingPart) -> bytes:
        raw = out.part.raw
        if out.kind is ToolCall:  # A vendor's own fields, such as a signature.
            extras = {key: value for key, value in raw.items() if key not in _CALL_KEYS}
            piece = {"index": self._call_indexes[out], "function": {"arguments": ""}} | extras
            return self._chunk({"tool_calls": [piece]}) if extras else b""
        if out.kind is ServerToolCall:
            return self._chunk({"executed_tools": [raw]})
        if out.kind is OpaquePart:
            return self._chunk({"audio": raw} if _is_audio(out.part) else {"content": [raw]})
        return b""

    def end(self, event: TurnEnded) -> bytes:
        reason = _finish_reason(event)
        frames = self._message_details() + self._chunk({}, reason) + self._usage_chunk()
        return frames + DONE_FRAME

    def fail(self, error: ServerError) -> bytes:
        body = {"message": error.message, "type": error.type, "param": None, "code": error.code}
        return self._usage_chunk() + frame(None, {"error": body})

    def _open_call(self, out: OutgoingPart) -> bytes:
        call = out.part
        index = self._call_indexes[out] = len(self._call_indexes)
        kind, key = ("custom", "input") if call.freeform else ("function", "arguments")
        piece = {"index": index, kind: {key: HOLE}}
        out.pattern = frame_pattern(None, self._payload({"tool_calls": [piece]}))
        body = {"name": call.name, key: ""}
        first = {"index": index, "id": self._call_id(out), "type": kind, kind: body}
        return self._chunk({"tool_calls": [first]})

    def _call_id(self, out: OutgoingPart) -> str:
        """A second call with one id reads as more of the first, unless that is visibly whole."""
        call_id: str | None = out.part.id
        earlier = self._calls_by_id.get(call_id)
        self._calls_by_id[call_id] = out
        would_merge = earlier and not isinstance(load_json_or(earlier.text, None), dict | list)
        return call_id if call_id and not would_merge else self.turn.new_id("call_", out.index)

    def _message_details(self) -> bytes:
        """Citations and signatures belong to the message as a whole, so they come at its end."""
        parts = [out.part for out in self.turn.parts.values() if out.kind in _TEXT_KEYS]
        message = next((part.raw for part in parts if part.raw), None) or self._source_message()
        delta = {key: message[key] for key in _SIGNATURE_KEYS if message.get(key)}
        signatures = [part.signature for part in parts if isinstance(part, Reasoning)]
        delta = delta or present(reasoning_opaque=next(filter(None, signatures), None))
        citations = [each for part in parts if isinstance(part, Text) for each in part.citations]
        delta |= present(annotations=[each for each in citations if type(each) is dict] or None)
        links = present(citations=[each for each in citations if type(each) is not dict] or None)
        return frame(None, self._payload(delta) | links) if delta or links else b""

    def _source_message(self) -> JSONObject:
        """Encrypted reasoning with no text beside it is in no part."""
        raw = self.turn.source.raw if self.turn.source else None
        choices = Fields(raw).objects("choices") if isinstance(raw, dict) else []
        return choices[0].object("message").raw if choices else {}

    def _usage_chunk(self) -> bytes:
        usage = self.turn.usage and _usage(self.turn.usage)
        return frame(None, self._envelope() | {"choices": [], "usage": usage}) if usage else b""

    def _chunk(self, delta: JSONObject, reason: str | None = None) -> bytes:
        return frame(None, self._payload(delta, reason))

    def _payload(self, delta: JSONObject, reason: str | None = None) -> JSONObject:
        choice = {"index": self._choice, "delta": delta, "logprobs": None, "finish_reason": reason}
        return self._envelope() | {"choices": [choice]}

    def _envelope(self) -> JSONObject:
        turn = self.turn
        return {
            "id": turn.id or turn.new_id("chatcmpl-", length=30),
            "object": "chat.completion.chunk",
            "created": turn.created_at,
            "model": turn.model or "",
        }


def _is_audio(part: Part) -> bool:
    return isinstance(part, OpaquePart) and part.type == "audio" and "type" not in part.raw


def _finish_reason(event: TurnEnded) -> str:
    outcome = outcome_of(event, status_of)
    if reason := _FINISH_REASONS.get(outcome):
        return reason
    # Compatible servers have words of their own, such as `abort`.
    if event.finish_reason and status_of(event.finish_reason) is outcome:
        return event.finish_reason
    raise CannotExpress.ending(event)


def _usage(usage: Usage) -> JSONObject:
    return present(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.total_tokens,
        prompt_tokens_details=present(
            cached_tokens=usage.cached_tokens, cache_write_tokens=usage.cache_write_tokens
        ),
        completion_tokens_details=present(reasoning_tokens=usage.reasoning_tokens),
    )
