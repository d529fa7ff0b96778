"""Which output item an event belongs to.

Wire indexes are keys, not list positions. Some gateways change ids on every event, skip `added`
events or count from 1, and parallel items can share an index.
"""

from collections import defaultdict, deque
from operator import attrgetter
from typing import NamedTuple

from ... import LimitExceeded
from ...seam import Draft, JSONObject

_MAX_RIVALS = 16  # With more items of one type than this, checking them costs more than it saves.


class ItemKey(NamedTuple):
    """What one event says of its item's identity."""

    type: str
    id: str | None = None
    call_id: str | None = None
    output_index: int | None = None


class Item:
    """One entry of the response's `output`, as streamed so far."""

    __slots__ = (
        "announced", "asked", "done", "drafts", "earlier", "has_final_arguments", "is_void", "key",
        "number", "pieces", "raw", "settled",
    )  # fmt: skip

    def __init__(self, key: ItemKey, number: int, earlier: "Item | None") -> None:
        self.key = key
        self.number = number
        self.earlier = earlier  # The latest item of its type that was open when this one came.
        self.announced = self.done = self.is_void = False
        self.has_final_arguments = False
        self.asked = False  # Whether it has been put to the client as an action.
        self.settled = 0  # How much of its latest reasoning the server has repeated whole.
        self.pieces: dict[object, Draft] = {}  # Its reasoning, by the wire's index.
        self.raw: JSONObject = {}
        self.drafts: dict[object, Draft] = {}
        """A message has a part for each piece of content, and reasoning one for each summary.
        Other items have one, under `None`."""

    def agrees_on_index(self, key: ItemKey) -> bool:
        own = self.key.output_index
        return own is None or key.output_index is None or own == key.output_index

    def has_id(self, key: ItemKey) -> bool:
        return bool(key.id) and key.id == self.key.id

    def is_same_call(self, key: ItemKey) -> bool:
        """A call id is beyond doubt, unless both the item id and the index speak against it."""
        has_call_id = bool(key.call_id) and key.call_id == self.key.call_id
        return has_call_id and (self.agrees_on_index(key) or not self.has_other_id(key))

    def has_other_id(self, key: ItemKey) -> bool:
        return bool(self.key.id and key.id and self.key.id != key.id)

    def has_other_call_id(self, key: ItemKey) -> bool:
        return bool(self.key.call_id and key.call_id and self.key.call_id != key.call_id)


class _ItemsOfType(dict[str | int | None, Item]):
    """The items of one type, by id, call id and index."""

    __slots__ = ("in_order", "latest")

    def __init__(self) -> None:
        self.in_order: list[Item] = []
        self.latest: Item | None = None

    def add(self, item: Item) -> None:
        for label in item.key[1:]:
            if label is not None:
                self[label] = item

    def latest_open(self) -> Item | None:
        while self.latest is not None and self.latest.done:
            self.latest = self.latest.earlier
        return self.latest


class Items(dict[str, _ItemsOfType]):
    """A response's items, by type. With `stable_ids`, another id always means another item."""

    __slots__ = ("_count", "_max_items", "_stable_ids", "revision")

    def __init__(self, max_items: int, *, stable_ids: bool) -> None:
        self._max_items = max_items
        self._stable_ids = stable_ids
        self._count = self.revision = 0
        """`revision` counts the changes to what known items are found by."""

    def all(self) -> list[Item]:
        items = [item for of_type in self.values() for item in of_type.in_order if not item.is_void]
        return sorted(items, key=attrgetter("number")) if len(self) > 1 else items

    def forget(self, *types: str) -> None:
        for item_type in types:
            self.pop(item_type, None)

    def remove(self, item: Item) -> None:
        """Leave an item out of the output, and free its ids for the one that replaces it."""
        item.done = item.is_void = True
        of_type = self[item.key.type]
        for label in item.key[1:]:
            if of_type.get(label) is item:
                del of_type[label]

    def call(self, item_type: str, call_id: str | None) -> Item | None:
        return self[item_type].get(call_id) if item_type in self else None

    def for_added(self, key: ItemKey) -> Item:
        """A new item, unless this one was announced before or its deltas came first."""
        item = self._find(key)
        if item is not None and self._is_announced_again(item, key):
            self._name(item, key)
        else:
            item = self.create(key)
        item.announced = True
        return item

    def for_event(self, key: ItemKey, *, is_delta: bool = False) -> Item:
        """The item that an event continues, which is new if there is none."""
        item = self._find(key, is_delta)
        if item is None or (is_delta and item.done and not item.has_id(key)):
            return self.create(key)
        return item if item.key == key else self._name(item, key)

    def for_done(self, key: ItemKey) -> Item:
        """Like `for_event`. But a call with no call id is the one whose arguments just ended."""
        item = self._find(key)
        if item is None and not key.call_id and key.type in self:
            last = self[key.type].in_order[-1]
            if last.key.call_id and not last.has_other_id(key) and last.agrees_on_index(key):
                item = last
        return self.create(key) if item is None else self._name(item, key)

    def for_repeat(self, key: ItemKey) -> Item:
        """Like `for_event`. But this is about text already sent, so a new id makes no new item."""
        item = self._find(key)
        if item is None and not self._stable_ids and key.type in self:
            item = self[key.type].get(key.output_index)
        return item or self.create(key)

    def is_found_under_any_id(self, item: Item, key: ItemKey) -> bool:
        """Whether no other id in `key` would have led to another item. Copilot's ids all differ."""
        rivals = self[key.type].in_order
        if self._stable_ids or key.call_id or len(rivals) > _MAX_RIVALS:
            return False
        return [each for each in rivals if each.agrees_on_index(key)] == [item]

    def create(self, key: ItemKey) -> Item:
        if key.type not in self:
            self[key.type] = _ItemsOfType()
        of_type = self[key.type]
        if len(of_type.in_order) > self._max_items:  # One with no part escapes the builder's count.
            raise LimitExceeded(f"more items than max_parts ({self._max_items})")
        item = of_type.latest = Item(key, self._count, of_type.latest_open())
        self._count += 1
        of_type.in_order.append(item)
        of_type.add(item)
        return item

    def pair(self, keys: list[ItemKey]) -> list[Item | None]:
        """The streamed item, if any, for each entry of the final output: by id, then by order."""
        by_id: dict[tuple[str, str | None], deque[Item]] = defaultdict(deque)
        items = self.all()
        for item in items:
            by_id[item.key.type, item.key.call_id or item.key.id].append(item)
        pairs: list[Item | None] = []
        for key in keys:
            known_id = key.call_id or key.id
            queue = by_id.get((key.type, known_id)) if known_id else None
            pairs.append(queue.popleft() if queue else None)

        taken = set(pairs)
        waiting: dict[str, deque[Item]] = defaultdict(deque)
        for item in items:
            if item not in taken:
                waiting[item.key.type].append(item)
        for position, key in enumerate(keys):
            queue = waiting.get(key.type)
            if queue and pairs[position] is None and self._may_stand_for(queue[0], key):
                pairs[position] = queue.popleft()
        return pairs

    def _find(self, key: ItemKey, is_delta: bool = False) -> Item | None:
        """A known id whose index agrees, then the index, then the id, then the open item."""
        of_type = self.get(key.type)
        if of_type is None:
            return None
        called = of_type.get(key.call_id)
        if called and called.is_same_call(key):
            return called
        known = of_type.get(key.id) or called
        if known and known.done and known.has_other_call_id(key):
            known = None
        if known and (self._stable_ids or known.agrees_on_index(key)):
            return known
        at_index = of_type.get(key.output_index)
        if at_index and not self._is_another(at_index, key):
            return at_index
        if known:
            return known
        latest = of_type.latest_open()
        if latest is None or self._is_another(latest, key):
            return None
        if latest.agrees_on_index(key):
            return latest
        if is_delta and latest.announced:  # This server announces items, so the delta is not new.
            of_type[key.output_index] = latest
            self.revision += 1
            return latest
        return None

    def _is_another(self, item: Item, key: ItemKey) -> bool:
        is_different = item.has_other_id(key) or item.has_other_call_id(key)
        return is_different and (self._stable_ids or item.done)

    def _may_stand_for(self, item: Item, key: ItemKey) -> bool:
        # A search that only progress events named may have an id of its own in the output.
        is_search = key.type == "web_search_call" and not item.announced
        is_another = self._stable_ids and self._is_another(item, key)
        return item.has_id(key) or is_search or not is_another

    def _is_announced_again(self, item: Item, key: ItemKey) -> bool:
        if key.type == "handover":  # Its ids are made up, so each `added` is a new one.
            return False
        if item.is_same_call(key):
            return True
        if item.has_other_call_id(key) or not (self._stable_ids or item.agrees_on_index(key)):
            return False
        if item.has_id(key):  # Some gateways give all their messages one id.
            return not item.done or key.type.endswith("_call")
        return not (item.announced or item.done or item.has_other_id(key))

    def _name(self, item: Item, key: ItemKey) -> Item:
        """Remember what this event is the first to say of the item's identity."""
        own = item.key
        index = key.output_index if own.output_index is None else own.output_index
        named = (own.type, own.id or key.id, key.call_id or own.call_id, index)
        if named != own:
            item.key = ItemKey(*named)
            self[own.type].add(item)
            self.revision += 1
        return item
