"""The events of the turn that `stream`'s arguments describe."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .. import (
    ArgumentsDelta,
    Event,
    PartEnded,
    PartStarted,
    Reasoning,
    ReasoningDelta,
    Text,
    TextDelta,
    ToolCall,
)

_TOKEN = re.compile(r"\s*(?:\w{1,8}|[^\w\s]{1,3})|\s+")


def tokens(text: str | Sequence[str]) -> list[str]:
    """Text in pieces of about the size that a model writes. A list is taken as already cut."""
    return _TOKEN.findall(text) if isinstance(text, str) else list(text)


def part_events(
    reasoning: list[str], thought: Reasoning, text: list[str], calls: Sequence[ToolCall]
) -> Iterator[Event]:
    """The events of the reasoning, the text and then each call. Empty ones have no part."""
    parts: list[tuple[Reasoning | Text | ToolCall, Callable[[int, str], Event], list[str]]] = []
    if reasoning:
        parts.append((thought, ReasoningDelta, reasoning))
    if text:
        parts.append((Text(), TextDelta, text))
    for number, call in enumerate(calls, 1):
        empty = replace(call, id=call.id or f"call_{number}", arguments="")
        parts.append((empty, ArgumentsDelta, tokens(call.arguments)))
    for index, (part, delta_class, deltas) in enumerate(parts):
        yield PartStarted(index, part)
        yield from (delta_class(index, delta) for delta in deltas)
        yield PartEnded(index, replace(part, complete=True))
