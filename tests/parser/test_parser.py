import gzip
import json
import pickle
from types import SimpleNamespace

import pytest

import turnwire as tw
from tests.helpers import frame, names, run
from turnwire import sse, testing
from turnwire.dialects import NiuCore, Nodexa

START = frame("message.start", {"message_id": 1})
DELTA = frame("message.delta", {"text": "ab"})
END = frame("message.completed", {"content": "ab"})


def test_an_event_is_returned_by_the_byte_that_completes_it():
    parser = tw.Parser(NiuCore())
    assert (parser.feed(START[:-1]), parser.feed(b""), parser.turn.status) == ([], [], "pending")
    assert names(parser.feed(memoryview(b"\n"))) == ["TurnStarted"]
    assert parser.feed(bytearray(b": hi\r")) == [tw.Heartbeat(comment="hi")]
    assert parser.feed(b"\ndata:\n\n") == [tw.Heartbeat()]


def test_the_callers_mistakes_raise_at_once_and_harm_nothing():
    parser = tw.Parser(NiuCore())
    for mistake in (
        lambda: parser.feed("text"),
        lambda: parser.feed_message(sse.Message(data=b"bytes")),
        lambda: parser.resolve(None),
        lambda: tw.Parser(NiuCore),
        lambda: tw.parse("text", NiuCore()),
        lambda: tw.to_dict({}),
    ):
        with pytest.raises(TypeError):
            mistake()
    with pytest.raises(ValueError, match="negative"):
        tw.Limits(max_parts=-1)
    assert names(parser.feed(START)) == ["TurnStarted"]


def test_feed_message_gives_what_feed_gives():
    wire = b": hi\n\n" + testing.stream(Nodexa(), "One two three")
    parser = tw.Parser(Nodexa())
    events = [event for item in sse.Decoder().feed(wire) for event in parser.feed_message(item)]
    assert events == testing.read(Nodexa(), wire)[0]


def test_feed_message_takes_any_object_and_keeps_limits_and_http_errors():
    message = SimpleNamespace(event="", data='{"message": "No"}')
    for limit in ("max_event_size", "max_stream_size"):
        [failed] = tw.Parser(NiuCore(), limits=tw.Limits(**{limit: 9})).feed_message(message)
        assert limit in failed.error.message
    parser = tw.Parser(NiuCore(), http_status=500)
    assert parser.feed_message(message) == []
    assert parser.feed_eof()[0].error.message == "No"


@pytest.mark.parametrize(("tail", "status"), [(END[:-2], "completed"), (END[:-3], "interrupted")])
def test_a_last_message_counts_without_its_blank_line_only_if_it_is_whole(tail, status):
    assert run(NiuCore(), START, DELTA, tail)[1].status == status


def test_abort_ends_the_open_parts_once():
    parser = tw.Parser(NiuCore())
    parser.feed(START + DELTA)
    cause = KeyError()
    ended, failed = parser.abort(cause)
    assert (ended.part, type(failed.error), failed.error.__cause__) == (
        tw.Text("ab"),
        tw.Aborted,
        cause,
    )
    assert (failed.status, parser.done, parser.abort(), parser.feed_eof()) == (
        "interrupted",
        True,
        [],
        [],
    )


def test_resolve_is_repeatable_at_any_time():
    parser = tw.Parser(NiuCore())
    parser.resolve("a")
    parser.feed(START + frame("message.action_required", {"kind": "elicitation", "action_id": "a"}))
    assert parser.turn.status == "waiting"
    parser.resolve("a")
    parser.resolve("a")
    assert (parser.turn.status, len(parser.turn.actions)) == ("streaming", 1)
    assert "ActionResolved" not in names(parser.feed(DELTA))


def test_parse_raises_a_picklable_error_with_the_partial_turn():
    assert tw.parse(START + END + b"x" * 100_000, NiuCore()).text == "ab"
    with pytest.raises(tw.TruncatedStream) as caught:
        tw.parse(START + DELTA, NiuCore())
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy, copy.turn.text, copy.turn.error) == (caught.value, "ab", copy)
    assert len({copy, caught.value, tw.Aborted(copy.message)}) == 2
    assert copy != tw.Aborted(copy.message)


@pytest.mark.parametrize(
    "departure",
    [
        [DELTA],
        [START, START],
        [START, frame("ping", {"ts": "now"})],
        [START, frame("message.delta", '{"text":"","n":NaN}')],
    ],
)
def test_a_harmless_departure_is_listed_and_is_fatal_only_when_strict(departure):
    _, turn = run(NiuCore(), *departure, END)
    assert (turn.status, len(turn.deviations)) == ("completed", 1)
    _, strict = run(NiuCore(), *departure, END, strict=True)
    assert (type(strict.error), strict.error.message) == (tw.MalformedStream, turn.deviations[0])


@pytest.mark.parametrize(
    "data",
    [
        "{oops",
        '{"text": "a"} x',
        "nope",
        "[]",
        '{"text": 7}',
        "{}",
        '{"text":"","n":' + "9" * 5000 + "}",
    ]
    + ['{"text":"","n":' + "[" * depth + "]" * depth + "}" for depth in (256, 100_000)],
    ids=lambda data: data[:20],
)
def test_what_would_corrupt_the_answer_ends_it_after_the_good_events(data):
    _, turn = run(NiuCore(), START, DELTA, frame("message.delta", data), END)
    assert (type(turn.error), turn.text) == (tw.MalformedStream, "ab")


def test_the_deepest_accepted_json_can_be_copied_and_shown():
    deep = '{"content":"","metadata":' + "[" * 255 + "]" * 255 + "}"
    _, turn = run(NiuCore(), START, frame("message.completed", deep))
    assert repr(turn.snapshot().metadata) == "[" * 255 + "]" * 255


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (b"", tw.TruncatedStream, "empty"),
        (b": hi\n\neve", tw.TruncatedStream, "before the turn started"),
        (b'{"error": {"code": 429, "message": "Slow"}}', tw.ServerError, "Slow"),
        (
            b'\xef\xbb\xbfHTTP/1.1 200 OK\r\nA: b\r\n\r\n[{\n\n"error": "Slow"}]',
            tw.ServerError,
            "Slow",
        ),
        (b'{"detail": [{"loc": 1}]}', tw.ServerError, "loc"),
        (
            b'{"id": 1, "words": "Hi", "error": null}',
            tw.MalformedStream,
            "no answer of this dialect",
        ),
        (b"<html>\n\n<h1>502\x1b</h1>", tw.MalformedStream, r"HTML or XML: <html>\n\n<h1>502\x1b"),
        (gzip.compress(START, mtime=0), tw.MalformedStream, "gzip"),
        (START.decode().encode("utf-16"), tw.MalformedStream, "UTF-16"),
        (b"Bad gateway", tw.MalformedStream, "Bad gateway"),
    ],
)
def test_a_body_that_is_no_stream_fails_with_its_cause(body, error, words):
    _, turn = run(NiuCore(), body)
    assert type(turn.error) is error
    assert words in turn.error.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "HTTP 503: the body is empty"),
        (b"<p>Down</p>", "HTTP 503: <p>Down</p>"),
        (b'{"error": {"message": "Down"}}', "Down"),
        (frame("error", {"message": "Down"}), "Down"),
        (START + END, "HTTP 503: event: message.start"),
        (b"x" * 100_000, "HTTP 503: xxx"),
    ],
    ids=range(6),
)
def test_any_body_under_an_error_status_is_a_server_error(body, message):
    [failed], _ = run(NiuCore(), body, http_status=503)
    assert (failed.status, failed.error.http_status) == ("failed", 503)
    assert failed.error.message.startswith(message)


def test_an_errors_words_are_bounded_and_escaped():
    sent = "\x1b[2Jñ\n\ud83d" * 9999
    _, turn = run(NiuCore(), frame("message.error", {"code": sent, "message": sent}))
    assert turn.error.message.startswith("\\x1b[2Jñ\\n\ufffd")
    assert (len(str(turn.error)), len(turn.error.code), turn.error.raw["message"]) == (
        500,
        100,
        sent.replace("\ud83d", "\ufffd"),
    )


def test_a_last_message_without_its_blank_line_is_checked_like_any_other():
    _, turn = run(NiuCore(), START, frame("message.delta", {"text": 7}).rstrip())
    assert type(turn.error) is tw.MalformedStream


def test_every_string_is_encodable():
    lone = {"k\ud83d": ["\ude80", "\ud83d\ude80"]}
    mended = {"k\ufffd": ["\ufffd", "🚀"]}
    _, turn = run(NiuCore(), START, frame("message.completed", {"content": "", "metadata": lone}))
    assert turn.metadata == turn.raw["metadata"] == turn.to_dict()["metadata"] == mended
    preview = tw.ArgumentsPreview()
    preview.feed(json.dumps(lone))
    assert preview.value == tw.ToolCall(arguments=json.dumps(lone), complete=True).input == mended


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_comment_that_is_a_read_of_its_own(line_end):
    parser = tw.Parser(NiuCore())
    assert parser.feed(b":  caf\xc3\xa9\xff" + line_end * 2) == [
        tw.Heartbeat(comment=" café\ufffd")
    ]
    # A BOM counts only at the very start, so this line is no comment.
    assert tw.Heartbeat(comment="b") not in parser.feed(b"\xef\xbb\xbf: b\n\n")
