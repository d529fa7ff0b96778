"""What it takes to give a dialect a writer. Start with `WireWriter`, which has an example.

"The wire" is the stream of the API that is written. This package stands apart from `turnwire.seam`,
so that a program which only reads never loads it.
"""

from ._errors import RelayedError, status_for, type_for
from ._frames import (
    DONE_FRAME,
    HOLE,
    frame,
    frame_pattern,
    other_fields,
    present,
    quote,
    typed_frame,
)
from ._outgoing import OutgoingPart, OutgoingTurn
from ._wire_writer import CannotExpress, WireWriter, outcome_of

__all__ = [
    "DONE_FRAME",
    "HOLE",
    "CannotExpress",
    "OutgoingPart",
    "OutgoingTurn",
    "RelayedError",
    "WireWriter",
    "frame",
    "frame_pattern",
    "other_fields",
    "outcome_of",
    "present",
    "quote",
    "status_for",
    "type_for",
    "typed_frame",
]
