"""Which actions a turn has seen, and which of them still wait."""

from collections import deque
from dataclasses import replace

from .._model._actions import Action


class ActionLedger:
    """It lasts over all of a turn's connections, so that no action is asked twice."""

    __slots__ = ("_pending", "_repeated", "_waiting_unrepeated", "seen", "unrepeated")

    def __init__(self) -> None:
        self.seen: list[Action] = []
        self._pending: dict[str, list[int]] = {}  # An id, to positions in `seen`.
        self.unrepeated: dict[str, deque[int]] = {}
        """Likewise, the actions that a replay has yet to come to."""
        # Those of them that wait. What the replay resolves on its way there came before them.
        self._waiting_unrepeated: set[int] = set()
        self._repeated: dict[str, Action] = {}  # Until the replay resolves them.

    @property
    def is_waiting(self) -> bool:
        return bool(self._pending or self._waiting_unrepeated)

    def pending(self) -> list[Action]:
        return self._in_order(self._waiting_unrepeated.union(*self._pending.values()))

    def begin_replay(self) -> None:
        self._waiting_unrepeated.update(*self._pending.values())
        self._pending, self._repeated, self.unrepeated = {}, {}, {}
        for position, action in enumerate(self.seen):
            self.unrepeated.setdefault(action.id, deque()).append(position)

    def is_repeat(self, action: Action) -> bool:
        """Whether it equals the latest pending action with its id, or one that a replay owes."""
        pending, owed = self._pending.get(action.id), self.unrepeated.get(action.id)
        if self._repeated.get(action.id) == action or (
            pending and self.seen[pending[-1]] == action
        ):
            return True
        # A replay's envelope can differ, as in a timestamp.
        if not owed or replace(self.seen[owed[0]], raw=action.raw) != action:
            return False
        position = owed.popleft()
        if not owed:
            del self.unrepeated[action.id]
        if position in self._waiting_unrepeated:
            self._waiting_unrepeated.remove(position)
            self._pending.setdefault(action.id, []).append(position)
        self._repeated[action.id] = action
        return True

    def add(self, action: Action) -> None:
        self._repeated.pop(action.id, None)
        self._pending.setdefault(action.id, []).append(len(self.seen))
        self.seen.append(action)

    def mark_answered(self, action_id: str) -> None:
        self._waiting_unrepeated.difference_update(self.unrepeated.get(action_id, ()))
        self.settle(action_id)

    def settle(self, action_id: str) -> list[Action]:
        """Stop waiting for the actions with this id, and return them."""
        self._repeated.pop(action_id, None)
        return [self.seen[position] for position in self._pending.pop(action_id, ())]

    def settle_all(self) -> list[Action]:
        if not (self._pending or self._repeated):
            return []
        settled = self._in_order(set().union(*self._pending.values()))
        self._pending, self._repeated = {}, {}
        return settled

    def settle_unrepeated(self) -> list[Action]:
        """Stop waiting for what a replay has passed over."""
        settled, self._waiting_unrepeated = self._in_order(self._waiting_unrepeated), set()
        return settled

    def _in_order(self, positions: set[int]) -> list[Action]:
        return [self.seen[position] for position in sorted(positions)]
