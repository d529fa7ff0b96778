"""What it takes to write a dialect. The built-in ones use nothing else."""

from .._builder import TurnBuilder
from .._draft import Draft
from .._json import dump as dump_json
from .._json import load_or as load_json_or
from .._json import nesting as json_nesting
from ._dialect import Dialect, Lane
from ._fields import Fields
from ._kept_fields import KeptFields
from ._reader import DONE, Reader, on

__all__ = [
    "DONE",
    "Dialect",
    "Draft",
    "Fields",
    "KeptFields",
    "Lane",
    "Reader",
    "TurnBuilder",
    "dump_json",
    "json_nesting",
    "load_json_or",
    "on",
]
