"""Turning plain JSON data back into values.

A field's annotation decides how it is read, so the `type` keys of a server's own JSON mean nothing.
"""

from collections.abc import Iterator
from dataclasses import MISSING, fields
from datetime import datetime
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from .._util._text import excerpt
from ._actions import Action
from ._errors import ErrorDetails, ServerError, TurnError
from ._events import Event, TurnEnded
from ._parts import Part
from ._plain import plain
from ._values import (
    Cursor,
    IncompleteReason,
    JSONObject,
    Limits,
    Source,
    Step,
    ToolUse,
    TurnStatus,
    Usage,
)

_VALUES = get_args(
    Event
    | Part
    | Action
    | Usage
    | Step
    | Source
    | ToolUse
    | Limits
    | Cursor
    | ErrorDetails
    | TurnError
)
_JSON_TYPES: dict[type, tuple[type, ...]] = {
    str: (str,),
    bool: (bool,),
    int: (int,),
    float: (float, int),
    dict: (dict,),
    list: (list, tuple),
    tuple: (list, tuple),
}


def from_dict(data: JSONObject) -> Any:
    """The event, part, action, error or other value that `to_dict` made `data` from.

    It shares nothing with `data`. Raises `ValueError`, naming the field, if `data` is bad.
    """
    return _load_value(_VALUES, data, "data")


def bad(path: str, complaint: str) -> ValueError:
    return ValueError(f"{excerpt(path, 200)} {complaint}")


def load(annotation: Any, data: Any, path: str) -> Any:
    """The value of a field that is annotated so. `path` names the field in errors."""
    if annotation is Any:
        return _copy(data, path)
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    if data is None and NoneType in kinds:
        return None
    kind = get_origin(kinds[0]) or kinds[0]
    if kind in (list, tuple):
        check_type(kind, data, path)
        each = get_args(kinds[0])[0]
        return kind(load(each, item, f"{path}[{place}]") for place, item in enumerate(data))
    if kind in _JSON_TYPES:
        check_type(kind, data, path)
        return _copy(data, path)
    if kind is datetime or issubclass(kind, StrEnum):
        check_type(str, data, path)
        try:
            return datetime.fromisoformat(data) if kind is datetime else kind(data)
        except ValueError:
            raise bad(path, f"is no {kind.__name__}: '{excerpt(data, 60)}'") from None
    return _load_value(kinds, data, path)


def check_type(kind: type, data: object, path: str) -> None:
    if not isinstance(data, _JSON_TYPES[kind]) or isinstance(data, bool) != (kind is bool):
        raise bad(path, f"must be {_JSON_TYPES[kind][0].__name__}, not {type(data).__name__}")


def load_fields(annotations: JSONObject, data: JSONObject, path: str) -> JSONObject:
    """Each member of `data`, read by the annotation of its name."""
    for key in data:
        if key not in annotations:
            raise bad(f"{path}.{key}", "is not a known field")
    return {key: load(annotations[key], member, f"{path}.{key}") for key, member in data.items()}


def with_incomplete_reason(data: JSONObject) -> JSONObject:
    """Stored format 1 does not say why a turn or an ending is incomplete."""
    is_incomplete = data.get("status") == TurnStatus.INCOMPLETE
    return {"incomplete_reason": IncompleteReason.OTHER if is_incomplete else None} | data


def _copy(data: Any, path: str) -> Any:
    try:
        return plain(data, raw=True)
    except (TypeError, RecursionError):
        raise bad(path, "is not JSON data, or is nested too deep") from None


def _load_value(kinds: tuple[type, ...], data: Any, path: str) -> Any:
    check_type(dict, data, path)
    members = dict(data)
    if "type" not in members:
        raise bad(f"{path}.type", "is missing")
    name = load(str, members.pop("type"), f"{path}.type")
    kind: Any = next((kind for kind in _with_error_classes(kinds) if kind.__name__ == name), None)
    if kind is None:
        raise bad(f"{path}.type", f"names no class that can stand there: '{excerpt(name, 60)}'")
    if issubclass(kind, TurnError):
        return _load_error(kind, members, path)
    if kind is TurnEnded:
        members = with_incomplete_reason(members)
    values = _by_field_name(load_fields(_annotations(kind), members, path))
    for field in fields(kind):
        if field.name not in values and field.default is field.default_factory is MISSING:
            raise bad(f"{path}.{field.name}", "is missing")
    return kind(**values)


def _load_error(kind: type[TurnError], members: JSONObject, path: str) -> TurnError:
    """An error may be of the program's own class, and have notes or attributes of its own."""
    if "message" not in members:
        raise bad(f"{path}.message", "is missing")
    base = ServerError if issubclass(kind, ServerError) else TurnError
    own = [key for key in members if isinstance(key, str) and key != "turn"]
    annotations = {key: Any for key in own if not hasattr(base, key)} | _annotations(base)
    values = _by_field_name(load_fields(annotations, members, path))
    error = kind.__new__(kind)
    base.__init__(error, "")
    if base is ServerError:  # Stored formats 1 and 2 do not say where the message came from.
        values.setdefault("is_private", True)
    vars(error).update(values)
    error.args = (error.message,)
    return error


def _with_error_classes(kinds: tuple[type, ...]) -> Iterator[type]:
    """The nearest first, so that no class of the program's can hide one of ours."""
    yield from kinds
    errors = [kind for kind in kinds if issubclass(kind, TurnError)]
    if subclasses := tuple(subclass for kind in errors for subclass in kind.__subclasses__()):
        yield from _with_error_classes(subclasses)


@cache
def _annotations(kind: Any) -> JSONObject:
    """The type of each argument of the class, under its key in stored data."""
    hints = get_type_hints(kind.__init__ if issubclass(kind, TurnError) else kind)
    hints.pop("return", None)
    return {"wire_type" if name == "type" else name: hint for name, hint in hints.items()}


def _by_field_name(members: JSONObject) -> JSONObject:
    return {"type" if key == "wire_type" else key: value for key, value in members.items()}
