"""JSON payloads as SSE frames, out of which no text can break."""

import json
import os
import re
from collections.abc import Container
from functools import lru_cache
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
_QUOTED_HOLE = f'"{HOLE}"'.encode()

_dump = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False
).encode
# JSON allows these characters in a string. But clients that use `str.splitlines` end a line
# at the first three, and UTF-8 cannot carry half a surrogate pair.
_unsafe = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def frame(event: str | None, payload: JSONObject) -> bytes:
    r"""One frame with the name `event`, if any, whose data is `payload` as one line of JSON.

        >>> frame("say", {"words": "Hi"})
        b'event: say\ndata: {"words":"Hi"}\n\n'

    NaN and the infinities become null.

    Raises:
        ValueError: If `event` is a name that SSE cannot carry, such as one with a line end.
    """
    try:
        data = _dump(payload)
    except ValueError:
        data = _dump(plain(payload, raw=True))
    return b"%b%b\n\n" % (_head(event), (data if data.isascii() else _escaped(data)).encode())


def typed_frame(event: str, /, **fields: object) -> bytes:
    """A `frame` whose payload has the `fields`, and the name `event` once more as its `type`."""
    return frame(event, {"type": event, **fields})


def frame_pattern(event: str | None, payload: JSONObject) -> bytes:
    r"""A `frame` with `%b` for each `HOLE` in `payload`.

    Make it once for a part. Filling it in is then several times as fast as a new `frame`:

        >>> pattern = frame_pattern(None, {"words": HOLE})
        >>> pattern % quote("Hi")
        b'data: {"words":"Hi"}\n\n'
    """
    return frame(event, payload).replace(b"%", b"%%").replace(_QUOTED_HOLE, b"%b")


def quote(text: str) -> bytes:
    """`text` as a JSON string, with its quotes."""
    quoted = encode_basestring(text)
    return quoted.encode() if quoted.isprintable() else _escaped(quoted).encode()


def present(**fields: Any) -> JSONObject:
    """The `fields` that are neither `None` nor an empty object.

    >>> present(count=0, model=None, details={})
    {'count': 0}
    """
    return {name: value for name, value in fields.items() if value not in (None, {})}


def other_fields(fields: JSONObject, known: Container[str]) -> JSONObject:
    """The `fields` that are not `None` and whose names are not `known`.

    Use it on `WireWriter.own_answer`, to pass on what was not written from the events.
    """
    return {key: value for key, value in fields.items() if value is not None and key not in known}


@lru_cache(maxsize=256)
def _head(event: str | None) -> bytes:
    """All that comes before a frame's data."""
    return encode(Message(event or "message", "")).removesuffix(b"\n\n")


def _escaped(data: str) -> str:
    return _unsafe.sub(lambda match: f"\\u{ord(match[0]):04x}", data)
