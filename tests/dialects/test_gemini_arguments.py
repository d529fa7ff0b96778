"""Vertex AI streams a call's arguments as values at JSON paths."""

import json
import random

import pytest

import turnwire as tw
from tests.dialects.gemini_frames import call, chunk, finish, parts_of, piece, whole
from tests.helpers import only, run
from turnwire import testing
from turnwire.dialects import Gemini

OPEN, CLOSE = chunk(call("f", "S", willContinue=True)), chunk(call())


def streamed(*pieces, read=run):
    frames = [OPEN, *[chunk(piece(*each)) for each in pieces], CLOSE, finish()]
    return read(Gemini(), b"".join(frames), strict=True)


def test_each_piece_gives_a_delta_at_once():
    parser = tw.Parser(Gemini(), strict=True)
    parser.feed(OPEN)
    for wire, delta in [
        (chunk(piece("$.a.b[0]", 'x"')), '{"a":{"b":["x\\"'),
        (chunk(piece("$.a.b[0]", "é")), "é"),
        (chunk(piece("$['a'].b[0]", "\n")), "\\n"),
        (chunk(piece("$.a.b[1][0].c", 1.5)), '",[{"c":1.5'),
        (chunk(piece("$.a.d", None)), '}]],"d":null'),
        (chunk(piece("$.e", False)), '},"e":false'),
        (CLOSE, "}"),
    ]:
        assert only(parser.feed(wire), tw.ArgumentsDelta) == [tw.ArgumentsDelta(0, delta)]
    arguments = {"a": {"b": ['x"é\n', [{"c": 1.5}]], "d": None}, "e": False}
    assert parts_of(parser.turn) == [call("f", "S", args=arguments)]


@pytest.mark.parametrize(
    ("pieces", "arguments"),
    [
        ([], {}),
        ([("$.a", "x"), ("$.b", "y"), ("$.a", "z")], {"a": "xz", "b": "y"}),
        ([("$.a", "x\ud83d"), ("$.a", "\ude80y")], {"a": "x🚀y"}),
        ([("$.a", "\ud83d"), ("$.b", "\ud83d"), ("$.a", "\ude80")], {"a": "🚀", "b": "\ufffd"}),
        ([("$.a", "\ud83d")], {"a": "\ufffd"}),
        ([("$.a", 1), ("$.a", 2)], {"a": 2}),
        ([("$.a", 1), ("$.a", "x")], {"a": "x"}),
        ([("$.a", "x"), ("$.a", True)], {"a": True}),
        ([("$.a", None), ("$.a.b", 1)], {"a": {"b": 1}}),
        ([("$.a.b", 1), ("$.a", 2)], {"a": 2}),
        ([("$.a[2]", 2), ("$.a[0]", 0)], {"a": [0, None, 2]}),
        ([("$.x-y z.é.0", 1)], {"x-y z": {"é": {"0": 1}}}),
        ([("""$['a.b']["c[0]"][ 0 ].['']""", 1)], {"a.b": {"c[0]": [{"": 1}]}}),
        ([(r"""$['it\'s "\u00e9\\']["\"'\n"]""", 1)], {"it's \"é\\": {"\"'\n": 1}}),
    ],
)
def test_strings_append_other_values_are_set_and_paths_create(pieces, arguments):
    assert [each.input for each in streamed(*pieces)[1].tool_calls] == [arguments]


def random_value(rng, depth):
    size = range(1 + rng.randrange(3))
    if depth == 3 or (depth and rng.random() < 0.4):
        return {rng.choice("ab'.") + str(n): random_value(rng, depth - 1) for n in size}
    if depth and rng.random() < 0.5:
        return [random_value(rng, depth - 1) for _ in size]
    return rng.choice(['a"\\\n🚀', "", "word", 7, -0.5, True, None])


def leaves(value, path="$"):
    if not isinstance(value, dict | list):
        return [(path, value)]
    steps = value if isinstance(value, dict) else range(len(value))
    return [leaf for step in steps for leaf in leaves(value[step], f"{path}[{json.dumps(step)}]")]


@pytest.mark.parametrize("seed", range(40))
def test_any_order_gives_the_same_value_and_the_right_one_retracts_nothing(seed):
    rng = random.Random(seed)
    value = random_value(rng, 3)
    pieces = leaves(value)
    events, turn = streamed(*pieces, read=testing.read)
    assert (turn.tool_calls[0].input, only(events, tw.Retracted)) == (value, [])
    rng.shuffle(pieces)
    assert streamed(*pieces, read=testing.read)[1].tool_calls[0].input == value


@pytest.mark.parametrize(
    "path", ["$.a[4000000000]", f"$.a[{'9' * 5000}]", "$" + ".a" * 201, "$.a" + "[60000]" * 2]
)
def test_an_absurd_path_is_refused(path):
    assert type(streamed((path, 1), read=testing.read)[1].error) is tw.LimitExceeded


def test_deep_paths_cannot_create_values_without_bound():
    pieces = [piece(f"$.a{number}" + "[0]" * 199, 1) for number in range(700)]
    _, turn = testing.read(Gemini(), (OPEN + chunk(*pieces) + CLOSE) * 2)
    assert (type(turn.error), turn.parts[0].complete) == (tw.LimitExceeded, True)
    assert "262144 values" in turn.error.message


def test_skipped_items_count_over_the_whole_turn():
    sparse = OPEN + chunk(piece("$.a[60000]", 1)) + CLOSE
    assert type(testing.read(Gemini(), sparse * 2)[1].error) is tw.LimitExceeded


@pytest.mark.parametrize(
    "path",
    ["", "$", "a.b", "$[0]", "$..a", "$.b[-1]", "$.b[*]", "$['a", r"$['\x']", "$.a.b", "$.c[0]"],
)
def test_a_path_that_names_no_argument_or_contradicts_another_is_malformed(path):
    _, turn = streamed(("$.a", "x"), ("$.c.d", 1), (path, 1), read=testing.read)
    assert (type(turn.error), "jsonPath" in turn.error.message) == (tw.MalformedStream, True)


@pytest.mark.parametrize(
    "frames",
    [
        [chunk(piece("$.a", 1))],
        [OPEN, chunk(call(partialArgs=[{"jsonPath": "$.a", "numberValue": "1"}]))],
        [OPEN, chunk(call(partialArgs=[{"stringValue": "x"}]))],
    ],
)
def test_a_piece_with_no_call_no_path_or_a_bad_value_is_malformed(frames):
    assert type(whole(*frames).error) is tw.MalformedStream


def test_the_first_and_last_parts_can_carry_pieces_a_signature_and_an_id():
    pieces = [{"jsonPath": "$.a", "stringValue": "y"}, {"jsonPath": "$.none"}]
    first = call("f", args={"a": "x", "b": []}, partialArgs=pieces, willContinue=True)
    last = call(None, "S", id="c", partialArgs=[{"jsonPath": "$.b[0]", "nullValue": "NULL_VALUE"}])
    turn = whole(chunk(first), chunk(last), chunk(call("g", partialArgs=pieces)), CLOSE)
    assert parts_of(turn) == [
        call("f", "S", id="c", args={"a": "xy", "b": [None]}),
        call("g", args={"a": "y"}),
    ]
    assert turn.deviations == ["a call was closed that had not started"]


@pytest.mark.parametrize(
    "rest", [[], [chunk(piece("$.a", 1))], [chunk(piece("$.a", 1)), OPEN, CLOSE]]
)
def test_a_call_that_is_never_closed_is_not_run(rest):
    turn = whole(OPEN, *rest)
    assert (turn.incomplete_reason, turn.tool_calls) == ("unfinished", [])
    assert parts_of(turn)[0] == call("f", "S", willContinue=True)
    assert [part.arguments for part in turn.parts[1:]] in ([], ["{}"])
