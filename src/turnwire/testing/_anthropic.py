"""Writing Anthropic Messages streams."""

from collections.abc import Iterator

from .. import Usage
from ..seam import JSONObject
from ._script import Frames, Script, present, tokens, typed


def write_anthropic(script: Script) -> Frames:
    script.refuse("Anthropic", actions=script.actions)
    usage = _usage(script.usage or Usage())  # The official SDK needs the object, even if empty.
    message: JSONObject = {
        "model": "test-model-2",
        "id": script.new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
    }
    so_far = usage | ({"output_tokens": 1} if usage.get("output_tokens") else {})
    yield typed("message_start", message=message | {"usage": so_far})
    blocks = list(_blocks(script))
    for index, (block, deltas) in enumerate(blocks):
        yield typed("content_block_start", index=index, content_block=block)
        if index == 0:
            yield typed("ping")
        for delta in deltas:
            yield typed("content_block_delta", index=index, delta=delta)
        if script.ends_well or block["type"] != "text" or index < len(blocks) - 1:
            yield typed("content_block_stop", index=index)

    if error := script.error:
        yield typed("error", error={"type": error.type or "api_error", "message": error.message})
    elif not script.cut:
        stop = {
            "stop_reason": "tool_use" if script.tool_calls else "end_turn",
            "stop_sequence": None,
        }
        yield typed("message_delta", delta=stop, usage=usage)
        yield typed("message_stop")


def _blocks(script: Script) -> Iterator[tuple[JSONObject, list[JSONObject]]]:
    if script.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": delta} for delta in script.reasoning]
        deltas.append({"type": "signature_delta", "signature": script.new_id(length=200)})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if script.text:
        deltas = [{"type": "text_delta", "text": delta} for delta in script.text]
        yield {"type": "text", "text": ""}, deltas
    for call in script.tool_calls:
        pieces = ["", *tokens(call.arguments)]
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas


def _usage(usage: Usage) -> JSONObject:
    cached = (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0)
    return present(
        input_tokens=None if usage.input_tokens is None else usage.input_tokens - cached,
        cache_creation_input_tokens=usage.cache_write_tokens,
        cache_read_input_tokens=usage.cached_tokens,
        output_tokens=usage.output_tokens,
        output_tokens_details=present(thinking_tokens=usage.reasoning_tokens),
    )
