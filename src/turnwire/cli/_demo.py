"""A made-up NiuCore turn with steps, an approval and a provider failover."""

import json
import time
from collections.abc import Iterator

from .. import sse
from ..seam import JSONObject

_DRAFT = "I have booked the room for"
_ANSWER = "Room Aurora is booked for Tuesday at 10:00, and the invitation is on its way."


def chunks(*, paced: bool) -> Iterator[bytes]:
    for event, payload in _frames():
        if paced:
            time.sleep(0.04 if event == "message.delta" else 0.4)
        yield sse.encode(sse.Message(event, json.dumps(payload)))


def _frames() -> Iterator[tuple[str, JSONObject]]:
    search = {"key": "find_room", "label": "Looking for a free room"}
    booking = {"tool_use_id": "tu_1", "name": "calendar_book", "server": "calendar"}
    approval = {"kind": "tool_approval", "action_id": "act_1", "payload": {"tools": [booking]}}
    usage = {"prompt_tokens": 412, "completion_tokens": 24, "model": "demo"}

    yield "message.start", {"chat_id": "demo", "message_id": 1, "request_id": "demo-1"}
    yield "message.step", {"steps": [search | {"status": "running"}]}
    yield "message.step", {"steps": [search | {"status": "completed"}]}
    yield "message.action_required", approval
    yield "ping", {"ts": 1.0}
    for text, is_failover in ((_DRAFT, False), (_ANSWER, True)):
        first, *others = text.split()
        yield "message.delta", {"text": first, "replace": is_failover}
        for word in others:
            yield "message.delta", {"text": f" {word}", "replace": False}
    yield "message.completed", {"id": 1, "role": "assistant", "content": _ANSWER, "usage": usage}
