"""Making valid streams, and damaging them."""

import copy
import json
from typing import Any

from turnwire import Dialect, Limits, ParserOptions, ServerError, ToolCall, Usage, sse, testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

from .choices import Choices
from .vocabulary import VOCABULARY, Frame

DIALECTS = [NiuCore(), Nodexa(), OpenAIResponses(), OpenAIChat(), Anthropic(), Gemini()]


def valid_stream(
    choose: Choices, dialect: Dialect, *, most: int = 6, may_fail: bool = True
) -> tuple[bytes, str]:
    """A stream, and the answer that it holds."""

    def deltas() -> list[str]:
        return [choose.text(2) if choose.one_in(3) else "w" for _ in range(choose.below(most))]

    text, extras = deltas(), {}
    if not isinstance(dialect, NiuCore):
        values = [choose.json() for _ in range(choose.below(3))]
        calls = [ToolCall(name="f", arguments=json.dumps({"v": value})) for value in values]
        extras = {"reasoning": deltas(), "tool_calls": calls}
    wire = testing.stream(
        dialect,
        text,
        usage=Usage(9, 4, cached_tokens=2) if choose.one_in(2) else None,
        error=ServerError("no", code="c") if may_fail and choose.one_in(8) else None,
        crlf=choose.one_in(5),
        spaced=choose.one_in(3),
        seed=choose.below(4),
        **extras,
    )
    return wire, "".join(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def options(choose: Choices) -> ParserOptions:
    limits = Limits()
    if choose.one_in(4):
        limits = Limits(**{choose.pick(["max_event_size", "max_stream_size"]): choose.below(6000)})
    elif choose.one_in(8):
        limits = Limits(max_parts=choose.below(4))
    return {"limits": limits, "strict": choose.one_in(6)}


def frames_of(wire: bytes) -> list[Frame]:
    messages = [item for item in sse.Decoder().feed(wire) if isinstance(item, sse.Message)]
    return [(m.event, m.data if m.data == "[DONE]" else json.loads(m.data)) for m in messages]


def wire_of(frames: list[Frame]) -> bytes:
    texts = [(event, data if data == "[DONE]" else json.dumps(data)) for event, data in frames]
    return b"".join(testing.frame(event, text) for event, text in texts)


def damage(choose: Choices, dialect: Dialect, frames: list[Frame]) -> None:
    """Drop, repeat, swap or insert a frame, or change a value in one."""
    at, other = choose.below(len(frames)), choose.below(len(frames))
    match choose.below(9):
        case 0 if len(frames) > 1:
            del frames[at]
        case 1:
            frames[other:other] = [frames[at]] * (1 + choose.below(4))
        case 2:
            frames[at], frames[other] = frames[other], frames[at]
        case 3 | 4 | 5:
            frames.insert(at, choose.pick(VOCABULARY[type(dialect).__name__]))
        case _:
            holder = [copy.deepcopy(frames[at][1])]
            container, key = choose.pick(_places(holder))
            if isinstance(container, dict) and choose.one_in(4):
                del container[key]
            else:
                container[key] = choose.json()
            frames[at] = frames[at][0], holder[0]


def _places(container: Any) -> list[tuple[Any, Any]]:
    places = []
    for key in container if isinstance(container, dict) else range(len(container)):
        places.append((container, key))
        if isinstance(container[key], dict | list):
            places += _places(container[key])
    return places
