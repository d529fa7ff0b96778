"""Read and write streamed AI answers.

Bytes of a Server-Sent Events stream go into a `Parser`, and typed events and the accumulated `Turn`
come out. A `Writer` turns those events back into bytes, in the same dialect or another. Neither
does any I/O: `turnwire.adapters` has iterators that do, and `turnwire.dialects` has the APIs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._model._actions import (
    Action,
    AuthRequired,
    Elicitation,
    OAuthRequired,
    OtherAction,
    PlanApproval,
    ToolApproval,
)
from ._model._errors import (
    Aborted,
    Advice,
    ErrorDetails,
    IdleTimeout,
    LimitExceeded,
    MalformedStream,
    ServerError,
    StreamError,
    TruncatedStream,
    TurnError,
)
from ._model._events import (
    ActionRequired,
    ActionResolved,
    ArgumentsDelta,
    Event,
    Heartbeat,
    PartEnded,
    PartStarted,
    PartUpdated,
    ReasoningDelta,
    RefusalDelta,
    Retracted,
    StatusChanged,
    StepsUpdated,
    TextDelta,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    Unknown,
    UsageUpdated,
)
from ._model._parts import (
    Handover,
    OpaquePart,
    Part,
    Reasoning,
    Refusal,
    ServerToolCall,
    Text,
    ToolCall,
)
from ._model._plain import to_dict
from ._model._values import (
    Cursor,
    IncompleteReason,
    Limits,
    Source,
    Step,
    ToolUse,
    TurnStatus,
    Usage,
)
from ._parser._parser import Parser, ParserOptions, parse
from ._parser._watchdog import Watchdog
from ._turn._builder import TurnBuilder
from ._turn._pickling import pickle_by_name, unpickle
from ._turn._turn import Turn
from .seam import Dialect

__version__ = "0.3.0"
__all__ = [
    "Aborted",
    "Action",
    "ActionRequired",
    "ActionResolved",
    "Advice",
    "ArgumentsDelta",
    "ArgumentsPreview",
    "AuthRequired",
    "Cursor",
    "Dialect",
    "Elicitation",
    "ErrorDetails",
    "Event",
    "Handover",
    "Heartbeat",
    "IdleTimeout",
    "IncompleteReason",
    "LimitExceeded",
    "Limits",
    "MalformedStream",
    "OAuthRequired",
    "OpaquePart",
    "OtherAction",
    "Parser",
    "ParserOptions",
    "Part",
    "PartEnded",
    "PartStarted",
    "PartUpdated",
    "PlanApproval",
    "Reasoning",
    "ReasoningDelta",
    "Refusal",
    "RefusalDelta",
    "Retracted",
    "ServerError",
    "ServerToolCall",
    "Source",
    "StatusChanged",
    "Step",
    "StepsUpdated",
    "StreamError",
    "Text",
    "TextDelta",
    "ToolApproval",
    "ToolCall",
    "ToolUse",
    "TruncatedStream",
    "Turn",
    "TurnBuilder",
    "TurnEnded",
    "TurnError",
    "TurnFailed",
    "TurnStarted",
    "TurnStatus",
    "Unknown",
    "Usage",
    "UsageUpdated",
    "Watchdog",
    "Writer",
    "__version__",
    "from_dict",
    "parse",
    "serialize",
    "to_dict",
    "unpickle",
]

unpickle.__module__ = __name__
for _class in [value for value in globals().values() if isinstance(value, type)]:
    if _class is Turn or _class.__module__.startswith(f"{__name__}._model."):
        pickle_by_name(_class)

if TYPE_CHECKING:
    from ._turn._loading import from_dict
    from ._util._preview import ArgumentsPreview
    from ._writer._serialize import serialize
    from ._writer._writer import Writer
else:
    _OPT_IN = {
        "ArgumentsPreview": "._util._preview",
        "Writer": "._writer._writer",
        "from_dict": "._turn._loading",
        "serialize": "._writer._serialize",
    }

    def __getattr__(name: str) -> object:
        """Reading needs none of these, so only those who name one pay for importing it."""
        if name not in _OPT_IN:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_OPT_IN[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
