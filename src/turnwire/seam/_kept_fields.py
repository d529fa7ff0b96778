"""Keeping the fields that no part holds, for `turn.raw`.

These are logprobs, annotations and whatever a vendor adds. Nobody says how they accumulate, so
their shape decides. The functions take one stack frame for each level of nesting, as parsing did.
"""

from collections.abc import Container
from itertools import repeat
from typing import Any

from .._model._values import JSONObject
from .._turn._builder import TurnBuilder
from .._util._json import AsSent
from .._util._text import encodable

_BLANKS: tuple[object, ...] = (None, "", [], {})
_LABELS = frozenset(["channel", "format", "id", "name", "role", "signature", "status", "type"])
_STREAMS = frozenset(["content", "data", "summary", "text", "transcript"])


class KeptFields:
    """One object, put together from what many frames say of it. Blank or null erases nothing."""

    __slots__ = ("_builder", "_fields")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._fields = _Object()

    def revise(self, key: str, value: Any) -> bool:
        """Take a field that frames restate: the latest value wins, and objects are merged.

        Says whether that changed anything.
        """
        known = self._fields.get(key, ...)
        if known == value or (known is not ... and value in _BLANKS):
            return False
        if type(value) is not dict or not isinstance(known, dict):
            self._fields[key] = value
            return True
        if value.items() <= known.items():
            return False
        if type(known) is dict:
            known = self._fields[key] = _Object(known)
        known.update(value)
        return True

    def revise_all(self, fields: JSONObject, *, but: Container[str] = ()) -> bool:
        """`revise` each of these fields, except the named. Says whether that changed anything."""
        news = {key: value for key, value in fields.items() if key not in but}
        if self._fields:
            return True in [*map(self.revise, news, news.values())]
        self._fields.update(news)
        return bool(news)

    def extend(self, key: str, value: Any) -> bool:
        """Take a field that comes in pieces: strings are joined, lists are extended, and entries
        with the same `index` and `type` are merged. Says whether that changed anything."""
        return _extend(self._fields, key, value, self._builder._as_sent)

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
        self.by_index: dict[tuple[int, str], _Object] = {}

    def entry_for(self, piece: JSONObject) -> _Object:
        place = piece["index"], str(piece.get("type"))
        known = self.by_index.get(place)
        if known is None or _is_another(known, piece):
            known = self.by_index[place] = _Object()
            self.append(known)
        return known


_GATHERED = frozenset([_Object, _Pieces, _Entries])


def _extend(total: _Object, key: str, value: Any, as_sent: AsSent) -> bool:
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
    elif type(value) is str and key not in _LABELS:
        if type(known) is not _Pieces:
            known = total[key] = _Pieces()
        known.append(as_sent[id(value)][0] if id(value) in as_sent else value)
        has_changed = True
    elif known != value:
        total[key], has_changed = value, True
    return has_changed


def _whole(value: Any, key: str) -> Any:
    if type(value) is _Pieces:
        # A string that every frame repeats is a label too, and not a stream of text.
        is_label = key not in _STREAMS and value.count(value[0]) == len(value)
        return encodable(value[0] if is_label else "".join(value))
    if type(value) is _Entries:
        return list(map(_whole, value, repeat("")))
    if type(value) is not _Object:
        return value
    if _GATHERED.isdisjoint(map(type, value.values())):
        return dict(value)
    return dict(zip(value, map(_whole, value.values(), value), strict=True))


def _is_another(known: JSONObject, piece: JSONObject) -> bool:
    has_other_id = known.get("id") and piece.get("id") and known["id"] != piece["id"]
    # Encrypted data comes whole, and a signature closes what it signs.
    is_sealed = known.get("data") or known.get("signature")
    return bool(has_other_id or (is_sealed and (piece.get("data") or piece.get("text"))))
