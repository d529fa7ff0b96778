"""A client must not take a busy upstream for a dead one, nor a proxy collect the frames."""

import json

import pytest

import turnwire as tw
from tests.writer.scripts import DIALECTS, END, START, frames, whole, write
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

every_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=repr)


def is_keep_alive(dialect, written):
    match dialect:
        case NiuCore():
            return written == b'event: ping\ndata: {"ts":0.0}\n\n'
        case Anthropic():
            return written == b'event: ping\ndata: {"type":"ping"}\n\n'
        case Gemini():
            return written == b"\n\n"
        case OpenAIResponses():  # Codex's idle timer ignores comments.
            return [name for name, _ in frames(written)] == ["response.in_progress"]
    return written == b": heartbeat\n\n"


@every_dialect
def test_each_report_that_is_omitted_gives_a_keep_alive(dialect):
    reports = [tw.Heartbeat(comment="from upstream.internal"), tw.Unknown("novel", {})]
    if not isinstance(dialect, Nodexa):
        reports.append(tw.StatusChanged("generating"))
    if not isinstance(dialect, NiuCore):
        reports.append(tw.StepsUpdated((tw.Step("search"),)))
    _, writer = write(dialect, START)
    for report in reports * 2:
        assert is_keep_alive(dialect, writer.write(report)), report


def assert_every_16th_is_a_keep_alive(dialect, writer, delta):
    written = [writer.write(delta) for _ in range(64)]
    places = [number for number, each in enumerate(written) if each]
    assert places[0] < 16
    assert places == list(range(places[0], 64, 16))
    assert all(is_keep_alive(dialect, written[place]) for place in places)


@every_dialect
def test_the_deltas_of_an_omitted_part_give_keep_alives(dialect):
    _, writer = write(dialect, START, tw.PartStarted(0, tw.ServerToolCall("code", "s", "run")))
    assert_every_16th_is_a_keep_alive(dialect, writer, tw.ArgumentsDelta(0, "x"))


@every_dialect
def test_the_deltas_of_a_part_that_waits_give_keep_alives(dialect):
    texts = [tw.PartStarted(0, tw.Text("First")), tw.PartStarted(1, tw.Text())]
    _, writer = write(dialect, START, *texts)
    assert_every_16th_is_a_keep_alive(dialect, writer, tw.TextDelta(1, "x"))


@pytest.mark.parametrize(
    ("dialect", "part"), [(Gemini(), tw.ToolCall("c", "f")), (Nodexa(), tw.ServerToolCall("mcp"))]
)
def test_arguments_that_the_wire_has_only_whole_give_keep_alives(dialect, part):
    _, writer = write(dialect, START, tw.PartStarted(0, part))
    assert_every_16th_is_a_keep_alive(dialect, writer, tw.ArgumentsDelta(0, "x"))


def test_keep_alives_are_numbered_like_the_other_events_of_responses():
    wire, _ = write(OpenAIResponses(), START, tw.Heartbeat(), *whole(0, tw.Text, "Hi"), END)
    numbers = [payload["sequence_number"] for _, payload in frames(wire)]
    assert numbers == list(range(len(numbers)))


@pytest.mark.parametrize("dialect", [NiuCore(), OpenAIResponses(), OpenAIChat()], ids=repr)
def test_a_keep_alive_is_no_event_before_the_one_that_must_come_first(dialect):
    assert tw.Writer(dialect).write(tw.Heartbeat(1.5)) == b": heartbeat\n\n"


def test_a_ping_of_niucore_always_has_a_time():
    beats = [tw.Heartbeat(), tw.Heartbeat(7), tw.Heartbeat()]
    wire, _ = write(NiuCore(), START, *beats)
    assert [repr(payload["ts"]) for _, payload in frames(wire)[1:]] == ["0.0", "7.0", "7.0"]


def test_gemini_suits_a_client_that_splits_at_blank_lines():
    """Google's Go SDK skips empty pieces, and takes one without `data:` for an error's JSON."""
    failure = tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError("Busy", retryable=True))
    beat = tw.Heartbeat()
    wire, _ = write(Gemini(), beat, START, beat, *whole(0, tw.Text, "Hi"), beat, beat, failure)
    text, framed, bare = filter(None, wire.split(b"\n\n"))
    assert text.startswith(b'data: {"candidates"')
    assert framed.startswith(b"data: ")
    assert json.loads(framed.removeprefix(b"data: ")) == json.loads(bare)
    assert json.loads(bare)["error"].items() >= {"code": 500, "message": "Busy"}.items()


@every_dialect
def test_the_headers_keep_proxies_from_collecting_frames(dialect):
    writer = tw.Writer(dialect)
    writer.headers.clear()
    assert writer.headers == {
        "content-type": "text/event-stream; charset=utf-8",
        "cache-control": "no-cache, no-transform",
        "x-accel-buffering": "no",
    }
