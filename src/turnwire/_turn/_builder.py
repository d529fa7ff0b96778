"""The one state machine. Whatever a dialect calls, and in whatever order, these hold:

- `TurnStarted` comes once, before everything but `Heartbeat`, `Unknown` and `TurnFailed`.
- There is one ending, and it is last: any call that a reader makes after it does nothing.
- Text arrives only in deltas, which are never empty and always encodable.
- An index is never reused, and every started part is ended or retracted before the ending.
- An ended call or reasoning part never changes its text.
- A turn ends as `requires_action` only if each of its calls is complete.

A call that finds the stream at fault raises a `StreamError`. The parser turns that into the ending.
"""

from collections.abc import Callable, Iterable
from copy import copy
from enum import Enum, auto
from typing import Any, TypeVar, Unpack

from .._model._actions import Action
from .._model._errors import (
    Advice,
    LimitExceeded,
    MalformedStream,
    Restarted,
    ServerError,
    TurnError,
)
from .._model._events import (
    ActionRequired,
    ActionResolved,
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
from .._model._parts import Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from .._model._values import (
    NORMAL_ENDINGS,
    SERVER_ENDINGS,
    IncompleteReason,
    JSONObject,
    Limits,
    Step,
    TurnStatus,
    Usage,
)
from .._util._json import AsSent
from .._util._text import encodable, excerpt, match_text
from ._draft import CHANGEABLE, Draft, DraftStage
from ._ledger import ActionLedger
from ._memory import TEXT_FACTOR, MemoryBudget
from ._reconcile import corrected_answer, judge_calls
from ._reports import Report, ReportLog
from ._state import STORED, Facts, TurnState
from ._turn import Turn
from ._usage import merge_usage

MAX_DEVIATIONS = 100
MAX_RESTATED_CHARACTERS = 256 * 2**20
"""`Retracted` and `PartUpdated` restate text, which is quadratic if a stream does it on purpose."""
MAX_CITATIONS_REPORTED_SINGLY = 32
"""Each `PartUpdated` also restates the citations, so more than these wait for the ending."""
# Copying one field of `raw` counts as 4 restated characters, and joining one more part as 100.
_CHARACTERS_PER_FIELD, _CHARACTERS_PER_PART = 4, 100
_USUAL_USAGE_FIELDS, _USUAL_USAGE_PAYLOAD = 32, 4096  # Within these, usage needs no counting.

_P = TypeVar("_P", bound=Part)
_DEFAULT_LIMITS = Limits()
_ENDINGS: dict[str, tuple[TurnStatus, IncompleteReason | None]] = {
    **{status: (status, None) for status in SERVER_ENDINGS},
    **{reason: (TurnStatus.INCOMPLETE, reason) for reason in IncompleteReason},
    TurnStatus.INCOMPLETE: (TurnStatus.INCOMPLETE, IncompleteReason.OTHER),
}


class Stage(Enum):
    """Whether a builder takes a reader's calls.

    This is independent of `started`, since a turn can fail before it starts.
    """

    OPEN = auto()
    HOLDING_FAILURE = auto()
    """No event has told of the `failure` yet. Next is `dismiss_failure` or `confirm_failure`."""
    ENDED = auto()
    """The ending is in `events`. There is no way back."""


class TurnBuilder:
    """Takes a dialect's calls, keeps `turn` up to date and adds what happened to `events`.

    A `Reader` is given one by its parser. Call `start`, then the methods for parts, actions and
    progress in any order, and last `end` or `fail`:

        builder = TurnBuilder()
        builder.start(id="turn_1")
        builder.write(Text, "Hello")
        builder.end()
        assert builder.turn.text == "Hello" and len(builder.events) == 5

    A method raises `MalformedStream` or `LimitExceeded` if the stream is at fault. Let that pass:
    the parser ends the turn with it.

    Args:
        limits: Of these, the builder applies `max_parts` and `max_turn_size`.
        strict: Makes each deviation a `MalformedStream`.
        advice_if_interrupted: The `advice` of a `StreamError` that has none.
        origin: What each part gets as its `origin`.
        holds_failure: Makes `fail` only stop the builder and set `failure`. Its owner then calls
            `confirm_failure` or `dismiss_failure`.
    """

    __slots__ = (
        "_advice", "_empty_call", "_holds_failure", "_newest", "_origin", "_resolving_error",
        "_restated", "_strict", "events", "failure", "first_unknown", "limits", "memory",
        "next_index", "only_lacks_answers", "originals", "reports", "retracted_length",
        "retractions", "stage", "started", "state", "turn",
    )  # fmt: skip

    def __init__(
        self,
        limits: Limits = _DEFAULT_LIMITS,
        *,
        strict: bool = False,
        advice_if_interrupted: Advice | None = None,
        origin: str | None = None,
        holds_failure: bool = False,
    ) -> None:
        self.state = TurnState()
        """For the builder's owner. A reader looks at `turn` instead."""
        self.turn = Turn(self.state)
        self.events: list[Event] = []
        """What has happened, and has not been taken by the parser yet."""
        self.limits = limits
        self.started = False
        """Whether the turn has begun."""
        self.stage = Stage.OPEN
        self.failure: TurnError | None = None
        """The error that `fail` was given, while it is held."""
        self.memory = MemoryBudget(limits.max_turn_size)
        self.originals: AsSent = {}
        """The current payload's strings that held half a surrogate pair: see `as_sent`."""
        self.first_unknown: Unknown | None = None
        """The first unknown event, as long as the turn has not started. It names the protocol if
        the stream turns out to be in another dialect."""
        self.reports: ReportLog | None = None
        self.only_lacks_answers = False
        """Whether the turn would have ended as `completed`, had its actions been answered."""
        self.next_index = 0
        self.retractions = self.retracted_length = 0
        """How many `Retracted` events there have been, and how much text they voided."""
        self._strict = strict
        self._advice = advice_if_interrupted
        self._origin = origin
        self._holds_failure = holds_failure
        self._resolving_error: TurnError | None = None
        self._restated = 0
        self._newest: Draft | None = None
        # A call that was closed with no arguments. It stays open until we know no limit cut it.
        self._empty_call: Draft | None = None

    # The turn as a whole

    @property
    def done(self) -> bool:
        """Whether the turn has ended, or has a `failure`. A reader's calls then do nothing."""
        return self.stage is not Stage.OPEN

    def restore(self, turn: Turn) -> None:
        """Make a new builder hold a copy of `turn`, with no event. Any failure of it is undone.

        Raises `ValueError` if the server has ended that turn.
        """
        if turn.status in SERVER_ENDINGS:
            raise ValueError(f"the turn is {turn.status}: its server ended it, so it cannot go on")
        values = {name: getattr(turn, name) for name in STORED}
        has_content = any(values[name] for name in ("id", "parts", "actions", "steps", "usage"))
        self.started = has_content or turn.status is TurnStatus.STREAMING
        status = TurnStatus.STREAMING if self.started else TurnStatus.PENDING
        self.state = TurnState.from_values(values | {"status": status, "error": None})
        self.turn = Turn(self.state)
        self.next_index = len(self.state.drafts)

    def start(self, **facts: Unpack[Facts]) -> None:
        """Begin the turn with these `Facts`. If you do not, it begins by itself, as a deviation.

        A second start with another id means that a gateway has begun a retry in the same body. That
        raises an exception: let it pass, and the parser gives the message to a new reader.
        """
        if self.started:
            if (new_id := facts.get("id")) and self.state.id not in (None, new_id):
                raise Restarted("a second turn started inside the first")
            self.deviate("the start event was repeated or came late")
        elif self.stage is Stage.OPEN:
            self.state.describe(facts)
            self.started, self.first_unknown = True, None
            state = self.state
            state.status = TurnStatus.STREAMING
            self.events.append(
                TurnStarted(state.id, state.model, state.conversation_id, state.request_id)
            )

    def describe(self, **facts: Unpack[Facts]) -> None:
        """Set `Facts` of the turn, with no event. `None` and "" never overwrite a value.

        Raises `TypeError` for a name that is no fact.
        """
        if self.stage is Stage.OPEN:
            self.state.describe(facts)

    def deviate(self, what: str) -> None:
        """Note a departure from the protocol that loses nothing. `what` describes it.

        Raises `MalformedStream` instead if the builder is strict.
        """
        if self.stage is not Stage.OPEN:
            return
        if self._strict:
            raise MalformedStream(what)
        what, noted = excerpt(what, 200), self.state.deviations
        if len(noted) < MAX_DEVIATIONS and what not in noted:
            self.state.deviations = (*noted, what)

    def count_kept(self, source: str | None = None) -> None:
        """Count the current payload, or else the JSON text `source`, towards `max_turn_size`.

        The builder's own methods count what they keep. Call this if the reader itself keeps
        something that can pile up. A payload counts once, however often this is called.
        """
        if self.stage is Stage.OPEN:
            self.memory.spend_on_json(source)

    def count_size(self, size: int) -> None:
        """Count `size` bytes of memory towards `max_turn_size`, for what a reader builds itself."""
        if self.stage is Stage.OPEN:
            self.memory.spend(size)

    def end(self, status: TurnStatus | IncompleteReason = TurnStatus.COMPLETED) -> None:
        """End the turn as the server did, and with it each part that is still open.

        `COMPLETED` becomes `requires_action` if there are calls or pending actions, and
        `incomplete` if an open call's arguments are not a whole JSON value. `REQUIRES_ACTION` is
        the server's word that its calls are done, even those with no arguments. An
        `IncompleteReason` ends the turn as `incomplete`, for that reason. `CANCELLED` stays so.

        Raises `ValueError` for any other status.
        """
        if status not in _ENDINGS:
            raise ValueError(f"a turn cannot end as {status}; for a failure, call fail()")
        if not self._start_if_needed():
            return
        state = self.state
        if (answer := corrected_answer(state.by_kind.get(Text, []))) is not None:
            self.settle_text(answer)
        if status in NORMAL_ENDINGS:
            status = self._end_normally(promises_calls=status is TurnStatus.REQUIRES_ACTION)
        else:
            self._end_all_parts(complete=False)
        status, state.incomplete_reason = _ENDINGS[status]
        self._conclude(TurnEnded(status, state.finish_reason, state.usage, state.incomplete_reason))

    def fail(self, error: TurnError, *, resolves_actions: bool = False) -> None:
        """End the turn with `error`: as `failed` for a `ServerError`, or else as `interrupted`.

        `resolves_actions` says that the server waits for no action after this error.
        """
        if self.stage is not Stage.OPEN:
            return
        if resolves_actions:  # Not yet, since they still need answers if the error is retried.
            self._resolving_error = error
        if not isinstance(error, ServerError):
            error.advice = error.advice or self._advice
        self.failure, self.stage = error, Stage.HOLDING_FAILURE
        if not self._holds_failure:
            self.confirm_failure(error)

    def dismiss_failure(self) -> None:
        """For the owner of a builder that holds its failure: go on as if there had been none."""
        if self.stage is Stage.HOLDING_FAILURE:
            self.failure, self.stage = None, Stage.OPEN

    def confirm_failure(self, error: TurnError) -> None:
        """For the owner of a builder that holds its failure: end the turn with `error` now."""
        self.dismiss_failure()
        if error is self._resolving_error:
            self.resolve_all()
        self._end_all_parts(complete=False)
        error.turn = self.turn
        self.state.error = error
        status = TurnStatus.FAILED if isinstance(error, ServerError) else TurnStatus.INTERRUPTED
        self._conclude(TurnFailed(status, error))

    # Parts

    def open(self, part: _P, native: Callable[[_P], JSONObject] | None = None) -> Draft:
        """Start a part, and return its draft. Any text that `part` has follows as a delta.

        If the API never sends the whole item, pass `native`: a function that makes `raw` from the
        part's later values. Next, `append` to the draft, and `close` it.
        """
        if part.origin is not None:  # It belongs to another turn, which must keep it as it is.
            part = copy(part)
        part.__dict__["origin"] = self._origin
        draft = Draft(self.next_index, part, native)
        if text := draft.text:
            draft.replace_text("")
        if self._start_if_needed():
            self.memory.spend_on_json()
            self._announce(draft)
            if text:
                self.append(draft, text)
        return draft

    def append(self, draft: Draft, text: str) -> None:
        """Add `text` to a part's text or arguments.

        After the part's end, text goes to a new part as a deviation, and arguments are a
        `MalformedStream`. After its retraction, text is void.
        """
        if not text or self.stage is not Stage.OPEN:
            return
        if not draft.text_field:
            raise MalformedStream(f"text arrived for a {draft.kind.__name__}, which has none")
        if draft.stage is not DraftStage.OPEN:
            self._append_after_end(draft, text)
            return
        self.memory.spend(TEXT_FACTOR * len(text.encode("utf-8", "surrogatepass")))
        if text := draft.add_text(self.as_sent(text) if self.originals else text):
            draft.correction = None
            self.events.append(draft.delta_class(draft.index, text))

    def as_sent(self, text: str) -> str:
        """A string of the current payload, with any half of a surrogate pair that it came with.

        Parsing turns such a half into U+FFFD. `append` undoes that by itself, so that the half can
        join the next delta's. Call this if you append something that you made from the string.
        """
        return self.originals[id(text)][0] if id(text) in self.originals else text

    def write(self, kind: type[Text | Reasoning | Refusal], text: str) -> Draft | None:
        """Add `text` to the latest part of this kind if that is open, or else to a new one.

        Returns that part's draft, or `None` if `text` is empty.
        """
        if not text:
            return None
        drafts = self.state.by_kind.get(kind)
        draft = drafts[-1] if drafts and drafts[-1].is_open else self.open(kind())
        self.append(draft, text)
        return draft

    def update(self, draft: Draft, *, quietly: bool = False, **fields: Any) -> bool:
        """Change fields other than the text, and say whether a `PartUpdated` reported it.

        `None` never overwrites a value. An open part that is changed `quietly` shows the change
        when it ends. Raises `TypeError` for a field that the part lacks, or that cannot change.
        """
        if self.stage is not Stage.OPEN or not draft.stands:
            return False
        news, changeable = {}, CHANGEABLE[draft.kind]
        for name, value in fields.items():
            if name not in changeable:
                raise TypeError(f"cannot update {sorted(fields.keys() - changeable)}")
            if value is not None:
                news[name] = value
        is_open = draft.is_open
        if draft.kind is ToolCall and not is_open and _renames(draft, news):
            # The client may be running an ended call already, so its id and name are final.
            self.deviate("a later payload differs from the ended ToolCall")
            return False
        self.memory.spend_on_json()
        is_news = not (quietly and is_open) and draft.differs(news)
        if is_news and is_open:
            self._restate(len(draft.text) + _CHARACTERS_PER_FIELD * len(draft.get("raw")))
        draft.change(news)
        if is_news:
            self.events.append(PartUpdated(draft.index, draft.part))
        return is_news

    def keep(self, draft: Draft, fields: JSONObject) -> None:
        """Add `fields` to a part's `raw`, with no event. It takes time only for the new ones."""
        if draft.stands and self.stage is Stage.OPEN:
            self.memory.spend_on_json()
            draft.add_to_raw(fields)

    def cite(self, draft: Draft, citation: JSONObject) -> None:
        """Add a citation to a `Text`. An open part reports its citations when it ends."""
        if self.stage is not Stage.OPEN or not draft.stands:
            return
        self.memory.spend_on_json()
        count = draft.add_citation(citation)
        if draft.is_open:
            return
        if count <= MAX_CITATIONS_REPORTED_SINGLY:
            self.events.append(PartUpdated(draft.index, draft.part))
        else:
            draft.has_unreported_change = True

    def close(self, draft: Draft, *, complete: bool = True) -> None:
        """End a part, because the server said that it is done, or with `complete=False` cut.

        Servers also close a call that a token limit cut before its first argument. So the newest
        call stays open if it is empty. It ends with the next part, or with the turn.
        """
        if self.stage is not Stage.OPEN or draft.stage is not DraftStage.OPEN:
            return
        if draft.kind is not ToolCall or not complete:
            self._end_part(draft, complete)
        elif draft is self._empty_call or (draft is self._newest and not draft.text.strip()):
            self._empty_call = draft
        else:
            self._end_calls([draft], are_closed=True)

    def drafts(self, *kinds: type[Part]) -> list[Draft]:
        """The drafts of the parts that stand, in order of arrival: of these kinds, or of all."""
        return self.state.drafts_of(kinds) if kinds else self.state.drafts.copy()

    def retract(self, drafts: Iterable[Draft], reason: str) -> None:
        """Void these parts, in one `Retracted` event that gives `reason`."""
        void = dict.fromkeys(
            each for draft in drafts for each in (draft, draft.continuation) if each and each.stands
        )
        if not self._start_if_needed() or not void:
            return
        standing = [draft for draft in self.drafts(Text) if draft not in void]
        self._restate(sum([len(draft.text) + _CHARACTERS_PER_PART for draft in standing]))
        self.retractions += 1
        for draft in reversed(void):
            self.retracted_length += len(draft.text)
            self.state.remove(draft)
            draft.retract()
        if self._empty_call in void:
            self._empty_call = None
        indexes = tuple([draft.index for draft in void])
        self.events.append(Retracted(indexes, self.state.joined(Text), reason))

    # Final payloads

    def settle(self, draft: Draft, final: str) -> None:
        """Make one part agree with the `final` text or arguments that the server gave for it.

        What is missing follows as a delta. An open part that `final` contradicts starts again. An
        ended call or reasoning part stays as it is, with a deviation.
        """
        if self.stage is not Stage.OPEN or not draft.stands:
            return
        if final == draft.text and draft.continuation is None:
            draft.replace_text(final)  # Share the payload's string instead of holding a copy.
            return
        final = encodable(final)
        agrees, missing = match_text([draft.text], final)
        if draft.continuation is not None:
            self.settle(draft.continuation, missing if agrees else "")
            missing = ""
        if agrees and (draft.is_open or not missing):
            draft.confirm_text()
            self.append(draft, missing)
        elif draft.kind is Text and not (draft.is_open and draft is self.state.by_kind[Text][-1]):
            draft.correction = final  # Starting the part again now would put it behind later text.
        elif draft.is_open:
            self._start_again({draft: final})
        else:
            self.deviate(f"a later payload differs from the ended {draft.kind.__name__}")

    def keep_matching_text(self, final: str) -> str:
        """Retract the `Text` parts from the first one that the `final` answer contradicts.

        Returns the rest of `final`, which the caller must add. `settle_text` does both.
        """
        drafts = self.state.by_kind.get(Text, [])
        count, missing = match_text([draft.text for draft in drafts], encodable(final))
        for draft in drafts[:count]:
            draft.confirm_text()
        if count < len(drafts):
            self.retract(drafts[count:], "corrected")
        return missing

    def settle_text(self, final: str) -> None:
        """Make `turn.text` equal the `final` answer."""
        self.write(Text, self.keep_matching_text(final))

    # Actions

    def require(self, action: Action) -> None:
        """Ask the client for an answer. Repeating the latest pending request does nothing."""
        if not self._start_if_needed():
            return
        ledger = self.state.actions = self.state.actions or ActionLedger()
        if ledger.repeats_pending(action):
            return
        if len(ledger.actions) >= self.limits.max_parts:
            raise LimitExceeded(f"more actions than max_parts ({self.limits.max_parts})")
        self.memory.spend_on_json()
        ledger.add(action)
        self.events.append(ActionRequired(action))

    def resolve(self, action_id: str | None) -> None:
        """Report that the server no longer waits for the action with this id, if there is one."""
        ledger = self.state.actions
        if ledger is not None and action_id is not None and self.stage is Stage.OPEN:
            self.events += map(ActionResolved, ledger.resolve(action_id))

    def resolve_all(self) -> None:
        """Report that the server waits for no action."""
        ledger = self.state.actions
        if ledger is not None and self.stage is Stage.OPEN:
            self.events += map(ActionResolved, ledger.resolve_all())

    # Progress

    def status(self, event: StatusChanged, *, tools_requested: Iterable[str] = ()) -> None:
        """Pass on a progress report. `tools_requested` are added to the turn's."""
        if self._start_if_needed():
            if tools := list(tools_requested):
                self.memory.spend_on_json()
                self.state.tools_requested = self.state.tools_requested or []
                self.state.tools_requested += tools
            self._report(event)

    def steps(self, steps: Iterable[Step]) -> None:
        """Replace the turn's steps. An empty list erases nothing."""
        if self._start_if_needed() and (steps := tuple(steps)):
            self.state.steps = steps
            self._report(StepsUpdated(steps))

    def usage(self, usage: Usage, *, replace: bool = False) -> None:
        """Merge in a report of running totals, or have it `replace` the last as a whole."""
        if not self._start_if_needed() or not (usage.raw or usage != Usage()):
            return
        before = self.state.usage
        if before is not None and not replace:
            self._restate(_CHARACTERS_PER_FIELD * len(before.raw))
            is_large = len(self.memory.payload) > _USUAL_USAGE_PAYLOAD
            if is_large or len(before.raw) > _USUAL_USAGE_FIELDS:  # Merged fields can pile up.
                self.memory.spend_on_json()
        self.state.usage = after = merge_usage(None if replace else before, usage)
        if before is None or after != before:
            self.events.append(UsageUpdated(after))

    def extra_usage(self, usage: Usage) -> None:
        """Report all the tokens so far that the API leaves out of its usage. There is no event."""
        if self._start_if_needed():
            self.state.extra_usage = usage

    def heartbeat(self, timestamp: float | None = None, comment: str | None = None) -> None:
        """Pass on a sign of life, with the server's `timestamp` or `comment` if it gave one."""
        if self.stage is Stage.OPEN:
            self.events.append(Heartbeat(timestamp, comment))

    def unknown(self, name: str, data: Any) -> None:
        """Pass on an event that the dialect does not read. `data` is its JSON value or text."""
        if self.stage is Stage.OPEN:
            event = Unknown(encodable(name), data)
            if not self.started:
                self.first_unknown = self.first_unknown or event
            self._report(event)

    # The rules behind the calls

    def _start_if_needed(self) -> bool:
        """Start the turn if the stream forgot to, and say whether it has not ended yet."""
        if not self.started:
            self.deviate("the stream has no start event")
            self.start()
        return self.stage is Stage.OPEN

    def _report(self, event: Report) -> None:
        self.events.append(event)
        self.reports = self.reports or ReportLog(self.memory)
        self.reports.add(event)

    def _restate(self, characters: int) -> None:
        self._restated += characters
        if self._restated > MAX_RESTATED_CHARACTERS:
            raise LimitExceeded(f"events restated more than {MAX_RESTATED_CHARACTERS} characters")

    def _announce(self, draft: Draft) -> None:
        if len(self.state.drafts) >= self.limits.max_parts:
            raise LimitExceeded(f"more parts than max_parts ({self.limits.max_parts})")
        if self._empty_call:  # The model went on, so no limit cut that call.
            self._end_calls([self._empty_call], are_closed=True)
        draft.start(self.next_index)
        self._newest = draft
        self.next_index += 1
        self.state.add(draft)
        self.events.append(PartStarted(draft.index, draft.part))

    def _append_after_end(self, draft: Draft, text: str) -> None:
        if draft.kind in (ToolCall, ServerToolCall):
            raise MalformedStream("arguments arrived for a call that had already ended")
        self.deviate(f"a delta arrived for a {draft.kind.__name__} that had already ended")
        if draft.stands:  # More text for a retracted part is void too.
            if draft.continuation is None or not draft.continuation.is_open:
                draft.continuation = self.open(draft.kind())
            self.append(draft.continuation, text)

    def _start_again(self, texts: dict[Draft, str]) -> None:
        """Retract these open parts, and start them again under new indexes, with other text."""
        self.retract(texts, "corrected")
        for draft, text in texts.items():
            draft.replace_text("")
            self._announce(draft)
            self.append(draft, text)

    def _end_normally(self, *, promises_calls: bool) -> TurnStatus | IncompleteReason:
        calls = self.state.by_kind.get(ToolCall)
        if calls:
            self._end_calls([call for call in calls if call.is_open], are_closed=promises_calls)
        self._end_all_parts(complete=True)
        if calls and not all(call.get("complete") for call in calls):
            return IncompleteReason.UNFINISHED
        if calls or (promises_calls and self.state.actions):
            return TurnStatus.REQUIRES_ACTION
        if self.state.is_waiting:
            self.only_lacks_answers = True
            return TurnStatus.REQUIRES_ACTION
        # If the server promised a call, that call never came.
        return IncompleteReason.UNFINISHED if promises_calls else TurnStatus.COMPLETED

    def _end_calls(self, calls: list[Draft], *, are_closed: bool) -> None:
        complete, corrections = judge_calls(
            {call: are_closed or call is self._empty_call for call in calls}
        )
        if corrections:
            self._start_again(corrections)
        for call in calls:
            self._end_part(call, complete[call])

    def _end_part(self, draft: Draft, complete: bool) -> None:
        if draft.pending_surrogate:  # Its partner never came.
            draft.pending_surrogate, draft.correction = "", None
            self.events.append(draft.delta_class(draft.index, draft.add_text("\ufffd")))
        if draft is self._empty_call:
            self._empty_call = None
        draft.end(complete)
        self.events.append(PartEnded(draft.index, draft.part))

    def _end_all_parts(self, *, complete: bool) -> None:
        for draft in self.state.drafts:
            if draft.stage is DraftStage.OPEN:
                self._end_part(draft, complete)
            elif draft.has_unreported_change:
                self.events.append(PartUpdated(draft.index, draft.part))

    def _conclude(self, ending: TurnEnded | TurnFailed) -> None:
        self.stage = Stage.ENDED
        self.state.status, self.reports = ending.status, None
        self.events.append(ending)


def _renames(call: Draft, fields: dict[str, Any]) -> bool:
    """Whether `fields` give the call another id or name than the one it has."""
    return any(
        fields.get(name) and call.get(name) and fields[name] != call.get(name)
        for name in ("id", "name")
    )
