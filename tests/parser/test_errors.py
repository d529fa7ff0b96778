"""What an error says of itself, and what is no error."""

import json
import subprocess
import sys

import pytest

import turnwire as tw
from tests.helpers import DIALECTS, ENVIRONMENT, frame, run
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, OpenAIChat, OpenAIResponses

ALL = list(DIALECTS.values())
LINE = b'{"model": "m", "message": {"role": "assistant", "content": "Hi"}, "done": false}\n'


def error_of(dialect, error, status=200):
    body = frame("error", {"error": error}) if status == 200 else json.dumps({"error": error})
    return run(dialect, body if status == 200 else body.encode(), http_status=status)[1].error


@pytest.mark.parametrize(
    ("error", "status", "retryable"),
    [
        ({"type": "server_error"}, 200, True),
        ({"type": "api_error"}, 500, True),
        ({"type": "api_error"}, 400, False),
        ({"type": "api_error", "retryable": True}, 400, True),
        ({"type": "rate_limit_error"}, 429, True),
        ({"code": "credit_balance_exhausted"}, 429, False),
        ({"code": "project_spend_limit_exceeded"}, 429, False),
        (
            {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}},
            429,
            False,
        ),
        ({"type": "novel"}, 200, None),
    ],
)
@pytest.mark.parametrize("dialect", [Anthropic(), OpenAIChat(), OpenAIResponses()], ids=repr)
def test_retryable_follows_the_servers_words(dialect, error, status, retryable):
    assert error_of(dialect, error | {"message": "No"}, status).retryable is retryable


def test_every_error_says_whether_to_retry():
    kinds = tw.TruncatedStream, tw.IdleTimeout, tw.MalformedStream, tw.LimitExceeded, tw.Aborted
    assert [kind("No").retryable for kind in kinds] == [True, True, False, False, False]
    assert run(NiuCore(), b"")[1].error.retryable is None  # That turn may still be running.


@pytest.mark.parametrize("dialect", ALL, ids=repr)
@pytest.mark.parametrize(
    "body",
    [LINE * 3, LINE * 2 + LINE[:20], (LINE * 2).replace(b"\n", b"\r\n"), b'{"message": "a"}\n' * 2],
    ids=["whole", "cut", "CRLF", "with words"],
)
def test_json_lines_are_named(dialect, body):
    error = run(dialect, body)[1].error
    assert (type(error), "JSON lines" in error.message) == (tw.MalformedStream, True)


@pytest.mark.parametrize("dialect", ALL, ids=repr)
def test_an_answer_with_a_message_object_is_no_server_error(dialect):
    assert type(run(dialect, LINE)[1].error) is tw.MalformedStream


def test_json_lines_that_begin_with_an_error_give_that_error():
    assert run(OpenAIChat(), b'{"error": "No model"}\n' * 2)[1].error.message == "No model"


@pytest.mark.parametrize("dialect", [NiuCore(), Anthropic(), OpenAIResponses()], ids=repr)
@pytest.mark.parametrize("error", [None, tw.ServerError("No")], ids=["whole", "failed"])
def test_spaces_after_an_events_name_are_no_part_of_it(dialect, error):
    wire = testing.stream(dialect, "One two two two", error=error)
    assert run(dialect, wire.replace(b"\ndata:", b" \t\ndata:")) == run(dialect, wire)


def test_an_error_event_with_spaces_and_no_data_still_fails_the_turn():
    start = frame("message.start", {"message_id": 1})
    assert run(NiuCore(), start, b"event: error \n\n")[1].status == "failed"


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_endless_text_is_refused_within_a_gibibyte():
    code = """
import resource, turnwire as tw
from turnwire import dialects, testing
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
parser = tw.Parser(dialects.NiuCore())
parser.feed(testing.frame("message.delta", {"text": "\\N{ROCKET}"}))
delta = testing.frame("message.delta", {"text": "x" * 2**18})
while not parser.done:
    parser.feed(delta)
print(parser.turn.error, len(parser.turn.text) > 60 * 2**20)
"""
    output = subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT, text=True)
    assert output == "the turn holds more than max_turn_size (402653184 bytes) True\n"


@pytest.mark.parametrize(
    "body",
    [
        b'event: error\ndata: {"error":\ndata: {"message": "Slow"}}\n\n',
        b'event: ping\ndata: {}\n\ndata: {"error": {"message": "Slow"}}',
        b'event: error\rdata: {"error": {"message": "Slow"}}\r\r',
    ],
    ids=["two data lines", "after a ping", "CR"],
)
def test_an_error_status_with_an_event_stream_gives_its_error(body):
    assert run(OpenAIChat(), body, http_status=429)[1].error.message == "Slow"


def test_a_status_that_is_no_number_changes_nothing():
    parser = tw.Parser(NiuCore())
    with pytest.raises(TypeError, match="http_status"):
        parser.reconnect(http_status=None)
    assert parser.feed_eof()[-1].status == "interrupted"


def test_an_error_that_was_marked_not_retryable_is_stored_so():
    error = tw.TruncatedStream("No")
    error.retryable = False
    assert tw.from_dict(tw.to_dict(error)).retryable is False


def test_a_spliced_retry_shares_the_limit_of_its_body():
    first, second = (testing.stream(NiuCore(), ["x" * 10_000], seed=n, cut=True) for n in (0, 1))
    turn = run(NiuCore(), first, second, limits=tw.Limits(max_turn_size=100_000))[1]
    assert turn.error.message == "the turn holds more than max_turn_size (100000 bytes)"
