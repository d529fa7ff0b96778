"""Writing OpenAI Chat Completions streams."""

from collections.abc import Iterator

from .. import Usage
from ..seam import JSONObject
from ._script import CREATED_AT, Frames, Script, present, tokens

_CHUNKS_PER_SECOND = 60


def write_openai_chat(script: Script) -> Frames:
    script.refuse("OpenAIChat", actions=script.actions)
    envelope: JSONObject = {
        "id": script.new_id("chatcmpl-", 30),
        "object": "chat.completion.chunk",
        "created": CREATED_AT,
        "model": "test-model-2",
        "service_tier": "default",
        "system_fingerprint": script.new_id("fp_", 10),
    }

    def chunk(delta: JSONObject, reason: str | None = None) -> JSONObject:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        filler = script.obfuscation(str(delta))
        return envelope | {"choices": [choice], "usage": None, "obfuscation": filler}

    for number, delta in enumerate(_deltas(script)):
        envelope["created"] = CREATED_AT + number // _CHUNKS_PER_SECOND
        yield "message", chunk(delta)
    if error := script.error:
        yield "message", {"error": present(message=error.message, type=error.type, code=error.code)}
    elif not script.cut:
        yield "message", chunk({}, "tool_calls" if script.tool_calls else "stop")
        if script.usage:
            yield "message", envelope | {"choices": [], "usage": _usage(script.usage)}
        yield "message", "[DONE]"


def _deltas(script: Script) -> Iterator[JSONObject]:
    yield {"role": "assistant", "content": "", "refusal": None}
    yield from ({"reasoning_content": delta} for delta in script.reasoning)
    yield from ({"content": delta} for delta in script.text)
    for index, call in enumerate(script.tool_calls):
        function = {"name": call.name, "arguments": ""}
        yield {
            "tool_calls": [
                {"index": index, "id": call.id, "type": "function", "function": function}
            ]
        }
        for delta in tokens(call.arguments):
            yield {"tool_calls": [{"index": index, "function": {"arguments": delta}}]}


def _usage(usage: Usage) -> JSONObject:
    return present(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.total_tokens,
        prompt_tokens_details=present(
            cached_tokens=usage.cached_tokens, cache_write_tokens=usage.cache_write_tokens
        ),
        completion_tokens_details=present(reasoning_tokens=usage.reasoning_tokens),
    )
