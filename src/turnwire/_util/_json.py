"""Reading and writing JSON within fixed bounds."""

import gc
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, cast

from ._text import encodable, excerpt

MAX_DEPTH = 256
"""Fixed, so that the verdict does not depend on the caller's stack, and low enough that `repr`,
`pickle` and `deepcopy` can walk whatever was accepted."""
MAX_VALUES = 2**21
"""Parsed, a value takes up to 200 bytes, however short its text."""

AsSent = dict[int, tuple[str, str]]
"""The strings that held half a surrogate pair, by the `id` of the mended string. Each entry has the
original, and also the mended string, which keeps that `id` from being reused."""

WHITESPACE = " \t\n\r"
_SLICE_SIZE = 2**18
# What CPython takes for an object, an array, a further member and a key.
_BYTES_FOR_MARK = {"{": 160, "[": 96, ",": 48, ":": 48}
_TOO_DEEP = f"nested deeper than {MAX_DEPTH} levels"
_next_token = re.compile(r"[^ \t\n\r]").search
_surrogate_escape = re.compile(r"\\u[dD][89a-fA-F]").search


class NotFinite(ValueError):
    """The text holds `NaN` or `Infinity`, which Python writes but JSON does not have."""


class TooManyValues(ValueError):
    """The text holds more than `MAX_VALUES` values."""


def _refuse_constant(name: str) -> NoReturn:
    raise NotFinite(f"{name} is not JSON")


def _scanner(decoder: json.JSONDecoder) -> Callable[[str, int], tuple[Any, int]]:
    # The C scanner by itself: the Python layers of `json.loads` double the cost of a small frame.
    return cast("Callable[[str, int], tuple[Any, int]]", vars(decoder)["scan_once"])


scan_string: Callable[[str, int], tuple[str, int]] = vars(json.decoder)["scanstring"]
scan_strictly = _scanner(json.JSONDecoder(parse_constant=_refuse_constant))
_scan_leniently = _scanner(json.JSONDecoder())
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def load(text: str, allow_nan: bool = False, as_sent: AsSent | None = None) -> Any:
    """Parse one JSON value, and make its strings encodable. Raises nothing but `ValueError`.

    Each string that had to change is noted in `as_sent`.
    """
    text = text.strip(WHITESPACE)
    if len(text) > MAX_VALUES:
        check_count(text)
    try:
        value, end = _scan_leniently(text, 0) if allow_nan else scan_strictly(text, 0)
    except (StopIteration, RecursionError) as problem:
        raise _as_value_error(problem, text) from None
    if end != len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    # Each level takes two characters. Counting brackets clears most of what is longer, cheaply.
    if end > 2 * MAX_DEPTH and (end > 2000 or text.count("{") + text.count("[") > MAX_DEPTH):
        _check_depth(value)
    if "\\" in text and _surrogate_escape(text):
        return _with_encodable_strings(value, {} if as_sent is None else as_sent)
    return value


def load_or(text: str, default: Any) -> Any:
    """The value of `text`, or `default` if it is not JSON."""
    try:
        return load(text, allow_nan=True)
    except ValueError:
        return default


def values_in_a_row(text: str) -> Iterator[tuple[Any, str]]:
    """Each JSON value of `text`, with its source. Raises `ValueError` at anything else."""
    if len(text) > MAX_VALUES:
        check_count(text)
    end = 0
    while token := _next_token(text, end):
        value, end = _scan(scan_strictly, text, token.start())
        yield value, text[token.start() : end]


def leading_members(array: str) -> Iterator[str]:
    """The source of each whole value at the start of a JSON array that is cut or damaged."""
    end = 0
    while (mark := _next_token(array, end)) and mark[0] == ("," if end else "["):
        start = token.start() if (token := _next_token(array, mark.end())) else len(array)
        try:
            _, end = _scan(_scan_leniently, array, start)
        except ValueError:
            return
        yield array[start:end]


def explain(problem: ValueError) -> str:
    """What is wrong with some JSON, with the text around the fault."""
    if not isinstance(problem, json.JSONDecodeError):
        return excerpt(str(problem), 120)
    # A secret is hidden by the key before it, so that key must not be cut off.
    start = 0 if "auth" in problem.doc.lower() else max(problem.pos - 60, 0)
    around = "..." * bool(start) + excerpt(problem.doc[start:], 120)
    return f"{problem.msg.removesuffix(' at')} at character {problem.pos + 1} of {around}"


def dump(value: object) -> str:
    """Compact JSON, as a model would write it."""
    return _encode(value)


def nesting(text: str) -> tuple[int, bool]:
    """How many more objects and arrays `text` opens than it closes, and if it stops in a string."""
    pieces = _without_escaped_quotes(text).split('"')
    structure = "".join(pieces[::2])
    opened = structure.count("{") + structure.count("[")
    return opened - structure.count("}") - structure.count("]"), len(pieces) % 2 == 0


def parsed_size(text: str) -> int:
    """About how many bytes of memory the value of this JSON text takes."""
    size = len(text) if text.isascii() and "\\u" not in text else 4 * len(text)
    for structure in _outside_strings(text):
        size += sum([structure.count(mark) * cost for mark, cost in _BYTES_FOR_MARK.items()])
    return size


def _scan(scanner: Callable[[str, int], tuple[Any, int]], text: str, start: int) -> tuple[Any, int]:
    try:
        return scanner(text, start)
    except (StopIteration, RecursionError) as problem:
        raise _as_value_error(problem, text) from None


def _as_value_error(problem: StopIteration | RecursionError, text: str) -> ValueError:
    if isinstance(problem, RecursionError):
        return ValueError(_TOO_DEEP)
    return json.JSONDecodeError("Expecting value", text, problem.value)


def _without_escaped_quotes(text: str) -> str:
    return text.replace("\\\\", "").replace('\\"', "") if "\\" in text else text


def check_count(text: str) -> None:
    """Count the values before parsing: each follows a comma or an opening bracket."""
    if sum(map(_count_marks, _slices(text))) <= MAX_VALUES:
        return
    count = 0
    for structure in _outside_strings(text):
        count += _count_marks(structure)
        if count > MAX_VALUES:
            raise TooManyValues(f"more than {MAX_VALUES} JSON values")


def _outside_strings(text: str) -> Iterator[str]:
    """The text without its strings. It comes in slices, so that a refusal can come early."""
    in_string = 0
    for each in _slices(_without_escaped_quotes(text)):
        pieces = each.split('"')
        yield "".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + _SLICE_SIZE] for start in range(0, len(text), _SLICE_SIZE))


def _count_marks(text: str) -> int:
    # Large payloads are mostly base64, and seeing that a mark is absent is far quicker.
    return sum([text.count(mark) for mark in ",[{" if mark in text])


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        # The members of every list and dict of one level, gathered in C.
        level = gc.get_referents(*level)
        if not level:
            return
    if any(isinstance(member, dict | list) for member in level):
        raise ValueError(_TOO_DEEP)


def _with_encodable_strings(value: Any, as_sent: AsSent) -> Any:
    holder = [value]
    containers: list[Any] = [holder]
    for container in containers:
        if type(container) is dict and not "".join(container).isascii():
            members = {encodable(key): member for key, member in container.items()}
            container.clear()
            container.update(members)
        for key, member in container.items() if type(container) is dict else enumerate(container):
            if type(member) in (dict, list):
                containers.append(member)
            elif type(member) is str and (mended := encodable(member)) is not member:
                container[key], as_sent[id(mended)] = mended, (member, mended)
    return holder[0]
