"""Frames of OpenAI Chat."""

from tests.helpers import DONE, frame, run
from turnwire.dialects import OpenAIChat


def chunk(choice=None, top=None, **delta):
    choices = [{"index": 0, "delta": delta} | (choice or {})]
    return frame(None, {"id": "cc", "model": "m", "created": 60, "choices": choices} | (top or {}))


def finish(reason="stop"):
    return chunk({"finish_reason": reason})


def piece(index=None, call_id=None, name=None, arguments=None, **extra):
    function = {"name": name, "arguments": arguments}
    return chunk(tool_calls=[{"index": index, "id": call_id, "function": function, **extra}])


def whole(*frames, reason="stop", **options):
    return run(OpenAIChat(), *frames, finish(reason), DONE, **options)[1]


def message_of(turn):
    return turn.raw["choices"][0]["message"]
