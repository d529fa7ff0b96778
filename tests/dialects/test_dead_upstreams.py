"""A closing marker alone proves nothing, since a gateway adds one when its upstream dies."""

import json
import random

import pytest

import turnwire as tw
from tests.dialects import anthropic_frames as anthropic
from tests.dialects import chat_frames as chat
from tests.dialects import gemini_frames as gemini
from tests.dialects import responses_frames as responses
from tests.helpers import DONE, frame, only, run, typed
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, Nodexa, OpenAIChat, OpenAIResponses

MARKERS = {
    OpenAIChat: DONE,
    Anthropic: typed("message_stop"),
    OpenAIResponses: responses.completed(),
    Nodexa: responses.completed(),
    Gemini: DONE,
}
USAGE = frame(None, {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 1}})


def requests_of(turn):
    return [(call.id, call.name, call.arguments) for call in turn.tool_calls]


@pytest.mark.parametrize("kind", MARKERS)
@pytest.mark.parametrize("seed", range(12))
def test_no_cut_followed_by_the_closing_marker_passes_for_whole(kind, seed):
    rng, dialect = random.Random(seed), kind()
    values = [{"path": "/tmp/a b", "n": 1234}, {}, [1, [2]], "some text", 12345678901]
    choices = ["", *map(json.dumps, values[:2] if kind is Gemini else values)]  # Objects only.
    wire = testing.stream(
        dialect,
        "The dose is 125 mg." * rng.randrange(2),
        reasoning="Let me see." * rng.randrange(2),
        tool_calls=[tw.ToolCall(name="f", arguments=rng.choice(choices)) for _ in range(seed % 4)],
        usage=rng.choice([None, tw.Usage(9, 4)]),
    )
    whole, frames = tw.parse(wire, dialect), testing.rechunk(wire)
    assert len(whole.tool_calls) == seed % 4
    for count in range(len(frames)):
        _, turn = testing.read(dialect, [*frames[:count], MARKERS[kind]])
        assert set(requests_of(turn)) <= set(requests_of(whole))
        if kind in (OpenAIChat, Anthropic, Gemini) and turn.status in (
            "completed",
            "requires_action",
        ):
            assert turn.parts == whole.parts


@pytest.mark.parametrize("marker", [DONE, gemini.finish(), gemini.finish() + DONE])
def test_no_cut_in_streamed_arguments_leaves_a_call_to_run(marker):
    parts = [gemini.call("rm", willContinue=True), gemini.piece("$.n", 1), gemini.piece("$.p", "/")]
    for count in range(1, 4):
        _, turn = run(Gemini(), *map(gemini.chunk, parts[:count]), marker)
        assert (turn.status, turn.parts[0].complete) == (
            "interrupted" if marker == DONE else "incomplete",
            False,
        )


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ('{"n":1}', "requires_action"),
        ("", "incomplete"),
        ("12", "incomplete"),
        ("{'n'}", "incomplete"),
    ],
)
def test_a_call_that_was_never_closed_needs_a_whole_json_value(arguments, status):
    item = responses.added(responses.call("a", arguments))
    assert (
        run(OpenAIResponses(), responses.CREATED, item, responses.completed())[1].status == status
    )
    assert run(OpenAIChat(), chat.piece(0, "a", "f", arguments), USAGE, DONE)[1].status == status


@pytest.mark.parametrize(
    "item", [{"type": "shell_call", "call_id": "s"}, {"type": "mcp_approval_request", "id": "m"}]
)
def test_a_request_to_the_client_that_was_never_finished_is_not_asked(item):
    _, turn = run(
        OpenAIResponses(), responses.CREATED, responses.added(item), responses.completed()
    )
    assert (turn.status, turn.actions) == ("incomplete", [])


@pytest.mark.parametrize(
    ("dialect", "frames"),
    [
        (OpenAIChat(), [chat.chunk(content="Hi"), chat.finish("tool_calls"), DONE]),
        (Anthropic(), [anthropic.START, anthropic.ending("tool_use")]),
        (Nodexa(), [responses.CREATED, responses.completed(status="requires_action")]),
    ],
)
def test_a_promised_call_that_never_came_makes_the_turn_incomplete(dialect, frames):
    assert run(dialect, *frames)[1].status == "incomplete"


@pytest.mark.parametrize(
    ("frames", "status"),
    [
        ([chat.chunk(content="Hi"), USAGE], "completed"),
        ([USAGE, chat.chunk(content="Hi")], "incomplete"),
        ([chat.chunk(content="Hi"), chat.chunk({"index": 1}, content="Ho"), USAGE], "incomplete"),
    ],
)
def test_usage_after_the_last_content_stands_in_for_a_reason(frames, status):
    _, turn = run(OpenAIChat(), *frames, DONE)
    assert (turn.status, len(turn.deviations)) == (status, status == "incomplete")


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ('{}{"n":1}', '{"n":1}'),
        ('{"n":1} {"n": 1}""', '{"n":1}'),
        ("{}{}", "{}"),
        ('{"n":1}{"n":2}', None),
        ('{"n":1}{"n":', None),
    ],
)
def test_several_values_in_a_row_are_corrected_to_one_or_not_runnable(arguments, result):
    block = [
        anthropic.start(0, anthropic.TOOL),
        anthropic.delta(0, "input_json", partial_json=arguments),
        anthropic.stop(0),
    ]
    item = responses.done(responses.call("a", arguments))
    for events, turn in (
        run(OpenAIChat(), chat.piece(0, "a", "f", arguments), chat.finish(), DONE),
        run(Anthropic(), anthropic.START, *block, anthropic.ending("tool_use")),
        run(Nodexa(), responses.CREATED, item, responses.completed(responses.call("a", arguments))),
    ):
        offered = [end.part.arguments for end in only(events, tw.PartEnded) if end.part.complete]
        assert offered == [call.arguments for call in turn.tool_calls] == [result] * bool(result)


def test_a_corrected_call_keeps_its_place():
    turn = chat.whole(chat.piece(0, "a", "f", "{}[1]"), chat.piece(1, "b", "g", "[2]"))
    assert requests_of(turn) == [("a", "f", "[1]"), ("b", "g", "[2]")]
