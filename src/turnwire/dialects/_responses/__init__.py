"""What Nodexa and OpenAI Responses have in common."""

from ._items import Item, ItemKey
from ._output import citations_of, content_draft, draft_of, put
from ._reader import ResponsesReader

__all__ = ["Item", "ItemKey", "ResponsesReader", "citations_of", "content_draft", "draft_of", "put"]
