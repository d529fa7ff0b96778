"""NiuCore: the stream of `POST /chats/{chat_id}/messages/stream`.

The handlers follow the order of the protocol's reference.
"""

from typing import Any

from ... import (
    Action,
    Advice,
    AuthRequired,
    Elicitation,
    ErrorDetails,
    OtherAction,
    PlanApproval,
    ServerError,
    Source,
    Step,
    Text,
    ToolApproval,
    ToolUse,
    TurnStatus,
    Usage,
)
from ...seam import Draft, Fields, JSONObject, Reader, on

_ENDPOINTS = {
    "tool_approval": "actions/approve-tool",
    "plan_approval": "actions/respond-plan",
    "elicitation": "actions/respond-elicitation",
    "auth_required": "actions/cancel-auth",
}
_ADVICE_BY_CODE = {
    "persistence_failed": Advice.CHECK_STATUS,
    "outcome_unknown": Advice.CHECK_LATER,
    "idempotency_outcome_unknown": Advice.REPLAY_SAME_KEY,
}


class NiuCoreReader(Reader):
    _final: JSONObject | None = None  # The body of `message.completed` or `message.cancelled`.

    @on("message.start")
    def start(self, payload: Fields) -> None:
        self.builder.start(
            id=payload.identifier("message_id"),
            conversation_id=payload.identifier("chat_id"),
            request_id=payload.identifier("request_id"),
        )

    @on("message.delta")
    def delta(self, payload: Fields) -> Draft | None:
        text = payload.delta("text")
        self.builder.resolve_all()  # The turn goes on, so it no longer waits for an answer.
        if not payload.flag("replace"):
            return self.builder.write(Text, text)
        self.builder.retract(self.builder.drafts(Text), "replaced")
        self.builder.write(Text, text)
        return None  # This frame did more than append text, so the lane must not copy it.

    @on("message.step", informational=True)
    def step(self, payload: Fields) -> None:
        self.builder.steps(_steps(payload))

    @on("message.action_required")
    def action_required(self, payload: Fields) -> None:
        if payload.raw.get("action_id") is None:
            self.builder.deviate("message.action_required has no action_id")
        self.builder.require(_action(payload))

    @on("ping", informational=True)
    def ping(self, payload: Fields) -> None:
        self.builder.heartbeat(payload.number("ts"))

    @on("message.completed")
    def completed(self, payload: Fields) -> None:
        self._end(payload, TurnStatus.COMPLETED)

    @on("message.cancelled")
    def cancelled(self, payload: Fields) -> None:
        self._end(payload, TurnStatus.CANCELLED)

    @on("message.error")
    def error(self, payload: Fields) -> None:
        self.builder.fail(self.server_error(payload), resolves_actions=True)

    def on_document(self, document: Fields) -> None:
        """The answer of the endpoint that does not stream is the body of `message.completed`."""
        if type(document.raw.get("content")) is str and not document.raw.get("error"):
            self.builder.start(
                id=document.identifier("id"), conversation_id=document.identifier("chat_id")
            )
            self.completed(document)

    def server_error(self, payload: Fields) -> ServerError:
        """Read a `message.error`, or the body of an HTTP error, and add NiuCore's advice."""
        error = super().server_error(payload)
        payload = payload.lenient()
        details = (
            payload.object("details")
            or payload.object("error").object("details")
            or payload.object("meta").object("error_details")
        )
        error.details = _details(details) if details else None
        # Repeating a request can have effects, so it is retryable only if NiuCore says so.
        retryable = (payload.object("error") or payload).flag("retryable")
        error.retryable = details.flag("retryable") if retryable is None else retryable
        # A plain HTTP refusal, such as a 401, says nothing about a turn.
        is_about_a_turn = details or retryable is not None or error.code in _ADVICE_BY_CODE
        if is_about_a_turn and error.code and payload.string("message"):
            error.is_private = False  # It has the fields of `message.error`, so NiuCore wrote it.
        if payload.event == "message.error" or is_about_a_turn:
            error.advice = _advice(error, retryable)
        elif self.builder.started:
            error.advice = Advice.CHECK_STATUS  # A proxy failed, and the turn may be running.
        return error

    def on_http_error(self, error: ServerError) -> None:
        """A 5xx that is not NiuCore's own comes from a proxy, so the turn may be running."""
        if error.advice is None and (error.http_status or 0) >= 500:
            is_own = error.code in ("turn_timeout", "upstream_error")
            error.advice = Advice.INSPECT_MESSAGES if is_own else Advice.CHECK_STATUS

    def raw(self) -> JSONObject | None:
        """The final message or, until that comes, what is known of it in the same form."""
        turn = self.builder.turn
        if self._final is not None or not self.builder.started:
            return self._final
        # NiuCore's ids are integers, and `turn.id` is a string. 19 digits fit in 64 bits.
        is_numeric = turn.id is not None and turn.id.isdecimal() and len(turn.id) < 20
        return {
            "id": int(turn.id) if turn.id and is_numeric else turn.id,
            "chat_id": turn.conversation_id,
            "role": "assistant",
            "content": turn.text,
            "steps": [step.raw for step in turn.steps],
        }

    def _end(self, message: Fields, status: TurnStatus) -> None:
        builder = self.builder
        usage = message.object("usage")
        builder.describe(
            id=message.identifier("id"),
            conversation_id=message.identifier("chat_id"),
            role=message.string("role"),
            model=usage.string("model"),
            provider=usage.string("provider"),
            sources=tuple(map(_source, message.objects("sources"))),
            anonymization=message.raw.get("anonymization"),
            metadata=message.raw.get("metadata"),
        )
        builder.resolve_all()
        if message.raw.get("content") is None:
            builder.deviate(f"{message.event} has no content")
        else:
            builder.settle_text(message.delta("content"))
        for text in builder.drafts(Text):
            builder.update(text, raw=message.raw)
        steps = _steps(message)
        if steps != builder.turn.steps:
            builder.steps(steps)
        builder.usage(_usage(usage))
        self._final = message.raw
        builder.end(status)


def _steps(payload: Fields) -> list[Step]:
    """The reference lets the shape of a step grow, so an unexpected value is no deviation."""
    return [
        Step(
            key=step.string("key"),
            label=step.string("label"),
            label_code=step.string("label_code"),
            status=step.string("status"),
            timestamp=step.time("timestamp"),
            duration=step.number("duration"),
            tool_calls=tuple(map(_tool_use, step.objects("tool_calls"))),
            raw=step.raw,
        )
        for step in payload.lenient().objects("steps")
    ]


def _tool_use(tool: Fields) -> ToolUse:
    return ToolUse(
        id=tool.identifier("tool_use_id"),
        name=tool.string("name"),
        server=tool.string("server"),
        input=tool.raw.get("input"),
    )


def _action(event: Fields) -> Action:
    kind = event.string("kind") or ""
    common: dict[str, Any] = {
        "kind": kind,
        "id": event.identifier("action_id") or "",
        "endpoint": _ENDPOINTS.get(kind),
        "payload": event.raw.get("payload"),
        "raw": event.raw,
    }
    match kind:
        case "tool_approval":
            tools = event.object("payload").objects("tools")
            return ToolApproval(**common, tools=tuple(map(_tool_use, tools)))
        case "plan_approval":
            return PlanApproval(**common)
        case "elicitation":
            return Elicitation(**common)
        case "auth_required":
            resolution = event.string("resolution") or event.object("payload").string("resolution")
            return AuthRequired(**common, resolution=resolution)
    return OtherAction(**common)


def _usage(usage: Fields) -> Usage:
    return Usage(
        input_tokens=usage.integer("prompt_tokens"),
        output_tokens=usage.integer("completion_tokens"),
        total_tokens=usage.integer("total_tokens"),
        reasoning_tokens=usage.integer("reasoning_tokens"),
        raw=usage.raw,
    )


def _source(source: Fields) -> Source:
    return Source(
        workspace_id=source.integer("workspace_id"),
        file_id=source.integer("file_id"),
        score=source.number("score"),
        raw=source.raw,
    )


def _details(details: Fields) -> ErrorDetails:
    return ErrorDetails(
        schema_version=details.integer("schema_version"),
        service=details.string("service"),
        service_code=details.string("service_code"),
        dependency=details.string("dependency"),
        operation=details.string("operation"),
        failure_kind=details.string("failure_kind"),
        operation_outcome=details.string("operation_outcome"),
        retryable=details.flag("retryable"),
        retry_action=details.string("retry_action"),
        request_id=details.string("request_id"),
        raw=details.raw,
    )


def _advice(error: ServerError, own_retryable: bool | None) -> Advice:
    """What the reference says to do next.

    `own_retryable` is the error's own flag, which outranks what its details say.
    """
    if error.code in _ADVICE_BY_CODE:
        return _ADVICE_BY_CODE[error.code]
    if error.details and error.details.retry_action == "check_status" and not own_retryable:
        return Advice.CHECK_STATUS
    return Advice.RETRY_NEW_KEY if error.retryable else Advice.INSPECT_MESSAGES
