"""The status line and headers that `curl -i` saves above a body."""

import re

_header_block = re.compile(
    rb"""(?:\xef\xbb\xbf)? \s*+ HTTP/[\d.]++ [ ]++ (\d{3})\b [^\r\n]*+
    # Header lines. The blank line may have been deleted, so the first field of a body ends them.
    (?: (?>\r\n|\r|\n) (?!data:|event:|[:{]) [^\r\n]++ )*+
    (?>\r\n|\r|\n){0,2}""",
    re.VERBOSE,
).match


def split_http_head(data: bytes) -> tuple[int | None, bytes]:
    """Split a saved response into its HTTP status and its body.

    The status is `None` if `data` does not begin with a status line. A redirect or a
    `100 Continue` leaves several blocks, and then the last one counts. If `data` stops
    within the headers, the body is empty.

        split_http_head(b"HTTP/2 429\\r\\nretry-after: 1\\r\\n\\r\\n{}") == (429, b"{}")
    """
    status, start = None, 0
    while block := _header_block(data, start):
        status, start = int(block[1]), block.end()
    return status, data[start:]
