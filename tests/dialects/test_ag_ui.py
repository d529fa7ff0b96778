import pytest

import turnwire as tw
from tests.dialects.browser_frames import of_type, relayed, types, written
from tests.writer.scripts import END, END_WITH_CALLS, START, whole
from turnwire.dialects import AGUI

CALL = {"id": "old", "type": "function", "function": {"name": "f", "arguments": "{}"}}
HISTORY = [
    {"id": "u1", "role": "user", "content": "Hi"},
    {"id": "a1", "role": "assistant", "toolCalls": [CALL]},
]
REQUEST = {"threadId": "thread", "runId": "run", "messages": HISTORY}
RETRACTION = [*whole(0, tw.Reasoning, "Void"), tw.Retracted((0,), "", "replaced")]


def test_a_plain_answer():
    ending = tw.TurnEnded(tw.TurnStatus.COMPLETED, usage=tw.Usage(3, 2, 9))
    events = written(AGUI(REQUEST), START, *whole(0, tw.Text, "Hi"), ending)
    run, message = {"threadId": "thread", "runId": "run"}, {"messageId": events[1]["messageId"]}
    turn = {"id": "t1", "model": "m"}
    assert events == [
        {"type": "RUN_STARTED", **run, "protocolVersion": "1.0", "metadata": turn},
        {"type": "TEXT_MESSAGE_START", **message, "role": "assistant"},
        {"type": "TEXT_MESSAGE_CONTENT", **message, "delta": "Hi"},
        {"type": "TEXT_MESSAGE_END", **message},
        {
            "type": "RUN_FINISHED",
            **run,
            "outcome": {"type": "success"},
            "result": turn | {"status": "completed"},
            "metadata": turn | {"status": "completed"},
            "usage": [{"model": "m", "inputTokens": 3, "outputTokens": 2, "totalTokens": 5}],
        },
    ]


def test_without_a_request_the_thread_is_the_conversation():
    started = relayed(AGUI(), "niucore/steps")[0]
    assert (started["threadId"], started["runId"][:4]) == ("chat-1", "run_")


@pytest.mark.parametrize(
    ("request_body", "error", "words"),
    [
        (b"{}", TypeError, "parsed JSON body, not bytes"),
        ({"threadId": 1}, ValueError, "threadId"),
        ({"runId": []}, ValueError, "runId"),
        ({"messages": "Hi"}, ValueError, "messages"),
        ({"messages": ["Hi"]}, ValueError, "messages"),
    ],
)
def test_a_bad_request_is_refused_at_once(request_body, error, words):
    with pytest.raises(error, match=words):
        AGUI(request_body)


def test_what_a_server_adds_to_the_request_later_stays_private():
    request = {"threadId": "thread", "messages": list(HISTORY)}
    dialect = AGUI(request)
    request["messages"].insert(0, {"id": "s", "role": "system", "content": "Secret"})
    [snapshot] = of_type(written(dialect, START, *RETRACTION), "MESSAGES_SNAPSHOT")
    assert snapshot["messages"] == HISTORY
    assert repr(dialect) == "AGUI(threadId='thread', runId=None)"


def test_message_ids_differ_between_runs_even_if_the_upstreams_ids_do_not():
    requests = [REQUEST, REQUEST | {"runId": "next"}, REQUEST | {"messages": []}]
    runs = [written(AGUI(request), START, *whole(0, tw.Text, "Hi")) for request in requests]
    assert len({events[1]["messageId"] for events in runs}) == 3


def test_text_parts_in_a_row_are_one_message():
    parts = [*whole(0, tw.Text, "a"), *whole(1, tw.Text, "b"), *whole(2, tw.Reasoning, "c")]
    events = written(AGUI(), START, *parts, *whole(3, tw.Refusal, "d"), END)
    a, b, d = (event["messageId"] for event in of_type(events, "TEXT_MESSAGE_CONTENT"))
    assert a == b != d
    assert types(events)[4:10] == [
        "TEXT_MESSAGE_END",
        "REASONING_START",
        "REASONING_MESSAGE_START",
        "REASONING_MESSAGE_CONTENT",
        "REASONING_MESSAGE_END",
        "REASONING_END",
    ]


def test_calls_are_previewed_and_join_the_text_at_the_ending():
    parts = [
        *whole(0, tw.Text, "So"),
        *whole(1, tw.ToolCall, "a", "add", '{"n": 1}', namespace="math"),
        *whole(2, tw.ToolCall, "old", "now"),
    ]
    before = written(AGUI(REQUEST), START, *parts)
    assert "TOOL_CALL_START" not in types(before)
    preview = {"toolCallId": "a", "toolCallName": "add", "delta": '{"n": 1}'}
    assert of_type(before, "CUSTOM")[1]["value"] == preview

    events = written(AGUI(REQUEST), START, *parts, END_WITH_CALLS)
    add, now = of_type(events, "TOOL_CALL_START")
    assert add["parentMessageId"] == now["parentMessageId"] == events[1]["messageId"]
    assert add["metadata"] == {"namespace": "math"}
    assert [event["delta"] for event in of_type(events, "TOOL_CALL_ARGS")] == ['{"n": 1}', "{}"]
    assert events[-1]["outcome"]["pendingToolCallIds"] == ["a", now["toolCallId"]]
    assert now["toolCallId"] != "old"  # The client would overwrite the call in its history.


@pytest.mark.parametrize(
    "name", ["openai_responses/cut-call", "nodexa/error", "nodexa/regenerated"]
)
def test_a_call_that_is_not_runnable_never_starts(name):
    names = {event["toolCallName"] for event in of_type(relayed(AGUI(), name), "TOOL_CALL_START")}
    assert names <= {"tides", "web_search"}


@pytest.mark.parametrize(
    "event",
    [
        tw.Retracted((0,), "", "replaced"),
        tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError("Busy")),
        tw.TurnEnded(tw.TurnStatus.CANCELLED),
        END_WITH_CALLS,
    ],
)
def test_a_page_is_told_when_to_drop_a_preview(event):
    events = written(AGUI(), START, *whole(0, tw.ToolCall, "a", "add", "{}"), event)
    last = of_type(events, "CUSTOM")[-1]
    assert (last["name"], last["value"]) == ("call-preview-end", {"toolCallId": "a"})


def test_a_search_shows_its_query_and_gets_a_result():
    events = relayed(AGUI(), "nodexa/server-calls")
    progress = {"toolCallId": "ws_1", "kind": "web_search", "status": "searching", "query": "tides"}
    assert progress in [event["value"] for event in of_type(events, "CUSTOM")]
    _, arguments, end, result = (event for event in events if event.get("toolCallId") == "ws_1")
    assert (arguments["delta"], end["type"]) == ('{"query":"tides"}', "TOOL_CALL_END")
    assert '"resultsCount":3' in result["content"]


def test_a_retraction_replaces_each_message_and_then_restores_the_history():
    running = tw.PartStarted(1, tw.ServerToolCall("mcp", "m", status="in_progress"))
    events = written(AGUI(REQUEST), START, *RETRACTION[:2], running, RETRACTION[2])
    *replaced, snapshot, again = events[-5:]
    assert [event["activityType"] for event in replaced] == ["retracted"] * 3
    assert replaced[0]["messageId"] == events[1]["messageId"]
    assert (snapshot["type"], snapshot["messages"]) == ("MESSAGES_SNAPSHOT", HISTORY)
    assert (again["type"], again["toolCallId"]) == ("TOOL_CALL_START", "m")


@pytest.mark.parametrize("request_body", [None, {"messages": [{"content": "x" * 10 * 2**20}]}])
def test_no_snapshot_is_sent_if_the_history_is_unknown_or_too_long(request_body):
    assert written(AGUI(request_body), START, *RETRACTION)[-1]["activityType"] == "retracted"


def test_steps_start_and_finish_by_name():
    def steps(*pairs):
        return tw.StepsUpdated(tuple(tw.Step(key, status=status) for key, status in pairs))

    events = written(
        AGUI(),
        START,
        steps(("a", "running")),
        steps(("a", "completed"), ("a", "running"), ("b", "failed")),
        steps(("a", "running")),
        END,
    )
    changes = [f"{each['type'][5:]} {each['stepName']}" for each in events if "stepName" in each]
    assert changes == [
        "STARTED a",
        "FINISHED a",
        "STARTED a (2)",
        "STARTED b",
        "FINISHED b",
        "FINISHED a (2)",
        "STARTED a",
        "FINISHED a",
    ]


def test_the_outcome():
    assert relayed(AGUI(), "niucore/cancelled")[-1]["outcome"] == {"type": "cancelled"}
    assert relayed(AGUI(), "niucore/actions")[-1]["outcome"] == {"type": "success"}
    assert (
        relayed(AGUI(), "anthropic/token-limit")[-1]["result"]["incompleteReason"] == "token_limit"
    )
    [interrupt] = relayed(AGUI(), "nodexa/oauth")[-1]["outcome"]["interrupts"]
    assert (interrupt["id"], interrupt["reason"]) == ("p1", "oauth_required")


def test_a_failure_has_its_code_and_advice():
    error = relayed(AGUI(), "niucore/error")[-1]
    assert (error["type"], error["message"], error["code"]) == ("RUN_ERROR", "Late", "turn_timeout")
    assert error["metadata"]["error"]["advice"] == "inspect_messages"
