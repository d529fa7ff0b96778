"""Turning `partialArgs`, which are values at paths, into JSON text as they arrive."""

import json
from json.encoder import encode_basestring as quote
from operator import methodcaller
from typing import Any

from ... import LimitExceeded, MalformedStream
from ...seam import Fields, JSONObject, TurnBuilder, dump_json, excerpt
from ._paths import Path, parse_path

MAX_SKIPPED_ITEMS = 100_000
"""How many array items one turn's paths may jump over. Else one short path could fill memory."""
MAX_VALUES = 2**18
"""How many values one turn's paths may create. It is more than a model has output tokens."""

# A character takes a byte in the tree, and up to four in each of two copies that `finish` makes.
_SIZE_OF_CHARACTER = 9
_NO_VALUE = object()  # `None` will not do, since null is a value.
_VALUE_TYPES = {"stringValue": (str,), "numberValue": (int, float), "boolValue": (bool,)}
# A piece can end in half a surrogate pair. The builder joins the halves.
_encode = methodcaller("encode", "utf-8", "surrogatepass")
_decode = methodcaller("decode", "utf-8", "surrogatepass")
_dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_decode).encode


class StreamedArguments:
    """The arguments of a turn's streamed calls, one call after another.

    Each value is stored in a tree, and `finish` gives that tree's JSON. So that a caller can watch
    the arguments grow, `add` also returns the next stretch of that JSON. For example, "Li" at
    `$.city` gives `{"city":"Li`, then "ma" there gives `ma`, and 2 at `$.days` gives `","days":2`.

    That works while each path comes after the one before, as it would in a JSON text. Once one does
    not, `add` returns nothing more for that call.
    """

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._values = self._skipped_items = 0  # The limits count for the whole turn.
        self.reset()

    def reset(self) -> None:
        """Forget the current call, and be ready for the next."""
        self._root: JSONObject = {}  # Its strings are bytearrays, which grow in linear time.
        self._is_in_order = True
        # Where the text stands: the latest path, and the string there, whose quote is still open.
        self._path: Path = []
        self._path_text: str | None = None
        self._string: bytearray | None = None

    def add(self, piece: Fields) -> str:
        """Take one entry of `partialArgs`, and return the text that it adds."""
        path_text, value = piece.delta("jsonPath"), _value_of(piece)
        if value is _NO_VALUE:
            return ""
        self._builder.count_size(_SIZE_OF_CHARACTER * (len(path_text) + len(str(value))))
        if type(value) is str and not value.isascii():
            value = self._builder.as_sent(value)
        before = self._path
        if path_text != self._path_text:
            self._path, self._path_text = parse_path(path_text), path_text
        if self._string is not None and type(value) is str and self._path == before:
            self._string += _encode(value)
            return quote(value)[1:-1] if self._is_in_order else ""
        closing_quote = "" if self._string is None else '"'
        shared, first_new_step = _shared_steps(self._path, before), self._put(value)
        # In order, a path makes a new member right where it leaves the path before. It does not go
        # back into an older member, nor into the value that was just written.
        if first_new_step != shared or 0 < len(before) == shared:
            self._is_in_order = False
        if not self._is_in_order:
            return ""
        comma_or_start = "," if before else "{"
        way = _closing(before[shared + 1 :]) + comma_or_start + _opening(self._path[shared:])
        return closing_quote + way + (quote(value)[:-1] if type(value) is str else dump_json(value))

    def add_whole(self, arguments: JSONObject) -> None:
        """Take `args` that come beside the pieces."""
        text = dump_json(arguments)
        self._builder.count_kept(text)
        self._builder.count_size(_SIZE_OF_CHARACTER * len(text))
        self._root |= json.loads(text)  # A copy, since pieces may add to it.
        self._is_in_order, self._string = False, None

    def finish(self) -> str:
        """The whole text, which begins with what the pieces gave if they came in order."""
        return _dump(self._root)

    def _put(self, value: Any) -> int | None:
        """Store a value at the latest path. Say which step was the first to be new, if any was."""
        container: Any = self._root
        first_new_step, last = None, len(self._path) - 1
        for depth, step in enumerate(self._path):
            if not _takes(container, step):
                path = excerpt(self._path_text or "", 80)
                raise MalformedStream(f"the jsonPath {path!r} contradicts an earlier one")
            if self._make_room(container, step) and first_new_step is None:
                first_new_step = depth
            if depth < last:
                if container[step] is None:
                    container[step] = {} if type(self._path[depth + 1]) is str else []
                container = container[step]
        if first_new_step is not None:
            self._values += len(self._path) - first_new_step
            if self._values > MAX_VALUES:
                raise LimitExceeded(f"jsonPaths create more than {MAX_VALUES} values")
        self._string = None
        if type(value) is str:
            known = container[step]
            if type(known) is not bytearray:
                known = bytearray(known.encode() if type(known) is str else b"")
            known += _encode(value)
            value = self._string = known
        container[step] = value
        return first_new_step

    def _make_room(self, container: Any, step: str | int) -> bool:
        """Make sure that the container has this key or index, and say whether it is new."""
        if isinstance(step, str):
            is_new = step not in container
            container.setdefault(step)
            return is_new
        skipped = step - len(container)
        if skipped > 0:
            self._is_in_order = False
            self._skipped_items += skipped
            if self._skipped_items > MAX_SKIPPED_ITEMS:
                raise LimitExceeded(f"jsonPaths skip more than {MAX_SKIPPED_ITEMS} array items")
        container += [None] * (skipped + 1)
        return skipped >= 0


def _value_of(piece: Fields) -> Any:
    """The value that a piece carries, or `_NO_VALUE`."""
    for key, types in _VALUE_TYPES.items():
        value = piece.raw.get(key)
        if type(value) in types:
            return value
        if value is not None:
            raise MalformedStream(f"in partialArgs, {key!r} has a value of another type")
    return None if "nullValue" in piece.raw else _NO_VALUE


def _takes(container: object, step: str | int) -> bool:
    return type(container) is (dict if type(step) is str else list)


def _shared_steps(path: Path, other: Path) -> int:
    count = 0
    for step, other_step in zip(path, other, strict=False):
        if step != other_step:
            break
        count += 1
    return count


def _opening(steps: Path) -> str:
    """The JSON that leads along these steps, from inside the container of the first."""
    first, *rest = steps
    inner = [f"{{{quote(step)}:" if isinstance(step, str) else "[" for step in rest]
    return (f"{quote(first)}:" if isinstance(first, str) else "") + "".join(inner)


def _closing(steps: Path) -> str:
    """The JSON that closes the containers of these steps."""
    return "".join(["}" if type(step) is str else "]" for step in reversed(steps)])
