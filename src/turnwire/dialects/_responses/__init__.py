"""What Nodexa and OpenAI Responses have in common."""

from ._items import Item, ItemKey
from ._output import citations_of, content_draft, draft_of, put
from ._reader import ResponsesReader
from ._status import is_abandoned, is_finished

__all__ = [
    "Item",
    "ItemKey",
    "ResponsesReader",
    "citations_of",
    "content_draft",
    "draft_of",
    "is_abandoned",
    "is_finished",
    "put",
]
