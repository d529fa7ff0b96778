"""Non-streamed answers and parsed messages."""

import copy
import json

import pytest

import turnwire as tw
from fuzz.streams import DIALECTS, frames_of
from tests.helpers import frame, names, run, typed
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

each_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=repr)


def wire_of(dialect):
    calls = [tw.ToolCall(name="f", arguments='{"a":"é"}')] * 2
    more = {} if isinstance(dialect, NiuCore) else {"reasoning": "So, hm.", "tool_calls": calls}
    return testing.stream(dialect, "One two 🚀", usage=tw.Usage(9, 4), **more)


def content_of(turn):
    calls = [(call.id, call.name, call.input) for call in turn.tool_calls]
    return turn.status, turn.id, turn.text, turn.reasoning, calls, turn.usage


def document(value):
    return json.dumps(value).encode()


@each_dialect
@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf \n", b"HTTP/2 200\r\na: b\r\n\r\n"])
def test_the_raw_answer_reads_as_its_stream_did(dialect, before):
    streamed = tw.parse(wire_of(dialect), dialect)
    body = before + json.dumps(streamed.raw, indent=1).encode()
    assert tw.Parser(dialect).feed(body) == []
    events, turn = run(dialect, body, strict=True)
    assert (content_of(turn), turn.raw) == (content_of(streamed), streamed.raw)
    assert {"TurnStarted", "TextDelta", "PartEnded", "UsageUpdated"} <= set(names(events))


@each_dialect
def test_cut_json_is_truncated(dialect):
    body = document(tw.parse(wire_of(dialect), dialect).raw)
    for size in range(1, len(body), 37):
        assert type(testing.read(dialect, body[:size])[1].error) is tw.TruncatedStream


@pytest.mark.parametrize("dialect", [Nodexa(), OpenAIResponses()], ids=repr)
def test_an_answer_that_is_still_running_is_truncated_and_one_that_failed_fails(dialect):
    message = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}
    _, turn = run(dialect, document({"status": "in_progress", "output": [message]}))
    assert (type(turn.error), turn.text) == (tw.TruncatedStream, "Hi")
    failed = {"status": "failed", "output": [message], "error": {"code": "c", "message": "no"}}
    _, turn = run(dialect, document(failed))
    assert (turn.status, turn.error.code, turn.text) == ("failed", "c", "Hi")


@pytest.mark.parametrize("dialect", [Nodexa(), OpenAIResponses()], ids=repr)
@pytest.mark.parametrize("output", [[], [{"type": "message", "content": "Hi"}]])
def test_raw_holds_what_the_final_output_left_out(dialect, output):
    _, turn = run(
        dialect,
        typed("response.reasoning_summary_text.delta", delta="Hm"),
        typed("response.output_text.delta", delta="Hi"),
        typed("response.completed", response={"status": "completed", "output": output}),
    )
    assert content_of(tw.parse(document(turn.raw), dialect)) == content_of(turn)


def test_a_doubtful_call_is_not_made_runnable_by_way_of_raw():
    _, turn = run(
        OpenAIResponses(),
        typed("response.output_item.added", item={"type": "function_call", "name": "wipe"}),
        typed("response.completed", response={"status": "completed", "output": []}),
    )
    assert tw.parse(document(turn.raw), OpenAIResponses()).status == "incomplete"


def test_equal_calls_in_a_chat_message_stay_two():
    call = {"index": 0, "function": {"name": "f", "arguments": "{}"}}
    body = {"choices": [{"message": {"tool_calls": [call, call]}, "finish_reason": "tool_calls"}]}
    assert len(run(OpenAIChat(), document(body))[1].tool_calls) == 2


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"content": [], "stop_reason": nope}', "invalid JSON: Expecting value at character 32"),
        (b'{"choices": [{}]}', "JSON, but no answer of this dialect"),
        (b"[1]", "JSON, but no answer of this dialect"),
    ],
)
def test_other_json_is_named(body, words):
    error = run(Anthropic(), body)[1].error
    assert type(error) is tw.MalformedStream and words in error.message


@pytest.mark.parametrize("limit", ["max_event_size", "max_stream_size"])
def test_an_answer_is_bounded(limit):
    body = document({"content": "a" * 100_000})
    assert run(NiuCore(), body, limits=tw.Limits(**{limit: len(body)}))[1].status == "completed"
    _, turn = run(NiuCore(), body, limits=tw.Limits(**{limit: len(body) - 1}))
    assert type(turn.error) is tw.LimitExceeded and limit in turn.error.message


@each_dialect
def test_payloads_read_as_their_frames_do_and_stay_as_they_were(dialect):
    wire = wire_of(dialect)
    frames, parser = frames_of(wire), tw.Parser(dialect)
    originals = copy.deepcopy(frames)
    events = [each for name, payload in frames for each in parser.feed_payload(payload, name)]
    assert events + parser.feed_eof() == testing.read(dialect, wire)[0]
    assert frames == originals


def test_bad_payloads():
    parser = tw.Parser(NiuCore())
    with pytest.raises(TypeError):
        parser.feed_payload({"text": object()})
    with pytest.raises(TypeError):
        parser.feed_payload({}, None)
    parser.feed_payload({"text": "a\ud83d"}, "message.delta")
    parser.feed_payload({"text": "\ude80", "x": 1}, "message.delta")
    parser.feed_payload({"steps": [{"key": "\ud83d"}]}, "message.step")
    assert (parser.turn.text, parser.turn.steps[0].raw) == ("a🚀", {"key": "\ufffd"})
    deep = []
    for _ in range(100_000):
        deep = [deep]
    assert isinstance(parser.feed_payload(deep, "message.delta")[-1].error, tw.StreamError)


def test_invalid_json_is_reported_with_its_place_and_an_excerpt():
    frames = [frame("message.start", {}), *[frame("message.delta", {"text": "a"})] * 7]
    _, turn = run(NiuCore(), *frames, frame("message.delta", '{"text": "%s" oops}' % ("x" * 99)))
    assert turn.error.message == (
        "event 9 of the stream has invalid JSON in message.delta: Expecting ',' delimiter at "
        f'character 112 of ...{"x" * 58}" oops}}'
    )


@pytest.mark.parametrize(
    ("arguments", "status"), [('{"path": "/', "incomplete"), ("{path}", "requires_action")]
)
def test_an_anthropic_call_with_bad_json_stays_bad_by_way_of_raw(arguments, status):
    block = {"type": "tool_use", "id": "a", "name": "wipe", "input": {}}
    _, turn = run(
        Anthropic(),
        typed("message_start", message={"type": "message"}),
        typed("content_block_start", index=0, content_block=block),
        typed("content_block_delta", index=0, delta={"partial_json": arguments}),
        typed("content_block_stop", index=0),
        typed("message_delta", delta={"stop_reason": "tool_use"}),
        typed("message_stop"),
    )
    again = tw.parse(document(turn.raw), Anthropic())
    assert (again.status, again.parts, again.raw) == (status, turn.parts, turn.raw)
    assert turn.raw["content"] == [block]
