"""Anthropic Messages."""

from typing import TypeGuard

from ... import (
    IncompleteReason,
    MalformedStream,
    OpaquePart,
    Part,
    Reasoning,
    ServerToolCall,
    Text,
    ToolCall,
    TurnStatus,
)
from ...seam import Draft, Fields, JSONObject, Reader, TurnBuilder, dump_json, load_json_or, on
from ._usage import compaction_usage_in, usage_in

_ENDINGS: dict[str | None, TurnStatus | IncompleteReason] = {
    "end_turn": TurnStatus.COMPLETED,
    "stop_sequence": TurnStatus.COMPLETED,
    "tool_use": TurnStatus.REQUIRES_ACTION,
    "max_tokens": IncompleteReason.TOKEN_LIMIT,
    "model_context_window_exceeded": IncompleteReason.TOKEN_LIMIT,
    "refusal": IncompleteReason.CONTENT_FILTER,
    "pause_turn": IncompleteReason.PAUSED,
    "compaction": IncompleteReason.PAUSED,
    None: IncompleteReason.UNFINISHED,
}
_MESSAGE = ("message", None)  # The `type` of a non-streamed answer.
_CALLS = (ToolCall, ServerToolCall)
_TEXT_DELTAS: dict[str, tuple[str, tuple[type, ...]]] = {  # The key of the text, and who takes it.
    "text_delta": ("text", (Text,)),
    "thinking_delta": ("thinking", (Reasoning,)),
    "input_json_delta": ("partial_json", (ToolCall, ServerToolCall)),
}


class AnthropicReader(Reader):
    type_field = "type"
    _is_restarted = False
    _has_stop_reason = False  # From a `message_delta`, with no block started since.

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self._message: JSONObject = {}  # From `message_start`, with what later events changed.
        self._blocks: dict[int | None, Draft] = {}
        self._unstopped: set[Draft] = set()
        self._server_calls: dict[str | None, Draft] = {}

    @on("message_start")
    def message_start(self, payload: Fields) -> None:
        self._read_opening(payload.object("message"))

    @on("content_block_start")
    def block_start(self, payload: Fields) -> None:
        index = payload.integer("index")
        block = payload.object("content_block", vital=True)
        earlier = self._blocks.get(index)
        if earlier is not None and self._is_restarted:
            self._retract([earlier], "replaced")
        elif earlier is not None and _is_repeat(earlier, block):
            self.builder.deviate("a content block started twice")
            return
        self._start_block(index, block)

    @on("content_block_delta")
    def block_delta(self, payload: Fields) -> Draft | None:
        delta = payload.object("delta", vital=True)
        delta_type = delta.string("type") or _infer_type(delta)
        draft = self._blocks.get(payload.integer("index")) or self._unannounced(payload, delta_type)
        if delta_type in _TEXT_DELTAS and draft.kind is not OpaquePart:
            key, kinds = _TEXT_DELTAS[delta_type]
            text = delta.delta(key)
            if text and draft.kind not in kinds:
                if draft.kind in _CALLS:
                    raise MalformedStream(f"a {delta_type} arrived for a {draft.kind.__name__}")
                draft = self._unannounced(payload, delta_type)
            self.builder.append(draft, text)
            return draft
        if delta_type == "citations_delta" and draft.kind is Text:
            if citation := delta.object("citation"):
                self.builder.cite(draft, citation.raw)
        elif delta_type == "signature_delta" and draft.kind is Reasoning:
            self.builder.update(draft, quietly=True, signature=delta.string("signature") or None)
        elif delta_type == "compaction_delta" and draft.kind is OpaquePart:
            keys = ("content", "encrypted_content", "signature", "tool_changes")
            news = {key: delta.raw[key] for key in keys if delta.raw.get(key) is not None}
            self.builder.keep(draft, news)
        else:
            self.builder.unknown(payload.event, payload.raw)
        return None

    @on("content_block_stop")
    def block_stop(self, payload: Fields) -> None:
        index = payload.integer("index")
        draft = self._blocks.get(index)
        if draft is None:
            self.builder.deviate("a content block stopped that had not started")
            return
        self._unstopped.discard(draft)
        if payload.flag("incomplete"):
            del self._blocks[index]
            self._message["incomplete_content"] = _incomplete_content(draft)
            self._retract([draft], "incomplete")
        else:
            self._close(draft)

    @on("message_delta")
    def message_delta(self, payload: Fields) -> None:
        delta = payload.object("delta", vital=True)  # It says whether the answer was cut.
        if reason := delta.string("stop_reason"):
            self.builder.describe(finish_reason=reason)
            self._has_stop_reason = True
        for key, value in (payload.raw | delta.raw).items():
            if value is not None and key not in ("type", "delta", "usage", "content"):
                self._message[key] = value
        self._read_usage(payload.object("usage"))

    @on("message_stop")
    def message_stop(self, payload: Fields) -> None:
        if len(payload.raw) > 1:  # Bedrock adds its metrics here, and some gateways the usage.
            self.message_delta(payload)
        if self.builder.turn.finish_reason is None:
            self.builder.deviate("the message has no stop_reason")
        self._end()

    @on("ping", informational=True)
    def ping(self, payload: Fields) -> None:
        self.builder.heartbeat()

    def on_error(self, payload: Fields) -> None:
        self.builder.describe(request_id=payload.lenient().string("request_id"))
        super().on_error(payload)

    def on_eof(self) -> None:
        """Some gateways never send `message_stop`."""
        if self._has_stop_reason and not self._unstopped:
            self.builder.deviate("the stream has no message_stop")
            self._end()

    def on_drop(self) -> None:
        """The answer is all there, so the drop is no reason to ask for it again."""
        if self._has_stop_reason and not self._unstopped:
            self._end()

    def on_document(self, document: Fields) -> None:
        if type(document.raw.get("content")) is list and document.raw.get("type") in _MESSAGE:
            self._read_opening(document)
            self.message_stop(Fields({}))

    def raw(self) -> JSONObject | None:
        turn = self.builder.turn
        if not self.builder.started:
            return None
        parts, usage = turn.parts, turn.usage
        message = {**self._message, "content": [part.raw for part in parts]}
        # Such a call's `input` is empty, and under a normal stop would pass for one to run.
        unparsed = {str(n): part.arguments for n, part in enumerate(parts) if _is_unparsed(part)}
        if unparsed and isinstance(ending_of(turn.finish_reason), TurnStatus):
            message["unparsed_inputs"] = unparsed
        if usage and usage.raw:
            message["usage"] = usage.raw
        return message

    def _read_opening(self, message: Fields) -> None:
        builder, message_id = self.builder, message.identifier("id")
        if builder.started:
            builder.start(id=message_id)
            self._is_restarted = bool(self._blocks)  # Blocks that come again replace the first.
            return
        self._message |= message.raw
        builder.start(
            id=message_id,
            model=message.string("model"),
            role=message.string("role"),
            finish_reason=message.string("stop_reason"),
        )
        self._read_usage(message.object("usage"))
        for position, block in enumerate(message.objects("content", vital=True)):
            draft = self._open(block)
            if draft.kind is ToolCall:
                builder.append(draft, message.object("unparsed_inputs").content(str(position)))
            self._close(draft)

    def _end(self) -> None:
        builder, reason = self.builder, self.builder.turn.finish_reason
        for draft in self._blocks.values() if self._unstopped else ():
            self._use_whole_input(draft)
        ending = ending_of(reason)
        if ending is TurnStatus.COMPLETED and builder.drafts(ToolCall):
            ending = TurnStatus.REQUIRES_ACTION
        builder.end(ending)

    def _open(self, block: Fields) -> Draft:
        builder, raw = self.builder, block.raw
        block_type = block.string("type") or ""
        match block_type:
            case "text":
                cited = block.objects("citations") if "citations" in raw else ()
                citations = tuple([citation.raw for citation in cited]) if cited else ()
                return builder.open(Text(block.content("text"), citations, raw=raw), _text_block)
            case "thinking":
                signature = block.string("signature") or None
                thinking = Reasoning(block.content("thinking"), signature, raw=raw)
                return builder.open(thinking, _thinking_block)
            case "redacted_thinking":
                return builder.open(Reasoning(signature=block.string("data"), raw=raw))
            case "tool_use":
                call = ToolCall(
                    id=block.identifier("id"),
                    name=block.string("name") or "",
                    namespace=block.string("toolset_name"),
                    raw=raw,
                )
                return builder.open(call, _call_block)
            case "server_tool_use" | "mcp_tool_use":
                return self._open_server_call(block, is_mcp=block_type == "mcp_tool_use")
            case "fallback":
                self._fall_back(block)
        if call_draft := self._server_calls.pop(block.lenient().string("tool_use_id"), None):
            self._read_result(call_draft, block)
        return builder.open(OpaquePart(block_type, raw=raw))

    def _fall_back(self, block: Fields) -> None:
        """One model declined to go on, and another takes over.

        The new model makes its own calls, so those of the old one must not run as well. Text
        stands, and so does a server call that has its result, since it really happened.
        """
        void = [*self.builder.drafts(ToolCall), *self._server_calls.values()]
        self._retract(sorted(void, key=lambda draft: draft.index), "replaced")
        if model := block.object("to").string("model"):
            self.builder.describe(model=model)
            self._message["model"] = model

    def _retract(self, drafts: list[Draft], reason: str) -> None:
        """Void these blocks, and wait no longer for their stops or results."""
        self.builder.retract(drafts, reason)
        self._unstopped.difference_update(drafts)
        for draft in drafts:
            if draft.kind is ServerToolCall and self._server_calls.get(draft.get("id")) is draft:
                del self._server_calls[draft.get("id")]

    def _open_server_call(self, block: Fields, *, is_mcp: bool) -> Draft:
        name = block.string("name")
        call = ServerToolCall(
            kind="mcp" if is_mcp else name or "",
            id=block.identifier("id"),
            name=name,
            status="in_progress",
            server_label=block.string("server_name"),
            raw=block.raw,
        )
        draft = self.builder.open(call, _call_block)
        if call.id:
            self._server_calls[call.id] = draft
        return draft

    def _read_result(self, call: Draft, block: Fields) -> None:
        output = block.raw.get("content")
        error = block.lenient().object("content").string("error_code")
        is_search = call.get("kind") == "web_search" and isinstance(output, list)
        self.builder.update(
            call,
            status="failed" if error or block.flag("is_error") else "completed",
            error=error,
            output=output,
            results_count=len(output) if is_search and output is not None else None,
        )

    def _unannounced(self, payload: Fields, delta_type: str) -> Draft:
        if delta_type == "input_json_delta":
            raise MalformedStream("arguments arrived for a call that had not started")
        self.builder.deviate("a delta arrived for a content block that had not started")
        block_type = {"signature_delta": "thinking", "citations_delta": "text"}.get(delta_type)
        block = Fields({"type": block_type or delta_type.removesuffix("_delta")})
        return self._start_block(payload.integer("index"), block)

    def _start_block(self, index: int | None, block: Fields) -> Draft:
        self._has_stop_reason = False
        if index in self._blocks:  # No stop can reach the earlier block any more.
            self._unstopped.discard(self._blocks[index])
        if self._message.get("incomplete_content"):  # The answer went on after all.
            self._message["incomplete_content"] = []
        draft = self._blocks[index] = self._open(block)
        self._unstopped.add(draft)
        return draft

    def _close(self, draft: Draft) -> None:
        if draft.kind in _CALLS and draft.is_open:
            self._use_whole_input(draft)
            if draft.kind is ServerToolCall and draft.get("kind") == "web_search":
                arguments = Fields({"input": load_json_or(draft.text, None)}).object("input")
                self.builder.update(draft, quietly=True, query=arguments.string("query"))
        self.builder.close(draft)

    def _use_whole_input(self, draft: Draft) -> None:
        """A call's input can come whole in its block, and then no deltas follow."""
        if draft.kind in _CALLS and draft.is_open and not draft.text:
            whole = draft.get("raw").get("input")
            self.builder.append(draft, dump_json(whole) if whole else "")

    def _read_usage(self, report: Fields) -> None:
        self.builder.usage(usage_in(report, self.builder.turn.usage))
        if "iterations" in report.raw and (compaction := compaction_usage_in(report)):
            self.builder.extra_usage(compaction)


def ending_of(stop_reason: str | None) -> TurnStatus | IncompleteReason:
    """The API adds reasons, and only its three are success."""
    return _ENDINGS.get(stop_reason, IncompleteReason.OTHER)


def _is_unparsed(part: Part) -> TypeGuard[ToolCall]:
    """Whether a call has arguments that its block's `input` could not take."""
    if not isinstance(part, ToolCall) or part.raw.get("input") or not part.arguments.strip():
        return False
    return load_json_or(part.arguments, None) is None


def _is_repeat(earlier: Draft, block: Fields) -> bool:
    """Text blocks all start alike, so with no id, only an untouched one shows a repeat."""
    is_alike = earlier.is_open and earlier.get("raw") == block.raw
    return is_alike and ("id" in block.raw or not earlier.text)


def _infer_type(delta: Fields) -> str:
    return next((name for name, (key, _) in _TEXT_DELTAS.items() if key in delta.raw), "")


def _incomplete_content(draft: Draft) -> list[JSONObject]:
    """A block that the server gave up, in the form that a non-streamed answer has for it."""
    block = dict(draft.part.raw)
    if draft.kind in _CALLS:
        block.pop("input", None)
        block |= {"tool_use_id": block.pop("id", None), "partial_json": draft.text}
    elif block.get("type") == "thinking":
        block.pop("signature", None)
    elif draft.kind is not Text:
        return []
    return [block | {"type": f"incomplete_{block.get('type')}"}]


def _text_block(part: Text) -> JSONObject:
    block = {**part.raw, "text": part.text}
    return block | {"citations": list(part.citations)} if part.citations else block


def _thinking_block(part: Reasoning) -> JSONObject:
    signature = {"signature": part.signature} if part.signature else {}
    return part.raw | {"thinking": part.text} | signature


def _call_block(call: ToolCall | ServerToolCall) -> JSONObject:
    """Input that was cut stays as the block began: a half-parsed value would look whole."""
    whole = load_json_or(call.arguments, None) if call.complete else None
    return call.raw if whole is None else call.raw | {"input": whole}
