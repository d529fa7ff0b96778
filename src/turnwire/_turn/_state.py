"""What is known of a turn: `TurnBuilder` writes it and `Turn` shows it."""

from bisect import bisect_left
from datetime import datetime
from operator import attrgetter
from typing import Any

from .._model._errors import TurnError
from .._model._parts import Part
from .._model._values import IncompleteReason, Source, Step, TurnStatus, Usage
from ._draft import Draft
from ._ledger import ActionLedger

_by_index = attrgetter("index")
_text_of = attrgetter("text")


class TurnState:
    """Most of these stay as they are, so they cost a new turn nothing."""

    status = TurnStatus.PENDING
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
        """The standing parts, in order of arrival."""
        # So that reading or retracting one kind costs nothing for the others.
        self.by_kind: dict[type[Part], list[Draft]] = {}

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
