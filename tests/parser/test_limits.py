"""Endless input is refused, and what is kept stays small."""

import gc
import sys
import tracemalloc
from itertools import islice, repeat

import pytest

import turnwire as tw
from tests.helpers import DIALECTS, deltas, frame, run, typed
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa

START = frame("message.start", {})
DELTA = frame("message.delta", {"text": "ab"})


@pytest.mark.parametrize(
    ("dialect", "piece", "limit"),
    [
        (NiuCore(), b"x", "max_event_size"),
        (NiuCore(), b"data: x\n", "max_event_size"),
        (NiuCore(), b": x\n", "max_event_size"),
        (NiuCore(), DELTA, "max_stream_size"),
        (NiuCore(), b"\n", "max_stream_size"),
        (
            Anthropic(),
            typed("content_block_start", content_block={"type": "text", "text": "x"}),
            "max_parts",
        ),
        (NiuCore(), frame("message.action_required", {"action_id": "a"}) + DELTA, "max_parts"),
    ],
)
def test_endless_input_is_refused_at_its_limit(dialect, piece, limit):
    limits = tw.Limits(max_event_size=500, max_stream_size=3000, max_parts=5)
    _, turn = run(dialect, *islice(repeat(piece), 3500 // len(piece)), limits=limits)
    assert type(turn.error) is tw.LimitExceeded
    assert limit in turn.error.message


def test_a_stream_is_read_exactly_up_to_its_limit():
    wire = START + DELTA * 9
    for size, text in ((len(wire), "ab" * 9), (len(wire) - 1, "ab" * 8)):
        _, turn = run(NiuCore(), wire, DELTA, limits=tw.Limits(max_stream_size=size))
        assert turn.text == text


def test_the_lane_does_not_let_an_oversized_event_through():
    large = frame("message.delta", {"text": "x" * 99})
    _, turn = run(NiuCore(), START, DELTA * 5, large, limits=tw.Limits(max_event_size=99))
    assert (type(turn.error), turn.text) == (tw.LimitExceeded, "ab" * 5)


def test_an_oversized_event_stops_a_huge_read():
    _, turn = testing.read(NiuCore(), b"x" * 10**6, limits=tw.Limits(max_event_size=99))
    assert type(turn.error) is tw.LimitExceeded


def test_retracted_parts_do_not_count():
    again = frame("message.delta", {"text": "x", "replace": True})
    assert (
        run(NiuCore(), START, again * 9, limits=tw.Limits(max_parts=1), eof=False)[1].error is None
    )


def test_restating_a_long_text_over_and_over_is_refused():
    text = typed(
        "content_block_start", index=0, content_block={"type": "text", "text": "x" * 2**20}
    )
    void = typed("content_block_start", index=1, content_block={"type": "novel"})
    void += typed("content_block_stop", index=1, incomplete=True)
    assert "restated" in testing.read(Anthropic(), text + void * 300)[1].error.message


def test_nothing_grows_after_the_ending():
    parser = tw.Parser(Nodexa())
    parser.feed(testing.stream(Nodexa(), "Hi"))
    junk = b"data: " + b"x" * 100_000
    tracemalloc.start()
    events = [event for _ in range(100) for event in parser.feed(junk)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (events, peak < 10_000) == ([], True)


def bytes_held(dialect, wires):
    """What a parser holds after one of these bodies, on average."""
    bodies = [testing.rechunk(wire) for wire in wires]
    for chunks in bodies[:20]:
        testing.read(dialect, chunks)  # Fills the caches that all streams share.
    tracemalloc.start()
    try:
        parsers = [tw.Parser(dialect) for _ in bodies]
        for parser, chunks in zip(parsers, bodies, strict=True):
            for chunk in chunks:
                parser.feed(chunk)
        gc.collect()
        return tracemalloc.get_traced_memory()[0] / len(parsers)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_an_open_stream_holds_at_most_8_kib(dialect):
    text, usage = "Just a few words so far", tw.Usage(812, 9, cached_tokens=0)
    wires = [testing.stream(dialect, text, usage=usage, cut=True, seed=n) for n in range(100)]
    assert bytes_held(dialect, wires) <= 8192


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize("cut", [True, False])
def test_a_long_answer_holds_at_most_three_times_its_text(dialect, cut):
    pieces = [piece for piece in deltas(4000, seed=0) if piece.isascii()]
    held = bytes_held(dialect, [testing.stream(dialect, pieces, cut=cut)])
    assert held <= 3 * sys.getsizeof("".join(pieces))


@pytest.mark.parametrize("value", [b"{},", b'"",', b"0,"])
def test_an_event_of_millions_of_values_is_refused_before_it_is_parsed(value):
    wire = START + b'event: message.step\ndata: {"steps":[%b0]}\n\n' % (value * 2_100_000)
    for chunks in (wire, testing.rechunk(wire, 50_000)):
        error = testing.read(NiuCore(), chunks)[1].error
        assert (type(error), "JSON values" in error.message) == (tw.LimitExceeded, True)


def test_brackets_and_commas_inside_a_string_are_not_values():
    text = '{},"\\' * 1_100_000
    assert testing.read(NiuCore(), START + frame("message.delta", {"text": text}))[1].text == text


def test_arguments_of_millions_of_values_are_refused():
    call = {"type": "function_call", "call_id": "a", "name": "f", "arguments": "[]," * 1_100_000}
    _, turn = testing.read(Nodexa(), typed("response.output_item.done", item=call))
    assert type(turn.error) is tw.LimitExceeded


def test_a_replay_does_not_keep_each_delta_that_it_repeats():
    parser, count = tw.Parser(NiuCore()), 10_000
    parser.feed(START + DELTA * (count + 1))
    parser.reconnect()
    parser.feed(START)
    tracemalloc.start()
    events = [event for _ in range(count) for event in parser.feed(DELTA)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert events == []
    assert held < 4 * len(parser.turn.text)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_parser_that_is_dropped_midway_goes_at_once(dialect):
    wire = testing.stream(dialect, "a b c d e f", cut=True) + b"data: " + b"x" * 10**6
    gc.disable()
    tracemalloc.start()
    try:
        turn = testing.read(dialect, wire, eof=False)[1]
        assert "a b c d e f" in str(turn.raw)
        gc.collect()
        del turn
        assert (tracemalloc.get_traced_memory()[0] < 10**5, gc.collect()) == (True, 0)
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize(
    "each", [b":\n" * 1000, frame("note", [{}] * 500)], ids=["heartbeats", "unknown events"]
)
def test_the_events_of_one_huge_read_are_bounded(each):
    limits, count = tw.Limits(max_turn_size=2**23), 2**21 // len(each)
    events = tw.Parser(NiuCore(), limits=limits).feed(each * count + b"\n")
    assert "feed smaller pieces" in events[-1].error.message
    parser = tw.Parser(NiuCore(), limits=limits)
    assert all(parser.feed(each) for _ in range(count)) and not parser.done


def test_long_lists_of_steps_count_once_since_each_replaces_the_last():
    parser = tw.Parser(NiuCore(), limits=tw.Limits(max_turn_size=2**21))
    parser.feed(frame("message.start", {}))
    for number in range(50):
        parser.feed(frame("message.step", {"steps": [{"key": number, "label": "ñ" * 70_000}]}))
    assert parser.turn.status == "streaming"
    parser.feed(frame("message.step", {"steps": [{"label": "ñ" * 600_000}]}))
    assert "max_turn_size" in parser.turn.error.message
