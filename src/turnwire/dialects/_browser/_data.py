"""A turn's values as a page gets them: plain JSON, with keys in JavaScript's style.

Each function names the fields that it passes on, so one that is added later stays on the server.
"""

from collections.abc import Iterator
from typing import Any

from ... import (
    Action,
    Handover,
    OAuthRequired,
    OpaquePart,
    ServerError,
    ServerToolCall,
    Source,
    StatusChanged,
    Step,
    ToolApproval,
    ToolUse,
    TurnEnded,
    Usage,
)
from ...seam import JSONObject, load_json_or
from ...seam.writing import present

CALL_FAILED = "The call failed."
_LARGEST_SAFE_INTEGER = 2**53 - 1  # JavaScript's.


def status_data(event: StatusChanged) -> JSONObject:
    about_a_call = "tools tool_name call_id arguments specialist_id specialist_name outcome error"
    return _fields(event, f"code message metadata {about_a_call}")


def step_data(step: Step) -> JSONObject:
    data = _fields(step, "key label label_code status duration")
    data |= present(timestamp=step.timestamp and step.timestamp.isoformat())
    return data | {"toolCalls": list(map(_tool_data, step.tool_calls))}


def action_data(action: Action) -> JSONObject:
    about_oauth = "plugin_id plugin_name provider_id required_scopes auth_url"
    data = _fields(action, f"id kind endpoint payload resolution {about_oauth}")
    if isinstance(action, ToolApproval):
        data["tools"] = list(map(_tool_data, action.tools))
    if isinstance(action, ToolApproval | OAuthRequired) and action.payload == action.raw:
        data.pop("payload", None)  # It is the API's own item, and the other fields say the same.
    return {"type": type(action).__name__} | data


def server_call_data(call: ServerToolCall) -> JSONObject:
    who_ran_it = "server_label specialist_id specialist_name"
    data = _fields(call, f"kind name status error query results_count {who_ran_it}")
    if _is_tool_output(call.error):
        data["error"] = CALL_FAILED
    return data


def handover_data(handover: Handover) -> JSONObject:
    return _fields(handover, "from_specialist to_specialist reason")


def opaque_data(part: OpaquePart) -> JSONObject:
    """Its content is all in `raw`. The page learns only that there is something it cannot show."""
    return {"type": part.type}


def source_data(source: Source) -> JSONObject:
    return _fields(source, "workspace_id file_id score")


def cited_page(citation: Any) -> JSONObject | None:
    """The `url` and any `title` of a citation, if it points to the web.

    A page makes a link of it, so another scheme, such as `javascript:`, could run code there.
    """
    for url, title in _possible_links(citation):
        if isinstance(url, str) and url[:8].lower().startswith(("http://", "https://")):
            return present(url=url, title=title if isinstance(title, str) else None)
    return None


def token_counts(usage: Usage) -> dict[str, int]:
    """Under the names that both protocols use. AG-UI rejects a count that is out of range."""
    counts = {
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "totalTokens": usage.total_tokens,
        "reasoningTokens": usage.reasoning_tokens,
        "cachedInputTokens": usage.cached_tokens,
        "cacheWriteInputTokens": usage.cache_write_tokens,
    }
    return {
        name: count
        for name, count in counts.items()
        if count is not None and 0 <= count <= _LARGEST_SAFE_INTEGER
    }


def ending_data(event: TurnEnded) -> JSONObject:
    return _fields(event, "status finish_reason incomplete_reason")


def failure_data(error: ServerError) -> JSONObject:
    # In JavaScript an empty message is false, so a page could take it for no error.
    words = present(message=error.message or "The turn failed.", type=error.type)
    return {"status": "failed", "error": words | _fields(error, "code retryable advice")}


def _is_tool_output(error: str | None) -> bool:
    """An MCP tool that fails still returns `content`, and an API may give that as the error."""
    value = load_json_or(error or "", None)
    return isinstance(value, dict) and "content" in value


def _tool_data(tool: ToolUse) -> JSONObject:
    return _fields(tool, "id name server input")


def _possible_links(citation: Any) -> Iterator[tuple[Any, Any]]:
    """A citation is a bare URL, an object with one, or an object that wraps one under its type."""
    yield citation, None
    if isinstance(citation, dict):
        for each in (citation, citation.get(str(citation.get("type")))):
            if isinstance(each, dict):
                yield each.get("url") or each.get("uri"), each.get("title")


def _fields(value: object, names: str) -> JSONObject:
    """Those of the named fields that `value` has, and that are set."""
    members = {_camel_case(name): getattr(value, name, None) for name in names.split()}
    return {name: member for name, member in members.items() if member is not None}


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
