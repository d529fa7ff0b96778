"""Kinds of delta frame, to interleave. Each is a payload with marks where its frames differ."""

from collections.abc import Callable
from typing import Any

from .choices import Choices
from .vocabulary import Frame, typed

TEXT, COUNT = "@text", "@count"
"""A frame's text, and its number in the stream: an integer if it is the whole string."""

_FLIPPING = [1, 1, 2, True, None, "", "x", {"a": 1}, {"a": 2}, [], [{"index": 0, "n": 1}]]


def _some(choose: Choices, odds: int, **options: list[Any]) -> dict[str, Any]:
    return {key: choose.pick(values) for key, values in options.items() if choose.one_in(odds)}


def _niucore(choose: Choices) -> Frame:
    return "message.delta", {"text": TEXT} | _some(choose, 4, replace=[False, None, 0], x=_FLIPPING)


def _responses(choose: Choices) -> Frame:
    stems = ["output_text", "function_call_arguments", "reasoning_summary_text"] * 3
    stem = choose.pick([*stems, "refusal", "reasoning_text", "custom_tool_call_input"])
    rotating = [f"i{COUNT}"] * 3
    fields = {"item_id": choose.pick(["i", "i1", "i2", *rotating]), "output_index": choose.below(3)}
    fields = {key: value for key, value in fields.items() if not choose.one_in(6)}
    fields |= _some(choose, 6, call_id=["call_1", "i1"], content_index=[0, 1], summary_index=[0, 1])
    return typed(
        f"response.{stem}.delta", delta=TEXT, **fields, **_some(choose, 3, obfuscation=rotating)
    )


def _call(choose: Choices) -> dict[str, Any]:
    body = choose.pick([{"function": {"arguments": TEXT}}] * 6 + [{"custom": {"input": TEXT}}])
    if choose.one_in(6):
        body = {"function": {"name": "f", "arguments": TEXT}}
    index = {} if choose.one_in(6) else {"index": choose.below(3)}
    return index | body | _some(choose, 5, id=["call_0", "call_1", f"z{COUNT}"], extra=_FLIPPING)


def _detail(choose: Choices, text: str) -> dict[str, Any]:
    index = {} if choose.one_in(5) else {"index": choose.pick([0, 0, 0, 1])}
    entry = {"type": "reasoning.text", choose.pick(["text"] * 4 + ["summary"]): text} | index
    return entry | _some(choose, 10, signature=["s", None], id=["r", "q"], format=["f"])


def _chat_delta(choose: Choices) -> dict[str, Any]:
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": TEXT}]}
    match choose.below(12):
        case 0 | 1:
            return {"content": TEXT}
        case 2 | 3 | 4:
            return {"tool_calls": [_call(choose)]}
        case 5 | 6 | 7:
            return {"reasoning": TEXT, "reasoning_details": [_detail(choose, TEXT)]}
        case 8:
            return {"reasoning_content": TEXT} | _some(choose, 2, reasoning=[TEXT, TEXT, "w"])
        case 9:
            return {"content": [choose.pick([thinking, {"type": "text", "text": TEXT}])]}
        case 10:
            return {"function_call": {"arguments": TEXT} | _some(choose, 2, name=["f", "g"])}
    return {choose.pick(["refusal", "reasoning"]): TEXT}


def _chat(choose: Choices) -> Frame:
    # These add no text, but can change what a later frame does.
    silent = _some(
        choose,
        7,
        role=["assistant", "assistant", "model", ""],
        x=_FLIPPING,
        channel=["final", "analysis"],
        content=["", None, [], [{"type": "thinking", "thinking": [], "n": choose.below(3)}]],
        tool_calls=[[], [{"index": choose.below(3), "extra": choose.below(3)}]],
        reasoning_details=[[], [_detail(choose, "")], [_detail(choose, "")], False],
    )
    usage = [None, None, {"completion_tokens": COUNT}]
    logprobs = [None, {"content": [{"token": "w"}]}]
    choice = {"index": 0, "delta": silent | _chat_delta(choose)}
    choice |= _some(choose, 10, finish_reason=[None, "stop"], logprobs=logprobs, y=_FLIPPING)
    others = [{"index": choose.below(2), "delta": {}, "y": choose.below(3)}] * choose.one_in(10)
    chunk = {
        "id": choose.pick(["c"] * 6 + [f"c{COUNT}"] * 3 + ["", [0]]),
        "choices": [*others, choice],
    }
    chunk |= _some(choose, 3, created=[COUNT, 5], p=[f"abc{COUNT}"])
    return "message", chunk | _some(choose, 10, usage=usage, model=["m", "n"], z=_FLIPPING)


def _anthropic(choose: Choices) -> Frame:
    index = choose.below(4)
    keys = [("text", "text"), ("thinking", "thinking"), *[("input_json", "partial_json")] * 2]
    name, key = choose.pick(keys) if choose.one_in(12) else keys[index]
    return typed("content_block_delta", index=index, delta={"type": f"{name}_delta", key: TEXT})


def _gemini(choose: Choices) -> Frame:
    part = {"text": TEXT} | _some(choose, 6, thought=[True, False], thoughtSignature=["s", None])
    content = {"parts": [part, *[{"text": ""}] * choose.one_in(10)]}
    candidate = {"content": content | _some(choose, 3, role=["model", "other"])}
    candidate |= _some(choose, 6, finishReason=["STOP", None], safetyRatings=_FLIPPING)
    usage = [{"promptTokenCount": count} for count in (1, 1, 2, COUNT)]
    chunk = {"candidates": [*[{"y": choose.below(2)}] * choose.one_in(10), candidate]}
    return "message", chunk | _some(choose, 5, usageMetadata=usage, modelVersion=["m", "n"])


def _added(item_type: str, number: int, index: int) -> Frame:
    item = {"type": item_type, "id": f"i{number}", "name": "f"}
    return typed("response.output_item.added", output_index=index, item=item)


def _opening_chunk(chunk_id: str, *indexes: int) -> Frame:
    calls = [{"index": n, "id": f"call_{n}", "function": {"name": "f"}} for n in indexes]
    delta = {"role": "assistant", "tool_calls": calls}
    return "message", {"id": chunk_id, "choices": [{"index": 0, "delta": delta}]}


def opening(name: str, choose: Choices, turn_id: str) -> list[Frame]:
    """The start of a turn in the dialect of this name, and of some of its parts."""
    match name:
        case "NiuCore":
            return [("message.start", {"message_id": turn_id})]
        case "OpenAIChat":
            return [_opening_chunk(turn_id, *range(choose.below(4)))]
        case "Gemini":
            return [("message", {"responseId": turn_id, "candidates": [{}]})]
        case "Anthropic":
            blocks = [
                {"type": "text"},
                {"type": "thinking"},
                *[{"type": "tool_use", "name": "f"}] * 2,
            ]
            starts = [
                typed("content_block_start", index=index, content_block=block)
                for index, block in enumerate(blocks)
                if not choose.one_in(12)
            ]
            return [typed("message_start", message={"id": turn_id}), *starts]
    types = ["message", "reasoning", "function_call", "function_call"]
    items = [_added(choose.pick(types), n, choose.below(3)) for n in range(choose.below(5))]
    return [typed("response.created", response={"id": turn_id}), *items]


DELTAS: dict[str, Callable[[Choices], Frame]] = {
    "NiuCore": _niucore,
    "Nodexa": _responses,
    "OpenAIResponses": _responses,
    "OpenAIChat": _chat,
    "Anthropic": _anthropic,
    "Gemini": _gemini,
}
ENDINGS: dict[str, Frame] = {
    "NiuCore": ("message.cancelled", {}),
    "Nodexa": typed("response.completed", response={}),
    "OpenAIResponses": typed("response.completed", response={}),
    "OpenAIChat": ("message", "[DONE]"),
    "Anthropic": typed("message_stop"),
    "Gemini": ("message", {"candidates": [{"finishReason": "STOP"}]}),
}
