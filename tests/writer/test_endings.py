"""How a turn's outcome and usage read back."""

import pytest

import turnwire as tw
from tests.writer.scripts import START, read_back
from turnwire.dialects import Anthropic, Gemini, OpenAIChat, OpenAIResponses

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
        (Anthropic(), None, "other"),
        (Anthropic(), "end_turn", "other"),
        (Gemini(), "STOP", "other"),
    ],
)
def test_an_ending_with_no_reason_goes_by_its_word(dialect, word, reason):
    turn, _ = read_back(dialect, START, tw.TurnEnded(INCOMPLETE, word))
    assert (turn.status, turn.incomplete_reason) == ("incomplete", reason)


def test_a_reason_can_be_given_as_text():
    turn, _ = read_back(OpenAIChat(), START, tw.TurnEnded("incomplete", "timeout", None, "other"))
    assert (turn.incomplete_reason, turn.finish_reason) == ("other", "timeout")
