"""Reading chunks, each of which has the shape of a whole response."""

from ... import IncompleteReason, ServerError, TruncatedStream, TurnStatus, Usage
from ...seam import DONE, Draft, Fields, JSONObject, KeptFields, Reader, TurnBuilder, on
from ._citations import Citations
from ._content import Content
from ._errors import with_status

_CHUNK = "message"  # Chunks have no event name of their own.
_CHUNK_KEYS = frozenset(
    ["candidates", "modelVersion", "promptFeedback", "responseId", "usageMetadata"]
)
_CANDIDATE_KEYS = frozenset(["content", "finishReason", "index"])
# Each chunk has only the new entries of these. Any other field is restated.
_GROUNDING = "groundingMetadata"
_CITING_KEYS = ("citationMetadata", _GROUNDING)
_GROWING_KEYS = (*_CITING_KEYS, "logprobsResult")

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
    _finish_reason: str | None = None  # The last one, unless content has followed it.
    _block_reason: str | None = None
    _role: str | None = None
    _has_candidate = False
    # What the last chunk said, since most chunks say the same again.
    _envelope: JSONObject | None = None
    _report: object = None
    # Most answers need neither of these.
    _candidate_fields: KeptFields | None = None
    _citations: Citations | None = None

    def __init__(self, builder: TurnBuilder, candidate: int) -> None:
        super().__init__(builder)
        self._index = candidate
        self._content = Content(builder)
        self._response: JSONObject = {}

    def name_of(self, event: str, payload: JSONObject) -> str:
        return super().name_of(event, _unwrapped(payload))

    @on(_CHUNK)
    def chunk(self, chunk: Fields) -> Draft | None:
        """Like the methods that it calls, it returns a draft if it only appended to that."""
        if "response" in chunk.raw:
            chunk = Fields(_unwrapped(chunk.raw), chunk.event, self.builder.deviate)
        if _CHUNK_KEYS.isdisjoint(chunk.raw):
            self.builder.unknown(chunk.event, chunk.raw)
            return None
        envelope = chunk.raw.copy()
        envelope.pop("candidates", None)
        report = envelope.pop("usageMetadata", None)
        is_envelope_known = envelope == self._envelope
        if not is_envelope_known:
            self._read_envelope(chunk, envelope)
        candidates = chunk.objects("candidates", vital=True)
        grown, is_followed = None, not candidates
        for candidate in candidates:
            if (candidate.integer("index") or 0) == self._index:
                grown, is_followed = self._read_candidate(candidate), True
        if not is_followed:
            self.builder.unknown(chunk.event, chunk.raw)
        if report != self._report and report is not None:
            self._report = report
            self._read_usage(chunk.object("usageMetadata"))
            return None
        return grown if is_envelope_known and len(candidates) == 1 else None

    @on(DONE)
    def done(self, payload: Fields) -> None:
        self.on_eof()
        if not self.builder.done:  # A gateway adds it even when its upstream dies.
            raise TruncatedStream("[DONE] came before the turn's ending")

    def on_document(self, document: Fields) -> None:
        response = _unwrapped(document.raw)
        if response.get("error"):
            self.on_error(document)
        elif self.builder.started or not _CHUNK_KEYS.isdisjoint(response):
            self.chunk(document)

    def on_eof(self) -> None:
        # There is no end marker, and more content, another reason or an error can follow a reason.
        reason = self._finish_reason
        if self._block_reason:
            self.builder.describe(finish_reason=self._block_reason)
            ending: TurnStatus | IncompleteReason = IncompleteReason.CONTENT_FILTER
        elif reason:
            ending = ending_of(reason)
        else:
            return
        if self._content.calls is not None:
            self._content.calls.abandon_open_call()
        if self._citations is not None:
            self._citations.finish()
        self.builder.end(ending)

    def server_error(self, payload: Fields) -> ServerError:
        status = Fields(_unwrapped(payload.raw)).object("error")
        return with_status(super().server_error(payload), status)

    def raw(self) -> JSONObject | None:
        if not self.builder.started:
            return None
        response: JSONObject = {}
        if self._has_candidate:
            content = {"role": self._role or "model", "parts": self._content.whole()}
            candidate = {"content": content, "index": self._index}
            if self._finish_reason is not None:
                candidate["finishReason"] = self._finish_reason
            if self._candidate_fields is not None:
                candidate |= self._candidate_fields.whole()
            if self._citations is not None and type(candidate.get(_GROUNDING)) is dict:
                grounding = Fields(candidate).object(_GROUNDING).raw
                candidate[_GROUNDING] = self._citations.with_rewritten_supports(grounding)
            response["candidates"] = [candidate]
        usage = self.builder.turn.usage
        if report := (usage and usage.raw) or self._report:
            response["usageMetadata"] = report
        return response | self._response

    def _read_envelope(self, chunk: Fields, envelope: JSONObject) -> None:
        builder = self.builder
        response_id, model = chunk.identifier("responseId"), chunk.string("modelVersion")
        if not builder.started:
            created_at = chunk.time("createTime") if "createTime" in envelope else None
            builder.start(id=response_id, model=model, created_at=created_at)
        elif response_id and builder.turn.id not in (None, response_id):
            if not chunk.raw.get("candidates") and not envelope.get("promptFeedback"):
                return  # A gateway's own report of usage.
            builder.start(id=response_id)  # A retry that a gateway spliced in.
        else:
            builder.describe(id=response_id, model=model)
        self._envelope = envelope
        self._response |= {key: value for key, value in envelope.items() if value}
        if "promptFeedback" in envelope:
            reason = chunk.object("promptFeedback").identifier("blockReason")
            if reason not in _NOT_BLOCKED:
                self._block_reason = reason

    def _read_candidate(self, candidate: Fields) -> Draft | None:
        content, grown = candidate.object("content", vital=True), None
        self._has_candidate, has_other_news = True, False
        if self._role is None and (role := content.string("role")):
            self._role = role
            self.builder.describe(role=role)
        parts = content.objects("parts", vital=True)
        if len(parts) == 1:
            grown = self._content.read(parts[0])
        else:
            self._content.read_several(parts)
        if "finishReason" in candidate.raw and (reason := candidate.identifier("finishReason")):
            self.builder.describe(finish_reason=reason)
            self._finish_reason, self._content.has_grown, has_other_news = reason, False, True
        elif self._finish_reason is not None and self._content.has_grown:
            self._finish_reason = None
        if not _CANDIDATE_KEYS.issuperset(candidate.raw):
            has_other_news |= self._keep_fields(candidate)
        return None if has_other_news else grown

    def _keep_fields(self, candidate: Fields) -> bool:
        """Keep the fields that only `raw` and citations show. Say whether any changed."""
        kept = self._candidate_fields = self._candidate_fields or KeptFields(self.builder)
        has_changed = False
        for key, value in candidate.raw.items():
            if key not in _GROWING_KEYS:
                if key not in _CANDIDATE_KEYS:
                    has_changed |= kept.revise(key, value)
            elif value:
                has_changed = True
                kept.extend(key, value)
                if key in _CITING_KEYS:
                    self._cite(key, candidate.object(key))
        return has_changed

    def _cite(self, key: str, metadata: Fields) -> None:
        self._citations = self._citations or Citations(self.builder, self._content)
        self._citations.read(key, metadata)

    def _read_usage(self, report: Fields) -> None:
        if usage := usage_of(report):
            # Counts can go down or away. But a prompt of 0 is a gateway's word for "unknown".
            self.builder.usage(usage, replace=usage.input_tokens != 0)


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
