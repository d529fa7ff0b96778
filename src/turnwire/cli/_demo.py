"""A made-up NiuCore turn with steps, an approval and a provider failover."""

import re
import time
from collections.abc import Iterator

from .. import (
    ActionRequired,
    Event,
    Heartbeat,
    PartEnded,
    PartStarted,
    Retracted,
    Step,
    StepsUpdated,
    Text,
    TextDelta,
    ToolApproval,
    ToolUse,
    TurnEnded,
    TurnStarted,
    TurnStatus,
    Usage,
)
from ..dialects import NiuCore

_DRAFT = "I have booked the room for"
_ANSWER = "Room Aurora is booked for Tuesday at 10:00, and the invitation is on its way."


def chunks(*, paced: bool) -> Iterator[bytes]:
    from .. import Writer  # Only now, so that reading a stream does not pay for it.

    writer = Writer(NiuCore())
    for event in _events():
        if chunk := writer.write(event):
            if paced:
                time.sleep(0.04 if isinstance(event, TextDelta) else 0.4)
            yield chunk


def _events() -> Iterator[Event]:
    yield TurnStarted("1", model="demo", conversation_id="demo", request_id="demo-1")
    for status in ("running", "completed"):
        yield StepsUpdated((Step("find_room", "Looking for a free room", status=status),))
    booking = ToolUse("tu_1", "calendar_book", "calendar")
    yield ActionRequired(ToolApproval(id="act_1", tools=(booking,)))
    yield Heartbeat(1.0)
    yield from _word_by_word(0, _DRAFT)
    yield Retracted((0,), "", "replaced")
    yield from _word_by_word(1, _ANSWER)
    yield PartEnded(1, Text(_ANSWER, complete=True))
    yield TurnEnded(TurnStatus.COMPLETED, usage=Usage(412, 24))


def _word_by_word(index: int, text: str) -> Iterator[Event]:
    yield PartStarted(index, Text())
    for word in re.findall(r" ?\S+", text):
        yield TextDelta(index, word)
