"""Adding what only the final output has, in its order, without repeating what was streamed."""

from collections.abc import Callable
from functools import cached_property

from ... import Refusal, Text
from ...seam import Fields, FinalText, TurnBuilder, load_json_or, match_text
from ._item import Item, ItemKey
from ._items import Items
from ._message import Content, citations_of, contents_of, joined
from ._reasoning import ReasoningItem, texts_of
from ._single_part import CALL_TYPES, SinglePartItem
from ._status import is_abandoned, is_in_progress


class FinalOutput:
    """Reads the `output` of an ending, or of a non-streamed answer.

    Messages are compared with what was shown as one text, since Nodexa's deltas name no message.
    Each other entry is paired with its streamed item. `key_of` and `read_item` are the reader's.
    """

    def __init__(
        self,
        builder: TurnBuilder,
        items: Items,
        key_of: Callable[[str, Fields], ItemKey],
        read_item: Callable[[Item, Fields], None],
        output: list[Fields],
        is_whole: bool,
    ) -> None:
        self._builder, self._items, self._output = builder, items, output
        self._key_of, self._read_item = key_of, read_item
        self._is_whole = is_whole  # Whether the response ended normally.
        self._calls: set[tuple[str | None, str | None, str]] = set()  # Call id, name, arguments.
        self._missing_refusal = ""
        self._listed: set[Item] = set()

    def read(self, output_text: str) -> set[Item]:
        """Read each entry, and return the items other than messages that the output lists.

        `output_text` is the response's own field for the whole text. It wins unless it is empty.
        """
        messages, others = [], []
        all_texts: list[Content] = []
        all_refusals: list[Content] = []
        for fields in self._output:
            if fields.raw.get("type") == "message":
                texts, refusals = contents_of(fields)
                messages.append((texts, refusals))
                all_texts += texts
                all_refusals += refusals
            else:
                item_type = fields.string("type") or ""
                others.append((item_type, self._key_of(item_type, fields)))
        final_text = FinalText(self._builder, output_text or joined(all_texts))
        if all_refusals:
            agreeing, rest = match_text([self._builder.turn.refusal], joined(all_refusals))
            self._missing_refusal = rest if agreeing else ""

        next_message = iter(messages)
        next_other = zip(others, self._items.pair(others) if others else (), strict=True)
        for fields in self._output:
            if fields.raw.get("type") == "message":
                self._read_message(fields, *next(next_message), final_text)
            else:
                (item_type, key), item = next(next_other)
                read = self._read_call if item_type in CALL_TYPES else self._read_other
                read(fields, item_type, key, item)
        final_text.finish()
        return self._listed

    def _read_message(
        self, message: Fields, texts: list[Content], refusals: list[Content], final_text: FinalText
    ) -> None:
        builder, phase = self._builder, message.string("phase")
        builder.describe(role=message.string("role"))
        for text, fields in texts:
            if draft := final_text.place(Text(text, phase=phase)):
                citations = citations_of(fields) or None
                builder.update(
                    draft, quietly=True, citations=citations, phase=phase, raw=message.raw
                )
                if self._is_whole and is_abandoned(message.raw):
                    builder.close(draft, complete=False)
        if refusals and (draft := builder.write(Refusal, self._missing_refusal)):
            builder.update(draft, raw=message.raw)
            self._missing_refusal = ""

    def _read_call(self, fields: Fields, item_type: str, key: ItemKey, item: Item | None) -> None:
        """Like `_read_other`, after checking which call the entry is, since each runs only once."""
        name, arguments = fields.string("name"), fields.content(CALL_TYPES[item_type])
        if item is None and key.call_id and (key.call_id, name, arguments) in self._calls:
            return  # The output lists this call twice, and no call may run twice.
        self._calls.add((key.call_id, name, arguments))
        if isinstance(item, SinglePartItem):
            if _is_another_call(item, key, name, arguments):
                item = None
            elif is_in_progress(fields.raw):
                item.has_final_arguments = False
        self._read_other(fields, item_type, key, item)

    def _read_other(self, fields: Fields, item_type: str, key: ItemKey, item: Item | None) -> None:
        """Read an entry that is no message. `item` is the streamed item that it was paired with."""
        if item is not None and item.is_done and item.raw == fields.raw:
            # There is nothing new. Sharing the values keeps a large one, such as an image, from
            # being held twice.
            fields.raw.update(item.raw)
            self._listed.add(item)
            return
        is_shown_reasoning = item_type == "reasoning" and self._shows_all_reasoning
        if item is None and is_shown_reasoning and texts_of(fields):
            return
        item = item or self._items.of_type(item_type).create(key)
        self._listed.add(item)
        if not item.is_done:
            item.key = ItemKey(key.id, key.call_id, item.key.output_index)
            # In an answer that was cut, only the item's own status shows that it is whole.
            item.is_done = self._is_whole or fields.raw.get("status") == "completed"
        if is_shown_reasoning and isinstance(item, ReasoningItem):
            item.read(fields, with_text=False)
        else:
            self._read_item(item, fields)

    @cached_property
    def _shows_all_reasoning(self) -> bool:
        """Whether all the reasoning in the output was shown already.

        Nodexa's deltas do not say which item they belong to, so it is compared as one text.
        """
        entries = [fields for fields in self._output if fields.raw.get("type") == "reasoning"]
        texts = [text for fields in entries for text in texts_of(fields)]
        agreeing, _ = match_text(texts, self._builder.turn.reasoning)
        return agreeing == len(texts)


def _is_another_call(item: SinglePartItem, key: ItemKey, name: str | None, arguments: str) -> bool:
    """Whether an entry is not the streamed call that it was paired with.

    vLLM gives a call new ids in the final output, so only its name and arguments can tell.
    """
    if not item.has_other_call_id(key) or item.has_id(key):
        return False
    if not item.drafts or item.drafts[0].get("name") != name:
        return True
    streamed = item.drafts[0].text
    return bool(load_json_or(streamed, streamed) != load_json_or(arguments, arguments))
