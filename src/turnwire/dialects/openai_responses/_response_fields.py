"""The fields with which a written response tells how it ended."""

from ... import IncompleteReason, ServerError, TurnEnded, TurnStatus, Usage
from ...seam import Fields, JSONObject
from ...seam.writing import other_fields, status_for

_REASONS: dict[str | None, str] = {
    IncompleteReason.TOKEN_LIMIT: "max_output_tokens",
    IncompleteReason.CONTENT_FILTER: "content_filter",
}
_OTHER_REASONS = (*_REASONS.values(), "max_messages", "reasoning_deadline_exceeded", "steered")
# These repeat the upstream's request, to which a gateway may have added what its client must not
# see: a system prompt, a tool's address, its own names for the user.
_REQUEST_KEYS = "instructions prompt prompt_cache_key safety_identifier tools user"
_WRITER_KEYS = "conversation created_at error id incomplete_details model object output status"
_NOT_RELAYED = frozenset([*_REQUEST_KEYS.split(), *_WRITER_KEYS.split()])


def own_fields(answer: JSONObject) -> JSONObject:
    """What passes on of a response that this API gave, such as its `service_tier`."""
    return other_fields(answer, _NOT_RELAYED)


def incomplete_details(
    event: TurnEnded, *, is_from_another_api: bool, has_calls: bool
) -> JSONObject:
    """Why a response is not whole. `has_calls` says whether its output lists a client's call."""
    reason = event.incomplete_reason
    if reason in _REASONS:
        return {"reason": _REASONS[reason]}
    cause: str = reason or IncompleteReason.OTHER
    if event.status is TurnStatus.CANCELLED:
        cause = event.status
    elif cause is IncompleteReason.OTHER and event.finish_reason and not is_from_another_api:
        cause = event.finish_reason
    if has_calls:
        # For any reason that it does not know, Vercel's client runs the calls of an unstreamed
        # response, cut or not.
        return {"reason": "max_output_tokens", "cause": cause}
    if cause in _OTHER_REASONS:
        return {"reason": cause}
    # Typed clients take only the API's own reasons, and Vercel's takes a null one for success. So
    # the one that says least stands in, beside the true cause.
    return {"reason": "max_messages", "cause": cause}


def usage_object(usage: Usage | None, *, is_own: bool) -> JSONObject | None:
    """Typed clients need every count, so one that is unknown is 0."""
    if usage is None:
        return None
    sent = Fields(usage.raw if is_own else {})
    inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
    cache = {
        "cached_tokens": usage.cached_tokens or 0,
        "cache_write_tokens": usage.cache_write_tokens or 0,
    }
    reasoning = {"reasoning_tokens": usage.reasoning_tokens or 0}
    return sent.raw | {
        "input_tokens": inputs,
        "input_tokens_details": sent.object("input_tokens_details").raw | cache,
        "output_tokens": outputs,
        "output_tokens_details": sent.object("output_tokens_details").raw | reasoning,
        "total_tokens": inputs + outputs if usage.total_tokens is None else usage.total_tokens,
    }


def failure_code(error: ServerError) -> str:
    """The code of a failed response. It comes from a short list, by which Codex retries or not."""
    sent = error.raw if isinstance(error.raw, dict) else {}
    if error.code and ("sequence_number" in sent or "response" in sent):  # This API sent it.
        return error.code
    status = status_for(error)
    if status == 429:
        return "rate_limit_exceeded"
    return "server_error" if status == 408 or status >= 500 else "invalid_prompt"
