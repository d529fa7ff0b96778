"""For testing code that reads turns, and dialects of your own. Needs no test framework."""

from ._chunks import read, rechunk
from ._guarantees import check_guarantees
from ._stream import stream

__all__ = ["check_guarantees", "read", "rechunk", "stream"]
