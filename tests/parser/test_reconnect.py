"""One turn over several connections."""

import random

import pytest

import turnwire as tw
from fuzz.reconnect_target import check_reconnected, check_story
from fuzz.streams import DIALECTS
from tests.helpers import DONE, frame, names, only, typed
from turnwire import sse, testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses


def start(message_id=1):
    return frame("message.start", {"message_id": message_id})


def say(*texts, **more):
    return b"".join(frame("message.delta", {"text": text, **more}) for text in texts)


def ask(action_id="a", **more):
    return frame("message.action_required", {"action_id": action_id, "kind": "elicitation", **more})


def step(*keys):
    return frame("message.step", {"steps": [{"key": key} for key in keys]})


def completed(content, **more):
    return frame("message.completed", {"content": content, **more})


def chunk(reason=None, /, id="c", usage=None, **delta):
    choices = [{"delta": delta, "finish_reason": reason}]
    return frame(None, {"id": id, "choices": choices, "usage": usage})


def call(call_id, arguments, name="f"):
    function = {"name": name, "arguments": arguments}
    return chunk(tool_calls=[{"index": 0, "id": call_id, "function": function}])


def numbered(number, text):
    return typed("response.output_text.delta", sequence_number=number, delta=text)


class Attempts:
    def __init__(self, dialect, **options):
        self.parser, self.events = tw.Parser(dialect, **options), []
        self.turn = self.parser.turn

    def read(self, *frames, **options):
        self.parser.reconnect(**options)
        events = self.parser.feed(b"".join(frames)) + self.parser.feed_eof(keep_open=True)
        self.events += events
        if self.parser.done:
            check_story(self.events, self.turn)
        return events


@pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
def test_a_stream_cut_anywhere_gives_the_unbroken_turn(dialect):
    calls = [tw.ToolCall(name="f", arguments='{"a": "b c"}'), tw.ToolCall(name="g")]
    more = {} if isinstance(dialect, NiuCore) else {"reasoning": "So, hm.", "tool_calls": calls}
    wire = testing.stream(dialect, "One two two two é🚀", usage=tw.Usage(9, 4), **more)
    rng = random.Random(0)
    for _ in range(60):
        drops = [(rng.randrange(len(wire) + 200), rng.random() < 0.5) for _ in range(3)]
        check_reconnected(dialect, wire, drops, read_size=rng.choice([90, 10**6]))


def test_a_replay_in_other_pieces_gives_only_what_is_new():
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("Hel", "lo w"), b"event: message.delta\ndata: {")
    assert (attempts.turn.status, attempts.turn.text) == ("streaming", "Hello w")
    assert attempts.read(start(), say("He")) == []
    assert attempts.turn.text == "Hello w"
    events = attempts.read(start(), b": hi\n\n", say("Hello world"), completed("Hello world"))
    assert events[:2] == [tw.Heartbeat(comment="hi"), tw.TextDelta(0, "orld")]
    assert names(events[2:]) == ["PartEnded", "TurnEnded"]


def test_a_replay_that_is_only_the_ending():
    attempts = Attempts(NiuCore())
    attempts.read(start(), step("a"), say("Hel"))
    events = attempts.read(start(), completed("Hello"))
    assert names(events) == ["TextDelta", "PartEnded", "TurnEnded"]
    assert (attempts.turn.text, attempts.turn.steps[0].key) == ("Hello", "a")


def test_a_new_attempt_retracts_from_its_first_difference():
    attempts = Attempts(OpenAIChat())
    attempts.read(chunk(reasoning="Hm"), chunk(content="Yes", usage={"prompt_tokens": 1}))
    second = [chunk(id="d", reasoning="Hm"), chunk(id="d", content="Y")]
    assert attempts.read(*second) == []
    assert (attempts.turn.id, attempts.turn.raw["id"], attempts.turn.text) == ("c", "c", "Yes")
    events = attempts.read(*second, chunk("stop", id="d", content="o"), DONE)
    assert events[:3] == [
        tw.Retracted((1,), "", "replaced"),
        tw.PartStarted(2, tw.Text()),
        tw.TextDelta(2, "Yo"),
    ]
    turn = attempts.turn
    assert (turn.id, turn.raw["id"], turn.reasoning, turn.text) == ("d", "d", "Hm", "Yo")
    assert turn.usage == tw.Usage()


def test_what_is_never_repeated_is_retracted():
    attempts = Attempts(OpenAIChat())
    attempts.read(chunk(content="Yes"), call("a", "{"))
    events = attempts.read(chunk("stop", content="Yes"), DONE)
    assert only(events, tw.Retracted) == [tw.Retracted((1,), "Yes", "replaced")]
    assert attempts.turn.status == "completed"


@pytest.mark.parametrize("other", [call("b", "{}"), call("a", "{}", "g"), call("a", "[]")])
def test_another_call_is_not_taken_for_the_one_that_was_shown(other):
    attempts = Attempts(OpenAIChat())
    attempts.read(call("a", "{}"))
    events = attempts.read(other, chunk("tool_calls"), DONE)
    assert events[0] == tw.Retracted((0,), "", "replaced")
    assert attempts.turn.parts == tw.parse(other + chunk("tool_calls"), OpenAIChat()).parts


def test_a_failure_before_the_replay_catches_up_keeps_what_was_shown():
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("Hello"))
    events = attempts.read(start(), say("He"), frame("message.error", {"message": "no"}))
    assert names(events) == ["PartEnded", "TurnFailed"]
    turn = attempts.turn
    assert (turn.status, turn.text, turn.raw["content"]) == ("failed", "Hello", "Hello")
    assert turn.error.turn is turn


@pytest.mark.parametrize("is_answered", [True, False])
def test_an_action_is_not_asked_twice(is_answered):
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("a"), ask(ts=1))
    if is_answered:
        attempts.parser.resolve("a")
    status = "streaming" if is_answered else "waiting"
    assert (attempts.read(start(), say("a")), attempts.turn.status) == ([], status)
    assert attempts.read(start(), say("a"), ask(ts=2), ask(ts=2)) == []
    assert attempts.turn.status == status
    events = attempts.read(say("b"), resume=True)
    assert names(events) == ["ActionResolved"] * (not is_answered) + ["TextDelta"]
    assert (len(attempts.turn.actions), attempts.turn.pending_actions) == (1, [])


def test_an_action_can_be_answered_while_the_replay_is_behind():
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("a"), ask())
    attempts.read(start())
    attempts.parser.resolve("a")
    events = attempts.read(start(), say("a"), ask(), completed("a"))
    assert names(events) == ["PartEnded", "TurnEnded"]


@pytest.mark.parametrize("rest", [say("ab"), completed("a"), say("a") + ask("b")])
def test_an_action_that_the_replay_passes_over_is_resolved(rest):
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("a"), ask())
    assert only(attempts.read(start(), rest), tw.ActionResolved)[0].action.id == "a"
    assert "a" not in [action.id for action in attempts.turn.pending_actions]
    assert attempts.turn.status != "requires_action"


def test_reports_are_passed_on_once_and_new_ones_retract_nothing():
    attempts = Attempts(NiuCore())
    attempts.read(start(), step("a"), frame("novel", {}), step("a", "b"), say("x"))
    assert attempts.read(start(), step("a"), frame("novel", {})) == []
    assert len(attempts.turn.steps) == 2
    assert names(attempts.read(start(), step("c"))) == ["StepsUpdated"]
    assert (attempts.turn.steps[0].key, attempts.turn.text) == ("c", "x")
    assert names(attempts.read(start(), step("a"), say("xy"))) == ["TextDelta", "StepsUpdated"]


def test_requested_tools_are_counted_once():
    def status(*tools):
        return typed("response.status", code="tool_calling", metadata={"tools": tools})

    attempts, opening = Attempts(Nodexa()), typed("response.created") + status("a")
    attempts.read(opening)
    assert names(attempts.read(opening, status("b"))) == ["StatusChanged"]
    assert attempts.turn.tools_requested == ["a", "b"]


@pytest.mark.parametrize("reads", ["frames", 10**6, 50])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_the_cursor_follows_the_lane_and_not_a_cut_frame(reads, line_end):
    frames = [b"id: e%d\n" % n + numbered(n, "a") for n in range(1, 30)]
    parser = tw.Parser(OpenAIResponses())
    assert parser.cursor == tw.Cursor(None, None)
    wire = b"".join(frames) + b"id: e30\n" + numbered(30, "a")[:-5]
    for piece in testing.rechunk(wire.replace(b"\n", line_end), reads):
        parser.feed(piece)
    assert parser.cursor == tw.Cursor("e29", 29)
    parser.feed_eof(keep_open=True)
    parser.reconnect()
    assert parser.cursor == tw.Cursor("e29", 29)
    parser.reconnect(resume=True)
    parser.feed(typed("keepalive"))
    parser.abort()
    assert parser.cursor == tw.Cursor("e29", 29)


def test_a_message_with_no_id_after_the_lane_keeps_the_last_one():
    parser = tw.Parser(NiuCore())
    parser.feed(start() + b"".join(b"id: %d\n" % n + say("a") for n in range(9)) + step("a"))
    assert parser.cursor == tw.Cursor("8", None)
    parser.feed_message(sse.Message("message.delta", '{"text": "b"}', "m"))
    parser.feed_payload({"text": "c"}, "message.delta")
    assert parser.cursor == tw.Cursor("m", None)


def test_resuming_skips_what_is_at_or_before_the_cursor():
    attempts = Attempts(OpenAIResponses())
    attempts.read(*[numbered(n, "a") for n in range(6)])
    events = attempts.read(*[numbered(n, "b") for n in range(3, 8)], resume=True)
    assert (events, attempts.parser.cursor.sequence_number) == ([tw.TextDelta(0, "b")] * 2, 7)


def test_a_message_that_lacks_only_its_blank_line_is_not_counted_nor_read_twice():
    attempts = Attempts(NiuCore())
    attempts.read(start(), b"id: 1\n", say("a"), b"id: 2\n", say("b")[:-1])
    assert (attempts.turn.text, attempts.parser.cursor.event_id) == ("ab", "1")
    attempts.read(b"id: 2\n", say("b"), b"id: 3\n", say("b"), resume=True)
    assert (attempts.turn.text, attempts.parser.cursor.event_id) == ("abb", "3")


@pytest.mark.parametrize(
    ("body", "status", "outcome"),
    [
        (b"", 200, "streaming"),
        (b"HTTP/1.1 200 OK\r\nConte", 200, "streaming"),
        (frame("novel", {}), 200, "streaming"),
        (b'{"content": "He', 200, "streaming"),
        (b'{"content": "Hello"}', 200, "completed"),
        (b"HTTP/1.1 200 OK\r\n\r\n" + start() + completed("Hello")[:-2], 200, "completed"),
        (b"<html>", 200, "interrupted"),
        (b'{"error": {"message": "no"}}', 200, "failed"),
        (b"", 503, "failed"),
    ],
)
def test_only_a_cut_leaves_the_turn_open(body, status, outcome):
    attempts = Attempts(NiuCore())
    attempts.read(start(), say("Hel"))
    attempts.read(body, http_status=status)
    assert (attempts.turn.status, attempts.turn.text[:3]) == (outcome, "Hel")
    attempts.parser.feed_eof()
    assert attempts.turn.status == ("interrupted" if outcome == "streaming" else outcome)


def test_chat_waits_for_the_usage_that_a_drop_may_have_taken():
    attempts = Attempts(OpenAIChat())
    attempts.read(chunk("stop", content="a"))
    attempts.read()
    assert not attempts.parser.done
    assert attempts.parser.feed_eof()[-1].status == "completed"

    attempts = Attempts(OpenAIChat())
    attempts.read(chunk("stop", content="a"), b'data: {"usa')
    attempts.read()
    assert attempts.parser.feed_eof()[-1].status == "interrupted"

    events = Attempts(OpenAIChat()).read(chunk("stop", usage={"prompt_tokens": 1}))
    assert events[-1].status == "completed"


def test_anthropic_is_whole_without_its_last_frame():
    attempts = Attempts(Anthropic(), strict=True)
    attempts.read(typed("message_start"), typed("message_delta", delta={"stop_reason": "end_turn"}))
    assert attempts.turn.status == "completed"


def test_the_size_limits_count_for_each_connection():
    wire = start() + say("a", "b") + completed("ab")
    attempts = Attempts(NiuCore(), limits=tw.Limits(max_stream_size=len(wire)))
    for size in (len(wire) - 9, len(wire) - 9, len(wire)):
        attempts.read(wire[:size])
    assert attempts.turn.status == "completed"


def test_the_callers_mistakes_raise():
    parser = tw.Parser(NiuCore())
    parser.feed(start() + say("a", "a", "a"))
    parser.feed_eof(keep_open=True)
    with pytest.raises(RuntimeError, match="reconnect"):
        parser.feed(say("a"))
    with pytest.raises(RuntimeError, match="reconnect"):
        parser.feed_payload({})
    parser.feed_eof()
    with pytest.raises(RuntimeError, match="has ended"):
        parser.reconnect()


def test_a_part_that_ends_sooner_in_the_replay_retracts_nothing():
    def block(index, text):
        return typed(
            "content_block_start", index=index, content_block={"type": "text", "text": text}
        )

    attempts = Attempts(Anthropic())
    attempts.read(typed("message_start"), block(0, "a"), block(1, "b"))
    events = attempts.read(
        typed("message_start"), block(0, "a"), typed("content_block_stop", index=0), block(1, "b")
    )
    assert events == [tw.PartEnded(0, tw.Text("a", complete=True))]


def test_a_replay_that_looks_whole_before_it_has_caught_up_is_taken_as_cut():
    attempts = Attempts(OpenAIChat())
    attempts.read(chunk(content="Hello"))
    assert attempts.read(chunk("stop", content="He", usage={"prompt_tokens": 1})) == []
