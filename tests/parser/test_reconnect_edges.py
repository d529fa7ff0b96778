"""New bodies that retract, differ, never start or overlap."""

import gc
import weakref

import pytest

import turnwire as tw
from tests.helpers import frame, names, only, typed
from tests.parser.test_reconnect import Attempts, ask, completed, numbered, say, start
from turnwire.dialects import NiuCore, Nodexa, OpenAIResponses


def test_another_attempt_may_yet_come_to_the_waiting_action():
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("a"), ask())
    events = attempts.read(start(), say("z"), ask())
    assert names(events) == ["Retracted", "PartStarted", "TextDelta"]
    assert [action.id for action in attempts.turn.pending_actions] == ["a"]


def test_an_action_that_was_passed_over_is_asked_if_it_comes_after_all():
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("a"), ask())
    events = attempts.read(start(), say("ab"), ask())
    assert names(events) == ["ActionResolved", "TextDelta", "ActionRequired"]
    assert (attempts.turn.status, len(attempts.turn.actions)) == ("waiting", 1)


@pytest.mark.parametrize(("message_id", "is_asked"), [(1, False), (2, True)])
def test_only_within_one_turn_can_an_actions_payload_change(message_id, is_asked):
    attempts = Attempts(NiuCore())
    attempts.read(start(), ask(payload={"expires_in": 60}))
    attempts.parser.resolve("a")
    events = attempts.read(start(message_id), ask(payload={"expires_in": 42}))
    assert names(events) == ["ActionRequired"] * is_asked


def test_an_approval_of_other_tools_is_always_asked():
    def approval(name):
        return ask(kind="tool_approval", payload={"tools": [{"name": name}]})

    attempts = Attempts(NiuCore())
    attempts.read(start(), approval("read"))
    attempts.parser.resolve("a")
    assert names(attempts.read(start(), approval("wipe"))) == ["ActionRequired"]


def test_a_replay_does_not_show_withdrawn_text_again():
    attempts, failover = Attempts(NiuCore()), say("draft") + say("fin", replace=True)
    attempts.read(start(), failover, say("al"))
    assert attempts.read(start(), say("draft")) == []
    assert attempts.read(start(), failover) == []
    assert attempts.read(start(), failover, say("al", "!")) == [tw.TextDelta(1, "!")]


@pytest.mark.parametrize(
    ("body", "first"),
    [
        (say("final", "ly over") + completed("finally over"), "TextDelta"),
        (say("a much longer answer"), "Retracted"),
        (say("x") + say("other", replace=True), "Retracted"),
    ],
)
def test_a_body_that_lacks_the_retraction_is_not_held_back_for_good(body, first):
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("draft"), say("final", replace=True))
    assert names(attempts.read(start(), body))[0] == first


def test_a_body_that_never_starts_leaves_the_cursor_and_the_actions():
    attempts = Attempts(NiuCore())
    attempts.read(b"id: 1\n", start(), b"id: 2\n", say("a"), ask())
    assert names(attempts.read(frame("ping", {}))) == ["Heartbeat"]
    assert attempts.parser.cursor.event_id == "2"
    assert names(attempts.read(say("b"), resume=True)) == ["ActionResolved", "TextDelta"]
    assert (attempts.turn.id, attempts.turn.text) == ("1", "ab")


def test_resuming_never_skips_an_error():
    attempts = Attempts(OpenAIResponses())
    attempts.read(numbered(5, "a"))
    attempts.read(typed("error", sequence_number=0, message="no"), resume=True)
    assert attempts.turn.error.message == "no"


def test_resuming_skips_unnumbered_events_before_the_cursor():
    status = typed("response.status", code="tool_calling", metadata={"tools": ["t"]})
    attempts, body = Attempts(Nodexa()), numbered(1, "a") + status + numbered(2, "b")
    attempts.read(body)
    events = attempts.read(body, status, numbered(3, "c"), resume=True)
    assert names(events) == ["StatusChanged", "TextDelta"]


def test_a_status_with_another_outcome_is_no_repeat():
    def status(outcome):
        return typed("response.status", code="tool_result", metadata={"outcome": outcome})

    attempts = Attempts(Nodexa())
    attempts.read(status("error"))
    assert only(attempts.read(status("success")), tw.StatusChanged)[0].outcome == "success"


@pytest.mark.parametrize("bodies", [[b'{"a":'], [start() + say("abc"), start() + say("a")]])
def test_a_parser_dropped_between_connections_goes_at_once(bodies):
    readers = []

    class Watched(NiuCore):
        def reader(self, builder):
            reader = super().reader(builder)
            readers.append(weakref.ref(reader))
            return reader

    gc.disable()
    try:
        attempts = Attempts(Watched())
        for body in bodies:
            attempts.read(body)
        del attempts
        assert [reader() for reader in readers] == [None] * (1 + len(bodies))
    finally:
        gc.enable()


@pytest.mark.parametrize("first", [say("a"), say("a") + ask(), ask("b")])
def test_replaying_a_spliced_retry_asks_nothing_again(first):
    attempts, body = Attempts(NiuCore()), start(1) + first + start(2) + say("b") + ask()
    attempts.read(body)
    attempts.parser.resolve("a")
    events = attempts.read(body, completed("b"))
    assert only(events, tw.ActionRequired) == []
    assert ([action.id for action in attempts.turn.actions], attempts.turn.text) == (["a"], "b")


def test_a_replay_with_no_start_event_leaves_the_action_waiting():
    attempts = Attempts(NiuCore())
    attempts.read(say("a"), ask())
    assert (attempts.read(say("a"), ask()), attempts.turn.status) == ([], "waiting")


def test_where_nothing_was_shown_a_failure_keeps_what_the_new_body_said():
    attempts = Attempts(NiuCore())
    attempts.read(completed(["no text"], id=7))
    assert (attempts.turn.status, attempts.turn.id) == ("interrupted", "7")
