"""One turn over several connections."""

import json
from collections.abc import Sequence
from itertools import accumulate, count

import turnwire as tw
from turnwire import testing

from .choices import Choices
from .streams import DIALECTS, damage, frames_of, valid_stream, wire_of
from .vocabulary import Frame


def reconnect(data: bytes) -> None:
    """Cut at any byte, any number of times, and reconnected either way, a turn is the same."""
    choose = Choices(data)
    dialect = choose.pick(DIALECTS)
    wire = valid_stream(choose, dialect)[0]
    if is_damaged := choose.one_in(2):
        frames = frames_of(wire)
        for _ in range(choose.below(6)):
            damage(choose, dialect, frames)
        wire = wire_of(_as_one_response(frames))
    drops = [(choose.below(len(wire) + 1), choose.one_in(2)) for _ in range(1 + choose.below(4))]
    check_reconnected(
        dialect, wire, drops, read_size=choose.pick([7, 300, 10**6]), may_end_early=is_damaged
    )


def check_reconnected(
    dialect: tw.Dialect,
    wire: bytes,
    drops: Sequence[tuple[int, bool]],
    *,
    read_size: int = 10**6,
    may_end_early: bool = False,
) -> None:
    """Each drop is the byte at which a connection stops, and whether the next one resumes."""
    frames = [
        b"id: %d\n%b" % (number, frame) for number, frame in enumerate(testing.rechunk(wire), 1)
    ]
    wire, starts = b"".join(frames), [0, *accumulate(map(len, frames))]
    parser, events, start = tw.Parser(dialect), [], 0
    for stop, resumes in [*drops, (len(wire), False)]:
        for chunk in testing.rechunk(wire[start:stop], read_size):
            events += parser.feed(chunk)
        events += parser.feed_eof(keep_open=True)
        if parser.done:
            break
        start = starts[int(parser.cursor.event_id or 0)] if resumes else 0
        parser.reconnect(resume=resumes)
    events += parser.feed_eof()

    # A stream that looks whole where it stops is not asked for again.
    looks_whole = isinstance(events[-1], tw.TurnEnded) and may_end_early
    unbroken_events, unbroken = testing.read(dialect, wire[:stop] if looks_whole else wire)
    assert _record(parser.turn) == _record(unbroken)
    check_story(events, parser.turn)
    for kind in (tw.TurnStarted, tw.ActionRequired):
        assert _count(events, kind) == _count(unbroken_events, kind), kind
    if not _count(unbroken_events, tw.Retracted):
        for kind in (tw.Retracted, tw.PartStarted, tw.PartEnded, tw.StatusChanged, tw.StepsUpdated):
            assert _count(events, kind) == _count(unbroken_events, kind), kind


def check_story(events: list[tw.Event], turn: tw.Turn) -> None:
    """The events alone give the turn's parts and usage, and one ending."""
    parts, texts, ended, usage = {}, {}, set(), None
    for event in events:
        match event:
            case tw.PartStarted(index, part):
                assert index == len(texts) and not _text_of(part)
                parts[index], texts[index] = part, ""
            case tw.PartUpdated(index, part) | tw.PartEnded(index, part):
                assert index in parts and _text_of(part) == texts[index]
                parts[index] = part
                if isinstance(event, tw.PartEnded):
                    assert index not in ended
                    ended.add(index)
            case tw.TextDelta() | tw.ReasoningDelta() | tw.RefusalDelta() | tw.ArgumentsDelta():
                assert event.text and event.index in parts and event.index not in ended
                texts[event.index] += event.text
            case tw.Retracted(indexes, text):
                for index in indexes:
                    del parts[index]
                assert text == "".join(texts[i] for i in parts if type(parts[i]) is tw.Text)
            case tw.UsageUpdated():
                usage = event.usage
    assert (repr(list(parts.values())), usage) == (repr(turn.parts), turn.usage)
    assert parts.keys() <= ended
    assert _count(events, tw.TurnEnded | tw.TurnFailed) == 1 and events[-1].status is turn.status


def _as_one_response(frames: list[Frame]) -> list[Frame]:
    """In a resumed body, a gap in the numbers, another id or a second start would be taken for
    a sign that it does not go on from the cursor."""
    numbers, same = count(), []
    for event, payload in frames:
        if same and event in ("message.start", "message_start", "response.created"):
            continue
        if isinstance(payload, dict) and "sequence_number" in payload:
            payload = payload | {"sequence_number": next(numbers)}
        for key in ("id", "message_id", "responseId"):
            if isinstance(payload, dict) and key in payload:
                payload = payload | {key: "same"}
        if isinstance(payload, dict) and isinstance(payload.get("response"), dict):
            payload = payload | {"response": payload["response"] | {"id": "same"}}
        same.append((event, payload))
    return same


def _record(turn: tw.Turn) -> str:
    """Without the wording of an interruption, and without notes on a missing closing marker."""
    data = turn.to_dict(raw=True) | {"deviations": None}
    if turn.status is tw.TurnStatus.INTERRUPTED:
        # If the turn never started, the diagnosis is that of the last body alone.
        data["error"] = type(turn.error).__name__ if turn.id or turn.parts else None
    return json.dumps(data)


def _text_of(part: tw.Part) -> str:
    return getattr(part, "text", "") or getattr(part, "arguments", "")


def _count(events: list[tw.Event], kind: type) -> int:
    return sum(isinstance(event, kind) for event in events)
