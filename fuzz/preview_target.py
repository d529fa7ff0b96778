"""The arguments preview."""

import json
from typing import Any

from turnwire import ArgumentsPreview

from .choices import Choices

_TOKENS = [
    *[
        b"{",
        b"}",
        b"[",
        b"]",
        b",",
        b":",
        b'"',
        b'"k":',
        b'"a"',
        b" ",
        b"\n",
        b"\\",
        b"\\n",
        b"\\u",
    ],
    *[
        b"d83d",
        b"\\ud83d",
        b"\\ude80",
        b"1",
        b"-",
        b"0",
        b".5",
        b"e3",
        b"true",
        b"nul",
        b"l",
        b"NaN",
    ],
]


def _grows_into(shown: Any, final: Any) -> bool:
    if type(shown) is not type(final):
        return False
    if isinstance(shown, str):
        return final.startswith(shown)
    if isinstance(shown, dict):
        return _grows_into(
            [list(pair) for pair in shown.items()], [list(pair) for pair in final.items()]
        )
    if isinstance(shown, list) and shown:
        last = len(shown) - 1
        return (
            last < len(final)
            and shown[:last] == final[:last]
            and _grows_into(shown[last], final[last])
        )
    return shown in (final, [])


def preview(data: bytes) -> None:
    """It never raises. On valid JSON it ends equal to `json.loads`, and shows nothing on the way
    that it must take back."""
    choose = Choices(data)
    is_generated = choose.one_in(2)
    if is_generated:
        text = json.dumps(choose.json(4), indent=choose.pick([None, 1]))
    else:
        text = choose.soup(_TOKENS, 12).decode("utf-8", "replace")
    try:
        # Written out and read again, with U+FFFD for each half of a pair that stands alone.
        plain = json.dumps(json.loads(text), ensure_ascii=False)
        plain = plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        final, is_valid = json.loads(plain), True
    except ValueError:
        final, is_valid = None, False

    reader = ArgumentsPreview()
    for piece in list(text) if choose.one_in(2) else choose.split(text):
        reader.feed(piece)
        shown = reader.value
        assert not is_generated or shown is None or _grows_into(shown, final), (text, shown)
    shown = reader.finish()
    if is_valid:
        assert (repr(shown), reader.failed) == (repr(final), False), text
