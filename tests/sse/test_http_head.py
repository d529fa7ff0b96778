import pytest

from turnwire.sse import split_http_head


@pytest.mark.parametrize(
    ("saved", "status", "body"),
    [
        (b"data: 1\n\n", None, b"data: 1\n\n"),
        (b"HTTP/2 429\r\nretry-after: 1\r\n\r\n{}", 429, b"{}"),
        (b"\xef\xbb\xbf\nHTTP/1.1 100 Continue\n\nHTTP/1.1 200 OK\n\n: hi\n", 200, b": hi\n"),
        (b"HTTP/1.1 200 OK\nserver: x\ndata: 1\n\n", 200, b"data: 1\n\n"),
        (b"HTTP/1.1 200 OK\r\nConte", 200, b""),
        (b"HTTP/2 200\rserver: x\r\revent: a\r", 200, b"event: a\r"),
    ],
)
def test_the_last_status_and_the_body_below_it(saved, status, body):
    assert split_http_head(saved) == (status, body)
