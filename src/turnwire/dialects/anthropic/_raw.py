"""From parts back to content blocks, since a stream never sends a block whole.

The first three functions are given to `TurnBuilder.open`, which makes a part's `raw` with them.
"""

from ... import Part, Reasoning, ServerToolCall, Text, ToolCall
from ...seam import JSONObject, load_json_or


def text_block(part: Text) -> JSONObject:
    block = {**part.raw, "text": part.text}
    return block | {"citations": list(part.citations)} if part.citations else block


def thinking_block(part: Reasoning) -> JSONObject:
    signature = {"signature": part.signature} if part.signature else {}
    return part.raw | {"thinking": part.text} | signature


def call_block(call: ToolCall | ServerToolCall) -> JSONObject:
    """Input that was cut stays as the block began, since a half-parsed value would look whole."""
    whole = load_json_or(call.arguments, None) if call.complete else None
    return call.raw if whole is None else call.raw | {"input": whole}


def incomplete_content(part: Part) -> list[JSONObject]:
    """A block that the server gave up, in the form that a non-streamed answer has for it."""
    block = dict(part.raw)
    if isinstance(part, ToolCall | ServerToolCall):
        block.pop("input", None)
        block |= {"tool_use_id": block.pop("id", None), "partial_json": part.arguments}
    elif block.get("type") == "thinking":
        block.pop("signature", None)
    elif not isinstance(part, Text):
        return []
    return [block | {"type": f"incomplete_{block.get('type')}"}]


def unparsed_inputs(parts: list[Part]) -> dict[str, str]:
    """The arguments that no `input` could take because they are not JSON, by their position."""
    return {
        str(position): part.arguments
        for position, part in enumerate(parts)
        if isinstance(part, ToolCall)
        and not part.raw.get("input")
        and part.arguments.strip()
        and load_json_or(part.arguments, None) is None
    }
