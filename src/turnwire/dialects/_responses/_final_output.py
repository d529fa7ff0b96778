"""Filling in from the final output what was not streamed, in order, with nothing duplicated."""

from collections import deque
from collections.abc import Callable
from itertools import chain

from ... import Refusal, Text
from ...seam import Fields, FinalText, TurnBuilder, load_json_or
from . import _output, _reasoning
from ._items import Item, ItemKey, Items
from ._output import Contents
from ._status import is_in_progress


class FinalOutput:
    def __init__(
        self,
        builder: TurnBuilder,
        items: Items,
        key_of: Callable[[Fields], ItemKey],
        read_item: Callable[[Item, Fields], None],
    ) -> None:
        self._builder, self._items = builder, items
        self._key_of, self._read_item = key_of, read_item
        self._requests: set[tuple[str | None, str | None, str]] = set()
        self._has_all_reasoning = False
        self._missing_refusal = ""
        self.listed: set[Item] = set()
        """The items, other than messages, that the output holds."""

    def read(self, response: Fields, output: list[Fields], is_whole: bool) -> None:
        messages = [fields for fields in output if fields.raw.get("type") == "message"]
        contents = deque(map(_output.contents_of, messages))
        whole_text = response.content("output_text") or "".join(
            [_output.joined(texts) for texts, _ in contents]
        )
        final = FinalText(self._builder, whole_text)
        refusal = "".join([_output.joined(refusals) for _, refusals in contents])
        if refusal and refusal.startswith(streamed := self._builder.turn.refusal):
            self._missing_refusal = refusal[len(streamed) :]
        others = [fields for fields in output if fields.raw.get("type") != "message"]
        pairs = iter(self._pair(others) if others else ())
        for fields in output:
            if fields.raw.get("type") == "message":
                self._read_message(fields, *contents.popleft(), final)
            else:
                self._read_other(fields, *next(pairs), is_whole)
        final.finish()

    def _read_message(
        self, message: Fields, texts: Contents, refusals: Contents, final: FinalText
    ) -> None:
        builder, phase = self._builder, message.string("phase")
        builder.describe(role=message.string("role"))
        for text, content in texts:
            if draft := final.place(Text(text, phase=phase)):
                citations = _output.citations_of(content) or None
                builder.update(
                    draft, quietly=True, citations=citations, phase=phase, raw=message.raw
                )
        if self._missing_refusal and refusals:
            if draft := builder.write(Refusal, self._missing_refusal):
                builder.update(draft, raw=message.raw)
            self._missing_refusal = ""

    def _pair(self, others: list[Fields]) -> list[tuple[ItemKey, Item | None]]:
        keys = list(map(self._key_of, others))
        if not self._items:  # Nothing was streamed.
            return [(key, None) for key in keys]
        # Deltas with no id run all the reasoning together, so it too is compared as a whole.
        reasoning = [fields for fields in others if fields.raw.get("type") == "reasoning"]
        whole = "".join(chain.from_iterable(map(_reasoning.texts_of, reasoning)))
        self._has_all_reasoning = self._builder.turn.reasoning.startswith(whole)
        return list(zip(keys, self._items.pair(keys), strict=True))

    def _read_other(self, fields: Fields, key: ItemKey, item: Item | None, is_whole: bool) -> None:
        if key.type in _output.CALL_TYPES:
            name, arguments = fields.string("name"), fields.content(_output.CALL_TYPES[key.type])
            if item is None and key.call_id and (key.call_id, name, arguments) in self._requests:
                return  # The output lists one call twice.
            self._requests.add((key.call_id, name, arguments))
            if item is not None and _is_another_call(item, key, name, arguments):
                item = None
            if item is not None and is_in_progress(fields.raw):
                item.has_final_arguments = False
        if item is not None and item.done and item.raw == fields.raw:
            self.listed.add(item)
            return
        is_known_reasoning = key.type == "reasoning" and self._has_all_reasoning
        if item is None and is_known_reasoning and _reasoning.texts_of(fields):
            return
        item = item or self._items.create(key)
        self.listed.add(item)
        if not item.done:
            item.key = key._replace(output_index=item.key.output_index)
        # In an answer that was cut, only the item's own word shows that it is whole.
        item.done |= is_whole or fields.raw.get("status") == "completed"
        if is_known_reasoning:
            _output.read_item(self._builder, item, fields, with_text=False)
        else:
            self._read_item(item, fields)


def _is_another_call(item: Item, key: ItemKey, name: str | None, arguments: str) -> bool:
    """Under a new call id, only the same item id or the same request marks a streamed call."""
    if not item.has_other_call_id(key) or item.has_id(key):
        return False
    call = item.drafts.get(None)
    if call is None or call.get("name") != name:
        return True
    return bool(load_json_or(call.text, call.text) != load_json_or(arguments, arguments))
