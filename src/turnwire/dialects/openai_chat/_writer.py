"""Writing the stream of OpenAI Chat."""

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
from ...seam import Fields, JSONObject
from ...seam.writing import (
    DONE_FRAME,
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
)
from .._openai_errors import error_object_of
from ._reader import status_of

_TEXT_KEYS = {Text: "content", Reasoning: "reasoning_content", Refusal: "refusal"}
_CALL_KEYS = ("index", "id", "type", "function", "custom")
_SIGNATURE_KEYS = ("reasoning_details", "thinking_blocks", "reasoning_opaque")
# The fields of a completion, its choice and its message that are written from the events.
_COMPLETION_KEYS = frozenset(["choices", "citations", "created", "id", "model", "object", "usage"])
_CHOICE_KEYS = frozenset(["delta", "finish_reason", "index", "message", "text"])
_MESSAGE_KEYS = frozenset(
    [
        "annotations",
        "audio",
        "content",
        "executed_tools",
        "function_call",
        "reasoning",
        "reasoning_content",
        "reasoning_text",
        "refusal",
        "role",
        "tool_calls",
    ]
)
_SERVICE_TIERS = ("auto", "default", "fast", "flex", "priority", "scale")
_FINISH_REASONS: dict[str, str] = {
    TurnStatus.COMPLETED: "stop",
    TurnStatus.REQUIRES_ACTION: "tool_calls",
    IncompleteReason.TOKEN_LIMIT: "length",
    IncompleteReason.CONTENT_FILTER: "content_filter",
}


class ChatWriter(WireWriter):
    """Every chunk but an error has exactly one choice, whose index is `choice`."""

    part_kinds = (Text, Reasoning, Refusal, ToolCall)
    details = frozenset(["citations", "signature", "output"])
    answer_keys = frozenset(["choices"])
    fills_empty_arguments = True

    def __init__(self, turn: OutgoingTurn, choice: int) -> None:
        super().__init__(turn)
        self._choice = choice
        self._call_indexes: dict[OutgoingPart, int] = {}
        self._sent_call_keys: dict[OutgoingPart, set[str]] = {}

    def has_own_form(self, part: Part) -> bool:
        raw = part.raw
        match part:
            case ToolCall():
                return "function" in raw or "custom" in raw
            case ServerToolCall():
                return "index" in raw  # One of Groq's `executed_tools`.
            case OpaquePart():
                return _is_audio(part)
        return "role" in raw and "type" not in raw  # The whole message.

    def translate_raw(self, part: Part) -> JSONObject:
        """Gemini rejects a call that comes back unsigned. Its own Chat endpoint has this field."""
        signature = part.raw.get("thoughtSignature")
        if not isinstance(part, ToolCall) or not isinstance(signature, str):
            return {}
        return {"extra_content": {"google": {"thought_signature": signature}}}

    def accepts(self, part: Part) -> bool:
        return super().accepts(part) or bool(part.raw) or self._is_own_audio(part)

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

    def update(self, out: OutgoingPart) -> bytes:
        return self._call_extras(out) if out.kind is ToolCall and out.is_closed else b""

    def close(self, out: OutgoingPart) -> bytes:
        raw = out.part.raw
        if out.kind is ToolCall:
            return self._call_extras(out)
        if out.kind is ServerToolCall:
            return self._chunk({"executed_tools": [raw]})
        if out.kind is OpaquePart:
            return self._chunk({"audio": raw} if _is_audio(out.part) else {"content": [raw]})
        return b""

    def end(self, event: TurnEnded) -> bytes:
        """The usage rides on the chunk with the reason, since clients index `choices[0]`."""
        reason, own = self._finish_reason(event), self.own_answer()
        own_choice = next(iter(Fields(own).objects("choices")), Fields({}))
        frames = self._message_details(own_choice.object("message").raw)
        last = self._payload({}, reason) | other_fields(own, _COMPLETION_KEYS)
        if last.get("service_tier") not in _SERVICE_TIERS:  # Typed clients reject a vendor's own.
            last.pop("service_tier", None)
        last["choices"][0] |= other_fields(own_choice.raw, _CHOICE_KEYS)
        if usage := self.turn.usage:
            last["usage"] = _usage(usage, Fields(usage.raw if own else {}))
        return frames + frame(None, last) + DONE_FRAME

    def fail(self, error: ServerError) -> bytes:
        usage = self.turn.usage
        report = usage and frame(None, self._payload({}) | {"usage": _usage(usage, Fields({}))})
        return (report or b"") + frame(None, self.error_body(error))

    def error_body(self, error: ServerError) -> JSONObject:
        return {"error": error_object_of(error)}

    def _is_own_audio(self, part: Part) -> bool:
        """An audio part has no `raw` yet when it starts, so only its origin can tell."""
        return _is_audio(part) and part.origin in (None, self.turn.origin)

    def _finish_reason(self, event: TurnEnded) -> str:
        outcome, word = outcome_of(event, status_of), event.finish_reason
        if reason := _FINISH_REASONS.get(outcome):
            return reason
        # Compatible servers have words of their own, such as `abort`.
        if word and status_of(word) is outcome and not self.is_from_another_api():
            return word
        if outcome is IncompleteReason.PAUSED:  # `length` also makes a client ask for the rest.
            self.turn.omit("incomplete_reason")
            return "length"
        raise CannotExpress.ending(event)

    def _open_call(self, out: OutgoingPart) -> bytes:
        call = out.part
        index = self._call_indexes[out] = len(self._call_indexes)
        kind, key = ("custom", "input") if call.freeform else ("function", "arguments")
        piece = {"index": index, kind: {key: HOLE}}
        out.pattern = frame_pattern(None, self._payload({"tool_calls": [piece]}))
        body = {"name": call.name, key: ""}
        first = {"index": index, "id": self.turn.call_id(out), "type": kind, kind: body}
        # Some clients look for a signature only in a call's first piece.
        first |= present(extra_content=call.raw.get("extra_content"))
        self._sent_call_keys[out] = {*_CALL_KEYS, *first}
        return self._chunk({"tool_calls": [first]})

    def _call_extras(self, out: OutgoingPart) -> bytes:
        """A vendor's own fields, such as a signature. Each goes once, since clients join pieces."""
        sent = self._sent_call_keys[out]
        extras = other_fields(out.part.raw, sent)
        sent.update(extras)
        piece = {"index": self._call_indexes[out], "function": {"arguments": ""}} | extras
        return self._chunk({"tool_calls": [piece]}) if extras else b""

    def _message_details(self, own_message: JSONObject) -> bytes:
        """Citations and signatures belong to the message as a whole, so they come at its end."""
        parts = [out.part for out in self.turn.parts.values() if out.kind in _TEXT_KEYS]
        annotations, links = _citations(parts)
        delta = _message_fields(parts, own_message) | present(annotations=annotations or None)
        if not delta and not links:
            return b""
        return frame(None, self._payload(delta) | present(citations=links or None))

    def _chunk(self, delta: JSONObject, reason: str | None = None) -> bytes:
        return frame(None, self._payload(delta, reason))

    def _payload(self, delta: JSONObject, reason: str | None = None) -> JSONObject:
        choice = {"index": self._choice, "delta": delta, "logprobs": None, "finish_reason": reason}
        turn = self.turn
        return {
            "id": turn.id or turn.new_id("chatcmpl-", length=30),
            "object": "chat.completion.chunk",
            "created": turn.created_at,
            "model": turn.model or "",
            "choices": [choice],
        }


def _message_fields(parts: list[Part], own_message: JSONObject) -> JSONObject:
    """The signature and the vendor's own fields of a message that came from this API."""
    # Encrypted reasoning with no text beside it is in no part.
    message = next((part.raw for part in parts if part.raw), own_message)
    fields = {key: value for key, value in other_fields(message, _MESSAGE_KEYS).items() if value}
    if fields.keys().isdisjoint(_SIGNATURE_KEYS):
        signatures = [part.signature for part in parts if isinstance(part, Reasoning)]
        fields |= present(reasoning_opaque=next(filter(None, signatures), None))
    return fields


def _citations(parts: list[Part]) -> tuple[list[JSONObject], list[object]]:
    """Those that are objects, which go in the delta, and the bare links, which go beside it."""
    citations = [each for part in parts if isinstance(part, Text) for each in part.citations]
    objects = [each for each in citations if type(each) is dict]
    return objects, [each for each in citations if type(each) is not dict]


def _is_audio(part: Part) -> bool:
    return isinstance(part, OpaquePart) and part.type == "audio" and "type" not in part.raw


def _usage(usage: Usage, own: Fields) -> JSONObject:
    """Typed clients need the three main counts, so one that is unknown is 0."""
    inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
    cache = present(cached_tokens=usage.cached_tokens, cache_write_tokens=usage.cache_write_tokens)
    reasoning = present(reasoning_tokens=usage.reasoning_tokens)
    return own.raw | present(
        prompt_tokens=inputs,
        completion_tokens=outputs,
        total_tokens=inputs + outputs if usage.total_tokens is None else usage.total_tokens,
        prompt_tokens_details=own.object("prompt_tokens_details").raw | cache,
        completion_tokens_details=own.object("completion_tokens_details").raw | reasoning,
    )
