"""What real servers add to a stream, beyond what their protocols require."""

import random
import string
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from .. import Action
from ..dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses
from ..seam import Dialect

Frame: TypeAlias = tuple[str, Any]
"""An SSE event name, and a parsed payload or plain data. A `Comment` has no name."""

_CHUNKS_PER_SECOND = 60
_ECHOED_REQUEST = {
    "instructions": None,
    "previous_response_id": None,
    "reasoning": {"effort": "medium", "summary": "auto"},
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}, "verbosity": "medium"},
    "top_p": 1.0,
    "truncation": "disabled",
}
_ID_FORMS = {
    Anthropic: ("msg_", 24),
    Nodexa: ("resp_", 32),
    OpenAIChat: ("chatcmpl-", 30),
    OpenAIResponses: ("resp_", 48),
}


def turn_id(dialect: Dialect, rng: random.Random) -> str:
    """An id of the form that this dialect's server gives."""
    if isinstance(dialect, NiuCore):
        return str(rng.randrange(10_000, 99_999))
    forms = (form for kind, form in _ID_FORMS.items() if isinstance(dialect, kind))
    prefix, length = next(forms, ("", 24))
    return prefix + rng.randbytes(length // 2).hex()


def signature(dialect: Dialect, rng: random.Random) -> str | None:
    """Only Anthropic signs all of its reasoning."""
    return rng.randbytes(100).hex() if isinstance(dialect, Anthropic) else None


def as_asked(dialect: Dialect, action: Action) -> Action:
    """OpenAI's approvals are answered in the next request, so they have no endpoint."""
    return replace(action, endpoint=None) if isinstance(dialect, OpenAIResponses) else action


def with_habits(dialect: Dialect, frames: Iterator[Frame], rng: random.Random) -> Iterator[Frame]:
    """A writer's frames, with the padding, pings and extra fields of the vendor's own server."""
    if isinstance(dialect, OpenAIChat):
        return _as_openai_chat(frames, rng)
    if isinstance(dialect, OpenAIResponses):
        return _as_openai_responses(frames, rng)
    if isinstance(dialect, Gemini):
        return _as_vertex_ai(frames)
    return _as_anthropic(frames) if isinstance(dialect, Anthropic) else frames


def _as_openai_chat(frames: Iterator[Frame], rng: random.Random) -> Iterator[Frame]:
    server = {"service_tier": "default", "system_fingerprint": f"fp_{rng.randbytes(5).hex()}"}
    for number, (event, chunk) in enumerate(frames):
        if isinstance(chunk, dict) and "choices" in chunk:
            choices, usage = chunk.pop("choices"), chunk.pop("usage", None)
            chunk["created"] += number // _CHUNKS_PER_SECOND
            chunk |= server | {"choices": choices, "usage": usage}
            if choices:
                chunk["obfuscation"] = _obfuscation(str(choices[0]["delta"]), rng)
        yield event, chunk


def _as_openai_responses(frames: Iterator[Frame], rng: random.Random) -> Iterator[Frame]:
    for event, payload in frames:
        if event and "response" in payload:
            payload["response"] |= _ECHOED_REQUEST
        elif event.endswith(".delta"):
            payload["obfuscation"] = _obfuscation(payload["delta"], rng)
            payload["sequence_number"] = payload.pop("sequence_number")  # It comes last.
        yield event, payload


def _as_anthropic(frames: Iterator[Frame]) -> Iterator[Frame]:
    for event, payload in frames:
        if event == "message_start" and payload["message"]["usage"].get("output_tokens"):
            payload["message"]["usage"]["output_tokens"] = 1  # The real count comes at the end.
        yield event, payload
        if event == "content_block_start" and payload["index"] == 0:
            yield "ping", {"type": "ping"}
        if event == "content_block_start" and payload["content_block"]["type"] == "tool_use":
            name, empty = "content_block_delta", {"type": "input_json_delta", "partial_json": ""}
            yield name, {"type": name, "index": payload["index"], "delta": empty}


def _as_vertex_ai(frames: Iterator[Frame]) -> Iterator[Frame]:
    for event, chunk in frames:
        if "error" not in chunk:
            chunk["usageMetadata"] = chunk.get("usageMetadata", {}) | {"trafficType": "ON_DEMAND"}
        yield event, chunk


def _obfuscation(delta: str, rng: random.Random) -> str:
    """The filler with which OpenAI hides a delta's length."""
    return "".join(rng.choices(string.ascii_letters + string.digits, k=-len(delta) % 16))
