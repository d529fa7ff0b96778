"""A shortcut past the framer and the interpreter, for the forms that nearly all frames have.

It takes a quarter of their time, which makes a short answer 13 to 27% faster to read.
"""

_CR = ord("\r")


def read_plain_frame(frame: bytes) -> tuple[str, str] | None:
    """Read exactly one comment line, or one `data` line with or without an `event` line before it.

    Returns the event's name ("" for a comment) and its data. Returns `None` if the bytes are
    anything else, such as two frames, half of one, or a frame that mixes LF and CRLF.
    """
    if _CR in frame:
        as_sent, frame = frame, frame.replace(b"\r", b"")
        if frame.replace(b"\n", b"\r\n") != as_sent:  # Not every line ends with CRLF.
            return None
    line, _, rest = frame.partition(b"\n")
    event = "message"
    if rest != b"\n":
        if (name := line.removeprefix(b"event: ")) == line:
            return None
        line, _, rest = rest.partition(b"\n")
        if rest != b"\n":
            return None
        event = name.decode("utf-8", "replace") or event
    if (data := line.removeprefix(b"data: ")) != line:
        return event, data.decode("utf-8", "replace")
    if frame[:2] == b": ":
        return "", line[2:].decode("utf-8", "replace")
    return None
