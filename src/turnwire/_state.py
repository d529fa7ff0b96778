"""What is known of a turn: `TurnBuilder` writes it and `Turn` shows it."""

from collections.abc import Callable
from datetime import datetime
from operator import attrgetter
from typing import Any

from ._actions import Action
from ._draft import Draft
from ._errors import TurnError
from ._parts import Part
from ._values import Source, Step, TurnStatus, Usage

_by_index = attrgetter("index")
_text_of = attrgetter("text")


class TurnState:
    # The defaults live on the class, so an open stream pays only for what it has set.
    status = TurnStatus.PENDING
    id: str | None = None
    model: str | None = None
    provider: str | None = None
    conversation_id: str | None = None
    request_id: str | None = None
    finish_reason: str | None = None
    role: str | None = None
    created_at: datetime | None = None
    metadata: Any = None
    anonymization: Any = None
    sources: tuple[Source, ...] = ()
    steps: tuple[Step, ...] = ()
    usage: Usage | None = None
    error: TurnError | None = None
    deviations: tuple[str, ...] = ()
    raw: Any = None

    def __init__(self, assemble_raw: Callable[[], Any] | None = None) -> None:
        self.assemble_raw = assemble_raw
        # By kind, so that reading or retracting one kind costs nothing for the others.
        self.drafts: dict[type[Part], dict[int, Draft]] = {}
        self.actions: list[Action] = []
        self.pending: dict[str, list[int]] = {}  # An action's id, to positions in `actions`.
        self.tools_requested: list[str] = []

    def drafts_of(self, *kinds: type[Part]) -> list[Draft]:
        """The standing parts of these kinds, or of all, in order of arrival."""
        drafts: list[Draft] = []
        for kind in kinds or self.drafts:
            if kind in self.drafts:
                drafts += self.drafts[kind].values()
        if len(kinds) != 1:
            drafts.sort(key=_by_index)
        return drafts

    def joined(self, kind: type[Part]) -> str:
        drafts = self.drafts.get(kind)
        return "".join(map(_text_of, drafts.values())) if drafts else ""

    def pending_actions(self) -> list[Action]:
        positions = sorted(position for group in self.pending.values() for position in group)
        return [self.actions[position] for position in positions]

    def current_raw(self) -> Any:
        return self.assemble_raw() if self.assemble_raw else self.raw

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"raw": self.current_raw(), "assemble_raw": None}
