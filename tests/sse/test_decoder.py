import pytest

from turnwire import LimitExceeded, sse, testing
from turnwire.sse import Comment, Message

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("wire", "items"),
    [
        (b"event: a\ndata: 1\nid: 9\n\n", [Message("a", "1", "9")]),
        (b"data: 1\r\ndata: 2\r\n\r\ndata: 3\r\r", [Message(data="1\n2"), Message(data="3")]),
        (b"data:1\n\rdata:  2\n\n", [Message(data="1"), Message(data=" 2")]),
        (BOM + b"data: 1\n\n" + BOM + b"data: 2\n\n", [Message(data="1")]),
        (BOM[:2] + b"data: 1\n\n", []),
        (b"data\n\ndata\ndata\n\n", [Message(data=""), Message(data="\n")]),
        (b"event: a\n\ndata: 1\n\n", [Message(data="1")]),
        (b"event: a\nevent\ndata: 1\n\n", [Message(data="1")]),
        (
            b"id: 1\n\nid: \0\ndata: a\n\nid\ndata: b\n\n",
            [Message(data="a", id="1"), Message(data="b")],
        ),
        (b"Data: 1\n data: 2\nother\n\n", []),
        (b"data: 1\n: note\ndata: 2\n\n:", [Comment("note"), Message(data="1\n2")]),
        (b"data: \xe2\x82\xff\xe2\x80\xa8\x0b\n\n", [Message(data="\ufffd\ufffd\u2028\x0b")]),
        (b"\n\n\ndata: 1\n\n\ndata: unfinished\n", [Message(data="1")]),
    ],
)
@pytest.mark.parametrize("size", [1, 2, 5, 1000])
def test_follows_the_standard_under_any_chunking(wire, items, size):
    decoder = sse.Decoder()
    assert [item for chunk in testing.rechunk(wire, size) for item in decoder.feed(chunk)] == items


def test_comments_and_retry_act_at_their_line_end_but_ids_wait_for_the_blank_line():
    decoder = sse.Decoder()
    assert decoder.feed(b"id: 4\nretry: 250\n: hi\n") == [Comment("hi")]
    assert (decoder.retry, decoder.last_event_id) == (250, "")
    assert decoder.feed(bytearray(b"\n")) == []
    assert decoder.last_event_id == "4"


@pytest.mark.parametrize("value", ["", "+5", "1.5", "٤", "7 ", "9" * 5000])
def test_an_unusable_retry_is_ignored(value):
    decoder = sse.Decoder()
    decoder.feed(f"retry: 3\nretry: {value}\n\n".encode())
    assert decoder.retry == 3


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_event_counts_its_lines_and_one_byte_for_each_line_end(newline):
    wire = b"data: abc" + newline * 2
    assert sse.Decoder(10).feed(wire * 3) == [Message(data="abc")] * 3
    with pytest.raises(LimitExceeded, match="max_event_size"):
        sse.Decoder(9).feed(wire)


def test_messages_before_an_oversized_event_are_returned_before_it_is_raised():
    decoder = sse.Decoder(10)
    assert decoder.feed(b"data: ok\n\ndata: far too long") == [Message(data="ok")]
    assert isinstance(decoder.error, LimitExceeded)
    with pytest.raises(LimitExceeded):
        decoder.feed(b"")


def test_text_is_a_callers_mistake():
    with pytest.raises(TypeError, match="not str"):
        sse.Decoder().feed("data: 1\n\n")
