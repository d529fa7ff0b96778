"""Frames that nearly fit a template go the general way, and limits hold on the lane too."""

import pytest

import turnwire as tw
from tests.helpers import frame, typed
from tests.parser.lane import START, agreed, raw_delta
from turnwire import sse
from turnwire.dialects import Anthropic, NiuCore, OpenAIChat, OpenAIResponses

A = raw_delta(b"a")


def chat(text=b"a", created=b"1", p=b"x", model=b"m"):
    line = b'data: {"created":%b,"p":"%b","model":"%b","choices":[{"delta":{"content":"%b"}}]}\n\n'
    return line % (created, p, model, text)


CHAT_RUN = [chat(created=b"%d" % n, p=b"x" * n) for n in range(1, 5)]


@pytest.mark.parametrize(
    ("misfit", "text"),
    [
        (chat(b""), ""),
        (chat(rb"\u00e9\n"), "é\n"),
        (chat(rb"\ude80"), "\ufffd"),
        (chat(rb"\ud83d"), "\ufffd"),
        (chat(b"\xff"), "\ufffd"),
        (chat(model=b"n"), "a"),
        (chat(b"\t"), None),
        (chat(rb"\x"), None),
        (chat(rb"\u12"), None),
        (chat(created=b"01"), None),
        (chat(created=b"1" * 5000), None),
        (chat(p=b"\\"), None),
        (chat(p=b"\t"), None),
        (chat(p=b'"'), None),
    ],
    ids=range(14),
)
def test_among_frames_with_several_holes(misfit, text):
    turn = agreed(OpenAIChat(), *CHAT_RUN, misfit, chat(b"b")).turn
    if text is None:
        assert turn.text == "aaaa"
        assert turn.error.message.startswith("event 5 of the stream has invalid JSON")
    else:
        assert (turn.text, turn.error) == (f"aaaa{text}b", None)


def test_a_fixed_piece_of_the_same_length():
    assert agreed(OpenAIChat(), *CHAT_RUN, chat(model=b"n")).turn.model == "n"


@pytest.mark.parametrize("after", [{}, {"y": {}}])
def test_an_ignored_key_that_is_nested(after):
    def said(**more):
        return frame(None, {"choices": [{"delta": {"content": "w"}}], **more, **after})

    frames = [said(x={"p": "a"}), said(), said(x={"p": "a"}), said(x={"p": "b"})]
    assert agreed(OpenAIChat(), *frames).turn.raw["x"] == {"p": "b"}


def test_half_a_surrogate_pair_waits_for_the_next_frame():
    frames = [A, A, raw_delta(rb"b\ud83d"), A, raw_delta(rb"\ud83d"), A, A]
    assert agreed(NiuCore(), START, *frames).turn.text == "aab\ufffda\ufffdaa"


def test_the_end_of_a_frame_is_not_taken_for_a_frame():
    parser = agreed(NiuCore(), START, A, A, b'b"}\n\n', b": " + A)
    assert parser.turn.text == "aa"


def test_a_frame_is_not_taken_in_the_midst_of_another():
    turn = agreed(NiuCore(), START, A, A, b"data: 1\n", A).turn
    assert (turn.text, type(turn.error)) == ("aa", tw.MalformedStream)


@pytest.mark.parametrize("line", [b": note\n", b"data:\n", b"retry: 5\n"])
def test_frames_with_another_line(line):
    assert agreed(NiuCore(), START, *[line + A] * 4).turn.text == "aaaa"


def test_the_same_text_under_two_keys():
    def twice(first, second):
        return frame("message.delta", {"x": {"text": first}, "text": second})

    assert agreed(NiuCore(), START, *[twice("a", "a")] * 3, twice("b", "c")).turn.text == "aaac"


def test_a_text_key_that_the_reader_keeps():
    frames = [
        frame(None, {"text": text, "choices": [{"delta": {"content": text}}]}) for text in "aaab"
    ]
    assert agreed(OpenAIChat(), *frames).turn.raw["text"] == "b"


def block_delta(ending, more=b""):
    return b'data: {"type":"content_block_delta","index":0,"delta":{"text":"a"}%b%b\n\n' % (
        more,
        ending,
    )


@pytest.mark.parametrize("more", [b"", b',"x":"y"'])
@pytest.mark.parametrize(("usual", "odd"), [(b"}\t", b"}}"), (b" }", b" "), (b"} ", b"} }")])
def test_padding_hides_no_fault(usual, odd, more):
    turn = agreed(Anthropic(), *[block_delta(usual, more)] * 3, block_delta(odd, more)).turn
    assert (turn.text, type(turn.error)) == ("aaa", tw.MalformedStream)


def test_the_stream_limit():
    limits = tw.Limits(max_stream_size=len(START + A * 6) - 1)
    parser = tw.Parser(NiuCore(), limits=limits)
    for each in [START, *[A] * 9]:
        parser.feed(each)
    assert (parser.turn.text, type(parser.turn.error)) == ("aaaaa", tw.LimitExceeded)


def test_the_event_limit():
    parser = tw.Parser(NiuCore(), limits=tw.Limits(max_event_size=400))
    for each in [START, A, A, raw_delta(b"b" * 400)]:
        parser.feed(each)
    assert (parser.turn.text, type(parser.turn.error)) == ("aa", tw.LimitExceeded)


@pytest.mark.parametrize("end", [tw.Parser.abort, tw.Parser.feed_eof])
def test_nothing_takes_the_lane_after_the_ending(end):
    parser = agreed(NiuCore(), START, A, A, b"id: 1\n" + A, b"id: 2\n" + A)
    end(parser)
    assert (parser.feed(b"id: 3\n" + A), parser.turn.text, parser.cursor) == (
        [],
        "aaaa",
        tw.Cursor("2"),
    )


def test_nothing_takes_the_lane_after_the_end_of_a_body():
    parser = agreed(NiuCore(), START, A, A)
    parser.feed_eof(keep_open=True)
    with pytest.raises(RuntimeError, match="reconnect"):
        parser.feed(A)


def test_a_replay_gives_no_event_until_it_has_caught_up():
    parser = agreed(NiuCore(), START, A, A, A, A)
    parser.reconnect()
    events = [event for each in [START, *[A] * 6] for event in parser.feed(each)]
    assert (events, parser.turn.text) == ([tw.TextDelta(0, "a")] * 2, "a" * 6)


def test_a_resumed_stream_skips_what_took_the_lane():
    frames = [
        typed("response.output_text.delta", delta=str(n), sequence_number=n) for n in range(1, 9)
    ]
    parser = tw.Parser(OpenAIResponses())
    for each in frames[:5]:
        parser.feed(each)
    parser.reconnect(resume=True)
    for each in frames:
        parser.feed(each)
    assert parser.turn.text == "12345678"


@pytest.mark.parametrize(
    ("event", "data", "event_id"),
    [
        ("message.delta", '{"text":\n"b"}', "2"),
        ("message.delta", '{"text":\r"b"}', "2"),
        ("message.delta", '{"text":"b"}', "2\0"),
        ("message.delta", '{"text":"b"}', "2\n"),
    ],
)
def test_a_message_that_fits_on_no_line(event, data, event_id):
    parser = tw.Parser(NiuCore())
    for each in [START, *[b"id: 1\n" + A] * 3]:
        parser.feed(each)
    assert parser.feed_message(sse.Message(event=event, data=data, id=event_id)) == [
        tw.TextDelta(0, "b")
    ]
    assert parser.cursor == tw.Cursor(event_id)


def test_a_stray_error_line_ends_a_run():
    turn = agreed(NiuCore(), START, A, A, b'{"error":{"message":"no"}}\n\n', A).turn
    assert (turn.text, turn.error.message) == ("aa", "no")


def test_a_comment_is_not_taken_for_a_message():
    parser = agreed(OpenAIChat(), *CHAT_RUN)
    comment = CHAT_RUN[0].decode().removeprefix("data: ").strip()
    assert parser.feed_message(sse.Comment(comment)) == [tw.Heartbeat(comment=comment)]


def test_a_message_does_not_join_a_frame_that_is_half_fed():
    parser = agreed(NiuCore(), START, A, A, b"data: ")
    assert parser.feed_payload({"text": "b"}, "message.delta") == [tw.TextDelta(0, "b")]
