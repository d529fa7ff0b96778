"""Checking the guarantees from outside, through events and the turn alone."""

import json
import pickle
import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Unpack

from .. import (
    Action,
    ActionRequired,
    ActionResolved,
    ArgumentsDelta,
    Event,
    Heartbeat,
    Parser,
    ParserOptions,
    Part,
    PartEnded,
    PartStarted,
    PartUpdated,
    Reasoning,
    ReasoningDelta,
    Refusal,
    RefusalDelta,
    Retracted,
    Text,
    TextDelta,
    ToolCall,
    Turn,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    TurnStatus,
    Unknown,
    UsageUpdated,
    to_dict,
)
from ..seam import Dialect, json_nesting
from ._chunks import rechunk

_MAX_SIZE_BYTE_BY_BYTE = 4000
_DELTA_OF = {Text: TextDelta, Reasoning: ReasoningDelta, Refusal: RefusalDelta}
_Delta = TextDelta | ReasoningDelta | RefusalDelta | ArgumentsDelta
_find_surrogate = re.compile("[\ud800-\udfff]").search


def check_guarantees(
    dialect: Dialect, wire: bytes, *, seed: int = 0, **options: Unpack[ParserOptions]
) -> Turn:
    """Read `wire` in several ways, check what a parser guarantees, and return the turn.

    `wire` may be any bytes, valid or not. It is read with the repeat lane off, and then whole,
    frame by frame, in random pieces that `seed` decides and, if it is small, byte by byte.
    `options` go to `Parser`.

    Raises `AssertionError` if the readings differ, if `feed` raises or gives an event late, if the
    events do not add up to the turn, if a doubtful call is runnable, or if the stream passes for
    whole when it is cut before its last delta. It cannot know what the bytes mean, so assert the
    values that you expect:

        turn = check_guarantees(MyDialect(), wire)
        assert turn.text == "Hello"
    """
    chunkings = {
        "whole": [wire],
        "frame by frame": rechunk(wire, "frames"),
        "in random pieces": rechunk(wire, "random", seed=seed),
    }
    if len(wire) <= _MAX_SIZE_BYTE_BY_BYTE:
        chunkings["byte by byte"] = rechunk(wire, 1)

    without_lane: ParserOptions = {**options, "lane": False}
    parser = Parser(dialect, **without_lane)
    shown_before = parser.turn.to_events()  # There are some if the parser goes on from a turn.
    events, turn = list(chain(shown_before, *_batches(parser, [wire]))), parser.turn
    _check_order(events)
    _check_parts(events, turn)
    _check_actions(events, turn)
    _check_outcome(events, turn)
    _check_calls(turn)

    expected = _snapshot(events, turn)
    _require(not parser.feed(wire) + parser.feed_eof() + parser.abort(), "events follow the ending")
    _require(_snapshot(events, turn) == expected, "input after the ending changed the turn")
    copy = pickle.loads(pickle.dumps(turn))
    _require(_snapshot(events, copy) == expected, "a pickled turn differs")

    for name, chunks in chunkings.items():
        parser = Parser(dialect, **options)
        batches = _batches(parser, chunks)
        found = _snapshot(chain(shown_before, *batches), parser.turn)
        for one, other in zip(expected, found, strict=False):
            _require(one == other, f"read {name}, {one:.300} became {other:.300}")
        if name == "frame by frame":
            _check_cut(lambda: Parser(dialect, **options), chunks, batches)
        elif name == "byte by byte":
            _check_promptness(chunks, batches)
    return turn


def _batches(parser: Parser, chunks: list[bytes]) -> list[list[Event]]:
    """The events of each chunk, and then those of the end of input."""
    try:
        return [*map(parser.feed, chunks), parser.feed_eof()]
    except Exception as error:
        raise AssertionError(f"the input made the parser raise {error!r}") from error


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _snapshot(events: Iterable[Event], turn: Turn) -> list[str]:
    """Everything about a reading, in a form that can be compared and shown."""
    values = [*(to_dict(event, raw=True) for event in events), turn.to_dict(raw=True)]
    return [json.dumps(value, allow_nan=False) for value in values]


def _check_order(events: list[Event]) -> None:
    endings = [event for event in events if isinstance(event, TurnEnded | TurnFailed)]
    _require(len(endings) == 1 and endings[0] is events[-1], "there must be one ending, last")
    # These three may come before the turn has started.
    others = [event for event in events if not isinstance(event, Heartbeat | Unknown | TurnFailed)]
    starts = [place for place, event in enumerate(others) if isinstance(event, TurnStarted)]
    _require(starts == ([0] if others else []), "TurnStarted must come once, first")


def _check_outcome(events: list[Event], turn: Turn) -> None:
    ending = events[-1]
    if isinstance(ending, TurnFailed):
        error = ending.error
        _require(
            (ending.status, error) == (turn.status, turn.error), "the ending is not the turn's"
        )
        _require(error.turn is turn, "the error lacks the partial turn")
        _require(error.message.isprintable(), "the error's message is not printable")
    else:
        _require(
            ending
            == TurnEnded(turn.status, turn.finish_reason, turn.usage, turn.incomplete_reason),
            "the ending is not the turn's",
        )
        _require(turn.error is None, "a turn that ended has an error")
    is_incomplete = turn.status is TurnStatus.INCOMPLETE
    _require(is_incomplete == bool(turn.incomplete_reason), "incomplete_reason is out of place")
    usages = [event.usage for event in events if isinstance(event, UsageUpdated)]
    _require((usages[-1] if usages else None) == turn.usage, "the last usage is not the turn's")


def _check_calls(turn: Turn) -> None:
    calls = [part for part in turn.parts if isinstance(part, ToolCall)]
    runnable = calls if turn.status is TurnStatus.REQUIRES_ACTION else []
    _require(turn.tool_calls == runnable, "tool_calls does not follow the status")
    _require(all(call.complete for call in runnable), "a call that is not complete is runnable")
    _require(not calls or turn.status is not TurnStatus.COMPLETED, "a completed turn has calls")
    for call in calls:
        depth, in_string = (0, False) if call.freeform else json_nesting(call.arguments)
        is_whole = call.name and depth <= 0 and not in_string
        _require(is_whole or not call.complete, "a call that is cut or has no name is complete")


def _check_actions(events: list[Event], turn: Turn) -> None:
    pending: list[Action] = []
    for event in events:
        if isinstance(event, ActionRequired):
            pending.append(event.action)
        elif isinstance(event, ActionResolved):
            _require(event.action in pending, "an action was resolved while not pending")
            pending.remove(event.action)
    _require(pending == turn.pending_actions, "the pending actions differ from their events")


def _check_cut(
    new_parser: Callable[[], Parser], frames: list[bytes], batches: list[list[Event]]
) -> None:
    """A stream that stops just before its last delta must not pass for a whole answer."""
    with_deltas = [
        place for place, batch in enumerate(batches) if any(isinstance(e, _Delta) for e in batch)
    ]
    if not with_deltas or not _announces_its_end(new_parser(), frames):
        return  # If only the end of input ends this stream, nothing can show that it was cut.
    # The last batch is that of the end of input, which may complete the last frame.
    cut = frames[: min(with_deltas[-1], len(frames) - 1)]
    if _announces_its_end(new_parser(), cut):
        return  # Some servers say that they have finished, and then go on.
    parser = new_parser()
    for frame in cut:
        parser.feed(frame)
    shown_id = parser.turn.id
    parser.feed_eof()
    if shown_id not in (None, parser.turn.id):
        return  # A spliced retry had not been shown yet, so its finish reason could not be seen.
    is_success = parser.turn.status in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)
    _require(not is_success, "a cut stream looks like success")


def _announces_its_end(parser: Parser, frames: list[bytes]) -> bool:
    """Whether the frames themselves hold an ending or, as Gemini's do, a finish reason."""
    for frame in frames:
        parser.feed(frame)
    if parser.done:
        return True
    parser.feed(b"\n\n")  # The last frame may lack its blank line.
    return parser.turn.finish_reason is not None


def _check_promptness(each_byte: list[bytes], batches: list[list[Event]]) -> None:
    """Events must come with the byte that ends a line. Only a failure may come with any byte."""
    for byte, batch in zip(each_byte, batches, strict=False):
        if batch and byte not in b"\r\n" and not isinstance(batch[-1], TurnFailed):
            raise AssertionError(f"{batch[0]} came late")


def _check_parts(events: list[Event], turn: Turn) -> None:
    """A consumer that sees only the events must end up with the turn's parts and texts."""
    consumer = _Consumer()
    for event in events:
        consumer.follow(event)
    _require(not consumer.open, f"parts {consumer.open} were never ended")
    followed = list(map(to_dict, consumer.parts.values()))
    _require(followed == list(map(to_dict, turn.parts)), "the parts differ from their last events")
    for kind, text in ((Text, turn.text), (Reasoning, turn.reasoning), (Refusal, turn.refusal)):
        _require(consumer.text_of(kind) == text, f"the {kind.__name__} differs from its deltas")


def _is_same_call(ended: ToolCall, now: Part) -> bool:
    """A call that has ended may still be given the id that it lacked, but nothing else."""
    return isinstance(now, ToolCall) and (now.name, now.id) == (ended.name, ended.id or now.id)


class _Consumer:
    """Rebuilds the parts from events alone, and complains of each event that does not fit."""

    def __init__(self) -> None:
        self.parts: dict[int, Part] = {}
        self.open: set[int] = set()
        self._deltas: dict[int, list[str]] = {}
        self._next_index = 0

    def follow(self, event: Event) -> None:
        if isinstance(event, PartStarted):
            _require(event.index == self._next_index, "indexes must count up from 0")
            self._next_index += 1
            self._deltas[event.index] = []
            self.open.add(event.index)
            self._update(event)
        elif isinstance(event, PartUpdated):
            self._update(event)
        elif isinstance(event, PartEnded):
            _require(event.index in self.open, f"part {event.index} ended while not open")
            self.open.remove(event.index)
            self._update(event)
        elif isinstance(event, _Delta):
            self._append(event)
        elif isinstance(event, Retracted):
            self._retract(event)

    def text_of(self, kind: type[Part]) -> str:
        indexes = [index for index, part in self.parts.items() if type(part) is kind]
        return "".join("".join(self._deltas[index]) for index in indexes)

    def _update(self, event: PartStarted | PartUpdated | PartEnded) -> None:
        _require(event.index in self._deltas, f"part {event.index} does not stand")
        before, now = self.parts.get(event.index), event.part
        text = getattr(now, "text", None) or getattr(now, "arguments", "")
        _require(text == "".join(self._deltas[event.index]), f"{event} differs from its deltas")
        if isinstance(before, ToolCall) and before.complete:
            _require(_is_same_call(before, now), "an ended call became another")
        self.parts[event.index] = now

    def _append(self, event: _Delta) -> None:
        _require(event.text and event.index in self.open, f"{event} is empty or out of place")
        delta_class = _DELTA_OF.get(type(self.parts[event.index]), ArgumentsDelta)
        _require(type(event) is delta_class, f"{event} is of the wrong class")
        _require(not _find_surrogate(event.text), f"{event} is not encodable")
        self._deltas[event.index].append(event.text)

    def _retract(self, event: Retracted) -> None:
        for index in event.indexes:
            _require(self.parts.pop(index, None), f"part {index} was retracted while void")
            del self._deltas[index]
            self.open.discard(index)
        _require(event.text == self.text_of(Text), "Retracted.text is not what stands")
