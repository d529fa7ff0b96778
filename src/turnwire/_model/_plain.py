"""Turning values into plain JSON data."""

import math
from dataclasses import fields, is_dataclass
from datetime import datetime
from enum import StrEnum
from itertools import repeat
from typing import Any

from ._errors import TurnError
from ._values import JSONObject


def to_dict(value: object, *, raw: bool = False) -> JSONObject:
    """An event, part, action or error as plain JSON data, with `raw` fields only if asked.

    The key `type` holds the class name, so a value's own `type` field becomes `wire_type`.
    `from_dict` loads the data again. Raises `TypeError` for any other value.

        assert to_dict(TextDelta(0, "Hi")) == {"type": "TextDelta", "index": 0, "text": "Hi"}
    """
    if isinstance(value, TurnError):
        members = {name: member for name, member in vars(value).items() if name != "turn"}
    elif is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
    else:
        raise TypeError(f"not a turnwire value: {type(value).__name__}")
    return {"type": type(value).__name__} | {
        "wire_type" if name == "type" else name: plain(member, raw)
        for name, member in members.items()
        if raw or name != "raw"
    }


def plain(value: Any, raw: bool) -> Any:
    if isinstance(value, StrEnum):
        return value.value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    # By `map`, since a comprehension would take a second stack frame for each level.
    if isinstance(value, list | tuple):
        return list(map(plain, value, repeat(raw)))
    if isinstance(value, dict):
        return dict(zip(value, map(plain, value.values(), repeat(raw)), strict=True))
    if isinstance(value, datetime):
        return value.isoformat()
    return to_dict(value, raw=raw)
