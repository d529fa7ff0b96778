"""Comparing the parts of a new attempt with the parts that were shown."""

import dataclasses
from collections.abc import Callable
from io import StringIO
from typing import Any

from ..._model._events import Delta, Event, PartEnded, PartStarted, PartUpdated, Retracted
from ..._model._parts import Part, Text, ToolCall
from ..._turn._draft import STREAMED, Draft, as_started

PartEvent = PartStarted | PartUpdated | PartEnded | Retracted

_IDENTITY = ("id", "kind", "type", "from_specialist", "to_specialist")
# While a part is open, these fields can change with no event.
_UNREPORTED = dict.fromkeys(
    ["text", "arguments", "citations", "signature", "phase", "raw", "origin"]
)


class _NewPart:
    """A part of the new attempt, as its events have described it so far."""

    __slots__ = ("is_open", "length", "other_text", "part", "shown", "shown_text")

    def __init__(self, part: Part) -> None:
        self.part = part
        self.length = 0
        self.is_open = True
        self.shown: Draft | None = None  # The shown part that it seems to repeat.
        self.shown_text = ""
        # The deltas that are not known to repeat `shown_text`. Keeping the others too would
        # triple the memory of a long replay.
        self.other_text = StringIO(newline="")

    @property
    def text(self) -> str:
        other = self.other_text.getvalue()
        return self.shown_text[: self.length - len(other)] + other


class Comparison:
    """Takes a new attempt's events, for as long as they only repeat the `shown` parts.

    The `add` methods return False for an event that cannot wait, since it contradicts those parts
    or goes beyond them. `difference` then gives the events that lead to the new attempt's parts.

    The shown attempt may have retracted text, which we no longer have. Until a replay has made as
    many `retractions`, up to `length` characters of it are taken for a repeat, unchecked.
    """

    __slots__ = (
        "_differing", "_length_ahead", "_parts", "_retractions_ahead", "_shown", "_unfinished",
        "has_news", "next_index",
    )  # fmt: skip

    def __init__(self, shown: list[Draft], retractions: int = 0, length: int = 0) -> None:
        self._shown = shown
        self._retractions_ahead, self._length_ahead = retractions, length
        self._parts: dict[int, _NewPart] = {}  # By the new attempt's own indexes.
        self._unfinished: set[int] = set()  # They lack text, or an end, that was shown.
        self._differing: set[int] = set()  # Their other fields are not yet as shown.
        self.next_index = 0
        self.has_news = False
        """Whether a part has ended or changed beyond what was shown. That can wait until the other
        parts have been repeated."""

    @property
    def has_repeated_all(self) -> bool:
        """Whether all the shown text, and each shown end of a part, has come again."""
        is_behind = self._retractions_ahead or self._unfinished
        return not is_behind and len(self._parts) == len(self._shown)

    @property
    def has_same_fields(self) -> bool:
        return not self._differing

    def add_delta(self, delta: Delta) -> bool:
        new, text = self._parts[delta.index], delta.text
        start = new.length
        new.length += len(text)
        if new.shown is None:
            new.other_text.write(text)
            self._length_ahead -= len(text)
            return self._length_ahead >= 0
        if new.length == len(new.shown_text) and new.shown.is_open:
            self._unfinished.discard(delta.index)
        if new.shown_text.startswith(text, start):
            return True
        new.other_text.write(text)
        return False

    def add(self, event: PartEvent) -> bool:
        if isinstance(event, Retracted):
            return self._retract(event.indexes)
        if isinstance(event, PartStarted):
            self._parts[event.index] = _NewPart(event.part)
            self.next_index = event.index + 1
            return bool(self._retractions_ahead) or self._pair(event.index, len(self._parts) - 1)
        new = self._parts[event.index]
        new.part = event.part
        new.is_open &= not isinstance(event, PartEnded)
        was_as_shown = event.index not in self._differing
        can_wait = new.shown is None or self._compare(event.index, new, new.shown)
        if isinstance(event, PartUpdated) and was_as_shown and event.index in self._differing:
            self.has_news = True
        return can_wait

    def difference(
        self, index_of: Callable[[int], int], next_index: int
    ) -> tuple[list[Event], dict[int, int]]:
        """The events that turn the shown parts into the new ones, and the index of each new part.

        `index_of` gives the index that the caller knows for a shown draft's own. `next_index` is
        the first that the caller has not seen.
        """
        count = 0
        for old, new in zip(self._shown, self._parts.values(), strict=False):
            if not _continues(old, new):
                break
            count += 1
        events: list[Event] = []
        if void := self._shown[count:]:
            text = "".join([old.text for old in self._shown[:count] if old.kind is Text])
            events.append(Retracted(tuple([index_of(old.index) for old in void]), text, "replaced"))
        indexes = {}
        for place, (own_index, new) in enumerate(self._parts.items()):
            if place < count:
                old = self._shown[place]
                index = index_of(old.index)
            else:
                index = next_index + place - count
                old = Draft(index, as_started(new.part))
                old.start(index)
                events.append(PartStarted(index, old.part))
            indexes[own_index] = index
            events += _events_between(old, new, index)
        return events, indexes

    def _retract(self, indexes: tuple[int, ...]) -> bool:
        for index in indexes:
            del self._parts[index]
        if not self._retractions_ahead:
            return False
        self._retractions_ahead -= 1
        return bool(self._retractions_ahead) or all(
            self._pair(index, place) for place, index in enumerate(self._parts)
        )

    def _pair(self, index: int, place: int) -> bool:
        """Take a new part for the repeat of the shown part at this place, if it can be."""
        if place >= len(self._shown):
            return False
        new, old = self._parts[index], self._shown[place]
        if type(new.part) is not old.kind or not old.text.startswith(new.text):
            return False
        new.shown, new.shown_text, new.other_text = old, old.text, StringIO(newline="")
        return self._compare(index, new, old)

    def _compare(self, index: int, new: _NewPart, old: Draft) -> bool:
        is_finished = new.length == len(new.shown_text) and (old.is_open or not new.is_open)
        (self._unfinished.discard if is_finished else self._unfinished.add)(index)
        (self._differing.add if _fields_differ(old, new) else self._differing.discard)(index)
        if new.is_open:
            return True
        self.has_news |= old.is_open
        return _continues(old, new)


def _continues(old: Draft, new: _NewPart) -> bool:
    """Whether events can lead from the part as it was shown to the new part."""
    part = new.part
    if type(part) is not old.kind or not new.text.startswith(old.text):
        return False
    for name in _IDENTITY:
        if (
            hasattr(part, name)
            and (value := getattr(part, name))
            and old.get(name) not in (None, "", value)
        ):
            return False
    if old.is_open:
        return not isinstance(part, ToolCall) or part.name.startswith(old.get("name"))
    final = ("complete", "id", "name", "freeform") if old.kind is ToolCall else ("complete",)
    is_as_final = all(old.get(name) == getattr(part, name) for name in final)
    return is_as_final and not new.is_open and new.length == len(old.text)


def _fields_differ(old: Draft, new: _NewPart) -> bool:
    if old.is_open or new.is_open:
        return vars(old.part) | _UNREPORTED != vars(new.part) | _UNREPORTED
    return old.part != new.part or old.part.origin != new.part.origin


def _events_between(old: Draft, new: _NewPart, index: int) -> list[Event]:
    events: list[Event] = []
    text, part = new.text, new.part
    if missing := text[len(old.text) :]:
        events.append(old.delta_class(index, missing))
    if old.is_open and not new.is_open:
        events.append(PartEnded(index, part))
    elif old.has_unreported_change or _fields_differ(old, new):
        if new.is_open and old.kind in STREAMED:  # The last event's part has less text.
            whole: dict[str, Any] = {old.text_field: text}
            part = dataclasses.replace(part, **whole)
        events.append(PartUpdated(index, part))
    return events
