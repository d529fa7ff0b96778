"""Asking each action once, however many attempts bring it."""

from dataclasses import replace

from ..._model._actions import Action
from ..._turn._ledger import ActionLedger

_REQUEST = ("kind", "tools", "provider_id", "required_scopes")  # What an answer agrees to.


class AskedActions:
    """The actions that one response has asked for. Each is known by its position in the ledger."""

    __slots__ = ("by_id", "ledger", "withdrawn")

    def __init__(self) -> None:
        self.ledger = ActionLedger()
        self.by_id: dict[str, list[int]] = {}
        self.withdrawn: set[int] = set()
        """Those that were resolved with no answer, only because a later attempt lacked them. If
        one of them comes after all, the server is waiting for it, so it is asked again."""

    def add(self, action: Action) -> int:
        position = self.ledger.add(action)
        self.by_id.setdefault(action.id, []).append(position)
        return position

    def withdraw(self, positions: list[int]) -> list[Action]:
        self.withdrawn.update(positions)
        return self.ledger.resolve_at(positions)

    def note_answer(self, action_id: str) -> None:
        self.ledger.resolve(action_id)
        self.withdrawn.difference_update(self.by_id.get(action_id, ()))


class AttemptActions:
    """Matches the actions of one attempt with those that its response has asked for before."""

    __slots__ = ("_counts", "_has_turn_id", "_unresolved", "asked", "unrepeated")

    def __init__(self, asked: AskedActions, *, has_turn_id: bool) -> None:
        self.asked = asked
        self._has_turn_id = has_turn_id
        self._counts: dict[str, int] = {}  # How many actions with each id the attempt has had.
        self._unresolved: dict[str, list[int]] = {}  # Those of them that it has not resolved.
        self.unrepeated = len(asked.ledger.actions)
        """How many of the response's earlier actions this attempt has not asked again."""

    def adopt(self, ledger: ActionLedger) -> None:
        """Take the actions of the first attempt, which the caller has seen already."""
        waiting = set(ledger.waiting_positions())
        for position, action in enumerate(ledger.actions):
            self._counts[action.id] = self._counts.get(action.id, 0) + 1
            self._unresolved.setdefault(action.id, []).append(self.asked.add(action))
            if position not in waiting:
                self.asked.ledger.resolve_at([position])

    def note_request(self, action: Action) -> bool:
        """Take the server's request, and say whether the caller must be asked."""
        asked, position = self.asked, self._earlier_position(action)
        must_ask = position is None or position in asked.withdrawn
        if position is None:
            position = asked.add(action)
            self._counts[action.id] = len(asked.by_id[action.id])
        else:
            asked.ledger.actions[position] = action
            self._counts[action.id] = self._counts.get(action.id, 0) + 1
            self.unrepeated = max(self.unrepeated - 1, 0)
        if must_ask:
            asked.withdrawn.discard(position)
            asked.ledger.wait_for(position)
        self._unresolved.setdefault(action.id, []).append(position)
        return must_ask

    def note_resolution(self, action: Action) -> list[Action]:
        """The server no longer waits for this action. Return those that the caller was awaiting."""
        return self.asked.ledger.resolve_at(self._unresolved.pop(action.id, ()))

    def withdraw_unrepeated(self) -> list[Action]:
        """Stop waiting for the actions that this attempt has passed over, and return them."""
        if not self.unrepeated:
            return []
        self.unrepeated = 0
        own = {position for positions in self._unresolved.values() for position in positions}
        waiting = self.asked.ledger.waiting_positions()
        return self.asked.withdraw([position for position in waiting if position not in own])

    def _earlier_position(self, new: Action) -> int | None:
        positions, count = self.asked.by_id.get(new.id, ()), self._counts.get(new.id, 0)
        if count >= len(positions):
            return None
        old = self.asked.ledger.actions[positions[count]]
        # A replay can stamp the payload anew, say with the time that is left. Only ids make it safe
        # to overlook that.
        if self._has_turn_id and old.id:
            is_same = all(getattr(old, name, None) == getattr(new, name, None) for name in _REQUEST)
        else:
            is_same = replace(old, raw=new.raw) == new
        return positions[count] if is_same else None
