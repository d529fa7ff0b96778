"""Retries, failovers and restarts over real sockets. The same tests run for every adapter."""

import pytest

import turnwire as tw
from tests.helpers import frame, names, only
from turnwire import testing
from turnwire.dialects import Anthropic, OpenAIChat, OpenAIResponses

from .reconnecting import raising
from .scenarios import END, HELLO, START, WORLD, shown_text
from .server import HANG_UP, RESET, STALL

APPROVAL = frame("message.action_required", {"action_id": "a", "kind": "tool_approval"})
OVERLOADED = tw.ServerError("busy", type="overloaded_error", retryable=True)


def failure(code):
    return frame("message.error", {"code": code, "message": "No"})


def is_retryable(error):
    return bool(error.retryable)


class EveryAdapterRetries:
    """Each subclass supplies a fixture `client`."""

    def test_the_advice_to_replay_is_followed_without_waiting_for_the_body(self, server, client):
        server.play(START + HELLO + failure("idempotency_outcome_unknown"), STALL)
        server.play(START + HELLO + WORLD + END)
        client.read()
        assert (shown_text(client.events), client.stream.turn.error) == ("Hello world", None)
        assert client.attempts[1].error.advice == "replay_same_key"

    def test_another_error_is_not_retried_by_default(self, server, client):
        server.play(START + HELLO + failure("turn_timeout"))
        with pytest.raises(tw.ServerError) as caught:
            client.read()
        assert (caught.value.code, len(client.attempts)) == ("turn_timeout", 1)

    def test_the_last_attempts_error_ends_the_turn(self, server, client):
        for code in ("first", "second", "third"):
            server.play(START + HELLO + failure(code))
        client.retry = lambda error: True
        with pytest.raises(tw.ServerError) as caught:
            client.read()
        assert (caught.value.code, caught.value.turn.text) == ("third", "Hello")
        assert names(client.events[-2:]) == ["PartEnded", "TurnFailed"]

    def test_connect_can_give_up_with_the_servers_error(self, server, client):
        server.play(START + failure("idempotency_outcome_unknown"))
        client.before_connecting = lambda attempt: attempt.error and raising(attempt.error)(None)
        with pytest.raises(tw.ServerError) as caught:
            client.read()
        assert caught.value.turn.status == "failed"

    @pytest.mark.parametrize("drop", [HANG_UP, RESET], ids=["hang-up", "reset"])
    def test_a_rule_of_the_callers_is_asked_about_cuts_too(self, server, client, drop):
        server.play(START + HELLO, drop)
        asked = []
        client.retry = asked.append
        with pytest.raises(tw.TruncatedStream):
            client.read()
        assert [(error.advice, error.turn.text) for error in asked] == [("check_status", "Hello")]

    @pytest.mark.parametrize("ending", [HANG_UP, RESET], ids=["whole", "broken"])
    def test_another_provider_takes_over(self, server, client, ending):
        first = testing.stream(Anthropic(), ["It is ", "no"], error=OVERLOADED)
        server.play(first, STALL)
        server.play(b"<html>Bad gateway</html>", ending, status=502)
        server.play(testing.stream(OpenAIChat(), ["It is noon."]))
        client.dialect, client.retry = Anthropic(), is_retryable
        client.body_options = lambda attempt: {"dialect": OpenAIChat()} if attempt.number else {}
        client.read()
        texts = [event.text for event in only(client.events, tw.TextDelta)]
        assert (texts, client.stream.turn.status) == (["It is ", "no", "on."], "completed")
        assert [attempt.error.http_status for attempt in client.attempts[1:]] == [None, 502]

    def test_a_stored_turn_goes_on(self, server, client):
        before = tw.Parser(client.dialect)
        before.feed(START + HELLO + APPROVAL)
        before.resolve("a")
        server.play(START + HELLO, RESET)
        server.play(START + HELLO + APPROVAL + WORLD + END)
        client.read(turn=tw.Turn.from_dict(before.turn.to_dict()))
        assert names(client.events) == ["TextDelta", "UsageUpdated", "PartEnded", "TurnEnded"]
        assert (client.attempts[0].turn.id, client.stream.turn.text) == (
            before.turn.id,
            "Hello world",
        )

    def test_a_resumed_body_that_skips_events_is_left_at_once(self, server, client):
        frames = testing.rechunk(testing.stream(OpenAIResponses(), ["Do ", "not ", "delete."]))
        cut = next(place for place, each in enumerate(frames) if b'"not "' in each)
        server.play(b"".join(frames[:cut]), RESET)
        server.play(b"".join(frames[cut + 1 :]), STALL)
        server.play(b"".join(frames[cut:]))
        client.dialect = OpenAIResponses()
        client.body_options = lambda attempt: {"resume": attempt.number > 0}
        client.read()
        assert (shown_text(client.events), only(client.events, tw.Retracted)) == (
            "Do not delete.",
            [],
        )
        assert client.attempts[1].cursor == client.attempts[2].cursor == tw.Cursor(None, cut - 1)

    @pytest.mark.parametrize("drop", [HANG_UP, RESET], ids=["hang-up", "reset"])
    def test_a_whole_answer_stands_if_no_other_body_comes(self, server, client, drop):
        server.play(testing.stream(OpenAIChat(), "Whole.").removesuffix(b"data: [DONE]\n\n"), drop)
        server.play(status=None)
        server.play(status=None)
        client.dialect = OpenAIChat()
        client.read()
        assert (client.stream.turn.status, client.stream.turn.text) == ("completed", "Whole.")

    @pytest.mark.parametrize("bug", [NameError, AttributeError, KeyError, AssertionError])
    def test_a_bug_in_connect_passes_through(self, client, bug):
        client.before_connecting = raising(bug("mine"))
        with pytest.raises(bug, match="mine"):
            client.read()
        assert len(client.attempts) == 1

    def test_the_words_of_a_transport_stay_in_the_cause(self, client):
        client.before_connecting = raising(OSError("no route to /v1?key=SECRET"))
        with pytest.raises(tw.TruncatedStream) as caught:
            client.read()
        assert "SECRET" not in f"{caught.value} {caught.value.turn.to_dict(raw=True)}"
        assert "SECRET" in str(caught.value.__cause__)
