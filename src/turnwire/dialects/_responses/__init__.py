"""What Nodexa and OpenAI Responses have in common."""

from ._items import Item, Place
from ._output import citations_of, content_draft, put
from ._reader import ResponsesReader

__all__ = ["Item", "Place", "ResponsesReader", "citations_of", "content_draft", "put"]
