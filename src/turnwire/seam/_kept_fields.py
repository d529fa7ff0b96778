"""Keeping the fields that no part holds, for `turn.raw`.

These are logprobs, annotations and whatever a vendor adds. No API says how they add up over the
frames, so their shape decides.

`_extend` and `_whole` recurse with one stack frame for each level of nesting, and no more. Parsing
the payload took as many, so a payload that could be parsed can be kept too.
"""

from collections.abc import Container
from itertools import repeat
from typing import Any

from .._model._values import JSONObject
from .._turn._builder import TurnBuilder
from .._turn._memory import TEXT_FACTOR
from .._util._json import dump
from .._util._text import encodable

_BLANKS: tuple[object, ...] = (None, "", [], {})
# A string under one of these keys comes whole, so a later one replaces it.
_WHOLE_STRING_KEYS = frozenset(
    ["channel", "format", "id", "name", "role", "signature", "status", "type"]
)
# A string under one of these always comes in pieces, even if they are all alike, as in "ha" "ha".
_TEXT_KEYS = frozenset(["content", "data", "summary", "text", "transcript"])

# Bytes of memory, beyond what parsed JSON takes. They include the copies that `whole` makes.
_SIZE_OF_FIELD = 320
_SIZE_OF_ENTRY = 480
_SIZE_OF_PIECE = 64


class _Object(dict[str, Any]):
    """An object that is ours to change, unlike one from a payload."""

    __slots__ = ()


class _Pieces(list[str]):
    """A string's pieces, joined late so that the time stays linear."""

    __slots__ = ("joined",)

    joined: str | None
    """The whole string, once it was asked for. Later results share it until another piece comes."""


class _Entries(list[Any]):
    """A list whose objects may come in several pieces under one `index`."""

    __slots__ = ("by_place",)

    def __init__(self) -> None:
        self.by_place: dict[tuple[int, str], _Object] = {}
        """The latest entry for each index and type."""


_OUR_TYPES = frozenset([_Object, _Pieces, _Entries])


class KeptFields:
    """One JSON object, put together from what many frames say of it, for a reader's `raw`.

    `builder` is the reader's. Give each field to `revise` if frames restate it, or to `extend` if
    it comes in pieces. Then `whole` gives the object:

        kept = KeptFields(builder)
        kept.revise("tier", "free")
        kept.revise("tier", "paid")
        kept.extend("notes", "Hel")
        kept.extend("notes", "lo")
        assert kept.whole() == {"tier": "paid", "notes": "Hello"}

    A blank or null value erases nothing, though a null member of a revised object does. The methods
    that take fields return whether they changed anything. If so, the frame did more than append
    text, and its handler must not return a draft to the lane.

    What is kept counts towards `Limits.max_turn_size`, so those methods can raise `LimitExceeded`.
    Leave that to the parser.
    """

    __slots__ = ("_builder", "_fields")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._fields = _Object()

    def revise(self, key: str, value: Any) -> bool:
        """Take a field that frames restate, and return whether that changed anything.

        The latest `value` for a `key` wins. If both are objects, the members of the new one are
        laid over those of the old.
        """
        if key not in self._fields:
            self._count_new_fields(1)
            self._fields[key] = value
            return True
        known = self._fields[key]
        if known == value or value in _BLANKS:
            return False
        if type(value) is not dict or not isinstance(known, dict):
            self._count_value(value)
            self._fields[key] = value
            return True
        if value.items() <= known.items():
            return False
        self._count_value(value)
        self._builder.count_size(_SIZE_OF_FIELD * sum([name not in known for name in value]))
        if type(known) is dict:  # It is still the payload's own, so change a copy.
            known = self._fields[key] = _Object(known)
        known.update(value)
        return True

    def revise_all(self, fields: JSONObject, *, but: Container[str] = ()) -> bool:
        """`revise` each of `fields` whose key is not in `but`. Return whether any changed."""
        if but != ():
            fields = {key: value for key, value in fields.items() if key not in but}
        if not self._fields:
            self._count_new_fields(len(fields))
            self._fields.update(fields)
            return bool(fields)
        changes = [self.revise(key, value) for key, value in fields.items()]
        return any(changes)

    def extend(self, key: str, value: Any) -> bool:
        """Take the next piece of a field, and return whether that changed anything.

        Strings are joined, unless they are all the same or `key` names a label, such as `id` or
        `type`. Lists are extended, and their entries with the same `index` and `type` are merged.
        Objects are extended member by member. Any other `value` replaces the one before.
        """
        return self._extend(self._fields, key, value)

    def whole(self) -> JSONObject:
        """The object so far, as plain data that later frames leave alone."""
        whole: JSONObject = _whole(self._fields, "") if self._fields else {}
        return whole

    def _extend(self, total: _Object, key: str, value: Any) -> bool:
        """Add a piece to `total[key]`, and say whether that changed anything."""
        if has_changed := key not in total:
            self._builder.count_size(_SIZE_OF_FIELD + TEXT_FACTOR * len(key))
            total[key] = "" if value == "" else None
        known = total[key]
        if type(known) not in _OUR_TYPES and known == value:
            return has_changed
        if type(value) is dict:
            if type(known) is not _Object:
                known, has_changed = _Object(), True
                total[key] = known
            for name, member in value.items():
                has_changed |= self._extend(known, name, member)
        elif type(value) is list:
            if type(known) is not _Entries:
                known, has_changed = _Entries(), True
                total[key] = known
            has_changed |= self._extend_list(known, value)
        elif value is not None and value != "":
            self._extend_scalar(total, key, value)
            has_changed = True
        return has_changed

    def _extend_list(self, entries: _Entries, pieces: list[Any]) -> bool:
        """Merge the pieces that have an `index`, and append the others as they are."""
        has_changed, appended = False, []
        for piece in pieces:
            if type(piece) is dict and type(piece.get("index")) is int:
                entry = self._entry_for(piece, entries)
                for name, member in piece.items():
                    has_changed |= self._extend(entry, name, member)
            else:
                entries.append(piece)
                appended.append(piece)
        if appended:
            self._count_value(appended)
        return has_changed or bool(appended)

    def _extend_scalar(self, total: _Object, key: str, value: str | float) -> None:
        known = total[key]
        if type(value) is str and key not in _WHOLE_STRING_KEYS:
            self._builder.count_size(_SIZE_OF_PIECE + TEXT_FACTOR * len(value))
            if type(known) is not _Pieces:
                known = total[key] = _Pieces()
            # The piece may end in half a surrogate pair, which the next one completes.
            known.append(self._builder.as_sent(value))
            known.joined = None
        else:
            self._count_value(value)
            total[key] = value

    def _entry_for(self, piece: JSONObject, entries: _Entries) -> _Object:
        """The entry that this piece continues, or a new one at the end of the list."""
        place = piece["index"], str(piece.get("type"))
        entry = entries.by_place.get(place)
        if entry is None or _is_another(entry, piece):
            self._builder.count_size(_SIZE_OF_ENTRY + TEXT_FACTOR * len(place[1]))
            entry = entries.by_place[place] = _Object()
            entries.append(entry)
        return entry

    def _count_new_fields(self, count: int) -> None:
        """A stream has few different fields, so for a new one its whole payload can count."""
        self._builder.count_kept()
        self._builder.count_size(_SIZE_OF_FIELD * count)

    def _count_value(self, value: Any) -> None:
        """Count one value and not its payload, since every frame of a long answer may bring one."""
        self._builder.count_kept(dump(value))


def _whole(value: Any, key: str) -> Any:
    """The plain JSON value of what `_extend` has gathered under `key`."""
    if type(value) is _Pieces:
        if value.joined is None:
            # A string that every frame repeats is a label, such as a mode, and not part of a text.
            is_label = key not in _TEXT_KEYS and value.count(value[0]) == len(value)
            value.joined = encodable(value[0] if is_label else "".join(value))
        return value.joined
    if type(value) is _Entries:
        return list(map(_whole, value, repeat("")))
    if type(value) is not _Object:
        return value
    if _OUR_TYPES.isdisjoint(map(type, value.values())):
        return dict(value)
    return dict(zip(value, map(_whole, value.values(), value), strict=True))


def _is_another(known: JSONObject, piece: JSONObject) -> bool:
    """Whether a piece begins a new entry, although it has the index and type of a known one."""
    has_other_id = known.get("id") and piece.get("id") and known["id"] != piece["id"]
    # Encrypted data comes whole, and a signature closes what it signs.
    is_sealed = known.get("data") or known.get("signature")
    return bool(has_other_id or (is_sealed and (piece.get("data") or piece.get("text"))))
