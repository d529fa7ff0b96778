"""The lane is really taken: these count the messages that reach the reader."""

import gc
import json
import re

import pytest

import turnwire as tw
from tests.dialects.chat_frames import chunk, message_of, piece
from tests.helpers import frame, typed
from tests.parser.lane import START, agreed, counting, raw_delta, reader_calls
from turnwire import sse, testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

WORDS = [f"w{n} " for n in range(60)]
SAID = "".join(WORDS)


def general(dialect, *frames):
    """How many take the general path, which is the same for large reads and single frames."""
    count, _ = reader_calls(dialect, frames)
    assert reader_calls(dialect, b"".join(frames))[0] == count
    return count, agreed(dialect, *frames).turn


def calls_by_turns(count, run=1):
    openings = [piece(n, f"c{n}", "f") for n in range(count)]
    return openings + [
        piece(n, arguments=word) for word in WORDS for n in range(count) for _ in range(run)
    ]


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("run", [1, 3])
def test_calls_by_turns(count, run):
    taken, turn = general(OpenAIChat(), *calls_by_turns(count, run))
    assert taken == 2 * count
    assert [call.arguments for call in turn.parts] == ["".join(w * run for w in WORDS)] * count


def test_only_the_last_four_templates_are_kept():
    def kinds(*numbers):
        return [raw_delta(b"a", b',"n":%d' % n) for n in numbers for _ in range(2)]

    assert general(NiuCore(), START, *kinds(1, 2, 3, 4, 5, 2))[0] == 1 + 5
    assert general(NiuCore(), START, *kinds(1, 2, 3, 4, 5, 1))[0] == 1 + 6


@pytest.mark.parametrize("key", ["text", "summary"])
def test_reasoning_that_is_doubled_in_details(key):
    entry = {"type": "reasoning", "index": 0, "signature": None}
    frames = [chunk(reasoning=word, reasoning_details=[entry | {key: word}]) for word in WORDS]
    taken, turn = general(OpenAIChat(), *frames)
    assert (taken, turn.reasoning) == (len(WORDS), SAID)  # `raw` needs each entry, so no lane.
    assert message_of(turn)["reasoning_details"] == [entry | {key: SAID}]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda word, n: chunk(reasoning=word, reasoning_content=word), 2),
        (lambda word, n: chunk(content=word, top={"id": f"c{n}"}), 3),
        (lambda word, n: chunk(content=word, top={"p": "abcdefgh"[: n % 8]}), 2),
        (lambda word, n: chunk(content=word, top={"created": n + 1, "obfuscation": f"{n}"}), 2),
        (lambda word, n: chunk(content=word, role="", tool_calls=[], reasoning_details=[]), 2),
        (lambda word, n: chunk(reasoning=word, reasoning_details=[]), 2),
        (lambda word, n: chunk(refusal=word, content=[]), 2),
        (lambda word, n: chunk(content=[{"type": "thinking", "thinking": word}]), 2),
        (lambda word, n: chunk(content=[{"type": "text", "text": word}]), 2),
        (lambda word, n: chunk(refusal=word), 2),
        (lambda word, n: chunk(content=word, reasoning=None), 2),
        (lambda word, n: chunk(content="", reasoning=word), 2),
        (lambda word, n: piece(arguments=word), 2),
        (lambda word, n: chunk(function_call={"arguments": word}), 2),
    ],
    ids=range(14),
)
def test_habits_of_chat_servers(make, expected):
    taken, turn = general(OpenAIChat(), *map(make, WORDS, range(60)))
    [part] = turn.parts
    assert (taken, getattr(part, "text", None) or part.arguments) == (expected, SAID)


def test_text_after_doubled_reasoning():
    thought = chunk(reasoning="r", reasoning_content="r")
    taken, turn = general(OpenAIChat(), thought, *[chunk(content=word) for word in WORDS])
    assert (taken, turn.text) == (2, SAID)


def test_an_ignored_field_between_nested_objects():
    frames = [
        frame(None, {"x": {}, "created": n, "choices": [{"delta": {"content": word}}]})
        for n, word in enumerate(WORDS, 1)
    ]
    assert general(OpenAIChat(), *frames)[0] == 2


def test_an_ignored_field_becomes_a_hole_only_once_it_has_changed():
    frames = [chunk(content="a", top={"created": n}) for n in (5, 5, 5, 6, 7, 8)]
    assert general(OpenAIChat(), *frames)[0] == 3


def test_a_field_that_has_changed_is_a_hole_in_later_templates_too():
    def said(key, created):
        return chunk(**{key: "a"}, top={"created": created})

    frames = [said("content", 5), said("content", 6), said("refusal", 6), said("refusal", 7)]
    assert general(OpenAIChat(), *frames)[0] == 3


def test_item_ids_that_rotate():
    frames = [
        typed("response.output_text.delta", item_id=f"i{n}", output_index=0, delta=word)
        for n, word in enumerate(WORDS)
    ]
    taken, turn = general(OpenAIResponses(), *frames)
    assert (taken, turn.text) == (2, SAID)


def test_a_part_is_learned_from_its_first_frame():
    def said(name):
        return [typed(f"response.{name}.delta", delta=word) for word in WORDS]

    created = typed("response.created", response={"id": "r"})
    assert general(Nodexa(), created, *said("output_text"))[0] == 2
    assert general(Nodexa(), created, *said("reasoning_summary_text"))[0] == 3


@pytest.mark.parametrize("more", ["", ',"x":"y"'])
def test_padding_of_any_length(more):
    line = 'data: {"type":"content_block_delta","index":0,"delta":{"text":"%s"}%s%s}%s\n\n'
    pads = [(" " * (n % 9), "") if n % 2 else ("", " " * (n % 7)) for n in range(60)]
    frames = [(line % (word, more, *pad)).encode() for word, pad in zip(WORDS, pads, strict=True)]
    taken, turn = general(Anthropic(), *frames)
    assert (taken, turn.text) == (2, SAID)


@pytest.mark.parametrize("more", [b"", b',"sequence_number":1'])
@pytest.mark.parametrize("text", [rb"\n\"", rb"\ud83d\ude80", "é\xa0".encode()])
def test_text_with_escapes(text, more):
    def said(n):
        line = b'id: %d\ndata: {"type":"response.output_text.delta","delta":"%b"%b}\n\n'
        return (line % (n, text, more))[0 if more else len(b"id: 1\n") :]

    taken, turn = general(OpenAIResponses(), *map(said, range(9)))
    assert (taken, turn.text) == (2, json.loads(b'"%b"' % text) * 9)


@pytest.mark.parametrize("event_id", ["", "7"])
def test_messages_and_payloads(event_id):
    dialect, calls = counting(NiuCore())
    parser = tw.Parser(dialect)
    parser.feed(START)
    for word in WORDS:
        parser.feed_message(
            sse.Message(event="message.delta", data=f'{{"text":"{word}"}}', id=event_id)
        )
    for word in WORDS:
        parser.feed_payload({"text": word}, "message.delta")
    assert (len(calls), parser.turn.text) == (2 + bool(event_id), SAID * 2)
    assert parser.cursor.event_id == (event_id or None)


def test_a_frame_that_cannot_be_learned_leaves_the_templates_alone():
    unfit = [raw_delta(b"a", b',"x":"\\n"'), raw_delta(b"a" * 5000, b',"x":1')]
    frames = [raw_delta(b"a"), unfit[0], raw_delta(b"a"), unfit[1], raw_delta(b"a"), unfit[1]]
    assert general(NiuCore(), START, *frames)[0] == 1 + 1 + 3


def test_frames_that_never_repeat_are_tried_ever_more_rarely_until_one_does():
    def unique(start, count):
        return [raw_delta(b"a", b',"n":%d' % n) for n in range(start, start + count)]

    def delay(*frames):
        return reader_calls(NiuCore(), [START, *frames, *[raw_delta(b"b")] * 600])[0] - len(frames)

    assert delay(*unique(0, 3)) == 2
    assert 10 < delay(*unique(0, 80)) < 80
    assert 10 < delay(*unique(0, 1100)) < 260
    recovered = [*unique(0, 80), *[raw_delta(b"c")] * 100]
    assert delay(*recovered, *unique(80, 2)) == delay(*recovered)


def test_a_stream_may_compile_only_a_few_patterns_in_a_row():
    def shapes(key):
        frames = [raw_delta(b"a", b',"%b%b":null' % (key, b"k" * n)) for n in range(12)]
        return [START, *[b"id: 1\n" + each for each in frames for _ in range(10)]]

    # The second stream finds the patterns of the first.
    first, second = (reader_calls(NiuCore(), shapes(b"compiled"))[0] for _ in range(2))
    assert (first, second) == (1 + 9 + 30, 1 + 12)


def test_what_streams_share_holds_no_id_and_no_text():
    def is_secret(value):
        source = value.pattern if isinstance(value, re.Pattern) else value
        return isinstance(source, bytes) and b"s3" + b"cret" in source

    secret = "s3" + "cret"
    frames = [
        chunk(content=f"{secret}!", top={"id": secret, "created": n, "x": secret})
        for n in (1, 2, 3)
    ]
    block = {"index": 0, "delta": {"text": f"{secret}!"}, "x": secret}
    for dialect, wire in [
        (OpenAIChat(), b"".join(frames * 2)),
        (Anthropic(), typed("content_block_delta", **block) * 6),
    ]:
        assert (
            reader_calls(dialect, wire)[0] == reader_calls(dialect, testing.rechunk(wire))[0] == 2
        )
    del frames, wire
    gc.collect()

    # Whatever the package's caches can reach.
    seen, found = set(), []
    waiting = [
        each
        for each in gc.get_objects()
        if type(each).__name__ == "_lru_cache_wrapper" and each.__module__.startswith("turnwire")
    ]
    while waiting:
        value = waiting.pop()
        if id(value) not in seen and not isinstance(value, type | type(is_secret)):
            seen.add(id(value))
            found.append(value)
            waiting += gc.get_referents(value)
    assert any(isinstance(value, re.Pattern) and b"(?P<text>" in value.pattern for value in found)
    assert not [*filter(is_secret, found)]


def test_crlf_that_was_first_seen_in_a_large_read():
    start, delta = (each.replace(b"\n", b"\r\n") for each in (START, raw_delta(b"a")))
    assert reader_calls(NiuCore(), [start[:5], start[5:] + delta, delta, delta])[0] == 2


def test_frames_in_other_kinds_of_buffer():
    delta = raw_delta(b"a")
    count, turn = reader_calls(NiuCore(), [START, delta, bytearray(delta), memoryview(delta)])
    assert (count, turn.text) == (2, "aaa")


@pytest.mark.parametrize("more", [b" ", b',"":2'])
def test_what_a_dialect_has_not_declared_is_no_hole(more):
    first = raw_delta(b"a", more.replace(b"2", b"1").strip())
    assert general(NiuCore(), START, first, first, raw_delta(b"a", more))[0] == 3


def test_templates_that_keep_missing_are_dropped():
    delta, unfit = raw_delta(b"a"), raw_delta(b"a", b',"x":"\\n"')
    assert general(NiuCore(), START, delta, *[unfit] * 8, delta)[0] == 1 + 1 + 8 + 1


def test_text_with_very_many_escapes_is_not_matched():
    wire = START + raw_delta(b"a") + raw_delta(rb"\n" * 1000) + raw_delta(rb"\n" * 1001)
    assert reader_calls(NiuCore(), wire)[0] == 3


@pytest.mark.parametrize(("others", "expected"), [(15, 1), (16, 5)])
def test_item_ids_may_rotate_only_among_a_few_items(others, expected):
    def said(item_id, index):
        return typed("response.output_text.delta", item_id=item_id, output_index=index, delta="a")

    opening = [
        typed("response.output_item.added", output_index=n, item={"type": "message", "id": f"m{n}"})
        for n in range(others + 1)
    ]
    rotating = [said(f"z{n}", others) for n in range(5)]
    assert general(OpenAIResponses(), *opening, *rotating)[0] == len(opening) + expected


def test_the_ending_lets_go_of_the_lane():
    def count_of_lane_objects():
        gc.collect()
        return sum(type(each).__name__ in ("Learner", "Template") for each in gc.get_objects())

    before, parser = count_of_lane_objects(), tw.Parser(NiuCore())
    parser.feed(START + raw_delta(b"a") * 3)
    assert count_of_lane_objects() == before + 2
    parser.abort()
    assert count_of_lane_objects() == before


def replayed(first, second, size):
    """What a second body gives, and how many of its messages take the general path."""
    results = []
    for lane in (False, True):
        dialect, calls = counting(NiuCore())
        parser = tw.Parser(dialect, lane=lane)
        parser.feed(START + b"".join(first))
        parser.reconnect()
        calls.clear()
        reads = testing.rechunk(START + b"".join(second), size)
        results.append(([event for read in reads for event in parser.feed(read)], parser.turn.text))
    assert results[0] == results[1]
    return results[1][0], len(calls)


DELTAS = [raw_delta(word.encode()) for word in WORDS]


@pytest.mark.parametrize("size", ["frames", 500, 10**6])
class TestInAReplay:
    def test_what_is_repeated_takes_the_lane(self, size):
        events, taken = replayed(DELTAS[:50], DELTAS, size)
        assert events == [tw.TextDelta(0, word) for word in WORDS[50:]]
        assert taken <= 4

    def test_a_difference_is_seen(self, size):
        events, taken = replayed(DELTAS[:50], DELTAS[:30] + DELTAS[31:], size)
        assert events[0] == tw.Retracted((0,), "", "replaced")
        said = ["".join([*WORDS[:30], WORDS[31]]), *WORDS[32:]]
        assert events[2:] == [tw.TextDelta(1, text) for text in said]
        assert taken <= 4

    def test_text_that_was_retracted_takes_the_lane(self, size):
        frames = [*DELTAS, raw_delta(b"a", b',"replace":true'), *DELTAS]
        events, taken = replayed(frames[:-1], frames, size)
        assert events == [tw.TextDelta(1, WORDS[-1])]
        assert taken <= 6

    def test_more_text_than_was_ever_shown_is_a_difference(self, size):
        first = [DELTAS[0], raw_delta(b"a", b',"replace":true')]
        events, _ = replayed(first, DELTAS, size)
        assert events[2:4] == [tw.TextDelta(2, "w0 w1 "), tw.TextDelta(2, "w2 ")]
