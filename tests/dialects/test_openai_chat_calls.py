import pytest

import turnwire as tw
from tests.dialects.chat_frames import chunk, message_of, piece, whole

TWO_CALLS = {
    "interleaved": [piece(0, "a", "f", "["), piece(1, "b", "g", "[2]"), piece(0, arguments="1]")],
    "one index": [piece(0, "a", "f", "[1]"), piece(0, "b", "g", "["), piece(0, arguments="2]")],
    "one index, by id": [
        piece(0, "a", "f", "["),
        piece(0, "b", "g", "[2]"),
        piece(0, "a", None, "1]"),
    ],
    "no index": [piece(None, "a", "f", "[1]"), piece(None, "b", "g", "["), piece(arguments="2]")],
    "repeated ids and names": [
        piece(0, "a", "f", "["),
        piece(0, "a", "f", "1]"),
        piece(1, "b", "g", "[2]"),
    ],
    "changing ids": [piece(0, "a", "f", "["), piece(0, "z", "", "1]"), piece(1, "b", "g", "[2]")],
    "counting pieces": [
        piece(0, "a", "f", "["),
        piece(1, arguments="1]"),
        piece(2, "b", "g", "[2]"),
    ],
    "id before name": [
        piece(0, "a"),
        piece(0, None, "f", "[1]"),
        piece(1, "b"),
        piece(1, "b", "g", "[2]"),
    ],
    "name before id": [
        piece(0, None, "f"),
        piece(0, "a", "f", "[1]"),
        piece(1, None, "g", "[2]"),
        piece(1, "b"),
    ],
    "empty padding": [
        piece(0, "", "", ""),
        piece(0, "a", "f", "[1]"),
        piece(1, "b", "g", "[2]"),
        piece(2),
    ],
}


@pytest.mark.parametrize("frames", TWO_CALLS.values(), ids=TWO_CALLS)
def test_pieces_find_their_calls(frames):
    calls = whole(*frames, strict=True).tool_calls
    assert [(call.id, call.name, call.input) for call in calls] == [
        ("a", "f", [1]),
        ("b", "g", [2]),
    ]


def test_calls_that_share_one_id_stay_apart():
    turn = whole(piece(0, "a", "f", "{}"), piece(1, "a", "f", "{}"))
    assert [call.arguments for call in turn.tool_calls] == ["{}", "{}"]


def test_a_limit_cuts_only_the_last_call():
    turn = whole(piece(0, "a", "f", "{}"), piece(1, "b", "g", '{"n": 12'), reason="length")
    assert ([call.complete for call in turn.parts], turn.tool_calls) == ([True, False], [])


def test_arguments_as_an_object_are_survived():
    turn = whole(piece(0, "a", "f", {"n": 1}))
    assert (turn.tool_calls[0].input, len(turn.deviations)) == ({"n": 1}, 1)


def test_the_older_function_call_and_custom_tools_are_tool_calls():
    older = [{}, {"name": "f", "arguments": "["}, {"arguments": "]"}]
    turn = whole(*(chunk(function_call=each) for each in older))
    assert turn.tool_calls == [tw.ToolCall(None, "f", "[]", complete=True)]
    assert message_of(turn)["function_call"] == {"name": "f", "arguments": "[]"}
    custom = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "{"}}
    turn = whole(chunk(tool_calls=[custom]))
    assert (turn.tool_calls[0].input, turn.tool_calls[0].raw) == ("{", custom)


def test_a_calls_vendor_fields_are_kept_whenever_they_come():
    turn = whole(piece(0, "a", "f", "{", early=1), piece(0, arguments="}", late={"signature": "s"}))
    assert (turn.tool_calls[0].raw["early"], turn.tool_calls[0].raw["late"]) == (
        1,
        {"signature": "s"},
    )


@pytest.mark.parametrize(
    ("frames", "calls"),
    [
        ([piece(0, "", "f", "{}"), piece(0, "", "g", '{"n":1}')], [("f", "{}"), ("g", '{"n":1}')]),
        ([piece(0, "a", "f", ""), piece(1, "a", "g", "{}")], [("f", ""), ("g", "{}")]),
        ([piece(0, "a", "f", "{}")] * 4, [("f", "{}")]),
        ([piece(0, "a", "f", '{"s":"}'), piece(0, "a", "f", '{"}')], [("f", '{"s":"}{"}')]),
        ([piece(0, "a", "f", "{}", custom={"name": None, "input": None})], [("f", "{}")]),
        ([piece(0, "a", custom={"name": "f", "input": "x"})], [("f", "x")]),
        (
            [chunk(tool_calls=[{"function": {"name": "f"}}], function_call={"name": "f"})],
            [("f", "")],
        ),
    ],
)
def test_calls_are_neither_merged_nor_doubled(frames, calls):
    assert [(call.name, call.arguments) for call in whole(*frames).tool_calls] == calls


def test_executed_tools_are_server_calls_and_top_level_citations_are_the_texts():
    search = {"index": 0, "type": "search", "arguments": "{}"}
    turn = whole(
        chunk(executed_tools=[search]),
        chunk(executed_tools=[search | {"output": "Sun"}]),
        chunk(top={"citations": ["u", "v"]}, content="Hi"),
    )
    assert turn.parts == [
        tw.ServerToolCall(
            "search", arguments="{}", status="completed", output="Sun", complete=True
        ),
        tw.Text("Hi", ("u", "v"), complete=True),
    ]


@pytest.mark.parametrize(
    ("frames", "inputs"),
    [
        (
            [piece(0, "a", "f", "[1]"), piece(1, "a", "f", ""), piece(1, arguments="[2]")],
            [[1], [2]],
        ),
        ([piece(0, "a", "f", "{}"), piece(0, "a", "f", '{"n":1}')], [{"n": 1}]),
        (
            [piece(0, "a", "f", '{"n":1}'), piece(0, "a", "f", '{"n":'), piece(0, arguments="1}")],
            [{"n": 1}],
        ),
    ],
)
def test_a_call_is_told_from_its_placeholder_its_repeat_and_its_namesake(frames, inputs):
    assert [call.input for call in whole(*frames).tool_calls] == inputs
