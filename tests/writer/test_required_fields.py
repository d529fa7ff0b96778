"""Strict clients reject a frame that lacks a field, or has a word outside their list."""

import pytest

import turnwire as tw
from tests.dialects import chat_frames as chat
from tests.dialects import responses_frames as responses
from tests.helpers import DIALECTS, DONE
from tests.upstreams import UPSTREAMS
from tests.writer import reference_shapes
from tests.writer.scripts import (
    END,
    START,
    event_names,
    frames,
    payloads,
    read_back,
    relayed,
    whole,
    write,
)
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses


@pytest.mark.parametrize("target", reference_shapes.SHAPES)
@pytest.mark.parametrize("name", UPSTREAMS)
def test_each_frame_has_the_keys_and_types_of_its_reference(name, target):
    upstream = UPSTREAMS[name]
    for count in range(len(upstream.frames) + 1):
        wire, _ = relayed(DIALECTS[upstream.dialect], upstream.frames[:count], DIALECTS[target])
        assert reference_shapes.misfits(target, wire) == []


def usage_written(dialect, usage):
    wire, _ = write(dialect, START, tw.TurnEnded(tw.TurnStatus.COMPLETED, usage=usage))
    holders = [payload.get("response", payload) for payload in payloads(wire)]
    return [holder["usage"] for holder in holders if holder.get("usage")][-1]


@pytest.mark.parametrize(
    ("dialect", "counts"),
    [
        (Anthropic(), {"input_tokens": 0, "output_tokens": 2}),
        (OpenAIChat(), {"prompt_tokens": 0, "completion_tokens": 2, "total_tokens": 2}),
        (Nodexa(), {"input_tokens": 0, "output_tokens": 2, "total_tokens": 2}),
        (
            OpenAIResponses(),
            {"input_tokens": 0, "output_tokens": 2, "total_tokens": 2}
            | {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
            | {"output_tokens_details": {"reasoning_tokens": 0}},
        ),
        (
            NiuCore(),
            {"prompt_tokens": 0, "completion_tokens": 2, "total_tokens": 2, "reasoning_tokens": 0}
            | {"provider": "", "model": "m"},
        ),
    ],
)
def test_a_required_count_that_is_unknown_is_0(dialect, counts):
    assert usage_written(dialect, tw.Usage(output_tokens=2)) == counts


def test_anthropic_has_counts_even_if_the_upstream_never_gives_any():
    wire, _ = relayed(OpenAIChat(), UPSTREAMS["openai_chat/no-usage"].frames, Anthropic())
    start, *_, delta, _ = payloads(wire)
    assert start["message"]["usage"] == delta["usage"] == {"input_tokens": 0, "output_tokens": 0}


def test_the_usage_of_chat_rides_on_the_chunk_with_the_finish_reason():
    wire, _ = relayed(OpenAIChat(), UPSTREAMS["openai_chat/calls"].frames, OpenAIChat())
    *earlier, last = payloads(wire)
    assert all(len(chunk["choices"]) == 1 and "usage" not in chunk for chunk in earlier)
    assert last["choices"][0]["finish_reason"] == "tool_calls"
    assert last["usage"] == {"prompt_tokens": 12, "completion_tokens": 5, "total_tokens": 17}


def test_niucore_gives_another_apis_turn_the_same_number_at_its_start_and_its_end():
    start, *_, end = payloads(write(NiuCore(), tw.TurnStarted("chatcmpl-1"), END)[0])
    assert 0 <= start["message_id"] == end["id"] < 2**53  # JavaScript's integers end there.
    assert start["chat_id"] == end["chat_id"]


def test_responses_has_no_event_for_a_cancellation():
    wire, _ = write(OpenAIResponses(), START, tw.TurnEnded(tw.TurnStatus.CANCELLED))
    assert event_names(wire) == ["created", "in_progress", "incomplete"]
    assert tw.parse(wire, OpenAIResponses(), strict=True).status == "cancelled"


def items_of(wire, step):
    events = [payload for name, payload in frames(wire) if name == f"response.output_item.{step}"]
    return [(event["output_index"], event["item"]) for event in events]


def test_a_program_output_is_never_in_progress():
    item = {"type": "program_output", "id": "o", "call_id": "c", "status": "completed"}
    upstream = [responses.CREATED, responses.done(item, 0), responses.completed(item)]
    wire, _ = relayed(OpenAIResponses(), upstream, OpenAIResponses())
    assert items_of(wire, "added") == items_of(wire, "done") == [(0, item)]


def test_items_are_done_in_the_order_of_their_indexes():
    upstream = [chat.chunk(reasoning_content="Hm."), chat.piece(0, "a", "f", "{}")]
    upstream += chat.chunk(content="One moment."), chat.finish("tool_calls"), DONE
    wire, _ = relayed(OpenAIChat(), upstream, OpenAIResponses())
    done = [(index, item["type"]) for index, item in items_of(wire, "done")]
    assert done == [(0, "reasoning"), (1, "function_call"), (2, "message")]


@pytest.mark.parametrize(
    ("first", "last"),
    [
        (responses.message("Hi", id="msg_1"), responses.message("Hi", id="msg_2")),
        (responses.call("c", "{}", id="fc_1"), responses.call("c", "{}", id="fc_2")),
        (
            {"type": "tool_search_call", "id": "ts", "call_id": "first", "execution": "client"},
            {"type": "tool_search_call", "id": "ts", "call_id": "last", "execution": "client"},
        ),
    ],
)
def test_an_items_ids_do_not_change_between_added_and_done(first, last):
    upstream = [responses.CREATED, responses.added(first, 0), responses.done(last, 0)]
    wire, _ = relayed(OpenAIResponses(), [*upstream, responses.completed(last)], OpenAIResponses())
    [(_, added)], [(_, done)] = items_of(wire, "added"), items_of(wire, "done")
    assert added["id"] == done["id"]
    assert added.get("call_id") == done.get("call_id") == last.get("call_id")


@pytest.mark.parametrize("target", ["niucore", "nodexa", "anthropic", "gemini"])
def test_a_refusal_is_text_where_it_has_no_field(target):
    wire, writer = relayed(OpenAIChat(), UPSTREAMS["openai_chat/refusal"].frames, DIALECTS[target])
    assert (tw.parse(wire, DIALECTS[target]).text, writer.omitted) == ("I cannot.", ["refusal"])


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=repr)
def test_an_answer_of_which_nothing_is_left_is_refused(dialect):
    image = whole(1, tw.OpaquePart, "image", raw={"data": "AAAA"}, origin="elsewhere")
    for kind, text, is_refused in [
        (tw.Reasoning, "Drawing.", True),
        (tw.Text, "\n", True),
        (tw.Text, "Here it is.", False),
    ]:
        turn, writer = read_back(dialect, START, *whole(0, kind, text), *image, END)
        assert turn.status == ("failed" if is_refused else "completed")
        assert not is_refused or writer.error.message.endswith("any part of this answer")
    assert tw.parse(write(dialect, START, END)[0], dialect).status == "completed"
