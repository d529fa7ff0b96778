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
    __slots__ = (
        "actions", "anonymization", "conversation_id", "created_at", "deviations", "drafts",
        "error", "finish_reason", "id", "incomplete_reason", "metadata", "model", "provider",
        "raw", "request_id", "role", "sources", "status", "steps", "tools_requested",
        "usage",
    )  # fmt: skip

    def __init__(self) -> None:
        self.status = TurnStatus.PENDING
        self.id: str | None = None
        self.model: str | None = None
        self.provider: str | None = None
        self.conversation_id: str | None = None
        self.request_id: str | None = None
        self.finish_reason: str | None = None
        self.incomplete_reason: IncompleteReason | None = None
        self.role: str | None = None
        self.created_at: datetime | None = None
        self.metadata: Any = None
        self.anonymization: Any = None
        self.sources: tuple[Source, ...] = ()
        self.steps: tuple[Step, ...] = ()
        self.usage: Usage | None = None
        self.error: TurnError | None = None
        self.deviations: tuple[str, ...] = ()
        self.raw: Any = None
        # By kind, so that reading or retracting one kind costs nothing for the others.
        self.drafts: dict[type[Part], list[Draft]] = {}
        # Most turns have neither of these, and an open stream should be small.
        self.actions: ActionLedger | None = None
        self.tools_requested: list[str] | None = None

    @property
    def is_waiting(self) -> bool:
        return self.actions is not None and self.actions.is_waiting

    def drafts_of(self, *kinds: type[Part]) -> list[Draft]:
        """The standing parts of these kinds, or of all, in order of arrival."""
        drafts: list[Draft] = []
        for kind in kinds or self.drafts:
            drafts += self.drafts.get(kind, ())
        if len(kinds) != 1:
            drafts.sort(key=_by_index)
        return drafts

    def joined(self, kind: type[Part]) -> str:
        return "".join(map(_text_of, self.drafts.get(kind, ())))

    def remove(self, draft: Draft) -> None:
        drafts = self.drafts[draft.kind]
        del drafts[bisect_left(drafts, draft.index, key=_by_index)]
