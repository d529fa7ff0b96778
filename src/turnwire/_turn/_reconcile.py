"""Making what was shown agree with what the server now says: a final payload, a retry, a replay.

In each case the leading parts that agree stand, the rest go in one `Retracted`, and what is missing
follows as deltas.
"""

from collections.abc import Container
from dataclasses import replace
from itertools import zip_longest
from operator import attrgetter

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
from .._util._text import encodable
from ._draft import STREAMED, Draft
from ._lifecycle import Lifecycle
from ._state import TurnState

_Report = StatusChanged | StepsUpdated | Unknown
_Unhindered = Heartbeat | ActionResolved | _Report  # No sign that a replay differs.
_PartEvent = PartStarted | PartUpdated | PartEnded | Delta | Retracted
_correction_of = attrgetter("_correction")
_IDENTITY = ("id", "kind", "type", "from_specialist", "to_specialist")


class Reconciler(Lifecycle):
    """The calls of `TurnBuilder` that take a final payload."""

    __slots__ = ()

    def settle(self, draft: Draft, final: str) -> None:
        """Make one part agree with the final text or arguments that the server gave for it."""
        if self.done or not draft._stands:
            return
        streamed = draft.text
        if draft._continuation is not None:
            rest = final[len(streamed) :] if final.startswith(streamed) else ""
            self.settle(draft._continuation, rest)
            final = final.removesuffix(rest)
        if final == streamed or (final := encodable(final)) == streamed:
            draft._set_text(final)  # Share the payload's string instead of holding a second copy.
        elif draft.is_open and final.startswith(streamed):
            draft._pending_surrogate = ""
            self.append(draft, final[len(streamed) :])
        elif draft.kind is Text and not (draft.is_open and draft is self._state.by_kind[Text][-1]):
            draft._correction = final  # Restarting the part now would move it behind later text.
        elif draft.is_open:
            self._correct({draft: final})
        else:
            self.deviate(f"a later payload differs from the ended {draft.kind.__name__}")

    def keep_matching_text(self, final: str) -> str:
        """Retract the text parts from the first that `final` contradicts; return what it adds."""
        final, texts = encodable(final), self.drafts(Text)
        length = matching = 0
        for draft in texts:
            if not final.startswith(draft.text, length):
                break
            draft._pending_surrogate, draft._correction = "", None
            length += len(draft.text)
            matching += 1
        if matching < len(texts):
            self.retract(texts[matching:], "corrected")
        return final[length:]

    def settle_text(self, final: str) -> None:
        """Make `turn.text` equal the final answer."""
        self.write(Text, self.keep_matching_text(final))

    def _apply_corrections(self) -> None:
        texts = self._state.by_kind.get(Text, ())
        if {*map(_correction_of, texts)} - {None}:
            finals = [each.text if each._correction is None else each._correction for each in texts]
            self.settle_text("".join(finals))

    def _report(self, event: _Report) -> None:
        """Pass on a report, and note it so that a replay does not pass it on again."""
        key = _fingerprint(event)
        self._reports[key] = self._reports.get(key, 0) + 1
        self.events.append(event)

    def _restart(self) -> None:
        """Void all that the first attempt showed."""
        if not self._state.drafts:
            self.deviate("the start event was repeated or came late")
        self.retract(self.drafts(), "replaced")
        state = self._state
        if state.actions is not None:
            self.events += map(ActionResolved, state.actions.settle_all())
        had_usage, deviations = state.usage is not None, state.deviations
        vars(state).clear()
        TurnState.__init__(state)
        state.deviations = deviations
        if had_usage:
            state.usage = Usage()
            self.events.append(UsageUpdated(state.usage))
        self.started, self._is_retry = False, True


class Replay:
    """Follows a new builder that tells the turn from its start, while the old one is still shown.

    What the new one repeats gives no event. When it has repeated everything, or at its first
    difference, it takes over: its parts get the indexes that the caller knows.
    """

    __slots__ = ("_drafts", "_lengths", "_new", "_owed", "_owed_reports", "_updates", "shown")

    def __init__(self, shown: Reconciler, new: Reconciler) -> None:
        self.shown, self._new = shown, new
        self._drafts = shown.drafts()
        self._lengths: list[int] = []  # How much of each part's text has been repeated.
        self._updates = [0] * len(self._drafts)
        self._owed_reports = dict(shown._reports)
        # A count of all that is yet to be repeated: events and characters.
        self._owed = 1 + sum(self._owed_reports.values())
        for draft in self._drafts:
            self._owed += 1 + len(draft.text) + draft._updates + (not draft.is_open)
        if ledger := shown._state.actions:
            ledger.begin_replay()
            new._state.actions = ledger

    def follow(self) -> Reconciler | None:
        """Move the news among the new builder's events to the shown one's.

        Once the replay is over, return the builder that goes on, which then has those events.
        """
        shown, new = self.shown, self._new
        events, new.events = new.events, []
        error = new._state.error
        for position, event in enumerate(events):
            if isinstance(event, _Unhindered):
                self._pass_on(event)
            elif error and isinstance(event, TurnFailed) and not self.has_repeated_all_parts():
                shown.fail(error)  # What was read before a failure is kept.
                return shown
            elif not (self._is_repeat(event) or (error and isinstance(event, PartEnded))):
                return self._take_over(events[position:])
        ledger = new._state.actions
        if self._owed or (ledger and ledger.unrepeated) or new._state.usage != shown._state.usage:
            return None
        return self._take_over([])

    def _pass_on(self, event: Event) -> None:
        if not isinstance(event, _Report):
            self.shown.events.append(event)
        elif self._owed_reports.get(key := _fingerprint(event)):
            self._owed_reports[key] -= 1
            self._owed -= 1
        else:
            self.shown._report(event)
            state = self.shown._state
            if isinstance(event, StepsUpdated):
                state.steps = event.steps
            state.tools_requested = self._new._state.tools_requested or state.tools_requested

    def _is_repeat(self, event: Event) -> bool:
        drafts, lengths = self._drafts, self._lengths
        if isinstance(event, Delta):
            is_repeat = drafts[event.index].text.startswith(event.text, lengths[event.index])
            lengths[event.index] += len(event.text)
            self._owed -= len(event.text)
            return is_repeat
        if isinstance(event, UsageUpdated):
            return True  # The turn gets the new usage as a whole, with the taking over.
        self._owed -= 1
        if isinstance(event, TurnStarted):
            return self.shown.started
        if not isinstance(event, PartStarted | PartUpdated | PartEnded):
            return False
        if event.index == len(drafts):
            return False
        old = drafts[event.index]
        if isinstance(event, PartStarted):
            lengths.append(0)
            return _may_be_same(old._first, event.part)
        if isinstance(event, PartUpdated):
            self._updates[event.index] += 1
            was_shown = self._updates[event.index] <= old._updates
        elif lengths[event.index] == len(old.text) and _may_be_same(old.part, event.part):
            was_shown = not old.is_open
        else:
            return False
        # Such news can wait for the taking over, if the parts after this one may yet be repeated.
        self._owed += not was_shown
        return was_shown or len(lengths) < len(drafts)

    def has_repeated_all_parts(self) -> bool:
        return self._new.started and self._count_agreeing(self._new.drafts()) == len(self._drafts)

    def _count_agreeing(self, drafts: list[Draft]) -> int:
        agreements = [*map(_continues, self._drafts, drafts), False]
        return agreements.index(False)

    def _take_over(self, rest: list[Event]) -> Reconciler:
        """Tell what it takes to get from the shown turn to the new one, and then `rest`."""
        shown, new = self.shown, self._new
        events, before, state = shown.events, shown._state, new._state
        if not shown.started:
            events += [event for event in rest if isinstance(event, TurnStarted)]
        # After a retraction, what a replay tells first need not be what was shown last.
        if state.actions and shown._next_index == len(before.drafts):
            events += map(ActionResolved, state.actions.settle_unrepeated())
        self._tell_parts()
        for event in rest:
            if not isinstance(
                event, _PartEvent | TurnStarted | UsageUpdated | TurnEnded | TurnFailed
            ):
                self._pass_on(event)
        state.steps = state.steps or before.steps
        if state.steps != before.steps:
            events.append(StepsUpdated(state.steps))
        if state.usage != before.usage and (usage := state.usage or Usage()) != before.usage:
            events.append(UsageUpdated(usage))
        state.usage = state.usage or (before.usage and Usage())
        if new.done:
            ending = rest[-1]
            events.append(
                replace(ending, usage=state.usage) if isinstance(ending, TurnEnded) else ending
            )
        new.events, new._next_index = events, shown._next_index
        return new

    def _tell_parts(self) -> None:
        shown, drafts = self.shown, self._new.drafts()
        events, count = shown.events, self._count_agreeing(drafts)
        kept, void = self._drafts[:count], self._drafts[count:]
        if void:
            text = "".join([draft.text for draft in kept if draft.kind is Text])
            events.append(Retracted(tuple([draft.index for draft in void]), text, "replaced"))
        for draft, old in zip_longest(drafts, kept):
            if old is None:
                old = _as_started(draft, shown._next_index)
                shown._next_index += 1
                events.append(PartStarted(old.index, old.part))
            draft.index = old.index
            if text := draft.text[len(old.text) :]:
                events.append(STREAMED[draft.kind][1](draft.index, text))
            if old.is_open and not draft.is_open:
                events.append(PartEnded(draft.index, draft.part))
            elif _has_news(old, draft, shown._unreported or ()):
                events.append(PartUpdated(draft.index, draft.part))


def _fingerprint(event: _Report) -> int:
    """What tells one report from another, without what a replay may stamp anew."""
    if isinstance(event, StepsUpdated):
        return hash(tuple([(s.key, s.label, s.status, len(s.tool_calls)) for s in event.steps]))
    if isinstance(event, StatusChanged):
        return hash((event.code, event.message, event.tools, event.tool_name, event.call_id))
    return hash(event.name)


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


def _has_news(old: Draft, new: Draft, unreported: Container[Draft]) -> bool:
    if old.is_open:
        return old._stands and new._updates > old._updates
    return old in unreported or new.part != old.part


def _as_started(draft: Draft, index: int) -> Draft:
    start = Draft(index, replace(draft.part, complete=False))
    start.is_open = True
    start._set_text("")
    return start
