import pytest

import turnwire as tw
from tests.dialects.test_openai_responses import strictly
from tests.helpers import names, only, run
from turnwire.dialects import OpenAIResponses

from .responses_frames import added, arguments, call, completed, done, event  # fmt: skip

SHELL = {"type": "shell_call", "id": "sh", "call_id": "s1", "status": "completed"}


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


@pytest.mark.parametrize(
    ("final", "ids"), [(call("new", "[1]"), ["c"]), (call("new", "[2]"), ["c", "new"])]
)
def test_a_new_call_id_in_the_final_output_is_a_new_call_only_if_it_asks_for_something_else(
    final, ids
):
    _, turn = run(OpenAIResponses(), done(call("c", "[1]")), completed(final))
    assert [each.id for each in turn.tool_calls] == ids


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


def test_a_call_added_again_after_it_was_done_changes_nothing():
    _, turn = run(OpenAIResponses(), done(call("c", "[1]")), added(call("c")), completed())
    assert (turn.tool_calls[0].input, turn.deviations) == (
        [1],
        ["an item was added after it was done"],
    )


def test_a_call_id_outranks_a_shifted_index():
    a, b = call("a", id="1"), call("b", id="2")
    _, turn = strictly(added(a, 0), added(b, 1), done(a, 1), done(b, 2), completed(a, b, b))
    assert [each.id for each in turn.tool_calls] == ["a", "b"]


def test_a_final_output_that_respells_a_call_does_not_double_it():
    _, turn = run(OpenAIResponses(), done(call("c", "[1,2]")), completed(call("new", "[1, 2]")))
    assert [each.id for each in turn.tool_calls] == ["c"]


def test_a_final_call_to_another_tool_is_another_call():
    _, turn = strictly(done(call("a", "{}")), completed(call("b", "{}", "other")))
    assert [each.name for each in turn.tool_calls] == ["f", "other"]


@pytest.mark.parametrize("streamed", [0, 1, 2])
def test_a_call_whose_output_is_in_the_same_response_was_run_by_the_server(streamed):
    items = [call("a", "[1]"), {"type": "function_call_output", "call_id": "a", "output": "ok"}]
    events, turn = strictly(*map(done, items[:streamed]), completed(*items))
    assert (turn.status, turn.server_calls) == (
        "completed",
        [tw.ServerToolCall("function", "a", "f", "[1]", "completed", output="ok", complete=True)],
    )
    assert [each.reason for each in only(events, tw.Retracted)] == ["answered"] * bool(streamed)


def test_raw_names_a_call_that_had_no_item_event():
    named = event("function_call_arguments.done", call_id="a", name="f", arguments="{}")
    assert strictly(named, completed())[1].raw["output"] == [call("a", "{}")]
