"""Messages and comments to bytes."""

from ._items import Comment, Message, NoId


def encode(item: Message | Comment) -> bytes:
    """One frame that decodes to `item`.

    SSE cannot carry a carriage return, so any line end in the text comes back as a line feed.
    Raises `ValueError` for an event name or id that SSE cannot represent.
    """
    if isinstance(item, Comment):
        return _lines(b"", item.text) + b"\n"
    if not item.event or "\n" in item.event or "\r" in item.event:
        raise ValueError(f"an event name must be one non-empty line, not {item.event!r}")
    if "\n" in item.id or "\r" in item.id or "\0" in item.id:
        raise ValueError(f"an id must be one line with no NUL, not {item.id!r}")
    event = b"" if item.event == "message" else _lines(b"event", item.event)
    id_line = b"" if isinstance(item.id, NoId) else _lines(b"id", item.id)
    return event + id_line + _lines(b"data", item.data) + b"\n"


def _lines(field: bytes, text: str) -> bytes:
    value = text.encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return field + b": " + value.replace(b"\n", b"\n" + field + b": ") + b"\n"
