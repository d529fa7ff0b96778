"""Which output item an event belongs to.

Wire indexes are keys, not list positions. Some gateways change ids on every event, skip `added`
events or count from 1, and parallel items can share an index.
"""

from collections import defaultdict, deque
from typing import NamedTuple

from ..._errors import LimitExceeded
from ..._values import JSONObject
from ...seam import Draft


class Place(NamedTuple):
    """What one event says of its item's identity."""

    type: str
    id: str | None = None
    call_id: str | None = None
    output_index: int | None = None


class Item:
    """One entry of the response's `output`, as streamed so far."""

    __slots__ = ("announced", "asked", "done", "drafts", "number", "place", "raw")

    def __init__(self, place: Place, number: int) -> None:
        self.place = place
        self.number = number
        self.announced = self.done = False
        self.asked = False  # Whether it has been put to the client as an action.
        self.raw: JSONObject = {}
        self.drafts: dict[object, Draft] = {}
        """A message has a part for each piece of content; other items have one, under `None`."""

    def agrees_on_index(self, place: Place) -> bool:
        own = self.place.output_index
        return own is None or place.output_index is None or own == place.output_index

    def has_other_id(self, place: Place) -> bool:
        return bool(self.place.id and place.id and self.place.id != place.id)

    def has_other_call_id(self, place: Place) -> bool:
        return bool(self.place.call_id and place.call_id and self.place.call_id != place.call_id)


class _Shelf:
    """The items of one type."""

    __slots__ = ("by_key", "items", "unfinished")

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.unfinished: list[Item] = []
        self.by_key: dict[str | int | None, Item] = {}  # By id, call id and index.

    def latest_open(self) -> Item | None:
        while self.unfinished and self.unfinished[-1].done:
            self.unfinished.pop()
        return self.unfinished[-1] if self.unfinished else None


class Items:
    """A response's items. With `stable_ids`, a different id always means a different item."""

    __slots__ = ("_count", "_max_items", "_shelves", "_stable_ids")

    def __init__(self, max_items: int, *, stable_ids: bool) -> None:
        self._shelves: dict[str, _Shelf] = {}
        self._max_items = max_items
        self._stable_ids = stable_ids
        self._count = 0

    def all(self) -> list[Item]:
        items = [item for shelf in self._shelves.values() for item in shelf.items]
        return sorted(items, key=lambda item: item.number)

    def forget(self, *types: str) -> None:
        for item_type in types:
            self._shelves.pop(item_type, None)

    def for_added(self, place: Place) -> Item:
        """A new item, unless this one was announced before or its deltas came first."""
        item = self._find(place)
        if item is None or not self._is_announced_again(item, place):
            item = self.create(place)
        item.announced = True
        return self._name(item, place)

    def for_event(self, place: Place, *, is_delta: bool = False) -> Item:
        """The item that an event continues, which is new if there is none."""
        item = self._find(place, is_delta)
        if item is None or (
            is_delta and item.done and not (place.id and place.id == item.place.id)
        ):
            return self.create(place)
        return item if item.place is place else self._name(item, place)

    def create(self, place: Place) -> Item:
        shelf = self._shelves.setdefault(place.type, _Shelf())
        if len(shelf.items) > self._max_items:  # An item with no part escapes the builder's count.
            raise LimitExceeded(f"more items than max_parts ({self._max_items})")
        item = Item(place, self._count)
        self._count += 1
        shelf.items.append(item)
        shelf.unfinished.append(item)
        shelf.by_key.update((key, item) for key in place[1:] if key is not None)
        return item

    def pair(self, places: list[Place]) -> list[Item | None]:
        """The streamed item, if any, for each entry of the final output: by id, then by order."""
        by_id: dict[tuple[str, str | None], deque[Item]] = defaultdict(deque)
        for item in self.all():
            by_id[item.place.type, item.place.call_id or item.place.id].append(item)
        pairs: list[Item | None] = []
        for place in places:
            key = place.call_id or place.id
            pairs.append(
                by_id[place.type, key].popleft() if key and by_id[place.type, key] else None
            )

        taken = set(pairs)
        waiting = {
            item_type: deque(item for item in shelf.items if item not in taken)
            for item_type, shelf in self._shelves.items()
        }
        for position, place in enumerate(places):
            queue = waiting.get(place.type)
            if queue and pairs[position] is None and self._may_stand_for(queue[0], place):
                pairs[position] = queue.popleft()
        return pairs

    def _find(self, place: Place, is_delta: bool = False) -> Item | None:
        """A known id whose index agrees, then the index, then the id, then the open item."""
        shelf = self._shelves.get(place.type)
        if shelf is None:
            return None
        known = shelf.by_key.get(place.id) or shelf.by_key.get(place.call_id)
        if known and known.done and known.has_other_call_id(place):
            known = None
        if known and (self._stable_ids or known.agrees_on_index(place)):
            return known
        placed = shelf.by_key.get(place.output_index)
        if placed and not self._is_another(placed, place):
            return placed
        if known:
            return known
        latest = shelf.latest_open()
        if latest is None or self._is_another(latest, place):
            return None
        if latest.agrees_on_index(place):
            return latest
        if is_delta and latest.announced:  # This server announces items, so the delta is not new.
            shelf.by_key[place.output_index] = latest
            return latest
        return None

    def _is_another(self, item: Item, place: Place) -> bool:
        is_different = item.has_other_id(place) or item.has_other_call_id(place)
        return is_different and (self._stable_ids or item.done)

    def _is_announced_again(self, item: Item, place: Place) -> bool:
        if item.has_other_call_id(place) or not item.agrees_on_index(place):
            return False
        if place.call_id and place.call_id == item.place.call_id:
            return True
        if place.id and place.id == item.place.id:
            # Only a call's id is beyond doubt; other items may share one, or have one made up.
            return place.type.endswith("_call") or not (item.announced or item.done)
        return not (item.announced or item.done or item.has_other_id(place))

    def _may_stand_for(self, item: Item, place: Place) -> bool:
        if place.id and place.id == item.place.id:
            return True
        return not (self._stable_ids and self._is_another(item, place))

    def _name(self, item: Item, place: Place) -> Item:
        """Remember what this event is the first to say of the item's identity."""
        own = item.place
        index = place.output_index if own.output_index is None else own.output_index
        named = (own.type, own.id or place.id, place.call_id or own.call_id, index)
        if named != own:
            item.place = Place(*named)
            keys = self._shelves[own.type].by_key
            keys.update((key, item) for key in named[1:] if key is not None)
        return item
