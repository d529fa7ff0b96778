"""JSON payloads as SSE frames, out of which no text can break."""

import json
import os
import re
from json.encoder import encode_basestring
from typing import Any

from ..._model._plain import plain
from ..._model._values import JSONObject
from ...sse import Message, encode
from .._reader import DONE

DONE_FRAME = encode(Message("message", DONE))
"""The closing marker of several APIs."""

HOLE = os.urandom(16).hex()  # Random and never sent, so that no payload can hold it.
"""In a payload for `frame_pattern`, a value that each frame fills in."""

_dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
# JSON allows these in a string. But clients that use `str.splitlines` end a line at the first
# three, and UTF-8 cannot carry half a surrogate pair.
_unsafe = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def frame(event: str | None, payload: JSONObject) -> bytes:
    """One frame, whose data is one line of JSON. NaN and the infinities become null."""
    try:
        data = _dump(payload)
    except ValueError:
        data = _dump(plain(payload, raw=True))
    return encode(Message(event or "message", data if data.isascii() else _escaped(data)))


def typed_frame(event: str, /, **fields: object) -> bytes:
    """A frame whose payload repeats the event's name as its `type`."""
    return frame(event, {"type": event, **fields})


def frame_pattern(event: str | None, payload: JSONObject) -> bytes:
    """A frame with `%b` for each `HOLE`. `pattern % quote(text)` is the fast way to a delta."""
    return frame(event, payload).replace(b"%", b"%%").replace(quote(HOLE), b"%b")


def quote(text: str) -> bytes:
    """`text` as a JSON string."""
    quoted = encode_basestring(text)
    return quoted.encode() if quoted.isprintable() else _escaped(quoted).encode()


def present(**fields: Any) -> JSONObject:
    """The fields that are neither `None` nor an empty object."""
    return {name: value for name, value in fields.items() if value not in (None, {})}


def _escaped(data: str) -> str:
    return _unsafe.sub(lambda match: f"\\u{ord(match[0]):04x}", data)
