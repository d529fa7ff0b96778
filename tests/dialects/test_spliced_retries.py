"""A second start with another id is a retry that a gateway spliced in."""

import pytest

import turnwire as tw
from tests.dialects.chat_frames import chunk, finish, whole
from tests.helpers import DIALECTS, only, run
from turnwire import dialects, testing

ALL = list(DIALECTS.values())


@pytest.mark.parametrize("dialect", ALL, ids=repr)
def test_the_turn_is_the_second_attempts(dialect):
    calls = [] if isinstance(dialect, dialects.NiuCore) else [tw.ToolCall("a", "pay", "{}")]
    first = testing.stream(dialect, "Paying", tool_calls=calls, usage=tw.Usage(1, 1), cut=True)
    second = testing.stream(dialect, "Paid", tool_calls=calls, usage=tw.Usage(2, 2), seed=1)
    events, turn = run(dialect, first, second, strict=True)
    alone = tw.parse(second, dialect).to_dict(raw=True)
    assert turn.to_dict(raw=True) | {"extra_usage": None} == alone
    assert turn.extra_usage == testing.read(dialect, first)[1].usage
    shown = 0 if isinstance(dialect, dialects.Gemini) else len(calls)  # Its calls come at the end.
    assert only(events, tw.Retracted) == [tw.Retracted((0, 1)[: 1 + shown], "", "replaced")]


def test_the_first_attempts_usage_and_actions_do_not_outlive_it():
    anthropic, nodexa = dialects.Anthropic(), dialects.Nodexa()
    first = testing.stream(anthropic, "A", usage=tw.Usage(9, 1), cut=True)
    second = testing.stream(anthropic, "B", seed=1)
    assert run(anthropic, first, second)[1].usage == tw.Usage(0, 0, 0)
    first = testing.stream(nodexa, "A", actions=[tw.OAuthRequired(id="p")], cut=True)
    assert run(nodexa, first, testing.stream(nodexa, "B", seed=1))[1].status == "completed"


def said(chunk_id, text, choice=None, **top):
    return chunk(choice, {"id": chunk_id, **top}, role="assistant", content=text)


@pytest.mark.parametrize(
    "frames",
    [
        [said("1", "a"), said("2", "b"), said("3", "c")],
        [said("1", "a"), said("1", "b"), said("2", "c", {"finish_reason": "stop"})],
        [said("cc", "a"), said("cc", "bc"), finish(), said("2", "", usage={"prompt_tokens": 1})],
    ],
)
def test_a_chat_server_that_changes_its_ids_is_not_retrying(frames):
    assert whole(*frames).text == "abc"
