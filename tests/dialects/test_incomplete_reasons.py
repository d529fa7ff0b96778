"""Each dialect's words for an early stop, in the neutral terms."""

import pytest

from tests.helpers import DONE, frame, run, typed
from turnwire.dialects import Anthropic, Nodexa, OpenAIChat, OpenAIResponses


def reason_of(dialect, *frames):
    events, turn = run(dialect, *frames)
    assert events[-1].incomplete_reason is turn.incomplete_reason
    return turn.incomplete_reason


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("stop", None),
        ("length", "token_limit"),
        ("MAX_TOKENS", "token_limit"),
        ("model_context_window_exceeded", "token_limit"),
        ("content_filter", "content_filter"),
        ("guardrail_intervened", "content_filter"),
        ("pause_turn", "paused"),
        ("insufficient_system_resource", "other"),
        ("tool_calls", "unfinished"),
        (None, "unfinished"),
    ],
)
def test_chat(word, reason):
    chunk = frame(None, {"choices": [{"delta": {"content": "a"}, "finish_reason": word}]})
    assert reason_of(OpenAIChat(), chunk, DONE) == reason


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("end_turn", None),
        ("max_tokens", "token_limit"),
        ("model_context_window_exceeded", "token_limit"),
        ("refusal", "content_filter"),
        ("pause_turn", "paused"),
        ("novel", "other"),
        ("tool_use", "unfinished"),
        (None, "unfinished"),
    ],
)
def test_anthropic(word, reason):
    frames = typed("message_start"), typed("message_delta", delta={"stop_reason": word})
    assert reason_of(Anthropic(), *frames, typed("message_stop")) == reason


@pytest.mark.parametrize("dialect", [Nodexa(), OpenAIResponses()])
@pytest.mark.parametrize(
    ("word", "reason"),
    [("max_output_tokens", "token_limit"), ("content_filter", "content_filter"), (None, "other")],
)
def test_responses(dialect, word, reason):
    response = {"status": "incomplete", "incomplete_details": {"reason": word}}
    assert reason_of(dialect, typed("response.completed", response=response)) == reason


@pytest.mark.parametrize("item_type", ["function_call", "computer_call"])
def test_a_call_that_was_never_finished(item_type):
    added = typed("response.output_item.added", item={"type": item_type, "name": "f"})
    ending = typed("response.completed", response={"status": "completed", "output": []})
    assert reason_of(OpenAIResponses(), added, ending) == "unfinished"
