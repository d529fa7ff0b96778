"""Reading chunks. Every field is optional, and blank or null never overwrites a value.

Nearly all chunks repeat the chunk before in everything but the delta, and then just that is read.
The delta is *plain* if it only adds one piece of text to one part. `Message.append_if_plain` is the
one check for that, and only such a chunk is promised to the lane.
"""

import re

from ... import IncompleteReason, ServerError, ToolCall, TruncatedStream, TurnStatus, Usage
from ...seam import DONE, Draft, Fields, JSONObject, KeptFields, Reader, Repeat, TurnBuilder, on
from ._envelope import Envelope
from ._message import Message

_Ending = TurnStatus | IncompleteReason

_CHUNK = "message"  # Chunks have no event name of their own.
_CHUNK_KEYS = frozenset(["choices", "id", "model", "object", "usage", "x_groq"])
_CHOICE_KEYS = frozenset(["delta", "finish_reason", "index", "message", "text"])
_WITHOUT_DELTA = {"delta": None, "text": None}

# Gateways pass on the word of the model behind them: Portkey has sent Gemini's `MAX_TOKENS`, and
# Bedrock Access Gateway Anthropic's `end_turn`.
_CALL_REASONS = frozenset(["tool_calls", "tool_call", "function_call", "tool_use"])
_NORMAL_REASONS = _CALL_REASONS.union(
    ["stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"]
)
_NO_REASON = ("null", "none")  # A null written as a string, as Alibaba's DashScope does.
# Any other reason is no success. If one of these patterns is found in it, that tells the cause.
_ENDINGS: dict[str, _Ending] = {
    "error": TurnStatus.FAILED,
    "abort|cancel": TurnStatus.CANCELLED,
    "length|max_[a-z_]{0,20}token|token_limit|window": IncompleteReason.TOKEN_LIMIT,
    "filter|safety|guardrail|sensitive|refusal|recitation": IncompleteReason.CONTENT_FILTER,
    "blocklist|prohibited|spii": IncompleteReason.CONTENT_FILTER,
    "pause": IncompleteReason.PAUSED,
}


class ChatReader(Reader):
    """Follows one choice. It reads the choice's own fields, and hands its deltas to `Message`."""

    type_field = "type"

    def __init__(self, builder: TurnBuilder, choice: int) -> None:
        super().__init__(builder)
        self._index = choice
        self._envelope = Envelope(builder)
        self._message = Message(builder)
        self._choice_fields = KeptFields(builder)
        # The last choice without its delta, or `None` if reading it again would change something.
        self._last_choice: JSONObject | None = None
        self._ending: _Ending = TurnStatus.COMPLETED  # What the finish reasons so far amount to.
        self._is_usage_last = False  # Whether usage came with or after the last content.
        self._has_other_choices = False
        self._document: JSONObject | None = None  # The answer, if it was not streamed.

    def name_of(self, event: str, payload: JSONObject) -> str:
        if "choices" in payload:
            return _CHUNK
        # vLLM sends an error's fields at the top level, with `"object": "error"`.
        is_flat_error = payload.get("object") == "error" or payload.keys() >= {"code", "message"}
        if payload.get("error") or (is_flat_error and event in (_CHUNK, "error")):
            return "error"
        return super().name_of(event, payload)

    def does_id_vary(self) -> bool:
        return self._envelope.does_id_vary

    @on(_CHUNK)
    def chunk(self, chunk: Fields) -> Draft | Repeat | None:
        if _CHUNK_KEYS.isdisjoint(chunk.raw):
            self.builder.unknown(chunk.event, chunk.raw)
            return None
        choices = chunk.objects("choices", vital=True)
        has_news = self._envelope.read(chunk, choices)
        if not has_news and self._has_only_a_delta(chunk.raw, choices):
            return self._read_only_delta(choices[0])
        self._read_choices(chunk, choices)
        if "x_groq" in chunk.raw:  # Groq puts usage and errors in an object of its own.
            self._read_usage_and_error(chunk.object("x_groq"))
        self._read_usage_and_error(chunk)
        return None

    @on(DONE)
    def done(self, payload: Fields) -> None:
        if not self.builder.started:
            raise TruncatedStream("[DONE] came before any chunk")
        # one-api adds [DONE] even when its upstream dies, so the marker proves nothing. But
        # Snowflake never gives a reason, and only the usage after its text shows that it finished.
        usage_shows_the_end = self._is_usage_last and not self._has_other_choices
        if self.builder.turn.finish_reason is None and not usage_shows_the_end:
            self.builder.deviate("the stream has no finish_reason")
            self._ending = IncompleteReason.UNFINISHED
        self._end()

    def on_eof(self) -> None:
        # The chunk with the reason does not end the turn, since usage and errors can follow it.
        if self.builder.turn.finish_reason is not None:
            self._end()

    def on_drop(self) -> None:
        # Usage comes after the reason. Until it has come, reconnecting may still bring it.
        if self._is_usage_last:
            self.on_eof()

    def on_document(self, document: Fields) -> None:
        if type(document.raw.get("choices")) is list and document.raw["choices"]:
            self._document = document.raw
            self.chunk(document)
            self.done(document)

    def raw(self) -> JSONObject | None:
        """The completion that a non-streaming call would have returned."""
        if self._document is not None or not self.builder.started:
            return self._document
        turn = self.builder.turn
        choice = {"index": self._index, "message": self._message.whole()}
        choice |= self._choice_fields.whole()
        choice["finish_reason"] = turn.finish_reason
        completion = self._envelope.whole() | {"object": "chat.completion", "choices": [choice]}
        if (usage := turn.usage) and usage.raw:
            completion["usage"] = usage.raw
        return completion

    def _has_only_a_delta(self, chunk: JSONObject, choices: list[Fields]) -> bool:
        """Whether a chunk with a known envelope has nothing to read beside one delta."""
        if len(choices) != 1 or choices[0].raw | _WITHOUT_DELTA != self._last_choice:
            return False
        return not (chunk.get("usage") or chunk.get("error") or "x_groq" in chunk)

    def _read_only_delta(self, choice: Fields) -> Draft | Repeat | None:
        """Read the delta of such a chunk, and return the promise to the lane if it is plain."""
        delta = _delta_of(choice)
        promise = self._message.append_if_plain(delta)
        if promise is None:
            self._read_content(choice, delta)
            return None
        self._is_usage_last = False
        if self._envelope.does_id_vary:
            repeat = promise if isinstance(promise, Repeat) else Repeat(promise)
            return Repeat(repeat.draft, repeat.copies, ignore=("id",))
        return promise

    def _read_choices(self, chunk: Fields, choices: list[Fields]) -> None:
        is_only_for_others = bool(choices)
        for choice in choices:
            if (choice.integer("index") or 0) == self._index:
                self._read_choice(choice)
                is_only_for_others = False
            else:
                self._has_other_choices = True
        if is_only_for_others:
            self.builder.unknown(chunk.event, chunk.raw)

    def _read_choice(self, choice: Fields) -> None:
        self._read_content(choice, _delta_of(choice))
        if (rest := choice.raw | _WITHOUT_DELTA) != self._last_choice:
            self._last_choice = rest
            self._read_rest_of_choice(choice)

    def _read_content(self, choice: Fields, delta: Fields) -> None:
        events = self.builder.events
        event_count = len(events)
        self._message.read_delta(delta)
        if choice.raw.get("message"):
            self._message.read_whole(choice)
        if len(events) > event_count:
            self._is_usage_last = False

    def _read_rest_of_choice(self, choice: Fields) -> None:
        """Read the fields beside the delta. If a repeat of one would count, forget this choice."""
        kept = self._choice_fields
        for key, value in choice.raw.items():
            if key in _CHOICE_KEYS:
                continue
            if key != "logprobs" and type(value) is not list:
                kept.revise(key, value)
            elif kept.extend(key, value) and value:
                self._last_choice = None
        if choice.raw.get("finish_reason") not in (None, ""):
            self._read_finish_reason(choice)
        if choice.raw.get("usage") or choice.raw.get("error") or choice.raw.get("message"):
            self._read_usage_and_error(choice)
            self._last_choice = None

    def _read_finish_reason(self, choice: Fields) -> None:
        reason = choice.string("finish_reason")
        if reason is None and choice.raw["finish_reason"]:  # Such as a number: no known word.
            reason = choice.as_text("finish_reason")
        if not reason or reason.lower() in _NO_REASON:
            return
        ending = status_of(reason)
        # A later "stop" does not undo a bad ending, but a known cause replaces an unknown one.
        if self._ending is TurnStatus.COMPLETED or (
            self._ending is IncompleteReason.OTHER
            and ending not in (TurnStatus.COMPLETED, IncompleteReason.OTHER)
        ):
            self.builder.describe(finish_reason=reason)
            self._ending = ending

    def _read_usage_and_error(self, holder: Fields) -> None:
        if holder.raw.get("usage"):
            self.builder.usage(_usage_of(holder.object("usage")))
            self._is_usage_last = True
        if holder.raw.get("error"):
            self.on_error(holder)

    def _end(self) -> None:
        builder, ending, reason = self.builder, self._ending, self.builder.turn.finish_reason
        if ending is TurnStatus.FAILED:
            words = f"the server stopped with finish_reason {reason}"
            builder.fail(ServerError(words, code=reason))
            return
        self._message.retract_repeated_calls()
        calls = builder.drafts(ToolCall)
        if ending is not TurnStatus.COMPLETED:
            # The last call was cut. An earlier one may have been too, since calls can interleave.
            # Closing a call checks its JSON, so only those with JSON to check are closed.
            for call in calls[:-1]:
                if call.text and not call.get("freeform"):
                    builder.close(call)
        elif reason and (calls or reason.lower() in _CALL_REASONS):
            ending = TurnStatus.REQUIRES_ACTION
        self._message.describe_parts(self._envelope.citations())
        builder.end(ending)


def status_of(reason: str) -> _Ending:
    """How a turn with this `finish_reason` ends. Only a known word is success."""
    word = reason.lower()
    if word in _NORMAL_REASONS:
        return TurnStatus.COMPLETED
    found = (status for stems, status in _ENDINGS.items() if re.search(stems, word))
    return next(found, IncompleteReason.OTHER)


def _delta_of(choice: Fields) -> Fields:
    if choice.raw.get("delta") is None:  # The older Completions API has bare text in its place.
        return Fields({"content": choice.content("text")}, choice.event)
    return choice.object("delta", vital=True)


def _usage_of(usage: Fields) -> Usage:
    prompt = usage.object("prompt_tokens_details")
    cached = prompt.integer("cached_tokens")
    reasoning = usage.object("completion_tokens_details").integer("reasoning_tokens")
    return Usage(
        input_tokens=usage.integer("prompt_tokens"),
        output_tokens=usage.integer("completion_tokens"),
        total_tokens=usage.integer("total_tokens"),
        # DeepSeek has a name of its own for cached tokens.
        cached_tokens=usage.integer("prompt_cache_hit_tokens") if cached is None else cached,
        cache_write_tokens=prompt.integer("cache_write_tokens"),
        reasoning_tokens=usage.integer("reasoning_tokens") if reasoning is None else reasoning,
        raw=usage.raw,
    )
