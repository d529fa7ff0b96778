import json
from datetime import UTC, datetime

import pytest

import turnwire as tw
from tests.helpers import DONE, frame, names, only, run
from turnwire.dialects import Nodexa

from .responses_frames import (
    CREATED,
    added,
    call,
    completed,
    done,
    event,
    message,
    reasoning,
    text,
    thought,
)  # fmt: skip

SAID = [added(message()), text("Bom "), text("dia"), done(message("Bom dia"))]
SAID_EVENTS = ["PartStarted", "TextDelta", "TextDelta", "PartEnded"]
HANDOVER = {
    "type": "handover",
    "from_specialist": "Geral",
    "to_specialist": "Portos",
    "reason": "r",
}
OAUTH = {"type": "oauth_required", "plugin_id": "p1", "plugin_name": "Agenda", "provider_id": "g"}
OAUTH |= {"required_scopes": ["read", "write"], "auth_url": "https://example.com/?state=secret"}


def mcp(item_id="mcp_1", status="in_progress", **fields):
    item = {"type": "mcp_call", "id": item_id, "status": status, "server_label": "Ana"}
    item |= {"specialist_id": "s1", "specialist_name": "Ana", "name": "tides", "arguments": "{}"}
    return item | {"output": None, "error": None} | fields


def status(code, **metadata):
    return event(
        "status", code=code, message="Note", **({"metadata": metadata} if metadata else {})
    )


def named(call_id, json_text, name="f"):
    return event("function_call_arguments.done", name=name, call_id=call_id, arguments=json_text)


def strictly(*frames, **options):
    events, turn = run(Nodexa(), CREATED, *frames, DONE, strict=True, **options)
    return events[1:-1], turn


def test_the_plain_text_sequence():
    usage = {"input_tokens": 90, "input_tokens_details": {"cached_tokens": 80}, "total_tokens": 95}
    usage |= {"output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 0}}
    final = completed(
        message("Bom dia"), output_text="Bom dia", model="asst_1", usage=usage, created_at=86400
    )
    events, turn = strictly(b": heartbeat\n\n", *SAID, final)
    assert names(events) == ["Heartbeat", *SAID_EVENTS, "UsageUpdated"]
    assert (turn.status, turn.id, turn.model, turn.role) == (
        "completed",
        "resp_1",
        "asst_1",
        "assistant",
    )
    assert (turn.text, turn.created_at) == ("Bom dia", datetime(1970, 1, 2, tzinfo=UTC))
    assert turn.usage == tw.Usage(90, 5, 95, cached_tokens=80, reasoning_tokens=0)
    assert turn.parts[0].raw == turn.raw["output"][0] == message("Bom dia")


def test_the_web_search_sequence():
    events, turn = strictly(
        event("web_search_call.in_progress", call_id="ws_1"),
        event("web_search_call.searching", call_id="ws_1", query="marés"),
        event("web_search_call.completed", call_id="ws_1", results_count=0),
        *SAID,
        completed({"type": "web_search_call", "call_id": "ws_1"}, message("Bom dia")),
    )
    assert names(events) == ["PartStarted", "PartUpdated", "PartUpdated", "PartEnded", *SAID_EVENTS]
    assert events[0].part.status == "in_progress"
    assert (events[3].part.raw["query"], events[3].part.raw["results_count"]) == ("marés", 0)
    assert turn.server_calls == [
        tw.ServerToolCall(
            "web_search", "ws_1", status="completed", query="marés", results_count=0, complete=True
        )
    ]


def test_the_handover_sequence():
    events, turn = strictly(
        added(HANDOVER), done(HANDOVER), *SAID, completed(HANDOVER, message("Bom dia"))
    )
    assert names(events) == ["PartStarted", "PartEnded", *SAID_EVENTS]
    assert turn.handovers == [tw.Handover("Geral", "Portos", "r", complete=True)]


def test_two_equal_handovers_that_were_each_added_are_two():
    _, turn = strictly(*[added(HANDOVER), done(HANDOVER)] * 2, completed(HANDOVER, HANDOVER))
    assert len(turn.handovers) == 2


def test_a_handover_only_in_the_final_output_is_filled_in():
    other = HANDOVER | {"to_specialist": "Outro"}
    _, turn = strictly(added(HANDOVER), completed(other, HANDOVER))
    assert [handover.to_specialist for handover in turn.handovers] == ["Portos", "Outro"]


def test_the_reasoning_sequence():
    _, turn = strictly(thought("Hm"), thought("m"), *SAID, completed(message("Bom dia")))
    assert turn.parts == [tw.Reasoning("Hmm", complete=True), tw.Text("Bom dia", complete=True)]


def test_reasoning_that_the_final_output_splits_is_not_duplicated():
    events, turn = strictly(
        thought("ab"), completed(reasoning("a", id="r1"), reasoning("b", id="r2"))
    )
    assert (turn.reasoning, only(events, tw.Retracted)) == ("ab", [])


def test_status_metadata_has_typed_names():
    metadata = {"toolName": "tides", "callId": "x", "arguments": "{}", "specialistId": "s1"}
    metadata |= {"specialistName": "Ana", "outcome": "error", "error": "404"}
    events, _ = strictly(status("tool_complete", **metadata), completed())
    assert events == [
        tw.StatusChanged(
            "tool_complete", "Note", metadata, (), "tides", "x", "{}", "s1", "Ana", "error", "404"
        )
    ]


def test_regenerating_voids_the_models_output_but_not_what_happened():
    events, turn = strictly(
        *[
            thought("Hm"),
            added(HANDOVER),
            added(mcp()),
            added(OAUTH),
            text("Velho"),
            named("c1", ""),
        ],
        status("regenerating"),
        *[text("Novo"), named("c1", "[1]"), completed()],
    )
    assert only(events, tw.Retracted) == [tw.Retracted((0, 3, 4), "", "regenerating")]
    assert names(turn.parts) == ["Handover", "ServerToolCall", "Text", "ToolCall"]
    assert (turn.text, turn.tool_calls[0].input, len(turn.actions)) == ("Novo", [1], 1)


def test_oauth_is_one_action_per_plugin_provider_and_scopes_and_outlasts_the_ending():
    wider = OAUTH | {"required_scopes": ["all"]}
    again = OAUTH | {"required_scopes": ["write", "read"]}
    _, turn = strictly(added(OAUTH), done(OAUTH), added(again), completed(OAUTH, wider))
    first, second = turn.pending_actions
    assert (first.id, first.plugin_id, first.plugin_name, first.provider_id) == (
        "p1",
        "p1",
        "Agenda",
        "g",
    )
    assert (first.required_scopes, second.required_scopes) == (("read", "write"), ("all",))
    assert (first.auth_url, turn.status) == (OAUTH["auth_url"], "requires_action")
    assert "secret" not in repr(first)


def test_unreported_usage_is_not_zero():
    _, turn = strictly(completed(usage={"input_tokens": 3, "output_tokens": 1}))
    assert turn.usage == tw.Usage(3, 1, 4, cached_tokens=None, reasoning_tokens=None)


def test_an_error_keeps_the_partial_turn():
    failure = {"type": "server_error", "code": "upstream_timeout", "message": "Late"}
    _, turn = strictly(text("Bo"), named("c1", "{}"), event("error", error=failure))
    assert (turn.error.type, turn.error.code, turn.error.message) == tuple(failure.values())
    assert (turn.status, turn.text, turn.tool_calls, turn.error.retryable) == (
        "failed",
        "Bo",
        [],
        True,
    )


def test_done_before_the_ending_is_a_truncation():
    _, turn = strictly(*SAID)
    assert (type(turn.error), turn.text) == (tw.TruncatedStream, "Bom dia")


def test_the_event_name_serves_where_the_payload_has_no_type():
    _, turn = strictly(frame("response.output_text.delta", {"delta": "Oi"}), completed())
    assert turn.text == "Oi"


@pytest.mark.parametrize(
    ("final", "parts", "retracted"),
    [
        (completed(), ["A", "B"], []),
        (completed(message()), ["A", "B"], []),
        (completed(message("AB")), ["A", "B"], []),
        (completed(message("A"), message("B!")), ["A", "B", "!"], []),
        (completed(message("A"), message("C")), ["A", "C"], [((1,), "A")]),
        (completed(message("X"), message("B")), ["X", "B"], [((0, 1), "")]),
        (completed(message("A"), message("B"), output_text="A\nB"), ["A", "\nB"], [((1,), "A")]),
    ],
)
def test_the_final_text_is_compared_once_as_a_whole(final, parts, retracted):
    events, turn = strictly(text("A"), done(message("A")), text("B"), done(message("B")), final)
    assert [part.text for part in turn.parts] == parts
    assert [(each.indexes, each.text) for each in only(events, tw.Retracted)] == retracted


def test_what_was_not_streamed_comes_in_the_order_of_the_output():
    _, turn = strictly(completed(reasoning("Hm"), message("A"), mcp(), message("B"), call("c1")))
    assert names(turn.parts) == ["Reasoning", "Text", "ServerToolCall", "Text", "ToolCall"]


def test_deltas_that_ran_two_pieces_of_content_together_are_not_retracted():
    events, turn = strictly(text("AB"), done(message("A", "B")), completed(message("A", "B")))
    assert (turn.text, only(events, tw.Retracted)) == ("AB", [])


def test_a_search_may_have_another_id_in_the_final_output():
    _, turn = strictly(
        event("web_search_call.completed", call_id="w"),
        completed({"type": "web_search_call", "id": "ws_9"}),
    )
    assert len(turn.server_calls) == 1


def test_handovers_that_differ_only_in_their_reason_stay_apart():
    both = HANDOVER, HANDOVER | {"reason": "again"}
    _, turn = strictly(*map(done, both), completed(*both))
    assert [handover.reason for handover in turn.handovers] == ["r", "again"]


def test_an_error_event_may_carry_the_errors_own_type():
    _, turn = strictly(frame("response.error", {"type": "server_error", "message": "No"}))
    assert (turn.status, turn.error.type) == ("failed", "server_error")


SIGN_IN = {"type": "oauth_required", "auth_url": "https://sign.in/go?state=SECRET"}


@pytest.mark.parametrize(
    "leak",
    [
        event("status", metadata={"item": SIGN_IN, "error": SIGN_IN, "arguments": SIGN_IN}),
        event("mcp_call.failed", item_id="m", error=SIGN_IN),
        event("error", error=SIGN_IN),
        event("error", error={"message": json.dumps(json.dumps(SIGN_IN))}),
        b"x" + added(SIGN_IN).partition(b"\n")[2],
        added(SIGN_IN).replace(b'SECRET"', b'SECRET"!'),
    ],
    ids=range(6),
)
def test_auth_url_reaches_no_repr_or_message(leak):
    events, turn = run(Nodexa(), CREATED, leak)
    assert "SECRET" not in f"{events} {turn} {turn.parts} {turn.error} {turn.deviations}"
    refused = run(Nodexa(), json.dumps(SIGN_IN).encode(), http_status=401)[1].error
    assert ("SECRET" in refused.message, "SECRET" in refused.raw) == (False, True)


@pytest.mark.parametrize("mark", [{"type": "interim"}, {"interim": True}, {"status": "interim"}])
def test_regenerating_retracts_items_marked_interim(mark):
    item = {"type": "mcp_call", "id": "i"}
    frames = [added(item | mark), event("status", code="regenerating")]
    _, turn = strictly(*frames)
    assert turn.parts == turn.raw["output"] == []
    assert names(strictly(*frames, done(item), completed())[1].parts) == ["ServerToolCall"]


def test_reasoning_ends_when_the_text_starts_and_may_start_again():
    events, turn = strictly(*[thought("a") * 3, text("b") * 3] * 2, completed(reasoning("a" * 6)))
    assert names(events)[3:6] == ["ReasoningDelta", "PartEnded", "PartStarted"]
    assert [part.text for part in turn.parts] == ["aaa", "bbbbbb", "aaa"]


def test_a_search_keeps_any_number_of_fields():
    frames = [event("web_search_call.searching", call_id="s", **{f"k{n}": n}) for n in range(150)]
    assert strictly(*frames, completed())[1].server_calls[0].raw["k149"] == 149
