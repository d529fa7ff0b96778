"""A Chat chunk that does more than append is not repeated, nor is any chunk from before it."""

import pytest

from tests.dialects.chat_frames import chunk, message_of, piece
from tests.helpers import DONE, frame
from tests.parser.lane import agreed
from turnwire import IncompleteReason
from turnwire.dialects import OpenAIChat

OPENING = chunk(role="assistant")


def read(*frames):
    return agreed(OpenAIChat(), OPENING, *frames).turn


def by_turns(make, one=1, other=2):
    """The last frame repeats the first kind, so it shows whether that kind's template was kept."""
    return [*[make(one)] * 3, make(other), make(one)]


def doubled(text, **entry):
    return chunk(reasoning=text, reasoning_details=[{"index": 0, "text": text} | entry])


def test_a_choice_that_is_listed_twice():
    def twice(n):
        return frame(None, {"choices": [{"y": n}, {"delta": {"content": "a"}}]})

    assert read(*by_turns(twice)).raw["choices"][0]["y"] == 1


def test_a_refusal_beside_a_piece_of_a_call():
    frames = by_turns(lambda n: chunk(tool_calls=[{"index": 0, "extra": n}], refusal="a"))
    assert read(piece(0, "c", "f"), *frames).parts[0].raw["extra"] == 1


def test_a_refusal_beside_a_list_of_content():
    frames = by_turns(lambda n: chunk(content=[{"type": "thinking", "n": n}], refusal="a"))
    assert message_of(read(chunk(reasoning="r"), *frames))["content"][0]["n"] == 1


def test_a_field_that_changes_only_its_type():
    turn = read(*by_turns(lambda x: chunk(content="a", x=x), 1, True), chunk(content="a", x=True))
    assert repr(message_of(turn)["x"]) == "1"


@pytest.mark.parametrize("details", [[{"index": 0}], [], None])
def test_details_with_no_news_amid_doubled_reasoning(details):
    between = chunk(content="x", reasoning_details=details)
    turn = read(chunk(content="x"), *map(doubled, "abcd"), between, doubled("e"))
    assert message_of(turn)["reasoning_details"] == [{"index": 0, "text": "abcde"}]


def test_an_id_of_the_wrong_type_among_changing_ids():
    def said(chunk_id, **more):
        return frame(None, {"id": chunk_id, "choices": [{"delta": {"content": "a"}}], **more})

    turn = read(said("1"), said("2"), said("3"), said("4", model="m"), said("5"), said([6]))
    assert turn.deviations == ["in message, 'id' is not a string"]


def choice_of(turn):
    return turn.raw["choices"][0]


@pytest.mark.parametrize(
    ("make", "found_in"),
    [
        (lambda x: chunk(content="a", top={"model": x}), lambda turn: turn.model),
        (lambda x: chunk(content="a", top={"usage": {"x": x}}), lambda turn: turn.usage.raw["x"]),
        (lambda x: chunk({"usage": {"x": x}}, content="a"), lambda turn: turn.usage.raw["x"]),
        (lambda x: chunk({"y": x}, content="a"), lambda turn: choice_of(turn)["y"]),
        (lambda x: chunk(content="a", role=x), lambda turn: turn.role),
        (lambda x: chunk(content="a", channel=x), lambda turn: message_of(turn)["channel"]),
        (lambda x: piece(0, "c", arguments="a", extra=x), lambda turn: turn.parts[0].raw["extra"]),
        (
            lambda x: chunk(content=[{"type": "thinking", "thinking": "a", "n": x}]),
            lambda turn: message_of(turn)["content"][0]["n"],
        ),
        (
            lambda x: chunk(
                content=[{"type": "thinking", "n": x}, {"type": "thinking", "thinking": "a"}]
            ),
            lambda turn: message_of(turn)["content"][0]["n"],
        ),
        (
            lambda x: chunk(
                tool_calls=[
                    {"index": 0, "id": "c", "extra": x},
                    {"index": 0, "function": {"arguments": "a"}},
                ]
            ),
            lambda turn: turn.parts[0].raw["extra"],
        ),
        (
            lambda x: chunk(content="a", thinking_blocks=[{"n": x}]),
            lambda turn: message_of(turn)["thinking_blocks"][0]["n"],
        ),
        (
            lambda x: chunk(content="a", reasoning_details=[{"index": 0, "format": x}]),
            lambda turn: message_of(turn)["reasoning_details"][0]["format"],
        ),
        (
            lambda x: doubled("a", format=x),
            lambda turn: message_of(turn)["reasoning_details"][0]["format"],
        ),
    ],
    ids=range(13),
)
def test_a_field_that_changes_and_changes_back(make, found_in):
    assert found_in(read(*map(make, "xxxxyx"))) == "x"


def test_a_finish_reason_on_every_chunk():
    frames = [chunk({"finish_reason": x}, content="a") for x in ("stop", "stop", "eos", "stop")]
    assert read(*frames).finish_reason == "stop"


@pytest.mark.parametrize(
    "usage",
    [
        chunk(content="a", top={"usage": {"x": 1}}),
        chunk({"usage": {"x": 1}}, content="a"),
        chunk(content="a", top={"x_groq": {"usage": {"x": 1}}}),
    ],
    ids=range(3),
)
def test_text_after_usage_shows_that_the_usage_was_not_last(usage):
    said = chunk(content="a")
    turn = read(said, said, usage, said, usage, said, DONE)
    assert turn.incomplete_reason is IncompleteReason.UNFINISHED


def test_a_piece_that_moves_an_index_to_another_call():
    frames = [piece(0, "c0", "f"), piece(1, "c1", "g"), piece(0, arguments="a")]
    frames += [piece(0, "c1", arguments="b"), piece(0, arguments="c")]
    assert [call.arguments for call in read(*frames).parts] == ["a", "bc"]


def test_named_pieces_go_where_their_arguments_say():
    frames = [piece(0, None, "f", text) for text in ('{"a"', ":", "1", "}", '{"b":2}')]
    assert [call.arguments for call in read(*frames).parts] == ['{"a":1}', '{"b":2}']


def test_arguments_that_come_as_objects():
    frames = [piece(0, arguments={"text": "a"})] * 3
    assert read(piece(0, "c", "f"), *frames).parts[0].arguments == '{"text":"a"}' * 3


def test_a_second_carrier_that_is_behind():
    behind = [chunk(reasoning_content=text, content="x") for text in "abc"]
    ahead = [chunk(reasoning=text) for text in "abc"]
    turn = read(
        *ahead, *behind, chunk(reasoning_content="d"), chunk(reasoning="d"), chunk(reasoning="e")
    )
    assert (turn.reasoning, turn.text) == ("abcde", "xxx")


@pytest.mark.parametrize("details", [None, []])
def test_a_second_carrier_beside_text(details):
    behind = chunk(reasoning_content="r", content="a", reasoning_details=details)
    frames = [chunk(reasoning="rr"), chunk(content="x"), *[behind] * 3]
    assert read(*frames).reasoning == "rrr"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"index": None}, [{"index": None, "text": text} for text in "abcde"]),
        ({"x": 1}, [{"index": 0, "text": "abcde", "x": 1}]),
        ({"data": "d"}, [{"index": 0, "text": text, "data": "d"} for text in "abcde"]),
        ({"format": ["f"]}, [{"index": 0, "text": "abcde", "format": ["f"] * 5}]),
    ],
    ids=range(4),
)
def test_details_that_hold_more_than_their_text(entry, expected):
    turn = read(*[doubled(text, **entry) for text in "abcde"])
    assert message_of(turn)["reasoning_details"] == expected


def test_a_surrogate_pair_that_is_split_in_doubled_reasoning():
    turn = read(*map(doubled, ["a", "b", "c", "d", "\ud83d", "\ude80", "e", "f", "\ud83d"]))
    assert message_of(turn)["reasoning_details"] == [{"index": 0, "text": "abcd🚀ef\ufffd"}]


def test_reasoning_that_stops_being_doubled():
    turn = read(*map(doubled, "abcd"), *[chunk(reasoning=text) for text in "efg"])
    assert (turn.reasoning, message_of(turn)["reasoning_details"][0]["text"]) == ("abcdefg", "abcd")


def test_a_retry_after_a_run_is_noticed_by_its_id():
    retry = chunk(role="assistant", content="b", top={"id": "other"})
    assert read(*[chunk(role="assistant", content="a")] * 4, retry).text == "b"


@pytest.mark.parametrize(
    "make",
    [
        lambda x: chunk(reasoning_details=[{"index": 0, "format": x}], content="a", role=""),
        lambda x: chunk(reasoning_details=[{"index": 0, "format": x}], content=[{"text": "a"}]),
        lambda x: chunk(reasoning_details=[{"index": 0, "format": x}], tool_calls=[], refusal="a"),
    ],
    ids=range(3),
)
def test_a_later_field_that_is_plain_does_not_hide_a_change(make):
    assert message_of(read(*map(make, "xxxxyx")))["reasoning_details"][0]["format"] == "x"


def test_groq_s_object_does_not_hide_a_change():
    assert (
        read(*[chunk(content="a", top={"model": x, "x_groq": {}}) for x in "xxxxyx"]).model == "x"
    )


def test_a_signature_after_doubled_reasoning():
    turn = read(*map(doubled, "abcd"), chunk(reasoning_details=[{"index": 0, "signature": "s"}]))
    assert message_of(turn)["reasoning_details"] == [{"index": 0, "text": "abcd", "signature": "s"}]


def test_a_summary_with_null_for_its_text():
    entry = {"index": 0, "text": None}
    turn = read(*[chunk(reasoning_details=[entry | {"summary": text}]) for text in "abcd"])
    assert message_of(turn)["reasoning_details"] == [entry | {"summary": "abcd"}]


def test_a_second_entry_of_details():
    turn = read(*[chunk(reasoning_details=[{"index": 0, "text": text}, {}]) for text in "abcd"])
    assert message_of(turn)["reasoning_details"] == [{"index": 0, "text": "abcd"}, *[{}] * 4]


def test_details_that_come_to_differ_from_the_reasoning():
    turn = read(
        *map(doubled, "abcd"), chunk(reasoning="e", reasoning_details=[{"index": 0, "text": "E"}])
    )
    assert (turn.reasoning, message_of(turn)["reasoning_details"][0]["text"]) == ("abcde", "abcdE")


def test_details_that_run_ahead_of_the_reasoning():
    ahead = chunk(reasoning_details=[{"index": 0, "text": "e"}])
    assert read(*map(doubled, "abcd"), ahead, chunk(reasoning="e")).reasoning == "abcde"


def test_a_carrier_that_is_overtaken():
    frames = [*[chunk(reasoning="a")] * 3, chunk(reasoning_content="aaab"), chunk(reasoning="b")]
    assert read(*frames).reasoning == "aaab"


def test_a_retry_is_noticed_where_some_chunks_have_no_id():
    def said(text, **top):
        return frame(None, {"choices": [{"delta": {"role": "assistant", "content": text}}], **top})

    first, retry = said("a", id="first"), said("b", id="retry")
    for frames in ([first, first, said(""), first], [said("a"), first, first, first]):
        assert agreed(OpenAIChat(), *frames, retry).turn.text == "b"


def test_reasoning_goes_on_after_a_second_carrier_that_is_behind():
    def thought(text):
        return chunk(reasoning=text, reasoning_details=[])

    behind = chunk(reasoning_content="a", content="y", reasoning_details=[])
    frames = [chunk(content="x"), *map(thought, "aaa"), behind, thought("b"), chunk(), thought("b")]
    assert read(*frames).reasoning == "aaabb"


def test_carriers_that_differ_are_not_counted_as_copies():
    frames = [chunk(reasoning_content=text, reasoning="w", top={"text": text}) for text in "aaab"]
    turn = agreed(OpenAIChat(), *frames).turn
    assert (turn.reasoning, turn.raw["text"]) == ("aaab", "b")
