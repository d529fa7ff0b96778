"""Turns that between them hold every kind of event, part and action.

Run under 0.1.0 with a folder as its argument, this writes the files of `format_1/`.
"""

import json
import pickle
import sys
from pathlib import Path

import turnwire as tw
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat
from turnwire.testing import frame

# A server's own JSON, which a loader must not take for turnwire's.
LOOKALIKE = {"type": "Text", "text": "x", "raw": [{"type": "Aborted", "wire_type": None}]}


def typed(name, /, **fields):
    return frame(name, {"type": name, **fields})


def ask(kind, action_id, **payload):
    fields = {"kind": kind, "action_id": action_id, "payload": payload}
    return frame("message.action_required", fields)


def block(index, **content):
    start = typed("content_block_start", index=index, content_block=content)
    return start + typed("content_block_stop", index=index)


def item(index, **fields):
    return typed("response.output_item.done", output_index=index, item=fields)


def read_samples():
    """The events and the turn of each sample, by name."""
    start = frame("message.start", {"message_id": 7, "chat_id": "c", "request_id": "r"})
    hello = frame("message.delta", {"text": "Olá 🚀"})
    tool = {"tool_use_id": "t", "name": "send", "server": "mail", "input": LOOKALIKE}
    step = {"key": "k", "timestamp": "2026-01-01T10:00:00+02:00", "duration": 2}
    waiting = [
        start,
        frame("ping", {"ts": 1.5}),
        frame("novel", LOOKALIKE),
        frame("message.step", {"steps": [step | {"tool_calls": [tool]}]}),
        ask("tool_approval", "a", tools=[tool]),
        ask("plan_approval", "p", **LOOKALIKE),
        hello,
        ask("tool_approval", "a", tools=[tool]),
        ask("elicitation", "e"),
        ask("auth_required", "u", resolution="cancel"),
        ask("novel", "n"),
    ]
    final = {
        "content": "Hello",
        "role": "assistant",
        "metadata": LOOKALIKE,
        "anonymization": [LOOKALIKE],
        "sources": [{"workspace_id": 1, "file_id": 2, "score": 0.5}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 2, "model": "m", "provider": "p"},
    }
    outage = {"message": "Down", "code": "x", "details": {"service": "core", "retryable": True}}
    status = {"code": "tool_calling", "metadata": LOOKALIKE | {"tools": ["find"]}}
    assistant = [
        typed("response.created", response={"id": "r", "created_at": 1767225600}),
        typed("response.status", **status),
        item(0, type="handover", from_specialist="A", to_specialist="B"),
        typed("response.web_search_call.in_progress", call_id="s", query="q"),
        typed("response.web_search_call.completed", call_id="s", results_count=2),
        item(1, type="oauth_required", plugin_id="p", required_scopes=["read"], auth_url="u"),
        item(2, type="function_call", call_id="c", name="f", arguments='{"type":"Text"}'),
        typed("response.completed", response={"status": "requires_action"}),
    ]
    cut_short = [
        typed("message_start", message={"id": "m", "usage": {"input_tokens": 4}}),
        block(0, type="thinking", thinking="Hm", signature="sig"),
        block(1, type="text", text="See", citations=[LOOKALIKE]),
        block(2, type="Text", content=LOOKALIKE),
        block(3, type="text", text=" this"),
        typed("message_delta", delta={"stop_reason": "max_tokens"}),
        typed("message_stop"),
    ]
    refusal = frame(None, {"id": "c", "choices": [{"delta": {"refusal": "No"}}]})
    return {
        "waiting": testing.read(NiuCore(), waiting, eof=False),
        "completed": testing.read(NiuCore(), [hello, frame("message.completed", final)]),
        "failed": testing.read(NiuCore(), [start, hello, frame("message.error", outage)]),
        "requires_action": testing.read(Nodexa(), assistant),
        "incomplete": testing.read(Anthropic(), cut_short),
        "interrupted": testing.read(OpenAIChat(), refusal),
    }


def write(folder):
    for name, (events, turn) in read_samples().items():
        plain = {
            "turn": turn.to_dict(raw=True),
            "turn_without_raw": turn.to_dict(),
            "events": [tw.to_dict(event, raw=True) for event in events],
        }
        (folder / f"{name}.json").write_text(json.dumps(plain) + "\n")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps((turn, events)))
        if turn.error:
            (folder / f"{name}.error.pickle").write_bytes(pickle.dumps(turn.error))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
