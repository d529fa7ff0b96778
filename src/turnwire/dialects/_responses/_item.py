"""What all output items have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from ...seam import Draft, Fields, JSONObject, TurnBuilder


class ItemKey(NamedTuple):
    """The labels by which one event names its item. Any of the three may be missing."""

    id: str | None = None
    call_id: str | None = None
    output_index: int | None = None


class Item(ABC):
    """One entry of the response's `output`, as far as it has been streamed."""

    def __init__(self, builder: TurnBuilder, item_type: str, key: ItemKey) -> None:
        self.builder = builder
        self.type = item_type
        self.key = key
        self.raw: JSONObject = {}
        """The item as the server last sent it whole."""
        self.drafts: list[Draft] = []
        """The item's parts, in order of arrival."""
        # Whether `output_item.added` has come, and whether the item has ended. These are not two
        # stages in a row: Nodexa, for one, ends calls and searches that it never added.
        self.was_added = False
        self.is_done = False

    @abstractmethod
    def read(self, fields: Fields) -> None:
        """Bring the parts up to date with the whole item, and end them if `is_done` is set.

        An empty value in `fields` does not erase what was streamed.
        """

    @abstractmethod
    def streamed_fields(self) -> JSONObject:
        """What the deltas brought, in the fields where the whole item would have it."""

    def assemble(self) -> JSONObject:
        """The item for `turn.raw`: the server's own if it came whole, or else what was streamed."""
        if self.is_done and self.raw:
            return self.raw
        identity = {"type": self.type, "id": self.key.id} if self.key.id else {"type": self.type}
        return identity | self.raw | self.streamed_fields()

    def agrees_on_index(self, key: ItemKey) -> bool:
        """Whether the indexes are equal, or one of them is unknown."""
        own = self.key.output_index
        return own is None or key.output_index is None or own == key.output_index

    def has_id(self, key: ItemKey) -> bool:
        return bool(key.id) and key.id == self.key.id

    def has_other_id(self, key: ItemKey) -> bool:
        return bool(self.key.id and key.id and self.key.id != key.id)

    def has_other_call_id(self, key: ItemKey) -> bool:
        return bool(self.key.call_id and key.call_id and self.key.call_id != key.call_id)

    def is_same_call(self, key: ItemKey) -> bool:
        """Whether the call ids are equal, unless both the item ids and the indexes differ."""
        has_call_id = bool(key.call_id) and key.call_id == self.key.call_id
        return has_call_id and (self.agrees_on_index(key) or not self.has_other_id(key))
