"""The status line and headers that `curl -i` saves above a body."""

import re

# A block of headers ends at a blank line. Where someone has deleted that line, it ends at the
# body's first field or opening brace.
_BODY = rb"data:|event:|[:{]"
_header_block = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+HTTP/[\d.]++ ++(\d{3})\b[^\n]*+\n"
    rb"(?:(?!%b)[^\r\n]++\r?\n)*+(?:\r?\n|(?=%b))" % (_BODY, _BODY)
).match


def split_http_head(data: bytes) -> tuple[int | None, bytes]:
    """Split a saved response into its HTTP status and its body.

    The status is `None` if `data` does not begin with a whole block of headers. A redirect or a
    `100 Continue` leaves several blocks, and then the last one counts.

        split_http_head(b"HTTP/2 429\\r\\nretry-after: 1\\r\\n\\r\\n{}") == (429, b"{}")
    """
    status, start = None, 0
    while block := _header_block(data, start):
        status, start = int(block[1]), block.end()
    return status, data[start:]
