"""Filling in from the final output what was not streamed, in order, with nothing duplicated."""

from collections.abc import Callable

from ...seam import Fields, TurnBuilder, load_json_or
from . import _output, _reasoning
from ._final_text import FinalText
from ._items import Item, Items, Place


class FinalOutput:
    def __init__(
        self,
        builder: TurnBuilder,
        items: Items,
        place_of: Callable[[Fields], Place],
        read_item: Callable[[Item, Fields], None],
    ) -> None:
        self._builder, self._items = builder, items
        self._place_of, self._read_item = place_of, read_item
        self._requests: set[tuple[str | None, str | None, str]] = set()
        self._has_all_reasoning = False
        self.listed: set[Item] = set()
        """The items, other than messages, that the output holds."""

    def read(self, response: Fields, is_whole: bool) -> None:
        output = response.objects("output", vital=True)
        messages = [fields for fields in output if fields.raw.get("type") == "message"]
        others = [fields for fields in output if fields.raw.get("type") != "message"]
        text = FinalText(self._builder, response.content("output_text"), messages)
        pairs = iter(self._pair(others) if others else ())
        for fields in output:
            if fields.raw.get("type") == "message":
                text.place(fields)
            else:
                self._read_other(fields, *next(pairs), is_whole)
        text.finish()

    def _pair(self, others: list[Fields]) -> list[tuple[Place, Item | None]]:
        # Deltas with no id run all the reasoning together, so it too is compared as a whole.
        reasoning = [fields for fields in others if fields.raw.get("type") == "reasoning"]
        whole = "".join([text for fields in reasoning for text in _reasoning.texts_of(fields)])
        self._has_all_reasoning = self._builder.turn.reasoning.startswith(whole)
        places = list(map(self._place_of, others))
        return list(zip(places, self._items.pair(places), strict=True))

    def _read_other(self, fields: Fields, place: Place, item: Item | None, is_whole: bool) -> None:
        if place.type in _output.CALL_TYPES:
            name, arguments = fields.string("name"), fields.content(_output.CALL_TYPES[place.type])
            if (
                item is None
                and place.call_id
                and (place.call_id, name, arguments) in self._requests
            ):
                return  # The output lists one call twice.
            self._requests.add((place.call_id, name, arguments))
            if item is not None and _is_another_call(item, place, name, arguments):
                item = None
        is_known_reasoning = place.type == "reasoning" and self._has_all_reasoning
        if item is None and is_known_reasoning and _reasoning.texts_of(fields):
            return
        item = item or self._items.create(place)
        self.listed.add(item)
        if not item.done:
            item.place = place._replace(output_index=item.place.output_index)
        # In an answer that was cut, only the item's own word shows that it is whole.
        item.done |= is_whole or fields.raw.get("status") == "completed"
        if is_known_reasoning:
            _output.read_item(self._builder, item, fields, with_text=False)
        else:
            self._read_item(item, fields)


def _is_another_call(item: Item, place: Place, name: str | None, arguments: str) -> bool:
    """Under a new call id, only the same item id or the same request marks a streamed call."""
    if not item.has_other_call_id(place) or item.has_id(place):
        return False
    call = item.drafts.get(None)
    if call is None or call.get("name") != name:
        return True
    return bool(load_json_or(call.text, call.text) != load_json_or(arguments, arguments))
