"""The wire events that `turnwire.testing` does not write, to mix into the streams that it does."""

from typing import Any

Frame = tuple[str, Any]


def typed(name: str, /, **fields: Any) -> Frame:
    return name, {"type": name, **fields}


def _items(*items: dict[str, Any]) -> list[Frame]:
    """Each item as added, as done, and in a final output."""
    frames = []
    for item in items:
        frames.append(typed("response.output_item.added", item=item, output_index=1))
        frames.append(typed("response.output_item.done", item=item))
        frames.append(typed("response.completed", response={"output": [item, items[0]]}))
    return frames


def _block(**block: Any) -> Frame:
    return typed("content_block_start", index=1, content_block=block)


def _block_delta(**delta: Any) -> Frame:
    return typed("content_block_delta", index=1, delta=delta)


def _chunk(choice: dict[str, Any] | None = None, **delta: Any) -> Frame:
    return "message", {"id": "c", "choices": [{"index": 0, "delta": delta} | (choice or {})]}


def _parts(*parts: dict[str, Any], **candidate: Any) -> Frame:
    return "message", {"candidates": [{"content": {"parts": list(parts)}} | candidate]}


def _streamed_call(*paths: str, **value: Any) -> Frame:
    pieces = [{"functionCall": {"name": "f", "willContinue": True}}]
    for path in paths:
        call = {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}
        pieces.append({"functionCall": call})
    return _parts(*pieces)


_TOOL = {"tool_use_id": "t", "name": "send", "server": "mail", "input": {"to": "x"}}
_STEP = {"key": "k", "timestamp": "2026-01-01T00:00:00Z", "duration": 3, "tool_calls": [_TOOL]}
_DETAILS = {"schema_version": 1, "retryable": False, "retry_action": "check_status"}
_TEXT = {"type": "output_text", "text": "word", "annotations": [{"url": "u"}]}
_PLACE = {"item_id": "i", "output_index": 1}

_RESPONSES = [
    *_items(
        {"type": "message", "id": "i", "phase": "commentary", "content": [_TEXT, _TEXT]},
        {"type": "message", "content": [{"type": "refusal", "refusal": "no"}]},
        {"type": "reasoning", "id": "i", "summary": [{"text": "hm"}], "encrypted_content": "e"},
        {"type": "function_call", "id": "i", "call_id": "call_1", "name": "f", "arguments": ""},
        {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "select"},
        {"type": "mcp_call", "id": "i", "name": "m", "arguments": "{}", "status": "in_progress"},
        {"type": "web_search_call", "id": "i", "action": {"query": "q"}},
        {"type": "tool_search_call", "id": "i", "execution": "server", "arguments": {}},
        {"type": "shell_call", "id": "i", "call_id": "s"},
        {"type": "shell_call_output", "call_id": "s"},
        {"type": "mcp_approval_request", "id": "i", "name": "m", "arguments": "{}"},
        {"type": "handover", "from_specialist": "a", "to_specialist": "b", "reason": "r"},
        {"type": "oauth_required", "plugin_id": "p", "required_scopes": ["s"], "auth_url": "u"},
    ),
    typed("response.output_text.delta", delta="w"),
    typed("response.output_text.delta", delta="w", content_index=1, **_PLACE),
    typed("response.function_call_arguments.delta", delta='{"a":', **_PLACE),
    typed("response.function_call_arguments.done", arguments="{}", name="f", call_id="call_1"),
    typed("response.reasoning_summary_text.delta", delta="h"),
    typed("response.mcp_call.in_progress", **_PLACE),
    typed("response.mcp_call.failed", error="404", **_PLACE),
    typed("response.web_search_call.searching", call_id="i", query="q"),
    typed("response.web_search_call.completed", call_id="i", results_count=2),
    typed("response.completed", response={"output_text": "other", "status": "requires_action"}),
]

VOCABULARY: dict[str, list[Frame]] = {
    "NiuCore": [
        ("ping", {"ts": 1.5}),
        ("message.delta", {"text": "anew", "replace": True}),
        ("message.step", {"steps": [_STEP]}),
        (
            "message.action_required",
            {"kind": "tool_approval", "action_id": "a", "payload": {"tools": [_TOOL]}},
        ),
        ("message.action_required", {"kind": "auth_required", "action_id": "b", "payload": {}}),
        ("message.cancelled", {"content": "w", "steps": [_STEP], "sources": [{"score": 0.5}]}),
        ("message.error", {"code": "upstream_error", "retryable": False, "details": _DETAILS}),
    ],
    "Nodexa": [
        *_RESPONSES,
        *[typed("response.status", code="regenerating")] * 6,
        typed("response.status", code="tool_calling", metadata={"tools": ["m"], "callId": "x"}),
        typed("response.status", code="iteration_limit"),
    ],
    "OpenAIResponses": [
        *_RESPONSES,
        typed("response.output_text.annotation.added", annotation={"url": "u"}, **_PLACE),
        typed("response.output_text.done", text="word", **_PLACE),
        typed("response.content_part.done", part=_TEXT, **_PLACE),
        typed("response.refusal.delta", delta="n", **_PLACE),
        typed("response.refusal.done", refusal="no", **_PLACE),
        typed("response.custom_tool_call_input.delta", delta="sel", **_PLACE),
        typed("response.mcp_call_arguments.done", arguments="[]", **_PLACE),
        typed("response.code_interpreter_call_code.delta", delta="x", **_PLACE),
        typed("response.incomplete", response={"incomplete_details": {"reason": "max"}}),
    ],
    "OpenAIChat": [
        _chunk(refusal="no"),
        _chunk(reasoning="hm", reasoning_content="hm"),
        _chunk(reasoning_details=[{"type": "reasoning.text", "text": "hm", "index": 0}]),
        _chunk(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]),
        _chunk(content=[{"type": "text", "text": "w"}, {"type": "image"}]),
        _chunk(content="w", channel="final", annotations=[{"url": "u"}], audio={"data": "AA"}),
        _chunk(function_call={"name": "f", "arguments": "{}"}),
        _chunk(
            tool_calls=[{"index": 0, "id": "call_1", "function": {"name": "f", "arguments": "}"}}]
        ),
        _chunk(
            tool_calls=[{"id": "z", "custom": {"name": "sql", "input": "s"}, "extra": {"k": 1}}]
        ),
        _chunk({"logprobs": {"content": [{"token": "w"}]}}, content="w"),
        _chunk({"index": 1}, content="other"),
        _chunk({"finish_reason": "length"}),
        ("message", {"choices": [], "x_groq": {"usage": {"prompt_tokens": 1}}}),
    ],
    "Anthropic": [
        _block(type="text", text="w", citations=[{"url": "u"}]),
        _block(type="redacted_thinking", data="d"),
        _block(type="tool_use", id="t", name="f", input={"a": 1}),
        _block(type="server_tool_use", id="s", name="web_search", input={"query": "q"}),
        _block(type="web_search_tool_result", tool_use_id="s", content=[{"url": "u"}]),
        _block(type="compaction", content=None),
        _block(type="fallback", to={"model": "other"}),
        _block_delta(type="text_delta", text="w"),
        _block_delta(type="input_json_delta", partial_json="{"),
        _block_delta(type="citations_delta", citation={"url": "u"}),
        _block_delta(type="compaction_delta", content="c"),
        typed("content_block_stop", index=1),
        typed("content_block_stop", index=0, incomplete=True),
        typed("message_delta", delta={"stop_reason": "max_tokens"}, usage={"output_tokens": 2}),
    ],
    "Gemini": [
        _parts({"text": "w", "thoughtSignature": "s"}),
        _parts({"text": "", "thought": True, "thoughtSignature": "s"}),
        _parts({"executableCode": {"code": "1"}}, {"toolCall": {"id": "s", "args": {"k": 1}}}),
        _parts({"codeExecutionResult": {"outcome": "NO"}}, {"toolResponse": {"id": "s"}}),
        _parts({"inlineData": {"data": "AA"}, "thoughtSignature": "s"}),
        _streamed_call("$.a[0].b", "$.a[1]", "$['c']", stringValue="w"),
        _streamed_call("$.a[1]", "$.b", "$.a[0]", numberValue=1),
        _parts({"functionCall": {"partialArgs": [{"jsonPath": "$.c", "stringValue": "w"}]}}),
        _parts({"functionCall": {"id": "late"}, "thoughtSignature": "s"}),
        _parts({"text": "w"}, citationMetadata={"citations": [{"startIndex": 1}]}),
        _parts(groundingMetadata={"groundingSupports": [{"segment": {"endIndex": 1}}]}),
        _parts({"text": "w"}, finishReason="STOP", safetyRatings=[{"category": "c"}]),
        _parts({"text": "other"}, index=1),
        _parts(finishReason="MAX_TOKENS"),
        ("message", {"promptFeedback": {"blockReason": "OTHER"}}),
        ("message", {"usageMetadata": {"promptTokenCount": 0, "thoughtsTokenCount": 2}}),
        ("message", {"candidates": [{}], "responseId": "retry"}),
        ("message", "[DONE]"),
    ],
}
