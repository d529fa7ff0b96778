"""A response's `output` as it is written: which item a part goes in, and when an item is done."""

from collections.abc import Iterator

from ... import OpaquePart, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from ...seam import JSONObject
from ...seam.writing import OutgoingPart, OutgoingTurn
from ._output_item import OutputItem, type_of
from ._reader import is_for_client

_ID_PREFIXES = {"message": "msg_", "reasoning": "rs_", "function_call": "fc_"}


class OutputList:
    """Items are done in the order of their indexes, since Codex replays them in that order."""

    def __init__(self, turn: OutgoingTurn) -> None:
        self._turn = turn
        self._items: list[OutputItem] = []
        self._done_count = 0
        self._item_ids: set[str] = set()
        self._answered_ids: set[str] = set()  # The calls whose output is in the response too.

    def join(self, out: OutgoingPart) -> OutputItem | None:
        """Add a part to the latest item, if the two came in one item of this API."""
        if self._done_count == len(self._items) or not _can_share_an_item(out):
            return None
        latest = self._items[-1]
        if latest.type != type_of(out) or latest.parts[-1].part.raw.get("id") != out.part.raw["id"]:
            return None
        latest.add(out)
        return latest

    def add(self, out: OutgoingPart) -> OutputItem:
        """Start a new item with this part."""
        item = OutputItem(out, len(self._items), self._ids_for(out))
        self._items.append(item)
        if item.type.endswith("_output"):
            self._answered_ids.add(str(item.ids.get("call_id") or item.ids.get("id")))
        return item

    def has_call_for_client(self) -> bool:
        return any(map(self._is_call_for_client, self._items))

    def take_done(self, *, is_last_whole: bool = False) -> Iterator[OutputItem]:
        """The items that are done now. Unless `is_last_whole`, the last may get another part."""
        while self._done_count < len(self._items):
            item = self._items[self._done_count]
            may_grow = item is self._items[-1] and _can_share_an_item(item.parts[-1])
            if not item.is_finished or (may_grow and not is_last_whole):
                return
            # Clients run a call when it is done, and only the ending says whether they should.
            is_call = self._is_call_for_client(item)
            if is_call and self._turn.ending is None:
                return
            self._done_count += 1
            if not is_call or self._turn.runs_calls:
                yield item

    def take_latest_ids(self) -> None:
        """Give each item the id that a retry gave it. The API checks it against the signature."""
        for item in self._items:
            latest_id = item.parts[-1].part.raw.get("id")
            if isinstance(latest_id, str) and latest_id not in self._item_ids:
                self._item_ids.add(latest_id)
                item.ids["id"] = latest_id

    def as_it_stands(self) -> list[JSONObject]:
        return [item.as_it_stands() for item in self._items]

    def _is_call_for_client(self, item: OutputItem) -> bool:
        first = item.parts[0]
        if first.kind is ToolCall:
            return first.index in self._turn.parts  # A call that the server answered is not there.
        if first.kind is not OpaquePart or not is_for_client(item.type, first.part.raw):
            return False
        return str(item.ids.get("call_id")) not in self._answered_ids

    def _ids_for(self, out: OutgoingPart) -> JSONObject:
        """The official SDKs reject a response in which two items or two calls have one id."""
        part, ids = out.part, {}
        if out.kind is not OpaquePart or "id" in part.raw:
            ids["id"] = self._item_id(out)
        if out.kind is ToolCall:
            ids["call_id"] = self._turn.call_id(out)
        elif "call_id" in part.raw:
            ids["call_id"] = part.raw["call_id"]
        return ids

    def _item_id(self, out: OutgoingPart) -> str:
        item_id = out.part.raw.get("id") or (out.part.id if out.kind is ServerToolCall else None)
        if not item_id or not isinstance(item_id, str) or item_id in self._item_ids:
            prefix = _ID_PREFIXES.get(type_of(out), "item_")
            item_id = self._turn.new_id(prefix, out.index, length=48)
        self._item_ids.add(item_id)
        return item_id


def _can_share_an_item(out: OutgoingPart) -> bool:
    return out.kind in (Text, Refusal, Reasoning) and bool(out.part.raw.get("id"))
