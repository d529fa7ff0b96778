"""Gemini's frames, beside literal ones: a reader and a writer can share a mistake."""

import pytest

import turnwire as tw
from tests.dialects.gemini_frames import (
    EVERY_KIND,
    call,
    chunk,
    finish,
    parts_of,
    piece,
    text,
    usage,
)
from tests.helpers import frame
from tests.writer.scripts import END, END_WITH_CALLS, frames, read_back, whole, write
from turnwire import testing
from turnwire.dialects import Gemini

START = tw.TurnStarted("r", "m")


def test_frames():
    counts = tw.Usage(10, 4, 14, cached_tokens=3, reasoning_tokens=1)
    wire, _ = write(
        Gemini(2),
        START,
        *whole(0, tw.Reasoning, "Hm", "S", origin="gemini"),
        tw.PartStarted(1, tw.Text("H")),
        tw.TextDelta(1, "i"),
        tw.PartEnded(1, tw.Text(complete=True)),
        *whole(2, tw.ToolCall, "c", "f", '{"a": 1}'),
        tw.TurnEnded(tw.TurnStatus.REQUIRES_ACTION, "tool_use", counts),
    )
    parts = [text("Hm", thought=True), text("", thought=True, thoughtSignature="S")]
    parts += text("H"), text("i"), call("f", args={"a": 1}, id="c")
    report = {"prompt": 10, "cachedContent": 3, "candidates": 3, "thoughts": 1, "total": 14}
    last = chunk(text(""), top=frames(usage(**report))[0][1], index=2, finishReason="STOP")
    assert frames(wire) == frames(b"".join(chunk(part, index=2) for part in parts) + last)


def test_calls_keep_their_order_whichever_ends_first():
    first, second = whole(0, tw.ToolCall, "a", "f"), whole(1, tw.ToolCall, "b", "g")
    turn, _ = read_back(Gemini(), START, first[0], *second, first[1], END_WITH_CALLS)
    assert [each.id for each in turn.tool_calls] == ["a", "b"]


GROUNDED = {
    "citationMetadata": {"citations": [{"uri": "u"}]},
    "groundingMetadata": {"groundingChunks": [{"web": {}}], "groundingSupports": [{"segment": {}}]},
    "safetyRatings": [{"category": "c"}],
}
OUT_OF_ORDER = [call("f", "S", willContinue=True), piece("$.a[1]", 1), piece("$.a[0]", 0), call()]


@pytest.mark.parametrize(
    "wire",
    [
        [
            *map(chunk, EVERY_KIND),
            finish(),
            usage(prompt=3, toolUsePrompt=1, candidates=1, total=5),
        ],
        [chunk(text("Hi"), top={"createTime": "2026-01-02T03:04:05Z"}, **GROUNDED), finish("SPII")],
        [chunk(text("Hi"), continuationToken="t"), finish("CONTINUATION")],
        [chunk(*OUT_OF_ORDER), finish()],
        [chunk(text("Hi")), finish("NOVEL")],
        [frame(None, {"promptFeedback": {"blockReason": "OTHER"}, "responseId": "r"})],
        [
            chunk(text("Hi")),
            frame(None, {"error": {"code": 499, "message": "m", "status": "GONE"}}),
        ],
    ],
)
def test_it_keeps_its_own_whether_relayed_or_stored_first(wire):
    events, turn = testing.read(Gemini(), b"".join(wire), strict=True)
    for told in (events, turn.to_events()):
        back, writer = read_back(Gemini(), *told, turn=turn)
        assert (back.to_dict(raw=True), writer.omitted) == (turn.to_dict(raw=True), [])


@pytest.mark.parametrize(
    ("reason", "word", "omitted"),
    [
        ("token_limit", "MAX_TOKENS", ["tool_calls"]),
        ("unfinished", "MALFORMED_FUNCTION_CALL", ["tool_calls", "incomplete_reason"]),
    ],
)
def test_a_call_that_was_cut_is_never_sent(reason, word, omitted):
    cut = tw.ToolCall("c", "rm", '{"path": "/"}')
    ending = tw.TurnEnded(tw.TurnStatus.INCOMPLETE, "STOP", None, tw.IncompleteReason(reason))
    turn, writer = read_back(Gemini(), START, tw.PartStarted(0, cut), tw.PartEnded(0, cut), ending)
    assert (turn.finish_reason, parts_of(turn), writer.omitted) == (word, [], omitted)


@pytest.mark.parametrize(
    ("error", "number"),
    [
        (tw.ServerError("Busy", type="overloaded_error", retryable=True), 503),
        (tw.ServerError("Slow down", code="rate_limit", retryable=True, http_status=429), 429),
        (tw.ServerError("No", code="bad", retryable=False), 400),
    ],
)
def test_another_apis_error_gets_a_number_and_keeps_its_own_words(error, number):
    back = read_back(Gemini(), tw.TurnFailed(tw.TurnStatus.FAILED, error))[0].error
    assert (back.code, back.type, back.retryable) == (error.code, error.type, error.retryable)
    assert back.raw["error"]["code"] == number


def test_counts_and_citations_that_have_no_place_are_listed():
    counts = tw.UsageUpdated(tw.Usage(3, 1, cache_write_tokens=1, reasoning_tokens=2))
    turn, writer = read_back(Gemini(), START, *whole(0, tw.Text, "Hi", ("link",)), counts, END)
    assert turn.usage == tw.Usage(3, 1, 4)
    assert writer.omitted == ["citations", "reasoning_tokens", "cache_write_tokens"]
