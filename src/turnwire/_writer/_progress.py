"""How far one part has come in the events, and how far on the wire."""

import io
from enum import Enum, auto

from .._model._parts import Part, ToolCall
from .._turn._draft import STREAMED
from ..seam.writing import OutgoingPart

# A frame can be several times the size of its text, so held text is written in pieces.
_MAX_PIECE_LENGTH = 2**20


class Stage(Enum):
    """Where a part stands on the wire."""

    WAITING = auto()
    """It has not been opened yet."""
    OPEN = auto()
    CLOSED = auto()
    OMITTED = auto()
    """The wire has no place for it, or it was retracted."""


class Progress:
    """One part: the latest value that the events gave, and what the wire has of it."""

    __slots__ = (
        "_announced_as", "_held", "_may_get_an_id", "delta_class", "has_unsent_update", "is_ended",
        "is_seen", "out", "source", "stage",
    )  # fmt: skip

    def __init__(self, index: int, source: Part, fitted: Part | None) -> None:
        """`fitted` is `source` as the wire can take it, or `None` if it cannot."""
        self.source = source
        self.out = OutgoingPart(index, fitted or source)
        self.stage = Stage.WAITING if fitted else Stage.OMITTED
        self.delta_class = STREAMED[type(source)][1] if type(source) in STREAMED else None
        self.is_ended = False
        """Whether its `PartEnded` has come."""
        self.is_seen = False
        """Whether the client has something of it that a retraction would have to take back."""
        self.has_unsent_update = False
        self._held: io.StringIO | None = None
        self._announced_as: tuple[str | None, str] | None = None
        # The APIs whose calls have a `type` give each an id, though some send it after the name.
        # A call with no `type` may never get one.
        self._may_get_an_id = "type" in source.raw

    @property
    def text(self) -> str:
        """The text or arguments that the events have given, whether written or held."""
        return self.out.text + self._held.getvalue() if self._held else self.out.text

    @property
    def has_held_text(self) -> bool:
        return self._held is not None

    def hold(self, text: str) -> None:
        """Keep `text` until the schedule lets this part be written."""
        self._held = self._held or io.StringIO(newline="")
        self._held.write(text)

    def take_held_text(self) -> list[str]:
        """The text that was held, as the deltas to write."""
        if self._held is None:
            return []
        text, self._held = self._held.getvalue(), None
        return pieces_of(text)

    def awaits_id(self) -> bool:
        """Whether it is a call with no id, from an API that will still give one."""
        return self._may_get_an_id and not self.out.part.id

    def note_announced(self) -> None:
        """The client now knows this part by its id and name, if it is a call."""
        if self.out.kind is ToolCall:
            self._announced_as = self.out.part.id, self.out.part.name

    def is_renamed(self) -> bool:
        """Whether it is a call that the client knows by another id or name than it has now."""
        known = self._announced_as
        return known is not None and known != (self.out.part.id, self.out.part.name)


def pieces_of(text: str) -> list[str]:
    """`text` in pieces that are each safe to escape and copy."""
    if len(text) <= _MAX_PIECE_LENGTH:
        return [text]
    return [text[at : at + _MAX_PIECE_LENGTH] for at in range(0, len(text), _MAX_PIECE_LENGTH)]
