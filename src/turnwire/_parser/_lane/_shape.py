"""The patterns that match a template's frames. Streams share them, as compiling is slow."""

import re
from functools import lru_cache

PLAIN = rb"[ !#-\[\]-\xff]"  # In a JSON string: any byte but a control, a quote or a backslash.
_ESCAPE = (
    rb'\\(?:["\\/bfnrt]|u(?:(?![dD][89a-fA-F])[0-9a-fA-F]{4}'
    rb"|[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}))"  # Surrogates only as a pair.
)

# The patterns of the holes. Those for text include its closing quote. `TEXT` first tries a string
# with no escape, which is quicker. Each escape takes memory to match, so their number is bounded.
TEXT = rb'(?P<text>%b++|%b*+(?:%b%b*+){1,1000})"' % (PLAIN, PLAIN, _ESCAPE, PLAIN)
SAME_TEXT = rb'(?P=text)"'
ANY_STRING = PLAIN + rb"*+"
ANY_INTEGER = rb"[1-9][0-9]{0,17}+"
ANY_ID = rb"[^\r\n\0]*+"  # An id with a NUL is void, and only the last frame's id is read.
PADDED_BRACE = rb" *+\} *+"

# Takes everything from the first frame that does not fit, so that no match can begin in mid-frame.
_OR_ALL_THE_REST = rb"|(.+)"
_MAX_PADDING = 32

Layout = tuple[bytes | int, ...]
"""Fixed pieces and holes by turns. A piece that could hold an id is given by its length alone: the
pattern captures it, and each stream compares it with its own."""

is_only_structure = re.compile(rb'"?(?:[][{}:,\s]|"[a-z_]++":|null|true|false)*+"?').fullmatch


class Shape:
    """A compiled layout. It matches one frame or, if it `is_for_runs`, many in a row."""

    __slots__ = ("is_new", "pattern", "step", "text_group")

    def __init__(self, layout: Layout, is_for_runs: bool) -> None:
        sources = [b"(.{%d})" % each if isinstance(each, int) else each for each in layout]
        sources[::2] = [
            source if isinstance(piece, int) else re.escape(source)
            for piece, source in zip(layout[::2], sources[::2], strict=True)
        ]
        frame = b"".join(sources)
        pattern = re.compile(frame + _OR_ALL_THE_REST if is_for_runs else rb"\A" + frame, re.DOTALL)
        self.pattern = pattern
        self.text_group = pattern.groupindex["text"]
        self.step = pattern.groups + 1
        """How many entries the pattern's `split` gives for each match."""
        self.is_new = True


shape_of = lru_cache(maxsize=512)(Shape)


@lru_cache(maxsize=64)
def padded_tails(before: bytes, after: bytes) -> frozenset[str]:
    """The usual ways for a frame to go on after its text, with spaces around its last brace."""
    paddings = [b" " * count for count in range(_MAX_PADDING)]
    braces = [padding + b"}" for padding in paddings] + [b"}" + padding for padding in paddings]
    tails = [before + brace + after for brace in braces]
    return frozenset([tail.decode("utf-8", "surrogateescape") for tail in tails])
