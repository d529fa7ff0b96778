"""The SSE decoder and encoder."""

import re

from turnwire import LimitExceeded, sse

from .choices import Choices

_TOKENS = [
    *[b"\n", b"\n", b"\n\n", b"\r", b"\r\n", b":", b" ", b"#", b"\0", b"x", b"7", b"\xef\xbb\xbf"],
    *[b"data", b"data: ", b"data:", b"event", b"event: ", b"id", b"id: ", b"retry: ", b"retry"],
    *[b"\xc3\xa9", b"\xe2\x82", b"\xe2\x80\xa8", b"\x0b", b"event: e\ndata: d\n\n"],
]


def _read_naively(wire: bytes, limit: int) -> tuple[list[object], int | None, str, bool]:
    """WHATWG HTML 9.2.5 and 9.2.6, a line at a time, with no thought for speed."""
    items: list[object] = []
    data, event, id_buffer, last_id, retry, size = "", "", "", "", None, 0
    *lines, unfinished = re.split(rb"\r\n|\r|\n", wire.removeprefix(b"\xef\xbb\xbf"))
    for raw_line in lines:
        line = raw_line.decode("utf-8", "replace")
        if line == "":
            last_id = id_buffer
            if data:
                items.append(sse.Message(event or "message", data[:-1], last_id))
            data, event, size = "", "", 0
            continue
        size += len(raw_line) + 1
        if size > limit:
            return items, retry, last_id, True
        field, value = line.split(":", 1) if ":" in line else (line, "")
        value = value[1:] if value[:1] == " " else value
        if field == "":
            items.append(sse.Comment(value))
        elif field == "event":
            event = value
        elif field == "data":
            data += value + "\n"
        elif field == "id" and "\0" not in value:
            id_buffer = value
        elif field == "retry" and re.fullmatch("[0-9]+", value):
            retry = int(value)
    may_be_bom = wire in (b"\xef", b"\xef\xbb")
    return items, retry, last_id, size + len(unfinished) > limit and not may_be_bom


def decode(data: bytes) -> None:
    """After any piece of any bytes, the decoder has said what a naive reading of them says."""
    choose = Choices(data)
    limit = choose.below(60) if choose.one_in(3) else 10**6
    decoder, items, seen = sse.Decoder(limit), [], b""
    for chunk in choose.split(choose.soup(_TOKENS, 60)):
        seen += chunk
        try:
            items += decoder.feed(chunk)
        except LimitExceeded:
            assert decoder.error is not None
        found = items, decoder.retry, decoder.last_event_id, decoder.error is not None
        assert found == _read_naively(seen, limit), (seen, limit, found)


def round_trip(data: bytes) -> None:
    """Decoding what was encoded gives it back, or else encoding refused it."""
    choose = Choices(data)
    decoder = sse.Decoder()
    for _ in range(choose.below(5)):
        text = choose.text(6).encode("utf-8", "replace").decode() + "\r" * choose.below(2)
        lines = re.split(r"\r\n|\r|\n", text)
        if choose.one_in(4):
            assert decoder.feed(sse.encode(sse.Comment(text))) == list(map(sse.Comment, lines))
            continue
        event, event_id = choose.text(2), choose.text(2)
        try:
            wire = sse.encode(sse.Message(event, text, event_id))
        except ValueError:
            assert (
                not event or re.search("[\r\n\ud800-\udfff]", event + event_id) or "\0" in event_id
            )
        else:
            assert decoder.feed(wire) == [sse.Message(event, "\n".join(lines), event_id)]
