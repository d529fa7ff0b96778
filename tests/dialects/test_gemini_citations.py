"""A grounding support's offsets give the cited text, in the parts and in `raw`."""

import json

import pytest

import turnwire as tw
from tests.dialects.gemini_frames import CODE, CODE_RESULT, chunk, parts_of, text, whole
from tests.helpers import run
from turnwire import testing
from turnwire.dialects import Gemini

THOUGHT = text("Hm", thought=True)


def grounding(*segments):
    return {"groundingSupports": [{"segment": segment} for segment in segments]}


def cited(*parts, **segment):
    return chunk(*parts, groundingMetadata=grounding(segment))


def between(words, segment):
    return words.encode()[segment.get("startIndex", 0) : segment["endIndex"]].decode()


def supports_of(turn):
    return turn.raw["candidates"][0]["groundingMetadata"]["groundingSupports"]


def check_that_it_cites(turn, words):
    [(part, support)] = [(p, each) for p in turn.parts for each in getattr(p, "citations", ())]
    assert supports_of(turn) == [support]
    segment = support["segment"]
    assert between(part.text, segment) == words
    assert between(parts_of(turn)[segment["partIndex"]]["text"], segment) == words


@pytest.mark.parametrize("quote", [{}, {"text": "é it"}])
@pytest.mark.parametrize(
    ("chunks", "index"),
    [
        ([[text("Wait."), CODE, CODE_RESULT, text("Sé it")]], 3),
        ([[text("Olá. "), text("Sé it")]], 1),
        ([[text(""), THOUGHT, THOUGHT, text("Olá. "), text(""), text("Sé it"), text(".")]], 5),
        ([[THOUGHT], [THOUGHT], [text("S")], [text("é")], [text(" it")]], 1),
        ([[text("Ol")], [text("á. "), text("Sé")], [text(" it")], []], 1),
    ],
)
def test_offsets_count_within_the_part_that_is_named(chunks, index, quote):
    last = cited(*chunks[-1], partIndex=index, startIndex=1, endIndex=6, **quote)
    turn = whole(*[chunk(*parts) for parts in chunks[:-1]], last, strict=True)
    check_that_it_cites(turn, "é it")
    _, read_again = run(Gemini(), json.dumps(turn.raw).encode())
    assert (read_again.parts, read_again.raw) == (turn.parts, turn.raw)


@pytest.mark.parametrize("index", [{}, {"partIndex": 0}, {"partIndex": 2}, {"partIndex": 9}])
def test_the_quoted_text_is_found_however_the_parts_were_counted(index):
    last = cited(text("It is."), endIndex=6, text="It is.", **index)
    turn = whole(chunk(THOUGHT), chunk(text("Olá. ")), last)
    check_that_it_cites(turn, "It is.")


def test_the_part_that_is_named_decides_between_equal_texts():
    turn = whole(cited(text("Yes"), CODE, text("Yes"), partIndex=2, endIndex=3, text="Yes"))
    assert turn.parts[0].citations == ()
    assert turn.parts[2].citations == ({"segment": {"partIndex": 2, "endIndex": 3, "text": "Yes"}},)


def test_a_support_can_come_before_its_part():
    turn = whole(cited(text("Wait."), partIndex=2, endIndex=2), chunk(CODE), chunk(text("It is.")))
    check_that_it_cites(turn, "It")


def test_a_segment_that_a_signature_splits_counts_within_the_whole_answer():
    last = cited(text(" is."), partIndex=1, startIndex=1, endIndex=5, text="t is")
    turn = whole(chunk(THOUGHT), chunk(text("It", thoughtSignature="S")), last)
    expected = {"segment": {"startIndex": 1, "endIndex": 5, "text": "t is"}}
    assert [*turn.parts[1].citations] == supports_of(turn) == [expected]


@pytest.mark.parametrize("segment", [{"text": "Hi"}, {"text": "absent"}, {"partIndex": -1}])
def test_a_segment_that_is_right_or_cannot_be_found_stays_as_sent(segment):
    turn = whole(cited(THOUGHT, text("Hi"), endIndex=2, **segment))
    expected = {"segment": {"endIndex": 2} | segment}
    assert [*turn.parts[1].citations] == supports_of(turn) == [expected]


def test_the_search_for_segments_is_bounded():
    supports = grounding(*[{"text": "a"}] * 2000)
    _, turn = testing.read(Gemini(), chunk(text("a" * 2**20), groundingMetadata=supports))
    assert (type(turn.error), len(turn.text)) == (tw.LimitExceeded, 2**20)
