"""Writes a turn as one step of a UI message."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar

from ... import IncompleteReason, Reasoning, ServerError, TurnEnded, TurnStatus
from ...seam import JSONObject, load_json_or
from ...seam.writing import DONE_FRAME, HOLE, OutgoingPart, OutgoingTurn, frame, frame_pattern
from .._browser import CALL_FAILED, BrowserWriter, ending_data, failure_data, token_counts

_INCOMPLETE_REASONS: dict[IncompleteReason | None, str] = {
    IncompleteReason.TOKEN_LIMIT: "length",
    IncompleteReason.CONTENT_FILTER: "content-filter",
}
# After tool results, `useChat` goes on with the same message and merges the metadata. These nulls
# clear what the turn before left there.
_BLANK_METADATA = dict.fromkeys(["finishReason", "incompleteReason", "usage", "error"])
# A page's own tools do not list a server's, which the SDK calls dynamic.
_RUN_BY_THE_SERVER = {"providerExecuted": True, "dynamic": True}
# The arguments of a call that is not run are only shown, and a failure should not be long.
_MAX_REJECTED_INPUT_LENGTH = 2**16
_NOT_RUNNABLE = "The turn ended before this call could be run."
_UNFINISHED = "The turn ended before this call did."
_BAD_INPUT = "The call's arguments are not valid, safe JSON."


class VercelUIWriter(BrowserWriter):
    headers: ClassVar[Mapping[str, str]] = {"x-vercel-ai-ui-message-stream": "v1"}

    def __init__(self, turn: OutgoingTurn) -> None:
        super().__init__(turn)
        self._has_whole_input: set[OutgoingPart] = set()

    def start(self) -> bytes:
        # It has no `messageId`: given a new one for a message that it goes on with, `useChat` shows
        # that message twice. The step is what keeps a reset away from the message's earlier turns.
        metadata = _BLANK_METADATA | self.turn_data() | {"status": "streaming"}
        return _chunk("start", messageMetadata=metadata) + _chunk("start-step")

    def new_id(self, name: str) -> str:
        return f"{name.replace(' ', '_')}_{self.turn.new_id('')}"

    def open_prose(self, out: OutgoingPart) -> bytes:
        kind, part_id = _prose_kind(out), str(out.index)
        out.pattern = frame_pattern(None, {"type": f"{kind}-delta", "id": part_id, "delta": HOLE})
        return _chunk(f"{kind}-start", id=part_id)

    def close_prose(self, out: OutgoingPart) -> bytes:
        return _chunk(f"{_prose_kind(out)}-end", id=str(out.index))

    def open_client_call(self, out: OutgoingPart) -> bytes:
        encoding = {"inputEncoding": "text"} if out.part.freeform else {}
        return self._open_call(out, self._client_call(out) | encoding)

    def open_server_call(self, out: OutgoingPart, data: JSONObject) -> bytes:
        return self._open_call(out, self._server_call(out, data))

    def server_progress(self, out: OutgoingPart, data: JSONObject) -> bytes:
        """Sends the input once it is whole. Before that, the query of a search stands in for it."""
        if out in self._has_whole_input or not (out.is_closed or out.part.query):
            return b""
        tool_input = {"query": out.part.query} if out.part.query else {}
        if out.is_closed:
            self._has_whole_input.add(out)
            tool_input = load_json_or(out.text, out.text) if out.text else tool_input
        call = self._server_call(out, data)
        return _chunk("tool-input-available", **call, input=_without_prototypes(tool_input))

    def server_outcome(self, out: OutgoingPart, data: JSONObject) -> bytes:
        call = {"toolCallId": self.call_ids[out], **_RUN_BY_THE_SERVER, "toolMetadata": data}
        part = out.part
        if part.error or part.status == "failed":
            outcome = _chunk(
                "tool-output-error", **call, errorText=data.get("error") or CALL_FAILED
            )
        elif part.status in ("in_progress", "incomplete") or not part.complete:
            outcome = _chunk("tool-output-error", **call, errorText=_UNFINISHED)
        else:
            outcome = _chunk("tool-output-available", **call, output=data)
        return self.server_progress(out, data) + outcome

    def card(self, kind: str, key: str, data: JSONObject) -> bytes:
        part_id = key if kind == "action" else self.new_id(f"{kind} {key}".rstrip())
        return _chunk(f"data-{kind}", id=part_id, data=_without_prototypes(data))

    def cited_pages(self, pages: list[JSONObject]) -> bytes:
        ids = (self.new_id(f"source {number}") for number in count())
        return b"".join(_chunk("source-url", sourceId=next(ids), **page) for page in pages)

    def erase(self) -> bytes:
        self._has_whole_input.clear()
        return _chunk("reset-step")

    def ending(self, event: TurnEnded) -> bytes:
        calls = self.client_calls
        settle = self._trigger if self.turn.runs_calls else self._reject
        frames = b"".join(map(settle, calls)) + _chunk("finish-step")
        if calls and not self.turn.runs_calls:
            # A page usually sends the next request by itself once each call of the last step has a
            # result, and an error counts as one. That would restart a turn that was cancelled, and
            # repeat without end one that is too long. An empty last step prevents it.
            frames += _chunk("start-step") + _chunk("finish-step")
        metadata = self._metadata(ending_data(event))
        if event.status is TurnStatus.CANCELLED:
            frames += _chunk("message-metadata", messageMetadata=metadata)
            return frames + _chunk("abort") + DONE_FRAME
        if event.status is TurnStatus.COMPLETED:
            reason = "stop"
        elif self.turn.runs_calls and calls:
            reason = "tool-calls"
        else:
            reason = _INCOMPLETE_REASONS.get(event.incomplete_reason, "other")
        return frames + _chunk("finish", finishReason=reason, messageMetadata=metadata) + DONE_FRAME

    def failure(self, error: ServerError) -> bytes:
        # `useChat` stops reading at the error, so that comes last.
        frames = b"".join(map(self._reject, self.client_calls))
        data = failure_data(error)
        frames += _chunk("message-metadata", messageMetadata=self._metadata(data))
        return frames + _chunk("error", errorText=data["error"]["message"]) + DONE_FRAME

    def _metadata(self, outcome: JSONObject) -> JSONObject:
        usage = self.turn.usage and token_counts(self.turn.usage)
        return self.turn_data() | outcome | {"usage": usage}

    def _open_call(self, out: OutgoingPart, call: JSONObject) -> bytes:
        delta = {"toolCallId": self.call_ids[out], "inputTextDelta": HOLE}
        out.pattern = frame_pattern(None, {"type": "tool-input-delta"} | delta)
        return _chunk("tool-input-start", **call)

    def _trigger(self, out: OutgoingPart) -> bytes:
        try:
            tool_input = replace(out.part, arguments=out.text).input
        except ValueError:
            return self._reject(out, _BAD_INPUT)
        if _without_prototypes(tool_input) != tool_input:
            return self._reject(out, _BAD_INPUT)
        return _chunk("tool-input-available", **self._client_call(out), input=tool_input)

    def _reject(self, out: OutgoingPart, why: str = _NOT_RUNNABLE) -> bytes:
        text = out.text[:_MAX_REJECTED_INPUT_LENGTH]
        return _chunk("tool-input-error", **self._client_call(out), input=text, errorText=why)

    def _client_call(self, out: OutgoingPart) -> JSONObject:
        call = {"toolCallId": self.call_ids[out], "toolName": out.part.name}
        namespace = out.part.namespace
        return call | {"toolMetadata": {"namespace": namespace}} if namespace else call

    def _server_call(self, out: OutgoingPart, data: JSONObject) -> JSONObject:
        call = {"toolCallId": self.call_ids[out], "toolName": out.part.name or out.part.kind}
        return call | _RUN_BY_THE_SERVER | {"toolMetadata": data}


def _chunk(kind: str, /, **fields: object) -> bytes:
    return frame(None, {"type": kind, **fields})


def _prose_kind(out: OutgoingPart) -> str:
    return "reasoning" if out.kind is Reasoning else "text"


def _without_prototypes(value: Any) -> Any:
    """The SDK gives up the whole stream at a key that could replace an object's prototype."""
    if isinstance(value, list):
        return list(map(_without_prototypes, value))
    if not isinstance(value, dict):
        return value
    safe = dict(zip(value, map(_without_prototypes, value.values()), strict=True))
    safe.pop("__proto__", None)
    if isinstance(constructor := safe.get("constructor"), dict):
        constructor.pop("prototype", None)
    return safe
