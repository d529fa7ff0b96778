"""Turning plain JSON data back into a turn or another value.

A field's annotation decides how it is read, so the `type` keys of a server's own JSON mean nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields
from datetime import datetime
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from .._model._actions import Action
from .._model._errors import ErrorDetails, ServerError, TurnError
from .._model._events import Event, TurnEnded
from .._model._parts import Part, ToolCall
from .._model._plain import plain
from .._model._values import (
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
from .._util._text import excerpt
from ._state import STORED, TurnState

_Turn = TypeVar("_Turn")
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


def load_turn(turn_class: Callable[[TurnState], _Turn], data: JSONObject) -> _Turn:
    """The turn that `data` describes, if a stream could have given it.

    The class is passed in, because its module imports this one.
    """
    _check_type(dict, data, "data")
    optional = {"raw": None, "extra_usage": None}  # Stored formats 1 and 2 have no `extra_usage`.
    values = _load_fields(_properties(turn_class), optional | _with_incomplete_reason(data), "data")
    for name in ("status", "parts", *STORED):
        if name not in values:
            raise _bad(f"data.{name}", "is missing")
    _check_outcome(values)
    turn = turn_class(TurnState.from_values(values))
    if values["error"] is not None:
        values["error"].turn = turn
    for name, value in values.items():
        if getattr(turn, name) != value:
            source = "pending_actions" if name == "status" else "status, parts and actions"
            raise _bad(f"data.{name}", f"does not agree with the turn's {source}")
    return turn


def _check_outcome(values: JSONObject) -> None:
    status = values["status"]
    has_failed = status in (TurnStatus.FAILED, TurnStatus.INTERRUPTED)
    has_cut_call = any(type(part) is ToolCall and not part.complete for part in values["parts"])
    agrees = {
        "incomplete_reason": (status is TurnStatus.INCOMPLETE) == bool(values["incomplete_reason"]),
        "error": has_failed == (values["error"] is not None),
        "tool_calls": not (status is TurnStatus.REQUIRES_ACTION and has_cut_call),
    }
    for name, does_agree in agrees.items():
        if not does_agree:
            raise _bad(f"data.{name}", f"does not agree with the status '{status}'")


def _bad(path: str, complaint: str) -> ValueError:
    return ValueError(f"{excerpt(path, 200)} {complaint}")


def _load(annotation: Any, data: Any, path: str) -> Any:
    """The value of a field that is annotated so. `path` names the field in errors."""
    if annotation is Any:
        return _copy(data, path)
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    if data is None and NoneType in kinds:
        return None
    kind = get_origin(kinds[0]) or kinds[0]
    if kind in (list, tuple):
        _check_type(kind, data, path)
        each = get_args(kinds[0])[0]
        return kind(_load(each, item, f"{path}[{place}]") for place, item in enumerate(data))
    if kind in _JSON_TYPES:
        _check_type(kind, data, path)
        return _copy(data, path)
    if kind is datetime or issubclass(kind, StrEnum):
        _check_type(str, data, path)
        try:
            return datetime.fromisoformat(data) if kind is datetime else kind(data)
        except ValueError:
            raise _bad(path, f"is no {kind.__name__}: '{excerpt(data, 60)}'") from None
    return _load_value(kinds, data, path)


def _check_type(kind: type, data: object, path: str) -> None:
    if not isinstance(data, _JSON_TYPES[kind]) or isinstance(data, bool) != (kind is bool):
        raise _bad(path, f"must be {_JSON_TYPES[kind][0].__name__}, not {type(data).__name__}")


def _load_fields(annotations: JSONObject, data: JSONObject, path: str) -> JSONObject:
    """Each member of `data`, read by the annotation of its name."""
    for key in data:
        if key not in annotations:
            raise _bad(f"{path}.{key}", "is not a known field")
    return {key: _load(annotations[key], member, f"{path}.{key}") for key, member in data.items()}


def _with_incomplete_reason(data: JSONObject) -> JSONObject:
    """Stored format 1 does not say why a turn or an ending is incomplete."""
    is_incomplete = data.get("status") == TurnStatus.INCOMPLETE
    return {"incomplete_reason": IncompleteReason.OTHER if is_incomplete else None} | data


def _copy(data: Any, path: str) -> Any:
    try:
        return plain(data, raw=True)
    except (TypeError, RecursionError):
        raise _bad(path, "is not JSON data, or is nested too deep") from None


def _load_value(kinds: tuple[type, ...], data: Any, path: str) -> Any:
    _check_type(dict, data, path)
    members = dict(data)
    if "type" not in members:
        raise _bad(f"{path}.type", "is missing")
    name = _load(str, members.pop("type"), f"{path}.type")
    kind: Any = next((kind for kind in _with_error_classes(kinds) if kind.__name__ == name), None)
    if kind is None:
        raise _bad(f"{path}.type", f"names no class that can stand there: '{excerpt(name, 60)}'")
    if issubclass(kind, TurnError):
        return _load_error(kind, members, path)
    if kind is TurnEnded:
        members = _with_incomplete_reason(members)
    values = _by_field_name(_load_fields(_annotations(kind), members, path))
    for field in fields(kind):
        if field.name not in values and field.default is field.default_factory is MISSING:
            raise _bad(f"{path}.{field.name}", "is missing")
    return kind(**values)


def _load_error(kind: type[TurnError], members: JSONObject, path: str) -> TurnError:
    """An error may be of the program's own class, and have notes or attributes of its own."""
    if "message" not in members:
        raise _bad(f"{path}.message", "is missing")
    base = ServerError if issubclass(kind, ServerError) else TurnError
    own = [key for key in members if isinstance(key, str) and key != "turn"]
    annotations = {key: Any for key in own if not hasattr(base, key)} | _annotations(base)
    annotations["retryable"] = bool | None  # It can be set on any error.
    values = _by_field_name(_load_fields(annotations, members, path))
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


@cache
def _properties(kind: Any) -> JSONObject:
    """The type of each property of the class."""
    getters = {name: each.fget for name, each in vars(kind).items() if isinstance(each, property)}
    return {name: get_type_hints(getter)["return"] for name, getter in getters.items()}


def _by_field_name(members: JSONObject) -> JSONObject:
    return {"type" if key == "wire_type" else key: value for key, value in members.items()}
