"""The lane keeps only its last frame, and the cursor is still that of the general path."""

import pytest

from tests.helpers import frame
from tests.parser.lane import START, agreed, raw_delta
from turnwire import Cursor, Parser
from turnwire.dialects import NiuCore, OpenAIResponses

A = raw_delta(b"a")


def with_id(event_id, text=b"a"):
    return b"id: %b\n%b" % (event_id, raw_delta(text))


def numbered(text="a", **more):
    return frame(None, {"type": "response.output_text.delta", "delta": text, **more})


@pytest.mark.parametrize(
    "frames",
    [
        [with_id(b"1"), with_id(b"2"), with_id(b"3")],
        [with_id(b"1"), with_id(b"3"), with_id(b"\0")],
        [with_id(b"1"), A, with_id(b"3"), A],
        [A, with_id(b"1"), with_id(b"3"), A],
        [A, A, b"id: 3\n\n", A],
        [with_id(b"1"), with_id(b"2"), b"id: 3\n\n", frame("ping", {})],
        [with_id(n).replace(b"\n", b"\r\n") for n in (b"1", b"2", b"3")],
        [with_id(b"1"), with_id(b"2"), with_id(b"3\r: note")],
        [with_id(b"1"), with_id(b"3"), b": note\n\n"],
        [with_id(b"1"), with_id(b"3"), frame("ping", {})],
        [with_id(b"1"), with_id(b"3"), frame("message.completed", {"content": "aa"})],
        [with_id(b"1"), *[with_id(b"2")] * 100, with_id(b"3")],
    ],
    ids=range(12),
)
def test_the_last_id_stays(frames):
    assert agreed(NiuCore(), START, *frames).cursor == Cursor("3")


@pytest.mark.parametrize(
    "frames",
    [
        [numbered(sequence_number=n) for n in (1, 2, 3, 9)],
        [numbered(sequence_number=2), numbered(), numbered(sequence_number=9), numbered()],
        [numbered(sequence_number=9), numbered(), numbered("sequence_number")],
        [numbered(sequence_number=9), *[numbered(x={"sequence_number": 1})] * 3],
        [numbered(sequence_number=9), *[numbered(x="sequence_number")] * 3],
    ],
    ids=range(5),
)
def test_the_last_sequence_number_stays(frames):
    parser = agreed(OpenAIResponses(), numbered(sequence_number=0), *frames)
    assert parser.cursor == Cursor(None, 9)


def test_a_number_from_the_lane_does_not_outlast_a_retry():
    def created(turn_id):
        return frame(None, {"type": "response.created", "response": {"id": turn_id}})

    run = [created("first"), *[numbered(sequence_number=n) for n in (1, 2, 3)]]
    assert agreed(OpenAIResponses(), *run, created("retry")).cursor == Cursor()
    assert agreed(OpenAIResponses(), *run, numbered(sequence_number=None)).cursor == Cursor(None, 3)


@pytest.mark.parametrize(("line", "event_id"), [(b"", "2"), (b"id: 3\n", "3")])
def test_a_last_frame_with_no_blank_line(line, event_id):
    parser = Parser(NiuCore())
    for each in [START, with_id(b"1"), with_id(b"2"), line + frame("ping", {})[:-1]]:
        parser.feed(each)
    parser.feed_eof()
    assert parser.cursor == Cursor(event_id)


def test_a_run_that_is_too_long_to_keep():
    frames = [numbered(sequence_number=n) for n in range(1, 101)]
    assert agreed(OpenAIResponses(), *frames).cursor == Cursor(None, 100)
