import json

import pytest

import turnwire as tw
from tests.dialects.anthropic_frames import (
    MESSAGE,
    START,
    TEXT,
    TOOL,
    USAGE,
    delta,
    ending,
    start,
    stop,
)
from tests.helpers import names, only, run, typed
from turnwire.dialects import Anthropic


def strictly(*frames):
    return run(Anthropic(), START, *frames, strict=True)


def test_the_message_is_assembled_block_for_block():
    redacted = {"type": "redacted_thinking", "data": "opaque"}
    events, turn = strictly(
        start(0, {"type": "thinking", "thinking": "", "signature": ""}),
        *[delta(0, "thinking", thinking="Hm"), delta(0, "signature", signature="sig"), stop(0)],
        *[start(1, redacted), stop(1), typed("ping")],
        *[
            start(2, TEXT),
            delta(2, "citations", citation={"url": "u"}),
            delta(2, "text", text="Hi"),
            stop(2),
        ],
        *[start(3, TOOL), delta(3, "input_json", partial_json='{"n": 1234}'), stop(3)],
        *[
            start(4, {"type": "compaction", "content": None}),
            delta(4, "compaction", content="Sum"),
            stop(4),
        ],
        ending("tool_use", output_tokens=9, input_tokens=8, cache_read_input_tokens=None),
    )
    content = [
        {"type": "thinking", "thinking": "Hm", "signature": "sig"},
        redacted,
        {"type": "text", "text": "Hi", "citations": [{"url": "u"}]},
        TOOL | {"input": {"n": 1234}},
        {"type": "compaction", "content": "Sum"},
    ]
    usage = USAGE | {"output_tokens": 9, "input_tokens": 8}
    assert turn.raw == MESSAGE | {
        "content": content,
        "stop_reason": "tool_use",
        "usage": usage,
        "extra": {"k": 1},
    }
    assert turn.usage == tw.Usage(111, 9, 120, cached_tokens=100, cache_write_tokens=3)
    assert (turn.status, turn.parts[1].signature) == ("requires_action", "opaque")
    assert only(events, tw.PartStarted)[2].part.raw == TEXT  # An earlier event stays as it was.
    assert "sig" not in repr(turn.parts[0])


@pytest.mark.parametrize(
    ("reason", "status"),
    [
        ("end_turn", "completed"),
        ("stop_sequence", "completed"),
        ("pause_turn", "incomplete"),
        ("novel", "incomplete"),
    ],
)
def test_only_three_stop_reasons_are_normal(reason, status):
    _, turn = strictly(ending(reason))
    assert (turn.status, turn.finish_reason) == (status, reason)


def test_a_cut_call_is_not_half_parsed():
    _, turn = strictly(
        start(0, TOOL),
        delta(0, "input_json", partial_json='{"n": 12'),
        stop(0),
        ending("max_tokens"),
    )
    assert (turn.tool_calls, turn.raw["content"]) == ([], [TOOL])
    with pytest.raises(ValueError, match="not complete"):
        _ = turn.parts[0].input


@pytest.mark.parametrize(
    ("after", "complete"),
    [
        (ending("tool_use"), True),
        (ending("max_tokens"), False),
        (start(1, TEXT), True),
        (b"", False),
    ],
)
def test_a_call_with_no_arguments_is_complete_only_once_no_limit_can_have_cut_it(after, complete):
    assert strictly(start(0, TOOL), stop(0), after)[1].parts[0].complete is complete


def test_content_can_come_whole():
    whole = TOOL | {"input": {"n": 1}}
    opening = typed(
        "message_start", message=MESSAGE | {"content": [whole], "stop_reason": "tool_use"}
    )
    _, turn = run(
        Anthropic(),
        opening,
        start(1, TEXT | {"text": "Hi"}),
        start(2, whole),
        typed("message_stop"),
        strict=True,
    )
    assert ([call.input for call in turn.tool_calls], turn.text) == ([{"n": 1}] * 2, "Hi")


def test_a_result_updates_its_server_call_and_stays_a_block():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    mcp = {"type": "mcp_tool_use", "id": "m", "name": "ask", "server_name": "wiki", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"url": "u"}]}
    failed = {"type": "mcp_tool_result", "tool_use_id": "m", "content": {"error_code": "busy"}}
    _, turn = strictly(
        *[start(0, search), delta(0, "input_json", partial_json='{"query": "q"}'), stop(0)],
        *[start(1, found), stop(1), start(2, mcp), stop(2), start(3, failed), stop(3), ending()],
    )
    assert [
        (c.kind, c.status, c.query, c.results_count, c.error, c.server_label)
        for c in turn.server_calls
    ] == [
        ("web_search", "completed", "q", 1, None, None),
        ("mcp", "failed", None, None, "busy", "wiki"),
    ]
    assert turn.raw["content"] == [search | {"input": {"query": "q"}}, found, mcp, failed]
    assert turn.status == "completed"


def test_an_incomplete_block_is_retracted_and_a_fallback_may_reuse_its_index():
    fallback = {"type": "fallback", "to": {"model": "next"}}
    events, turn = strictly(
        start(0, TOOL), stop(0, incomplete=True), start(0, fallback), stop(0), ending()
    )
    assert only(events, tw.Retracted) == [tw.Retracted((0,), "", "incomplete")]
    assert (turn.model, turn.raw["model"], turn.raw["content"]) == ("next", "next", [fallback])


def test_an_error_keeps_the_text_so_far():
    error = typed("error", error={"type": "overloaded_error", "message": "Busy"}, request_id="req")
    _, turn = strictly(start(0, TEXT), delta(0, "text", text="Hi"), error)
    assert (turn.error.type, turn.request_id) == ("overloaded_error", "req")
    assert turn.raw["content"] == [TEXT | {"text": "Hi"}]


def test_unknown_deltas_are_passed_on():
    events, _ = strictly(
        start(0, {"type": "novel"}), delta(0, "text", text="x"), delta(0, "novel"), ending()
    )
    assert names(events).count("Unknown") == 2


@pytest.mark.parametrize(
    "frames",
    [
        [START, start(0, TEXT), delta(0, "text", text="Hi"), ending()],
        [start(0, TEXT), start(0, TEXT), delta(0, "text", text="Hi"), ending()],
        [delta(0, "text", text="Hi"), ending()],
        [stop(4), start(0, TEXT | {"text": "Hi"}), ending()],
        [
            start(0, TEXT | {"text": "Hi"}),
            stop(0),
            typed("message_delta", delta={"stop_reason": "end_turn"}),
        ],
    ],
)
def test_harmless_departures_are_survived(frames):
    _, turn = run(Anthropic(), START, *frames)
    assert (turn.status, names(turn.parts), turn.text, len(turn.deviations)) == (
        "completed",
        ["Text"],
        "Hi",
        1,
    )


@pytest.mark.parametrize(
    "frames",
    [
        [delta(0, "input_json", partial_json="{}")],
        [start(0, TOOL), delta(0, "text", text="x")],
    ],
)
def test_what_would_corrupt_the_answer_is_fatal(frames):
    assert type(run(Anthropic(), START, *frames, ending())[1].error) is tw.MalformedStream


def test_a_call_that_starts_again_midway_is_one_call():
    halves = [delta(0, "input_json", partial_json=half) for half in ("[1", "]")]
    _, turn = run(
        Anthropic(), START, start(0, TOOL), halves[0], start(0, TOOL), halves[1], ending()
    )
    assert [call.input for call in turn.tool_calls] == [[1]]


def test_a_message_that_starts_over_replaces_its_blocks():
    _, turn = run(
        Anthropic(),
        START,
        start(0, TEXT | {"text": "H"}),
        START,
        start(0, TEXT | {"text": "Hi"}),
        ending(),
    )
    assert turn.text == "Hi"


def test_misplaced_or_untyped_text_is_kept():
    untyped = typed("content_block_delta", index=0, delta={"text": "Hi"})
    frames = [
        start(0, TEXT),
        delta(0, "input_json", partial_json=""),
        untyped,
        delta(0, "thinking", thinking="Hm"),
    ]
    _, turn = run(Anthropic(), START, *frames, ending())
    assert (turn.status, turn.text, turn.reasoning) == ("completed", "Hi", "Hm")


def test_a_stop_reason_ends_the_input_only_once_every_block_has_stopped():
    reason = typed("message_delta", delta={"stop_reason": "end_turn"})
    for frames in (
        [start(0, TEXT), reason],
        [reason, start(0, TEXT), stop(0)],
        [reason, b"event: m"],
    ):
        assert type(run(Anthropic(), START, *frames)[1].error) is tw.TruncatedStream


def test_message_stop_can_carry_usage_and_other_fields():
    reason = typed("message_delta", delta={"stop_reason": "end_turn"})
    _, turn = strictly(reason, typed("message_stop", usage={"output_tokens": 8}, metrics={"ms": 5}))
    assert (turn.usage.output_tokens, turn.raw["metrics"]) == (8, {"ms": 5})


def test_a_block_stopped_as_incomplete_stays_in_raw_until_another_starts():
    text = [start(0, TEXT), delta(0, "text", text="Hal"), stop(0, incomplete=True)]
    call = [start(0, TOOL), delta(0, "input_json", partial_json="{"), stop(0, incomplete=True)]
    left = [strictly(*frames, ending("max_tokens"))[1].raw for frames in (text, call)]
    assert [raw["incomplete_content"] for raw in left] == [
        [{"type": "incomplete_text", "text": "Hal"}],
        [{"type": "incomplete_tool_use", "name": "pay", "tool_use_id": "t", "partial_json": "{"}],
    ]
    assert strictly(*text, start(0, TEXT), ending())[1].raw["incomplete_content"] == []


def test_zeros_in_a_late_report_erase_no_input():
    _, turn = strictly(ending(output_tokens=9, **dict.fromkeys(USAGE, 0)))
    assert (turn.usage, turn.raw["usage"]) == (
        tw.Usage(110, 9, 119, 100, 3),
        USAGE | {"output_tokens": 9},
    )


def test_compaction_is_extra_usage_and_a_repeated_report_counts_once():
    compaction = {"type": "compaction", "input_tokens": 100, "output_tokens": 5}
    iterations = [
        compaction,
        {"type": "message", "input_tokens": 7, "output_tokens": 9},
        compaction | {"cache_read_input_tokens": 5000},
    ]
    usage = USAGE | {"output_tokens": 9, "iterations": iterations}
    streamed = strictly(typed("message_delta", usage=usage), ending(**usage))[1]
    answer = json.dumps(MESSAGE | {"stop_reason": "end_turn", "usage": usage}).encode()
    for turn in (streamed, run(Anthropic(), answer)[1]):
        assert turn.usage == tw.Usage(110, 9, 119, 100, 3)
        assert turn.extra_usage == tw.Usage(5200, 10, 5210, cached_tokens=5000)


@pytest.mark.parametrize("iterations", [None, [], [{"type": "message", "input_tokens": 7}], "?"])
def test_without_compaction_there_is_no_extra_usage(iterations):
    assert strictly(ending(iterations=iterations))[1].extra_usage is None


def test_a_spend_cap_is_not_retryable_though_it_comes_as_a_rate_limit():
    details = {"error_code": "enforced_spend_limit_reached"}
    error = {"type": "rate_limit_error", "message": "Cap", "details": details}
    assert strictly(typed("error", error=error))[1].error.retryable is False


def test_a_call_that_came_whole_keeps_its_input_when_its_index_is_used_again():
    whole = start(0, TOOL | {"input": {"n": 1}})
    _, turn = strictly(whole, start(0, TEXT), stop(0), ending("tool_use"))
    assert [call.input for call in turn.tool_calls] == [{"n": 1}]
