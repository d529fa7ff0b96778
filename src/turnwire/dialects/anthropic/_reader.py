"""Anthropic Messages: a message starts, its content blocks come one by one, and it stops."""

from ... import IncompleteReason, MalformedStream, OpaquePart, Reasoning, Text, ToolCall, TurnStatus
from ...seam import Draft, Fields, JSONObject, KeptFields, Reader, TurnBuilder, on
from ._blocks import CALLS, Blocks
from ._raw import incomplete_content, unparsed_inputs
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
# For each type of delta that streams text: the key of that text, and the parts that can take it.
_TEXT_DELTAS: dict[str, tuple[str, tuple[type, ...]]] = {
    "text_delta": ("text", (Text,)),
    "thinking_delta": ("thinking", (Reasoning,)),
    "input_json_delta": ("partial_json", CALLS),
}
_COMPACTION_FIELDS = ("content", "encrypted_content", "signature", "tool_changes")
# Each field of a `message_delta` but these replaces the message's field of the same name.
_NOT_MESSAGE_FIELDS = ("type", "delta", "usage", "content")


class AnthropicReader(Reader):
    type_field = "type"

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self._blocks = Blocks(builder)
        self._opening: JSONObject = {}  # The message as `message_start` had it.
        self._changes = KeptFields(builder)  # What later events said of its fields.
        # This field cannot be in `_changes`, where an empty list would not erase it.
        self._incomplete_content: object = None
        self._by_index: dict[int | None, Draft] = {}
        self._unstopped: set[Draft] = set()  # The blocks that await their `content_block_stop`.
        self._started_over = False  # A second `message_start` came, with the same id.
        self._has_stop_reason = False  # A `message_delta` gave one, and no block started since.

    @on("message_start")
    def message_start(self, payload: Fields) -> None:
        self._read_opening(payload.object("message"))

    @on("content_block_start")
    def block_start(self, payload: Fields) -> None:
        index = payload.integer("index")
        block = payload.object("content_block", vital=True)
        earlier = self._by_index.get(index)
        if earlier is not None and self._started_over:
            self._blocks.retract([earlier], "replaced")
        elif earlier is not None and _is_repeat(earlier, block):
            # new-api starts a call's block again whenever its upstream repeats the call's name.
            self.builder.deviate("a content block started twice")
            return
        self._start_block(index, block)

    @on("content_block_delta")
    def block_delta(self, payload: Fields) -> Draft | None:
        delta = payload.object("delta", vital=True)
        delta_type = delta.string("type") or _infer_type(delta)
        index = payload.integer("index")
        draft = self._by_index.get(index) or self._start_block_for(index, delta_type)
        if delta_type not in _TEXT_DELTAS or draft.kind is OpaquePart:
            self._read_other_delta(payload, delta, delta_type, draft)
            return None
        key, kinds = _TEXT_DELTAS[delta_type]
        text = delta.delta(key)
        if text and draft.kind not in kinds:
            if draft.kind in CALLS:
                raise MalformedStream(f"a {delta_type} arrived for a {draft.kind.__name__}")
            # LiteLLM has sent thinking inside a text block. It gets a part of its own.
            draft = self._start_block_for(index, delta_type)
        self.builder.append(draft, text)
        return draft

    @on("content_block_stop")
    def block_stop(self, payload: Fields) -> None:
        index = payload.integer("index")
        draft = self._by_index.get(index)
        if draft is None:  # new-api has stopped indexes that it never started.
            self.builder.deviate("a content block stopped that had not started")
            return
        self._unstopped.discard(draft)
        if payload.flag("incomplete"):  # The server takes the block back, and may reuse its index.
            del self._by_index[index]
            self._incomplete_content = incomplete_content(draft.part)
            self._blocks.retract([draft], "incomplete")
        else:
            self._blocks.close(draft)

    @on("message_delta")
    def message_delta(self, payload: Fields) -> None:
        delta = payload.object("delta", vital=True)  # It says whether the answer was cut.
        if reason := delta.string("stop_reason"):
            self.builder.describe(finish_reason=reason)
            self._has_stop_reason = True
        fields = (payload.raw | delta.raw).items()
        changes = {key: value for key, value in fields if value is not None}
        self.builder.count_kept()
        self._changes.revise_all(changes, but=_NOT_MESSAGE_FIELDS)
        self._incomplete_content = changes.get("incomplete_content", self._incomplete_content)
        self._read_usage(payload.object("usage"))

    @on("message_stop")
    def message_stop(self, payload: Fields) -> None:
        if len(payload.raw) > 1:  # Bedrock adds its metrics here, and LiteLLM the usage.
            self.message_delta(payload)
        if self.builder.turn.finish_reason is None:  # new-api can skip `message_delta`.
            self.builder.deviate("the message has no stop_reason")
        self._end()

    @on("ping", informational=True)
    def ping(self, payload: Fields) -> None:
        self.builder.heartbeat()

    def on_error(self, payload: Fields) -> None:
        self.builder.describe(request_id=payload.lenient().string("request_id"))
        super().on_error(payload)

    def on_eof(self) -> None:
        """Accept a whole answer that lacks only its `message_stop`.

        The proxy better-ccflare has seen Anthropic's own API leave it out.
        """
        if self._lacks_only_message_stop():
            self.builder.deviate("the stream has no message_stop")
            self._end()

    def on_drop(self) -> None:
        """If the answer is all there, a dropped connection is no reason to ask for it again."""
        if self._lacks_only_message_stop():
            self._end()

    def on_document(self, document: Fields) -> None:
        raw = document.raw
        if type(raw.get("content")) is list and raw.get("type") in ("message", None):
            self._read_opening(document)
            self.message_stop(Fields({}))

    def raw(self) -> JSONObject | None:
        if not self.builder.started:
            return None
        turn = self.builder.turn
        parts, usage = turn.parts, turn.usage
        message = {**self._opening, **self._changes.whole(), "content": [p.raw for p in parts]}
        if self._incomplete_content is not None:
            message["incomplete_content"] = self._incomplete_content
        # A call whose arguments are not JSON has an empty `input`. With only that in `raw`,
        # whoever reads it again would see a normal stop, and run the call with no arguments.
        unparsed = unparsed_inputs(parts)
        if unparsed and isinstance(ending_of(turn.finish_reason), TurnStatus):
            message["unparsed_inputs"] = unparsed
        if usage and usage.raw:
            message["usage"] = usage.raw
        return message

    def _lacks_only_message_stop(self) -> bool:
        return self._has_stop_reason and not self._unstopped

    def _read_opening(self, message: Fields) -> None:
        builder, message_id = self.builder, message.identifier("id")
        if builder.started:  # LiteLLM and Bifrost have sent `message_start` twice.
            builder.start(id=message_id)
            self._started_over = bool(self._by_index)  # Blocks that come again replace the first.
            return
        builder.count_kept()
        self._opening = message.raw
        self._incomplete_content = message.raw.get("incomplete_content")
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
            self._blocks.close(draft)

    def _read_usage(self, report: Fields) -> None:
        self.builder.usage(usage_in(report, self.builder.turn.usage))
        if "iterations" in report.raw and (compaction := compaction_usage_in(report)):
            self.builder.extra_usage(compaction)

    def _read_other_delta(self, payload: Fields, delta: Fields, name: str, draft: Draft) -> None:
        if name == "citations_delta" and draft.kind is Text:
            if citation := delta.object("citation"):
                self.builder.cite(draft, citation.raw)
        elif name == "signature_delta" and draft.kind is Reasoning:
            self.builder.update(draft, quietly=True, signature=delta.string("signature") or None)
        elif name == "compaction_delta" and draft.kind is OpaquePart:
            keys = [key for key in _COMPACTION_FIELDS if delta.raw.get(key) is not None]
            self.builder.keep(draft, {key: delta.raw[key] for key in keys})
        else:
            self.builder.unknown(payload.event, payload.raw)

    def _start_block(self, index: int | None, block: Fields) -> Draft:
        self._has_stop_reason = False
        if self._incomplete_content:  # The answer went on after all.
            self._incomplete_content = []
        if index in self._by_index:
            # Ollama has used an index again without stopping its block. No stop can reach it now.
            self._unstopped.discard(self._by_index[index])
        draft = self._by_index[index] = self._open(block)
        self._unstopped.add(draft)
        return draft

    def _start_block_for(self, index: int | None, delta_type: str) -> Draft:
        """Start the block that a delta needs. LiteLLM and AIClient2API have left starts out."""
        if delta_type == "input_json_delta":
            raise MalformedStream("arguments arrived for a call that had not started")
        self.builder.deviate("a delta arrived for a content block that had not started")
        block_type = {"signature_delta": "thinking", "citations_delta": "text"}.get(delta_type)
        block = Fields({"type": block_type or delta_type.removesuffix("_delta")})
        return self._start_block(index, block)

    def _open(self, block: Fields) -> Draft:
        if block.raw.get("type") == "fallback":
            self._fall_back(block)
        return self._blocks.open(block)

    def _fall_back(self, block: Fields) -> None:
        """One model declined to go on, and another takes over.

        The new model makes its own calls, so those of the old one must not run as well. Text
        stands, and so does a server call that has its result, since it really happened.
        """
        void = self._blocks.calls_not_yet_run()
        self._blocks.retract(void, "replaced")
        self._unstopped.difference_update(void)
        if model := block.object("to").string("model"):
            self.builder.describe(model=model)
            self._changes.revise("model", model)

    def _end(self) -> None:
        builder = self.builder
        for draft in builder.drafts():
            if draft.is_open and draft.kind in CALLS:
                self._blocks.finish_input(draft)
        ending = ending_of(builder.turn.finish_reason)
        if ending is TurnStatus.COMPLETED and builder.drafts(ToolCall):
            # Any normal stop closes the calls: LiteLLM and Bifrost have sent `end_turn` with them.
            ending = TurnStatus.REQUIRES_ACTION
        builder.end(ending)


def ending_of(stop_reason: str | None) -> TurnStatus | IncompleteReason:
    """Only the three normal stops are success, since the API adds new reasons over time."""
    return _ENDINGS.get(stop_reason, IncompleteReason.OTHER)


def _is_repeat(earlier: Draft, block: Fields) -> bool:
    """Text blocks all start alike, so one with no id is a repeat only while it is still empty."""
    is_alike = earlier.is_open and earlier.get("raw") == block.raw
    return is_alike and ("id" in block.raw or not earlier.text)


def _infer_type(delta: Fields) -> str:
    """The type of a delta that names none, from the key that holds its text.

    Such a delta would otherwise be skipped, and its text lost.
    """
    return next((name for name, (key, _) in _TEXT_DELTAS.items() if key in delta.raw), "")
