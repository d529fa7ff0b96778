"""Which actions a turn has seen, and which of them still wait."""

from dataclasses import replace

from .._model._actions import Action

_REQUEST = ("kind", "tools", "provider_id", "required_scopes")  # What an answer agrees to.


class ActionLedger:
    """It lasts over all of a turn's connections, so that no action is asked twice.

    Inside, an action is known by its position in `seen`.
    """

    __slots__ = (
        "_by_id", "_counts", "_is_same_turn", "_passed_over", "_turn_id", "_unresolved",
        "_voided", "_waiting", "seen", "unrepeated",
    )  # fmt: skip

    def __init__(self, turn_id: str | None = None) -> None:
        self.seen: list[Action] = []
        self._voided = 0  # So many of the first belong to an attempt that was retried.
        self._by_id: dict[str, list[int]] = {}
        self._waiting: set[int] = set()
        self._passed_over: set[int] = set()  # Given up since a replay lacked them.
        self._turn_id = turn_id
        self.begin_replay(turn_id)

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def standing(self) -> list[Action]:
        return self.seen[self._voided :]

    def void_all(self) -> list[Action]:
        """A retry follows. The actions stay known, since a replay tells both attempts again."""
        if not self.unrepeated:
            self._voided = len(self.seen)
        return self.resolve_all()

    def pending(self) -> list[Action]:
        return [self.seen[position] for position in sorted(self._waiting)]

    def begin_replay(self, turn_id: str | None) -> None:
        """The stream starts over. What it resolves are only the actions that it has told again."""
        self._is_same_turn = turn_id is not None and turn_id == self._turn_id
        self._turn_id = turn_id
        self._counts: dict[str, int] = {}  # How many of each id this telling has got to.
        self._unresolved: dict[str, list[int]] = {}  # Those that it has not resolved since.
        self.unrepeated = len(self.seen)

    def knows(self, action: Action) -> bool:
        """Whether this only repeats a request."""
        return self._is_duplicate(action) or self._replayed_position(action) is not None

    def note(self, action: Action) -> bool:
        """Take the server's request, and say whether the client must be asked."""
        if self._is_duplicate(action):
            return False
        known, position = self._by_id.setdefault(action.id, []), self._replayed_position(action)
        must_ask = position is None or position in self._passed_over
        if position is None:
            position = len(self.seen)
            self.seen.append(action)
            known.append(position)
            self._counts[action.id] = len(known)
        else:
            self.seen[position] = action
            self._counts[action.id] = self._counts.get(action.id, 0) + 1
            self.unrepeated = max(self.unrepeated - 1, 0)
        self._unresolved.setdefault(action.id, []).append(position)
        if must_ask:
            self._passed_over.discard(position)
            self._waiting.add(position)
        return must_ask

    def restore(self, action: Action, *, is_waiting: bool) -> None:
        """Add an action of a stored turn."""
        if is_waiting:
            self._waiting.add(len(self.seen))
        self.seen.append(action)

    def mark_answered(self, action_id: str) -> None:
        self._unresolved.pop(action_id, None)
        self._waiting.difference_update(self._by_id.get(action_id, ()))
        self._passed_over.difference_update(self._by_id.get(action_id, ()))

    def resolve(self, action_id: str) -> list[Action]:
        """Stop waiting for the actions with this id, and return them."""
        return self._stop_waiting({*self._unresolved.pop(action_id, ())})

    def resolve_all(self) -> list[Action]:
        if not self._unresolved:
            return []
        positions, self._unresolved = set().union(*self._unresolved.values()), {}
        return self._stop_waiting(positions)

    def resolve_unrepeated(self) -> list[Action]:
        """Stop waiting for what a replay has passed over. If it comes after all, it is asked."""
        if not self.unrepeated:
            return []
        positions = self._waiting.difference(*self._unresolved.values())
        self._passed_over |= positions
        self.unrepeated = 0
        return self._stop_waiting(positions)

    def _stop_waiting(self, positions: set[int]) -> list[Action]:
        positions &= self._waiting
        self._waiting -= positions
        return [self.seen[position] for position in sorted(positions)]

    def _is_duplicate(self, action: Action) -> bool:
        unresolved = self._unresolved.get(action.id)
        return bool(unresolved and self.seen[unresolved[-1]] == action)

    def _replayed_position(self, new: Action) -> int | None:
        """A replay can stamp an action's envelope anew, and within one turn its payload too."""
        known, count = self._by_id.get(new.id, ()), self._counts.get(new.id, 0)
        if count == len(known):
            return None
        old = self.seen[known[count]]
        if self._is_same_turn and old.id:
            is_same = all(getattr(old, name, None) == getattr(new, name, None) for name in _REQUEST)
        else:
            is_same = replace(old, raw=new.raw) == new
        return known[count] if is_same else None
