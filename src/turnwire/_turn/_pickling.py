"""Pickles that name no private module.

By default a pickle names the module that defines each class. Ours are private and may move, while a
stored pickle must open in every later release. So it names one public function instead.
"""

import copyreg
from enum import Enum
from typing import Any

_classes: dict[str, Any] = {}


def unpickle(class_name: str, *arguments: object) -> object:
    """Make an object for `pickle`, which then fills it in. Programs have no need to call this.

    It is the only name of this package that a new pickle holds. If you load pickles with a list of
    allowed names, add it to that list. Raises `KeyError` for a class that is not one of our values.
    """
    kind = _classes[class_name]
    return kind(*arguments) if arguments else kind.__new__(kind)


def pickle_by_name(kind: type) -> None:
    """Have instances of this class pickled by way of `unpickle`."""
    _classes[kind.__name__] = kind
    copyreg.pickle(kind, _reduce)


def _reduce(value: object) -> tuple[Any, ...]:
    name = type(value).__name__
    if isinstance(value, Enum):
        return unpickle, (name, value.value)
    if isinstance(value, Exception):
        return unpickle, (name, *value.args), vars(value)
    return unpickle, (name,), value.__getstate__()
