"""Which output item an event belongs to.

Wire indexes are keys, not list positions. Some gateways change ids on every event, skip `added`
events or count from 1, and parallel items can share an index.
"""

from collections import defaultdict, deque
from typing import NamedTuple

from ... import LimitExceeded
from ...seam import Draft, JSONObject


class Place(NamedTuple):
    """What one event says of its item's identity."""

    type: str
    id: str | None = None
    call_id: str | None = None
    output_index: int | None = None


class Item:
    """One entry of the response's `output`, as streamed so far."""

    __slots__ = (
        "announced",
        "asked",
        "done",
        "drafts",
        "earlier",
        "has_final_arguments",
        "is_void",
        "number",
        "pieces",
        "place",
        "raw",
        "settled",
    )

    def __init__(self, place: Place, number: int, earlier: "Item | None") -> None:
        self.place = place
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

    def agrees_on_index(self, place: Place) -> bool:
        own = self.place.output_index
        return own is None or place.output_index is None or own == place.output_index

    def has_id(self, place: Place) -> bool:
        return bool(place.id) and place.id == self.place.id

    def is_same_call(self, place: Place) -> bool:
        """A call id is beyond doubt, unless both the item id and the index speak against it."""
        has_call_id = bool(place.call_id) and place.call_id == self.place.call_id
        return has_call_id and (self.agrees_on_index(place) or not self.has_other_id(place))

    def has_other_id(self, place: Place) -> bool:
        return bool(self.place.id and place.id and self.place.id != place.id)

    def has_other_call_id(self, place: Place) -> bool:
        return bool(self.place.call_id and place.call_id and self.place.call_id != place.call_id)


class _Shelf(dict[str | int | None, Item]):
    """The items of one type, by id, call id and index."""

    __slots__ = ("in_order", "latest")

    def __init__(self) -> None:
        self.in_order: list[Item] = []
        self.latest: Item | None = None

    def file(self, item: Item) -> None:
        for key in item.place[1:]:
            if key is not None:
                self[key] = item

    def latest_open(self) -> Item | None:
        while self.latest is not None and self.latest.done:
            self.latest = self.latest.earlier
        return self.latest


class Items(dict[str, _Shelf]):
    """A response's items, by type. With `stable_ids`, another id always means another item."""

    __slots__ = ("_count", "_max_items", "_stable_ids")

    def __init__(self, max_items: int, *, stable_ids: bool) -> None:
        self._max_items = max_items
        self._stable_ids = stable_ids
        self._count = 0

    def all(self) -> list[Item]:
        items = [item for shelf in self.values() for item in shelf.in_order if not item.is_void]
        return sorted(items, key=lambda item: item.number) if len(self) > 1 else items

    def forget(self, *types: str) -> None:
        for item_type in types:
            self.pop(item_type, None)

    def remove(self, item: Item) -> None:
        """Leave an item out of the output, and free its ids for the one that replaces it."""
        item.done = item.is_void = True
        shelf = self[item.place.type]
        for key in item.place[1:]:
            if shelf.get(key) is item:
                del shelf[key]

    def call(self, item_type: str, call_id: str | None) -> Item | None:
        return self[item_type].get(call_id) if item_type in self else None

    def for_added(self, place: Place) -> Item:
        """A new item, unless this one was announced before or its deltas came first."""
        item = self._find(place)
        if item is not None and self._is_announced_again(item, place):
            self._name(item, place)
        else:
            item = self.create(place)
        item.announced = True
        return item

    def for_event(self, place: Place, *, is_delta: bool = False) -> Item:
        """The item that an event continues, which is new if there is none."""
        item = self._find(place, is_delta)
        if item is None or (is_delta and item.done and not item.has_id(place)):
            return self.create(place)
        return item if item.place == place else self._name(item, place)

    def for_done(self, place: Place) -> Item:
        """Like `for_event`. But a call with no call id is the one whose arguments just ended."""
        item = self._find(place)
        if item is None and not place.call_id and place.type in self:
            last = self[place.type].in_order[-1]
            if last.place.call_id and not last.has_other_id(place) and last.agrees_on_index(place):
                item = last
        return self.create(place) if item is None else self._name(item, place)

    def for_repeat(self, place: Place) -> Item:
        """Like `for_event`. But this is about text already sent, so a new id makes no new item."""
        shelf = None if self._stable_ids else self.get(place.type)
        placed = shelf.get(place.output_index) if shelf else None
        return self._find(place) or placed or self.create(place)

    def create(self, place: Place) -> Item:
        if place.type not in self:
            self[place.type] = _Shelf()
        shelf = self[place.type]
        if len(shelf.in_order) > self._max_items:  # One with no part escapes the builder's count.
            raise LimitExceeded(f"more items than max_parts ({self._max_items})")
        item = shelf.latest = Item(place, self._count, shelf.latest_open())
        self._count += 1
        shelf.in_order.append(item)
        shelf.file(item)
        return item

    def pair(self, places: list[Place]) -> list[Item | None]:
        """The streamed item, if any, for each entry of the final output: by id, then by order."""
        by_id: dict[tuple[str, str | None], deque[Item]] = defaultdict(deque)
        items = self.all()
        for item in items:
            by_id[item.place.type, item.place.call_id or item.place.id].append(item)
        pairs: list[Item | None] = []
        for place in places:
            key = place.call_id or place.id
            queue = by_id.get((place.type, key)) if key else None
            pairs.append(queue.popleft() if queue else None)

        taken = set(pairs)
        waiting: dict[str, deque[Item]] = defaultdict(deque)
        for item in items:
            if item not in taken:
                waiting[item.place.type].append(item)
        for position, place in enumerate(places):
            queue = waiting.get(place.type)
            if queue and pairs[position] is None and self._may_stand_for(queue[0], place):
                pairs[position] = queue.popleft()
        return pairs

    def _find(self, place: Place, is_delta: bool = False) -> Item | None:
        """A known id whose index agrees, then the index, then the id, then the open item."""
        shelf = self.get(place.type)
        if shelf is None:
            return None
        called = shelf.get(place.call_id)
        if called and called.is_same_call(place):
            return called
        known = shelf.get(place.id) or called
        if known and known.done and known.has_other_call_id(place):
            known = None
        if known and (self._stable_ids or known.agrees_on_index(place)):
            return known
        placed = shelf.get(place.output_index)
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
            shelf[place.output_index] = latest
            return latest
        return None

    def _is_another(self, item: Item, place: Place) -> bool:
        is_different = item.has_other_id(place) or item.has_other_call_id(place)
        return is_different and (self._stable_ids or item.done)

    def _may_stand_for(self, item: Item, place: Place) -> bool:
        # A search that only progress events named may have an id of its own in the output.
        is_search = place.type == "web_search_call" and not item.announced
        is_another = self._stable_ids and self._is_another(item, place)
        return item.has_id(place) or is_search or not is_another

    def _is_announced_again(self, item: Item, place: Place) -> bool:
        if place.type == "handover":  # Its ids are made up, so each `added` is a new one.
            return False
        if item.is_same_call(place):
            return True
        if item.has_other_call_id(place) or not (self._stable_ids or item.agrees_on_index(place)):
            return False
        if item.has_id(place):  # Some gateways give all their messages one id.
            return not item.done or place.type.endswith("_call")
        return not (item.announced or item.done or item.has_other_id(place))

    def _name(self, item: Item, place: Place) -> Item:
        """Remember what this event is the first to say of the item's identity."""
        own = item.place
        index = place.output_index if own.output_index is None else own.output_index
        named = (own.type, own.id or place.id, place.call_id or own.call_id, index)
        if named != own:
            item.place = Place(*named)
            self[own.type].file(item)
        return item
