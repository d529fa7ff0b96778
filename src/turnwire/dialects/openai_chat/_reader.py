"""Reading chunks. Every field is optional, and blank or null never overwrites a value."""

from ..._errors import ServerError, TruncatedStream
from ..._parts import OpaquePart, Reasoning, Refusal, Text, ToolCall
from ..._values import JSONObject, TurnStatus, Usage
from ...seam import DONE, Fields, Reader, TurnBuilder, on
from ._calls import Calls
from ._completion import Completion

_CHUNK = "message"  # Chunks have no event name of their own.
_CHUNK_KEYS = frozenset(["choices", "id", "model", "object", "usage", "x_groq"])
_CALL_REASONS = ("tool_calls", "function_call", "tool_use")
_REASONING_KEYS = ("reasoning_content", "reasoning")

# Compatible servers have words of their own. One with none of these stems is a normal stop.
_ENDINGS = (
    (TurnStatus.FAILED, ("error",)),
    (TurnStatus.CANCELLED, ("abort", "cancel")),
    (
        TurnStatus.INCOMPLETE,
        ("length", "max_", "limit", "exceeded", "insufficient", "pause", "timeout"),
    ),
    (
        TurnStatus.INCOMPLETE,
        ("filter", "safety", "guardrail", "sensitive", "refusal", "recitation"),
    ),
    (TurnStatus.INCOMPLETE, ("blocklist", "prohibited", "malformed")),
)


class ChatReader(Reader):
    type_field = "type"
    _has_parts = _has_other_choices = _is_usage_last = False

    def __init__(self, builder: TurnBuilder, choice: int) -> None:
        super().__init__(builder)
        self._index = choice
        self._calls = Calls(builder)
        self._status = TurnStatus.COMPLETED
        self._completion = Completion(builder)

    def name_of(self, event: str, payload: JSONObject) -> str:
        if "choices" in payload:
            return _CHUNK
        is_flat_error = payload.get("object") == "error" or payload.keys() >= {"code", "message"}
        if payload.get("error") or (is_flat_error and event in (_CHUNK, "error")):
            return "error"
        return super().name_of(event, payload)

    @on(_CHUNK)
    def chunk(self, chunk: Fields) -> None:
        if _CHUNK_KEYS.isdisjoint(chunk.raw):
            self.builder.unknown(chunk.event, chunk.raw)
            return
        choices = chunk.objects("choices", vital=True)
        self._read_envelope(chunk, has_choices=bool(choices))
        is_followed = not choices
        for choice in choices:
            if (choice.integer("index") or 0) == self._index:
                is_followed = True
                self._read_choice(choice)
            else:
                self._has_other_choices = True
        if not is_followed:
            self.builder.unknown(chunk.event, chunk.raw)
        # Groq puts usage and errors in an object of its own.
        for holder in (chunk.object("x_groq"), chunk) if "x_groq" in chunk.raw else (chunk,):
            self._read_outcome(holder)

    @on(DONE)
    def done(self, payload: Fields) -> None:
        if not self.builder.started:
            raise TruncatedStream("[DONE] came before any chunk")
        # A gateway adds [DONE] when its upstream dies. But some servers never give a reason, and
        # their usage shows that they finished.
        is_vouched_for = self._is_usage_last and not self._has_other_choices
        if self.builder.turn.finish_reason is None and not is_vouched_for:
            self.builder.deviate("the stream has no finish_reason")
            self._status = TurnStatus.INCOMPLETE
        self._end()

    def on_eof(self) -> None:
        # The reason itself is not the ending, since usage and errors can follow it.
        if self.builder.turn.finish_reason is not None:
            self._end()

    def raw(self) -> JSONObject | None:
        is_started = self.builder.started
        return self._completion.whole(self._index, self._calls.legacy) if is_started else None

    def _read_envelope(self, chunk: Fields, *, has_choices: bool) -> None:
        builder = self.builder
        if changed := self._completion.keep_chunk(chunk.raw):
            builder.repeatable = False
            builder.describe(
                id=chunk.identifier("id") if "id" in changed else None,
                model=chunk.string("model"),
                provider=chunk.lenient().string("provider"),
            )
        # Azure opens with a chunk that has only filter results, and blanks for the id and model.
        if not builder.started and (has_choices or chunk.raw.get("id") or chunk.raw.get("usage")):
            self._completion.keep_opening(chunk.raw)
            builder.start(created_at=chunk.lenient().time("created"))

    def _read_choice(self, choice: Fields) -> None:
        self._completion.keep_choice(choice.raw)
        told = len(self.builder.events)
        if choice.raw.get("delta") is not None:
            self._read_delta(choice.object("delta", vital=True))
        else:  # A few servers send bare text in place of deltas,
            self.builder.write(Text, choice.content("text"))
        if choice.raw.get("message") and not self._has_parts:  # or the whole message.
            self._has_parts = bool(self.builder.drafts())
            if not self._has_parts:
                self._read_delta(choice.object("message", vital=True))
        if len(self.builder.events) > told:
            self._is_usage_last = False
        # A later "stop" does not undo a limit.
        if (reason := choice.string("finish_reason")) and self._status is TurnStatus.COMPLETED:
            self.builder.describe(finish_reason=reason)
            self._status = _status_of(reason)
        self._read_outcome(choice)

    def _read_outcome(self, holder: Fields) -> None:
        if holder.raw.get("usage"):
            self.builder.usage(_usage(holder.object("usage")))
            self._is_usage_last = True
        if holder.raw.get("error"):
            self.on_error(holder)

    def _read_delta(self, delta: Fields) -> None:
        builder, fields = self.builder, delta.raw
        if fields.get("reasoning_content") or fields.get("reasoning"):
            self._read_reasoning(delta)
        elif fields.get("reasoning_details") and not self._completion.reasoning_keys:
            for detail in delta.objects("reasoning_details"):
                builder.write(Reasoning, detail.content("text") or detail.content("summary"))
        if type(fields.get("content")) is list:
            self._read_content_list(delta.objects("content", vital=True))
        else:
            builder.write(Text, delta.content("content"))
        for key, value in fields.items():
            if value is None or key in ("content", "index"):
                continue
            if key == "tool_calls":
                for piece in delta.objects(key, vital=True):
                    self._calls.read(piece)
            elif key == "function_call":
                if not fields.get("tool_calls"):  # Else it mirrors the first of those.
                    self._calls.read_legacy(delta.object(key, vital=True))
            elif key == "refusal":
                builder.write(Refusal, delta.delta(key))
            elif key == "role":
                builder.describe(role=delta.string(key))
            elif key not in _REASONING_KEYS or type(value) is not str:
                self._completion.keep_delta_field(key, value)

    def _read_reasoning(self, delta: Fields) -> None:
        # Some servers use `reasoning` for an object of their own.
        texts = delta.content("reasoning_content"), delta.raw.get("reasoning")
        keys = [
            key
            for key, text in zip(_REASONING_KEYS, texts, strict=True)
            if text and type(text) is str
        ]
        for key in keys:
            self._completion.note_reasoning_key(key)
        if keys:  # A server that sends both sends the same text twice.
            self.builder.write(Reasoning, delta.delta(keys[0]))

    def _read_content_list(self, contents: list[Fields]) -> None:
        thinking = self._completion.thinking = self._completion.thinking or {"type": "thinking"}
        for content in contents:
            content_type = content.string("type")
            if content_type in ("text", None):
                self.builder.write(Text, content.content("text"))
            elif content_type == "refusal":
                self.builder.write(Refusal, content.content("refusal"))
            elif content_type == "thinking":
                self._read_thinking(content, thinking)
            else:
                self.builder.close(self.builder.open(OpaquePart(content_type, raw=content.raw)))

    def _read_thinking(self, content: Fields, thinking: JSONObject) -> None:
        self._completion.note_reasoning_key("thinking")
        thinking.update(item for item in content.raw.items() if item[0] != "thinking" and item[1])
        if type(content.raw.get("thinking")) is str:
            self.builder.write(Reasoning, content.delta("thinking"))
            return
        for piece in content.objects("thinking", vital=True):
            self.builder.write(Reasoning, piece.content("text"))

    def _end(self) -> None:
        builder = self.builder
        if self._status is TurnStatus.FAILED:
            reason = builder.turn.finish_reason
            builder.fail(
                ServerError(f"the server stopped with finish_reason {reason}", code=reason)
            )
            return
        calls, reason = builder.drafts(ToolCall), builder.turn.finish_reason
        if self._status is not TurnStatus.COMPLETED:
            for call in calls[:-1]:
                if call.text and not call.get("freeform"):  # Its JSON shows whether it was cut.
                    builder.close(call)
        elif reason and (calls or reason in _CALL_REASONS):
            self._status = TurnStatus.REQUIRES_ACTION
        message = Fields(self._completion.message(self._calls.legacy))
        signatures = [
            detail.string("signature") or detail.string("data")
            for detail in message.objects("reasoning_details")
        ]
        for draft in builder.drafts(Text, Reasoning, Refusal):
            builder.update(draft, raw=message.raw)
            if draft.kind is Text:
                citations = tuple([each.raw for each in message.objects("annotations")])
                builder.update(draft, quietly=True, citations=citations)
            elif draft.kind is Reasoning:
                builder.update(draft, quietly=True, signature=next(filter(None, signatures), None))
        builder.end(self._status)


def _status_of(reason: str) -> TurnStatus:
    words = reason.lower()
    return next(
        (status for status, stems in _ENDINGS if any(s in words for s in stems)),
        TurnStatus.COMPLETED,
    )


def _usage(usage: Fields) -> Usage:
    prompt = usage.object("prompt_tokens_details")
    cached = prompt.integer("cached_tokens")
    reasoning = usage.object("completion_tokens_details").integer("reasoning_tokens")
    return Usage(
        input_tokens=usage.integer("prompt_tokens"),
        output_tokens=usage.integer("completion_tokens"),
        total_tokens=usage.integer("total_tokens"),
        cached_tokens=usage.integer("prompt_cache_hit_tokens") if cached is None else cached,
        cache_write_tokens=prompt.integer("cache_write_tokens"),
        reasoning_tokens=usage.integer("reasoning_tokens") if reasoning is None else reasoning,
        raw=usage.raw,
    )
