"""Writing Nodexa and OpenAI Responses streams."""

import json
from collections.abc import Iterator
from typing import Any

from .. import Action, OAuthRequired, ToolApproval, Usage
from ..seam import JSONObject
from ._script import CREATED_AT, Frames, Script, present, tokens, typed


def write_nodexa(script: Script) -> Frames:
    response: JSONObject = {"id": script.new_id("resp_", 32), "status": "in_progress"}
    yield typed("response.created", response=response)
    output = [_oauth_item(action) for action in script.actions]
    for item in output:
        yield typed("response.output_item.added", item=item)
    for delta in script.reasoning:
        yield typed("response.reasoning_summary_text.delta", delta=delta)
    text = "".join(script.text)
    if script.text:
        message: JSONObject = {"type": "message", "role": "assistant", "content": []}
        yield typed("response.output_item.added", item=message)
        for delta in script.text:
            yield typed("response.output_text.delta", delta=delta)
        output.append(message | {"content": [{"type": "output_text", "text": text}]})
        if script.ends_well or script.tool_calls:
            yield typed("response.output_item.done", item=output[-1])
    for call in script.tool_calls:
        for delta in tokens(call.arguments):
            yield typed("response.function_call_arguments.delta", delta=delta)
        fields = {"name": call.name, "call_id": call.id, "arguments": call.arguments}
        yield typed("response.function_call_arguments.done", **fields)
        output.append({"type": "function_call"} | fields)

    if error := script.error:
        body = present(type=error.type, code=error.code, message=error.message)
        yield typed("response.error", error=body)
    elif not script.cut:
        response = response | present(
            object="response",
            status="requires_action" if script.tool_calls else "completed",
            model=script.new_id("asst_", 32),
            output_text=text,
            output=output,
            usage=script.usage and _usage(script.usage),
            created_at=CREATED_AT,
        )
        yield typed("response.completed", response=response)
        yield "message", "[DONE]"


def write_openai_responses(script: Script) -> Frames:
    for number, (name, payload) in enumerate(_openai_frames(script)):
        assert isinstance(payload, dict)
        yield name, payload | {"sequence_number": number}


def _openai_frames(script: Script) -> Frames:
    response: JSONObject = {
        "id": script.new_id("resp_", 48),
        "object": "response",
        "created_at": CREATED_AT,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "instructions": None,
        "model": "test-model-2",
        "output": [],
        "parallel_tool_calls": True,
        "previous_response_id": None,
        "reasoning": {"effort": "medium", "summary": "auto"},
        "store": True,
        "temperature": 1.0,
        "text": {"format": {"type": "text"}, "verbosity": "medium"},
        "tool_choice": "auto",
        "tools": [],
        "top_p": 1.0,
        "truncation": "disabled",
        "usage": None,
        "metadata": {},
    }
    yield typed("response.created", response=response)
    yield typed("response.in_progress", response=response)
    items = list(_openai_items(script))
    for index, (item, empty, deltas) in enumerate(items):
        yield typed("response.output_item.added", item=item | empty, output_index=index)
        is_left_open = item is items[-1][0] and item["type"] == "message" and not script.ends_well
        for frame in _item_frames(script, item, deltas, index):
            if not (is_left_open and frame[0].endswith(".done")):
                yield frame

    if error := script.error:
        body = {"type": error.type, "code": error.code, "message": error.message, "param": None}
        yield typed("error", error=body)
        yield typed("response.failed", response=response | {"status": "failed", "error": body})
    elif not script.cut:
        usage = script.usage and _usage(script.usage)
        ending = {"status": "completed", "output": [item for item, _, _ in items], "usage": usage}
        yield typed("response.completed", response=response | ending)


def _openai_items(script: Script) -> Iterator[tuple[JSONObject, JSONObject, list[str]]]:
    """Each item when done, what differs when it is added, and its deltas."""
    item: JSONObject
    if script.reasoning:
        summary = [{"type": "summary_text", "text": "".join(script.reasoning)}]
        item = {"id": script.new_id("rs_", 48), "type": "reasoning", "summary": summary}
        yield item, {"summary": []}, script.reasoning
    if script.text:
        text = {
            "type": "output_text",
            "annotations": [],
            "logprobs": [],
            "text": "".join(script.text),
        }
        item = {"id": script.new_id("msg_", 48), "type": "message", "status": "completed"}
        item |= {"content": [text], "role": "assistant"}
        yield item, {"status": "in_progress", "content": []}, script.text
    for call in script.tool_calls:
        item = {"id": script.new_id("fc_", 48), "type": "function_call", "status": "completed"}
        item |= {"arguments": call.arguments, "call_id": call.id, "name": call.name}
        yield item, {"status": "in_progress", "arguments": ""}, tokens(call.arguments)
    for action in script.actions:
        yield _approval_item(action), {}, []


def _item_frames(script: Script, item: JSONObject, deltas: list[str], index: int) -> Frames:
    place: JSONObject = {"item_id": item["id"], "output_index": index}

    def stream(stem: str, key: str, **extra: Any) -> Frames:
        for delta in deltas:
            filler = script.obfuscation(delta)
            yield typed(f"{stem}.delta", delta=delta, **place, **extra, obfuscation=filler)
        yield typed(f"{stem}.done", **{key: "".join(deltas)}, **place, **extra)

    if item["type"] == "reasoning":
        place["summary_index"], part = 0, item["summary"][0]
        yield typed("response.reasoning_summary_part.added", part=part | {"text": ""}, **place)
        yield from stream("response.reasoning_summary_text", "text")
        yield typed("response.reasoning_summary_part.done", part=part, **place)
    elif item["type"] == "message":
        place["content_index"], part = 0, item["content"][0]
        yield typed("response.content_part.added", part=part | {"text": ""}, **place)
        yield from stream("response.output_text", "text", logprobs=[])
        yield typed("response.content_part.done", part=part, **place)
    elif item["type"] == "function_call":
        yield from stream("response.function_call_arguments", "arguments")
    yield typed("response.output_item.done", item=item, output_index=index)


def _oauth_item(action: Action) -> JSONObject:
    if not isinstance(action, OAuthRequired):
        raise ValueError(f"Nodexa cannot express {type(action).__name__}")
    return {
        "type": "oauth_required",
        "plugin_id": action.plugin_id or action.id,
        "plugin_name": action.plugin_name,
        "provider_id": action.provider_id,
        "required_scopes": list(action.required_scopes),
        "auth_url": action.auth_url,
    }


def _approval_item(action: Action) -> JSONObject:
    if not isinstance(action, ToolApproval) or len(action.tools) != 1:
        raise ValueError("OpenAIResponses cannot express an action but a ToolApproval of one tool")
    [tool] = action.tools
    return {
        "id": action.id,
        "type": "mcp_approval_request",
        "arguments": json.dumps(tool.input or {}),
        "name": tool.name,
        "server_label": tool.server,
    }


def _usage(usage: Usage) -> JSONObject:
    return present(
        input_tokens=usage.input_tokens,
        input_tokens_details=present(
            cached_tokens=usage.cached_tokens, cache_write_tokens=usage.cache_write_tokens
        ),
        output_tokens=usage.output_tokens,
        output_tokens_details=present(reasoning_tokens=usage.reasoning_tokens),
        total_tokens=usage.total_tokens,
    )
