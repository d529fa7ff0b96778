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
    ServerError,
    Text,
    TextDelta,
    ToolCall,
    TurnEnded,
    TurnFailed,
    TurnStatus,
    Usage,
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


def with_ending(
    events: list[Event], usage: Usage | None, error: ServerError | None, *, cut: bool
) -> list[Event]:
    """`events` and then the ending. A failure or a cut comes while any last text is still open."""
    if not (cut or error):
        return [*events, TurnEnded(TurnStatus.COMPLETED, usage=usage)]
    last = events[-1]
    if isinstance(last, PartEnded) and isinstance(last.part, Text):
        events = events[:-1]
    return [*events, TurnFailed(TurnStatus.FAILED, error)] if error else events
