import pytest

import turnwire as tw
from tests.dialects.browser_frames import of_type, relayed, types, written
from tests.writer.scripts import END, END_WITH_CALLS, START, whole, write
from turnwire.dialects import VercelUI

FAILED = tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError("Busy", code="busy", retryable=True))


def test_a_plain_answer():
    ending = tw.TurnEnded(tw.TurnStatus.COMPLETED, "stop", tw.Usage(3, 2))
    wire, writer = write(VercelUI(), START, *whole(0, tw.Text, "Hi"), ending)
    assert wire.decode().split("\n\n") == [
        'data: {"type":"start","messageMetadata":{"finishReason":null,"incompleteReason":null,'
        '"usage":null,"error":null,"id":"t1","model":"m","status":"streaming"}}',
        'data: {"type":"start-step"}',
        'data: {"type":"text-start","id":"0"}',
        'data: {"type":"text-delta","id":"0","delta":"Hi"}',
        'data: {"type":"text-end","id":"0"}',
        'data: {"type":"finish-step"}',
        'data: {"type":"finish","finishReason":"stop","messageMetadata":{"id":"t1","model":"m",'
        '"status":"completed","finishReason":"stop",'
        '"usage":{"inputTokens":3,"outputTokens":2,"totalTokens":5}}}',
        "data: [DONE]",
        "",
    ]
    assert writer.headers["x-vercel-ai-ui-message-stream"] == "v1"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("nodexa/calls", "tool-calls"),
        ("nodexa/oauth", "other"),
        ("anthropic/token-limit", "length"),
        ("gemini/filtered", "content-filter"),
    ],
)
def test_the_finish_reason(name, reason):
    assert relayed(VercelUI(), name)[-1]["finishReason"] == reason


def test_a_cancelled_turn_is_aborted():
    metadata, abort = relayed(VercelUI(), "niucore/cancelled")[-2:]
    assert (metadata["messageMetadata"]["status"], abort) == ("cancelled", {"type": "abort"})


def test_a_failure_ends_every_part_and_then_says_why():
    opened = [tw.PartStarted(0, tw.Reasoning("Hm")), *whole(1, tw.ToolCall, "c", "f", "{}")]
    chunks = written(VercelUI(), START, *opened, FAILED)
    assert types(chunks)[-4:] == ["reasoning-end", "tool-input-error", "message-metadata", "error"]
    error = {"message": "Busy", "code": "busy", "retryable": True}
    assert (chunks[-2]["messageMetadata"]["error"], chunks[-1]["errorText"]) == (error, "Busy")


def test_calls_are_triggered_only_by_the_ending():
    calls = [
        *whole(0, tw.ToolCall, "a", "add", '{"n": 1}', namespace="math"),
        *whole(1, tw.ToolCall, "b", "now"),
        *whole(2, tw.ToolCall, "c", "sql", "select 1", freeform=True),
    ]
    before = written(VercelUI(), START, *calls)
    assert "tool-input-available" not in types(before)
    assert of_type(before, "tool-input-start")[2]["inputEncoding"] == "text"
    triggers = of_type(written(VercelUI(), START, *calls, END_WITH_CALLS), "tool-input-available")
    assert [chunk["input"] for chunk in triggers] == [{"n": 1}, {}, "select 1"]
    assert triggers[0]["toolMetadata"] == {"namespace": "math"}


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        ("{}", tw.TurnEnded(tw.TurnStatus.INCOMPLETE)),
        ("{}", tw.TurnEnded(tw.TurnStatus.CANCELLED)),
        ("{oops}", END_WITH_CALLS),
        ('{"a": [{"__proto__": {}}]}', END_WITH_CALLS),
        ('{"constructor": {"prototype": {}}}', END_WITH_CALLS),
    ],
)
def test_a_call_that_cannot_be_run_gets_an_error(arguments, ending):
    chunks = written(VercelUI(), START, *whole(0, tw.ToolCall, "c", "f", arguments), ending)
    assert "tool-input-available" not in types(chunks)
    assert [chunk["input"] for chunk in of_type(chunks, "tool-input-error")] == [arguments]


def test_a_call_that_gets_another_id_is_sent_again():
    late = tw.PartEnded(0, tw.ToolCall("late", "f", "{}", complete=True))
    chunks = written(VercelUI(), START, tw.PartStarted(0, tw.ToolCall(None, "f", "{}")), late, END)
    after = chunks[types(chunks).index("reset-step") + 1 :]
    assert [chunk.get("toolCallId") for chunk in after] == ["late"] * 3 + [None] * 2


def test_a_search_shows_its_query_before_its_outcome():
    chunks = relayed(VercelUI(), "nodexa/server-calls")
    search = [chunk for chunk in chunks if chunk.get("toolCallId") == "ws_1"]
    assert all(chunk["providerExecuted"] for chunk in search)
    assert (search[1]["input"], search[1]["toolMetadata"]["status"]) == (
        {"query": "tides"},
        "searching",
    )
    assert search[-1]["output"]["resultsCount"] == 3


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"status": "failed", "error": "Not found"}, "Not found"),
        ({"status": "failed"}, "The call failed."),
        ({"status": "in_progress"}, "The turn ended before this call did."),
    ],
)
def test_a_server_call_that_does_not_succeed(fields, words):
    call = whole(0, tw.ServerToolCall, "code", arguments="1/0", **fields)
    chunks = written(VercelUI(), START, *call, END)
    assert [chunk["input"] for chunk in of_type(chunks, "tool-input-available")] == ["1/0"]
    assert [chunk["errorText"] for chunk in of_type(chunks, "tool-output-error")] == [words]


def test_a_retraction_resets_the_step_and_sends_what_stands():
    action = tw.ActionRequired(tw.Elicitation(id="a"))
    parts = [tw.PartStarted(0, tw.Text("Kept")), *whole(1, tw.Text, "Void")]
    retraction = tw.Retracted((1,), "Kept", "replaced")
    chunks = written(VercelUI(), START, action, *parts, retraction, tw.TextDelta(0, "!"))
    assert [(chunk["type"], chunk.get("id"), chunk.get("delta")) for chunk in chunks[-5:]] == [
        ("reset-step", None, None),
        ("data-action", "a", None),
        ("text-start", "0", None),
        ("text-delta", "0", "Kept"),
        ("text-delta", "0", "!"),
    ]
