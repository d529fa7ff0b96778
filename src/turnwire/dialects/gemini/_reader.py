"""Reading chunks, each of which has the shape of a whole response.

Most chunks bring one part, and all else in them repeats the chunk before, except perhaps the usage.
`Candidate.only_new_part` is the one check for that, and then just the part and the usage are read.
If the part only continues the open text and the usage is the same, the chunk is promised to the
lane. Any other chunk is read field by field.
"""

from ... import IncompleteReason, ServerError, TruncatedStream, TurnStatus, Usage
from ...seam import DONE, Draft, Fields, JSONObject, KeptFields, Reader, TurnBuilder, on
from ._candidate import Candidate
from ._content import Content
from ._errors import with_status

_CHUNK = "message"  # Chunks have no event name of their own.
_CHUNK_KEYS = frozenset(
    ["candidates", "modelVersion", "promptFeedback", "responseId", "usageMetadata"]
)
# A chunk's envelope is all its other fields, such as the id and the model. It seldom changes.
_BLANKED = {"candidates": None, "usageMetadata": None}

_FILTERS = """SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR ESCALATION
    IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION"""
_ENDINGS: dict[str, TurnStatus | IncompleteReason] = {
    "STOP": TurnStatus.COMPLETED,
    "MAX_TOKENS": IncompleteReason.TOKEN_LIMIT,
    "CONTINUATION": IncompleteReason.PAUSED,
    **dict.fromkeys(_FILTERS.split(), IncompleteReason.CONTENT_FILTER),
}
# The enum's default, as the Developer API and Vertex AI spell it, and as a number.
_NOT_BLOCKED = (None, "", "BLOCK_REASON_UNSPECIFIED", "BLOCKED_REASON_UNSPECIFIED", "0")


class GeminiReader(Reader):
    """Reads what a chunk says around its candidates, and hands one of those to `Candidate`."""

    def __init__(self, builder: TurnBuilder, candidate: int) -> None:
        super().__init__(builder)
        self._index = candidate
        self._content = Content(builder)
        self._candidate = Candidate(builder, candidate, self._content)
        self._fields = KeptFields(builder)
        self._block_reason: str | None = None
        self._last_envelope: JSONObject | None = None
        self._last_usage: object = None

    def name_of(self, event: str, payload: JSONObject) -> str:
        if "candidates" not in payload:
            payload = _unwrapped(payload)
        return "error" if event == _CHUNK and payload.get("error") else event

    @on(_CHUNK)
    def chunk(self, chunk: Fields) -> Draft | None:
        if "candidates" not in chunk.raw:
            chunk = Fields(_unwrapped(chunk.raw), chunk.event, self.builder.deviate)
            if _CHUNK_KEYS.isdisjoint(chunk.raw):
                self.builder.unknown(chunk.event, chunk.raw)
                return None
        raw, part, promise = chunk.raw, None, None
        if (envelope := raw | _BLANKED) == self._last_envelope:
            part = self._candidate.only_new_part(raw.get("candidates"))
        else:
            self._read_envelope(chunk, envelope)
        if part is None:
            self._read_candidates(chunk)
        elif (promise := self._content.append_if_plain(part)) is None:
            self._content.read_part(Fields(part, chunk.event, self.builder.deviate))
        usage = raw.get("usageMetadata")
        if usage is None or usage == self._last_usage:
            return promise
        self._last_usage = usage
        if counts := usage_of(chunk.object("usageMetadata")):
            # A report replaces the last, since Gemini can lower a count or leave it out later. But
            # no prompt has 0 tokens, so such a report is partial and is merged with the last.
            # LiteLLM, for one, writes zeros when it has no counts.
            self.builder.usage(counts, replace=counts.input_tokens != 0)
        return None

    @on(DONE)
    def done(self, payload: Fields) -> None:
        self.on_eof()
        if not self.builder.done:  # gcli2api sends the marker even after a cut answer.
            raise TruncatedStream("[DONE] came before the turn's ending")

    def on_document(self, document: Fields) -> None:
        response = _unwrapped(document.raw)
        if response.get("error"):
            self.on_error(document)
        elif self.builder.started or not _CHUNK_KEYS.isdisjoint(response):
            self.chunk(document)

    def on_eof(self) -> None:
        # There is no end marker, and more content, another reason or an error can follow a reason.
        # Firebase's samples of Vertex AI have `STOP` on every chunk.
        if self._block_reason:
            self.builder.describe(finish_reason=self._block_reason)
            ending: TurnStatus | IncompleteReason = IncompleteReason.CONTENT_FILTER
        elif reason := self._candidate.finish_reason:
            ending = ending_of(reason)
        else:
            return
        self._candidate.finish()
        self.builder.end(ending)

    def server_error(self, payload: Fields) -> ServerError:
        status = Fields(_unwrapped(payload.raw)).object("error")
        return with_status(super().server_error(payload), status)

    def raw(self) -> JSONObject | None:
        """The response that `generateContent` would have returned."""
        if not self.builder.started:
            return None
        candidate = self._candidate.whole()
        response: JSONObject = {"candidates": [candidate]} if candidate else {}
        usage = self.builder.turn.usage
        if report := (usage and usage.raw) or self._last_usage:
            response["usageMetadata"] = report
        return response | self._fields.whole()

    def _read_envelope(self, chunk: Fields, envelope: JSONObject) -> None:
        builder = self.builder
        response_id, model = chunk.identifier("responseId"), chunk.string("modelVersion")
        if not builder.started:
            created_at = chunk.time("createTime") if "createTime" in envelope else None
            builder.start(id=response_id, model=model, created_at=created_at)
        elif response_id and builder.turn.id not in (None, response_id):
            if not chunk.raw.get("candidates") and not envelope.get("promptFeedback"):
                return  # It has no content, so it is no retry and must not void the answer.
            # When its upstream fails midway, gemini-balance asks again and sends the new answer in
            # the same body. A second start makes the parser begin again.
            builder.start(id=response_id)
        else:
            builder.describe(id=response_id, model=model)
        self._last_envelope = envelope
        self._fields.revise_all({key: value for key, value in envelope.items() if value})
        if "promptFeedback" in envelope:
            reason = chunk.object("promptFeedback").identifier("blockReason")
            if reason not in _NOT_BLOCKED:
                self._block_reason = reason

    def _read_candidates(self, chunk: Fields) -> None:
        candidates = chunk.objects("candidates", vital=True)
        is_only_for_others = bool(candidates)
        for candidate in candidates:
            if (candidate.integer("index") or 0) == self._index:
                self._candidate.read(candidate)
                is_only_for_others = False
        if is_only_for_others:
            self.builder.unknown(chunk.event, chunk.raw)


def _unwrapped(payload: JSONObject) -> JSONObject:
    """Google's Code Assist API, which the Gemini CLI uses, sends `{"response": chunk}`."""
    inner = payload.get("response")
    if type(inner) is not dict or "candidates" in payload or payload.get("error"):
        return payload
    if _CHUNK_KEYS.isdisjoint(inner) and not inner.get("error"):
        return payload
    return {key: value for key, value in payload.items() if key in _CHUNK_KEYS} | inner


def usage_of(report: Fields) -> Usage | None:
    """The counts of a report, if it has any: Vertex AI sends one with none on every chunk."""
    count = report.integer
    thoughts = count("thoughtsTokenCount")
    input_tokens = _sum(count("promptTokenCount"), count("toolUsePromptTokenCount"))
    output_tokens = _sum(count("candidatesTokenCount"), thoughts)
    total, cached = count("totalTokenCount"), count("cachedContentTokenCount")
    if input_tokens is output_tokens is total is cached is None:
        return None
    return Usage(input_tokens, output_tokens, total, cached, None, thoughts, report.raw)


def ending_of(finish_reason: str) -> TurnStatus | IncompleteReason:
    """The API keeps adding reasons, and none but `STOP` is success."""
    return _ENDINGS.get(finish_reason, IncompleteReason.OTHER)


def _sum(first: int | None, second: int | None) -> int | None:
    return first if second is None else second + (first or 0)
