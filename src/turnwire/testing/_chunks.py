"""Cutting a body into reads, and feeding them."""

import random
import re
from collections.abc import AsyncGenerator, Iterable
from itertools import pairwise
from typing import Literal, Unpack

from .. import Event, Parser, ParserOptions, Turn
from ..seam import Dialect

_BLANK_LINE = re.compile(rb"\n\r?\n|\r\r\n?")


def rechunk(
    wire: bytes, by: int | Literal["frames", "lines", "random"] = "frames", *, seed: int = 0
) -> list[bytes]:
    r"""Cut a body into reads, as a network might. Joined, they are `wire` again.

    `by` is "frames" (each read ends with a blank line), "lines", a number of bytes, or "random"
    for sizes of 1 to 1,500 bytes that `seed` decides. Anything else raises `ValueError`.

        assert rechunk(b"data: a\n\ndata: b\n\n") == [b"data: a\n\n", b"data: b\n\n"]
    """
    if by == "lines":
        return wire.splitlines(keepends=True)
    if by == "frames":
        cuts = [blank_line.end() for blank_line in _BLANK_LINE.finditer(wire)]
    elif by == "random":
        rng = random.Random(seed)
        cuts = [0]
        while cuts[-1] < len(wire):
            cuts.append(cuts[-1] + rng.randint(1, rng.choice((4, 60, 1500))))
    elif isinstance(by, int) and by > 0:
        cuts = list(range(by, len(wire), by))
    else:
        raise ValueError(f'by must be "frames", "lines", "random" or a size, not {by!r}')
    return [chunk for start, end in pairwise([0, *cuts, len(wire)]) if (chunk := wire[start:end])]


async def as_async(chunks: Iterable[bytes]) -> AsyncGenerator[bytes, None]:
    """The same chunks, as a source for the asyncio and trio adapters.

    For example, `EventStream(as_async(rechunk(wire)), dialect)`.
    """
    for chunk in chunks:
        yield chunk


def read(
    dialect: Dialect,
    chunks: bytes | Iterable[bytes],
    *,
    eof: bool = True,
    **options: Unpack[ParserOptions],
) -> tuple[list[Event], Turn]:
    """Feed a body to a new parser, and return all its events and the turn.

    `chunks` is the whole body, or its reads. With `eof=False` the input does not end, so a turn
    that has had no ending stays open. `options` go to `Parser`. Unlike `parse`, this raises nothing
    for a failed or broken stream: look at `turn.error`.

        events, turn = read(NiuCore(), stream(NiuCore(), "Hi", cut=True))
        assert (turn.status, turn.text) == ("interrupted", "Hi")
    """
    parser = Parser(dialect, **options)
    reads = [chunks] if isinstance(chunks, bytes) else chunks
    events = [event for chunk in reads for event in parser.feed(chunk)]
    if eof:
        events += parser.feed_eof()
    return events, parser.turn
