"""The lane is on by default, and changes no result. `run` compares it with the lane off."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import turnwire as tw
from tests.helpers import DIALECTS, DONE, deltas, frame, run, typed
from tests.parser.lane import START, raw_delta, reader_calls
from turnwire import testing
from turnwire.dialects import NiuCore, OpenAIChat, OpenAIResponses


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize("reads", ["frames", 1400, 7])
@pytest.mark.parametrize("style", [{}, {"crlf": True, "spaced": True}])
def test_text_reasoning_and_arguments_all_take_the_lane(dialect, reads, style):
    said = deltas(150, seed=1)
    call = tw.ToolCall(name="f", arguments=json.dumps({"words": said}))
    more = {} if isinstance(dialect, NiuCore) else {"reasoning": said, "tool_calls": [call]}
    chunks = testing.rechunk(testing.stream(dialect, said, **more, **style), reads)
    count, turn = reader_calls(dialect, chunks)
    general_count, general = reader_calls(dialect, chunks, lane=False)
    assert count < 30 < 150 < general_count
    assert (turn.text, turn.to_dict(raw=True)) == ("".join(said), general.to_dict(raw=True))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (b"", ""),
        (rb"\"\\\/\n\u00e9\ud83d\ude80", '"\\/\né🚀'),
        (rb"\ude80", "\ufffd"),
        (b"\xff\x7f\xc2\xa0", "\ufffd\x7f\xa0"),
        (rb"\"}\n\ndata: {\"text\":\"", '"}\n\ndata: {"text":"'),
        (b'lost","text":"last', "last"),
        (rb"\n" * 1500, "\n" * 1500),
        (b"\t", None),
        (rb"\x", None),
        (b"\\", None),
        (b'"', None),
    ],
    ids=range(11),
)
def test_awkward_text_in_a_run(text, value):
    _, turn = run(
        NiuCore(), START, raw_delta(b"a") * 5, raw_delta(text), raw_delta(b"b") * 2, eof=False
    )
    assert (turn.text, turn.error is None) == (
        ("aaaaa", False) if value is None else (f"aaaaa{value}bb", True)
    )


@pytest.mark.parametrize("key", [b"text", rb"\u0074ext"])
def test_a_lookalike_key_is_not_taken_for_the_text(key):
    def decoy(text):
        return b'event: message.delta\ndata: {"x":{"text":"%b"},"%b":"a"}\n\n' % (text, key)

    assert run(NiuCore(), START, decoy(b"a") * 4, decoy(b"b"))[1].text == "aaaaa"


def test_an_ignored_key_is_ignored_only_at_top_level():
    frames = [
        frame(None, {"x": {"created": n}, "choices": [{"delta": {"content": "a"}}]})
        for n in (1, 1, 1, 1, 2)
    ]
    assert run(OpenAIChat(), *frames, DONE)[1].raw["x"] == {"created": 2}


def test_frames_of_one_shape_for_another_part_do_not_fit():
    frames = [
        typed("response.output_text.delta", delta=text, item_id=f"m{n}", output_index=n)
        for n, text in [(0, "a")] * 5 + [(1, "b")] * 5 + [(0, "c")]
    ]
    assert [part.text for part in run(OpenAIResponses(), *frames)[1].parts] == ["aaaaac", "bbbbb"]


@pytest.mark.parametrize("layout", ["id: {n}\n{lines}\n", "{lines}id: {n}\n\n"])
def test_changing_sse_ids_keep_a_stream_on_the_lane(layout):
    frames = [layout.format(n=n, lines=raw_delta(b"a")[:-1].decode()).encode() for n in range(50)]
    count, turn = reader_calls(NiuCore(), [START, *frames])
    assert (count, turn.text) == (2, "a" * 50)


def test_the_lane_comes_back_after_frames_that_defeat_it_or_flood_its_cache():
    unique = [raw_delta(b"a", b',"n":%d' % n) for n in range(40)]
    shapes = [raw_delta(b"a", b',"flood%b":null' % (b"k" * n)) * 3 for n in range(20)]
    count, turn = reader_calls(NiuCore(), [START, *unique, *shapes, *[raw_delta(b"b")] * 2000])
    assert (turn.text, count < 500) == ("a" * 100 + "b" * 2000, True)


def test_parsers_in_many_threads_never_mix_their_streams():
    dialect = OpenAIResponses()

    def read(seed):
        said = deltas(300, seed)
        _, turn = testing.read(
            dialect, testing.rechunk(testing.stream(dialect, said, cut=True, seed=seed))
        )
        return turn.text == "".join(said)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(read, range(64)))


@pytest.mark.parametrize("key", "abc")
def test_each_of_several_pieces_with_ids_is_compared(key):
    def chunk(n, **change):
        ids = {"a": "x1", "b": "x1", "c": "x1"} | change
        choices = [{"delta": {"content": "w"}}]
        fields = {"created": n, "a": ids["a"], "p": "q" * n, "b": ids["b"], "choices": choices}
        return frame(None, fields | {"c": ids["c"]})

    frames = [*map(chunk, range(1, 9)), chunk(9, **{key: "x2"})]
    count, turn = reader_calls(OpenAIChat(), frames)
    assert (count, turn.text, turn.raw[key]) == (3, "w" * 9, "x2")
