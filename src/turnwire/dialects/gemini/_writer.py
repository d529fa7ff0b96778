"""Writing Gemini's stream."""

import json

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
from ...seam import Fields, JSONObject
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
)
from ._calls import CALL_OF_RESULT, FOLLOWED_BY
from ._error_object import error_object_of
from ._reader import ending_of, usage_of

_FINISH_REASONS: dict[str, str] = {
    TurnStatus.COMPLETED: "STOP",
    TurnStatus.REQUIRES_ACTION: "STOP",
    IncompleteReason.TOKEN_LIMIT: "MAX_TOKENS",
    IncompleteReason.CONTENT_FILTER: "SAFETY",
    IncompleteReason.PAUSED: "CONTINUATION",
}
# The fields of a response and of its candidate that are written from the events.
_RESPONSE_KEYS = frozenset(
    ["candidates", "createTime", "modelVersion", "promptFeedback", "responseId", "usageMetadata"]
)
_CANDIDATE_KEYS = frozenset(
    ["citationMetadata", "content", "finishReason", "groundingMetadata", "index"]
)


class GeminiWriter(WireWriter):
    """Each call goes in one chunk, since only a client that asked for pieces can join them."""

    details = frozenset(["citations", "signature", "output"])
    answer_keys = frozenset(["candidates", "promptFeedback"])
    one_at_a_time = (Text, Reasoning)
    # A client runs whatever call it is sent, so calls wait for the ending. The parts after a call
    # wait with it, since Gemini checks their order when they come back.
    closes_calls_last = True
    uninterrupted = (ToolCall,)
    names_calls_first = False

    def __init__(self, turn: OutgoingTurn, candidate: int) -> None:
        super().__init__(turn)
        self._index = candidate
        self._signed: set[OutgoingPart] = set()  # The texts whose signature has been written.
        self._followed: set[OutgoingPart] = set()  # Their `FOLLOWED_BY` has been written.
        self._inputs: dict[OutgoingPart, JSONObject] = {}  # Each call's parsed arguments.
        self._has_omitted_call = False

    def has_own_form(self, part: Part) -> bool:
        raw = part.raw
        if "type" in raw or "role" in raw:  # Other APIs' items and messages have one of these.
            return False
        match part:
            case ToolCall():
                return "functionCall" in raw
            case ServerToolCall():
                return not raw.keys().isdisjoint(CALL_OF_RESULT.values())
            case OpaquePart():
                return part.type in raw
        return "text" in raw

    def translate_raw(self, part: Part) -> JSONObject:
        """Gemini's own Chat endpoint has a call's signature in this field."""
        if not isinstance(part, ToolCall) or "extra_content" not in part.raw:
            return {}
        google = Fields(part.raw).object("extra_content").object("google")
        return present(thoughtSignature=google.string("thought_signature"))

    def accepts(self, part: Part) -> bool:
        if isinstance(part, ToolCall):
            return not part.freeform
        return isinstance(part, Text | Reasoning) or bool(part.raw)

    def check_call(self, out: OutgoingPart, arguments: str) -> None:
        parsed = _object_in(arguments)
        if parsed is None:
            raise CannotExpress("a tool call whose arguments are not a JSON object")
        self._inputs[out] = parsed

    def start(self) -> bytes:
        return b""  # Every chunk has the id and the model.

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        if out.pattern:
            return out.pattern % quote(text)
        if out.kind not in (Text, Reasoning):
            return b""
        fields = _wire_part(out.part) | {"text": HOLE}
        signature = fields.pop("thoughtSignature", None)  # Only the first piece has it.
        out.pattern = frame_pattern(None, self._response([fields]))
        if signature is None:
            return out.pattern % quote(text)
        self._signed.add(out)
        return self._chunk([fields | {"text": text, "thoughtSignature": signature}])

    def update(self, out: OutgoingPart) -> bytes:
        return self._chunk(self._signature(out) + self._follower(out)) if out.is_closed else b""

    def close(self, out: OutgoingPart) -> bytes:
        if out.index not in self.turn.parts:
            return b""
        if out.kind is ToolCall:
            return self._chunk(self._call(out))
        rest = self._signature(out) if out.kind in (Text, Reasoning) else [_wire_part(out.part)]
        return self._chunk(rest + self._follower(out))

    def heartbeat(self, event: Heartbeat) -> bytes:
        """Google's Python SDK takes a comment for JSON, and its Go SDK splits at blank lines."""
        return b"\n\n"

    def end(self, event: TurnEnded) -> bytes:
        source = Fields(self.own_answer())
        feedback = source.object("promptFeedback").raw
        if event.incomplete_reason is not IncompleteReason.CONTENT_FILTER:
            feedback = {key: value for key, value in feedback.items() if key != "blockReason"}
        if feedback.get("blockReason") and not self.turn.parts:
            response = self._envelope()
        else:
            response = self._response([{"text": ""}])
            candidate = next(iter(source.objects("candidates")), Fields({}))
            response["candidates"][0] |= {
                "finishReason": self._finish_reason(event),
                **other_fields(candidate.raw, _CANDIDATE_KEYS),
                **self._citations(candidate),
            }
        response |= other_fields(source.raw, _RESPONSE_KEYS)
        return frame(None, response | present(promptFeedback=feedback, usageMetadata=self._usage()))

    def fail(self, error: ServerError) -> bytes:
        """Some clients notice only an error in a frame, and Google's Go SDK only a bare one."""
        usage = self._usage()
        report = frame(None, {"usageMetadata": usage} | self._envelope()) if usage else b""
        framed = frame(None, self.error_body(error))
        return report + framed + framed.removeprefix(b"data: ").removesuffix(b"\n")

    def error_body(self, error: ServerError) -> JSONObject:
        return {"error": error_object_of(error)}

    def _call(self, out: OutgoingPart) -> list[JSONObject]:
        """A client runs whatever call it is sent, so one that is not to be run is left out."""
        if not self.turn.runs_calls:
            self._has_omitted_call = True
            self.turn.omit("tool_calls")
            return []
        call = out.part
        fields = {"name": call.name, "args": self._inputs[out]}
        # Gemini's own calls may have no id, and then their answers must have none.
        if call.id or "functionCall" not in call.raw:
            fields["id"] = self.turn.call_id(out)
        return [call.raw | {"functionCall": fields}]

    def _signature(self, out: OutgoingPart) -> list[JSONObject]:
        """An empty text with the part's signature, if no delta has carried one.

        That is so if the part has no text, or if only a retry gave it a signature.
        """
        is_text = out.kind in (Text, Reasoning)
        if not is_text or "thoughtSignature" not in out.part.raw or out in self._signed:
            return []
        self._signed.add(out)
        return [_wire_part(out.part) | {"text": ""}]

    def _follower(self, out: OutgoingPart) -> list[JSONObject]:
        """A tool's result, or the signature that came after a text, if it is still to write."""
        part = out.part
        follower = part.raw.get(FOLLOWED_BY)
        if not part.raw and out.kind is Reasoning and part.signature:
            follower = {"text": "", "thought": True, "thoughtSignature": part.signature}
        if not follower or out in self._followed:
            return []
        self._followed.add(out)
        return [follower]

    def _finish_reason(self, event: TurnEnded) -> str:
        if event.status is TurnStatus.CANCELLED:
            raise CannotExpress.ending(event)
        outcome = outcome_of(event, ending_of)
        word, usual = event.finish_reason, _FINISH_REASONS.get(outcome, "OTHER")
        is_other_word = word and word != usual and word.isupper() and ending_of(word) is outcome
        if word and is_other_word and not self.is_from_another_api():
            return word
        if outcome is IncompleteReason.UNFINISHED:
            self.turn.omit("incomplete_reason")
            return "MALFORMED_FUNCTION_CALL" if self._has_omitted_call else "OTHER"
        return usual

    def _citations(self, source: Fields) -> JSONObject:
        """Their offsets count from the start of the answer, so they all go in its last chunk."""
        texts = [out.part for out in self.turn.parts.values() if out.kind is Text]
        cited: list[JSONObject] = []
        supports: list[JSONObject] = []
        for citation in (each for text in texts for each in text.citations):
            if not isinstance(citation, dict):  # A bare link, in a turn stored without `raw`.
                self.turn.omit("citations")
            elif "segment" in citation or "groundingChunkIndices" in citation:
                supports.append(citation)
            else:
                cited.append(citation)
        grounding = dict(source.object("groundingMetadata").raw)
        grounding.pop("groundingSupports", None)
        is_vertex_ai = "citations" in source.object("citationMetadata").raw
        key = "citations" if is_vertex_ai else "citationSources"
        return present(
            citationMetadata={key: cited} if cited else None,
            groundingMetadata=grounding | present(groundingSupports=supports or None),
        )

    def _usage(self) -> JSONObject:
        """The wire counts thoughts apart from the rest of the output."""
        usage = self.turn.usage or Usage()
        faults: list[str] = []
        is_own = self.turn.source_origin in (None, self.turn.origin)
        if is_own and usage_of(Fields(usage.raw, deviate=faults.append)) == usage and not faults:
            return usage.raw
        output, thoughts = usage.output_tokens, usage.reasoning_tokens
        if thoughts is not None and (output is None or thoughts > output):
            self.turn.omit("reasoning_tokens")
            thoughts = None
        if usage.cache_write_tokens is not None:
            self.turn.omit("cache_write_tokens")
        return present(
            promptTokenCount=usage.input_tokens,
            cachedContentTokenCount=usage.cached_tokens,
            candidatesTokenCount=None if output is None else output - (thoughts or 0),
            thoughtsTokenCount=thoughts,
            totalTokenCount=usage.total_tokens,
        )

    def _chunk(self, parts: list[JSONObject]) -> bytes:
        return frame(None, self._response(parts)) if parts else b""

    def _response(self, parts: list[JSONObject]) -> JSONObject:
        candidate = {"content": {"role": "model", "parts": parts}, "index": self._index}
        return {"candidates": [candidate]} | self._envelope()

    def _envelope(self) -> JSONObject:
        turn = self.turn
        time = turn.source.created_at if turn.source else None
        return present(
            modelVersion=turn.model,
            createTime=time and time.isoformat().replace("+00:00", "Z"),
            responseId=turn.id or turn.new_id(""),
        )


def _wire_part(part: Part) -> JSONObject:
    fields = {key: value for key, value in part.raw.items() if key != FOLLOWED_BY}
    return fields | {"thought": True} if isinstance(part, Reasoning) else fields


def _object_in(text: str) -> JSONObject | None:
    """A call's arguments, if they are an object that JSON can say again."""
    try:
        arguments = ToolCall(arguments=text, complete=True).input
        json.dumps(arguments, allow_nan=False)  # 1e999 parses as infinity.
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None
