"""Checked access to a payload, so that no JSON value can make a reader raise by accident."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from .._model._errors import MalformedStream
from .._model._values import JSONObject
from .._util._json import dump
from .._util._text import encodable


class Fields:
    """A JSON object, read by type.

    A handler gets its payload as one of these. Each method takes the `key` of a field:

        payload = Fields({"id": 7, "usage": {"tokens": "many"}})
        assert payload.identifier("id") == "7"
        assert payload.object("usage").integer("tokens") is None
        assert payload.objects("choices") == []

    An absent or null field reads as `None`, or as empty. So does one of the wrong type, which is
    also a deviation. But where going on would corrupt the answer, the method raises
    `MalformedStream`: see `delta`, `content`, `required` and the `vital` option. Let that pass,
    and the parser ends the turn with it.

    Args:
        raw: The parsed object.
        event: The name of the event, for messages about a wrong type.
        deviate: Called with each such message. Pass `builder.deviate`, or nothing to ignore them.
        source: The JSON text of `raw`, if it is a whole payload.
    """

    __slots__ = ("_deviate", "event", "raw", "source")

    def __init__(
        self,
        raw: JSONObject,
        event: str = "payload",
        deviate: Callable[[str], None] | None = None,
        source: str = "",
    ) -> None:
        self.raw = raw
        """The object as parsed."""
        self.event = event
        """The name of the event that carried it."""
        self.source = source
        """For a whole payload, its JSON text: much smaller than `raw`, if it must be kept."""
        self._deviate = deviate

    def __bool__(self) -> bool:
        return bool(self.raw)

    def lenient(self) -> "Fields":
        """The same object, but a wrong type in it is no deviation."""
        return Fields(self.raw, self.event, None, self.source)

    def delta(self, key: str) -> str:
        """A piece of text for the builder to append. Raises `MalformedStream` if there is none.

        Pass it to `builder.append` unchanged, so that a split surrogate pair can be joined.
        """
        value = self.raw.get(key)
        if type(value) is not str:
            raise MalformedStream(self._complaint(key, "a string"))
        return value

    def content(self, key: str) -> str:
        """Like `delta`, but a field that is absent or null reads as the empty string."""
        return "" if self.raw.get(key) is None else self.delta(key)

    def string(self, key: str) -> str | None:
        """A string. Half of a surrogate pair becomes U+FFFD, so that UTF-8 can encode it."""
        value = self.raw.get(key)
        if type(value) is str:
            return value if value.isascii() else encodable(value)
        if value is not None:
            self._mismatch(key, "a string")
        return None

    def identifier(self, key: str) -> str | None:
        """A string or a whole number, as a string. Both `7` and `7.0` read as "7"."""
        value = self.raw.get(key)
        if value is None or (type(value) is str and value.isascii()):
            return value
        # A larger float may have lost digits, and would then name something else.
        is_exact_float = type(value) is float and value.is_integer() and abs(value) < 2**53
        return str(int(value)) if type(value) is int or is_exact_float else self.string(key)

    def required(self, key: str) -> str:
        """An `identifier` that must be there. Raises `MalformedStream` if it is not."""
        value = self.lenient().identifier(key)
        if value is None:
            raise MalformedStream(self._complaint(key, "a string"))
        return value

    def as_text(self, key: str) -> str | None:
        """A string as it is, and any other value as JSON text."""
        value = self.raw.get(key)
        if value is None:
            return None
        return encodable(value if type(value) is str else dump(value))

    def integer(self, key: str) -> int | None:
        """A whole number that fits in 64 bits."""
        value = self.raw.get(key)
        if value is None or (type(value) is int and value.bit_length() < 64):
            return value
        if type(value) is float and value.is_integer() and abs(value) < 2**63:
            return int(value)
        self._mismatch(key, "an integer")
        return None

    def number(self, key: str) -> float | None:
        """A finite number."""
        value = self.raw.get(key)
        if value is None or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is int and value.bit_length() < 64:
            return value
        self._mismatch(key, "a number")
        return None

    def flag(self, key: str) -> bool | None:
        """`true` or `false`."""
        value = self.raw.get(key)
        if value is None or type(value) is bool:
            return value
        self._mismatch(key, "true or false")
        return None

    def time(self, key: str) -> datetime | None:
        """An aware time, from ISO 8601 text (UTC unless it says) or Unix seconds other than 0."""
        value = self.raw.get(key)
        try:
            if type(value) is str:
                time = datetime.fromisoformat(value)
                return time if time.tzinfo else time.replace(tzinfo=UTC)
            seconds = self.number(key)
            return datetime.fromtimestamp(seconds, UTC) if seconds else None
        except (ValueError, OverflowError, OSError):
            self._mismatch(key, "a time")
            return None

    def object(self, key: str, *, vital: bool = False) -> "Fields":
        """A nested object, or an empty one.

        With `vital`, a value of another type raises `MalformedStream`, unless it is empty.
        """
        value = self.raw.get(key)
        if type(value) is dict:
            return Fields(value, self.event, self._deviate)
        if value is not None:
            self._mismatch(key, "an object", vital and bool(value))
        return Fields({}, self.event)

    def objects(self, key: str, *, vital: bool = False) -> list["Fields"]:
        """The objects in a list, without its other members.

        With `vital`, a value or member of another type raises `MalformedStream`, unless empty.
        """
        objects, members = [], self.raw.get(key)
        for member in members if type(members) is list else self._list(key, vital):
            if type(member) is dict:
                objects.append(Fields(member, self.event, self._deviate))
            else:
                self._mismatch(key, "a list of objects", vital and bool(member))
        return objects

    def strings(self, key: str) -> tuple[str, ...]:
        """The strings in a list."""
        members = self._list(key, vital=False)
        strings = tuple([encodable(member) for member in members if type(member) is str])
        if len(strings) < len(members):
            self._mismatch(key, "a list of strings")
        return strings

    def _list(self, key: str, vital: bool) -> list[Any]:
        value = self.raw.get(key)
        if type(value) is list:
            return value
        if value is not None:
            self._mismatch(key, "a list", vital and bool(value))
        return []

    def _mismatch(self, key: str, expected: str, vital: bool = False) -> None:
        if vital:
            raise MalformedStream(self._complaint(key, expected))
        if self._deviate is not None:
            self._deviate(self._complaint(key, expected))

    def _complaint(self, key: str, expected: str) -> str:
        return f"in {self.event}, {key!r} is not {expected}"
