"""Keeping the fields that no part holds, for `turn.raw`.

These are logprobs, annotations and whatever a vendor adds. No API says how they add up over the
frames, so their shape decides.

`_extend` and `_whole` recurse with one stack frame for each level of nesting, and no more. Parsing
the payload took as many, so a payload that could be parsed can be kept too.
"""

from collections.abc import Callable, Container
from itertools import repeat
from typing import Any

from .._model._values import JSONObject
from .._turn._builder import TurnBuilder
from .._util._text import encodable

_BLANKS: tuple[object, ...] = (None, "", [], {})
# A string under one of these keys comes whole, so a later one replaces it.
_WHOLE_STRING_KEYS = frozenset(
    ["channel", "format", "id", "name", "role", "signature", "status", "type"]
)
# A string under one of these always comes in pieces, even if they are all alike, as in "ha" "ha".
_TEXT_KEYS = frozenset(["content", "data", "summary", "text", "transcript"])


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

    A blank or null value erases nothing. The methods that take fields return whether they changed
    anything. If so, the frame did more than append text, and its handler must not return a draft
    to the lane.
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
            self._fields[key] = value
            return True
        known = self._fields[key]
        if known == value or value in _BLANKS:
            return False
        if type(value) is not dict or not isinstance(known, dict):
            self._fields[key] = value
            return True
        if value.items() <= known.items():
            return False
        if type(known) is dict:  # It is still the payload's own, so change a copy.
            known = self._fields[key] = _Object(known)
        known.update(value)
        return True

    def revise_all(self, fields: JSONObject, *, but: Container[str] = ()) -> bool:
        """`revise` each of `fields` whose key is not in `but`. Return whether any changed."""
        if but != ():
            fields = {key: value for key, value in fields.items() if key not in but}
        if not self._fields:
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
        return _extend(self._fields, key, value, self._builder.as_sent)

    def whole(self) -> JSONObject:
        """The object so far, as plain data that later frames leave alone."""
        whole: JSONObject = _whole(self._fields, "") if self._fields else {}
        return whole


class _Object(dict[str, Any]):
    """An object that is ours to change, unlike one from a payload."""


class _Pieces(list[str]):
    """A string's pieces, joined late so that the time stays linear."""


class _Entries(list[Any]):
    """A list whose objects may come in several pieces under one `index`."""

    def __init__(self) -> None:
        self._by_index: dict[tuple[int, str], _Object] = {}

    def entry_for(self, piece: JSONObject) -> _Object:
        """The entry that this piece continues, or a new one at the end of the list."""
        place = piece["index"], str(piece.get("type"))
        known = self._by_index.get(place)
        if known is None or _is_another(known, piece):
            known = self._by_index[place] = _Object()
            self.append(known)
        return known


_OUR_TYPES = frozenset([_Object, _Pieces, _Entries])


def _extend(total: _Object, key: str, value: Any, as_sent: Callable[[str], str]) -> bool:
    """Add a piece to `total[key]`, and say whether that changed anything."""
    known = total.get(key, ...)
    if value is None or value == "":
        total.setdefault(key, value)
        return known is ...
    has_changed = False
    if type(value) is dict:
        if type(known) is not _Object:
            known, has_changed = _Object(), True
            total[key] = known
        for name, member in value.items():
            has_changed |= _extend(known, name, member, as_sent)
    elif type(value) is list:
        if type(known) is not _Entries:
            known, has_changed = _Entries(), True
            total[key] = known
        for piece in value:
            if type(piece) is dict and type(piece.get("index")) is int:
                entry = known.entry_for(piece)
                for name, member in piece.items():
                    has_changed |= _extend(entry, name, member, as_sent)
            else:
                known.append(piece)
                has_changed = True
    elif type(value) is str and key not in _WHOLE_STRING_KEYS:
        if type(known) is not _Pieces:
            known = total[key] = _Pieces()
        known.append(as_sent(value))  # It may end in half a surrogate pair, which the next mends.
        has_changed = True
    elif known != value:
        total[key], has_changed = value, True
    return has_changed


def _whole(value: Any, key: str) -> Any:
    """The plain JSON value of what `_extend` has gathered under `key`."""
    if type(value) is _Pieces:
        # A string that every frame repeats is a label, such as a mode, and not pieces of a text.
        is_label = key not in _TEXT_KEYS and value.count(value[0]) == len(value)
        return encodable(value[0] if is_label else "".join(value))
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
