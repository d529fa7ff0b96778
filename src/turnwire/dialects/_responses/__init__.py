"""What Nodexa and OpenAI Responses have in common.

A response's output is a list of items: messages, reasoning, calls and so on. The server can send
an item whole three times (when it is added, when it is done, and in the final output), with deltas
in between. Any of these may be missing, and the turn must hold each item once.

- `_reader` has the handlers of the wire events.
- `_items` finds the item that an event is about.
- `_message`, `_reasoning` and `_single_part` turn the three kinds of `Item` into parts.
- `_final_output` adds what only the final output has.
- `_status` says which statuses are success.
"""

from ._item import Item, ItemKey
from ._message import ContentKind, citations_of
from ._reader import ResponsesReader, key_in
from ._reasoning import ReasoningItem, Section
from ._single_part import SinglePartItem
from ._status import Ending, is_abandoned, is_finished

__all__ = [
    "ContentKind",
    "Ending",
    "Item",
    "ItemKey",
    "ReasoningItem",
    "ResponsesReader",
    "Section",
    "SinglePartItem",
    "citations_of",
    "is_abandoned",
    "is_finished",
    "key_in",
]
