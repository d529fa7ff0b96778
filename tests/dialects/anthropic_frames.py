"""Frames of Anthropic Messages."""

from tests.helpers import typed

USAGE = {"input_tokens": 7, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 3}
MESSAGE = {"id": "msg", "type": "message", "role": "assistant", "model": "m", "content": []}
START = typed("message_start", message=MESSAGE | {"usage": USAGE | {"output_tokens": 1}})
TEXT = {"type": "text", "text": ""}
TOOL = {"type": "tool_use", "id": "t", "name": "pay", "input": {}}


def start(index, content_block):
    return typed("content_block_start", index=index, content_block=content_block)


def delta(index, kind, **fields):
    return typed("content_block_delta", index=index, delta={"type": f"{kind}_delta", **fields})


def stop(index, **fields):
    return typed("content_block_stop", index=index, **fields)


def ending(reason="end_turn", **usage):
    revision = typed("message_delta", delta={"stop_reason": reason}, usage=usage, extra={"k": 1})
    return revision + typed("message_stop")
