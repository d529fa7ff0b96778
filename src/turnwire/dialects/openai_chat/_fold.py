"""Folding the fields of many deltas into what a non-streaming call would have returned.

These are the fields that have no part of their own: logprobs, audio, annotations, and whatever a
vendor adds. Nobody says how they accumulate, so their shape decides.
"""

from typing import Any

from ..._values import JSONObject

_LABELS = frozenset(["channel", "format", "id", "name", "role", "signature", "status", "type"])
_STREAMS = frozenset(["content", "data", "summary", "text", "transcript"])


class _Pieces(list[str]):
    """A string's pieces, joined late so that folding stays linear."""


class _Entries(list[Any]):
    """A list whose objects may come in several pieces under one `index`."""

    def __init__(self) -> None:
        self.by_index: dict[tuple[int, str], JSONObject] = {}


def fold(total: JSONObject, key: str, value: Any) -> bool:
    """Fold one field of a delta into `total`. Say whether folding it again would add to it."""
    known = total.get(key)
    if value is None or value == "":
        total.setdefault(key, value)
        return False
    if isinstance(value, dict):
        if not isinstance(known, dict):
            known = total[key] = {}
        return _fold_object(known, value)
    if isinstance(value, list):
        if not isinstance(known, _Entries):
            known = total[key] = _Entries()
        for entry in value:
            _fold_entry(known, entry)
        return bool(value)
    if isinstance(value, str) and key not in _LABELS:
        if not isinstance(known, _Pieces):
            known = total[key] = _Pieces()
        known.append(value)
        return True
    total[key] = value
    return False


def folded(value: Any, key: str = "") -> Any:
    """What has been folded so far, as plain data that later folding leaves alone."""
    if isinstance(value, _Pieces):
        # A string that every delta repeats is a label too, and not a stream of text.
        is_label = key not in _STREAMS and value.count(value[0]) == len(value)
        return value[0] if is_label else "".join(value)
    if isinstance(value, _Entries):
        return [folded(entry) for entry in value]
    if isinstance(value, dict):
        return {name: folded(member, name) for name, member in value.items()}
    return value


def _fold_object(total: JSONObject, fields: JSONObject) -> bool:
    grows = False
    for key, value in fields.items():
        grows |= fold(total, key, value)
    return grows


def _fold_entry(entries: _Entries, entry: Any) -> None:
    if not isinstance(entry, dict) or type(entry.get("index")) is not int:
        entries.append(entry)
        return
    place = entry["index"], str(entry.get("type"))
    known = entries.by_index.get(place)
    if known is None or _is_another(known, entry):
        known = entries.by_index[place] = {}
        entries.append(known)
    _fold_object(known, entry)


def _is_another(known: JSONObject, entry: JSONObject) -> bool:
    has_other_id = known.get("id") and entry.get("id") and known["id"] != entry["id"]
    # Encrypted data comes whole, and a signature closes what it signs.
    is_sealed = known.get("data") or known.get("signature")
    return bool(has_other_id or (is_sealed and (entry.get("data") or entry.get("text"))))
