"""A Chat chunk that does more than append is not repeated, nor is any chunk from before it."""

import pytest

from tests.dialects.chat_frames import chunk, message_of, piece
from tests.helpers import frame
from tests.parser.lane import agreed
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
