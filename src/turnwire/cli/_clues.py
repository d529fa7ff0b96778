"""What one message says about the dialect of its stream."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

from .. import TurnBuilder
from ..seam import Fields, Reader
from ._dialects import load

RESPONSES_FAMILY = ("nodexa", "openai_responses")
"""These two share most of their events, so it can take a whole stream to tell them apart."""

_NIUCORE_EVENTS = frozenset(
    f"message.{step}"
    for step in ("start", "delta", "step", "action_required", "completed", "cancelled", "error")
)
_ANTHROPIC_EVENTS = frozenset(
    f"{what}_{step}" for what in ("message", "content_block") for step in ("start", "delta", "stop")
)
_CHAT_OBJECTS = ("chat.completion", "error")
_GEMINI_KEYS = ("candidates", "promptFeedback", "usageMetadata")
_NODEXA_ITEMS = ("handover", "oauth_required")
_SHARED_ITEMS = ("message", "reasoning", "function_call", "mcp_call", "web_search_call")
# Nodexa's reference has none of these.
_OPENAI_EVENT_KEYS = ("sequence_number", "content_index", "summary_index")
_OPENAI_RESPONSE_KEYS = ("incomplete_details", "parallel_tool_calls", "tool_choice")


class Strength(IntEnum):
    """How far a clue can be trusted."""

    NONE = 0
    PING = 1
    """Gateways send pings in any protocol, so these count only if nothing else comes."""
    SHARED = 2
    """Both dialects of the Responses family have it."""
    LIKELY = 3
    """It has a field that only OpenAI's API defines, though both dialects can read it."""
    OWN_EVENT = 4
    """Only one dialect of that family reads it, though a server of the other could send it."""
    CERTAIN = 5


class Clue(NamedTuple):
    dialect: str
    strength: Strength


def clue_in_event(name: str, payload: Fields) -> Clue | None:
    """For one event of a stream."""
    if name in _NIUCORE_EVENTS:
        return Clue("niucore", Strength.CERTAIN)
    if name in _ANTHROPIC_EVENTS:
        return Clue("anthropic", Strength.CERTAIN)
    if name.startswith("response."):
        return _clue_in_responses_event(name, payload)
    if name == "ping":
        return Clue("anthropic" if "type" in payload.raw else "niucore", Strength.PING)
    if name == "keepalive":
        return Clue("openai_responses", Strength.PING)
    if _reader("openai_chat").name_of(name, payload.raw) == "error":
        # The errors that all dialects read never get here, so only Chat reads this one.
        return Clue("openai_chat", Strength.CERTAIN)
    return _clue_in_chunk(payload)


def clue_in_document(document: Fields) -> Clue | None:
    """For a non-streamed answer."""
    raw = document.raw
    if raw.get("object") == "response" or raw.keys() >= {"output", "status"}:
        return _clue_in_response(document)
    if raw.get("role") == "assistant" or raw.get("type") == "message" or "chat_id" in raw:
        if isinstance(raw.get("content"), list):
            return Clue("anthropic", Strength.CERTAIN)
        if isinstance(raw.get("content"), str):
            return Clue("niucore", Strength.CERTAIN)
    return _clue_in_chunk(document)


def clue_in_error(payload: Fields) -> Clue | None:
    """For an error. Many give no clue: a bare `error` object can come from any API."""
    error = payload.object("error")
    details = (error or payload).object("details")
    if payload.object("meta").object("error_details") or "service_code" in details.raw:
        return Clue("niucore", Strength.CERTAIN)
    if (error or payload).raw.keys() >= {"code", "retryable"}:
        return Clue("niucore", Strength.CERTAIN)
    if payload.string("type") == "error":
        is_anthropic = error and "sequence_number" not in payload.raw
        return Clue("anthropic" if is_anthropic else "openai_responses", Strength.CERTAIN)
    if _is_google_error(error):
        return Clue("gemini", Strength.CERTAIN)
    return clue_in_document(payload)


def _clue_in_item(item: Fields) -> Clue:
    """For an output item of the Responses family."""
    item_type = item.string("type") or ""
    if item_type in _NODEXA_ITEMS:
        return Clue("nodexa", Strength.CERTAIN)
    if item_type not in _SHARED_ITEMS and item_type.endswith(("_call", "_output", "_request")):
        return Clue("openai_responses", Strength.OWN_EVENT)
    return Clue("nodexa", Strength.SHARED)


def _clue_in_chunk(chunk: Fields) -> Clue | None:
    # Of these APIs only Chat has a chunk with an `object`. vLLM's errors have one too.
    if "choices" in chunk.raw or (chunk.string("object") or "").startswith(_CHAT_OBJECTS):
        return Clue("openai_chat", Strength.CERTAIN)
    wrapped = chunk.object("response")  # As Google's Code Assist API sends each chunk.
    has_gemini_key = any(key in chunk.raw or key in wrapped.raw for key in _GEMINI_KEYS)
    if has_gemini_key or _is_google_error(wrapped.object("error")):
        return Clue("gemini", Strength.CERTAIN)
    return None


def _is_google_error(error: Fields) -> bool:
    return bool(error.string("status") and error.integer("code"))


def _clue_in_responses_event(name: str, payload: Fields) -> Clue:
    keys = payload.raw.keys()
    if name == "response.status":
        return Clue("nodexa", Strength.CERTAIN)
    clues = [_clue_in_response(payload.object("response")), _clue_in_item(payload.object("item"))]
    if not keys.isdisjoint(_OPENAI_EVENT_KEYS):
        clues.append(Clue("openai_responses", Strength.LIKELY))
    if _reader("nodexa").handles(name):
        # Nodexa's calls and searches have no items, so their events go by `call_id`.
        if "call_id" in keys and keys.isdisjoint(("item_id", "output_index")):
            clues.append(Clue("nodexa", Strength.OWN_EVENT))
    elif _reader("openai_responses").handles(name):
        clues.append(Clue("openai_responses", Strength.OWN_EVENT))
    return _strongest(clues)


def _clue_in_response(response: Fields) -> Clue:
    clues = [Clue("nodexa", Strength.SHARED), *map(_clue_in_item, response.objects("output"))]
    if not response.raw.keys().isdisjoint(_OPENAI_RESPONSE_KEYS):
        clues.append(Clue("openai_responses", Strength.LIKELY))
    return _strongest(clues)


def _strongest(clues: list[Clue]) -> Clue:
    return max(clues, key=lambda clue: clue.strength)


@cache
def _reader(dialect: str) -> Reader:
    return load(dialect).reader(TurnBuilder())
