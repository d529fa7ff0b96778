import pytest

import turnwire as tw
from tests.helpers import frame, names, only, run, typed
from turnwire.dialects import OpenAIResponses

from .responses_frames import (
    CREATED,
    added,
    arguments,
    call,
    completed,
    done,
    event,
    message,
    reasoning,
    text,
    thought,
)  # fmt: skip

AT = {"item_id": "m", "output_index": 0, "content_index": 0}
SHELL = {"type": "shell_call", "id": "sh", "call_id": "s1", "status": "completed"}


def strictly(*frames):
    return run(OpenAIResponses(), CREATED, *frames, strict=True)


def test_a_message_reports_its_citations_and_phase_when_it_ends():
    part = {"type": "output_text", "text": "Hi", "annotations": [{"url": "u"}]}
    item = {"type": "message", "id": "m", "phase": "final_answer", "content": [part]}
    events, turn = strictly(
        event("in_progress", response={}),
        added(message(id="m"), 0),
        event("content_part.added", part=part | {"text": "", "annotations": []}, **AT),
        text("Hi", **AT),
        event("output_text.annotation.added", annotation={"url": "u"}, **AT),
        event("output_text.done", text="Hi", **AT),
        event("content_part.done", part=part, **AT),
        done(item, 0),
        completed(item, conversation={"id": "conv"}, metadata={"k": "v"}),
    )
    assert names(events) == ["TurnStarted", "PartStarted", "TextDelta", "PartEnded", "TurnEnded"]
    assert events[3].part == tw.Text("Hi", ({"url": "u"},), "final_answer", complete=True)
    assert (turn.conversation_id, turn.metadata) == ("conv", {"k": "v"})


def test_late_citations_are_reported_without_restating_them_endlessly():
    late = [event("output_text.annotation.added", annotation={"n": n}, **AT) for n in range(100)]
    events, turn = strictly(done(message("Hi", id="m"), 0), *late, completed())
    updates = only(events, tw.PartUpdated)
    assert [len(update.part.citations) for update in updates] == [*range(1, 33), 100]
    assert len(turn.parts[0].citations) == 100


def test_refusals_are_not_text():
    refusal = {"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "No."}]}
    streamed = [
        event("content_part.added", part={"type": "refusal", "refusal": ""}, **AT),
        event("refusal.delta", delta="N", **AT),
        event("refusal.done", refusal="No.", **AT),
    ]
    for frames in (streamed, [*streamed, done(refusal, 0)], [done(refusal, 0)], []):
        _, turn = strictly(*frames, completed(refusal))
        assert (turn.parts, turn.text) == ([tw.Refusal("No.", complete=True)], "")


def test_each_summary_is_a_part_with_its_items_final_signature():
    place = {"item_id": "r", "output_index": 0}
    final = reasoning("One", "Two", id="r", encrypted_content="final")
    _, turn = strictly(
        added(reasoning(id="r"), 0),
        thought("One", summary_index=0, **place),
        event("reasoning_summary_text.done", text="One", **place),
        thought("Two", summary_index=1, **place),
        done(final | {"encrypted_content": "early"}, 0),
        completed(final),
    )
    parts = [tw.Reasoning(text, "final", complete=True) for text in ("One", "Two")]
    assert turn.parts == strictly(completed(final))[1].parts == parts
    assert turn.raw["output"] == [turn.parts[0].raw] == [final]


def test_reasoning_text_may_come_before_its_summary():
    item = reasoning("B", content=[{"type": "reasoning_text", "text": "A"}])
    events, turn = strictly(event("reasoning_text.delta", delta="A"), done(item), completed())
    assert (turn.reasoning, only(events, tw.Retracted)) == ("AB", [])


def test_interleaved_calls_end_at_their_items_and_answer_to_call_id():
    a, b = call("call_a", id="a", namespace="crm"), call("call_b", id="b")
    events, turn = strictly(
        *[added(a, 0), added(b, 1)],
        *[
            arguments("[2]", item_id="b", output_index=1),
            arguments("[1", item_id="a", output_index=0),
        ],
        event("function_call_arguments.done", arguments="[1]", item_id="a", output_index=0),
        *[done(b | {"arguments": "[2]"}, 1), done(a | {"arguments": "[1]"}, 0), completed()],
    )
    assert [each.index for each in only(events, tw.PartEnded)] == [1, 0]
    assert [(c.id, c.namespace, c.input) for c in turn.tool_calls] == [
        ("call_a", "crm", [1]),
        ("call_b", None, [2]),
    ]
    assert [item["arguments"] for item in turn.raw["output"]] == ["[1]", "[2]"]


def test_a_custom_tool_takes_free_text():
    item = {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": ""}
    frames = [added(item), event("custom_tool_call_input.delta", delta='"{')]
    assert strictly(*frames, completed())[1].status == "incomplete"
    _, turn = strictly(*frames, event("custom_tool_call_input.done", input='"{'), completed())
    assert turn.tool_calls[0].input == '"{'


GATEWAYS = {
    "rotating ids": [
        added(call("c", id="1"), 0),
        arguments("[1]", item_id="2", output_index=0),
        done(call("c", "[1]", id="3"), 0),
    ],
    "no added event": [
        arguments("[1]", item_id="1", output_index=5),
        event("function_call_arguments.done", name="f", arguments="[1]", item_id="1"),
        done(call("c", "[1]", id="1"), 5),
    ],
    "deltas counted from one": [
        added(call("c", id="1"), 0),
        arguments("[1]", item_id="1", output_index=1),
        done(call("c", "[1]"), 0),
    ],
    "other id and index": [
        added(call("c", id="1"), 0),
        arguments("[1]", item_id="2", output_index=1),
    ],
    "added twice": [added(call("c", id="1"), 0), added(call("c", id="1"), 0), arguments("[1]")],
    "added at another index": [added(call("c", id="1"), 0), added(call("c", id="1"), 1)],
    "added late": [arguments("[1"), added(call("c")), arguments("]")],
    "final output only": [],
}


@pytest.mark.parametrize("frames", GATEWAYS.values(), ids=GATEWAYS)
def test_a_call_is_announced_once_whatever_a_gateway_does(frames):
    events, turn = strictly(*frames, completed(call("c", "[1]", id="other")))
    assert turn.parts == [tw.ToolCall("c", "f", "[1]", complete=True)]
    assert names(events).count("PartStarted") == 1


def test_calls_that_share_an_item_id_and_index_stay_apart():
    _, turn = strictly(
        done(call("a", "[1]", id="x"), 0), done(call("b", "[2]", id="x"), 0), completed()
    )
    assert [each.id for each in turn.tool_calls] == ["a", "b"]


def test_unannounced_items_at_different_indexes_stay_apart():
    _, turn = strictly(
        text("A", output_index=1), text("B", output_index=2), text("a", output_index=1), completed()
    )
    assert [part.text for part in turn.parts] == ["Aa", "B"]


@pytest.mark.parametrize(
    ("final", "ids"), [(call("new", "[1]"), ["c"]), (call("new", "[2]"), ["c", "new"])]
)
def test_a_new_call_id_in_the_final_output_is_a_new_call_only_if_it_asks_for_something_else(
    final, ids
):
    _, turn = run(OpenAIResponses(), done(call("c", "[1]")), completed(final))
    assert [each.id for each in turn.tool_calls] == ids


def test_a_resumed_stream_needs_no_created_and_gets_its_whole_text():
    _, turn = run(
        OpenAIResponses(),
        text("end", **AT),
        done(message("The end", id="m"), 0),
        completed(),
        strict=True,
    )
    assert (turn.text, turn.id) == ("The end", "resp_1")


def test_correcting_an_earlier_message_keeps_the_order_of_the_text():
    _, turn = strictly(
        text("x", output_index=0), text("B", output_index=1), done(message("A"), 0), completed()
    )
    assert turn.text == "AB"


@pytest.mark.parametrize(
    ("second", "answer"), [(message("A"), "A"), (message("B"), "AB"), (message("B", id="m"), "A")]
)
def test_a_second_done_message_at_one_index_is_new_only_if_nothing_marks_it_as_a_repeat(
    second, answer
):
    assert strictly(done(message("A"), 0), done(second, 0), completed())[1].text == answer


def test_text_after_its_message_ended_is_kept():
    _, turn = run(OpenAIResponses(), done(message("A", id="m"), 0), text("B", **AT), completed())
    assert (turn.text, len(turn.deviations)) == ("AB", 1)


def test_arguments_after_their_call_ended_are_fatal():
    _, turn = run(
        OpenAIResponses(), done(call("c", "1", id="i")), arguments("2", item_id="i"), completed()
    )
    assert type(turn.error) is tw.MalformedStream


def test_hosted_calls_are_server_calls():
    code = {"type": "code_interpreter_call", "id": "ci", "code": ""}
    search = {"type": "tool_search_call", "id": "ts", "execution": "server", "arguments": {}}
    events, turn = strictly(
        added(code, 0),
        event("code_interpreter_call_code.delta", delta="1+1", item_id="ci"),
        event("code_interpreter_call.interpreting", item_id="ci"),
        done(code | {"code": "1+1", "status": "completed", "outputs": [2]}, 0),
        *[added(search, 1), done(search | {"arguments": {"q": 1}}, 1)],
        done({"type": "web_search_call", "id": "ws", "action": {"query": "q"}}, 2),
        done({"type": "mcp_call", "id": "mc", "error": {"message": "Down"}}, 3),
        completed(),
    )
    assert [(c.kind, c.arguments, c.output, c.query, c.error) for c in turn.server_calls] == [
        ("code_interpreter", "1+1", [2], None, None),
        ("tool_search", '{"q":1}', None, None, None),
        ("web_search", "", None, "q", None),
        ("mcp", "", None, None, "Down"),
    ]
    assert (turn.status, only(events, tw.Retracted)) == ("completed", [])


@pytest.mark.parametrize("announce", [added, done])
def test_an_mcp_approval_request_is_one_tool_approval(announce):
    item = {
        "type": "mcp_approval_request",
        "id": "ar",
        "name": "n",
        "server_label": "s",
        "arguments": "[1]",
    }
    for final in (completed(), completed(item)):
        _, turn = strictly(announce(item), final)
        [approval] = turn.actions
        assert (approval.id, approval.tools) == ("ar", (tw.ToolUse("ar", "n", "s", [1]),))
        assert turn.status == "requires_action"


@pytest.mark.parametrize(
    ("items", "kinds"),
    [
        ([SHELL], ["shell_call"]),
        ([SHELL, {"type": "shell_call_output", "call_id": "s1"}], []),
        ([SHELL | {"status": "incomplete"}], []),
        ([{"type": "novel_call", "call_id": "n", "execution": "client"}], ["novel_call"]),
        ([{"type": "novel_call", "call_id": "n"}], []),
    ],
)
def test_other_calls_are_actions_only_if_the_server_did_not_run_them(items, kinds):
    _, turn = strictly(*map(done, items), completed(*items))
    assert [action.kind for action in turn.pending_actions] == kinds
    assert [part.raw for part in turn.parts] == items


def test_a_limit_makes_the_turn_incomplete_and_its_calls_not_runnable():
    output = [call("a", "{}", status="completed"), call("b", ""), SHELL]
    response = {"incomplete_details": {"reason": "max_output_tokens"}, "output": output}
    _, turn = strictly(event("incomplete", response=response))
    assert (turn.status, turn.finish_reason) == ("incomplete", "max_output_tokens")
    assert ([part.complete for part in turn.parts[:2]], turn.tool_calls, turn.actions) == (
        [True, False],
        [],
        [],
    )


@pytest.mark.parametrize(
    "ending",
    [
        typed("error", code="busy", message="Later"),
        typed("error", error={"code": "busy", "message": "Later"}) + event("failed", response={}),
        event("failed", response={"error": {"code": "busy", "message": "Later"}}),
        completed(status="failed", error={"code": "busy", "message": "Later"}),
        frame(None, {"error": {"code": "busy", "message": "Later"}}),
    ],
)
def test_each_form_of_error_is_one_failure(ending):
    _, turn = strictly(text("So"), ending)
    assert (turn.status, turn.error.code, turn.error.message, turn.text) == (
        "failed",
        "busy",
        "Later",
        "So",
    )


def test_a_cut_stream_assembles_its_raw_response():
    opening = {"id": "r", "model": "m", "created_at": 5, "instructions": "long", "novel": 1}
    refusal = event("refusal.delta", delta="No", **AT)
    mcp = event("mcp_call_arguments.delta", delta="[", item_id="t")
    frames = [
        event("created", response=opening),
        thought("Hm"),
        text("Hi", **AT),
        refusal,
        mcp,
        arguments("{"),
    ]
    _, turn = run(OpenAIResponses(), *frames)
    content = [
        {"type": "output_text", "text": "Hi", "annotations": []},
        {"type": "refusal", "refusal": "No"},
    ]
    assert turn.raw == {
        "id": "r",
        "object": "response",
        "status": "in_progress",
        "model": "m",
        "created_at": 5,
        "novel": 1,
        "instructions": "long",
        "output": [
            reasoning("Hm"),
            {"type": "message", "id": "m", "role": "assistant", "content": content},
            {"type": "mcp_call", "id": "t", "arguments": "["},
            {"type": "function_call", "arguments": "{"},
        ],
    }


def test_what_has_no_class_is_passed_on():
    events, turn = run(
        OpenAIResponses(),
        event("content_part.added", part={"type": "audio"}),
        added({"id": "no type"}),
        *[
            added({"type": "chart", "id": "c"}),
            done({"type": "chart", "id": "c", "n": 2}),
            completed(),
        ],
    )
    assert len(only(events, tw.Unknown)) == 2
    assert turn.parts == [
        tw.OpaquePart("chart", raw={"type": "chart", "id": "c", "n": 2}, complete=True)
    ]


def test_a_call_added_again_after_it_was_done_changes_nothing():
    _, turn = run(OpenAIResponses(), done(call("c", "[1]")), added(call("c")), completed())
    assert (turn.tool_calls[0].input, turn.deviations) == (
        [1],
        ["an item was added after it was done"],
    )


def test_endless_empty_items_are_refused():
    _, turn = run(OpenAIResponses(), added(message()) * 9, limits=tw.Limits(max_parts=3))
    assert "max_parts" in turn.error.message


def test_content_may_be_a_plain_string():
    assert strictly(done({"type": "message", "content": "Hi"}), completed())[1].text == "Hi"


def test_a_call_id_outranks_a_shifted_index():
    a, b = call("a", id="1"), call("b", id="2")
    _, turn = strictly(added(a, 0), added(b, 1), done(a, 1), done(b, 2), completed(a, b, b))
    assert [each.id for each in turn.tool_calls] == ["a", "b"]


def test_a_final_output_that_respells_a_call_does_not_double_it():
    _, turn = run(OpenAIResponses(), done(call("c", "[1,2]")), completed(call("new", "[1, 2]")))
    assert [each.id for each in turn.tool_calls] == ["c"]


@pytest.mark.parametrize(
    "frames",
    [
        [
            added(message(id="m"), 0),
            text("a", **AT),
            added(message(id="m"), 0),
            text("b", **AT),
            done(message("ab", id="m"), 0),
        ],
        [text("ab", content_index=1), event("output_text.done", text="ab", content_index=0)],
        [text("a", content_index=0), text("b", content_index=1), done(message("ab"))],
        [done(message("ab", id="old"), 0), event("output_text.done", text="ab", **AT)],
    ],
)
def test_text_that_a_gateway_repeats_is_not_doubled(frames):
    assert strictly(*frames, completed())[1].text == "ab"


def test_reasoning_that_comes_only_whole_is_kept_once():
    _, turn = strictly(
        thought("O"),
        event("reasoning_summary_text.done", text="One"),
        event("reasoning_summary_part.done", part={"text": "One"}),
        event("content_part.done", part={"type": "reasoning_text", "text": "Two"}),
        completed(),
    )
    assert turn.reasoning == "OneTwo"
    twice = reasoning("One", content=[{"text": "One"}])
    assert strictly(thought("One"), done(twice), completed(twice))[1].reasoning == "One"


def test_queued_may_come_before_created():
    _, turn = run(
        OpenAIResponses(), event("queued", response={}), CREATED, completed(), strict=True
    )
    assert turn.status == "completed"


def test_a_final_call_to_another_tool_is_another_call():
    _, turn = strictly(done(call("a", "{}")), completed(call("b", "{}", "other")))
    assert [each.name for each in turn.tool_calls] == ["f", "other"]


def test_an_item_that_turns_out_to_be_hosted_keeps_its_latest_form():
    item = {"type": "tool_search_call", "id": "t", "arguments": {}}
    _, turn = strictly(added(item), done(item | {"execution": "server"}), completed())
    assert (turn.parts[0].raw["execution"], turn.status) == ("server", "completed")


@pytest.mark.parametrize("streamed", [0, 1, 2])
def test_a_call_whose_output_is_in_the_same_response_was_run_by_the_server(streamed):
    items = [call("a", "[1]"), {"type": "function_call_output", "call_id": "a", "output": "ok"}]
    events, turn = strictly(*map(done, items[:streamed]), completed(*items))
    assert (turn.status, turn.server_calls) == (
        "completed",
        [tw.ServerToolCall("function", "a", "f", "[1]", "completed", output="ok", complete=True)],
    )
    assert [each.reason for each in only(events, tw.Retracted)] == ["answered"] * bool(streamed)


@pytest.mark.parametrize("status", ["completed", "incomplete", "failed"])
def test_done_is_read_by_its_status_and_keepalive_is_a_heartbeat(status):
    events, turn = strictly(typed("keepalive"), event("done", response={"status": status}))
    assert (turn.status, names(events)[1]) == (status, "Heartbeat")


def test_raw_names_a_call_that_had_no_item_event():
    named = event("function_call_arguments.done", call_id="a", name="f", arguments="{}")
    assert strictly(named, completed())[1].raw["output"] == [call("a", "{}")]


def test_a_searchs_query_can_be_in_a_list():
    search = {"type": "web_search_call", "id": "s", "action": {"queries": ["tides", "moon"]}}
    assert strictly(done(search), completed())[1].server_calls[0].query == "tides"


def test_a_message_added_again_and_again_restates_nothing():
    frames = [
        added(message(id="m", phase=str(n))) + text("a", item_id="m", content_index=n)
        for n in range(50)
    ]
    events, turn = strictly(*frames, completed())
    assert (turn.text, len(only(events, tw.PartUpdated)) < 3) == ("a" * 50, True)
