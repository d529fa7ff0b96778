"""Server-Sent Events, as in section 9.2 of the WHATWG HTML standard. Knows nothing of turns."""

from ._decoder import Decoder
from ._encoder import encode
from ._http_head import split_http_head
from ._items import Comment, Message

__all__ = ["Comment", "Decoder", "Message", "encode", "split_http_head"]
