"""Whatever piles up in a stream of Chat or Gemini counts towards `max_turn_size`."""

import pytest

import turnwire as tw
from tests.helpers import DONE
from turnwire.dialects import Gemini, OpenAIChat

from . import gemini_frames as gemini
from .chat_frames import chunk, finish, piece

LIMIT = 2**19
OBJECTS = [{}] * 200  # Small as text, and large once parsed.
LONG = "x" * 20_000


def keys(n, value):
    return {f"{n}.{i}": value for i in range(100)}


def indexes(n):
    return [{"index": 400 * n + i} for i in range(400)]


def in_open_call(n, part):
    return gemini.chunk(part if n else gemini.call("f", willContinue=True))


CHAT_PILES = {
    "logprobs": lambda n: chunk({"logprobs": {"content": OBJECTS}}),
    "annotations": lambda n: chunk(annotations=OBJECTS),
    "fields of the chunk": lambda n: chunk(top=keys(n, 1)),
    "members of a field": lambda n: chunk(top={"vendor": keys(n, 1)}),
    "fields that grow later": lambda n: chunk(top={str(n + 1): 1, str(n): OBJECTS}),
    "fields of the delta": lambda n: chunk(**keys(n, None) | {"vendor": keys(n, None)}),
    "entries": lambda n: chunk(vendor=indexes(n)),
    "entries that add nothing": lambda n: chunk(**{str(n // 2): [{"index": 0}] * 400}),
    "a joined string": lambda n: chunk(reasoning_details=[{"index": 0, "vendor": LONG}]),
    "labels": lambda n: chunk(**{str(n): {"id": LONG}}),
    "thinking blocks": lambda n: chunk(thinking_blocks=[{"data": 1}] * 50),
    "audio": lambda n: chunk(audio={"data": LONG}),
    "indexes of one call": lambda n: chunk(tool_calls=indexes(n)) if n else piece(0, "a", "f"),
}
GEMINI_PILES = {
    "citations": lambda n: gemini.chunk(citationMetadata={"citations": OBJECTS}),
    "grounding": lambda n: gemini.chunk(groundingMetadata={"groundingChunks": OBJECTS}),
    "logprobs": lambda n: gemini.chunk(logprobsResult={"chosenCandidates": OBJECTS}),
    "fields of the chunk": lambda n: gemini.chunk(top=keys(n, 1)),
    "fields of the candidate": lambda n: gemini.chunk(**keys(n, 1)),
    "empty parts": lambda n: gemini.chunk(*OBJECTS),
    "strings out of order": lambda n: in_open_call(n, gemini.piece(f"$.k{n % 2}", LONG)),
    "whole arguments": lambda n: in_open_call(
        n, gemini.call(args={str(n): OBJECTS}, willContinue=True)
    ),
}


@pytest.mark.parametrize(
    ("dialect", "frames"),
    [pytest.param(OpenAIChat(), f, id=f"chat: {name}") for name, f in CHAT_PILES.items()]
    + [pytest.param(Gemini(), f, id=f"gemini: {name}") for name, f in GEMINI_PILES.items()],
)
def test_what_piles_up_is_refused(dialect, frames):
    parser = tw.Parser(dialect, limits=tw.Limits(max_turn_size=LIMIT))
    for n in range(60):
        parser.feed(frames(n))
    assert type(parser.turn.error) is tw.LimitExceeded
    assert "max_turn_size" in parser.turn.error.message


@pytest.mark.parametrize(
    "frame",
    [
        chunk(reasoning="word", reasoning_details=[{"index": 0, "type": "t", "text": "word"}]),
        chunk({"token_ids": [7]}, content="word"),
    ],
)
def test_a_chunk_counts_only_what_is_kept_of_it(frame):
    limits = tw.Limits(max_turn_size=LIMIT)
    turn = tw.parse(frame * 2000 + finish() + DONE, OpenAIChat(), limits=limits)
    assert (turn.status, turn.text or turn.reasoning) == ("completed", "word" * 2000)


def test_a_call_cannot_be_replaced_without_end():
    calls = [gemini.call("f", id="a", args={"n": n}) for n in range(9)]
    turn = gemini.whole(gemini.chunk(*calls), limits=tw.Limits(max_parts=5))
    assert turn.error.message == "more replaced calls than max_parts (5)"
