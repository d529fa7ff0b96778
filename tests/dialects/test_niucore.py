from datetime import UTC, datetime

import pytest

import turnwire as tw
from tests.helpers import DONE, frame, names, only, run
from turnwire.dialects import NiuCore

START = frame("message.start", {"chat_id": "c-1", "message_id": 52, "request_id": "r-1"})
PING = frame("ping", {"ts": 17.5})
TOOL = {"tool_use_id": "tu_1", "name": "send", "server": "mail", "input": {"to": "secret"}}
TOOL_USE = tw.ToolUse("tu_1", "send", "mail", {"to": "secret"})


def delta(text, replace=False):
    return frame("message.delta", {"text": text, "replace": replace})


def action(kind="elicitation", action_id="a1", **fields):
    return frame("message.action_required", {"kind": kind, "action_id": action_id, **fields})


def step(*steps):
    return frame("message.step", {"steps": steps})


def completed(content, event="message.completed", **fields):
    return frame(
        event, {"id": 52, "chat_id": "c-1", "role": "assistant", "content": content, **fields}
    )


def error(code, retryable=False, **fields):
    return frame(
        "message.error", {"code": code, "message": "No.", "retryable": retryable, **fields}
    )


def strictly(*frames, **options):
    return run(NiuCore(), START, *frames, strict=True, **options)


def test_the_typical_order():
    events, turn = strictly(
        step({"key": "k"}), delta("Sí"), action(), PING, delta("."), completed("Sí.")
    )
    assert events == [
        tw.TurnStarted("52", None, "c-1", "r-1"),
        tw.StepsUpdated(tuple(turn.steps)),
        tw.PartStarted(0, tw.Text()),
        tw.TextDelta(0, "Sí"),
        tw.ActionRequired(turn.actions[0]),
        tw.Heartbeat(17.5),
        tw.ActionResolved(turn.actions[0]),
        tw.TextDelta(0, "."),
        tw.PartEnded(0, tw.Text("Sí.", complete=True)),
        tw.TurnEnded(tw.TurnStatus.COMPLETED),
    ]


def test_every_field_of_the_final_message_has_a_typed_name():
    usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25, "reasoning_tokens": 0}
    source = {"workspace_id": 3, "file_id": 9, "score": 0.5}
    final = completed(
        "Hola",
        usage=usage | {"provider": "ACME", "model": "m-1"},
        steps=[{"key": "last"}],
        sources=[source],
        anonymization={"names": 1},
        metadata={"ticket": "7"},
        novel=True,
    )
    _, turn = strictly(final)
    assert (turn.id, turn.conversation_id, turn.request_id) == ("52", "c-1", "r-1")
    assert (turn.role, turn.provider, turn.model, turn.text) == ("assistant", "ACME", "m-1", "Hola")
    assert turn.usage == tw.Usage(20, 5, 25, reasoning_tokens=0)
    assert turn.sources == [tw.Source(3, 9, 0.5, source)]
    assert (turn.anonymization, turn.metadata) == ({"names": 1}, {"ticket": "7"})
    assert (turn.steps[0].key, turn.raw["novel"]) == ("last", True)


def test_replace_retracts_the_text_and_keeps_the_steps():
    events, turn = strictly(step({"key": "k"}), delta("Uno"), delta("Dos", True), completed("Dos"))
    assert only(events, tw.Retracted) == [tw.Retracted((0,), "", "replaced")]
    assert (turn.text, len(turn.steps)) == ("Dos", 1)


def test_a_replace_flag_of_the_wrong_type_retracts_nothing():
    _, turn = run(NiuCore(), START, delta("a"), delta("b", "false"), eof=False)
    assert (turn.text, turn.deviations) == (
        "ab",
        ["in message.delta, 'replace' is not true or false"],
    )


@pytest.mark.parametrize(
    ("content", "deltas", "retractions"),
    [
        ("Uno", ["Uno"], 0),
        ("Uno más", ["Uno", " más"], 0),
        ("Un", ["Uno", "Un"], 1),
        ("", ["Uno"], 1),
    ],
)
@pytest.mark.parametrize("status", ["completed", "cancelled"])
def test_the_final_content_wins(content, deltas, retractions, status):
    events, turn = strictly(delta("Uno"), completed(content, f"message.{status}"))
    assert [event.text for event in only(events, tw.TextDelta)] == deltas
    assert (turn.text, turn.status, len(only(events, tw.Retracted))) == (
        content,
        status,
        retractions,
    )


def test_an_ending_with_no_content_keeps_the_streamed_text():
    _, turn = run(NiuCore(), START, delta("Uno"), completed(None))
    assert (turn.text, turn.deviations) == ("Uno", ["message.completed has no content"])


def test_steps_are_typed_and_an_empty_list_erases_nothing():
    sent = {"key": "k", "label": "L", "label_code": "c", "status": "running", "duration": 40}
    sent |= {"timestamp": "2026-03-04T05:06:07Z", "tool_calls": [TOOL], "novel": 1}
    _, turn = strictly(step(sent), step(), completed("", steps=[]))
    time = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
    assert turn.steps == [tw.Step("k", "L", "c", "running", time, 40, (TOOL_USE,), sent)]
    assert (turn.status, turn.tool_calls) == ("completed", [])


@pytest.mark.parametrize(
    "odd", [7, None, {"key": 1, "timestamp": "ayer", "duration": float("nan"), "tool_calls": [3]}]
)
def test_no_shape_of_step_fails_a_turn(odd):
    assert strictly(step(odd), completed("ok"))[1].status == "completed"


def test_a_ping_that_is_no_object_is_survived():
    events, turn = run(NiuCore(), START, frame("ping", "5"), completed(""))
    assert (events[1], turn.deviations) == (
        tw.Heartbeat(),
        ["the data of ping is not a JSON object"],
    )


@pytest.mark.parametrize(
    ("kind", "cls", "endpoint"),
    [
        ("tool_approval", tw.ToolApproval, "actions/approve-tool"),
        ("plan_approval", tw.PlanApproval, "actions/respond-plan"),
        ("elicitation", tw.Elicitation, "actions/respond-elicitation"),
        ("auth_required", tw.AuthRequired, "actions/cancel-auth"),
        ("novel", tw.OtherAction, None),
    ],
)
def test_each_kind_of_action_waits_through_pings_and_steps(kind, cls, endpoint):
    _, turn = strictly(action(kind, payload={"tools": [TOOL]}), PING, step({}), eof=False)
    [pending] = turn.pending_actions
    assert (type(pending), pending.kind, pending.id, pending.endpoint) == (
        cls,
        kind,
        "a1",
        endpoint,
    )
    assert (pending.payload, turn.status) == ({"tools": [TOOL]}, "waiting")
    assert "secret" not in repr(pending)


def test_an_approval_lists_its_tools():
    _, turn = strictly(action("tool_approval", payload={"tools": [TOOL]}))
    assert turn.actions[0].tools == (TOOL_USE,)


@pytest.mark.parametrize(
    "fields", [{"resolution": "cancel"}, {"payload": {"resolution": "cancel"}}]
)
def test_a_resolution_is_found_at_either_level(fields):
    assert strictly(action("auth_required", **fields))[1].actions[0].resolution == "cancel"


def test_a_repeated_action_is_announced_again_only_after_it_was_resolved():
    events, _ = strictly(action(), action(), delta("x"), action())
    assert len(only(events, tw.ActionRequired)) == 2


def test_an_action_with_no_id_is_still_shown():
    _, turn = run(NiuCore(), START, action(action_id=None))
    assert (turn.actions[0].id, len(turn.deviations)) == ("", 1)


@pytest.mark.parametrize("ending", [completed(""), completed("", "message.cancelled"), error("x")])
def test_a_terminal_event_resolves_actions_and_nothing_follows_it(ending):
    events, turn = strictly(action(), ending, delta("late"), PING, error("late"))
    assert names(events[1:-1]) == ["ActionRequired", "ActionResolved"]
    assert (turn.pending_actions, turn.text) == ([], "")


def test_a_broken_stream_leaves_its_action_pending_and_advises_a_status_check():
    _, turn = strictly(delta("Ho"), action())
    assert (turn.status, turn.error.advice, len(turn.pending_actions)) == (
        "interrupted",
        "check_status",
        1,
    )
    assert turn.raw == {
        "id": 52,
        "chat_id": "c-1",
        "role": "assistant",
        "content": "Ho",
        "steps": [],
    }


@pytest.mark.parametrize(
    ("ending", "advice"),
    [
        (error("turn_timeout"), "inspect_messages"),
        (error("upstream_error"), "inspect_messages"),
        (error("upstream_error", details={"retry_action": "check_status"}), "check_status"),
        (error("persistence_failed", True), "check_status"),
        (error("outcome_unknown"), "check_later"),
        (error("idempotency_outcome_unknown"), "replay_same_key"),
        (error("novel", True, details={"retry_action": "check_status"}), "retry_new_key"),
    ],
)
def test_advice_is_that_of_the_first_row_that_fits(ending, advice):
    _, turn = strictly(ending)
    assert (turn.status, turn.error.message, turn.error.advice) == ("failed", "No.", advice)


def test_all_ten_details_are_typed():
    words = ["service", "service_code", "dependency", "operation", "failure_kind"]
    words += ["operation_outcome", "retry_action", "request_id"]
    details = {word: word.upper() for word in words} | {"schema_version": 1, "retryable": False}
    failure = strictly(error("upstream_error", details=details))[1].error
    assert (failure.code, failure.retryable) == ("upstream_error", False)
    assert failure.details == tw.ErrorDetails(**details, raw=details)


def test_an_http_error_gets_advice_only_if_it_is_about_a_turn():
    outage = b'{"message": "Down", "meta": {"error_details": {"retry_action": "check_status"}}}'
    assert run(NiuCore(), outage, http_status=503)[1].error.advice == "check_status"
    assert run(NiuCore(), b'{"message": "Who?"}', http_status=401)[1].error.advice is None


def test_an_unknown_ending_is_no_success():
    frames = [frame("message.start", {"message_id": 1}), frame("message.expired", {"content": "a"})]
    _, turn = run(NiuCore(), *frames)
    assert (turn.status, turn.error.advice) == ("interrupted", "check_status")


def test_done_means_nothing_here():
    events, turn = strictly(DONE, completed("ok"))
    assert (events[1], turn.status) == (tw.Unknown("message", "[DONE]"), "completed")
