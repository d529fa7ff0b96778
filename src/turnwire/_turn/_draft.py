"""A part while it is being built."""

import dataclasses
from collections.abc import Callable
from typing import Any, get_args

from .._model._events import AnyDelta, ArgumentsDelta, ReasoningDelta, RefusalDelta, TextDelta
from .._model._parts import OpaquePart, Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from .._model._values import JSONObject

STREAMED: dict[type[Part], tuple[str, type[AnyDelta]]] = {
    Text: ("text", TextDelta),
    Reasoning: ("text", ReasoningDelta),
    Refusal: ("text", RefusalDelta),
    ToolCall: ("arguments", ArgumentsDelta),
    ServerToolCall: ("arguments", ArgumentsDelta),
}
"""For each kind of part that grows: the field that grows, and the event that says so."""
_NOT_STREAMED = "", TextDelta
_new = object.__new__

CHANGEABLE: dict[type[Part], set[str]] = {
    kind: {field.name for field in dataclasses.fields(kind)} - {"arguments", "complete", "text"}
    for kind in get_args(Part)
}


def streamed_text(part: Part) -> str:
    return getattr(part, STREAMED[type(part)][0]) if type(part) in STREAMED else ""


def as_started(part: Part) -> Part:
    """The part as its `PartStarted` shows it: with no text yet, and not complete."""
    no_text: dict[str, Any] = {STREAMED[type(part)][0]: ""} if type(part) in STREAMED else {}
    return dataclasses.replace(part, complete=False, **no_text)


class Draft:
    """A dialect's handle on one part: pass it to the builder's methods, which alone change it."""

    __slots__ = (
        "_buffer", "_citations", "_continuation", "_correction", "_delta_class", "_fields",
        "_first", "_native", "_owns_raw", "_part", "_pending_surrogate", "_stands", "_text",
        "_text_field", "_updates", "index", "is_open", "kind",
    )  # fmt: skip

    def __init__(
        self, index: int, part: Part, native: Callable[[Any], JSONObject] | None = None
    ) -> None:
        self.index = index
        self.kind = type(part)
        self.is_open = self._stands = self._owns_raw = False
        # New text gathers as UTF-8: a list of fragments would take 13 times its size.
        self._buffer = bytearray()
        self._pending_surrogate = ""  # It waits for its partner in the next delta.
        self._correction: str | None = None  # A final text that has to wait for the ending.
        self._continuation: Draft | None = None  # It took the text that came after the end.
        self._updates = 0  # How many `PartUpdated` events it has had.
        self._fields = part.__dict__.copy()
        self._text_field, self._delta_class = STREAMED.get(self.kind, _NOT_STREAMED)
        self._text: str = self._fields[self._text_field] if self._text_field else ""
        self._first = part
        self._part: Part | None = part  # Until something changes.
        self._citations: list[JSONObject] | None = None
        self._native = native

    @property
    def text(self) -> str:
        """The text or arguments so far."""
        if self._buffer:
            # With our own references out of the way, CPython extends the string in place, so
            # reading after every delta stays linear.
            text, self._text, self._part = self._text, "", None
            text += self._buffer.decode()
            self._text = text
            self._buffer.clear()
        return self._text

    @property
    def part(self) -> Part:
        """The part's value now."""
        if self._part is None or self._buffer:
            part = _new(self.kind)
            values = part.__dict__
            values |= self._fields
            if self._text_field:
                values[self._text_field] = self.text
            if self._citations is not None:
                values["citations"] = tuple(self._citations)
            if self._native is not None:
                values["raw"] = self._native(part)
            self._part, self._owns_raw = part, False
        return self._part

    def get(self, field: str) -> Any:
        """One field of `part`, other than its text or citations, without building the value."""
        return self._fields[field]

    def _keep(self, fields: JSONObject) -> None:
        """Add to `raw`, which is copied first if a part has shown it."""
        if not self._owns_raw:
            self._fields["raw"], self._owns_raw = dict(self._fields["raw"]), True
        self._fields["raw"].update(fields)
        self._part = None

    def _differs(self, fields: dict[str, Any]) -> bool:
        """Whether `fields` would change how the part compares."""
        if "citations" in fields and self._citations is not None:
            self._change({"citations": tuple(self._citations)})
        for name, value in fields.items():
            if (name != "raw" or self.kind is OpaquePart) and self._fields[name] != value:
                return True
        return False

    def _change(self, fields: dict[str, Any]) -> None:
        """Note new values, for the next reading of `part` to show."""
        self._fields |= fields
        self._part = None
        if "raw" in fields:
            self._owns_raw = False
        if "citations" in fields:
            self._citations = None

    def _cite(self, citation: JSONObject) -> int:
        """Add a citation, and say how many there are."""
        if self._citations is None:
            self._citations = list(self.get("citations"))
        self._citations.append(citation)
        self._part = None
        return len(self._citations)

    def _share(self, equal: Part) -> None:
        """Hold an equal value in place of a second copy."""
        self._fields, self._text = vars(equal).copy(), streamed_text(equal)
        self._part = equal

    def _set_text(self, text: str) -> None:
        """Replace all the text."""
        self._text, self._pending_surrogate, self._correction = text, "", None
        self._buffer.clear()
        self._part = None
