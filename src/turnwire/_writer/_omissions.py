"""Taking off a part what the target API has no place for, and listing that in `omitted`."""

from typing import Any, TypeVar

from .._model._parts import (
    Handover,
    OpaquePart,
    Part,
    Reasoning,
    Refusal,
    ServerToolCall,
    Text,
    ToolCall,
)
from ..seam.writing import WireWriter

_Part = TypeVar("_Part", bound=Part)

_KIND_NAMES: dict[type[Part], str] = {
    Text: "text",
    Reasoning: "reasoning",
    Refusal: "refusal",
    ToolCall: "tool_calls",
    ServerToolCall: "server_calls",
    Handover: "handovers",
    OpaquePart: "opaque_parts",
}
# The fields of each kind that a wire may lack, and the value that each is then given.
_BLANK_DETAILS: dict[type[Part], dict[str, Any]] = {
    Text: {"citations": (), "phase": None},
    Reasoning: {"signature": None},
    ToolCall: {"namespace": None},
    ServerToolCall: {"output": None},
}
_TURN_DETAILS = ("sources", "metadata", "anonymization")


def fit(part: Part, wire: WireWriter) -> Part | None:
    """A part that starts, as the wire can take it. `None` if the wire has no place for it."""
    is_own = _is_own(part, wire)
    fitted = _with_usable_raw(part, wire, is_own)
    if wire.accepts(fitted):
        return _without_details(fitted, part, wire, is_own)
    wire.turn.omit(_KIND_NAMES[type(part)])
    if isinstance(part, Refusal) and wire.accepts(text := _as_text(part)):
        return text  # With no words at all, the client would take it for an empty success.
    return None


def refit(part: Part, before: Part, wire: WireWriter) -> Part:
    """Like `fit`, for a later value of a part. `before` is what `fit` or `refit` last gave."""
    if isinstance(part, Refusal) and isinstance(before, Text):
        return _as_text(part)
    # A part with no origin is judged by the keys of its `raw`. A later `raw` may lack those keys,
    # so the first verdict stands.
    is_own = _is_own(part, wire) or (part.origin is None and bool(before.raw))
    fitted = _with_usable_raw(part, wire, is_own)
    if before.raw and not wire.accepts(fitted):
        # After a failover, another API can end the part. The wire needs a `raw` of its own API to
        # finish what it began, so the earlier one stays.
        fitted = _changed(fitted, raw=before.raw)
    return _without_details(fitted, part, wire, is_own)


def omit_turn_details(wire: WireWriter) -> None:
    """List the turn's own fields, such as `sources`, that the wire has no place for."""
    for name in _TURN_DETAILS:
        if name not in wire.details and getattr(wire.turn.source, name, None):
            wire.turn.omit(name)


def _is_own(part: Part, wire: WireWriter) -> bool:
    """Whether the API that is written made `part`."""
    return wire.is_own(part) if part.raw else part.origin == wire.turn.origin


def _with_usable_raw(part: Part, wire: WireWriter, is_own: bool) -> Part:
    return part if is_own or not part.raw else _changed(part, raw=wire.translate_raw(part))


def _without_details(fitted: Part, source: Part, wire: WireWriter, is_own: bool) -> Part:
    for name, blank in _BLANK_DETAILS.get(type(source), {}).items():
        if getattr(source, name) and not _has_place(name, source, wire, is_own):
            wire.turn.omit(name)
            fitted = _changed(fitted, **{name: blank})
    return fitted


def _has_place(name: str, part: Part, wire: WireWriter, is_own: bool) -> bool:
    if name not in wire.details:
        return False
    if name == "citations":
        is_made_by_hand = part.origin is None and not part.raw
        return is_own or is_made_by_hand or "foreign_citations" in wire.details
    return is_own or name != "signature"


def _as_text(refusal: Refusal) -> Text:
    return Text(refusal.text, complete=refusal.complete)


def _changed(part: _Part, **fields: Any) -> _Part:
    """Like `dataclasses.replace`, which takes five times as long."""
    copy = object.__new__(type(part))
    vars(copy).update(vars(part), **fields)
    return copy
