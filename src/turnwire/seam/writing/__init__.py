"""What it takes to give a dialect a writer. It stands apart, so that reading never loads it."""

from ._frames import HOLE, frame, frame_pattern, present, quote
from ._outgoing import OutgoingPart, OutgoingTurn
from ._wire_writer import CannotExpress, WireWriter

__all__ = [
    "HOLE",
    "CannotExpress",
    "OutgoingPart",
    "OutgoingTurn",
    "WireWriter",
    "frame",
    "frame_pattern",
    "present",
    "quote",
]
