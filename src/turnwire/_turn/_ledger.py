"""Which actions a turn has seen, and which of them still wait."""

from collections.abc import Iterable

from .._model._actions import Action


class ActionLedger:
    """A turn's actions. Two can have the same id, so each is known by its position in `actions`."""

    __slots__ = ("_waiting", "actions")

    def __init__(self) -> None:
        self.actions: list[Action] = []
        self._waiting: dict[str, set[int]] = {}  # The positions, by the action's id.

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def waiting_positions(self) -> list[int]:
        return sorted(position for each in self._waiting.values() for position in each)

    def pending(self) -> list[Action]:
        return [self.actions[position] for position in self.waiting_positions()]

    def repeats_pending(self, action: Action) -> bool:
        """Whether the latest action that waits under this id is the very same."""
        positions = self._waiting.get(action.id)
        return bool(positions and self.actions[max(positions)] == action)

    def add(self, action: Action) -> int:
        """Add an action that waits, and return its position."""
        self.actions.append(action)
        self.wait_for(position := len(self.actions) - 1)
        return position

    def wait_for(self, position: int) -> None:
        self._waiting.setdefault(self.actions[position].id, set()).add(position)

    def resolve(self, action_id: str) -> list[Action]:
        """Stop waiting for the actions with this id, and return those that were waiting."""
        return self.resolve_at(sorted(self._waiting.get(action_id, ())))

    def resolve_all(self) -> list[Action]:
        return self.resolve_at(self.waiting_positions()) if self._waiting else []

    def resolve_at(self, positions: Iterable[int]) -> list[Action]:
        """Stop waiting for the actions at these positions, and return those that were waiting."""
        resolved = []
        for position in positions:
            action = self.actions[position]
            if position in (waiting := self._waiting.get(action.id, set())):
                waiting.remove(position)
                resolved.append(action)
                if not waiting:
                    del self._waiting[action.id]
        return resolved
