import pytest

import turnwire as tw
from tests.dialects.test_nodexa import mcp, named, status, strictly
from tests.helpers import names, only, run
from turnwire.dialects import Nodexa

from .responses_frames import (
    CREATED,
    added,
    arguments,
    call,
    completed,
    done,
    event,
    message,
    text,
)  # fmt: skip


@pytest.mark.parametrize("announcement", [[], [added(call("c1", name="tempo"))]])
def test_the_function_call_sequence(announcement):
    whole = '{"city": "Lima"}'
    events, turn = strictly(
        *announcement,
        arguments('{"city": '),
        named("c1", whole, "tempo"),
        completed(call("c1", whole, "tempo"), status="requires_action"),
    )
    assert turn.tool_calls == [tw.ToolCall("c1", "tempo", whole, complete=True)]
    assert (turn.status, turn.tool_calls[0].input) == ("requires_action", {"city": "Lima"})
    assert names(events).count("PartEnded") == 1


def test_a_call_keeps_its_native_item_when_none_was_sent():
    _, turn = strictly(named("c1", "{}"), completed())
    assert turn.tool_calls[0].raw == call("c1", "{}")


def test_final_arguments_win_over_the_deltas():
    events, turn = strictly(
        arguments('{"a": 2'), named("c1", '{"a": 1}'), named("c2", ""), completed()
    )
    assert only(events, tw.Retracted) == [tw.Retracted((0,), "", "corrected")]
    assert [(each.id, each.input) for each in turn.tool_calls] == [("c1", {"a": 1}), ("c2", {})]


@pytest.mark.parametrize(
    "later", [named("c1", "[2]"), done(call("c1", "[2]")), done(call("c1", "[1]", "g"))]
)
def test_an_ended_call_is_final(later):
    events, turn = run(Nodexa(), CREATED, named("c1", "[1]"), later, completed())
    assert turn.tool_calls == [tw.ToolCall("c1", "f", "[1]", complete=True)]
    assert turn.deviations == ["a later payload differs from the ended ToolCall"]
    assert names(events).count("PartEnded") == 1


@pytest.mark.parametrize("frames", [[arguments("{}")], [named("c1", '{"a": "}')]])
def test_a_nameless_or_cut_call_is_not_runnable(frames):
    _, turn = strictly(*frames, completed(status="requires_action"))
    assert (turn.status, turn.tool_calls) == ("incomplete", [])


def test_the_mcp_lifecycle():
    events, turn = strictly(
        added(mcp(), 1),
        event("mcp_call.in_progress", item_id="mcp_1", output_index=1),
        event("mcp_call.completed", item_id="mcp_1", output_index=1),
        event("mcp_call.in_progress", item_id="mcp_1", output_index=1),
        done(mcp(status="completed"), 1),
        completed(mcp(status="completed")),
    )
    assert names(events) == [
        "PartStarted", "ArgumentsDelta", "Heartbeat", "PartUpdated", "Heartbeat", "PartEnded",
    ]  # fmt: skip
    specialist = {"server_label": "Ana", "specialist_id": "s1", "specialist_name": "Ana"}
    assert turn.parts == [
        tw.ServerToolCall("mcp", "mcp_1", "tides", "{}", "completed", **specialist, complete=True)
    ]
    assert (turn.status, turn.tool_calls) == ("completed", [])


def test_parallel_mcp_calls_share_an_index_and_a_failure_is_not_fatal():
    _, turn = strictly(
        added(mcp("a"), 1),
        added(mcp("b"), 1),
        event("mcp_call.failed", item_id="a", output_index=1, error="HTTP 404"),
        done(mcp("c", "completed"), 1),
        completed(mcp("d", "completed")),
    )
    assert [(each.id, each.status, each.error) for each in turn.server_calls] == [
        ("a", "failed", "HTTP 404"),
        ("b", "in_progress", None),
        ("c", "completed", None),
        ("d", "completed", None),
    ]
    assert turn.status == "completed"


def test_status_codes_add_up_tools_and_create_no_parts():
    events, turn = strictly(
        status("tool_calling", tools=["a", "a"]),
        status("tool_executing", toolName="a", tools=["no"]),
        status("generating"),
        event("status", status="older"),
        status("tool_calling", tools=["b"]),
        status("iteration_limit"),
        completed(),
    )
    assert [each.code for each in events[2:4]] == ["generating", "older"]
    assert (turn.tools_requested, turn.parts) == (["a", "a", "b"], [])
    assert (turn.status, turn.finish_reason) == ("completed", "iteration_limit")


def test_empty_final_arguments_win_over_deltas_that_belonged_to_another_call():
    _, turn = strictly(
        added(call("c1")),
        added(call("c2")),
        arguments("[1]"),
        named("c1", "[1]"),
        named("c2", ""),
        completed(),
    )
    assert [(each.id, each.input) for each in turn.tool_calls] == [("c1", [1]), ("c2", {})]


@pytest.mark.parametrize("item", [{"type": "function_call"}, call(None, "{}", id="fc_1")])
def test_an_item_with_no_call_id_is_the_call_that_just_ended(item):
    _, turn = strictly(named("c1", "{}"), done(item), completed())
    assert [each.id for each in turn.tool_calls] == ["c1"]


def test_an_mcp_call_added_again_or_reported_late_stays_one_and_keeps_its_status():
    _, turn = strictly(
        added(mcp(), 0),
        event("mcp_call.failed", item_id="mcp_1"),
        added(mcp(), 1),
        completed(mcp()),
    )
    assert [each.status for each in turn.server_calls] == ["failed"]


def test_a_call_with_no_call_id_is_a_deviation():
    _, turn = run(Nodexa(), CREATED, named(None, "{}"), completed())
    assert turn.deviations == ["a function call has no call_id to answer with"]


def test_a_streamed_call_that_a_completed_output_lacks_is_not_the_clients():
    frames = [named("c1", "{}"), text("Done")]
    assert names(strictly(*frames, completed(message("Done")))[1].parts) == ["Text"]
    assert len(strictly(*frames, completed())[1].tool_calls) == 1
    waiting = completed(message("Done"), status="requires_action")
    assert len(strictly(*frames, waiting)[1].tool_calls) == 1
