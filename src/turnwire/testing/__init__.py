"""For testing code that reads turns, and dialects of your own. Needs no test framework.

`stream` and `frame` make a server's bytes, `rechunk` and `as_async` turn them into reads, and
`read` and `check_guarantees` feed them to a parser:

    wire = testing.stream(NiuCore(), "Hello there")
    events, turn = testing.read(NiuCore(), testing.rechunk(wire, "random"))
    assert turn.text == "Hello there"
"""

from ._chunks import as_async, read, rechunk
from ._guarantees import check_guarantees
from ._stream import frame, stream

__all__ = ["as_async", "check_guarantees", "frame", "read", "rechunk", "stream"]
