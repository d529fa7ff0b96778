"""A part while it is being built."""

import dataclasses
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, get_args

from .._model._events import AnyDelta, ArgumentsDelta, ReasoningDelta, RefusalDelta, TextDelta
from .._model._parts import OpaquePart, Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from .._model._values import JSONObject
from .._util._text import encodable

STREAMED: dict[type[Part], tuple[str, type[AnyDelta]]] = {
    Text: ("text", TextDelta),
    Reasoning: ("text", ReasoningDelta),
    Refusal: ("text", RefusalDelta),
    ToolCall: ("arguments", ArgumentsDelta),
    ServerToolCall: ("arguments", ArgumentsDelta),
}
"""For each kind of part that grows: the field that grows, and the event that says so."""
_NOT_STREAMED = "", TextDelta

CHANGEABLE: dict[type[Part], set[str]] = {
    kind: {field.name for field in dataclasses.fields(kind)} - {"arguments", "complete", "text"}
    for kind in get_args(Part)
}
"""For each kind of part, the fields that `TurnBuilder.update` may change."""


def streamed_text(part: Part) -> str:
    """The text or arguments of a part, or "" if its kind has neither."""
    return getattr(part, STREAMED[type(part)][0]) if type(part) in STREAMED else ""


def as_started(part: Part) -> Part:
    """The part as its `PartStarted` shows it: with no text yet, and not complete."""
    no_text: dict[str, Any] = {STREAMED[type(part)][0]: ""} if type(part) in STREAMED else {}
    return dataclasses.replace(part, complete=False, **no_text)


class DraftStage(Enum):
    """Where a part is in its life. An open part can be retracted without ending first."""

    UNSTARTED = auto()
    """No event has shown it. It stays so if it was opened after the turn's ending."""
    OPEN = auto()
    """It can get deltas."""
    ENDED = auto()
    """It gets no more deltas, but can still be updated or retracted."""
    RETRACTED = auto()
    """It is void. A correction may open it again, under a new index."""


class Draft:
    """A dialect's handle on one part. `TurnBuilder.open` makes it.

    A dialect reads `index`, `kind`, `is_open`, `text`, `part` and `get(field)`. To change the part,
    it passes the draft to the builder, which makes the events. The methods here that change the
    draft make no event, so they are for the builder alone.

        draft = builder.open(ToolCall(id="call_1", name="lookup"))
        builder.append(draft, '{"city": "Oslo"}')
        assert draft.get("name") == "lookup" and draft.text == '{"city": "Oslo"}'
    """

    __slots__ = (
        "_citations", "_counted_size", "_fields", "_native", "_owns_raw", "_part", "_text",
        "continuation", "correction", "delta_class", "has_unreported_change", "index", "kind",
        "new_text", "pending_surrogate", "stage", "text_field",
    )  # fmt: skip

    def __init__(
        self, index: int, part: Part, native: Callable[[Any], JSONObject] | None = None
    ) -> None:
        self.index = index
        self.kind = type(part)
        self.text_field, self.delta_class = STREAMED.get(self.kind, _NOT_STREAMED)
        self.stage = DraftStage.UNSTARTED
        self.new_text = bytearray()
        """The text since `text` was last read, as UTF-8. A list of deltas would take 13 times the
        memory. It is always the same object, so the parser can hold it and add to it directly."""
        self.pending_surrogate = ""
        """Half a surrogate pair that ended the last delta. The next one may bring the other."""
        self.correction: str | None = None
        """A final text that contradicts the deltas. It is applied at the turn's ending."""
        self.continuation: Draft | None = None
        """The part that took the deltas which came after this one had ended."""
        self.has_unreported_change = False
        """Whether the turn's ending must report a change that had no event."""
        self._fields = part.__dict__.copy()
        self._text: str = self._fields[self.text_field] if self.text_field else ""
        # How many bytes of `new_text` are counted. It is negative if some were read before that.
        self._counted_size = 0
        self._part: Part | None = part  # The value of `part`, or None after a change.
        self._citations: list[JSONObject] | None = None  # Set while they are added one by one.
        self._owns_raw = False  # Whether `raw` is a copy that no event holds, so it may change.
        self._native = native

    @property
    def is_open(self) -> bool:
        """Whether the part can still get deltas."""
        return self.stage is DraftStage.OPEN

    @property
    def stands(self) -> bool:
        """Whether the part has started, and has not been retracted."""
        return self.stage is DraftStage.OPEN or self.stage is DraftStage.ENDED

    @property
    def text(self) -> str:
        """The text or arguments so far."""
        if self.new_text:
            # With our own references out of the way, CPython extends the string in place, so
            # reading after every delta stays linear.
            text, self._text, self._part = self._text, "", None
            text += self.new_text.decode()
            self._text = text
            self._counted_size -= len(self.new_text)
            self.new_text.clear()
        return self._text

    @property
    def part(self) -> Part:
        """The part's value now. It is frozen, and later changes leave it alone."""
        if self._part is None or self.new_text:
            part = object.__new__(self.kind)  # A frozen class's `__init__` is five times slower.
            values = part.__dict__
            values |= self._fields
            if self.text_field:
                values[self.text_field] = self.text
            if self._citations is not None:
                values["citations"] = tuple(self._citations)
            if self._native is not None:
                values["raw"] = self._native(part)
            self._part, self._owns_raw = part, False
        return self._part

    def get(self, field: str) -> Any:
        """One field of `part`, other than its text or citations, without building the value."""
        return self._fields[field]

    def differs(self, fields: dict[str, Any]) -> bool:
        """Whether these new values would change how the part compares."""
        if "citations" in fields and self._citations is not None:
            self.change({"citations": tuple(self._citations)})
        for name, value in fields.items():
            if (name != "raw" or self.kind is OpaquePart) and self._fields[name] != value:
                return True
        return False

    def add_text(self, text: str) -> str:
        """Add a delta, and return it as it may be shown: with no half of a surrogate pair."""
        if self.pending_surrogate:
            text, self.pending_surrogate = self.pending_surrogate + text, ""
        try:
            encoded = text.encode()
        except UnicodeEncodeError:
            if "\ud800" <= text[-1] <= "\udbff":
                text, self.pending_surrogate = text[:-1], text[-1]
            text = encodable(text)
            encoded = text.encode()
        self.new_text += encoded
        self._counted_size += len(encoded)
        return text

    def take_uncounted_size(self) -> int:
        """How many bytes were added to `new_text` directly, since this was last called."""
        size = len(self.new_text) - self._counted_size
        self._counted_size += size
        return size

    def replace_text(self, text: str) -> None:
        """Replace all the text, and forget any correction or half pair that was waiting."""
        self._text, self.pending_surrogate, self.correction = text, "", None
        self._counted_size -= len(self.new_text)
        self.new_text.clear()
        self._part = None

    def confirm_text(self) -> None:
        """The server has confirmed the text, so forget any correction or half pair that waited."""
        self.pending_surrogate, self.correction = "", None

    def change(self, fields: dict[str, Any]) -> None:
        """Give these fields new values."""
        self._fields |= fields
        self._part = None
        if "raw" in fields:
            self._owns_raw = False
        if "citations" in fields:
            self._citations = None

    def add_to_raw(self, fields: JSONObject) -> None:
        """Add fields to `raw`. It is copied first if an event or a payload holds it too."""
        if not self._owns_raw:
            self._fields["raw"], self._owns_raw = dict(self._fields["raw"]), True
        self._fields["raw"].update(fields)
        self._part = None

    def add_citation(self, citation: JSONObject) -> int:
        """Add a citation, and say how many there are."""
        if self._citations is None:
            self._citations = list(self._fields["citations"])
        self._citations.append(citation)
        self._part = None
        return len(self._citations)

    def start(self, index: int) -> None:
        """Open the part under this index."""
        self.index, self.stage = index, DraftStage.OPEN

    def end(self, complete: bool) -> None:
        """End the part. `complete` says whether it is whole."""
        self.stage = DraftStage.ENDED
        self._fields["complete"], self._part = complete, None

    def retract(self) -> None:
        """Void the part."""
        self.stage = DraftStage.RETRACTED
