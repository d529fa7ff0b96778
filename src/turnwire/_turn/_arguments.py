"""Whether a tool call's arguments are fit to run."""

import json

from .._model._errors import LimitExceeded
from .._util import _json


def runnable_arguments(arguments: str, *, is_closed: bool) -> str | None:
    """The JSON to run a call with, or `None` if the call is not complete.

    `is_closed` says that the server itself marked the call as done.
    """
    try:
        values = _json.values_in_a_row(arguments)
        first, second = next(values, None), next(values, None)
        if second is not None:
            return _only_value(arguments)
    except _json.TooManyValues as problem:
        raise LimitExceeded(f"a call's arguments hold {problem}") from None
    except ValueError:
        # Whole but invalid JSON is the model's mistake, which the caller may want to tell it.
        depth, in_string = _json.nesting(arguments)
        return arguments if is_closed and depth <= 0 and not in_string else None
    # A number has no closing mark, so more digits may have been on their way.
    is_whole = first is not None and type(first[0]) not in (int, float)
    return arguments if is_closed or is_whole else None


def _only_value(arguments: str) -> str | None:
    """The one real value among several in a row, or `None` if there are two that differ.

    LiteLLM has put `{}` before the arguments, as in `{}{"a": 1}`, and SGLang `""` after them.
    OpenCodex has sent them twice.
    """
    kept = "{}"
    kept_value: object = {}
    for value, source in _json.values_in_a_row(arguments):
        if value in ({}, "") or _is_same(value, kept_value):
            continue
        if kept_value != {}:
            return None
        kept, kept_value = source, value
    return kept


def _is_same(one: object, other: object) -> bool:
    """Python takes `1` and `True` to be equal, and JSON does not."""
    return one == other and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
