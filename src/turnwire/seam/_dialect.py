"""A dialect's settings and declarations."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from .._model._errors import Advice
from .._turn._builder import TurnBuilder
from ._reader import Reader

if TYPE_CHECKING:
    from .writing import OutgoingTurn, WireWriter


def as_keys(names: Iterable[str]) -> tuple[bytes, ...]:
    """The names as a frame spells them."""
    return tuple([b'"%b"' % name.encode() for name in names])


class Lane:
    """Lets the parser skip the reader for a frame that repeats an earlier one with new text.

    It repeats only a frame whose handler returned a draft, or a `Repeat`. That is a promise: the
    frame changed nothing but to append its text, as it is, to that part (opening it if need be),
    and with other text it would do the same.

        lane = Lane(text=["delta"], ignore=["sequence_number"])

    Args:
        text: Every key, at any depth, whose string the reader may append.
        ignore: Top-level keys that the reader does not look at in such a frame.
        padded: Whether the server adds spaces around a payload's last brace.

    Raises:
        TypeError: If `text` or `ignore` is one string instead of a list.
    """

    __slots__ = ("ignore", "ignored_keys", "padded", "text", "text_keys")

    def __init__(
        self, *, text: Iterable[str], ignore: Iterable[str] = (), padded: bool = False
    ) -> None:
        if isinstance(text, str) or isinstance(ignore, str):
            raise TypeError("text and ignore take a list of keys, not one string")
        self.text = frozenset(text)
        self.ignore = frozenset(ignore)
        self.padded = padded
        self.text_keys, self.ignored_keys = as_keys(self.text), as_keys(self.ignore)
        """The same names as a frame spells them."""


class Dialect:
    """One API's set of wire events. It holds settings only, so it can serve many parsers.

    To add an API, subclass it and define `reader`, `writer` or both:

        class Parrot(Dialect):
            def reader(self, builder):
                return ParrotReader(builder)
    """

    idle_timeout: float | None = None
    """After how many seconds of silence a stream is dead, if the protocol has heartbeats."""
    origin: ClassVar[str | None] = None
    """A lasting name for the API. Each part that is read gets it as its `origin`."""
    lane: ClassVar[Lane | None] = None
    """Set it to read long answers several times faster."""
    advice_if_interrupted: ClassVar[Advice | None] = None
    """The `advice` of every `StreamError`."""
    trailers: ClassVar[frozenset[str]] = frozenset()
    """The events that may follow the ending, for tools that check a server."""

    def reader(self, builder: TurnBuilder) -> Reader:
        """A new reader, for one stream. A dialect that is only written leaves this out."""
        raise TypeError(f"{type(self).__name__} cannot be read: it does not define reader()")

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        """A new writer, for one stream. A dialect that is only read leaves this out."""
        raise TypeError(f"{type(self).__name__} has no writer: it does not define writer()")

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"
