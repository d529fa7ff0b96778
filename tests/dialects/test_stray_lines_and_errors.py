"""No line is lost unseen, and an error says whether to try again."""

import json

import pytest

import turnwire as tw
from tests.helpers import DIALECTS, DONE, frame, only, run
from turnwire import dialects, testing

ALL = list(DIALECTS.values())
every_dialect = pytest.mark.parametrize("dialect", ALL, ids=repr)
ERROR = {"error": {"message": "Upstream closed"}}


def with_inserted(dialect, lines, **options):
    """A whole stream, with `lines` just after its text."""
    whole = testing.stream(dialect, "Hi")
    size = len(testing.stream(dialect, "Hi", cut=True))
    return run(dialect, whole[:size], lines, whole[size:], **options)


@every_dialect
@pytest.mark.parametrize(
    "lines",
    [
        b'error: {"message": "Upstream closed"}\n\n',
        b"error: Upstream closed\n\n",
        json.dumps(ERROR).encode() + b"\n",
        json.dumps([ERROR], indent=2).encode() + b"\r\n\r\n",
        frame(None, ERROR),
        frame("error", {"type": "response.completed", "choices": [], "message": "Upstream closed"}),
        frame("error", '"Upstream closed"'),
    ],
)
def test_an_error_fails_the_turn_however_it_is_framed(dialect, lines):
    cut = testing.stream(dialect, "Hi", cut=True)
    for _, turn in (with_inserted(dialect, lines), run(dialect, cut, lines.rstrip() + b"\n")):
        assert (turn.status, turn.text, turn.error.message) == ("failed", "Hi", "Upstream closed")
    assert run(dialect, lines, DONE)[1].error.message == "Upstream closed"


@every_dialect
@pytest.mark.parametrize("lines", [b"event: error\n\n", frame("error", ""), frame("error", "{cut")])
def test_an_error_event_needs_no_readable_data(dialect, lines):
    assert with_inserted(dialect, lines)[1].status == "failed"


@every_dialect
@pytest.mark.parametrize("line", [b" data: lost", b'1a4data: {"lost": 1}', b'{"lost": 1}'])
def test_a_payload_outside_a_data_field_is_fatal(dialect, line):
    _, turn = with_inserted(dialect, line + b"\n\n")
    assert (type(turn.error), turn.text) == (tw.MalformedStream, "Hi")
    assert line.decode() in turn.error.message


@every_dialect
def test_any_other_line_is_a_deviation_once_the_turn_has_started(dialect):
    _, turn = with_inserted(dialect, b"# note\n\n")
    assert (turn.status, turn.deviations) == ("completed", ["a line is no SSE field: # note"])
    headers = b'HTTP/2 200\r\nnel: {"a": 1}\r\nx-metadata: {"b": 2}\r\n\r\n'
    assert run(dialect, headers, testing.stream(dialect, "Hi"), strict=True)[1].text == "Hi"


@every_dialect
def test_a_comment_wrapped_as_data_is_a_heartbeat(dialect):
    events, turn = with_inserted(dialect, b"data: : alive\n\n", strict=True)
    assert (turn.status, only(events, tw.Heartbeat)[-1].comment) == ("completed", "alive")


@pytest.mark.parametrize(
    ("dialect", "event"),
    [
        (dialects.NiuCore(), "ping"),
        (dialects.NiuCore(), "message.step"),
        (dialects.Anthropic(), "ping"),
    ],
)
def test_an_informational_event_survives_data_that_is_no_json(dialect, event):
    _, turn = with_inserted(dialect, frame(event, "alive"))
    assert (turn.status, len(turn.deviations)) == ("completed", 1)


@pytest.mark.parametrize(
    ("error", "status", "retryable"),
    [
        ({"code": "rate_limit_exceeded"}, 200, True),
        ({"type": "overloaded_error"}, 200, True),
        ({"code": 503}, 200, True),
        ({"code": "oops"}, 200, None),
        ({"code": "oops"}, 408, True),
        ({"code": "oops"}, 529, True),
        ({"code": "oops"}, 404, False),
        ({"type": "insufficient_quota"}, 429, False),
        ({"code": "oops", "retryable": False}, 503, False),
    ],
)
def test_retryable_follows_from_the_cause_where_the_server_does_not_say(error, status, retryable):
    body = json.dumps({"error": error}).encode()
    assert run(dialects.OpenAIChat(), body, http_status=status)[1].error.retryable is retryable


@pytest.mark.parametrize(
    ("body", "status", "retryable", "advice"),
    [
        ("<h1>Gateway Time-out</h1>", 504, None, "check_status"),
        ('{"message": "Overloaded"}', 503, None, "check_status"),
        ('{"code": "rate_limited"}', 429, None, None),
        ('{"code": "turn_timeout"}', 504, None, "inspect_messages"),
        (
            '{"code": "x", "meta": {"error_details": {"retryable": true}}}',
            503,
            True,
            "retry_new_key",
        ),
    ],
)
def test_niucore_keeps_to_its_own_retry_rules(body, status, retryable, advice):
    error = run(dialects.NiuCore(), body.encode(), http_status=status)[1].error
    assert (error.retryable, error.advice) == (retryable, advice)
