"""Reading and writing JSON within fixed bounds."""

import gc
import json
import re
from collections.abc import Callable
from typing import Any, NoReturn, cast

MAX_DEPTH = 256
"""Fixed, so that the verdict does not depend on the caller's stack, and low enough that `repr`,
`pickle` and `deepcopy` can walk whatever was accepted."""

WHITESPACE = " \t\n\r"
_TOO_DEEP = f"nested deeper than {MAX_DEPTH} levels"
_ESCAPE = re.compile(r"\\.", re.DOTALL)


class NotFinite(ValueError):
    """The text holds `NaN` or `Infinity`, which Python writes but JSON does not have."""


def _refuse_constant(name: str) -> NoReturn:
    raise NotFinite(f"{name} is not JSON")


def _scanner(decoder: json.JSONDecoder) -> Callable[[str, int], tuple[Any, int]]:
    # The C scanner by itself: the Python layers of `json.loads` double the cost of a small frame.
    return cast("Callable[[str, int], tuple[Any, int]]", vars(decoder)["scan_once"])


scan_string: Callable[[str, int], tuple[str, int]] = vars(json.decoder)["scanstring"]
scan_strictly = _scanner(json.JSONDecoder(parse_constant=_refuse_constant))
_scan_leniently = _scanner(json.JSONDecoder())


def load(text: str, *, allow_nan: bool = False) -> Any:
    """Parse one JSON value. Raises nothing but `ValueError`."""
    text = text.strip(WHITESPACE)
    try:
        value, end = (_scan_leniently if allow_nan else scan_strictly)(text, 0)
    except StopIteration as stop:
        raise json.JSONDecodeError("Expecting value", text, stop.value) from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if end != len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    # Each level takes two characters. Counting brackets clears most of what is longer, cheaply.
    if end > 2 * MAX_DEPTH and (end > 2000 or text.count("{") + text.count("[") > MAX_DEPTH):
        _check_depth(value)
    return value


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        # The members of every list and dict of one level, gathered in C.
        level = gc.get_referents(*level)
        if not level:
            return
    if any(isinstance(member, dict | list) for member in level):
        raise ValueError(_TOO_DEEP)


def load_or(text: str, default: Any) -> Any:
    """The value of `text`, or `default` if it is not JSON."""
    try:
        return load(text, allow_nan=True)
    except ValueError:
        return default


def dump(value: object) -> str:
    """Compact JSON, as a model would write it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def open_levels(text: str) -> int:
    """How many objects, arrays and strings are still open where `text` stops."""
    pieces = (_ESCAPE.sub("", text) if "\\" in text else text).split('"')
    structure = "".join(pieces[::2])
    opened = structure.count("{") + structure.count("[")
    closed = structure.count("}") + structure.count("]")
    return max(opened - closed, 0) + (len(pieces) % 2 == 0)
