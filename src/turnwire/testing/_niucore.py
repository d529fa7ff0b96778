"""Writing NiuCore streams."""

from dataclasses import asdict

from .. import Action, AuthRequired, Elicitation, OAuthRequired, PlanApproval, ToolApproval, Usage
from ..seam import JSONObject
from ._script import Frames, Script, present

_KINDS = {
    ToolApproval: "tool_approval",
    PlanApproval: "plan_approval",
    Elicitation: "elicitation",
    AuthRequired: "auth_required",
}


def write_niucore(script: Script) -> Frames:
    script.refuse(
        "NiuCore",
        reasoning=script.reasoning,
        tool_calls=script.tool_calls,
        OAuthRequired=any(isinstance(action, OAuthRequired) for action in script.actions),
    )
    chat_id, message_id = script.new_id(length=32), script.rng.randrange(10_000, 99_999)
    start = {"chat_id": chat_id, "message_id": message_id, "request_id": script.new_id(length=32)}
    yield "message.start", start
    for action in script.actions:
        yield "message.action_required", _action(action)
    for delta in script.text:
        yield "message.delta", {"text": delta, "replace": False}
    if error := script.error:
        details = error.details and asdict(error.details) | {"raw": None}
        body = {"code": error.code, "message": error.message, "retryable": bool(error.retryable)}
        yield "message.error", body | present(details=details and present(**details))
    elif not script.cut:
        message = {
            "id": message_id,
            "chat_id": chat_id,
            "role": "assistant",
            "content": "".join(script.text),
            "usage": script.usage and _usage(script.usage),
            "steps": [],
            "sources": [],
            "anonymization": None,
            "metadata": {},
        }
        yield "message.completed", message


def _action(action: Action) -> JSONObject:
    kind = action.kind or _KINDS.get(type(action), "other")
    event = {"kind": kind, "action_id": action.id, "payload": action.payload or {}}
    if isinstance(action, ToolApproval) and action.tools:
        tools = [
            {"tool_use_id": tool.id, "name": tool.name, "server": tool.server, "input": tool.input}
            for tool in action.tools
        ]
        event["payload"] = {"tools": tools}
    elif isinstance(action, AuthRequired):
        event["resolution"] = action.resolution or "connect_in_ui_or_cancel"
    return event


def _usage(usage: Usage) -> JSONObject:
    return present(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.total_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        provider="TEST",
        model="test-model",
    )
