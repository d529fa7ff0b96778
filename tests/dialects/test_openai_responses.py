import pytest

import turnwire as tw
from tests.helpers import frame, names, only, run, typed
from turnwire.dialects import OpenAIResponses

from .responses_frames import (
    CREATED,
    added,
    arguments,
    completed,
    done,
    event,
    message,
    reasoning,
    text,
    thought,
)  # fmt: skip

AT = {"item_id": "m", "output_index": 0, "content_index": 0}


def strictly(*frames):
    return run(OpenAIResponses(), CREATED, *frames, strict=True)


def test_a_message_reports_its_citations_and_phase_when_it_ends():
    part = {"type": "output_text", "text": "Hi", "annotations": [{"url": "u"}]}
    item = {"type": "message", "id": "m", "phase": "final_answer", "content": [part]}
    events, turn = strictly(
        event("in_progress", response={}),
        added(message(id="m"), 0),
        event("content_part.added", part=part | {"text": "", "annotations": []}, **AT),
        text("Hi", **AT),
        event("output_text.annotation.added", annotation={"url": "u"}, **AT),
        event("output_text.done", text="Hi", **AT),
        event("content_part.done", part=part, **AT),
        done(item, 0),
        completed(item, conversation={"id": "conv"}, metadata={"k": "v"}),
    )
    assert names(events) == ["TurnStarted", "PartStarted", "TextDelta", "PartEnded", "TurnEnded"]
    assert events[3].part == tw.Text("Hi", ({"url": "u"},), "final_answer", complete=True)
    assert (turn.conversation_id, turn.metadata) == ("conv", {"k": "v"})


def test_late_citations_are_reported_without_restating_them_endlessly():
    late = [event("output_text.annotation.added", annotation={"n": n}, **AT) for n in range(100)]
    events, turn = strictly(done(message("Hi", id="m"), 0), *late, completed())
    updates = only(events, tw.PartUpdated)
    assert [len(update.part.citations) for update in updates] == [*range(1, 33), 100]
    assert len(turn.parts[0].citations) == 100


def test_refusals_are_not_text():
    refusal = {"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "No."}]}
    streamed = [
        event("content_part.added", part={"type": "refusal", "refusal": ""}, **AT),
        event("refusal.delta", delta="N", **AT),
        event("refusal.done", refusal="No.", **AT),
    ]
    for frames in (streamed, [*streamed, done(refusal, 0)], [done(refusal, 0)], []):
        _, turn = strictly(*frames, completed(refusal))
        assert (turn.parts, turn.text) == ([tw.Refusal("No.", complete=True)], "")


def test_each_summary_is_a_part_with_its_items_final_signature():
    place = {"item_id": "r", "output_index": 0}
    final = reasoning("One", "Two", id="r", encrypted_content="final")
    _, turn = strictly(
        added(reasoning(id="r"), 0),
        thought("One", summary_index=0, **place),
        event("reasoning_summary_text.done", text="One", **place),
        thought("Two", summary_index=1, **place),
        done(final | {"encrypted_content": "early"}, 0),
        completed(final),
    )
    parts = [tw.Reasoning(text, "final", complete=True) for text in ("One", "Two")]
    assert turn.parts == strictly(completed(final))[1].parts == parts
    assert turn.raw["output"] == [turn.parts[0].raw] == [final]


def test_reasoning_text_may_come_before_its_summary():
    item = reasoning("B", content=[{"type": "reasoning_text", "text": "A"}])
    events, turn = strictly(event("reasoning_text.delta", delta="A"), done(item), completed())
    assert (turn.reasoning, only(events, tw.Retracted)) == ("AB", [])


def test_unannounced_items_at_different_indexes_stay_apart():
    _, turn = strictly(
        text("A", output_index=1), text("B", output_index=2), text("a", output_index=1), completed()
    )
    assert [part.text for part in turn.parts] == ["Aa", "B"]


def test_a_resumed_stream_needs_no_created_and_gets_its_whole_text():
    _, turn = run(
        OpenAIResponses(),
        text("end", **AT),
        done(message("The end", id="m"), 0),
        completed(),
        strict=True,
    )
    assert (turn.text, turn.id) == ("The end", "resp_1")


def test_correcting_an_earlier_message_keeps_the_order_of_the_text():
    _, turn = strictly(
        text("x", output_index=0), text("B", output_index=1), done(message("A"), 0), completed()
    )
    assert turn.text == "AB"


@pytest.mark.parametrize(
    ("second", "answer"), [(message("A"), "A"), (message("B"), "AB"), (message("B", id="m"), "A")]
)
def test_a_second_done_message_at_one_index_is_new_only_if_nothing_marks_it_as_a_repeat(
    second, answer
):
    assert strictly(done(message("A"), 0), done(second, 0), completed())[1].text == answer


def test_text_after_its_message_ended_is_kept():
    _, turn = run(OpenAIResponses(), done(message("A", id="m"), 0), text("B", **AT), completed())
    assert (turn.text, len(turn.deviations)) == ("AB", 1)


@pytest.mark.parametrize(
    "ending",
    [
        typed("error", code="busy", message="Later"),
        typed("error", error={"code": "busy", "message": "Later"}) + event("failed", response={}),
        event("failed", response={"error": {"code": "busy", "message": "Later"}}),
        completed(status="failed", error={"code": "busy", "message": "Later"}),
        frame(None, {"error": {"code": "busy", "message": "Later"}}),
    ],
)
def test_each_form_of_error_is_one_failure(ending):
    _, turn = strictly(text("So"), ending)
    assert (turn.status, turn.error.code, turn.error.message, turn.text) == (
        "failed",
        "busy",
        "Later",
        "So",
    )


def test_a_cut_stream_assembles_its_raw_response():
    opening = {"id": "r", "model": "m", "created_at": 5, "instructions": "long", "novel": 1}
    refusal = event("refusal.delta", delta="No", **AT)
    mcp = event("mcp_call_arguments.delta", delta="[", item_id="t")
    frames = [
        event("created", response=opening),
        thought("Hm"),
        text("Hi", **AT),
        refusal,
        mcp,
        arguments("{"),
    ]
    _, turn = run(OpenAIResponses(), *frames)
    content = [
        {"type": "output_text", "text": "Hi", "annotations": []},
        {"type": "refusal", "refusal": "No"},
    ]
    assert turn.raw == {
        "id": "r",
        "object": "response",
        "status": "in_progress",
        "model": "m",
        "created_at": 5,
        "novel": 1,
        "instructions": "long",
        "output": [
            reasoning("Hm"),
            {"type": "message", "id": "m", "role": "assistant", "content": content},
            {"type": "mcp_call", "id": "t", "arguments": "["},
            {"type": "function_call", "arguments": "{"},
        ],
    }


def test_what_has_no_class_is_passed_on():
    events, turn = run(
        OpenAIResponses(),
        event("content_part.added", part={"type": "audio"}),
        added({"id": "no type"}),
        *[
            added({"type": "chart", "id": "c"}),
            done({"type": "chart", "id": "c", "n": 2}),
            completed(),
        ],
    )
    assert len(only(events, tw.Unknown)) == 2
    assert turn.parts == [
        tw.OpaquePart("chart", raw={"type": "chart", "id": "c", "n": 2}, complete=True)
    ]


def test_endless_empty_items_are_refused():
    _, turn = run(OpenAIResponses(), added(message()) * 9, limits=tw.Limits(max_parts=3))
    assert "max_parts" in turn.error.message


def test_content_may_be_a_plain_string():
    assert strictly(done({"type": "message", "content": "Hi"}), completed())[1].text == "Hi"


@pytest.mark.parametrize(
    "frames",
    [
        [
            added(message(id="m"), 0),
            text("a", **AT),
            added(message(id="m"), 0),
            text("b", **AT),
            done(message("ab", id="m"), 0),
        ],
        [text("ab", content_index=1), event("output_text.done", text="ab", content_index=0)],
        [text("a", content_index=0), text("b", content_index=1), done(message("ab"))],
        [done(message("ab", id="old"), 0), event("output_text.done", text="ab", **AT)],
    ],
)
def test_text_that_a_gateway_repeats_is_not_doubled(frames):
    assert strictly(*frames, completed())[1].text == "ab"


def test_reasoning_that_comes_only_whole_is_kept_once():
    _, turn = strictly(
        thought("O"),
        event("reasoning_summary_text.done", text="One"),
        event("reasoning_summary_part.done", part={"text": "One"}),
        event("content_part.done", part={"type": "reasoning_text", "text": "Two"}),
        completed(),
    )
    assert turn.reasoning == "OneTwo"
    twice = reasoning("One", content=[{"text": "One"}])
    assert strictly(thought("One"), done(twice), completed(twice))[1].reasoning == "One"


def test_queued_may_come_before_created():
    _, turn = run(
        OpenAIResponses(), event("queued", response={}), CREATED, completed(), strict=True
    )
    assert turn.status == "completed"


def test_an_item_that_turns_out_to_be_hosted_keeps_its_latest_form():
    item = {"type": "tool_search_call", "id": "t", "arguments": {}}
    _, turn = strictly(added(item), done(item | {"execution": "server"}), completed())
    assert (turn.parts[0].raw["execution"], turn.status) == ("server", "completed")


@pytest.mark.parametrize("status", ["completed", "incomplete", "failed"])
def test_done_is_read_by_its_status_and_keepalive_is_a_heartbeat(status):
    events, turn = strictly(typed("keepalive"), event("done", response={"status": status}))
    assert (turn.status, names(events)[1]) == (status, "Heartbeat")


def test_a_searchs_query_can_be_in_a_list():
    search = {"type": "web_search_call", "id": "s", "action": {"queries": ["tides", "moon"]}}
    assert strictly(done(search), completed())[1].server_calls[0].query == "tides"


def test_a_message_added_again_and_again_restates_nothing():
    frames = [
        added(message(id="m", phase=str(n))) + text("a", item_id="m", content_index=n)
        for n in range(50)
    ]
    events, turn = strictly(*frames, completed())
    assert (turn.text, len(only(events, tw.PartUpdated)) < 3) == ("a" * 50, True)


def test_the_final_output_wins_over_a_late_text():
    item, late = message("right", id="m"), event("output_text.done", text="wrong", item_id="m")
    frames = [CREATED, text("right", item_id="m"), done(item), late, completed(item)]
    assert run(OpenAIResponses(), *frames)[1].text == "right"


def test_a_summary_is_not_doubled_by_a_done_event_with_another_index():
    whole = event("reasoning_summary_text.done", text="One", summary_index=1)
    assert strictly(thought("One", summary_index=0), whole, completed())[1].reasoning == "One"


def test_summaries_that_share_an_index_are_each_shown_once():
    def whole(text):
        return event("reasoning_summary_text.done", text=text, summary_index=0)

    frames = [thought("One"), whole("One"), thought("Tw"), whole("Two")]
    assert strictly(*frames, done(reasoning("One", "Two")), completed())[1].reasoning == "OneTwo"


def test_only_the_last_summary_of_an_item_can_be_corrected():
    streamed = [thought("One", summary_index=0), thought("Two", summary_index=1)]
    assert strictly(*streamed, done(reasoning("One", "2")), completed())[1].reasoning == "One2"
    _, turn = run(OpenAIResponses(), CREATED, *streamed, done(reasoning("1", "2")), completed())
    assert turn.reasoning == "OneTwo"
    assert turn.deviations == ["a later payload differs from the ended Reasoning"]


def test_a_message_can_have_more_pieces_than_were_streamed():
    _, turn = strictly(text("A", **AT), done(message("AB", "", "C", id="m"), 0), completed())
    assert [part.text for part in turn.parts] == ["AB", "C"]


def test_an_image_that_the_final_output_repeats_is_held_once():
    image = {"type": "image_generation_call", "id": "i", "result": "AAAA" * 100}
    _, turn = strictly(done(image), completed(image))
    assert turn.raw["output"][0]["result"] is turn.server_calls[0].output
