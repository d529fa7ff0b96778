"""What holds whichever dialect is written."""

import doctest
import inspect
import random
import subprocess
import sys

import pytest

import turnwire as tw
from fuzz.choices import Choices
from fuzz.writer_target import check_pair
from tests.helpers import ENVIRONMENT, names
from tests.writer.scripts import DIALECTS, END, END_WITH_CALLS, START, read_back, whole, write
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses
from turnwire.seam import writing

every_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
dialects_with_calls = pytest.mark.parametrize("dialect", DIALECTS[1:], ids=repr)
TEXT = tw.PartStarted(0, tw.Text())
CALL = tw.ToolCall("c", "f")


@pytest.mark.parametrize("source", DIALECTS, ids=repr)
@every_dialect
def test_what_was_written_reads_back_in_every_pair(source, dialect):
    rng = random.Random(f"{source}{dialect}")
    for _ in range(12):
        check_pair(Choices(rng.randbytes(600)), source, dialect)


@every_dialect
def test_each_delta_is_written_at_once(dialect):
    writer, parser = tw.Writer(dialect), tw.Parser(dialect, strict=True)
    # As from Chat, the reasoning is still open when the text starts.
    for event in (START, tw.PartStarted(0, tw.Reasoning("Hm")), tw.PartStarted(1, tw.Text())):
        parser.feed(writer.write(event))
    for text in ("a", "b", "c"):
        assert parser.feed(writer.write(tw.TextDelta(1, text)))[-1].text == text
    assert writer.write(tw.TextDelta(1, "")) == b""


@every_dialect
def test_overlapping_texts_keep_their_order_even_before_an_error(dialect):
    events = [START, TEXT, tw.PartStarted(1, tw.Text("c")), tw.TextDelta(0, "ab")]
    ends = [tw.PartEnded(index, tw.Text(complete=True)) for index in (1, 0)]
    failure = tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError("No"))
    assert read_back(dialect, *events, *ends, END)[0].text == "abc"
    assert read_back(dialect, *events, failure)[0].text == "abc"


@dialects_with_calls
def test_calls_that_alternate_or_are_named_late_come_out_whole(dialect):
    first, second = tw.ToolCall("a", "f", '{"x":1}'), tw.ToolCall("b", "g", '{"y":2}')
    turn, _ = read_back(
        dialect,
        START,
        TEXT,
        tw.TextDelta(0, "One"),
        tw.PartStarted(1, tw.ToolCall("a", "f")),
        tw.PartStarted(2, tw.ToolCall()),
        tw.ArgumentsDelta(2, '{"y":'),
        tw.ArgumentsDelta(1, '{"x":'),
        tw.TextDelta(0, " two"),
        tw.ArgumentsDelta(2, "2}"),
        tw.ArgumentsDelta(1, "1}"),
        tw.PartEnded(0, tw.Text(complete=True)),
        *(
            tw.PartEnded(index, tw.ToolCall(call.id, call.name, complete=True))
            for index, call in [(2, second), (1, first)]
        ),
        END_WITH_CALLS,
    )
    assert turn.text == "One two"
    assert [(call.id, call.name, call.arguments) for call in turn.tool_calls] == [
        ("a", "f", '{"x":1}'),
        ("b", "g", '{"y":2}'),
    ]


@pytest.mark.parametrize("dialect", DIALECTS[1:5], ids=repr)
def test_a_call_with_no_id_streams_unless_its_api_will_give_one(dialect):
    def started(raw):
        return [START, tw.PartStarted(0, tw.ToolCall(name="f", raw=raw))]

    _, writer = write(dialect, *started({"functionCall": {"name": "f"}}))
    assert b"[12" in writer.write(tw.ArgumentsDelta(0, "[12"))
    late = [tw.ArgumentsDelta(0, "{}"), tw.PartEnded(0, tw.ToolCall("late", "f", complete=True))]
    turn, _ = read_back(dialect, *started({"type": "function"}), *late, END_WITH_CALLS)
    assert [call.id for call in turn.tool_calls] == ["late"]


@dialects_with_calls
def test_two_calls_with_one_id_stay_two(dialect):
    calls = [*whole(0, tw.ToolCall, "c", "f", '{"n":1}'), *whole(1, tw.ToolCall, "c", "f", "{}")]
    turn, _ = read_back(dialect, START, *calls, END_WITH_CALLS)
    first, second = turn.tool_calls
    assert (first.id, first.input, second.input) == ("c", {"n": 1}, {})
    assert second.id.startswith("toolu_" if isinstance(dialect, Anthropic) else "call_")


@dialects_with_calls
def test_a_call_that_was_cut_is_never_closed_before_the_error(dialect):
    turn, _ = read_back(
        dialect,
        START,
        tw.PartStarted(0, tw.ToolCall("c", "f", "{}")),
        tw.PartStarted(1, tw.Text("Done")),
        tw.PartEnded(0, CALL),
        tw.TurnFailed(tw.TurnStatus.INTERRUPTED, tw.TruncatedStream("cut")),
    )
    assert (turn.status, turn.error.code, turn.text) == ("failed", "upstream_error", "Done")
    assert not any(part.complete for part in turn.parts if isinstance(part, tw.ToolCall))


@dialects_with_calls
def test_made_up_ids_differ_between_turns_and_calls_but_not_between_writings(dialect):
    def ids(start):
        calls = [*whole(0, tw.ToolCall, name="f"), *whole(1, tw.ToolCall, name="f")]
        turn, _ = read_back(dialect, start, *calls, END_WITH_CALLS)
        return {turn.id, *(call.id for call in turn.tool_calls)}

    assert len(ids(tw.TurnStarted()) | ids(tw.TurnStarted())) == 6
    assert ids(START) == ids(START)


@every_dialect
@pytest.mark.parametrize(
    "breaker", ["\n\ndata: [DONE]\n\n", "\r", "\u2028\u2029\x85", "\x0b\x1c", "\ud83d", '%b%s"\\']
)
def test_no_text_breaks_out_of_its_frame(dialect, breaker):
    def written(text):
        events = [
            tw.Heartbeat(comment=text),
            tw.TurnStarted(text, text, text, text),
            tw.StatusChanged(text, text),
            tw.StepsUpdated((tw.Step(text),)),
            tw.Unknown(text, text),
            *whole(0, tw.Reasoning, text, text),
            *whole(1, tw.Text, text),
            *whole(2, tw.ToolCall, text, text, f'"{text}"'),
            tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError(text, code=text, type=text)),
        ]
        return write(dialect, *events)[0]

    wire = written(breaker)
    assert len(wire.decode().splitlines()) == written("x").count(b"\n")
    _, turn = testing.read(dialect, wire, strict=True)
    assert (turn.status, turn.text) == ("failed", breaker.replace("\ud83d", "\ufffd"))
    assert turn.text == (turn.conversation_id if isinstance(dialect, NiuCore) else turn.id)


def test_a_number_that_json_lacks_is_written_as_null():
    step = tw.Step(raw={"key": "k", "duration": float("nan")})
    turn, _ = read_back(NiuCore(), START, tw.StepsUpdated((step,)), END)
    assert turn.steps[0].raw == {"key": "k", "duration": None}


@pytest.mark.parametrize(
    ("events", "complaint"),
    [
        ([TEXT], "before TurnStarted"),
        ([START, START], "twice"),
        ([START, END, tw.Heartbeat()], "after the turn's ending"),
        ([START, TEXT, TEXT], "next free index"),
        ([START, tw.TextDelta(0, "a")], "has not started"),
        ([START, *whole(0, tw.Text, "a"), tw.TextDelta(0, "b")], "has ended"),
        ([START, TEXT, tw.TextDelta(0, "a"), tw.ReasoningDelta(0, "b")], "a Text"),
        ([START, TEXT, tw.PartEnded(0, CALL)], "started as a Text"),
        ([START, TEXT, tw.TextDelta(0, "a"), tw.PartEnded(0, tw.Text("b"))], "other text"),
        ([START, tw.Retracted((0,), "", "replaced")], "has not started"),
        ([START, TEXT, tw.Retracted((0,), "", "r"), tw.TextDelta(0, "a")], "retracted"),
        ([START, TEXT, END], "while part 0 was open"),
        ([START, tw.PartStarted(0, CALL), tw.PartEnded(0, CALL), END], "not complete"),
        ([START, tw.TurnEnded(tw.TurnStatus.FAILED)], "TurnFailed"),
    ],
)
def test_an_impossible_order_raises(events, complaint):
    for dialect in DIALECTS:
        _, writer = write(dialect, *events[:-1])
        with pytest.raises(ValueError, match=complaint):
            writer.write(events[-1])


def test_wrong_arguments_raise_at_once():
    class ReadOnly(tw.Dialect):
        reader = NiuCore.reader

    for mistake, complaint in [
        (lambda: tw.Writer(ReadOnly()), "ReadOnly has no writer"),
        (lambda: tw.Writer(NiuCore), "instance"),
        (lambda: tw.Writer(NiuCore(), tw.Parser(NiuCore())), "must be a Turn"),
        (lambda: tw.Writer(NiuCore()).write([START]), "one event"),
    ]:
        with pytest.raises(TypeError, match=complaint):
            mistake()


INCOMPLETE = tw.TurnStatus.INCOMPLETE
RETRACTION = [*whole(0, tw.Text, "a"), tw.Retracted((0,), "", "replaced"), END]
OAUTH = tw.OAuthRequired(id="p")
APPROVAL = tw.ToolApproval(id="a", tools=(tw.ToolUse("a", "f"),), endpoint="actions/approve-tool")
RENAMING = [tw.PartStarted(0, tw.ToolCall("c", "f", "{")), tw.PartUpdated(0, tw.ToolCall("c", "g"))]


@pytest.mark.parametrize(
    ("dialect", "events"),
    [
        *((dialect, RETRACTION) for dialect in DIALECTS[2:]),
        *((dialect, RENAMING) for dialect in DIALECTS[2:5]),
        *((dialect, [tw.ActionRequired(APPROVAL)]) for dialect in DIALECTS[1:]),
        *((dialect, [END_WITH_CALLS]) for dialect in DIALECTS),
        (NiuCore(), [*whole(0, tw.ToolCall, "c", "f"), END_WITH_CALLS]),
        (NiuCore(), [tw.ActionRequired(OAUTH)]),
        (NiuCore(), [tw.ActionRequired(APPROVAL), END_WITH_CALLS]),
        (NiuCore(), [tw.TurnEnded(INCOMPLETE, "length", None, tw.IncompleteReason.TOKEN_LIMIT)]),
        (Nodexa(), [tw.TurnEnded(INCOMPLETE, "length", None, tw.IncompleteReason.TOKEN_LIMIT)]),
        (Nodexa(), [tw.ActionRequired(OAUTH), tw.ActionResolved(OAUTH)]),
        (OpenAIChat(), [tw.TurnEnded(INCOMPLETE, "stop", None, tw.IncompleteReason.UNFINISHED)]),
        (Anthropic(), [tw.TurnEnded(INCOMPLETE, "end_turn", None, tw.IncompleteReason.UNFINISHED)]),
        (Anthropic(), [tw.TurnEnded(INCOMPLETE, None, None, tw.IncompleteReason.OTHER)]),
        (Anthropic(), [tw.TurnEnded(tw.TurnStatus.CANCELLED)]),
        (Anthropic(), [*whole(0, tw.ToolCall, "c", "f", "ls", freeform=True), END_WITH_CALLS]),
        (Gemini(), [tw.TurnEnded(tw.TurnStatus.CANCELLED)]),
        (Gemini(), [*whole(0, tw.ToolCall, "c", "f", "{}", freeform=True), END_WITH_CALLS]),
        *(
            (Gemini(), [*whole(0, tw.ToolCall, "c", "f", arguments), END_WITH_CALLS])
            for arguments in ("[1]", "{'a'}", '{"a":1e999}')
        ),
    ],
)
def test_what_would_mislead_ends_in_the_error_event(dialect, events):
    turn, writer = read_back(dialect, START, *events)
    assert (turn.status, turn.error.code, turn.tool_calls) == ("failed", "cannot_express", [])
    assert turn.error.message == writer.error.message


def test_nothing_follows_a_refusal():
    _, writer = write(OpenAIChat(), START, TEXT, tw.TextDelta(0, "a"), tw.ActionRequired(OAUTH))
    assert writer.write(tw.TextDelta(0, "b")) + writer.write(END) == b""


@every_dialect
def test_what_the_client_never_saw_can_be_retracted(dialect):
    unseen = [TEXT, tw.PartStarted(1, tw.ToolCall()), tw.Retracted((0, 1), "", "replaced")]
    turn, _ = read_back(dialect, START, *unseen, *whole(2, tw.Text, "b"), END)
    assert (turn.status, turn.text) == ("completed", "b")


def test_retractions_cannot_resend_without_bound():
    standing = [event for index in range(1000) for event in whole(index, tw.Text, "x")]
    _, writer = write(NiuCore(), START, *standing)
    for index in range(1000, 1270):
        for event in (*whole(index, tw.Text, "y"), tw.Retracted((index,), "", "replaced")):
            writer.write(event)
    assert "retractions that resend" in writer.error.message


@pytest.mark.parametrize(
    ("dialect", "omitted"),
    [
        (NiuCore(), "reasoning refusal handovers server_calls phase status cached_tokens"),
        (Nodexa(), "signature refusal output phase steps total_tokens"),
        (OpenAIResponses(), "signature handovers status steps"),
        (OpenAIChat(), "signature handovers server_calls phase status steps"),
        (Anthropic(), "signature refusal handovers server_calls phase status steps total_tokens"),
        (Gemini(), "signature refusal handovers server_calls phase status steps"),
    ],
)
def test_what_has_no_place_is_listed(dialect, omitted):
    foreign = {"kind": "of no known API"}
    turn, writer = read_back(
        dialect,
        START,
        *whole(0, tw.Reasoning, "Hm", "secret", raw=foreign),
        *whole(1, tw.Refusal, "No"),
        *whole(2, tw.Handover, "a", "b"),
        *whole(3, tw.ServerToolCall, "mcp", output="x"),
        *whole(4, tw.Text, "Hi", ({"url": "u"},), "final", raw=foreign),
        *whole(5, tw.OpaquePart, "image", raw=foreign),
        tw.StatusChanged("generating"),
        tw.StepsUpdated((tw.Step("s"),)),
        tw.Unknown("novel", {}),
        tw.TurnEnded(tw.TurnStatus.COMPLETED, usage=tw.Usage(5, 2, 9, cached_tokens=1)),
    )
    assert (turn.status, turn.refusal + turn.text) == ("completed", "NoHi")
    everywhere = ["citations", "opaque_parts", "unknown_events"]
    assert sorted(writer.omitted) == sorted(omitted.split() + everywhere)


@pytest.mark.parametrize("dialect", DIALECTS[:5], ids=repr)
def test_a_heartbeat_reads_back_before_and_after_the_start(dialect):
    wire, _ = write(dialect, tw.Heartbeat(), START, tw.Heartbeat(), END)
    events, _ = testing.read(dialect, wire, strict=True)
    events = [event for event in events if not isinstance(event, tw.UsageUpdated)]
    assert names(events) == ["Heartbeat", "TurnStarted", "Heartbeat", "TurnEnded"]


@pytest.mark.parametrize("dialect", DIALECTS[:4], ids=repr)
def test_the_turn_supplies_a_model_that_was_named_late(dialect):
    parser, sent = tw.Parser(NiuCore()), []
    writer = tw.Writer(dialect, parser.turn)
    for chunk in testing.rechunk(testing.stream(NiuCore(), "Hi", usage=tw.Usage(1, 1))):
        sent += map(writer.write, parser.feed(chunk))
    assert tw.parse(b"".join(sent), dialect, strict=True).model == parser.turn.model is not None


def test_to_events_tells_what_stands():
    events = [START, tw.ActionRequired(APPROVAL), *RETRACTION[:-1], *whole(1, tw.Text, "b"), END]
    turn, _ = read_back(NiuCore(), *events)
    assert turn.to_events()[1:] == [
        tw.ActionRequired(turn.actions[0]),
        tw.ActionResolved(turn.actions[0]),
        tw.PartStarted(0, tw.Text()),
        tw.TextDelta(0, "b"),
        tw.PartEnded(0, tw.Text("b", complete=True)),
        tw.UsageUpdated(turn.usage),
        tw.TurnEnded(tw.TurnStatus.COMPLETED, usage=turn.usage),
    ]
    back, writer = read_back(OpenAIChat(), *turn.to_events(), turn=turn)
    assert (back.status, back.text, writer.omitted) == ("completed", "b", ["actions"])
    assert tw.Parser(NiuCore()).turn.to_events() == []


@pytest.mark.parametrize("member", [writing.WireWriter, writing.frame, writing.status_for])
def test_the_examples_in_the_docstrings_run(member):
    results = doctest.testmod(inspect.getmodule(member), optionflags=doctest.ELLIPSIS)
    assert results.attempted and not results.failed


def test_reading_loads_no_writer():
    code = """
import sys, turnwire, turnwire.cli, turnwire.adapters.threads
from turnwire.dialects import *
turnwire.Parser(Anthropic()).feed_eof()
def writers(): return [name for name in sys.modules if "turnwire" in name and "writ" in name]
print(writers())
turnwire.Writer(NiuCore())
print([name for name in writers() if "dialects" in name])
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env=ENVIRONMENT)
    assert output == "[]\n['turnwire.dialects.niucore._writer']\n"
