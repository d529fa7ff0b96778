import pytest

from turnwire import sse
from turnwire.sse import Comment, Message


@pytest.mark.parametrize(
    ("item", "wire"),
    [
        (Message(data="x"), b"data: x\n\n"),
        (Message("e", " x", "7"), b"event: e\nid: 7\ndata:  x\n\n"),
        (Message(data="", id=""), b"id: \ndata: \n\n"),
        (Message(data="a\r\n\revent: b"), b"data: a\ndata: \ndata: event: b\n\n"),
        (Comment("a\ndata: b"), b": a\n: data: b\n\n"),
    ],
)
def test_no_text_breaks_out_of_its_field(item, wire):
    assert sse.encode(item) == wire


@pytest.mark.parametrize(
    "message", [Message(""), Message("a\nb"), Message("a\r"), Message(id="\n"), Message(id="\0")]
)
def test_what_cannot_be_represented_is_refused(message):
    with pytest.raises(ValueError, match="must be one"):
        sse.encode(message)
