"""How a turn's outcome and usage read back."""

import pytest

import turnwire as tw
from tests.writer.scripts import DIALECTS, START, frames, read_back, write
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

INCOMPLETE = tw.TurnStatus.INCOMPLETE


@pytest.mark.parametrize("reason", tw.IncompleteReason)
def test_responses_keeps_every_reason(reason):
    turn, writer = read_back(OpenAIResponses(), START, tw.TurnEnded(INCOMPLETE, None, None, reason))
    assert (turn.incomplete_reason, writer.omitted) == (reason, [])


@pytest.mark.parametrize(
    ("dialect", "word", "reason"),
    [
        (OpenAIResponses(), "max_output_tokens", "token_limit"),
        (OpenAIChat(), "length", "token_limit"),
        (Anthropic(), "max_tokens", "token_limit"),
        (Gemini(), "SAFETY", "content_filter"),
        (Anthropic(), "server_timeout", "other"),
        (Gemini(), "STOP", "other"),
    ],
)
def test_an_ending_with_no_reason_goes_by_its_word(dialect, word, reason):
    turn, _ = read_back(dialect, START, tw.TurnEnded(INCOMPLETE, word))
    assert (turn.status, turn.incomplete_reason) == ("incomplete", reason)


def test_a_reason_can_be_given_as_text():
    turn, _ = read_back(OpenAIChat(), START, tw.TurnEnded("incomplete", "timeout", None, "other"))
    assert (turn.incomplete_reason, turn.finish_reason) == ("other", "timeout")


@pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
def test_the_usage_of_a_failed_turn_reads_back_or_is_listed(dialect):
    usage, failure = tw.Usage(3, 4, 7), tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError("No"))
    turn, writer = read_back(dialect, START, tw.UsageUpdated(usage), failure)
    has_no_place = isinstance(dialect, NiuCore | Nodexa | OpenAIResponses)
    assert (turn.usage, writer.omitted) == ((None, ["usage"]) if has_no_place else (usage, []))


def test_a_missing_total_is_written_as_the_sum():
    wire, _ = write(Nodexa(), START, tw.TurnEnded(tw.TurnStatus.COMPLETED, usage=tw.Usage(3, 4)))
    assert frames(wire)[-2][1]["response"]["usage"]["total_tokens"] == 7


def test_nodexa_reports_its_iteration_limit_once():
    end = tw.TurnEnded(tw.TurnStatus.COMPLETED, "iteration_limit")
    for events in ([end], [tw.StatusChanged("iteration_limit"), end]):
        wire, _ = write(Nodexa(), START, *events)
        assert wire.count(b"iteration_limit") == 1
        assert tw.parse(wire, Nodexa(), strict=True).finish_reason == "iteration_limit"


@pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
@pytest.mark.parametrize(
    ("status", "body", "code", "retryable"),
    [
        (502, b"<html>Bad gateway</html>", "502", True),
        (429, b'{"error": {"code": "billing", "message": "Pay up"}}', "billing", False),
    ],
)
def test_a_relayed_http_error_still_says_whether_to_retry(dialect, status, body, code, retryable):
    events, upstream = testing.read(OpenAIChat(), body, http_status=status)
    before = upstream.to_dict()
    error = read_back(dialect, *events)[0].error
    code = "upstream_error" if isinstance(dialect, NiuCore) else code  # Its list is closed.
    assert (error.code, error.retryable) == (code, retryable)
    assert upstream.to_dict() == before
