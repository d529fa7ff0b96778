import json

import pytest

import turnwire as tw
from tests.dialects.chat_frames import chunk, finish, message_of, piece, whole
from tests.helpers import DONE, frame, names, only, run
from turnwire.dialects import OpenAIChat


def test_one_chunk_can_hold_everything():
    call = {"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": 2,
        "prompt_tokens_details": {"cached_tokens": 4},
    }
    everything = chunk(
        {"finish_reason": "stop"},
        {"usage": usage, "obfuscation": "x", "provider": "P"},
        role="assistant", content="Hi", reasoning_content="Hm", tool_calls=[call],
    )  # fmt: skip
    _, turn = run(OpenAIChat(), everything, DONE, DONE, strict=True)
    assert names(turn.parts) == ["Reasoning", "Text", "ToolCall"]
    assert (turn.status, turn.provider, turn.usage) == (
        "requires_action",
        "P",
        tw.Usage(9, 2, 11, 4),
    )
    native = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    said = {"role": "assistant", "content": "Hi", "reasoning_content": "Hm", "tool_calls": [native]}
    assert turn.raw == {
        "id": "cc",
        "model": "m",
        "created": 60,
        "object": "chat.completion",
        "provider": "P",
        "choices": [{"index": 0, "message": said, "finish_reason": "stop"}],
        "usage": usage,
    }


@pytest.mark.parametrize(
    ("frames", "status", "deviations"),
    [
        ([finish()], "completed", 0),
        ([DONE], "incomplete", 1),
        ([], "interrupted", 0),
        ([finish(), b'data: {"usage": {"pro'], "interrupted", 0),
        ([finish(), b": bye"], "completed", 0),
        ([finish(3), DONE], "incomplete", 1),
        ([finish("eos"), DONE], "completed", 0),
        ([finish("length"), finish("stop"), DONE], "incomplete", 0),
        ([finish("content_filter"), DONE], "incomplete", 0),
        ([finish("guardrail_intervened"), DONE], "incomplete", 0),
        ([frame("error", {"type": "overloaded_error"}), DONE], "failed", 0),
        ([frame(None, {"choices": [], "x_groq": {"error": "over_capacity"}}), DONE], "failed", 0),
        ([frame(None, {"code": 500, "message": "Busy"}), DONE], "failed", 0),
        (
            [frame(None, "null"), chunk({"delta": []}), chunk(tool_calls={}), finish()],
            "completed",
            2,
        ),
        ([finish("abort"), DONE], "cancelled", 0),
        ([finish("error"), DONE], "failed", 0),
        ([finish(), frame(None, {"error": {"code": 429}}), DONE], "failed", 0),
        ([chunk(top={"error": "Busy"})], "failed", 0),
        ([chunk({"error": {"message": "Busy"}})], "failed", 0),
        ([frame("error", "Busy")], "failed", 0),
        ([frame(None, {"object": "error", "message": "Busy"})], "failed", 0),
        ([frame(None, "upstream broke"), DONE], "interrupted", 0),
    ],
)
def test_endings(frames, status, deviations):
    _, turn = run(OpenAIChat(), chunk(content="Hi"), *frames)
    assert (turn.status, len(turn.deviations), turn.text) == (status, deviations, "Hi")


@pytest.mark.parametrize("word", ["eos", "EOS_TOKEN", "end_turn", "Stop_Sequence", "COMPLETE"])
def test_the_known_words_for_a_normal_stop(word):
    assert whole(chunk(content="Hi"), reason=word).status == "completed"
    assert len(whole(piece(0, "a", "f", "{}"), reason=word).tool_calls) == 1


@pytest.mark.parametrize("word", ["interrupted", "unknown", "stopped_by_admin", "incomplete", 3])
def test_any_other_reason_is_incomplete_and_its_calls_do_not_run(word):
    call = {"index": 0, "id": "a", "function": {"name": "pay", "arguments": "{}"}}
    usage = {"usage": {"prompt_tokens": 1}}
    last = chunk({"finish_reason": word}, usage, tool_calls=[call])
    answer = {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": word}]} | usage
    for body in (last, last + DONE, last + finish() + DONE, json.dumps(answer).encode()):
        _, turn = run(OpenAIChat(), body)
        assert (turn.status, turn.incomplete_reason) == ("incomplete", "other")
        assert (turn.finish_reason, turn.tool_calls) == (str(word), [])


def test_a_known_cause_replaces_an_unknown_reason():
    assert whole(finish("interrupted"), reason="length").incomplete_reason == "token_limit"


def test_null_as_a_string_is_no_reason():
    said = chunk({"finish_reason": "null"}, content="Hi")
    assert whole(said).status == "completed"
    assert run(OpenAIChat(), said)[1].status == "interrupted"


def test_a_promise_of_calls_that_never_came_is_unfinished_in_any_case():
    assert whole(chunk(content="Hi"), reason="TOOL_CALLS").incomplete_reason == "unfinished"


def test_done_alone_is_a_truncation():
    assert type(run(OpenAIChat(), DONE)[1].error) is tw.TruncatedStream


def test_blank_and_null_never_overwrite_and_the_first_id_stays():
    events, turn = run(
        OpenAIChat(),
        frame(None, {"id": "", "model": "", "choices": [], "prompt_filter_results": [1]}),
        chunk(
            top={"object": "odd", "x_groq": {"id": "g"}}, content="Hi", role=None, tool_calls=None
        ),
        finish(),
        frame(None, {"id": "other", "model": None, "x_groq": {"usage": {"completion_tokens": 1}}}),
        strict=True,
    )
    assert (events[0], turn.id, turn.usage) == (tw.TurnStarted("cc", "m"), "cc", tw.Usage(None, 1))
    assert (turn.raw["prompt_filter_results"], list(turn.raw["x_groq"])) == ([1], ["id", "usage"])


def test_one_choice_is_followed():
    frames = [
        chunk(content="A"),
        chunk({"index": 1, "finish_reason": "stop"}, content="B"),
        frame(None, {}),
        DONE,
    ]
    events, turn = run(OpenAIChat(choice=1), *frames)
    assert (turn.text, len(only(events, tw.Unknown))) == ("B", 2)
    assert repr(OpenAIChat(1)) == "OpenAIChat(choice=1)"
    with pytest.raises(ValueError, match="choice"):
        OpenAIChat(-1)


def test_a_name_in_pieces_is_joined_up_to_a_bound():
    assert whole(piece(0, "a", "get_"), piece(0, name="time")).tool_calls[0].name == "get_time"
    assert "name is longer" in whole(piece(0, "a", "f"), piece(0, name="x" * 4096)).error.message


def test_whole_but_invalid_json_is_complete_and_raises_on_input():
    [call] = whole(piece(0, "a", "f", "{'n': 1}")).tool_calls
    with pytest.raises(ValueError, match="double quotes"):
        _ = call.input


def test_reasoning_is_read_once_and_its_details_are_folded():
    def detail(**fields):
        return [{"type": "reasoning.text", "index": 0, "format": "v1", **fields}]

    encrypted = {"type": "reasoning.encrypted", "index": 0, "data": "d"}
    turn = whole(
        chunk(reasoning="ha", reasoning_content="ha", reasoning_details=detail(text="ha")),
        chunk(reasoning="ha", reasoning_details=detail(text="ha", signature="")),
        chunk(reasoning_details=[*detail(signature="s"), encrypted, encrypted]),
    )
    assert turn.parts == [tw.Reasoning("haha", "s", complete=True)]
    assert message_of(turn)["reasoning_details"] == [
        *detail(text="haha", signature="s"),
        encrypted,
        encrypted,
    ]
    assert whole(chunk(reasoning_details=detail(text="only"))).reasoning == "only"


def test_content_can_be_a_list_of_typed_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "H"}], "closed": True}
    image = {"type": "image_url", "image_url": "u"}
    turn = whole(
        chunk(content=[thinking, {"type": "thinking", "thinking": "m"}]),
        chunk(content=[{"type": "text", "text": "A"}, image, {"type": "refusal", "refusal": "No"}]),
        chunk(content="B", refusal="."),
    )
    assert (turn.reasoning, turn.text, turn.refusal) == ("Hm", "AB", "No.")
    assert message_of(turn)["content"] == [
        thinking | {"thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "AB"},
        image,
    ]


def test_logprobs_audio_annotations_and_vendor_fields_are_assembled():
    def spoken(n):
        fields = {"audio": {"id": "au", "data": "AA"}, "annotations": [{"n": n}], "mode": "same"}
        return chunk({"logprobs": {"content": [n]}}, content="x", notes=f"<{n}>", **fields)

    turn = whole(*map(spoken, range(4)))
    said = message_of(turn)
    assert turn.raw["choices"][0]["logprobs"] == {"content": [0, 1, 2, 3]}
    assert (said["audio"], said["mode"], said["notes"]) == (
        {"id": "au", "data": "AAAAAA=="},
        "same",
        "<0><1><2><3>",
    )
    assert turn.parts[1] == tw.OpaquePart("audio", complete=True, raw=said["audio"])
    assert turn.parts[0].citations == tuple({"n": n} for n in range(4))


@pytest.mark.parametrize("choice", [{"message": {"content": "Hi"}}, {"text": "Hi"}])
def test_a_whole_message_or_bare_text_in_place_of_deltas_is_read(choice):
    assert whole(frame(None, {"choices": [choice]})).text == "Hi"


def test_a_whole_message_after_the_deltas_is_not_repeated():
    assert (
        whole(chunk(content="Hi"), frame(None, {"choices": [{"message": {"content": "Hi"}}]})).text
        == "Hi"
    )


@pytest.mark.parametrize(
    "bad",
    [
        chunk(content=True),
        chunk(audio={"data": "A"}),
        chunk(reasoning_content=[1]),
        chunk({"delta": "x"}),
        chunk(tool_calls=[5]),
    ],
)
def test_what_would_corrupt_the_answer_is_fatal(bad):
    assert type(whole(bad).error) is tw.MalformedStream


def test_a_whole_message_beside_an_empty_delta_and_usage_in_a_choice_are_read():
    choice = {"message": {"content": "Hi"}, "usage": {"prompt_tokens": 1}}
    turn = whole(chunk(role="assistant"), chunk(choice))
    assert (turn.text, turn.usage) == ("Hi", tw.Usage(1))


def counts(prompt, completion, total, reasoning=None):
    usage = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total}
    return chunk(
        top={"usage": usage | {"completion_tokens_details": {"reasoning_tokens": reasoning}}}
    )


def test_output_includes_reasoning_where_the_total_shows_that_it_was_left_out():
    apart, within = whole(counts(9, 2, 16, 5)), whole(counts(9, 7, 16, 5))
    assert apart.usage == within.usage == tw.Usage(9, 7, 16, reasoning_tokens=5)
    assert apart.raw["usage"]["completion_tokens"] == 2


def test_a_report_with_no_input_erases_no_earlier_count():
    assert whole(counts(9, 1, 10), counts(0, 4, 4)).usage == tw.Usage(9, 4, 13)
    assert whole(counts(9, 4, 13), counts(0, 0, 0)).usage == tw.Usage(9, 4, 13)


def test_a_number_in_content_is_its_digits():
    turn = whole(chunk(content="2+2="), *[chunk(content=4)] * 3)
    assert (turn.text, len(turn.deviations)) == ("2+2=444", 1)


def thinking(text, **fields):
    return [{"type": "thinking", "thinking": text, **fields}]


@pytest.mark.parametrize(
    "frames",
    [
        [chunk(reasoning_text="ab"), chunk(reasoning_text="ab", reasoning_opaque="S")],
        [*[chunk(reasoning="ab")] * 2, chunk(thinking_blocks=thinking("abab", signature="S"))],
        [
            *[chunk(thinking_blocks=thinking("ab"))] * 2,
            chunk(thinking_blocks=thinking("abab", signature="S")),
        ],
        [chunk(reasoning_details=[{"text": "ab", "signature": "S"}]), chunk(reasoning="abab")],
        [chunk(reasoning="ab", content=thinking("ab"), reasoning_opaque="S")] * 2,
        [chunk(reasoning_opaque="S", content=[{"type": "reasoning", "summary": [{"text": "ab"}]}])]
        * 2,
    ],
)
def test_reasoning_counts_once_whichever_carriers_repeat_it(frames):
    assert whole(*frames).parts == [tw.Reasoning("abab", "S", complete=True)]


def test_thinking_blocks_are_whole_in_raw():
    redacted = {"type": "redacted_thinking", "data": "D"}
    pieces = [thinking("a"), thinking("b"), thinking("", signature="S"), [redacted], thinking("c")]
    turn = whole(*[chunk(thinking_blocks=blocks) for blocks in pieces])
    assert message_of(turn)["thinking_blocks"] == [
        *thinking("ab", signature="S"),
        redacted,
        *thinking("c"),
    ]


def test_no_number_of_fields_or_false_starts_loses_anything():
    fields = [piece(0, **{f"k{n}": 1}) + chunk(top={"t": {f"k{n}": 1}}) for n in range(150)]
    false_starts = [piece(0, "a", "f", '{"s":"}'), *[piece(0, None, "f", "{}")] * 150]
    turn = whole(*false_starts, *fields, piece(0, arguments='"}'), piece(0, None, "g", "{}"))
    assert [call.name for call in turn.tool_calls] == ["f", "g"]
    assert (len(turn.raw["t"]), turn.tool_calls[0].raw["k149"]) == (150, 1)


def test_a_deep_delta_is_read_on_a_deep_stack():
    deep = json.loads('{"k":' * 240 + '"v"' + "}" * 240)
    wire = chunk(vendor=deep) * 2 + finish() + DONE

    def read(depth):
        return read(depth - 1) if depth else tw.parse(wire, OpenAIChat()).to_dict(raw=True)

    assert read(600)["raw"]["choices"][0]["message"]["vendor"] == deep


def test_raw_has_the_half_of_a_surrogate_pair_that_ends_the_text():
    turn = whole(chunk(content="a\ud83d"))
    assert message_of(turn)["content"] == turn.text == "a\ufffd"
