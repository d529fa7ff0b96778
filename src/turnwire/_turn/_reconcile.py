"""Making what was shown agree with what the server now says: a final payload, a retry, a replay.

In each case the leading parts that agree stand, the rest go in one `Retracted`, and what is missing
follows as deltas.
"""

from collections.abc import Callable, Container
from functools import cached_property
from itertools import zip_longest

from .._model._events import (
    ActionResolved,
    Delta,
    Event,
    Heartbeat,
    PartEnded,
    PartStarted,
    PartUpdated,
    Retracted,
    StatusChanged,
    StepsUpdated,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    Unknown,
    UsageUpdated,
)
from .._model._parts import Part, Text, ToolCall
from .._model._values import Usage
from ._builder import TurnBuilder, _fingerprint
from ._draft import Draft, as_started

_Report = StatusChanged | StepsUpdated | Unknown
_NoSignOfDifference = Heartbeat | ActionResolved | _Report
_PartEvent = PartStarted | PartUpdated | PartEnded | Delta | Retracted
_ToldByTakingOver = _PartEvent | TurnStarted | UsageUpdated | TurnEnded | TurnFailed
_IDENTITY = ("id", "kind", "type", "from_specialist", "to_specialist")


class _Repetition:
    """How much of one shown part a replay has told again."""

    __slots__ = ("has_ended", "length", "old", "updates")

    def __init__(self, old: Draft) -> None:
        self.old = old
        self.length = self.updates = 0
        self.has_ended = False

    @property
    def is_whole(self) -> bool:
        old = self.old
        has_all_events = self.updates >= old._updates and (self.has_ended or old.is_open)
        return has_all_events and self.length == len(old.text)

    def withhold(self, text: str) -> bool:
        """Count the text as repeated, if it is, and if more is left to repeat after it."""
        shown, end = self.old.text, self.length + len(text)
        if end >= len(shown) or shown[self.length : end] != text:
            return False
        self.length = end
        return True


class Replay:
    """Follows a new builder that tells the turn from its start, while the old one is still shown.

    What the new one repeats gives no event. When it has repeated everything, or at its first
    difference, it takes over: its parts get the indexes that the caller knows. Its events only
    tell when that moment has come. What to report then follows from the two sets of parts.
    """

    def __init__(self, shown: TurnBuilder, new: TurnBuilder) -> None:
        self.shown, self._new = shown, new
        self._drafts = shown._state.drafts
        self._repetitions: dict[int, _Repetition] = {}  # By the new builder's indexes.
        self._unfinished: set[int] = set()
        self._repeated_reports: dict[int, int] = {}
        # Up to the stream's last retraction, it tells text that is no longer there to compare.
        self._is_comparable = not shown._retractions
        self._uncompared_size = 0
        new._state.actions = shown._state.actions

    def follow(self) -> TurnBuilder | None:
        """Move what is new among the new builder's events to the shown one's.

        Once the replay is over, return the builder that goes on, which then has those events.
        """
        shown, new = self.shown, self._new
        events, new.events = new.events, []
        error = new._state.error
        for position, event in enumerate(events):
            if isinstance(event, _NoSignOfDifference):
                self._pass_on(event)
            elif error and isinstance(event, TurnFailed) and not self.has_repeated_all_parts():
                shown.fail(error)  # What was read before a failure is kept.
                return shown
            elif not (self._withhold(event) or (error and isinstance(event, PartEnded))):
                return self._take_over(events[position:])
        if not self._is_comparable and new._retractions >= shown._retractions:
            self._is_comparable = True
            if not all(map(self._withhold_whole, new._state.drafts)):
                return self._take_over([])
        return self._take_over([]) if self._has_caught_up() else None

    def withholder(self, index: int) -> Callable[[str], bool]:
        """A quicker way than `follow` for a part's deltas. Those that it declines need `follow`."""
        return (
            self._repetitions[index].withhold if self._is_comparable else self._withhold_uncompared
        )

    def has_repeated_all_parts(self) -> bool:
        has_started_too = self._new.started or not self.shown.started
        return has_started_too and self._count_agreeing() == len(self._drafts)

    @cached_property
    def _shown_size(self) -> int:
        return self.shown._retracted_size + sum([len(draft.text) for draft in self._drafts])

    def _has_caught_up(self) -> bool:
        if self._unfinished or len(self._repetitions) < len(self._drafts):
            return False
        shown, new = self.shown, self._new
        ledger = new._state.actions
        return (
            self._is_comparable
            and new.started
            and new._state.usage == shown._state.usage
            and self._repeated_reports == shown._reports
            and not (ledger and ledger.unrepeated)
        )

    def _pass_on(self, event: Event) -> None:
        shown, repeated = self.shown, self._repeated_reports
        if not isinstance(event, _Report):
            shown.events.append(event)
            return
        key = _fingerprint(event)
        repeated[key] = repeated.get(key, 0) + 1
        if repeated[key] > shown._reports.get(key, 0):
            shown._report(event)
            if isinstance(event, StepsUpdated):
                shown._state.steps = event.steps
            if requested := self._new._state.tools_requested:
                shown._state.tools_requested = requested

    def _withhold(self, event: Event | Delta) -> bool:
        """Count an event as repeated. Return False instead if it shows a difference."""
        if not isinstance(event, _PartEvent):
            # The turn gets the new usage as a whole, with the taking over.
            is_repeated_start = isinstance(event, TurnStarted) and self.shown.started
            return is_repeated_start or isinstance(event, UsageUpdated)
        if not self._is_comparable:
            return self._withhold_uncompared(event.text if isinstance(event, Delta) else "")
        repetitions = self._repetitions
        if isinstance(event, Retracted):
            return False
        if isinstance(event, PartStarted):
            if len(repetitions) == len(self._drafts):
                return False
            repetitions[event.index] = _Repetition(self._drafts[len(repetitions)])
        repetition = repetitions[event.index]
        can_wait = self._advance(repetition, event)
        (self._unfinished.discard if repetition.is_whole else self._unfinished.add)(event.index)
        return can_wait

    def _withhold_uncompared(self, text: str) -> bool:
        """Text that cannot be compared counts as repeated, up to the size of all that was shown.

        Declining ends the replay, so it does no harm to count a declined text twice.
        """
        self._uncompared_size += len(text)
        return self._uncompared_size <= self._shown_size

    def _advance(
        self, repetition: _Repetition, event: PartStarted | PartUpdated | PartEnded | Delta
    ) -> bool:
        old = repetition.old
        if isinstance(event, Delta):
            repetition.length += len(event.text)
            return old.text.startswith(event.text, repetition.length - len(event.text))
        if isinstance(event, PartStarted):
            return _may_be_same(old._first, event.part)
        if isinstance(event, PartUpdated):
            repetition.updates += 1
            was_shown = repetition.updates <= old._updates
        elif repetition.length == len(old.text) and _may_be_same(old.part, event.part):
            repetition.has_ended, was_shown = True, not old.is_open
            if was_shown and old.part == event.part and old.part.raw == event.part.raw:
                old._share(event.part)
        else:
            return False
        # What is new here can wait, as long as the parts after this one may yet be repeated.
        return was_shown or len(self._repetitions) < len(self._drafts)

    def _withhold_whole(self, draft: Draft) -> bool:
        """`_withhold` all the events that a part of the new builder has had."""
        events: list[Event | Delta] = [PartStarted(draft.index, draft._first)]
        events += [Delta(draft.index, draft.text)]
        events += [PartUpdated(draft.index, draft.part)] * draft._updates
        events += [] if draft.is_open else [PartEnded(draft.index, draft.part)]
        return all(map(self._withhold, events))

    def _count_agreeing(self) -> int:
        agreements = [*map(_continues, self._drafts, self._new._state.drafts), False]
        return agreements.index(False)

    def _take_over(self, rest: list[Event]) -> TurnBuilder:
        """Tell what it takes to get from the shown turn to the new one, and then `rest`."""
        shown, new = self.shown, self._new
        events, before, state = shown.events, shown._state, new._state
        if not shown.started:
            events += [event for event in rest if isinstance(event, TurnStarted)]
        count = self._count_agreeing()
        # The answer goes on past the action. Another attempt, though, may yet come to it.
        if state.actions and count == len(self._drafts):
            events += map(ActionResolved, state.actions.resolve_unrepeated())
        self._tell_parts(count)
        for event in rest:
            if not isinstance(event, _ToldByTakingOver):
                self._pass_on(event)
        state.steps = state.steps or before.steps
        if state.steps != before.steps:
            events.append(StepsUpdated(state.steps))
        if state.usage is None and before.usage is not None:
            state.usage = Usage()  # No event could say that there is none any more.
        if state.usage is not None and state.usage != before.usage:
            events.append(UsageUpdated(state.usage))
        if new.done:
            if isinstance(ending := rest[-1], TurnEnded):
                ending.usage = state.usage
            state.tools_requested = state.tools_requested or before.tools_requested
            events.append(ending)
        new.events, new._next_index = events, shown._next_index
        return new

    def _tell_parts(self, count: int) -> None:
        """The first `count` parts agree."""
        shown, drafts, events = self.shown, self._new.drafts(), self.shown.events
        kept, void = self._drafts[:count], self._drafts[count:]
        if void:
            text = "".join([draft.text for draft in kept if draft.kind is Text])
            events.append(Retracted(tuple([draft.index for draft in void]), text, "replaced"))
        for draft, old in zip_longest(drafts, kept):
            if old is None:
                old = Draft(shown._next_index, as_started(draft.part))
                old.is_open = True
                shown._next_index += 1
                events.append(PartStarted(old.index, old.part))
            draft.index = old.index
            if text := draft.text[len(old.text) :]:
                events.append(draft._delta_class(draft.index, text))
            if old.is_open and not draft.is_open:
                events.append(PartEnded(draft.index, draft.part))
            elif _has_changed(old, draft, shown._unreported or ()):
                events.append(PartUpdated(draft.index, draft.part))


def _may_be_same(old: Part, new: Part) -> bool:
    """Whether nothing that both of them say marks the new part as another."""
    pairs = [(getattr(old, name, None), getattr(new, name, None)) for name in _IDENTITY]
    return type(old) is type(new) and all(a == b or not (a and b) for a, b in pairs)


def _continues(old: Draft, new: Draft) -> bool:
    """Whether events can lead from the part as it was shown to the part as it is now."""
    if not (_may_be_same(old.part, new.part) and new.text.startswith(old.text)):
        return False
    if old.is_open:
        return old.kind is not ToolCall or new.get("name").startswith(old.get("name"))
    final = ("complete", "id", "name", "freeform") if old.kind is ToolCall else ("complete",)
    is_as_final = all(old.get(name) == new.get(name) for name in final)
    return is_as_final and not new.is_open and len(new.text) == len(old.text)


def _has_changed(old: Draft, new: Draft, unreported: Container[Draft]) -> bool:
    if old.is_open:
        return old._stands and new._updates > old._updates
    return old in unreported or new.part != old.part
