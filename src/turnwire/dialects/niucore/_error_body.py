"""Writing the body of `message.error`, which tells a client what it may safely do next."""

from dataclasses import asdict

from ... import Advice, ErrorDetails, ServerError
from ...seam import JSONObject
from ...seam.writing import RelayedError, present

_CODES_BY_ADVICE: dict[Advice | None, str] = {
    Advice.CHECK_LATER: "outcome_unknown",
    Advice.REPLAY_SAME_KEY: "idempotency_outcome_unknown",
}
# The reference's own account of a stream that broke while its turn may still be running.
_INTERRUPTED = ErrorDetails(
    service="core_ai",
    service_code="NC-SVC-01",
    dependency="core_chat",
    operation="chat.turn.stream",
    failure_kind="stream_interrupted",
    operation_outcome="unknown",
    retry_action="check_status",
)


def error_body_of(error: ServerError, request_id: str, *, is_dispatched: bool) -> JSONObject:
    """`is_dispatched` says whether the turn had begun, and so may have had effects."""
    # Only NiuCore gives advice, so an error that has any is in its terms already.
    is_foreign = isinstance(error, RelayedError) and error.advice is None
    code = None if is_foreign else error.code
    if code in (None, "upstream_error", str(error.http_status)):
        code = _CODES_BY_ADVICE.get(error.advice, "upstream_error")
    retryable = bool(error.retryable) and not (is_foreign and is_dispatched)
    body = {"code": code, "message": error.message, "retryable": retryable}
    details = error.details
    if details is None and error.advice is Advice.CHECK_STATUS and code != "persistence_failed":
        details = _INTERRUPTED
    if details is None:
        return body
    return body | {"details": _all_fields(details, retryable, request_id)}


def _all_fields(details: ErrorDetails, retryable: bool, request_id: str) -> JSONObject:
    """Every key of the reference, with its type, and any other that NiuCore itself sent."""
    fields = asdict(details)
    del fields["raw"]
    defaults = {"schema_version": 1, "retryable": retryable, "request_id": request_id}
    return details.raw | dict.fromkeys(fields, "") | defaults | present(**fields)
