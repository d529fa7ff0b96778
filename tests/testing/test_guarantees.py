"""`check_guarantees` catches a broken reading, for each thing that it checks."""

from dataclasses import replace

import pytest

import turnwire as tw
from tests.helpers import frame
from turnwire import testing
from turnwire.dialects import Gemini, NiuCore
from turnwire.seam import Dialect, Lane, Reader, on


class SoundReader(Reader):
    @on("start")
    def start(self, payload):
        self.builder.start()

    @on("say")
    def say(self, payload):
        return self.builder.write(tw.Text, payload.delta("text"))

    @on("call")
    def call(self, payload):
        self.builder.close(self.builder.open(tw.ToolCall("c", "f", "{}")))

    @on("end")
    def end(self, payload):
        self.builder.end()


def dialect_of(reader_class):
    class Made(Dialect):
        lane = Lane(text=["text"])

        def reader(self, builder):
            return reader_class(builder)

    return Made()


START, CALL, END = frame("start", {}), frame("call", {}), frame("end", {})
SAY = frame("say", {"text": "a"})
WIRE = START + SAY * 5 + END
ACTION = tw.OtherAction(id="a")


def caught(complaint, reader_class=SoundReader, wire=WIRE):
    with pytest.raises(AssertionError, match=complaint):
        testing.check_guarantees(dialect_of(reader_class), wire)


def tampering(tamper):
    """A reader that changes the events of the whole stream once it has ended."""

    class Tampering(SoundReader):
        def end(self, payload):
            super().end(payload)
            tamper(self.builder.events)

    return Tampering


def put(place, *new):
    return lambda events: events.__setitem__(slice(place, place), new)


def drop(place):
    return lambda events: events.pop(place)


def change(place, **fields):
    return lambda events: events.__setitem__(place, replace(events[place], **fields))


def test_a_sound_reading_passes():
    turn = testing.check_guarantees(dialect_of(SoundReader), START + SAY * 5 + CALL + END)
    assert (turn.status, turn.text) == ("requires_action", "aaaaa")


# The events of WIRE: TurnStarted, PartStarted, five deltas, PartEnded, TurnEnded.
@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (drop(-1), "one ending, last"),
        (put(1, tw.TurnEnded(tw.TurnStatus.COMPLETED)), "one ending, last"),
        (put(9, tw.Heartbeat()), "one ending, last"),
        (drop(0), "TurnStarted must come once"),
        (put(3, tw.TurnStarted()), "TurnStarted must come once"),
        (change(-1, status=tw.TurnStatus.CANCELLED), "the ending is not the turn's"),
        (change(1, index=1), "indexes must count up"),
        (drop(2), "PartEnded.* differs from its deltas"),
        (put(2, tw.TextDelta(0, "a")), "PartEnded.* differs from its deltas"),
        (put(2, tw.TextDelta(0, "")), "is empty or out of place"),
        (put(8, tw.TextDelta(0, "a")), "is empty or out of place"),
        (put(2, tw.ReasoningDelta(0, "a")), "of the wrong class"),
        (put(2, tw.TextDelta(0, "\ud83d")), "is not encodable"),
        (drop(-2), "were never ended"),
        (put(8, tw.PartEnded(0, tw.Text("aaaaa"))), "ended while not open"),
        (put(8, tw.PartUpdated(1, tw.Text())), "part 1 does not stand"),
        (put(8, tw.PartUpdated(0, tw.Text("other"))), "PartUpdated.* differs from its deltas"),
        (change(-2, part=tw.Text("aaaaa")), "the parts differ"),
        (put(8, tw.Retracted((0,), "", "why")), "the parts differ"),
        (put(8, tw.Retracted((1,), "aaaaa", "why")), "retracted while void"),
        (put(8, tw.Retracted((0,), "aaaaa", "why")), "is not what stands"),
        (put(8, tw.UsageUpdated(tw.Usage(1))), "the last usage"),
        (put(8, tw.ActionRequired(ACTION)), "the pending actions differ"),
        (put(8, tw.ActionResolved(ACTION)), "resolved while not pending"),
    ],
)
def test_events_that_tell_another_story(tamper, complaint):
    caught(complaint, tampering(tamper))


@pytest.mark.parametrize("other", [{"id": "d"}, {"name": "g"}])
def test_an_ended_call_that_becomes_another(other):
    def tamper(events):
        ended = events[-2]
        events[-1:-1] = [
            tw.PartUpdated(0, replace(ended.part, **other)),
            tw.PartUpdated(0, ended.part),
        ]

    caught("an ended call became another", tampering(tamper), START + CALL + END)


@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (change(-1, status=tw.TurnStatus.INTERRUPTED), "the ending is not the turn's"),
        (change(-1, error=tw.ServerError("No", raw={"message": "No"})), "lacks the partial turn"),
        (lambda events: setattr(events[-1].error, "message", "\x1b[2J"), "not printable"),
    ],
)
def test_a_failure_that_is_told_wrongly(monkeypatch, tamper, complaint):
    def feed(parser, data, real_feed=tw.Parser.feed):
        tamper(events := real_feed(parser, data))
        return events

    monkeypatch.setattr(tw.Parser, "feed", feed)
    caught(complaint, wire=START + SAY + frame("error", {"message": "No"}))


@pytest.mark.parametrize(
    ("attribute", "value", "wire", "complaint"),
    [
        ("text", "b", WIRE, "the Text differs from its deltas"),
        ("reasoning", "b", WIRE, "the Reasoning differs from its deltas"),
        ("error", tw.Aborted("No"), WIRE, "a turn that ended has an error"),
        ("incomplete_reason", "other", START, "incomplete_reason is out of place"),
        ("tool_calls", [tw.ToolCall()], START + CALL, "tool_calls does not follow the status"),
    ],
)
def test_a_turn_that_shows_something_else(monkeypatch, attribute, value, wire, complaint):
    monkeypatch.setattr(tw.Turn, attribute, property(lambda turn: value))
    caught(complaint, wire=wire)


@pytest.mark.parametrize(
    ("call", "status", "complaint"),
    [
        (tw.ToolCall("c", "f", "{}", complete=True), "completed", "a completed turn has calls"),
        (tw.ToolCall("c", "f", "{}"), "requires_action", "not complete is runnable"),
        (tw.ToolCall("c", "f", '{"a', complete=True), "requires_action", "is cut or has no name"),
        (tw.ToolCall("c", "f", "[[]", complete=True), "requires_action", "is cut or has no name"),
        (tw.ToolCall("c", "", "{}", complete=True), "requires_action", "is cut or has no name"),
    ],
)
def test_a_doubtful_call_that_looks_runnable(monkeypatch, call, status, complaint):
    def tamper(events):
        events[1:] = [
            tw.PartStarted(0, tw.ToolCall()),
            tw.ArgumentsDelta(0, call.arguments),
            tw.PartEnded(0, call),
            tw.TurnEnded(tw.TurnStatus(status)),
        ]

    shown = {"parts": [call], "status": tw.TurnStatus(status)}
    shown["tool_calls"] = [call] if status == "requires_action" else []
    for attribute, value in shown.items():
        monkeypatch.setattr(tw.Turn, attribute, value)
    caught(complaint, tampering(tamper), START + END)


def test_a_cut_stream_that_looks_like_success():
    class Trusting(SoundReader):
        def on_eof(self):
            self.builder.end()

    caught("a cut stream looks like success", Trusting)
    # Where nothing but the end of input ends a stream, a cut cannot be told.
    assert testing.check_guarantees(dialect_of(Trusting), START + SAY * 2).text == "aa"


def gemini_chunk(text, **fields):
    return frame(None, {"candidates": [{"content": {"parts": [{"text": text}]}, **fields}]})


GEMINI_WIRE = gemini_chunk("a") + gemini_chunk("b", finishReason="STOP")


@pytest.mark.parametrize("wire", [GEMINI_WIRE, GEMINI_WIRE.rstrip()], ids=["whole", "unterminated"])
@pytest.mark.parametrize("invented_reason", [None, "STOP"])
def test_a_cut_gemini_stream_that_looks_like_success(monkeypatch, wire, invented_reason):
    assert testing.check_guarantees(Gemini(), wire).status == "completed"

    def trust_the_end_of_input(reader):
        reader.builder.describe(finish_reason=invented_reason)
        reader.builder.end()

    monkeypatch.setattr(type(Gemini().reader(tw.TurnBuilder())), "on_eof", trust_the_end_of_input)
    with pytest.raises(AssertionError, match="a cut stream looks like success"):
        testing.check_guarantees(Gemini(), wire)


def test_a_server_that_gives_a_finish_reason_and_goes_on_cannot_be_seen_to_be_cut():
    wire = gemini_chunk("a", finishReason="STOP") + gemini_chunk("b", finishReason="STOP")
    assert testing.check_guarantees(Gemini(), wire).text == "ab"


def test_input_that_makes_feed_raise():
    class Careless(SoundReader):
        def say(self, payload):
            return self.builder.write(tw.Text, payload.raw["text"])

    caught("made the parser raise KeyError", Careless, START + frame("say", {}))
    with pytest.raises(TypeError):  # The caller's own mistake.
        testing.check_guarantees(dialect_of(SoundReader), "data: {}")


def test_a_reader_that_breaks_its_promise_to_the_lane():
    class Counting(SoundReader):
        count = 0

        def say(self, payload):
            self.count += 1
            return super().say(payload)

        def raw(self):
            return self.count

    caught("read .* became", Counting)


def test_a_reading_that_depends_on_the_chunks():
    class Peeking(SoundReader):
        def end(self, payload):
            self.builder.describe(model=str(len(self.builder.events)))
            super().end(payload)

    caught("read frame by frame, .* became", Peeking)


def test_an_event_that_comes_a_call_late(monkeypatch):
    feed, feed_eof, held = tw.Parser.feed, tw.Parser.feed_eof, []

    def exchange(new):
        old, held[:] = held[:], new
        return old

    monkeypatch.setattr(tw.Parser, "feed", lambda parser, data: exchange(feed(parser, data)))
    monkeypatch.setattr(tw.Parser, "feed_eof", lambda parser: exchange([]) + feed_eof(parser))
    caught("TurnStarted.* came late")


def test_events_after_the_ending(monkeypatch):
    monkeypatch.setattr(tw.Parser, "abort", lambda parser: [tw.Heartbeat()])
    caught("events follow the ending")


def test_a_turn_that_changes_after_the_ending(monkeypatch):
    def abort(parser):
        parser.turn.parts[0].raw["late"] = True
        return []

    monkeypatch.setattr(tw.Parser, "abort", abort)
    caught("input after the ending changed the turn")


def test_a_turn_that_does_not_survive_a_pickle():
    class Forgetful(dict):
        def __reduce__(self):
            return dict, ()

    class Keeping(SoundReader):
        def raw(self):
            return Forgetful(a=1)

    caught("a pickled turn differs", Keeping)


@pytest.mark.parametrize("text", ["Hello there", "Another answer"])
def test_a_parser_that_goes_on_from_a_turn_is_checked_too(text):
    _, cut = testing.read(NiuCore(), testing.stream(NiuCore(), "Hello", cut=True))
    turn = testing.check_guarantees(NiuCore(), testing.stream(NiuCore(), text), turn=cut)
    assert (turn.status, turn.text) == ("completed", text)
