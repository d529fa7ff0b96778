"""What is known of a turn: `TurnBuilder` writes it and `Turn` shows it."""

from bisect import bisect_left
from datetime import datetime
from operator import attrgetter
from typing import Any, TypedDict

from .._model._actions import Action
from .._model._errors import TurnError
from .._model._parts import Part
from .._model._values import (
    UNFINISHED,
    IncompleteReason,
    JSONObject,
    Source,
    Step,
    TurnStatus,
    Usage,
)
from ._draft import Draft
from ._ledger import ActionLedger

_STORED_AS_THEY_ARE = (
    "id", "model", "provider", "conversation_id", "request_id", "finish_reason",
    "incomplete_reason", "role", "created_at", "metadata", "anonymization", "usage", "extra_usage",
    "error", "raw",
)  # fmt: skip
_STORED_AS_LISTS = ("steps", "sources", "deviations")
STORED = (
    *_STORED_AS_THEY_ARE, *_STORED_AS_LISTS, "status", "parts", "tools_requested", "actions",
    "pending_actions",
)  # fmt: skip
"""The attributes of `Turn` that all its others follow from. Pickles hold these, so a name that is
here must stay."""

_by_index = attrgetter("index")
_text_of = attrgetter("text")


class Facts(TypedDict, total=False):
    """What `TurnBuilder.start` and `describe` can say of a turn. Each is an attribute of `Turn`."""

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


class TurnState:
    """The defaults are class attributes, since most never change and so cost a new turn nothing."""

    status = TurnStatus.PENDING
    """Never `WAITING`: `Turn.status` works that out from the actions."""
    id: str | None = None
    model: str | None = None
    provider: str | None = None
    conversation_id: str | None = None
    request_id: str | None = None
    finish_reason: str | None = None
    incomplete_reason: IncompleteReason | None = None
    role: str | None = None
    created_at: datetime | None = None
    metadata: Any = None
    anonymization: Any = None
    sources: tuple[Source, ...] = ()
    steps: tuple[Step, ...] = ()
    usage: Usage | None = None
    extra_usage: Usage | None = None
    error: TurnError | None = None
    deviations: tuple[str, ...] = ()
    raw: Any = None
    actions: ActionLedger | None = None
    tools_requested: list[str] | None = None

    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        """The parts that stand, in order of arrival."""
        self.by_kind: dict[type[Part], list[Draft]] = {}
        """The same again, so that reading or retracting one kind costs nothing for the others."""

    @staticmethod
    def from_values(values: JSONObject) -> "TurnState":
        """The state of a turn whose `STORED` attributes have these values."""
        state = TurnState()
        for name in _STORED_AS_THEY_ARE:
            setattr(state, name, values.get(name))  # Older formats have no `extra_usage`.
        for name in _STORED_AS_LISTS:
            setattr(state, name, tuple(values[name]))
        is_waiting = values["status"] is TurnStatus.WAITING
        state.status = TurnStatus.STREAMING if is_waiting else values["status"]
        state.tools_requested = values["tools_requested"]
        for index, part in enumerate(values["parts"]):
            draft = Draft(index, part)
            draft.start(index)
            if part.complete or state.status not in UNFINISHED:
                draft.end(part.complete)
            state.add(draft)
        if values["actions"]:
            state.actions = _ledger(values["actions"], values["pending_actions"])
        return state

    def describe(self, facts: Facts) -> None:
        for name, value in facts.items():
            if name not in _FACTS:
                raise TypeError(f"a turn has no fact named {name!r}")
            if value is not None and value != "":
                setattr(self, name, value)

    def copy(self) -> "TurnState":
        """A state whose values can be set apart from this one's. The two share their parts."""
        state = object.__new__(TurnState)
        state.__dict__ |= self.__dict__
        return state

    @property
    def is_waiting(self) -> bool:
        return self.actions is not None and self.actions.is_waiting

    def drafts_of(self, kinds: tuple[type[Part], ...]) -> list[Draft]:
        drafts: list[Draft] = []
        for kind in kinds:
            drafts += self.by_kind.get(kind, ())
        return sorted(drafts, key=_by_index) if len(kinds) > 1 and len(drafts) > 1 else drafts

    def joined(self, kind: type[Part]) -> str:
        drafts = self.by_kind.get(kind)
        if not drafts:
            return ""
        return drafts[0].text if len(drafts) == 1 else "".join(map(_text_of, drafts))

    def add(self, draft: Draft) -> None:
        self.drafts.append(draft)
        self.by_kind.setdefault(draft.kind, []).append(draft)

    def remove(self, draft: Draft) -> None:
        for drafts in (self.drafts, self.by_kind[draft.kind]):
            del drafts[bisect_left(drafts, draft.index, key=_by_index)]


def _ledger(actions: list[Action], pending: list[Action]) -> ActionLedger:
    ledger, unplaced = ActionLedger(), list(pending)
    ledger.actions += actions
    # From the end, since of two equal actions it is the later that still waits.
    for position in reversed(range(len(actions))):
        if unplaced and actions[position] == unplaced[-1]:
            unplaced.pop()
            ledger.wait_for(position)
    return ledger
