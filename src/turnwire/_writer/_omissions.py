"""Leaving out what a wire has no place for, and saying so."""

from dataclasses import replace
from typing import Any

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

KIND_NAMES: dict[type[Part], str] = {
    Text: "text",
    Reasoning: "reasoning",
    Refusal: "refusal",
    ToolCall: "tool_calls",
    ServerToolCall: "server_calls",
    Handover: "handovers",
    OpaquePart: "opaque_parts",
}
_BLANK_DETAILS: dict[str, Any] = {
    "citations": (),
    "signature": None,
    "phase": None,
    "namespace": None,
    "output": None,
}
_OWN_DETAILS = ("citations", "signature")
_TURN_DETAILS = ("sources", "metadata", "anonymization")


def without_foreign_raw(part: Part, wire: WireWriter) -> Part:
    return replace(part, raw={}) if part.raw and not wire.is_own(part) else part


def fit(part: Part, wire: WireWriter, *, was_own: bool = False) -> Part:
    """The part as the wire can take it. Its API stays the same, whatever a later `raw` lacks."""
    is_foreign = bool(part.raw) and not was_own and not wire.is_own(part)
    blanks: dict[str, Any] = {"raw": {}} if is_foreign else {}
    for name, blank in _BLANK_DETAILS.items():
        has_place = name in wire.details and not (is_foreign and name in _OWN_DETAILS)
        if not has_place and getattr(part, name, None):
            wire.turn.omit(name)
            blanks[name] = blank
    return replace(part, **blanks) if blanks else part


def omit_turn_details(wire: WireWriter) -> None:
    for name in _TURN_DETAILS:
        if name not in wire.details and getattr(wire.turn.source, name, None):
            wire.turn.omit(name)
