"""Finding the output item that an event is about.

OpenAI names an item by the same id and index in each of its events. Other servers do not:

- Nodexa's deltas have neither, and it adds no item for reasoning or, usually, for a call.
- GitHub Copilot gives an item a new id in every event.
- OpenRouter and vLLM can give an item new ids in the final output.
- Lemonade has sent no indexes, and Amazon Bedrock has left the id out of a call that was done.
- LiteLLM has sent text with no `added` before it.
- CLIProxyAPI has added several messages under one id and index.
- Bifrost has gone on with a message after it was done, and has sent an item's `done` twice.
- OmniRoute has given two items one index, and llm-rosetta one item two.

So an index is only a label, like an id, and never a position in a list.
"""

from collections import defaultdict, deque
from typing import Generic, TypeVar

from ... import LimitExceeded
from ...seam import TurnBuilder
from ._item import Item, ItemKey
from ._message import Message
from ._reasoning import ReasoningItem
from ._single_part import SinglePartItem

_I = TypeVar("_I", bound=Item)
# `is_found_under_any_id` looks at every item. With more than these, that costs more than it saves.
_MAX_ITEMS_COMPARED = 16
# The readers look up `function_call` and `custom_tool_call` even if no such item has come.
_TYPES_WITHOUT_ITEMS = 2


class ItemsOfType(Generic[_I]):
    """The items of one type. Each `for_` method returns the item that one kind of event means."""

    def __init__(
        self,
        builder: TurnBuilder,
        item_type: str,
        item_class: type[_I],
        output: dict[Item, None],
        has_stable_ids: bool,
    ) -> None:
        self._builder, self._type, self._class = builder, item_type, item_class
        self._output = output  # The items of all types, to which each new one is added.
        self._has_stable_ids = has_stable_ids
        self._by_label: dict[str | int | None, _I] = {}  # By id, by call id and by index.
        self._maybe_open: list[_I] = []  # A stack, from whose top `_latest_open` drops done items.
        self.in_order: list[_I] = []
        self.relabelings = 0
        """How often a known item got a new label, which may change where later events go."""

    def for_added(self, key: ItemKey) -> _I:
        """A new item, unless this one was added before or its deltas came first."""
        item = self._find(key)
        if item is not None and self._is_added_again(item, key):
            self._learn_labels(item, key)
        else:
            item = self.create(key)
        item.was_added = True
        return item

    def for_event(self, key: ItemKey) -> _I:
        """The item that an event continues, or a new one if there is none."""
        item = self._find(key)
        return self.create(key) if item is None else self._learn_labels(item, key)

    def for_delta(self, key: ItemKey) -> _I:
        """Like `for_event`, but only its id can lead a delta to an item that is done."""
        item = self._find(key) or self._adopt_index(key)
        if item is None or (item.is_done and not item.has_id(key)):
            return self.create(key)
        return self._learn_labels(item, key)

    def for_done(self, key: ItemKey) -> _I:
        """Like `for_event`, but a call with no call id is the one whose arguments just ended."""
        item = self._find(key)
        if item is None and not key.call_id and self.in_order:
            last = self.in_order[-1]
            if last.key.call_id and not last.has_other_id(key) and last.agrees_on_index(key):
                item = last
        return self.create(key) if item is None else self._learn_labels(item, key)

    def for_sent_text(self, key: ItemKey) -> _I:
        """The item for an event that repeats or annotates text which was already sent.

        Copilot's id for it is new, even after the item is done, so then the index decides.
        """
        item = self._find(key)
        if item is None and not self._has_stable_ids:
            item = self._by_label.get(key.output_index)
        return item or self.create(key)

    def with_call_id(self, call_id: str) -> _I | None:
        return self._by_label.get(call_id)

    def is_found_under_any_id(self, item: Item, key: ItemKey) -> bool:
        """Whether `key` would have led to `item` whatever its id. Copilot's deltas need this."""
        if self._has_stable_ids or key.call_id or len(self.in_order) > _MAX_ITEMS_COMPARED:
            return False
        return [each for each in self.in_order if each.agrees_on_index(key)] == [item]

    def may_be_same(self, item: Item, key: ItemKey) -> bool:
        """Whether an entry of the final output can be this item, though their ids do not match."""
        # Nodexa names a search only in its progress events, by an id that need not be the item's.
        is_search = self._type == "web_search_call" and not item.was_added
        is_another = self._has_stable_ids and self._is_another(item, key)
        return item.has_id(key) or is_search or not is_another

    def create(self, key: ItemKey) -> _I:
        _check_count(len(self.in_order), self._builder)
        item = self._class(self._builder, self._type, key)
        self._output[item] = None
        self._maybe_open.append(item)
        self.in_order.append(item)
        self._label(item)
        return item

    def discard(self, item: Item) -> None:
        """Leave an item out of the output, and free its labels for the one that replaces it."""
        item.is_done = True
        self._output.pop(item, None)
        for label in item.key:
            if self._by_label.get(label) is item:
                del self._by_label[label]

    def discard_all(self) -> None:
        for item in self.in_order:
            self._output.pop(item, None)
        self._by_label, self._maybe_open, self.in_order = {}, [], []

    def _find(self, key: ItemKey) -> _I | None:
        """The known item that `key` means. The surest sign that fits any item decides:

        1. The call id.
        2. The id, if the index agrees with it.
        3. The index.
        4. The id alone.
        5. With no label that is known, the latest open item.
        """
        if not self.in_order:
            return None
        by_label = self._by_label
        by_call_id = by_label.get(key.call_id)
        if by_call_id and by_call_id.is_same_call(key):
            return by_call_id
        by_id = by_label.get(key.id) or by_call_id
        if by_id and by_id.is_done and by_id.has_other_call_id(key):
            # Another call id means another item. Two of Nodexa's handovers can differ only in that.
            by_id = None
        if by_id and (self._has_stable_ids or by_id.agrees_on_index(key)):
            return by_id
        by_index = by_label.get(key.output_index)
        if by_index and not self._is_another(by_index, key):
            return by_index
        return by_id or self._open_at_index(key)

    def _open_at_index(self, key: ItemKey) -> _I | None:
        """The latest open item, unless it has another index than `key`."""
        latest = self._latest_open(key)
        return latest if latest and latest.agrees_on_index(key) else None

    def _adopt_index(self, key: ItemKey) -> _I | None:
        """Give a delta with an unknown index to the open item, if that item was added.

        A server that sends `output_item.added` would have sent it for a new item too. So it has
        only miscounted, as llm-rosetta has, and the index becomes one more label of the open item.
        """
        latest = self._latest_open(key)
        if latest is None or not latest.was_added:
            return None
        self._builder.count_kept()
        self._by_label[key.output_index] = latest
        self.relabelings += 1
        return latest

    def _latest_open(self, key: ItemKey) -> _I | None:
        """The latest item that is not done, unless `key` names another."""
        items = self._maybe_open
        while items and items[-1].is_done:
            items.pop()
        return items[-1] if items and not self._is_another(items[-1], key) else None

    def _is_another(self, item: Item, key: ItemKey) -> bool:
        """Where ids can change, a new id means a new item only once the old one is done."""
        if not (self._has_stable_ids or item.is_done):
            return False
        return item.has_other_id(key) or item.has_other_call_id(key)

    def _is_added_again(self, item: Item, key: ItemKey) -> bool:
        """Whether an `output_item.added` with `key` is about this known item, and not a new one."""
        if self._type == "handover":  # Nodexa gives it no id, and the same one can happen twice.
            return False
        if item.is_same_call(key):
            return True
        if item.has_other_call_id(key) or not (self._has_stable_ids or item.agrees_on_index(key)):
            return False
        if item.has_id(key):
            # After a message is done, its id may be used for the next. A call must not run twice.
            return not item.is_done or self._type.endswith("_call")
        return not (item.was_added or item.is_done or item.has_other_id(key))

    def _learn_labels(self, item: _I, key: ItemKey) -> _I:
        """Add what the item lacks of `key`. A later call id wins, since the client answers it."""
        own = item.key
        if own != key:
            index = key.output_index if own.output_index is None else own.output_index
            labels = own.id or key.id, key.call_id or own.call_id, index
            if labels != own:
                self._builder.count_kept()  # An id can be of any length.
                item.key = ItemKey(*labels)
                self._label(item)
                self.relabelings += 1
        return item

    def _label(self, item: _I) -> None:
        for label in item.key:
            if label is not None:
                self._by_label[label] = item


class Items:
    """A response's items. With `has_stable_ids`, another id always means another item."""

    def __init__(self, builder: TurnBuilder, *, has_stable_ids: bool) -> None:
        self._builder, self._has_stable_ids = builder, has_stable_ids
        self.output: dict[Item, None] = {}
        """The items of all types, in order of arrival. It is a dict only for quick removal."""
        self.messages = ItemsOfType(builder, "message", Message, self.output, has_stable_ids)
        self.reasoning = ItemsOfType(
            builder, "reasoning", ReasoningItem, self.output, has_stable_ids
        )
        self._others: dict[str, ItemsOfType[SinglePartItem]] = {}

    def of_type(
        self, item_type: str
    ) -> ItemsOfType[Message] | ItemsOfType[ReasoningItem] | ItemsOfType[SinglePartItem]:
        if item_type == "message":
            return self.messages
        return self.reasoning if item_type == "reasoning" else self.others(item_type)

    def others(self, item_type: str) -> ItemsOfType[SinglePartItem]:
        """The items of a type other than `message` and `reasoning`."""
        items = self._others.get(item_type)
        if items is None:
            _check_count(len(self._others) - _TYPES_WITHOUT_ITEMS, self._builder)
            items = self._others[item_type] = ItemsOfType(
                self._builder, item_type, SinglePartItem, self.output, self._has_stable_ids
            )
        return items

    def pair(self, entries: list[tuple[str, ItemKey]]) -> list[Item | None]:
        """The streamed item, if any, for each type and key in the final output.

        They are paired by id where that is possible, and those that are left over in order.
        """
        by_id: dict[tuple[str, str | None], deque[Item]] = defaultdict(deque)
        for item in self.output:
            by_id[item.type, item.key.call_id or item.key.id].append(item)
        pairs: list[Item | None] = []
        for item_type, key in entries:
            label = key.call_id or key.id
            candidates = by_id.get((item_type, label)) if label else None
            pairs.append(candidates.popleft() if candidates else None)
        if None in pairs:
            self._pair_in_order(entries, pairs)
        return pairs

    def _pair_in_order(self, entries: list[tuple[str, ItemKey]], pairs: list[Item | None]) -> None:
        paired = set(pairs)
        left_over: dict[str, deque[Item]] = defaultdict(deque)
        for item in self.output:
            if item not in paired:
                left_over[item.type].append(item)
        for position, (item_type, key) in enumerate(entries):
            candidates = left_over.get(item_type) if pairs[position] is None else None
            if candidates and self.of_type(item_type).may_be_same(candidates[0], key):
                pairs[position] = candidates.popleft()


def _check_count(count: int, builder: TurnBuilder) -> None:
    """The builder counts only the parts that stand, and an item need not have one."""
    if count > builder.limits.max_parts:
        raise LimitExceeded(f"more items than max_parts ({builder.limits.max_parts})")
