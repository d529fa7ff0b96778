"""The one state machine. Whatever a dialect calls, and in whatever order, these hold:

- `TurnStarted` comes once, before everything but `Heartbeat`, `Unknown` and `TurnFailed`.
- There is one ending, and it is last: any call after it does nothing.
- Text arrives only in deltas, which are never empty and always encodable.
- An index is never reused, and every started part is ended or retracted before the ending.
- An ended call or reasoning part never changes its text.
- A turn ends as `requires_action` only if each of its calls is complete.

A call that finds the stream at fault raises a `StreamError`, before it changes anything. The
parser turns that into the ending.
"""

from collections.abc import Iterable
from typing import Any

from .._model._actions import Action
from .._model._errors import LimitExceeded
from .._model._events import (
    ActionRequired,
    ActionResolved,
    Heartbeat,
    StatusChanged,
    StepsUpdated,
    TurnEnded,
    Unknown,
    UsageUpdated,
)
from .._model._parts import ToolCall
from .._model._values import (
    NORMAL_ENDINGS,
    SERVER_ENDINGS,
    IncompleteReason,
    Step,
    TurnStatus,
    Usage,
)
from .._util._text import encodable
from ._ledger import ActionLedger
from ._lifecycle import CHARACTERS_PER_FIELD
from ._reconcile import Reconciler
from ._usage import merge_usage

# In Python 3.11, looking up an enum's member takes as long as a call.
_COMPLETED, _REQUIRES_ACTION = TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION
_ENDINGS: dict[str, tuple[TurnStatus, IncompleteReason | None]] = {
    **{status: (status, None) for status in SERVER_ENDINGS},
    **{reason: (TurnStatus.INCOMPLETE, reason) for reason in IncompleteReason},
    TurnStatus.INCOMPLETE: (TurnStatus.INCOMPLETE, IncompleteReason.OTHER),
}


class TurnBuilder(Reconciler):
    """Takes a dialect's calls, keeps `turn` up to date and adds what happened to `events`."""

    __slots__ = ()

    def end(self, status: TurnStatus | IncompleteReason = TurnStatus.COMPLETED) -> None:
        """End the turn as the server did. The calls and actions can overrule a normal end.

        An `IncompleteReason` ends it as incomplete, for that reason. `REQUIRES_ACTION` is the
        server's word that its calls are done. After any other ending, a call that is still open
        counts only if its arguments are a whole JSON value.
        """
        if status not in _ENDINGS:
            raise ValueError(f"a turn cannot end as {status}; for a failure, call fail()")
        if not self._proceed():
            return
        state = self._state
        if state.actions is not None:
            self.events += map(ActionResolved, state.actions.resolve_unrepeated())
        self._apply_corrections()
        if status in NORMAL_ENDINGS:
            status = self._end_normally(promises_calls=status is _REQUIRES_ACTION)
        else:
            self._end_all_parts(complete=False)
        status, state.incomplete_reason = _ENDINGS[status]
        self._conclude(TurnEnded(status, state.finish_reason, state.usage, state.incomplete_reason))

    def _end_normally(self, *, promises_calls: bool) -> TurnStatus | IncompleteReason:
        calls = self._state.by_kind.get(ToolCall)
        if calls:
            self._end_calls([call for call in calls if call.is_open], are_closed=promises_calls)
        self._end_all_parts(complete=True)
        if calls and not all(call.get("complete") for call in calls):
            return IncompleteReason.UNFINISHED
        if calls or self._state.is_waiting:
            return _REQUIRES_ACTION
        if promises_calls:  # With no action either, the call that the server promised never came.
            return _REQUIRES_ACTION if self.turn.actions else IncompleteReason.UNFINISHED
        return _COMPLETED

    # Actions

    def require(self, action: Action) -> None:
        """Ask the client for an answer. Repeating the latest pending request does nothing."""
        if not self._proceed():
            return
        ledger = self._state.actions = self._state.actions or ActionLedger(self._state.id)
        if len(ledger.seen) >= self.limits.max_parts and not ledger.knows(action):
            raise LimitExceeded(f"more actions than max_parts ({self.limits.max_parts})")
        if ledger.note(action):
            self.events += map(ActionResolved, ledger.resolve_unrepeated())
            self.events.append(ActionRequired(action))

    def resolve(self, action_id: str | None) -> None:
        """Report that the server no longer waits for the action with this id, if there is one."""
        ledger = self._state.actions
        if ledger is not None and action_id is not None and self._proceed():
            self.events += map(ActionResolved, ledger.resolve(action_id))

    def resolve_all(self) -> None:
        """Report that the server waits for no action."""
        ledger = self._state.actions
        # Before the start, the ledger still follows the connection before this one.
        if ledger is not None and self.started and not self.done:
            self.events += map(ActionResolved, ledger.resolve_all())

    # Progress

    def status(self, event: StatusChanged, *, tools_requested: Iterable[str] = ()) -> None:
        """Pass on a progress report."""
        if self._proceed():
            self._state.tools_requested = self._state.tools_requested or []
            self._state.tools_requested += tools_requested
            self._report(event)

    def steps(self, steps: Iterable[Step]) -> None:
        """Replace the steps. An empty list erases nothing."""
        if self._proceed() and (steps := tuple(steps)):
            self._state.steps = steps
            self._report(StepsUpdated(steps))

    def usage(self, usage: Usage, *, replace: bool = False) -> None:
        """Merge in a report of running totals, or have it `replace` the last as a whole."""
        if self._proceed() and (usage.raw or usage != Usage()):
            before = self._state.usage
            if before is not None:
                self._restate(CHARACTERS_PER_FIELD * len(before.raw))
            self._state.usage = after = merge_usage(None if replace else before, usage)
            if before is None or after != before:
                self.events.append(UsageUpdated(after))

    def extra_usage(self, usage: Usage) -> None:
        """Report all the tokens so far that the API leaves out of its usage. There is no event."""
        if self._proceed():
            self._state.extra_usage = usage

    def heartbeat(self, timestamp: float | None = None, comment: str | None = None) -> None:
        """Pass on a sign of life."""
        if not self.done:
            self.events.append(Heartbeat(timestamp, comment))

    def unknown(self, name: str, data: Any) -> None:
        """Pass on an event that the dialect does not read."""
        if not self.done:
            event = Unknown(encodable(name), data)
            if not self.started:
                self._first_unknown = self._first_unknown or event
            self._report(event)
