"""A template's holes are where the reader looked, and a read that is no whole frame misses them."""

import pytest

import turnwire as tw
from tests.helpers import frame
from tests.parser.lane import START, agreed, raw_delta
from turnwire.dialects import Anthropic, NiuCore, OpenAIChat, OpenAIResponses

A = raw_delta(b"a")


def with_decoy(decoy, text):
    return b'event: message.delta\ndata: {"x":{"text":"%b"},"text":"%b"}\n\n' % (decoy, text)


def responses_delta(stem, **fields):
    return frame(None, {"type": f"response.{stem}.delta", **fields})


@pytest.mark.parametrize(
    ("decoy", "spelling", "text"),
    [
        ("\ufffd".encode(), b"\xff", "\ufffd"),
        (rb"\n", rb"\u000a", "\n"),
        (rb"\u0061", b"a", "a"),
        (b"a", rb"\u0061", "a"),
    ],
    ids=["bad UTF-8", "two escapes", "escaped decoy", "escaped text"],
)
def test_another_spelling_of_the_text_is_not_taken_for_it(decoy, spelling, text):
    frames = [with_decoy(decoy, spelling)] * 2 + [with_decoy(b"b", spelling)]
    assert agreed(NiuCore(), START, *frames).turn.text == text * 3


def test_an_escape_outside_the_text():
    spaced = b'event: message.delta\ndata: {"text": "a","x":"\\n"}\n\n'
    assert agreed(NiuCore(), START, spaced, spaced).turn.text == "aa"


def test_an_escape_beside_bad_utf8():
    assert agreed(NiuCore(), START, *[raw_delta(b"\\n\xff")] * 2).turn.text == "\n\ufffd" * 2


@pytest.mark.parametrize("after", [{}, {"y": {}}])
def test_a_nested_field_with_an_ignored_name_is_kept(after):
    frames = [
        frame(None, {"choices": [{"delta": {"content": "a"}}], "x": {"p": value}, **after})
        for value in "uuuv"
    ]
    assert agreed(OpenAIChat(), *frames).turn.raw["x"] == {"p": "v"}


def test_an_ignored_key_that_is_absent_makes_no_hole():
    # The first colon is as far into the frame as "sequence_number" is long.
    def said(item_id, text):
        fields = {"item_id": item_id, "output_index": None, "delta": text}
        return frame(None, {**fields, "type": "response.function_call_arguments.delta"})

    def added(item_id):
        item = {"type": "function_call", "id": item_id, "name": "f"}
        return frame(None, {"type": "response.output_item.added", "item": item})

    frames = [added("i"), added("j"), *[said("i", "a")] * 3, said("j", "b")]
    turn = agreed(OpenAIResponses(), *frames).turn
    assert [part.arguments for part in turn.parts] == ["aaa", "b"]


@pytest.mark.parametrize("delta", [b"id:\n" + A, A[:-1] + b"id:\n\n"], ids=["first", "last"])
def test_an_empty_id_clears_the_cursor(delta):
    assert agreed(NiuCore(), START, delta, delta, b"id: 5\n\n", delta).cursor == tw.Cursor()


def test_a_padded_frame_waits_for_its_id():
    start = b'data: {"type":"content_block_delta","index":0,"delta":{"text":"a"} }\nid:'
    parser = agreed(Anthropic(), *[start + b" 1\n\n"] * 3)
    assert parser.feed(start) == []
    assert (parser.feed(b" 2\n\n"), parser.cursor) == ([tw.TextDelta(0, "a")], tw.Cursor("2"))


def test_a_read_that_ends_at_the_first_hole():
    parser = agreed(NiuCore(), START, b"id: 1\n" + A, b"id: 2\n" + A)
    assert parser.feed(b"id:") == []
    assert parser.feed(b" 3\n" + A) == [tw.TextDelta(0, "a")]


class TestTemplatesThatLookAlike:
    def test_a_frame_that_fits_neither(self):
        frames = [
            responses_delta("output_text", delta=text, obfuscation="x", output_index=index)
            for text, index in zip("ababababc", [0, 1] * 4 + [2], strict=True)
        ]
        turn = agreed(OpenAIResponses(), *frames).turn
        assert [part.text for part in turn.parts] == ["aaaa", "bbbb", "c"]

    def test_the_start_of_one_with_the_end_of_the_other(self):
        def said(stem, text, index):
            return responses_delta(stem, delta=text, obfuscation="x", output_index=index)

        pair = [said("output_text", "a", 0), said("refusal", "b", 1)]
        turn = agreed(OpenAIResponses(), *pair * 2, said("refusal", "c", 0), *pair).turn
        assert (turn.parts[0].text, turn.parts[2].text) == ("aaa", "c")
        turn = agreed(OpenAIResponses(), *pair * 2, said("output_text", "c", 1)).turn
        assert [part.text for part in turn.parts] == ["aa", "bb", "c"]

    def test_the_keys_of_one_with_the_values_of_the_other(self):
        def said(key, comma):
            line = b'data: {"p":"x","choices":[{"delta":{"%b":"a"}}]%b"model":"m"}\n\n'
            return line % (key, comma)

        content, refusal = said(b"content", b" ,"), said(b"refusal", b", ")
        turn = agreed(OpenAIChat(), content, refusal, content, said(b"content", b", ")).turn
        assert [part.text for part in turn.parts] == ["aaa", "a"]


class TestAFrameThatSkipsTheFramer:
    def test_a_comment_with_no_space(self):
        assert agreed(NiuCore(), START).feed(b":note\n\n") == [tw.Heartbeat(comment="note")]

    def test_an_event_with_no_name(self):
        [unknown] = agreed(NiuCore(), START).feed(b"event: \ndata: {}\n\n")
        assert unknown.name == "message"

    def test_a_bom_after_it_is_part_of_a_line(self):
        parser = tw.Parser(NiuCore())
        parser.feed(START)
        assert tw.TextDelta(0, "a") not in parser.feed(b"\xef\xbb\xbf" + A)
        assert parser.turn.text == ""


@pytest.mark.parametrize(
    "reads",
    [[A + b": note\n"], [A + b"event: x\n: note\n"], [A + b": no", b"te\n"]],
    ids=["first line", "second line", "in two reads"],
)
def test_a_comment_after_a_whole_frame_does_not_wait_for_its_blank_line(reads):
    parser = agreed(NiuCore(), START, A)
    events = [event for read in reads for event in parser.feed(read)]
    assert events == [tw.TextDelta(0, "a"), tw.Heartbeat(comment="note")]
