"""A `fallback` block: one model declined to go on, and another took over."""

import json

import pytest

import turnwire as tw
from tests.helpers import only, run, typed
from turnwire.dialects import Anthropic

from .anthropic_frames import MESSAGE, START, TEXT, TOOL, delta, ending, start, stop

FALLBACK = {"type": "fallback", "from": {"model": "m"}, "to": {"model": "next"}}
SAID = TEXT | {"text": "Paying."}
SERVED = TOOL | {"id": "served", "input": {"n": 1}}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}


def block(index, content):
    return start(index, content) + stop(index)


@pytest.mark.parametrize(
    "rest_of_the_call",
    [
        [delta(1, "input_json", partial_json='{"n":1}'), stop(1)],
        [delta(1, "input_json", partial_json='{"n":'), stop(1)],
        [delta(1, "input_json", partial_json='{"n":')],
        [stop(1)],
    ],
    ids=["whole", "cut", "never stopped", "no arguments"],
)
@pytest.mark.parametrize(
    "end", [ending("tool_use"), typed("message_delta", delta={"stop_reason": "tool_use"})]
)
def test_the_calls_before_it_are_retracted_and_text_stands(rest_of_the_call, end):
    declined = [block(0, SAID), start(1, TOOL), *rest_of_the_call]
    events, turn = run(Anthropic(), START, *declined, block(2, FALLBACK), block(3, SERVED), end)
    assert only(events, tw.Retracted) == [tw.Retracted((1,), "Paying.", "replaced")]
    assert [call.id for call in turn.tool_calls] == ["served"]
    assert turn.raw["content"] == [SAID, FALLBACK, SERVED]


def test_a_non_streamed_answer_loses_the_calls_before_its_last_fallback():
    content = [TOOL, FALLBACK, TOOL | {"id": "second"}, FALLBACK, SERVED]
    body = json.dumps(MESSAGE | {"content": content, "stop_reason": "tool_use"}).encode()
    _, turn = run(Anthropic(), body)
    assert [call.id for call in turn.tool_calls] == ["served"]
    assert turn.raw["content"] == [FALLBACK, FALLBACK, SERVED]


def test_a_turn_whose_new_model_calls_nothing_is_completed():
    _, turn = run(Anthropic(), START, block(0, TOOL), block(1, FALLBACK), block(2, SAID), ending())
    assert (turn.status, turn.tool_calls, turn.model) == ("completed", [], "next")


def test_a_server_call_stands_only_if_it_ran():
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    blocks = [SEARCH, found, SEARCH | {"id": "never ran"}, FALLBACK]
    _, turn = run(Anthropic(), START, *map(block, range(4), blocks), ending(), strict=True)
    assert turn.raw["content"] == [SEARCH, found, FALLBACK]
