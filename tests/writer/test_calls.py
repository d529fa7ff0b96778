"""A client is told to run a call only by the ending, only once, and only if it should."""

import pytest

import turnwire as tw
from tests.dialects import gemini_frames as gemini
from tests.writer.scripts import END_WITH_CALLS, START, frames, payloads, relayed, whole, write
from turnwire.dialects import Anthropic, Gemini, Nodexa, OpenAIChat, OpenAIResponses

CALLS = [*whole(0, tw.ToolCall, "a", "pay", '{"n":1}'), *whole(1, tw.ToolCall, "b", "mail", "{}")]
OUT_OF_TOKENS = tw.TurnEnded(tw.TurnStatus.INCOMPLETE, None, None, tw.IncompleteReason.TOKEN_LIMIT)
UNFINISHED = tw.TurnEnded(tw.TurnStatus.INCOMPLETE, None, None, tw.IncompleteReason.UNFINISHED)
CUT = tw.TurnFailed(tw.TurnStatus.INTERRUPTED, tw.TruncatedStream("cut"))
# In Chat and Anthropic the finish reason says whether to run the calls, and no event of their own.
with_triggers = pytest.mark.parametrize(
    "dialect", [Nodexa(), OpenAIResponses(), Gemini()], ids=repr
)


def triggered(dialect, wire):
    """The id of the call in each frame on which a client of `dialect` runs one."""
    match dialect:
        case Nodexa():
            name = "response.function_call_arguments.done"
            return [payload["call_id"] for event, payload in frames(wire) if event == name]
        case OpenAIResponses():
            name = "response.output_item.done"
            items = [payload["item"] for event, payload in frames(wire) if event == name]
            return [item["call_id"] for item in items if "call_id" in item]
    candidates = [each for payload in payloads(wire) for each in payload.get("candidates", ())]
    parts = [part for candidate in candidates for part in candidate["content"]["parts"]]
    return [part["functionCall"]["id"] for part in parts if "functionCall" in part]


@with_triggers
def test_each_call_is_triggered_once_by_the_ending(dialect):
    before, writer = write(dialect, START, *CALLS, *whole(2, tw.Text, "On it."))
    assert triggered(dialect, before) == []
    assert triggered(dialect, writer.write(END_WITH_CALLS)) == ["a", "b"]


@with_triggers
@pytest.mark.parametrize(
    "ending", [OUT_OF_TOKENS, UNFINISHED, tw.TurnEnded(tw.TurnStatus.CANCELLED), CUT]
)
def test_no_call_is_triggered_by_any_other_ending(dialect, ending):
    assert triggered(dialect, write(dialect, START, *CALLS, ending)[0]) == []


@pytest.mark.parametrize("dialect", [Nodexa(), Gemini()], ids=repr)
def test_a_call_that_is_told_again_is_triggered_once_and_keeps_its_id(dialect):
    again = [tw.Retracted((1,), "", "replaced"), *whole(2, tw.ToolCall, "b", "mail", '{"to":1}')]
    wire, _ = write(dialect, START, *CALLS, *again, END_WITH_CALLS)
    assert triggered(dialect, wire) == ["a", "b"]
    assert [call.input for call in tw.parse(wire, dialect).tool_calls] == [{"n": 1}, {"to": 1}]


def test_gemini_triggers_no_call_if_it_must_refuse_a_later_one():
    no_object = whole(2, tw.ToolCall, "c", "f", "[1]")
    wire, writer = write(Gemini(), START, *CALLS, *no_object, END_WITH_CALLS)
    assert (triggered(Gemini(), wire), writer.error.code) == ([], "cannot_express")


def test_nodexa_triggers_a_call_once_even_if_its_arguments_are_corrected():
    upstream = [
        gemini.chunk(gemini.call("pay", id="a", args={})),
        gemini.chunk(gemini.call("mail", id="b", willContinue=True)),
        *(gemini.chunk(gemini.piece(path, "x")) for path in ("$.to.name", "$.body", "$.to.host")),
        gemini.chunk(gemini.call()),
        gemini.finish(),
    ]
    assert triggered(Nodexa(), relayed(Gemini(), upstream, Nodexa())[0]) == ["a", "b"]


@pytest.mark.parametrize("dialect", [OpenAIChat(), OpenAIResponses(), Nodexa()], ids=repr)
@pytest.mark.parametrize("arguments", ["", " "])
def test_a_call_with_no_arguments_has_an_empty_object(dialect, arguments):
    wire, _ = write(dialect, START, *whole(0, tw.ToolCall, "c", "now", arguments), END_WITH_CALLS)
    assert tw.parse(wire, dialect, strict=True).tool_calls[0].arguments.strip() == "{}"


@pytest.mark.parametrize("dialect", [OpenAIChat(), OpenAIResponses()], ids=repr)
def test_a_free_form_call_with_no_text_stays_empty(dialect):
    wire, _ = write(dialect, START, *whole(0, tw.ToolCall, "c", "f", freeform=True), END_WITH_CALLS)
    assert tw.parse(wire, dialect, strict=True).tool_calls[0].input == ""


def test_anthropic_gives_a_cut_call_no_stop_when_another_block_follows():
    cut = tw.ToolCall("a", "pay", '{"n":')
    events = [tw.PartStarted(0, cut), tw.PartEnded(0, cut), *whole(1, tw.Text, "Hi"), OUT_OF_TOKENS]
    wire, _ = write(Anthropic(), START, *events)
    stops = [payload for name, payload in frames(wire) if name == "content_block_stop"]
    assert stops == [{"type": "content_block_stop", "index": 1}]


def test_responses_gives_a_reason_that_clients_know_if_it_lists_a_call_not_to_run():
    wire, _ = write(OpenAIResponses(), START, *CALLS, UNFINISHED)
    details = payloads(wire)[-1]["response"]["incomplete_details"]
    assert details == {"reason": "max_output_tokens", "cause": "unfinished"}
    assert tw.parse(wire, OpenAIResponses(), strict=True).incomplete_reason == "unfinished"
