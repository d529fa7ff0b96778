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

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, TypedDict, TypeVar, Unpack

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
    Source,
    Step,
    TurnStatus,
    Usage,
)
from .._util._json import AsSent
from .._util._text import encodable, excerpt
from ._arguments import runnable_arguments
from ._draft import CHANGEABLE, Draft
from ._ledger import ActionLedger
from ._memory import LARGE_PAYLOAD, TEXT_FACTOR, MemoryBudget
from ._state import TurnState
from ._turn import Turn
from ._usage import merge_usage

_Report = StatusChanged | StepsUpdated | Unknown
MAX_DEVIATIONS = 100
# `Retracted` and `PartUpdated` restate text, which is quadratic if a stream does it on purpose.
MAX_RESTATED_CHARACTERS = 256 * 2**20
CHARACTERS_PER_FIELD = 4  # What a field of `raw` that an event copies counts as.
# Each `PartUpdated` also restates the citations, so more than these wait for the ending.
MAX_CITATIONS_REPORTED_SINGLY = 32

_P = TypeVar("_P", bound=Part)
_DEFAULT_LIMITS = Limits()


class Facts(TypedDict, total=False):
    """What `TurnBuilder.start` and `describe` can say of a turn."""

    id: str | None
    model: str | None
    provider: str | None
    conversation_id: str | None
    request_id: str | None
    finish_reason: str | None
    role: str | None
    created_at: datetime | None
    sources: tuple[Source, ...]
    metadata: Any
    anonymization: Any


_FACTS = Facts.__optional_keys__


# In Python 3.11, looking up an enum's member takes as long as a call.
_COMPLETED, _REQUIRES_ACTION = TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION
_ENDINGS: dict[str, tuple[TurnStatus, IncompleteReason | None]] = {
    **{status: (status, None) for status in SERVER_ENDINGS},
    **{reason: (TurnStatus.INCOMPLETE, reason) for reason in IncompleteReason},
    TurnStatus.INCOMPLETE: (TurnStatus.INCOMPLETE, IncompleteReason.OTHER),
}


class TurnBuilder:
    """Takes a dialect's calls, keeps `turn` up to date and adds what happened to `events`."""

    __slots__ = (
        "_advice",
        "_as_sent",
        "_empty_call",
        "_first_unknown",
        "_is_retry",
        "_memory",
        "_newest",
        "_next_index",
        "_origin",
        "_payload",
        "_reports",
        "_restated",
        "_retracted_size",
        "_retractions",
        "_state",
        "_strict",
        "_unreported",
        "done",
        "events",
        "limits",
        "started",
        "turn",
    )  # fmt: skip

    def __init__(
        self,
        limits: Limits = _DEFAULT_LIMITS,
        *,
        strict: bool = False,
        advice_if_interrupted: Advice | None = None,
        origin: str | None = None,
    ) -> None:
        self._state = TurnState()
        self.turn = Turn(self._state)
        self.events: list[Event] = []
        self.limits = limits
        self.started = self.done = self._is_retry = False
        self._as_sent: AsSent = {}
        """The originals of the current payload's strings that held half a surrogate pair."""
        self._strict = strict
        self._advice = advice_if_interrupted
        self._origin = origin
        self._memory = MemoryBudget(limits.max_turn_size)
        self._payload = ""
        self._next_index = self._restated = self._retractions = self._retracted_size = 0
        self._first_unknown: Unknown | None = None  # Before the start: a sign of another dialect.
        self._newest: Draft | None = None
        self._reports: dict[int, int] = {}  # How many of each were passed on, by fingerprint.
        self._empty_call: Draft | None = None  # Closed by the server, but maybe cut by a limit.
        self._unreported: set[Draft] | None = None  # Ended parts that have changed since.

    # The turn as a whole

    def start(self, **facts: Unpack[Facts]) -> None:
        """Begin the turn. Without this call it begins by itself, with a deviation.

        A second start with another id is a retry that a gateway spliced in: the parser retracts
        the first attempt, and gives this message to a new reader.
        """
        if self.started:
            if (new_id := facts.get("id")) and self._state.id not in (None, new_id):
                raise Restarted("a second turn started inside the first")
            self.deviate("the start event was repeated or came late")
        elif not self.done:
            self.describe(**facts)
            self.started, self._first_unknown = True, None
            state = self._state
            state.status = TurnStatus.STREAMING
            if state.actions is not None and not self._is_retry:  # From an earlier connection.
                state.actions.begin_replay(state.id)
            if not self._is_retry:
                self.events.append(
                    TurnStarted(state.id, state.model, state.conversation_id, state.request_id)
                )

    def describe(self, **facts: Unpack[Facts]) -> None:
        """Set attributes of the turn. `None` and "" never overwrite a value."""
        if not _FACTS.issuperset(facts):
            raise TypeError(f"a turn has no fact named {min(facts.keys() - _FACTS)!r}")
        if not self.done:
            for name, value in facts.items():
                if value is not None and value != "":
                    setattr(self._state, name, value)

    def begin_payload(self, source: str) -> None:
        """The reader is about to parse this JSON text."""
        self._payload = source
        if len(source) > LARGE_PAYLOAD:
            self._memory.check_json(source)

    def count_kept(self, source: str | None = None) -> None:
        """Count the current payload, or the JSON text `source`, towards `max_turn_size`."""
        if source is None:
            source, self._payload = self._payload, ""
        if source and not self.done:
            self._memory.spend_on_json(source)

    def deviate(self, what: str) -> None:
        """Note a departure from the protocol that loses nothing. When strict, it is fatal."""
        if self.done:
            return
        if self._strict:
            raise MalformedStream(what)
        what, noted = excerpt(what, 200), self._state.deviations
        if len(noted) < MAX_DEVIATIONS and what not in noted:
            self._state.deviations = (*noted, what)

    def fail(self, error: TurnError) -> None:
        """End the turn as failed, for a `ServerError`, or else as interrupted."""
        if self.done:
            return
        self._end_all_parts(complete=False)
        status = TurnStatus.FAILED if isinstance(error, ServerError) else TurnStatus.INTERRUPTED
        if status is TurnStatus.INTERRUPTED:
            error.advice = error.advice or self._advice
        error.turn = self.turn
        self._state.error = error
        self._conclude(TurnFailed(status, error))

    # Parts

    def open(self, part: _P, native: Callable[[_P], JSONObject] | None = None) -> Draft:
        """Start a part. Any text that it already has follows as a delta.

        `native` makes `raw` from the part's later values, for APIs that never send it whole.
        """
        vars(part)["origin"] = self._origin
        draft = Draft(self._next_index, part, native)
        if text := draft._text:
            draft._set_text("")
        if self._proceed():
            self.count_kept()
            self._announce(draft)
            if text:
                self.append(draft, text)
        return draft

    def append(self, draft: Draft, text: str) -> None:
        """Add to a part's text or arguments."""
        if not text or self.done:
            return
        if not draft._text_field:
            raise MalformedStream(f"text arrived for a {draft.kind.__name__}, which has none")
        if not draft.is_open:
            self._append_after_end(draft, text)
            return
        self._memory.spend(TEXT_FACTOR * len(text))
        if self._as_sent:
            text = self.as_sent(text)
        if draft._pending_surrogate:
            text, draft._pending_surrogate = draft._pending_surrogate + text, ""
        try:
            draft._buffer += text.encode()
        except UnicodeEncodeError:
            if "\ud800" <= text[-1] <= "\udbff":
                text, draft._pending_surrogate = text[:-1], text[-1]
            if not text:
                return
            text = encodable(text)
            draft._buffer += text.encode()
        draft._correction = None
        self.events.append(draft._delta_class(draft.index, text))

    def as_sent(self, text: str) -> str:
        """A string of the current payload, with any half of a surrogate pair that it came with."""
        return self._as_sent[id(text)][0] if id(text) in self._as_sent else text

    def write(self, kind: type[Text | Reasoning | Refusal], text: str) -> Draft | None:
        """Add to the latest part of this kind if it is open, or else to a new one; say which."""
        if not text:
            return None
        drafts = self._state.by_kind.get(kind)
        draft = drafts[-1] if drafts and drafts[-1].is_open else self.open(kind())
        self.append(draft, text)
        return draft

    def update(self, draft: Draft, *, quietly: bool = False, **fields: Any) -> bool:
        """Change fields other than the text, and say whether an event reported it.

        `None` never overwrites a value. An open part changed `quietly` shows it when it ends.
        """
        if self.done or not draft._stands:
            return False
        self.count_kept()
        news, changeable = {}, CHANGEABLE[draft.kind]
        for name, value in fields.items():
            if name not in changeable:
                raise TypeError(f"cannot update {sorted(fields.keys() - changeable)}")
            if value is not None:
                news[name] = value
        if draft.kind is ToolCall and not draft.is_open:
            news = self._without_changes_to_call(draft, news)
        is_news = not (quietly and draft.is_open) and draft._differs(news)
        if is_news and draft.is_open:
            self._restate(len(draft.text) + CHARACTERS_PER_FIELD * len(draft.get("raw")))
        draft._change(news)
        if is_news:
            self._report_update(draft)
        return is_news

    def keep(self, draft: Draft, fields: JSONObject) -> None:
        """Add fields to a part's `raw`, with no event. It takes time only for the new ones."""
        if draft._stands and not self.done:
            self.count_kept()
            draft._keep(fields)

    def cite(self, draft: Draft, citation: JSONObject) -> None:
        """Add a citation to a `Text`. An open part reports its citations when it ends."""
        if self.done or not draft._stands:
            return
        self.count_kept()
        count = draft._cite(citation)
        if draft.is_open:
            return
        if count <= MAX_CITATIONS_REPORTED_SINGLY:
            self._report_update(draft)
        else:
            self._unreported = self._unreported or set()
            self._unreported.add(draft)

    def close(self, draft: Draft, *, complete: bool = True) -> None:
        """End a part as the server did. A call with no arguments waits for what follows it."""
        if not draft.is_open:  # Nor is any after the ending.
            return
        if draft.kind is not ToolCall or not complete:
            self._end_part(draft, complete)
        elif draft is self._empty_call or (draft is self._newest and not draft.text.strip()):
            self._empty_call = draft
        else:
            self._end_calls([draft], are_closed=True)

    def drafts(self, *kinds: type[Part]) -> list[Draft]:
        """The standing parts of these kinds, or of all, in order of arrival."""
        return self._state.drafts_of(kinds) if kinds else self._state.drafts.copy()

    def retract(self, drafts: Iterable[Draft], reason: str) -> None:
        """Void these parts, in one event."""
        void = dict.fromkeys(
            each
            for draft in drafts
            for each in (draft, draft._continuation)
            if each and each._stands
        )
        if not self._proceed() or not void:
            return
        # Joining costs about as much for each part as for 100 characters.
        self._restate(
            sum([len(draft.text) + 100 for draft in self.drafts(Text) if draft not in void])
        )
        self._retractions += 1
        for draft in reversed(void):
            self._retracted_size += len(draft.text)
            self._state.remove(draft)
            draft.is_open = draft._stands = False
            if draft is self._empty_call:
                self._empty_call = None
        text = self._state.joined(Text)
        self.events.append(Retracted(tuple(draft.index for draft in void), text, reason))

    # The rules behind the calls

    def _proceed(self) -> bool:
        """Make sure that the turn has started, and say whether it is still going."""
        if not self.started:
            self.deviate("the stream has no start event")
            self.start()
        return not self.done

    def _restate(self, characters: int) -> None:
        self._restated += characters
        if self._restated > MAX_RESTATED_CHARACTERS:
            raise LimitExceeded(f"events restated more than {MAX_RESTATED_CHARACTERS} characters")

    def _announce(self, draft: Draft) -> None:
        if len(self._state.drafts) >= self.limits.max_parts:
            raise LimitExceeded(f"more parts than max_parts ({self.limits.max_parts})")
        if self._empty_call:  # The model went on, so no limit cut that call.
            self._end_calls([self._empty_call], are_closed=True)
        draft.index = self._next_index
        draft.is_open = draft._stands = True
        self._newest = draft
        self._next_index += 1
        self._state.add(draft)
        self.events.append(PartStarted(draft.index, draft.part))

    def _report_update(self, draft: Draft) -> None:
        draft._updates += 1
        self.events.append(PartUpdated(draft.index, draft.part))

    def _append_after_end(self, draft: Draft, text: str) -> None:
        if draft.kind in (ToolCall, ServerToolCall):
            raise MalformedStream("arguments arrived for a call that had already ended")
        self.deviate(f"a delta arrived for a {draft.kind.__name__} that had already ended")
        if draft._stands:  # More of what was retracted is void too.
            if draft._continuation is None or not draft._continuation.is_open:
                draft._continuation = self.open(draft.kind())
            self.append(draft._continuation, text)

    def _without_changes_to_call(self, call: Draft, fields: dict[str, Any]) -> dict[str, Any]:
        """The client may be running an ended call already, so what names it is final."""
        for name in ("id", "name"):
            if fields.get(name) and call.get(name) and fields[name] != call.get(name):
                self.deviate("a later payload differs from the ended ToolCall")
                return {}
        return fields

    def _correct(self, texts: dict[Draft, str]) -> None:
        """Start these open parts again, with other text."""
        self.retract(texts, "corrected")
        for draft, text in texts.items():
            draft._set_text("")
            self._announce(draft)
            self.append(draft, text)

    def _end_calls(self, calls: list[Draft], *, are_closed: bool) -> None:
        runnable: dict[Draft, bool] = {}
        corrections: dict[Draft, str] = {}
        for call in calls:
            is_closed, text = are_closed or call is self._empty_call, call.text
            if call.get("freeform"):
                arguments = text if is_closed else None
            else:
                arguments = runnable_arguments(text, is_closed=is_closed)
            runnable[call] = arguments is not None and bool(call.get("name"))
            # The calls after a corrected one start again too, so that they keep their order.
            if corrections or arguments not in (None, text):
                corrections[call] = arguments or text
        if corrections:
            self._correct(corrections)
        for call in calls:
            self._end_part(call, runnable[call])

    def _end_part(self, draft: Draft, complete: bool) -> None:
        if draft._pending_surrogate:
            draft._pending_surrogate = ""
            self.append(draft, "\ufffd")
        if draft is self._empty_call:
            self._empty_call = None
        draft.is_open = False
        draft._fields["complete"], draft._part = complete, None
        self.events.append(PartEnded(draft.index, draft.part))

    def _end_all_parts(self, *, complete: bool) -> None:
        for draft in self._state.drafts:
            if draft.is_open:
                self._end_part(draft, complete)
            elif self._unreported and draft in self._unreported:
                self._report_update(draft)

    def _conclude(self, ending: TurnEnded | TurnFailed) -> None:
        self.done = True
        self._state.status = ending.status
        self.events.append(ending)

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
            if not final.startswith(text := draft.text, length):
                break
            draft._pending_surrogate, draft._correction = "", None
            length += len(text)
            matching += 1
        if matching < len(texts):
            self.retract(texts[matching:], "corrected")
        return final[length:]

    def settle_text(self, final: str) -> None:
        """Make `turn.text` equal the final answer."""
        self.write(Text, self.keep_matching_text(final))

    def _apply_corrections(self) -> None:
        texts = self._state.by_kind.get(Text, ())
        for draft in texts:
            if draft._correction is not None:
                self.settle_text("".join(map(_final_text, texts)))
                return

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
            self.events += map(ActionResolved, state.actions.void_all())
        had_usage, deviations, actions = state.usage is not None, state.deviations, state.actions
        vars(state).clear()
        TurnState.__init__(state)
        state.deviations, state.actions = deviations, actions
        if had_usage:
            state.usage = Usage()
            self.events.append(UsageUpdated(state.usage))
        self.started, self._is_retry = False, True


def _final_text(draft: Draft) -> str:
    return draft.text if draft._correction is None else draft._correction


def _fingerprint(event: _Report) -> int:
    """What tells one report from another, without what a replay may stamp anew."""
    if isinstance(event, StepsUpdated):
        return hash(tuple([(s.key, s.label, s.status, len(s.tool_calls)) for s in event.steps]))
    if isinstance(event, StatusChanged):
        call = event.tools, event.tool_name, event.call_id, event.arguments
        return hash((event.code, event.message, call, event.specialist_id, event.outcome))
    return hash(event.name)
