"""In Responses and Nodexa, only a known word is success, for a response and for an item."""

import json

import pytest

import turnwire as tw
from tests.helpers import only, run, run_examples
from turnwire.dialects import Nodexa, OpenAIResponses

from .responses_frames import CREATED, added, call, completed, done, event, message, text

both_dialects = pytest.mark.parametrize("dialect", [Nodexa(), OpenAIResponses()], ids=repr)
SCRIPT = {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "sh", "input": "rm -r /a"}
RUNNING = {"status": "in_progress"}
BY_A_PROGRAM = RUNNING | {"caller": {"type": "program", "caller_id": "p"}}


def document(*output, **fields):
    return json.dumps({"object": "response", "output": output} | fields).encode()


def ways_to_send(item, status="completed"):
    """Each way in which a response can bring one item."""
    yield [CREATED, completed(item, status=status)]
    yield [CREATED, added(item | RUNNING), completed(item, status=status)]
    yield [CREATED, added(item | RUNNING), done(item), completed(item, status=status)]
    yield [document(item, status=status)]


@both_dialects
@pytest.mark.parametrize("status", ["expired", "canceled", "error", 500, False])
def test_an_unknown_final_status_is_incomplete(dialect, status):
    for frames in ways_to_send(call("c", "{}"), status):
        _, turn = run(dialect, *frames)
        assert (turn.status, turn.incomplete_reason, turn.tool_calls) == ("incomplete", "other", [])
        assert turn.finish_reason == json.dumps(status).strip('"')


@pytest.mark.parametrize("name", ["completed", "done"])
@pytest.mark.parametrize("status", ["in_progress", "queued"])
def test_an_ending_that_says_it_is_still_running_is_incomplete(name, status):
    ending = event(name, response={"status": status})
    _, turn = run(OpenAIResponses(), CREATED, text("Hi"), ending)
    assert (turn.status, turn.incomplete_reason) == ("incomplete", "other")
    assert turn.parts == [tw.Text("Hi", complete=False)]


@both_dialects
@pytest.mark.parametrize(
    ("fields", "status", "reason"),
    [
        ({}, "completed", None),
        ({"incomplete_details": {"reason": "novel"}}, "incomplete", "other"),
        ({"error": {"message": "Down"}}, "failed", None),
        ({"status": "completed", "error": {"message": "Down"}}, "failed", None),
        ({"status": "completed", "error": {"code": "", "message": ""}}, "completed", None),
        ({"status": "completed", "incomplete_details": {"reason": ""}}, "completed", None),
        (
            {"status": "completed", "incomplete_details": {"reason": "max_output_tokens"}},
            "incomplete",
            "token_limit",
        ),
        ({"status": "cancelled", "incomplete_details": {"reason": "length"}}, "cancelled", None),
    ],
)
def test_the_rest_of_a_response_can_show_that_it_is_no_success(dialect, fields, status, reason):
    for frames in ([CREATED, event("completed", response=fields)], [document(**fields)]):
        _, turn = run(dialect, *frames)
        assert (turn.status, turn.incomplete_reason) == (status, reason)


@both_dialects
@pytest.mark.parametrize("status", ["completed", "requires_action"])
@pytest.mark.parametrize(
    ("item", "is_runnable"),
    [
        (SCRIPT | RUNNING, False),
        (call("c", "") | RUNNING, False),
        (call("c", "12") | RUNNING, False),
        (call("c", '{"n":12}') | RUNNING, True),
        (SCRIPT | BY_A_PROGRAM, True),
        (SCRIPT | {"status": "completed"}, True),
        (SCRIPT, True),
        (call("c", "{}", status="failed"), False),
        (call("c", "{}", status="cancelled"), False),
        (call("c", "{}", status="novel"), False),
        (call("c", "{}", status=["completed"]), False),
    ],
)
def test_a_calls_own_status_can_keep_it_from_running(dialect, status, item, is_runnable):
    for frames in ways_to_send(item, status):
        events, turn = run(dialect, *frames)
        assert turn.status == ("requires_action" if is_runnable else "incomplete")
        assert [end.part.complete for end in only(events, tw.PartEnded)] == [is_runnable]


def test_the_final_output_overrules_the_end_of_a_calls_input():
    frames = [CREATED, added(SCRIPT), event("custom_tool_call_input.done", input=SCRIPT["input"])]
    assert run(OpenAIResponses(), *frames, completed(SCRIPT | RUNNING))[1].status == "incomplete"


@both_dialects
@pytest.mark.parametrize(
    "frames",
    [
        [done(SCRIPT), completed(SCRIPT | RUNNING)],
        [done(SCRIPT | RUNNING), completed(status="requires_action")],
        [done(call("c", "") | RUNNING), completed(status="requires_action")],
    ],
)
def test_a_call_does_not_run_if_the_last_word_on_it_is_in_progress(dialect, frames):
    _, turn = run(dialect, CREATED, *frames)
    assert (turn.status, turn.tool_calls) == ("incomplete", [])


@both_dialects
def test_a_status_beside_the_response_is_not_missed(dialect):
    _, turn = run(dialect, CREATED, text("Hi"), event("completed", status="expired"))
    assert (turn.status, turn.finish_reason) == ("incomplete", "expired")


@both_dialects
@pytest.mark.parametrize(
    ("code", "retryable"),
    [
        ("credit_balance_exhausted", False),
        ("project_spend_limit_exceeded", False),
        ("organization_spend_limit_exceeded", False),
        ("server_error", True),
    ],
)
def test_a_spend_cap_is_not_retryable_however_it_comes(dialect, code, retryable):
    error = {"type": "server_error", "code": code, "message": "No"}
    for ending in (event("error", error=error), completed(status="failed", error=error)):
        assert run(dialect, CREATED, ending)[1].error.retryable is retryable
    body = json.dumps({"error": error}).encode()
    assert run(dialect, body, http_status=429)[1].error.retryable is retryable


def test_a_call_that_was_done_in_progress_runs_once_the_final_output_completes_it():
    frames = [CREATED, done(SCRIPT | RUNNING), completed(SCRIPT | {"status": "completed"})]
    assert [each.input for each in run(OpenAIResponses(), *frames)[1].tool_calls] == ["rm -r /a"]


@both_dialects
def test_a_call_that_the_final_output_gives_up_does_not_run(dialect):
    frames = [CREATED, done(call("c", "{}")), completed(call("c", "{}", status="incomplete"))]
    _, turn = run(dialect, *frames)
    assert (turn.status, turn.tool_calls) == ("incomplete", [])


@pytest.mark.parametrize("status", ["in_progress", "failed", "novel"])
@pytest.mark.parametrize(
    "item", [{"type": "shell_call", "call_id": "s"}, {"type": "mcp_approval_request", "id": "m"}]
)
def test_a_request_that_is_not_finished_is_no_action(item, status):
    for frames in ways_to_send(item | {"status": status}):
        _, turn = run(OpenAIResponses(), *frames)
        assert (turn.status, turn.actions) == ("incomplete", [])


@both_dialects
def test_a_message_that_the_server_gave_up_is_not_complete(dialect):
    for frames in ways_to_send(message("Hi", id="m", status="failed")):
        assert run(dialect, *frames)[1].parts == [tw.Text("Hi", complete=False)]


@pytest.mark.parametrize(
    ("fields", "outputs", "actions"),
    [
        ({}, [], ["video_read_call"]),
        ({"execution": "server"}, [], []),
        ({}, [{"type": "video_read_call_output", "call_id": "c"}], []),
    ],
)
def test_a_video_read_is_the_clients_unless_the_server_ran_it(fields, outputs, actions):
    item = {"type": "video_read_call", "id": "v", "call_id": "c", "status": "completed"} | fields
    _, turn = run(OpenAIResponses(), CREATED, completed(item, *outputs))
    assert [action.kind for action in turn.pending_actions] == actions


def test_the_documented_next_request_answers_the_program_that_made_a_call():
    next_request = run_examples("docs/dialects.md")["next_request"]
    calls = [call("a", "{}") | BY_A_PROGRAM, call("b", "{}")]
    _, turn = run(OpenAIResponses(), CREATED, completed(*calls))
    output = {"type": "function_call_output", "output": "ok"}
    assert next_request({"input": []}, turn, lambda _: "ok")["input"] == [
        *calls,
        output | {"call_id": "a", "caller": BY_A_PROGRAM["caller"]},
        output | {"call_id": "b"},
    ]


@pytest.mark.parametrize(
    ("status", "cause", "ending"),
    [
        ("incomplete", "paused", ("incomplete", "paused")),
        ("incomplete", None, ("incomplete", "other")),
        ("completed", None, ("incomplete", "other")),
        ("cancelled", "cancelled", ("cancelled", None)),
    ],
)
def test_an_incomplete_event_can_carry_what_the_api_has_no_word_for(status, cause, ending):
    details = {"reason": "max_messages", "cause": cause}
    response = {"status": status, "incomplete_details": details}
    _, turn = run(OpenAIResponses(), CREATED, event("incomplete", response=response))
    assert (turn.status, turn.incomplete_reason) == ending
    assert turn.finish_reason == (cause or "max_messages")


@both_dialects
def test_a_closed_call_with_no_arguments_does_not_run_if_it_is_still_in_progress(dialect):
    item = call("c", id="i")
    closed = event("function_call_arguments.done", item_id="i", call_id="c", name="f", arguments="")
    _, turn = run(dialect, CREATED, added(item), closed, done(item), completed(item | RUNNING))
    assert (turn.status, turn.tool_calls) == ("incomplete", [])


@both_dialects
def test_a_call_that_was_added_as_failed_does_not_run(dialect):
    _, turn = run(dialect, CREATED, added(call("c", "{}", status="failed")), completed())
    assert (turn.status, turn.tool_calls) == ("incomplete", [])
