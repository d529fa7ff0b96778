"""What a relay's client is told of a failure: nothing private, and in its own API's terms."""

import json

import pytest

import turnwire as tw
from tests.dialects import chat_frames as chat
from tests.helpers import frame, typed
from tests.upstreams import NIUCORE_START
from tests.writer.scripts import DIALECTS, START, payloads, read_back, relayed, whole, write
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

every_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
every_source = pytest.mark.parametrize("source", DIALECTS, ids=repr)
SECRET = "SECRET"
CREDENTIALS = "the upstream did not accept the relay's credentials"
UNREADABLE = "the upstream's response could not be read"


def error_body(message, **fields):
    return json.dumps({"error": {"message": message, **fields}}).encode()


def failed(error):
    return tw.TurnFailed(tw.TurnStatus.FAILED, error)


def all_that_is_written(source, body, target, **options):
    """The live stream, the streams of the stored turn, and the unstreamed body."""
    events, turn = testing.read(source, body, **options)
    written = [write(target, *events, turn=turn)[0], tw.serialize(turn, target)[1]]
    for raw in (False, True):
        stored = tw.Turn.from_dict(turn.to_dict(raw=raw))
        written.append(write(target, *stored.to_events(), turn=stored)[0])
    return written


@every_source
@pytest.mark.parametrize(
    ("status", "body", "sentence"),
    [
        *((status, error_body(SECRET, code=SECRET), CREDENTIALS) for status in (401, 403, 407)),
        (200, b"data: " + error_body(SECRET, type="authentication_error") + b"\n\n", CREDENTIALS),
        (200, b"data: " + error_body(SECRET, code=403) + b"\n\n", CREDENTIALS),
        (502, b"no route to SECRET:8443", "the upstream reported an error (HTTP 502)"),
        (500, b'{"detail": "SECRET"}', "the upstream reported an error (HTTP 500)"),
        (404, b'{"error": "SECRET"}', "the upstream reported an error (HTTP 404)"),
        (302, b"<a href='//SECRET'>", "the upstream reported an error (HTTP 302)"),
        (200, b"<html>SECRET</html>", UNREADABLE),
        (200, b'{"SECRET": 1}', UNREADABLE),
    ],
)
def test_what_may_be_private_gives_way_to_a_fixed_sentence(source, status, body, sentence):
    for target in DIALECTS:
        for written in all_that_is_written(source, body, target, http_status=status):
            assert SECRET.encode() not in written
            assert sentence.encode() in written


@every_dialect
@pytest.mark.parametrize(
    ("kind", "sentence"),
    [
        (tw.TruncatedStream, "the upstream's stream stopped before its ending"),
        (tw.MalformedStream, UNREADABLE),
        (tw.LimitExceeded, "the upstream's response went past a limit"),
        (tw.IdleTimeout, "the upstream sent nothing for too long"),
        (tw.Aborted, "the relay stopped reading the upstream's response"),
        (tw.TurnError, "the upstream failed"),
    ],
)
def test_each_kind_of_broken_stream_has_its_sentence(dialect, kind, sentence):
    assert read_back(dialect, START, failed(kind(SECRET)))[0].error.message == sentence


@every_source
def test_what_the_client_must_fix_is_passed_on(source):
    body = error_body("the prompt is too long", type="invalid_request_error")
    for target in DIALECTS:
        for written in all_that_is_written(source, body, target, http_status=400):
            assert b'"message":"the prompt is too long"' in written


def test_gemini_passes_on_only_the_details_that_are_for_a_client():
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3s"}
    project = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "metadata": {"id": SECRET}}
    own = {"code": 429, "status": "RESOURCE_EXHAUSTED"}
    body = error_body("Slow down", **own, details=[project, retry])
    wire, _ = relayed(Gemini(), [body], Gemini(), http_status=429)
    assert payloads(wire) == [{"error": own | {"message": "Slow down", "details": [retry]}}]


@every_dialect
def test_an_error_that_the_caller_made_is_written_as_it_is(dialect):
    error = tw.ServerError("Your key is wrong", code="no_key", type="authentication_error")
    back = read_back(dialect, START, failed(error))[0].error
    assert (back.message, back.code) == ("Your key is wrong", "no_key")
    assert back.type == (None if isinstance(dialect, NiuCore) else "authentication_error")


@every_dialect
def test_a_failure_does_not_restate_the_answer(dialect):
    upstream = [chat.chunk(reasoning_content="Pondering"), chat.chunk(content="Answering")]
    wire, _ = relayed(OpenAIChat(), upstream, dialect)
    assert wire.count(b"Answering") == 1
    assert testing.read(dialect, wire)[1].text == "Answering"


def last_error(source, body, target, status):
    return payloads(relayed(source, [body], target, http_status=status)[0])[-1]


INVALID, RATE_LIMIT = "invalid_request_error", "rate_limit_error"
QUOTA = "insufficient_quota"


@pytest.mark.parametrize(
    ("status", "fields", "openai", "failure_code", "anthropic", "gemini"),
    [
        (429, {"type": "tokens"}, RATE_LIMIT, "rate_limit_exceeded", RATE_LIMIT, 429),
        (429, {"code": QUOTA}, QUOTA, "invalid_prompt", "billing_error", 402),
        (503, {"type": "Busy"}, "server_error", "server_error", "overloaded_error", 503),
        (500, {"type": INVALID}, "server_error", "server_error", "api_error", 500),
        (422, {"type": "Odd"}, INVALID, "invalid_prompt", INVALID, 422),
        (404, {}, "not_found_error", "invalid_prompt", "not_found_error", 404),
    ],
)
def test_an_error_gets_the_targets_own_words(
    status, fields, openai, failure_code, anthropic, gemini
):
    def error_in(target):
        return last_error(OpenAIChat(), error_body("No", **fields), target, status)

    assert error_in(OpenAIChat())["error"]["type"] == openai
    assert error_in(Nodexa())["error"]["type"] == openai
    assert error_in(OpenAIResponses())["response"]["error"]["code"] == failure_code
    assert error_in(Anthropic())["error"]["type"] == anthropic
    assert error_in(Gemini())["error"]["code"] == gemini
    assert error_in(NiuCore())["code"] == "upstream_error"


def niucore_error(code, retryable, **fields):
    return frame("message.error", {"code": code, "message": "No", "retryable": retryable} | fields)


@pytest.mark.parametrize(
    ("retryable", "openai", "anthropic", "gemini"),
    [
        (True, "server_error", "api_error", "INTERNAL"),
        (False, "invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
    ],
)
def test_the_type_agrees_with_whether_to_retry(retryable, openai, anthropic, gemini):
    def error_in(target):
        body = NIUCORE_START + niucore_error("upstream_error", retryable)
        return last_error(NiuCore(), body, target, 200)["error"]

    assert error_in(OpenAIChat())["type"] == error_in(Nodexa())["type"] == openai
    assert (error_in(Anthropic())["type"], error_in(Gemini())["status"]) == (anthropic, gemini)


BUSY = {"error": {"type": "overloaded_error", "message": "Busy"}}


@pytest.mark.parametrize(
    ("source", "body", "status", "retryable"),
    [
        (OpenAIChat(), chat.chunk(content="Sent.") + frame(None, BUSY), 200, False),
        (OpenAIChat(), chat.chunk(content="Sent."), 200, False),
        (OpenAIChat(), b"", 200, False),  # A stream that broke may hide a running turn.
        (Anthropic(), typed("error", **BUSY), 200, True),
        (Anthropic(), json.dumps(BUSY).encode(), 529, True),
        (NiuCore(), NIUCORE_START + niucore_error("turn_timeout", True), 200, True),
        (NiuCore(), NIUCORE_START, 200, False),
    ],
)
def test_niucore_never_advises_repeating_a_turn_that_began(source, body, status, retryable):
    assert last_error(source, body, NiuCore(), status)["retryable"] is retryable


def test_the_details_of_niucore_have_every_key_of_the_reference():
    sent = {"service": "core_ai", "retry_action": "check_status", "novel": 1}
    body = NIUCORE_START + niucore_error("upstream_error", False, details=sent)
    unknown = ["service_code", "dependency", "operation", "failure_kind", "operation_outcome"]
    known = {"schema_version": 1, "retryable": False, "request_id": "r1"}
    details = last_error(NiuCore(), body, NiuCore(), 200)["details"]
    assert details == sent | known | dict.fromkeys(unknown, "")


def test_a_refusal_by_the_writer_is_not_to_be_retried():
    wire, _ = write(Anthropic(), START, *whole(0, tw.Text, "a"), tw.Retracted((0,), "", "replaced"))
    assert payloads(wire)[-1]["error"] == {
        "type": "invalid_request_error",
        "code": "cannot_express",
        "message": "Anthropic cannot express the retraction of what was already sent",
    }
