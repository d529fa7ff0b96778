"""Writing NiuCore's stream. The methods follow the order of the protocol's reference."""

import re
from dataclasses import asdict

from ... import (
    Action,
    AuthRequired,
    Elicitation,
    Heartbeat,
    OAuthRequired,
    OtherAction,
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
    Usage,
)
from ...seam import Fields, JSONObject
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
from ._error_body import error_body_of

_DELTA = frame_pattern("message.delta", {"text": HOLE, "replace": False})
_ENDINGS = {TurnStatus.COMPLETED: "message.completed", TurnStatus.CANCELLED: "message.cancelled"}
_ACTION_KINDS = {
    ToolApproval: "tool_approval",
    PlanApproval: "plan_approval",
    Elicitation: "elicitation",
    AuthRequired: "auth_required",
}


class NiuCoreWriter(WireWriter):
    """NiuCore has one text, with no reasoning and no calls for the client."""

    details = frozenset(["sources", "metadata", "anonymization"])
    answer_keys = frozenset(["chat_id"])
    waits_for_answers = True
    _steps: tuple[Step, ...] = ()
    _last_ping_time = 0.0

    def start(self) -> bytes:
        turn = self.turn
        ids = {
            "chat_id": self._first_chat_id(),
            "message_id": self._message_id(turn.id),
            "request_id": turn.request_id or self._new_uuid("request"),
        }
        return frame("message.start", ids)

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        return _DELTA % quote(text)

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        return frame("message.delta", {"text": self._content(), "replace": True})

    def steps(self, event: StepsUpdated) -> bytes:
        self._steps = event.steps or self._steps
        return frame("message.step", {"steps": list(map(_step, event.steps))})

    def action(self, action: Action) -> bytes:
        # NiuCore's client answers an action at one of four endpoints. OAuth, and another API's own
        # kinds, are answered by a new request instead, so they are refused.
        is_another_apis_kind = isinstance(action, OtherAction) and "type" in action.raw
        if isinstance(action, OAuthRequired) or (is_another_apis_kind and not _is_own(action)):
            return super().action(action)
        return frame("message.action_required", _action(action))

    def heartbeat(self, event: Heartbeat) -> bytes:
        if not self.turn.is_started:  # `message.start` is always the first event.
            return super().heartbeat(event)
        # A writer reads no clock, so the latest time that the upstream gave has to serve.
        self._last_ping_time = event.timestamp or self._last_ping_time or self.turn.created_at
        return frame("ping", {"ts": float(self._last_ping_time)})

    def end(self, event: TurnEnded) -> bytes:
        if event.status not in _ENDINGS:
            raise CannotExpress.ending(event)
        turn, source, own = self.turn, self.turn.source, self.own_answer()
        message = own | {
            "id": self._message_id(turn.latest("id")),
            "chat_id": turn.latest("conversation_id") or self._first_chat_id(),
            "role": "assistant",
            "content": self._content(),
            "usage": Fields(own).object("usage").raw | self._usage(),
            "steps": list(map(_step, self._steps)),
            "sources": list(map(_source, source.sources)) if source else [],
            "anonymization": source and source.anonymization,
            "metadata": source and source.metadata,
        }
        return frame(_ENDINGS[event.status], message)

    def fail(self, error: ServerError) -> bytes:
        if self.turn.usage:
            self.turn.omit("usage")
        return frame("message.error", self.error_body(error))

    def error_body(self, error: ServerError) -> JSONObject:
        request_id = self.turn.latest("request_id") or self._new_uuid("request")
        return error_body_of(error, request_id, is_dispatched=not self.turn.failed_before_start)

    def _content(self) -> str:
        return "".join([out.text for out in self.turn.parts.values()])

    def _first_chat_id(self) -> str:
        return self.turn.conversation_id or self._new_uuid("chat")

    def _message_id(self, turn_id: str | None) -> int:
        """The reference has a number here, so another API's id gives way to a made-up one."""
        if turn_id and re.fullmatch("0|[1-9][0-9]{0,18}", turn_id):
            return int(turn_id)
        return int(self.turn.new_id("", length=10), 16)

    def _new_uuid(self, purpose: str) -> str:
        digits = self.turn.new_id(purpose, length=32).removeprefix(purpose)
        return "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])

    def _usage(self) -> JSONObject:
        """The reference promises the same keys and types everywhere, so an unknown count is 0."""
        turn, usage = self.turn, self.turn.usage or Usage()
        for count in ("cached_tokens", "cache_write_tokens"):
            if getattr(usage, count) is not None:
                turn.omit(count)
        inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
        return {
            "prompt_tokens": inputs,
            "completion_tokens": outputs,
            "total_tokens": inputs + outputs if usage.total_tokens is None else usage.total_tokens,
            "reasoning_tokens": usage.reasoning_tokens or 0,
            "provider": (turn.source and turn.source.provider) or "",
            "model": turn.model or "",
        }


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
    return {
        "tool_use_id": tool.id or "",
        "name": tool.name or "",
        "server": tool.server or "",
        "input": {} if tool.input is None else tool.input,
    }


def _is_own(action: Action) -> bool:
    return "action_id" in action.raw


def _action(action: Action) -> JSONObject:
    if _is_own(action):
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
