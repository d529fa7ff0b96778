"""A replay that takes the lane sees each difference, and takes over at the same frame."""

import pytest

import turnwire as tw
from tests.helpers import frame
from tests.parser.lane import START, raw_delta
from turnwire.dialects import NiuCore, OpenAIChat


@pytest.fixture(params=["frames", "whole"])
def replayed(request):
    """The events of a second body and the turn after it, which the lane does not change."""

    def read(dialect, first, second):
        reads = second if request.param == "frames" else [b"".join(second)]
        results = []
        for lane in (False, True):
            parser = tw.Parser(dialect, lane=lane)
            parser.feed(b"".join(first))
            parser.reconnect()
            events = [parser.feed(each) for each in reads]
            results.append((events, parser.cursor, parser.turn.to_dict(raw=True)))
        assert results[0] == results[1]
        return [event for each in events for event in each], parser.turn

    return read


def said(letters):
    return [raw_delta(letter.encode()) for letter in letters]


def piece(index, **fields):
    return frame(None, {"choices": [{"delta": {"tool_calls": [{"index": index, **fields}]}}]})


def arguments(index, letters):
    return [piece(index, function={"arguments": letter}) for letter in letters]


CALLS = [piece(index, id=f"call_{index}", function={"name": "f"}) for index in (0, 1)]


def test_text_that_is_put_in_among_what_was_shown(replayed):
    events, turn = replayed(NiuCore(), [START, *said("abcdef")], [START, *said("abXcdef")])
    assert (events[0], turn.text) == (tw.Retracted((0,), "", "replaced"), "abXcdef")


def test_it_takes_over_with_the_last_text_that_was_shown(replayed):
    first, second = (
        [frame("message.start", {"message_id": turn_id}), *said("abcd")] for turn_id in "12"
    )
    events, turn = replayed(NiuCore(), first, second)
    assert (events, turn.id) == ([], "2")


def test_as_much_text_as_was_ever_shown_is_no_difference(replayed):
    first = [START, *said("abc"), raw_delta(b"d", b',"replace":true')]
    events, turn = replayed(NiuCore(), first, [START, *said("wxyz")])
    assert (events, turn.text) == ([], "d")


def test_each_call_is_compared_with_its_own_arguments(replayed):
    first = [*CALLS, *arguments(0, "aaaa"), *arguments(1, "bbbb")]
    with_no_template = b"retry: 5\n" + arguments(1, "b")[0]
    second = [*CALLS, *arguments(0, "a"), with_no_template, *arguments(0, "b")]
    events, turn = replayed(OpenAIChat(), first, second)
    assert events[0] == tw.Retracted((0, 1), "", "replaced")
    assert [part.arguments for part in turn.parts] == ["ab", "b"]


def test_a_call_has_its_new_index_once_another_has_shown_a_difference(replayed):
    first = [*CALLS, *arguments(0, "a"), *arguments(1, "bbbb")]
    second = [*CALLS, *arguments(1, "b"), *arguments(0, ["ax"]), *arguments(1, "b")]
    events, turn = replayed(OpenAIChat(), first, second)
    assert events[0] == tw.Retracted((1,), "", "replaced")
    assert events[-2:] == [tw.ArgumentsDelta(2, "b")] * 2
    assert [part.arguments for part in turn.parts] == ["ax", "bb"]
