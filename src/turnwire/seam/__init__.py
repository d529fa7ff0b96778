"""What it takes to write a dialect. The built-in ones use nothing else."""

from .._builder import TurnBuilder
from .._draft import Draft
from .._json import dump as dump_json
from .._json import load_or as load_json_or
from ._dialect import Dialect, Lane
from ._fields import Fields
from ._reader import DONE, Reader, on

__all__ = [
    "DONE",
    "Dialect",
    "Draft",
    "Fields",
    "Lane",
    "Reader",
    "TurnBuilder",
    "dump_json",
    "load_json_or",
    "on",
]
