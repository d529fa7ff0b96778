"""The rules that a written stream keeps for its clients, and that reading it back cannot show."""

import json
import re
from typing import Any

import turnwire as tw
from turnwire.dialects import Gemini, Nodexa, OpenAIChat, OpenAIResponses

PRIVATE_WORDS = "the key of upstream.internal"
"""The fuzzer puts these only where a relay must not pass them on."""

_REPORTS = (tw.Heartbeat, tw.StatusChanged, tw.StepsUpdated, tw.Unknown)


def check_rules(events: list[tw.Event], turn: tw.Turn, dialect: tw.Dialect) -> None:
    """Write the events of `turn` in `dialect`, and check the bytes that each one gives."""
    writer, written = tw.Writer(dialect, turn), []
    for event in events:
        written.append(writer.write(event))
        if writer.error:
            break
    wire = b"".join(written)
    assert PRIVATE_WORDS.encode() not in wire
    issuers = set(re.findall(r"signed by (\w+)\.", wire.decode()))
    assert issuers <= {dialect.origin}, issuers
    _check_signs_of_life(events, written)
    calls_to_run = 0 if writer.error else len(turn.tool_calls)
    assert _count_triggers(b"".join(written[:-1]), dialect) == 0
    if isinstance(dialect, Nodexa | OpenAIResponses | Gemini):
        assert _count_triggers(written[-1], dialect) == calls_to_run
    if isinstance(dialect, OpenAIResponses):
        _check_items(_payloads(wire))
    elif isinstance(dialect, OpenAIChat):
        assert all("error" in chunk or chunk["choices"] for chunk in _payloads(wire))
    elif isinstance(dialect, Gemini):
        pieces = list(filter(None, wire.split(b"\n\n")))
        assert all(piece.startswith(b"data: ") for piece in pieces[:-1])
        assert pieces[-1].startswith(b'{"error"' if turn.error or writer.error else b"data: ")


def _check_signs_of_life(events: list[tw.Event], written: list[bytes]) -> None:
    silent = 0
    for event, frames in zip(events, written, strict=False):
        silent = 0 if frames else silent + 1
        assert silent < 16
        assert frames or not isinstance(event, _REPORTS), event


def _count_triggers(wire: bytes, dialect: tw.Dialect) -> int:
    """How many of the frames make a client run a call."""
    payloads = _payloads(wire)
    match dialect:
        case Nodexa():
            return sum(each["type"].endswith("function_call_arguments.done") for each in payloads)
        case OpenAIResponses():
            return _count_done_calls(payloads)
        case Gemini():
            candidates = [one for each in payloads for one in each.get("candidates", ())]
            parts = [part for candidate in candidates for part in candidate["content"]["parts"]]
            return sum("functionCall" in part for part in parts)
    return 0


def _count_done_calls(payloads: list[dict[str, Any]]) -> int:
    """A call whose output is in the response too was run by the server."""
    items = [each["item"] for each in payloads if each["type"].endswith("output_item.done")]
    answered = {item.get("call_id") for item in items if item["type"].endswith("_output")}
    calls = [item for item in items if item["type"] in ("function_call", "custom_tool_call")]
    return sum(call["call_id"] not in answered for call in calls)


def _check_items(payloads: list[dict[str, Any]]) -> None:
    """Items are done in order, under the ids with which they were added."""
    added, last_done = {}, -1
    for payload in payloads:
        if "item" not in payload:
            continue
        index, item = payload["output_index"], payload["item"]
        ids = item.get("id"), item.get("call_id")
        assert added.setdefault(index, ids) == ids
        if payload["type"].endswith(".done"):
            assert index > last_done
            last_done = index


def _payloads(wire: bytes) -> list[dict[str, Any]]:
    return [json.loads(data) for data in re.findall(rb"(?m)^data: (\{.*)$", wire)]
