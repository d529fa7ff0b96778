"""The streams that get timed."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from turnwire import (
    ArgumentsDelta,
    Dialect,
    Event,
    PartEnded,
    PartStarted,
    ToolCall,
    Turn,
    TurnEnded,
    TurnStarted,
    TurnStatus,
    Usage,
    testing,
)
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

DIALECTS: dict[str, Dialect] = {
    "niucore": NiuCore(),
    "nodexa": Nodexa(),
    "openai_responses": OpenAIResponses(),
    "openai_chat": OpenAIChat(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
}

SHORT = 20
"""The deltas of a short answer."""
LONG_RECORDING = 100
"""A recording of this many frames is long."""
LARGE_READ = 16 * 1024

Answer = tuple[str, list[str]]
"""What turnwire and a peer must agree on: the text, and the names of the calls to run."""

_COMMON = """the of and to a in is that for it as with was on be by at this have from or an they
which you were all we when there can more if will about order invoice shipment customer account
request because however payment returns between example function should value server 2026 42"""
_NON_ASCII = "está número ação después não größer café 日本 語 данные — “ ” → 🚀"
_PUNCTUATION = [",", ".", ":", ")", " (", "**", "ing", "ed", "'s", "-"]
_ESCAPED = ["\n", ".\n\n", ":\n", ' "', '"', "\\", "\t", "```\n"]


def deltas(count: int, seed: int) -> list[str]:
    """Token-sized pieces: 7% need a JSON escape and 6% are not ASCII."""
    rng = random.Random(seed)
    words, non_ascii = ([f" {word}" for word in text.split()] for text in (_COMMON, _NON_ASCII))
    kinds = rng.choices([words, _PUNCTUATION, _ESCAPED, non_ascii], [72, 15, 7, 6], k=count)
    return [rng.choice(kind) for kind in kinds]


def structured_arguments(rows: int, seed: int) -> str:
    rng = random.Random(seed)
    table = [
        {"sku": rng.randrange(10**6), "note": "".join(deltas(3, rng.random())), "tags": ["a", None]}
        for _ in range(rows)
    ]
    return json.dumps({"rows": table}, ensure_ascii=False)


def content_of(turn: Turn) -> tuple[str, str, str]:
    return turn.text, turn.reasoning, "".join(call.arguments for call in turn.tool_calls)


def answer_in(turn: Turn) -> Answer:
    return turn.text, [call.name for call in turn.tool_calls]


@dataclass
class Stream:
    dialect: Dialect
    chunks: list[bytes]
    content: tuple[str, str, str]
    """The text, reasoning and arguments that reading it must give."""
    name: str = ""
    answer: Answer | None = None
    """Only a recording has one, and only if its turn succeeded with no refusal."""


def make(
    dialect: Dialect,
    reads: int | Literal["frames"] = "frames",
    *,
    text: int = 0,
    reasoning: int = 0,
    rows: int = 0,
    seed: int = 0,
    **style: Any,
) -> Stream:
    """A stream with this many deltas of text and of reasoning, and rows of tool arguments."""
    said, thought = deltas(text, seed), deltas(reasoning, seed + 1)
    arguments = structured_arguments(rows, seed) if rows else ""
    wire = testing.stream(
        dialect,
        said,
        reasoning=thought,
        tool_calls=[ToolCall(name="save", arguments=arguments)] if rows else [],
        usage=Usage(812, text + reasoning),
        seed=seed,
        **style,
    )
    if rows and isinstance(dialect, Gemini):  # They travel as an object, which has no spacing.
        arguments = json.dumps(json.loads(arguments), ensure_ascii=False, separators=(",", ":"))
    return Stream(
        dialect, testing.rechunk(wire, reads), ("".join(said), "".join(thought), arguments)
    )


def turns(dialect: Dialect, text: int, count: int = 20) -> list[Stream]:
    """Several answers of `text` deltas, each with its own ids and words."""
    return [make(dialect, text=text, seed=seed) for seed in range(count)]


def alternating_calls(dialect: Dialect, rows: int) -> Stream:
    """Two calls whose arguments come by turns, a few characters at a time."""
    calls = [
        ToolCall(f"call_{n}", "save", structured_arguments(rows, n), complete=True) for n in (0, 1)
    ]
    events: list[Event] = [TurnStarted()]
    events += [PartStarted(n, ToolCall(call.id, call.name)) for n, call in enumerate(calls)]
    for start in range(0, max(len(call.arguments) for call in calls), 4):
        pieces = [call.arguments[start : start + 4] for call in calls]
        events += [ArgumentsDelta(n, piece) for n, piece in enumerate(pieces) if piece]
    events += [PartEnded(n, call) for n, call in enumerate(calls)]
    wire = testing.stream(dialect, [*events, TurnEnded(TurnStatus.REQUIRES_ACTION)])
    return Stream(dialect, testing.rechunk(wire), ("", "", calls[0].arguments + calls[1].arguments))


def recordings(folder: Path, name: str) -> list[Stream]:
    """The bodies in `folder/name/*.sse`. Each must read as it does with the repeat lane off."""
    dialect, streams = DIALECTS[name], []
    for path in sorted((folder / name).glob("*.sse")):
        wire = path.read_bytes()
        _, turn = testing.read(dialect, wire, lane=False)
        succeeded = turn.status in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)
        # A relay gives a refusal as text in some dialects, so it has no one right answer.
        answer = answer_in(turn) if succeeded and not turn.refusal else None
        streams.append(Stream(dialect, testing.rechunk(wire), content_of(turn), path.stem, answer))
    return streams
