"""What the caller has been shown, and what a later attempt's events add to it.

One attempt is *on show*: the turn has its parts and facts, and its events pass through with only
their indexes changed. A new attempt is *behind* while it repeats what was shown, and then its
events are dropped. At its first difference, or when it has repeated everything, it takes over.
"""

import sys

from ..._model._events import (
    ActionRequired,
    ActionResolved,
    Delta,
    Event,
    Heartbeat,
    Retracted,
    StepsUpdated,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    UsageUpdated,
)
from ..._model._plain import to_dict
from ..._model._values import Step, TurnStatus, Usage
from ..._turn._reports import Report, fingerprint
from ..._turn._state import TurnState
from .._reading import Reading
from ._actions import AttemptActions
from ._comparison import Comparison, PartEvent
from ._responses import Response, Responses, add_usages

_NEVER_ENOUGH = sys.maxsize  # More retractions than any attempt will make.


class _Attempt:
    """What one attempt's events have said, as far as they have been passed on."""

    actions: AttemptActions  # Known once the attempt has started.

    def __init__(self, reading: Reading, response: Response) -> None:
        self.reading = reading
        self.response = response
        """Until the attempt starts and shows its id, this is the response that is on show."""
        self.known_length: int | None = None
        self.reports: dict[int, int] = {}
        self.repeated_reports = 0
        self.steps: tuple[Step, ...] = ()
        self.usage: Usage | None = None

    def join(self, response: Response, turn_id: str | None) -> None:
        self.response = response
        self.actions = AttemptActions(response.actions, has_turn_id=turn_id is not None)

    def length(self) -> int:
        """How much text it has had, with what it retracted.

        The answer is kept until more events come, since each later attempt would add it up again.
        """
        if self.known_length is None:
            builder = self.reading.builder
            standing = sum([len(draft.text) for draft in builder.drafts()])
            self.known_length = builder.retracted_length + standing
        return self.known_length


class ShownTurn:
    """Begins with the `first` attempt on show, all of whose events the caller has had.

    If that one `is_stored`, it stands for a turn from another parser, whose reports are unknown.
    """

    __slots__ = (
        "_attempts", "_behind", "_comparison", "_indexes", "_offset", "_on_show", "_other_usage",
        "_responses", "_steps", "_stored", "_tools_requested", "_usage",
    )  # fmt: skip

    def __init__(self, first: Reading, *, is_stored: bool = False) -> None:
        state, log = first.builder.state, first.builder.reports
        reports = log.counts() if log else {}
        self._responses = Responses(state.extra_usage if is_stored else None)
        if is_stored:
            state.extra_usage = None
        response = self._responses.find(first, state.id, None)
        self._on_show = attempt = _Attempt(first, response)
        attempt.join(response, state.id)
        if state.actions is not None:
            attempt.actions.adopt(state.actions)
        attempt.reports = dict(reports)
        attempt.steps, attempt.usage = state.steps, state.usage
        self._stored = attempt if is_stored else None
        self._attempts = {first: attempt}
        self._behind: _Attempt | None = None
        self._comparison = Comparison([])  # Of the attempt that is behind, while there is one.
        # The caller's index for a part on show: the one listed, or else its own plus the offset.
        self._indexes: dict[int, int] = {}
        self._offset = 0
        # What the caller was last told, by whichever attempt.
        self._steps, self._usage = state.steps, state.usage
        self._tools_requested: list[str] = []
        response.reports = dict(reports)
        if is_stored and state.steps:
            response.reports[fingerprint(StepsUpdated(state.steps))] = 1
        response.report_count = sum(response.reports.values())
        self._other_usage = self._responses.spent_beside(attempt.response)

    @property
    def reading(self) -> Reading:
        """The attempt that is on show."""
        return self._on_show.reading

    def state(self) -> TurnState:
        """The turn as it is shown: the attempt on show, with what outlasts an attempt."""
        state = self._on_show.reading.builder.state.copy()
        state.steps, state.usage = self._steps, state.usage or self._usage
        state.actions = self._on_show.response.actions.ledger
        # If the two are equal, a replay has reported again the extra tokens of a stored turn.
        if state.extra_usage != self._other_usage:
            state.extra_usage = add_usages([self._other_usage, state.extra_usage])
        state.tools_requested = max(state.tools_requested or [], self._tools_requested, key=len)
        return state

    def is_another_response(self, reading: Reading) -> bool:
        """Whether this attempt is behind, and has another id than the turn shows."""
        if self._behind is None or self._behind.reading is not reading:
            return False
        return self._behind.response is not self._on_show.response

    def has_repeated_all(self, reading: Reading) -> bool:
        """Whether this attempt has all the parts and actions that are shown."""
        if self._behind is not None and self._behind.reading is reading:
            return self._comparison.has_repeated_all and not self._behind.actions.unrepeated
        return reading is self.reading

    def note_answer(self, action_id: str) -> None:
        self._on_show.response.actions.note_answer(action_id)

    def note_abandoned(self, reading: Reading) -> None:
        """A gateway has spliced a retry in after this attempt."""
        attempt = self._attempts[reading]
        attempt.response.abandoned_length = attempt.length()

    def pass_on(self, reading: Reading, events: list[Event]) -> list[Event]:
        """The events that the caller gets for these events of an attempt."""
        attempt = self._attempts.get(reading) or self._add(reading)
        passed: list[Event] = []
        if events:
            attempt.known_length = None
        for event in events:
            if not isinstance(event, Delta):
                self._pass_on_other(attempt, event, passed)
            elif attempt is self._on_show:
                event.index = self._index_of(event.index)
                passed.append(event)
            elif not self._comparison.add_delta(event) or self._has_caught_up(attempt):
                passed += self.take_over()
        return passed

    def pass_on_again(self, reading: Reading) -> list[Event]:
        """Bring back an attempt that has ended since another one replaced it."""
        self._add(reading)
        return self.pass_on(reading, reading.builder.turn.to_events())

    def take_over(self) -> list[Event]:
        """Put the attempt that is behind on show, and return the events that this takes."""
        old, new, comparison = self._on_show, self._behind, self._comparison
        if new is None:
            return []
        next_index = old.reading.builder.next_index + self._offset
        part_events, self._indexes = comparison.difference(self._index_of, next_index)
        next_index += sum(index >= next_index for index in self._indexes.values())
        self._offset = next_index - comparison.next_index
        self._tools_requested = self.state().tools_requested or []
        self._on_show, self._behind, self._comparison = new, None, Comparison([])
        self._count_usage(old)
        self._attempts = {new.reading: new}
        has_retracted = any(isinstance(event, Retracted) for event in part_events)
        if new.response is not old.response:
            resolved = self._leave(old.response)
        elif has_retracted or old is self._stored:
            # It may yet come to the action that waits. A stored turn does not know of text that it
            # retracted, so a replay can seem to go beyond it before it has reached the action.
            resolved = []
        else:
            resolved = list(map(ActionResolved, new.actions.withdraw_unrepeated()))
        self._stored = None
        # An attempt with no id is taken for a replay, unless its answer differs.
        is_another_answer = has_retracted and new.reading.builder.state.id is None
        is_same = new.response is old.response and not is_another_answer
        return [*resolved, *part_events, *self._correct_progress(new, is_same_response=is_same)]

    def _add(self, reading: Reading) -> _Attempt:
        started = {key: each for key, each in self._attempts.items() if key.builder.started}
        attempt = _Attempt(reading, self._on_show.response)
        self._attempts = started | {self.reading: self._on_show, reading: attempt}
        return attempt

    def _pass_on_other(self, attempt: _Attempt, event: Event, passed: list[Event]) -> None:
        if isinstance(event, Heartbeat):
            passed.append(event)
        elif isinstance(event, Report):
            passed += self._report(attempt, event)
        elif isinstance(event, TurnStarted):
            passed += self._start(attempt, event)
        elif isinstance(event, PartEvent):
            passed += self._part_event(attempt, event)
        elif isinstance(event, UsageUpdated):
            passed += self._usage_event(attempt, event)
        elif isinstance(event, ActionRequired):
            passed += self._request(attempt, event)
        elif isinstance(event, ActionResolved):
            passed += map(ActionResolved, attempt.actions.note_resolution(event.action))
        elif isinstance(event, TurnEnded | TurnFailed):
            passed += self._end(attempt, event)
        if attempt is self._behind and self._has_caught_up(attempt):
            passed += self.take_over()

    def _part_event(self, attempt: _Attempt, event: PartEvent) -> list[Event]:
        if attempt is self._on_show:
            return [self._with_known_indexes(event)]
        return [] if self._comparison.add(event) else self.take_over()

    def _usage_event(self, attempt: _Attempt, event: UsageUpdated) -> list[Event]:
        attempt.usage = event.usage
        if attempt is not self._on_show:
            return []
        self._usage = event.usage
        return [event]

    def _request(self, attempt: _Attempt, event: ActionRequired) -> list[Event]:
        """The server waits for the answer, so an attempt that is behind must take over now."""
        if not attempt.actions.note_request(event.action):
            return []
        events = [] if attempt is self._on_show else self.take_over()
        return [*events, *map(ActionResolved, attempt.actions.withdraw_unrepeated()), event]

    def _start(self, attempt: _Attempt, event: TurnStarted) -> list[Event]:
        shown = self._on_show
        if attempt is shown:  # The first attempt had not started, and has now been resumed.
            shown.response.id = event.id
            return [event]
        self._count_usage(self._behind or shown)
        attempt.join(self._responses.find(attempt.reading, event.id, shown.response), event.id)
        self._behind, self._attempts = attempt, {shown.reading: shown, attempt.reading: attempt}
        builder = shown.reading.builder
        retractions = length = 0
        if attempt.response is shown.response:
            if retractions := builder.retractions:
                length = shown.length()
        elif attempt.response.abandoned_length is not None:
            # This repeats a body in which a gateway spliced a retry. Compare nothing before that.
            retractions, length = _NEVER_ENOUGH, attempt.response.abandoned_length
        self._comparison = Comparison(builder.state.drafts, retractions, length)
        return [] if builder.started else [event, *self.take_over()]

    def _has_caught_up(self, attempt: _Attempt) -> bool:
        comparison = self._comparison
        if not comparison.has_repeated_all:
            return False
        if comparison.has_news or attempt.response is not self._on_show.response:
            return True
        # A replay is about to repeat these too. Taking over sooner would set the turn back.
        return (
            comparison.has_same_fields
            and attempt.usage == self._usage
            and attempt.repeated_reports >= attempt.response.report_count
            and not attempt.actions.unrepeated
        )

    def _report(self, attempt: _Attempt, event: Report) -> list[Event]:
        key = fingerprint(event)
        count = attempt.reports[key] = attempt.reports.get(key, 0) + 1
        attempt.repeated_reports += 1
        response, shown_count = attempt.response, self._on_show.response.reports.get(key, 0)
        is_new = count > response.reports.get(key, 0)
        if is_new:
            response.reports[key] = count
            response.report_count += 1
            is_new = count > shown_count and not self._came_before_storing(attempt, event)
        if isinstance(event, StepsUpdated):
            attempt.steps = event.steps
            if attempt is self._on_show:  # Steps are state, so even a repeat can be news.
                is_new |= key != fingerprint(StepsUpdated(self._steps))
            if is_new or attempt is self._on_show:
                self._steps = event.steps
        return [event] if is_new else []

    def _came_before_storing(self, attempt: _Attempt, event: Report) -> bool:
        """Whether the caller saw this report before the turn was stored.

        A stored turn does not list its reports. We assume so while the replay is still behind it.
        """
        if self._stored is None or attempt is not self._behind:
            return False
        if attempt.response is not self._stored.response:
            return False
        if isinstance(event, StepsUpdated) and _differ(attempt.steps, self._steps):
            return len(event.steps) <= len(self._steps)
        return not self._comparison.has_repeated_all or bool(attempt.actions.unrepeated)

    def _end(self, attempt: _Attempt, ending: TurnEnded | TurnFailed) -> list[Event]:
        events = self.take_over() if attempt is self._behind else []
        self._count_usage(self._behind or attempt)
        if isinstance(ending, TurnEnded):
            events += map(ActionResolved, attempt.actions.withdraw_unrepeated())
            events += self._correct_progress(attempt, is_same_response=True)
            builder = attempt.reading.builder
            ending.usage = builder.state.usage or self._usage
            # The attempt's builder does not know of the answers given during earlier attempts.
            if builder.only_lacks_answers and not attempt.response.actions.ledger.is_waiting:
                ending.status = builder.state.status = TurnStatus.COMPLETED
        return [*events, ending]

    def _leave(self, response: Response) -> list[Event]:
        """Another response has taken over, so no answer to this one's actions counts any more."""
        actions, self._tools_requested = response.actions, []
        # A replay of a body with a spliced retry brings these again, and must not ask them.
        if response.abandoned_length is not None:
            return list(map(ActionResolved, actions.ledger.resolve_all()))
        return list(map(ActionResolved, actions.withdraw(actions.ledger.waiting_positions())))

    def _correct_progress(self, attempt: _Attempt, *, is_same_response: bool) -> list[Event]:
        """Make the steps and the usage the attempt's own. A replay that has none erases nothing."""
        events: list[Event] = []
        if attempt.steps or not is_same_response:
            if _differ(attempt.steps, self._steps):
                events.append(StepsUpdated(attempt.steps))
            self._steps = attempt.steps
        usage = attempt.usage
        if usage is None and self._usage is not None and not is_same_response:
            usage = Usage()  # No event could say that there is none any more.
        if usage is not None and usage != self._usage:
            self._usage = usage
            events.append(UsageUpdated(usage))
        return events

    def _count_usage(self, attempt: _Attempt) -> None:
        attempt.response.note_usage(attempt.reading)
        self._other_usage = self._responses.spent_beside(self._on_show.response)

    def _index_of(self, own_index: int) -> int:
        return self._indexes.get(own_index, own_index + self._offset)

    def _with_known_indexes(self, event: PartEvent) -> Event:
        if isinstance(event, Retracted):
            event.indexes = tuple(map(self._index_of, event.indexes))
        else:
            event.index = self._index_of(event.index)
        return event


def _differ(steps: tuple[Step, ...], others: tuple[Step, ...]) -> bool:
    """A turn may have been stored without `raw`, so that makes no difference."""
    return steps is not others and list(map(to_dict, steps)) != list(map(to_dict, others))
