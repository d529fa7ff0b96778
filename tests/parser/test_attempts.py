"""Retries, failovers and restarts within one turn."""

import json
import random

import pytest

import turnwire as tw
from fuzz.attempts_target import ENDINGS, Try, check_attempts
from fuzz.reconnect_target import check_story
from fuzz.streams import DIALECTS
from tests.helpers import DONE, frame, names, only, typed
from tests.parser.test_reconnect import Attempts, ask, call, chunk, completed, say, start, step
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses, VercelUI

BUSY = frame("error", {"error": {"message": "Busy", "type": "overloaded_error"}})
CALL_B = {"index": 0, "id": "b", "function": {"name": "f", "arguments": "{}"}}


def always(error):
    return True


def stored(turn):
    return tw.Turn.from_dict(json.loads(json.dumps(turn.to_dict())))


def texts(events):
    return [event.text for event in only(events, tw.TextDelta)]


def response(*deltas, seed=0, **more):
    return testing.rechunk(testing.stream(OpenAIResponses(), deltas, seed=seed, **more))


def place_of(text, frames):
    return next(place for place, each in enumerate(frames) if b'"%b"' % text.encode() in each)


@pytest.mark.parametrize("last", DIALECTS, ids=repr)
def test_any_mix_of_failures_gives_the_turn_of_the_last_attempt(last):
    rng = random.Random(0)
    responses = [
        (dialect, testing.stream(dialect, text, usage=tw.Usage(9, 4), seed=seed))
        for seed, (dialect, text) in enumerate(
            [(last, "It is noon."), (last, "It is night."), (rng.choice(DIALECTS), "It is noon.")]
        )
    ]
    for _ in range(40):
        tries = [
            Try(dialect, wire, rng.randrange(len(wire)), rng.choice(ENDINGS), rng.random() < 0.4)
            for dialect, wire in [*rng.choices(responses, k=3), responses[0]]
        ]
        check_attempts(tries, read_size=rng.choice([90, 10**6]))


class TestRetry:
    def test_an_error_that_is_accepted_is_held_and_the_rest_of_the_body_ignored(self):
        parser = tw.Parser(NiuCore(), retry=always)
        events = parser.feed(start() + say("Hi") + BUSY + say(" there"))
        assert names(events) == ["TurnStarted", "PartStarted", "TextDelta"]
        assert parser.feed(say("!")) == parser.feed_eof(keep_open=True) == []
        assert (parser.failure.message, parser.failure.turn) == ("Busy", parser.turn)
        assert (parser.turn.status, parser.turn.error, parser.done) == ("streaming", None, False)
        parser.reconnect()
        assert parser.failure is None

    def test_giving_up_ends_with_that_error_and_asks_no_more(self):
        asked = []
        parser = tw.Parser(NiuCore(), retry=lambda error: not asked.append(error))
        events = parser.feed(start() + say("Hi") + BUSY) + parser.feed_eof()
        check_story(events, parser.turn)
        assert (parser.turn.status, [parser.turn.error], parser.failure) == ("failed", asked, None)

    def test_an_error_that_is_declined_ends_the_turn_at_once(self):
        parser = tw.Parser(NiuCore(), retry=lambda error: False)
        assert names(parser.feed(start() + BUSY)) == ["TurnStarted", "TurnFailed"]

    def test_abort_asks_nothing(self):
        parser = tw.Parser(NiuCore(), retry=pytest.fail)
        parser.feed(start())
        assert type(parser.abort()[-1].error) is tw.Aborted

    @pytest.mark.parametrize(
        ("body", "status", "kind"),
        [
            (b"{}", 429, tw.ServerError),
            (b"<html>", 200, tw.MalformedStream),
            (start() + b"event: message.delta\ndata: {\n\n", 200, tw.MalformedStream),
            (start() + say("x" * 200), 200, tw.LimitExceeded),
        ],
    )
    def test_any_kind_of_failure_can_be_retried(self, body, status, kind):
        attempts = Attempts(NiuCore(), retry=always, limits=tw.Limits(max_event_size=150))
        attempts.read(body, http_status=status)
        assert type(attempts.parser.failure) is kind
        attempts.read(start(), completed("Hi"))
        assert (attempts.turn.status, attempts.turn.text) == ("completed", "Hi")

    def test_a_body_can_be_resumed_after_an_error(self):
        frames = response("a", "b")
        attempts, cut = Attempts(OpenAIResponses(), retry=always), place_of("b", frames)
        attempts.read(*frames[:cut], BUSY)
        assert texts(attempts.read(*frames[cut:], resume=True)) == ["b"]

    def test_a_whole_answer_outlasts_a_retry_that_differs_and_fails(self):
        attempts = Attempts(OpenAIChat())
        attempts.read(chunk("stop", content="Whole."))
        attempts.read(chunk(id="d", content="Oth"), BUSY)
        turn = attempts.turn
        assert (turn.status, turn.id, turn.text) == ("completed", "c", "Whole.")

    def test_an_answer_that_only_looked_whole_does_not_stand(self):
        attempts = Attempts(OpenAIChat())
        attempts.read(chunk("stop", content="Do"))
        attempts.read(chunk("stop", content="Do"), chunk(content=" not"), BUSY)
        assert (attempts.turn.status, attempts.turn.text) == ("failed", "Do not")

    def test_a_whole_answer_does_not_outlast_an_abort(self):
        attempts = Attempts(OpenAIChat())
        attempts.read(chunk("stop", content="Whole."))
        assert attempts.parser.abort()[-1].status == "interrupted"

    def test_an_action_still_waits_while_an_error_is_held(self):
        attempts = Attempts(NiuCore(), retry=always)
        attempts.read(start(), ask(), frame("message.error", {"message": "No"}))
        assert (attempts.read(start(), ask()), attempts.turn.status) == ([], "waiting")
        attempts.read(start(), ask(), frame("message.error", {"message": "No"}))
        assert names(attempts.parser.feed_eof()) == ["ActionResolved", "TurnFailed"]

    def test_an_answer_to_an_earlier_attempt_lets_the_replay_complete(self):
        wire = testing.stream(Nodexa(), "Hi", actions=[tw.OAuthRequired(id="plugin")])
        attempts = Attempts(Nodexa())
        attempts.read(*testing.rechunk(wire)[:3])
        attempts.parser.resolve("plugin")
        assert attempts.read(wire)[-1].status == attempts.turn.status == "completed"

    @pytest.mark.parametrize("body", [b"<html>", b'data: {"us'], ids=["HTML", "cut"])
    def test_a_whole_answer_outlasts_a_resumed_body_that_brings_nothing(self, body):
        attempts = Attempts(OpenAIChat())
        attempts.read(chunk("stop", content="Whole."))
        attempts.read(body, resume=True)
        attempts.parser.feed_eof()
        assert attempts.turn.status == "completed"


class TestAnotherResponse:
    def test_once_it_is_shown_its_reports_are_its_own(self):
        attempts = Attempts(NiuCore())
        attempts.read(start(), frame("note", {}), say("a"))
        assert names(attempts.read(start(2), say("b"), frame("note", {})))[-1] == "Unknown"

    def test_with_no_ids_another_answer_does_not_inherit_the_usage(self):
        attempts = Attempts(OpenAIChat())
        attempts.read(chunk(id=None, content="a", usage={"prompt_tokens": 5}))
        attempts.read(chunk("stop", id=None, content="b"), DONE)
        assert attempts.turn.usage == tw.Usage()

    def test_another_dialect_goes_on_where_the_answers_agree(self):
        attempts = Attempts(Anthropic(), retry=always)
        attempts.read(testing.stream(Anthropic(), ["It is ", "no"], cut=True), BUSY)
        wire = testing.stream(OpenAIChat(), ["It is noon."], usage=tw.Usage(7, 4))
        assert texts(attempts.read(wire, dialect=OpenAIChat())) == ["on."]
        alone = tw.parse(wire, OpenAIChat())
        assert (attempts.turn.raw, attempts.turn.parts[0].origin) == (alone.raw, OpenAIChat.origin)

    def test_only_the_tokens_of_other_ids_are_extra(self):
        attempts = Attempts(OpenAIChat())
        for turn_id, tokens in [("a", 1), ("a", 2), ("b", 10), ("c", 100)]:
            attempts.read(chunk(id=turn_id, content="Hi", usage={"prompt_tokens": tokens}))
        attempts.read(chunk("stop", id="c", content="Hi", usage={"prompt_tokens": 100}), DONE)
        turn = attempts.turn
        assert (turn.usage.input_tokens, turn.extra_usage.input_tokens) == (100, 12)

    def test_the_tokens_of_many_responses_all_count(self):
        attempts = Attempts(OpenAIChat())
        for number in range(41):
            attempts.read(chunk(id=str(number), content="Hi", usage={"prompt_tokens": 1}))
        assert attempts.turn.extra_usage.input_tokens == 40

    def test_an_action_is_asked_again_under_another_id(self):
        attempts = Attempts(NiuCore())
        attempts.read(start(), ask())
        attempts.parser.resolve("a")
        assert names(attempts.read(start(2), ask())) == ["ActionRequired"]
        assert (attempts.turn.id, len(attempts.turn.actions)) == ("2", 1)

    def test_steps_that_it_lacks_are_cleared(self):
        attempts = Attempts(NiuCore())
        attempts.read(start(), step("a"))
        assert attempts.read(start(2)) == [tw.StepsUpdated(())]

    def test_an_unknown_event_is_a_repeat_only_with_the_same_data(self):
        attempts = Attempts(NiuCore())
        attempts.read(start(), frame("note", {"n": 1}), say("Hi"))
        events = attempts.read(start(), *[frame("note", {"n": n}) for n in (1, 2, 1)])
        assert [event.data["n"] for event in events] == [2, 1]

    def test_the_cursor_is_that_of_the_id_that_is_shown(self):
        first, second = response("a", "b", "c"), response("a", "b", "d", seed=1)
        attempts, cut = Attempts(OpenAIResponses()), place_of("c", first)
        attempts.read(*first[:cut])
        before = attempts.turn.id, attempts.parser.cursor
        attempts.read(*second[: cut - 1])
        assert (attempts.turn.id, attempts.parser.cursor) == before
        assert texts(attempts.read(*first[cut:], resume=True)) == ["c"]


class TestResuming:
    def test_another_response_starts_over(self):
        first, second = (
            response(seed=seed, tool_calls=[tw.ToolCall(call_id, "pay", "{}")])
            for seed, call_id in enumerate("AB")
        )
        attempts = Attempts(OpenAIResponses())
        attempts.read(*first[:-1])
        attempts.read(*second, resume=True)
        assert [call.id for call in attempts.turn.tool_calls] == ["B"]

    def test_a_server_that_ignores_the_last_event_id_starts_over(self):
        frames = [chunk(content="Pay 1"), chunk(content="0"), chunk("stop", content="0"), DONE]
        frames = [b"id: %d\n%b" % each for each in enumerate(frames)]
        attempts = Attempts(OpenAIChat())
        attempts.read(*frames[:2])
        attempts.read(*frames, resume=True)
        assert texts(attempts.events) == ["Pay 1", "0", "0"]

    @pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
    @pytest.mark.parametrize("first_with_id", [1, 99], ids=["no id at the start", "no ids"])
    def test_a_body_that_begins_again_starts_over(self, dialect, first_with_id):
        frames = testing.rechunk(testing.stream(dialect, ["Pay 1", "0", "0!"]))
        frames = [
            b"id: %d\n%b" % (place, each) if place >= first_with_id else each
            for place, each in enumerate(frames)
        ]
        attempts = Attempts(dialect)
        attempts.read(*frames[: place_of("0!", frames)])
        attempts.read(*frames, resume=True)
        assert texts(attempts.events) == ["Pay 1", "0", "0!"]

    @pytest.mark.parametrize(
        ("first", "second"),
        [
            ([call("a", "{}")], [chunk("tool_calls", id="d", tool_calls=[CALL_B])]),
            ([chunk(content="1"), frame("ping", {})], [chunk(id="d", content="2")]),
            ([chunk(content="1")], [chunk(id="d", content="2", usage={"prompt_tokens": 1})]),
            ([chunk(content="1")], [frame(None, {"choices": []}), chunk(id="d", content="2")]),
        ],
        ids=["in one chunk", "after a ping", "with usage", "after a blank chunk"],
    )
    def test_another_chat_response_is_not_joined_to_the_first(self, first, second):
        attempts, second = Attempts(OpenAIChat()), [*second, chunk("stop", id="d"), DONE]
        attempts.read(*first)
        attempts.read(*second, resume=True)
        assert attempts.turn == tw.parse(b"".join(second), OpenAIChat())

    def test_a_chunk_like_the_first_with_a_later_id_does_not_start_over(self):
        frames = [chunk(role="assistant"), chunk(content="a")] * 2
        frames = [b"id: %d\n%b" % each for each in enumerate(frames)]
        attempts = Attempts(OpenAIChat())
        attempts.read(*frames[:2])
        attempts.read(*frames[2:], resume=True)
        assert attempts.turn.text == "aa"

    @pytest.mark.parametrize("last", [BUSY, frame("ping", {})], ids=["an error", "a ping"])
    def test_a_response_whose_id_has_changed_is_resumed_under_any_id(self, last):
        attempts = Attempts(OpenAIChat(), retry=always)
        attempts.read(chunk(content="a"), chunk(id="d", content="b"), last)
        attempts.read(chunk(id="d", content="c"), resume=True)
        assert attempts.turn.text == "abc"

    def test_a_last_chunk_with_another_id_does_not_start_over(self):
        attempts = Attempts(OpenAIChat())
        attempts.read(chunk(content="a"), chunk(content="b"))
        attempts.read(chunk("stop", id="d"), DONE, resume=True)
        assert (attempts.turn.status, attempts.turn.text) == ("completed", "ab")

    @pytest.mark.parametrize("kept", [0, 1], ids=["at the start", "later"])
    def test_nothing_after_a_gap_is_shown(self, kept):
        frames = response("Do ", "please ", "not ", "delete.")
        attempts, cut = Attempts(OpenAIResponses()), place_of("please ", frames)
        attempts.read(*frames[:cut])
        attempts.read(*frames[cut : cut + kept], *frames[cut + 2 :], resume=True)
        assert attempts.turn.text == "Do " + "please " * kept
        assert "skips" in attempts.parser.feed_eof()[-1].error.message

    def test_a_stream_that_always_skipped_numbers_may_go_on_skipping(self):
        def delta(number):
            return typed("response.output_text.delta", sequence_number=number, delta="a")

        attempts = Attempts(OpenAIResponses())
        attempts.read(delta(0), delta(2))
        assert texts(attempts.read(delta(4), resume=True)) == ["a"]


class TestStoredTurn:
    @pytest.mark.parametrize("ending", [b"", BUSY], ids=["unfinished", "failed"])
    @pytest.mark.parametrize("keep", [stored, lambda turn: turn], ids=["stored", "live"])
    def test_the_replay_gives_only_what_is_new(self, ending, keep):
        before = tw.Parser(NiuCore())
        before.feed(start() + step("a") + say("Paying. ") + ask())
        before.resolve("a")
        before.feed(ending)
        parser = tw.Parser(NiuCore(), turn=keep(before.turn))
        shown = parser.turn.to_events()
        assert (parser.turn.status, parser.turn.error) == ("streaming", None)
        events = parser.feed(start() + step("a") + say("Paying. ") + ask() + say("Paid."))
        assert events == [tw.TextDelta(0, "Paid.")]
        check_story(shown + events + parser.feed(completed("Paying. Paid.")), parser.turn)
        assert before.turn.text == "Paying. "

    def test_a_replay_that_is_cut_early_leaves_the_action_waiting(self):
        attempts = Attempts(NiuCore())
        attempts.read(start(), ask())
        attempts.read(start())
        attempts.parser.abort()
        parser = tw.Parser(NiuCore(), turn=stored(attempts.turn))
        assert (parser.feed(start() + ask()), parser.turn.status) == ([], "waiting")

    def test_its_response_is_known_by_its_id_under_any_dialect(self):
        before = tw.Parser(NiuCore())
        before.feed(start() + ask())
        before.resolve("a")
        attempts = Attempts(OpenAIChat(), turn=before.turn)
        assert attempts.read(start(), ask(), dialect=NiuCore()) == []

    @pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
    def test_a_body_that_resumes_is_not_taken_for_the_whole_answer(self, dialect):
        frames = testing.rechunk(testing.stream(dialect, ["Do ", "not ", "delete"]))
        before, cut = tw.Parser(dialect), place_of("delete", frames)
        before.feed(b"".join(frames[:cut]))
        attempts = Attempts(dialect, turn=stored(before.turn))
        assert attempts.read(*frames[cut:], resume=True) == []
        assert "starts over" in attempts.parser.failure.message
        attempts.parser.reconnect(resume=True)
        assert texts(attempts.parser.feed(b"".join(frames))) == ["delete"]

    def test_an_action_after_a_failover_is_not_asked_twice(self):
        wire = start() + say("I pay 100") + say("I pay", replace=True) + ask()
        before = tw.Parser(NiuCore())
        before.feed(wire)
        parser = tw.Parser(NiuCore(), turn=stored(before.turn))
        assert only(parser.feed(wire), tw.ActionRequired | tw.ActionResolved) == []
        assert (parser.turn.text, parser.turn.status) == ("I pay", "waiting")

    def test_a_turn_that_never_started_starts(self):
        refused = tw.Parser(NiuCore(), http_status=503)
        refused.feed_eof()
        parser = tw.Parser(NiuCore(), turn=stored(refused.turn))
        assert parser.turn.to_events() == []
        check_story(parser.feed(start() + completed("Hi")), parser.turn)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (
            lambda: tw.Parser(NiuCore(), turn=tw.parse(start() + completed("Hi"), NiuCore())),
            ValueError,
            "its server ended it",
        ),
        (lambda: tw.Parser(NiuCore(), turn={}), TypeError, "a Turn, not dict"),
        (lambda: tw.Parser(NiuCore(), retry=True), TypeError, "a function"),
        (lambda: tw.Parser(NiuCore()).reconnect(dialect=NiuCore), TypeError, "an instance"),
        (lambda: tw.Parser(NiuCore()).reconnect(dialect=VercelUI()), TypeError, "cannot be read"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
