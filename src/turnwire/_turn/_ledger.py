"""Which actions a turn has seen, and which of them still wait."""

from .._model._actions import Action


class ActionLedger:
    __slots__ = ("_pending", "seen")

    def __init__(self) -> None:
        self.seen: list[Action] = []
        self._pending: dict[str, list[int]] = {}  # An id, to positions in `seen`.

    @property
    def is_waiting(self) -> bool:
        return bool(self._pending)

    def pending(self) -> list[Action]:
        positions = sorted(position for group in self._pending.values() for position in group)
        return [self.seen[position] for position in positions]

    def is_repeat(self, action: Action) -> bool:
        """Whether it equals the latest pending action with its id."""
        return action.id in self._pending and self.seen[self._pending[action.id][-1]] == action

    def add(self, action: Action) -> None:
        self._pending.setdefault(action.id, []).append(len(self.seen))
        self.seen.append(action)

    def settle(self, action_id: str) -> list[Action]:
        """Stop waiting for the actions with this id, and return them."""
        return [self.seen[position] for position in self._pending.pop(action_id, ())]

    def settle_all(self) -> list[Action]:
        settled = self.pending()
        self._pending.clear()
        return settled
