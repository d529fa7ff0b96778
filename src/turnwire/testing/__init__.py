"""For testing code that reads turns, and dialects of your own. Needs no test framework."""

from ._chunks import as_async, read, rechunk
from ._guarantees import check_guarantees
from ._stream import frame, stream

__all__ = ["as_async", "check_guarantees", "frame", "read", "rechunk", "stream"]
