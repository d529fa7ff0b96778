"""Reading chunks. Every field is optional, and blank or null never overwrites a value."""

import re
from collections.abc import Iterator

from ... import (
    IncompleteReason,
    OpaquePart,
    Reasoning,
    Refusal,
    ServerError,
    Text,
    ToolCall,
    TruncatedStream,
    TurnStatus,
    Usage,
)
from ...seam import DONE, Draft, Fields, JSONObject, Reader, Repeat, TurnBuilder, on
from . import _reasoning
from ._message import Completion
from ._extras import Audio, read_executed_tool

_Ending = TurnStatus | IncompleteReason

_CHUNK = "message"  # Chunks have no event name of their own.
_CHUNK_KEYS = frozenset(["choices", "id", "model", "object", "usage", "x_groq"])
_CHOICE_MASK = dict.fromkeys(["delta", "finish_reason", "index"])
_READ_FIRST = frozenset(["content", "index", "reasoning_details", "thinking_blocks"])

# Compatible servers pass on the finish reasons of the models behind them, in either case.
_CALL_REASONS = frozenset(["tool_calls", "tool_call", "function_call", "tool_use"])
_NORMAL_REASONS = _CALL_REASONS.union(
    ["stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"]
)
_NO_REASON = ("null", "none")  # A null that was turned into a string.
# Any other reason is no success. These stems tell what went wrong.
_ENDINGS: dict[str, _Ending] = {
    "error": TurnStatus.FAILED,
    "abort|cancel": TurnStatus.CANCELLED,
    "length|max_[a-z_]{0,20}token|token_limit|window": IncompleteReason.TOKEN_LIMIT,
    "filter|safety|guardrail|sensitive|refusal|recitation": IncompleteReason.CONTENT_FILTER,
    "blocklist|prohibited|spii": IncompleteReason.CONTENT_FILTER,
    "pause": IncompleteReason.PAUSED,
}


class ChatReader(Reader):
    type_field = "type"
    _has_parts = _has_other_choices = _is_usage_last = False
    _known_choice: JSONObject | None = None  # One whose other fields were found to change nothing.
    _document: JSONObject | None = None

    def __init__(self, builder: TurnBuilder, choice: int) -> None:
        super().__init__(builder)
        self._index = choice
        self._status: _Ending = TurnStatus.COMPLETED
        self._executed_tools: dict[int | None, Draft] = {}
        self._completion = Completion(builder)
        self._envelope = self._completion.envelope

    def name_of(self, event: str, payload: JSONObject) -> str:
        if "choices" in payload:
            return _CHUNK
        is_flat_error = payload.get("object") == "error" or payload.keys() >= {"code", "message"}
        if payload.get("error") or (is_flat_error and event in (_CHUNK, "error")):
            return "error"
        return super().name_of(event, payload)

    @on(_CHUNK)
    def chunk(self, chunk: Fields) -> Draft | Repeat | None:
        """Like the methods that it calls, it returns a draft if it only appended to that."""
        raw = chunk.raw
        if _CHUNK_KEYS.isdisjoint(raw):
            self.builder.unknown(chunk.event, raw)
            return None
        choices = chunk.objects("choices", vital=True)
        is_plain = self._envelope.read(chunk, choices)
        grown, is_followed = None, not choices
        for choice in choices:
            if (choice.integer("index") or 0) == self._index:
                is_plain &= not is_followed  # Else an earlier entry may have done more.
                grown, is_followed = self._read_choice(choice), True
            else:
                self._has_other_choices = True
        if not is_followed:
            self.builder.unknown(chunk.event, raw)
        if "x_groq" in raw:  # Groq puts usage and errors in an object of its own.
            is_plain &= not self._read_outcome(chunk.object("x_groq"))
        if self._read_outcome(chunk) or not is_plain or grown is None:
            return None
        ignore = ("id",) if self._envelope.does_id_vary else ()
        thoughts = self._completion.thoughts
        copies = thoughts.copies if thoughts and grown.kind is Reasoning else 1
        return Repeat(grown, copies, ignore) if ignore or copies > 1 else grown

    @on(DONE)
    def done(self, payload: Fields) -> None:
        if not self.builder.started:
            raise TruncatedStream("[DONE] came before any chunk")
        # A gateway adds [DONE] when its upstream dies. But some servers never give a reason, and
        # their usage shows that they finished.
        is_vouched_for = self._is_usage_last and not self._has_other_choices
        if self.builder.turn.finish_reason is None and not is_vouched_for:
            self.builder.deviate("the stream has no finish_reason")
            self._status = IncompleteReason.UNFINISHED
        self._end()

    def on_eof(self) -> None:
        # The reason itself is not the ending, since usage and errors can follow it.
        if self.builder.turn.finish_reason is not None:
            self._end()

    def on_drop(self) -> None:
        if self._is_usage_last:  # Else the drop may have taken the usage.
            self.on_eof()

    def on_document(self, document: Fields) -> None:
        if type(document.raw.get("choices")) is list and document.raw["choices"]:
            self._document = document.raw
            self.chunk(document)
            self.done(document)

    def raw(self) -> JSONObject | None:
        if self._document is not None:
            return self._document
        is_started = self.builder.started
        return self._completion.whole(self._index) if is_started else None

    def _read_choice(self, choice: Fields) -> Draft | None:
        raw, events = choice.raw, self.builder.events
        event_count = len(events)
        if raw.get("delta") is not None:
            grown = self._read_delta(choice.object("delta", vital=True))
        else:  # A few servers send bare text in place of deltas.
            grown = self.builder.write(Text, choice.content("text"))
        if (rest := raw | _CHOICE_MASK) != self._known_choice:
            if self._read_more_of_choice(choice):
                self._known_choice = grown = None
            else:
                self._known_choice = rest
        if self._is_usage_last and len(events) > event_count:
            self._is_usage_last = False
        if raw.get("finish_reason") not in (None, ""):
            self._read_finish_reason(choice)
            grown = None
        return None if self._read_outcome(choice) else grown

    def _read_finish_reason(self, choice: Fields) -> None:
        reason = choice.string("finish_reason")
        if reason is None and choice.raw["finish_reason"]:  # Such as a number: no known word.
            reason = choice.as_text("finish_reason")
        if not reason or reason.lower() in _NO_REASON:
            return
        status = status_of(reason)
        # A later "stop" does not undo a bad ending, but a known cause replaces an unknown one.
        names_the_cause = status not in (TurnStatus.COMPLETED, IncompleteReason.OTHER)
        if self._status is TurnStatus.COMPLETED or (
            self._status is IncompleteReason.OTHER and names_the_cause
        ):
            self.builder.describe(finish_reason=reason)
            self._status = status

    def _read_more_of_choice(self, choice: Fields) -> bool:
        """Say whether its other fields changed anything."""
        has_changed = self._completion.keep_choice(choice.raw)
        if choice.raw.get("message") and not self._has_parts:  # Some send it in place of deltas.
            self._has_parts = bool(self.builder.drafts())
            if not self._has_parts:
                self._read_delta(_as_delta(choice.object("message", vital=True)))
        return has_changed

    def _read_outcome(self, holder: Fields) -> bool:
        """Read usage and errors, and say whether there were any."""
        usage, error = holder.raw.get("usage"), holder.raw.get("error")
        if usage:
            self.builder.usage(_usage(holder.object("usage")))
            self._is_usage_last = True
        if error:
            self.on_error(holder)
        return bool(usage or error)

    def _read_delta(self, delta: Fields) -> Draft | None:
        builder, fields, completion = self.builder, delta.raw, self._completion
        grown, is_plain = None, True
        if not _reasoning.KEYS.isdisjoint(fields):
            grown, is_plain = completion.reasoning().read(delta)
        content = fields.get("content")
        if type(content) is list:
            grown = self._read_content_list(delta.objects("content", vital=True))
            is_plain = is_plain and (not content or grown is not None)
        elif type(content) in (int, float):  # A gateway has parsed a token of digits as JSON.
            builder.deviate("content is a number instead of a string")
            builder.write(Text, delta.as_text("content") or "")
        elif content is not None and (text := delta.delta("content")):
            grown = builder.write(Text, text)
        for key, value in fields.items():
            if value is None or key in _READ_FIRST:
                continue
            if key == "role":
                if value != builder.turn.role:
                    builder.describe(role=delta.string(key))
                    is_plain = is_plain and not value
            elif key == "tool_calls":
                for piece in delta.objects(key, vital=True):
                    grown = completion.calls.read(piece)
                is_plain = is_plain and (not value or (len(value) == 1 and grown is not None))
            elif key == "function_call":
                if not fields.get("tool_calls"):  # Else it mirrors the first of those.
                    grown = completion.calls.read_legacy(delta.object(key, vital=True)) or grown
            elif key == "refusal":
                grown = builder.write(Refusal, delta.delta(key)) or grown
            elif key == "audio" and type(value) is dict:
                self._read_audio(delta.object(key))
            elif key not in _reasoning.TEXT_KEYS or type(value) is not str:
                is_plain &= not completion.message_fields.extend(key, value)
                for tool in delta.objects(key) if key == "executed_tools" else ():
                    read_executed_tool(builder, self._executed_tools, tool)
        return grown if is_plain else None

    def _read_audio(self, piece: Fields) -> None:
        if piece:
            audio = self._completion.audio = self._completion.audio or Audio(self.builder)
            audio.read(piece)
            self.builder.keep(audio.draft, {})
            self.builder.unknown("audio", piece.raw)

    def _read_content_list(self, contents: list[Fields]) -> Draft | None:
        completion, grown = self._completion, None
        reasoning = completion.reasoning_part = completion.reasoning_part or {}
        for content in contents:
            content_type = content.string("type")
            if content_type in ("text", None):
                grown = self.builder.write(Text, content.content("text"))
            elif content_type == "refusal":
                self.builder.write(Refusal, content.content("refusal"))
            elif content_type == "thinking":
                grown = self._read_reasoning_part(content, "thinking", reasoning)
            elif content_type == "reasoning" and "summary" in content.raw:
                grown = self._read_reasoning_part(content, "summary", reasoning)
            else:
                self.builder.close(self.builder.open(OpaquePart(content_type, raw=content.raw)))
        return grown if len(contents) == 1 else None

    def _read_reasoning_part(self, content: Fields, key: str, kept: JSONObject) -> Draft | None:
        news = {name: value for name, value in content.raw.items() if name != key and value}
        is_plain = news.items() <= kept.items()
        kept.update(news)
        if type(content.raw.get(key)) is str:
            texts = [content.delta(key)]
        else:
            texts = [piece.content("text") for piece in content.objects(key, vital=True)]
        grown = None
        for text in filter(None, texts):
            grown = self._completion.reasoning().add({"content": text})
        return grown if is_plain else None

    def _end(self) -> None:
        builder = self.builder
        if self._status is TurnStatus.FAILED:
            reason = builder.turn.finish_reason
            words = f"the server stopped with finish_reason {reason}"
            builder.fail(ServerError(words, code=reason))
            return
        if builder.drafts(ToolCall):
            self._completion.calls.retract_repeats()
        calls, reason = builder.drafts(ToolCall), builder.turn.finish_reason
        if self._status is not TurnStatus.COMPLETED:
            for call in calls[:-1]:
                if call.text and not call.get("freeform"):  # Its JSON shows whether it was cut.
                    builder.close(call)
        elif reason and (calls or reason.lower() in _CALL_REASONS):
            self._status = TurnStatus.REQUIRES_ACTION
        self._describe_parts()
        builder.end(self._status)

    def _describe_parts(self) -> None:
        """Citations and signatures belong to the message as a whole, so they wait for its end."""
        builder, message = self.builder, Fields(self._completion.message())
        for draft in builder.drafts(Text, Reasoning, Refusal):
            more: JSONObject = {}
            if draft.kind is Text:
                citations = [each.raw for each in message.objects("annotations")]
                if type(listed := self._envelope.whole().get("citations")) is list:  # Perplexity's.
                    citations += listed
                more["citations"] = tuple(citations)
            elif draft.kind is Reasoning:
                more["signature"] = next(filter(None, _signatures(message)), None)
            builder.update(draft, quietly=True, raw=message.raw, **more)


def _as_delta(message: Fields) -> Fields:
    """In a whole message each entry is a call of its own, whatever its id and index."""
    if calls := message.objects("tool_calls", vital=True):
        pieces = [call.raw | {"index": index} for index, call in enumerate(calls)]
        message.raw = message.raw | {"tool_calls": pieces}
    return message


def _signatures(message: Fields) -> Iterator[str | None]:
    yield message.string("reasoning_opaque")
    for holder in message.objects("thinking_blocks") + message.objects("reasoning_details"):
        yield holder.string("signature") or holder.string("data")


def status_of(reason: str) -> _Ending:
    """How a turn with this `finish_reason` ends. Only a known word is success."""
    word = reason.lower()
    if word in _NORMAL_REASONS:
        return TurnStatus.COMPLETED
    found = (status for stems, status in _ENDINGS.items() if re.search(stems, word))
    return next(found, IncompleteReason.OTHER)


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
