"""What it takes to write a dialect. The built-in ones use nothing else."""

from .._model._values import JSONObject
from .._turn._builder import TurnBuilder
from .._turn._draft import Draft
from .._turn._state import Facts
from .._util._json import dump as dump_json
from .._util._json import load_or as load_json_or
from .._util._json import nesting as json_nesting
from .._util._text import excerpt, match_text
from ._dialect import Dialect, Lane
from ._fields import Fields
from ._final_text import FinalText
from ._kept_fields import KeptFields
from ._reader import DONE, Reader, Repeat, on

__all__ = [
    "DONE",
    "Dialect",
    "Draft",
    "Facts",
    "Fields",
    "FinalText",
    "JSONObject",
    "KeptFields",
    "Lane",
    "Reader",
    "Repeat",
    "TurnBuilder",
    "dump_json",
    "excerpt",
    "json_nesting",
    "load_json_or",
    "match_text",
    "on",
]
