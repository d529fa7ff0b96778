"""Writing NiuCore's stream. The methods follow the order of the protocol's reference."""

import re
from dataclasses import asdict

from ... import (
    Action,
    Advice,
    AuthRequired,
    Elicitation,
    ErrorDetails,
    Heartbeat,
    OAuthRequired,
    PlanApproval,
    Retracted,
    ServerError,
    Source,
    Step,
    StepsUpdated,
    ToolApproval,
    ToolUse,
    TurnEnded,
    TurnStatus,
)
from ...seam import JSONObject
from ...seam.writing import (
    HOLE,
    CannotExpress,
    OutgoingPart,
    WireWriter,
    frame,
    frame_pattern,
    present,
    quote,
)

_DELTA = frame_pattern("message.delta", {"text": HOLE, "replace": False})
_ENDINGS = {TurnStatus.COMPLETED: "message.completed", TurnStatus.CANCELLED: "message.cancelled"}
_ACTION_KINDS = {
    ToolApproval: "tool_approval",
    PlanApproval: "plan_approval",
    Elicitation: "elicitation",
    AuthRequired: "auth_required",
}


class NiuCoreWriter(WireWriter):
    details = frozenset(["sources", "metadata", "anonymization"])
    waits_for_answers = True
    _steps: tuple[Step, ...] = ()

    def start(self) -> bytes:
        request_id = self.turn.request_id or self._new_uuid("request")
        ids = {"chat_id": self._chat_id(), "message_id": self._message_id()}
        return frame("message.start", ids | {"request_id": request_id})

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        return _DELTA % quote(text)

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        return frame("message.delta", {"text": self._content(), "replace": True})

    def steps(self, event: StepsUpdated) -> bytes:
        self._steps = event.steps or self._steps
        return frame("message.step", {"steps": list(map(_step, event.steps))})

    def action(self, action: Action) -> bytes:
        if isinstance(action, OAuthRequired):  # It is answered by a new request.
            return super().action(action)
        return frame("message.action_required", _action(action))

    def heartbeat(self, event: Heartbeat) -> bytes:
        if not self.turn.is_started:  # `message.start` is always the first event.
            return super().heartbeat(event)
        return frame("ping", {"ts": event.timestamp})

    def end(self, event: TurnEnded) -> bytes:
        if event.status not in _ENDINGS:
            raise CannotExpress.ending(event)
        source = self.turn.source
        message = {
            "id": self._message_id(),
            "chat_id": self._chat_id(),
            "role": "assistant",
            "content": self._content(),
            "usage": self._usage(),
            "steps": list(map(_step, self._steps)),
            "sources": list(map(_source, source.sources)) if source else [],
            "anonymization": source and source.anonymization,
            "metadata": source and source.metadata,
        }
        return frame(_ENDINGS[event.status], message)

    def fail(self, error: ServerError) -> bytes:
        if self.turn.usage:
            self.turn.omit("usage")
        body = {
            "code": error.code or "upstream_error",
            "message": error.message,
            "retryable": bool(error.retryable),
        }
        details = error.details and _details(error.details)
        if details is None and error.advice is Advice.CHECK_STATUS:  # The turn may be running.
            details = {"operation_outcome": "unknown", "retry_action": "check_status"}
        return frame("message.error", body | present(details=details))

    def _content(self) -> str:
        return "".join([out.text for out in self.turn.parts.values()])

    def _message_id(self) -> int | str:
        own = self.turn.id or str(int(self.turn.new_id("", length=10), 16))
        return int(own) if re.fullmatch("0|[1-9][0-9]{0,14}", own) else own

    def _chat_id(self) -> str:
        return self.turn.conversation_id or self._new_uuid("chat")

    def _new_uuid(self, purpose: str) -> str:
        digits = self.turn.new_id(purpose, length=32).removeprefix(purpose)
        return "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])

    def _usage(self) -> JSONObject | None:
        turn, usage = self.turn, self.turn.usage
        if usage is None:
            return None
        for count in ("cached_tokens", "cache_write_tokens"):
            if getattr(usage, count) is not None:
                turn.omit(count)
        return present(
            prompt_tokens=usage.input_tokens,
            completion_tokens=usage.output_tokens,
            total_tokens=usage.total_tokens,
            reasoning_tokens=usage.reasoning_tokens,
            provider=turn.source and turn.source.provider,
            model=turn.model,
        )


def _step(step: Step) -> JSONObject:
    return step.raw or present(
        key=step.key,
        label=step.label,
        label_code=step.label_code,
        status=step.status,
        timestamp=step.timestamp and step.timestamp.isoformat().replace("+00:00", "Z"),
        duration=step.duration,
        tool_calls=list(map(_tool_use, step.tool_calls)),
    )


def _tool_use(tool: ToolUse) -> JSONObject:
    return {"tool_use_id": tool.id, "name": tool.name, "server": tool.server, "input": tool.input}


def _action(action: Action) -> JSONObject:
    if "action_id" in action.raw:
        return action.raw | {"action_id": action.id}
    kind = _ACTION_KINDS.get(type(action)) or action.kind or "other"
    event = {"kind": kind, "action_id": action.id, "payload": action.payload or {}}
    if isinstance(action, ToolApproval) and action.tools:
        event["payload"] = {"tools": list(map(_tool_use, action.tools))}
    elif isinstance(action, AuthRequired):
        event["resolution"] = action.resolution or "connect_in_ui_or_cancel"
    return event


def _source(source: Source) -> JSONObject:
    return source.raw or present(**asdict(source))


def _details(details: ErrorDetails) -> JSONObject:
    return details.raw or present(**asdict(details))
