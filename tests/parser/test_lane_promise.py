"""The lane needs a handler's promise, and checks it against the frame's events."""

import pytest

from tests.helpers import frame, typed
from tests.parser.lane import START, agreed, raw_delta, reader_calls
from turnwire import Reasoning, Text
from turnwire.dialects import Gemini, NiuCore, Nodexa, OpenAIResponses
from turnwire.seam import Dialect, Lane, Reader, on

SAYINGS = [frame("say", {"text": text}) for text in "abcdef"]


def dialect_that(handle, declared=Lane(text=["text"])):  # noqa: B008
    class Saying(Reader):
        @on("say")
        def say(self, payload):
            if not self.builder.started:
                self.builder.start()
            return handle(self.builder, payload.delta("text"))

    class Custom(Dialect):
        lane = declared

        def reader(self, builder):
            return Saying(builder)

    return Custom()


def honest(builder, text):
    return builder.write(Text, text)


def silent(builder, text):
    builder.write(Text, text)


def changes_the_text(builder, text):
    return builder.write(Text, text.upper())


def writes_twice(builder, text):
    builder.write(Text, "-")
    return builder.write(Text, text)


def beats_first(builder, text):
    builder.heartbeat()
    return builder.write(Text, text)


def only_beats(builder, text):
    builder.heartbeat()
    return (builder.drafts() or [builder.write(Text, text)])[0]


def names_another_part(builder, text):
    builder.write(Text, text)
    return (builder.drafts(Reasoning) or [builder.write(Reasoning, text)])[0]


@pytest.mark.parametrize(
    ("handle", "general", "text"),
    [
        (honest, 2, "abcdef"),
        (silent, 6, "abcdef"),
        (changes_the_text, 6, "ABCDEF"),
        (writes_twice, 6, "-a-b-c-d-e-f"),
        (beats_first, 6, "abcdef"),
        (only_beats, 6, "a"),
        (names_another_part, 6, "abcdef"),
    ],
)
def test_only_a_promise_that_the_events_bear_out_is_believed(handle, general, text):
    dialect = dialect_that(handle)
    assert reader_calls(dialect, SAYINGS)[0] == general
    assert agreed(dialect, *SAYINGS).turn.text == text


@pytest.mark.parametrize("lane", [None, Lane(text=[])])
def test_a_promise_is_nothing_without_a_lane_that_names_the_key(lane):
    count, turn = reader_calls(dialect_that(honest, lane), SAYINGS)
    assert (count, turn.text) == (6, "abcdef")


def test_a_key_is_not_read_as_a_pattern():
    assert reader_calls(dialect_that(honest, Lane(text=["text", "("])), SAYINGS)[0] == 2


def test_a_replacing_delta_is_not_repeated():
    frames = [raw_delta(text, b',"replace":true') for text in (b"a", b"b", b"c")]
    assert agreed(NiuCore(), START, *frames).turn.text == "c"


# Responses


def delta(text, item_id=None, index=None, stem="output_text", **more):
    return typed(f"response.{stem}.delta", item_id=item_id, output_index=index, delta=text, **more)


def item(step, item_id, index, **more):
    fields = {"type": "message", "id": item_id, **more}
    return typed(f"response.output_item.{step}", output_index=index, item=fields)


def texts(dialect, *frames):
    parts = agreed(dialect, typed("response.created", response={"id": "r"}), *frames).turn.parts
    return [getattr(part, "text", None) or part.arguments for part in parts]


def rotating(index, **more):
    return [delta("a", f"z{n}", index, **more) for n in range(4)]


@pytest.mark.parametrize(
    "rivals",
    [
        [delta("b", "rival", 0)],
        [delta("b", "rival")],
        [delta("b", "rival", 0), *[item("added", f"m{n}", n) for n in range(1, 18)]],
    ],
    ids=["same index", "no index", "far back"],
)
def test_an_id_counts_where_items_may_share_an_index(rivals):
    frames = [*rivals, item("added", "own", 0), *rotating(0), delta("c", "rival", 0)]
    assert texts(OpenAIResponses(), *frames) == ["bc", "aaaa"]


def test_an_id_counts_where_there_is_no_index():
    frames = [delta("b", "rival", 0), item("added", "own", 1), *rotating(None), delta("c", "rival")]
    assert texts(OpenAIResponses(), *frames) == ["bc", "aaaa"]


def test_a_delta_that_changes_how_items_are_found_drops_the_templates():
    """The fourth delta gives the second item the index that was the first's alone."""
    frames = [delta("a", "one", 0), item("added", "two", None), delta("b", "two")]
    frames += [delta("a", None, 0), delta("b", "two", 0), delta("c", None, 0)]
    assert texts(OpenAIResponses(), *frames) == ["aa", "bbc"]


def test_an_index_that_comes_to_mean_another_item_drops_the_templates():
    frames = [item("added", "one", 0), item("added", "two", 1), delta("a", "one", 0)]
    frames += [
        delta("b", "two", 1),
        delta("a", "one", 5),
        delta("b", None, 5),
        delta("c", "one", 5),
    ]
    assert texts(OpenAIResponses(), *frames) == ["aa", "bbc"]


def arguments(text, item_id, index, **more):
    return delta(text, item_id, index, "function_call_arguments", **more)


def call(item_id, index):
    return item("added", item_id, index, type="function_call", call_id="call", name="f")


def test_an_id_counts_where_ids_are_stable():
    frames = [call("one", 0), arguments("a", "call", 0), arguments("b", "two", 0)]
    assert texts(Nodexa(), *frames) == ["a", "b"]


def test_an_id_counts_where_calls_share_a_call_id():
    deltas = [arguments(text, name, 0, call_id="call") for text, name in [("a", "z"), ("b", "two")]]
    assert texts(OpenAIResponses(), call("one", 0), call("two", 1), *deltas) == ["a", "b"]


def test_the_first_id_of_an_item_counts():
    turn = agreed(
        OpenAIResponses(), typed("response.in_progress"), delta("a", "", 0), delta("b", "m", 0)
    ).turn
    assert turn.raw["output"][0]["id"] == "m"


def test_a_new_part_drops_the_templates():
    frames = [delta("a"), delta("a"), delta("b", "two"), delta("c")]
    assert texts(Nodexa(), delta("a", "one"), *frames) == ["aaa", "bc"]


def test_text_ends_the_reasoning_that_came_last():
    def thought(text, item_id):
        return delta(text, item_id, stem="reasoning_summary_text")

    frames = [
        thought("a", "r1"),
        thought("b", "r2"),
        *[thought("b", "r2")] * 2,
        *[thought("a", "r1")] * 2,
    ]
    turn = agreed(Nodexa(), *frames, thought("b", "r2"), delta("c")).turn
    assert [part.complete for part in turn.parts] == [False, True, False]


# Gemini


def candidate(*parts, top=None, before=(), role=None, **fields):
    content = {"parts": list(parts or [{"text": "a"}]), "role": role}
    return frame(None, {"candidates": [*before, {"content": content, **fields}]} | (top or {}))


@pytest.mark.parametrize(
    ("make", "found_in"),
    [
        (lambda n: candidate(top={"modelVersion": n}), lambda turn: turn.model),
        (
            lambda n: candidate(top={"usageMetadata": {"x": n}}),
            lambda turn: turn.raw["usageMetadata"]["x"],
        ),
        (lambda n: candidate(finishReason=n), lambda turn: turn.finish_reason),
        (lambda n: candidate(y=n), lambda turn: turn.raw["candidates"][0]["y"]),
        (lambda n: candidate(before=[{"y": n}]), lambda turn: turn.raw["candidates"][0]["y"]),
    ],
    ids=range(5),
)
def test_a_gemini_field_that_changes_and_changes_back(make, found_in):
    assert found_in(agreed(Gemini(), *map(make, "xxxxyx")).turn) == "x"


def test_each_gemini_chunk_adds_its_logprobs():
    turn = agreed(Gemini(), *[candidate(logprobsResult={"chosen": [1]})] * 5).turn
    assert turn.raw["candidates"][0]["logprobsResult"] == {"chosen": [1] * 5}


def test_a_signature_beside_gemini_text_ends_that_text():
    signed = candidate({"text": "b"}, {"text": "", "thoughtSignature": "s"})
    turn = agreed(Gemini(), *[candidate()] * 3, signed, candidate()).turn
    assert [part.text for part in turn.parts] == ["aaab", "a"]


def test_each_signed_gemini_text_is_a_part_of_its_own():
    signed = candidate({"text": "a", "thoughtSignature": "s"})
    turn = agreed(Gemini(), candidate({"text": ""}), signed, signed).turn
    assert [part.text for part in turn.parts] == ["a", "a"]
