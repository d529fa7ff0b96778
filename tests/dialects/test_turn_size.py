"""What a reader keeps for itself counts towards `max_turn_size`, like what its parts hold."""

import json

import pytest

import turnwire as tw
from tests.helpers import frame, run, typed
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIResponses

from . import anthropic_frames as anthropic
from .responses_frames import CREATED, added, done, event, message, text

OBJECTS = [{}] * 500  # Small as text, and large once parsed.
LONG = "x" * 50_000
REGENERATING = event("status", code="regenerating")


def anthropic_call(n, stop):
    arguments = anthropic.delta(n, "input_json", partial_json=json.dumps(OBJECTS))
    return anthropic.start(n, anthropic.TOOL) + arguments + (anthropic.stop(n) if stop else b"")


STARTS = {Anthropic: anthropic.START, NiuCore: frame("message.start", {"message_id": 1})}
PILES = {
    "actions": (
        NiuCore,
        lambda n: frame("message.action_required", {"action_id": str(n), "payload": OBJECTS}),
    ),
    "annotations": (
        OpenAIResponses,
        lambda n: event("output_text.annotation.added", annotation={"extra": OBJECTS}),
    ),
    "citations": (Anthropic, lambda n: anthropic.delta(0, "citations", citation={"x": OBJECTS})),
    "search fields": (
        Nodexa,
        lambda n: event("web_search_call.searching", call_id="s", **{str(n): OBJECTS}),
    ),
    "empty messages": (OpenAIResponses, lambda n: added(message(id=str(n), extra=OBJECTS))),
    "call ids": (OpenAIResponses, lambda n: text("a", call_id=f"{n}{LONG}")),
    "approvals": (
        OpenAIResponses,
        lambda n: done(
            {"type": "mcp_approval_request", "id": str(n), "arguments": json.dumps(OBJECTS)}
        ),
    ),
    "requested tools": (
        Nodexa,
        lambda n: event("status", code="tool_calling", metadata={"tools": [LONG]}),
    ),
    "message fields": (Anthropic, lambda n: typed("message_delta", **{str(n): OBJECTS})),
    "parsed inputs": (Anthropic, lambda n: anthropic_call(n, stop=True)),
    "inputs parsed at the ending": (
        Anthropic,
        lambda n: anthropic_call(n, stop=False) + (anthropic.ending() if n == 39 else b""),
    ),
}


@pytest.mark.parametrize(("dialect", "frames"), PILES.values(), ids=PILES)
def test_what_piles_up_is_refused(dialect, frames):
    parser = tw.Parser(dialect(), limits=tw.Limits(max_turn_size=2**20))
    parser.feed(STARTS.get(dialect, CREATED))
    for n in range(40):
        parser.feed(frames(n))
    assert type(parser.turn.error) is tw.LimitExceeded
    assert "max_turn_size" in parser.turn.error.message


def test_endless_types_of_discarded_items_are_refused():
    frames = [added({"type": f"kind_{n}", "interim": True}) + REGENERATING for n in range(20)]
    _, turn = run(Nodexa(), CREATED, *frames, limits=tw.Limits(max_parts=9))
    assert turn.error.message == "more items than max_parts (9)"
