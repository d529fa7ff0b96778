"""The keys and types that the references of NiuCore and Nodexa give each event.

A shape is a type, a set of allowed values, a list with the shape of its members, a dict of shapes,
or a tuple of shapes of which one must fit. A key that ends in `?` may be absent.
"""

from tests.writer.scripts import frames

NULL = type(None)
NUMBER = (int, float)

_TOOL = {"tool_use_id": str, "name": str, "server": str, "input": dict}
_MESSAGE = {
    "id": int,
    "chat_id": str,
    "role": {"assistant"},
    "content": str,
    "usage": dict.fromkeys(["prompt_tokens", "completion_tokens", "total_tokens"], int)
    | {"reasoning_tokens": int, "provider": str, "model": str},
    "steps": [dict],  # The reference lets the shape of a step grow.
    "sources": [{"workspace_id": int, "file_id": int, "score": NUMBER}],
    "anonymization": object,
    "metadata": object,
}
_DETAIL_WORDS = """service service_code dependency operation failure_kind operation_outcome
    retry_action request_id"""
_ERROR_CODES = """turn_timeout upstream_error persistence_failed outcome_unknown
    idempotency_outcome_unknown cannot_express"""
NIUCORE = {
    "message.start": {"chat_id": str, "message_id": int, "request_id": str},
    "message.delta": {"text": str, "replace": bool},
    "message.step": {"steps": [dict]},
    "message.action_required": (
        {"kind": {"tool_approval"}, "action_id": str, "payload": {"tools": [_TOOL]}},
        {"kind": {"plan_approval", "elicitation"}, "action_id": str, "payload": dict},
        {"kind": {"auth_required"}, "action_id": str, "payload": dict, "resolution": str},
    ),
    "ping": {"ts": float},
    "message.completed": _MESSAGE,
    "message.cancelled": _MESSAGE,
    "message.error": {
        "code": set(_ERROR_CODES.split()),
        "message": str,
        "retryable": bool,
        "details?": dict.fromkeys(_DETAIL_WORDS.split(), str)
        | {"schema_version": int, "retryable": bool},
    },
}

_ITEM = (
    {
        "type": {"message"},
        "role": {"assistant"},
        "content": [{"type": {"output_text"}, "text": str}],
        "status?": {"incomplete"},
    },
    {"type": {"function_call"}, "id": str, "name": str, "call_id": str, "arguments": str},
    {
        "type": {"mcp_call"},
        "id": str,
        "status": {"in_progress", "completed", "failed"},
        "server_label": str,
        "specialist_id?": str,
        "specialist_name?": str,
        "name": str,
        "arguments": str,
        "output": NULL,
        "error": (str, NULL),
    },
    {"type": {"handover"}, "from_specialist": str, "to_specialist": str, "reason": str},
    {
        "type": {"oauth_required"},
        "plugin_id": str,
        "plugin_name": str,
        "provider_id": str,
        "required_scopes": [str],
        "auth_url": str,
    },
)
_MCP_PLACE = {"item_id": str, "output_index": int}
_NODEXA_FIELDS = {
    "created": {"response": {"id": str, "status": {"in_progress"}}},
    "status": {"code": str, "message": str, "metadata?": dict},
    "output_text.delta": {"delta": str},
    "reasoning_summary_text.delta": {"delta": str},
    "function_call_arguments.delta": {"delta": str},
    "function_call_arguments.done": {"name": str, "call_id": str, "arguments": str},
    "output_item.added": {"item": _ITEM, "output_index?": int},
    "output_item.done": {"item": _ITEM, "output_index?": int},
    "mcp_call.in_progress": _MCP_PLACE,
    "mcp_call.completed": _MCP_PLACE,
    "mcp_call.failed": _MCP_PLACE | {"error": str},
    "web_search_call.in_progress": {"call_id": str},
    "web_search_call.searching": {"call_id": str, "query": str},
    "web_search_call.completed": {"call_id": str, "results_count": int},
    "completed": {
        "response": {
            "id": str,
            "object": {"response"},
            "status": {"completed", "requires_action"},
            "model": str,
            "output_text": str,
            "output": [_ITEM],
            "usage": {
                "input_tokens": int,
                "input_tokens_details?": {"cached_tokens": int},
                "output_tokens": int,
                "output_tokens_details?": {"reasoning_tokens": int},
                "total_tokens": int,
            },
            "created_at": int,
        }
    },
    "error": {"error": {"type": str, "code": str, "message": str}},
}
NODEXA = {
    f"response.{name}": {"type": {f"response.{name}"}} | fields
    for name, fields in _NODEXA_FIELDS.items()
} | {"message": {"[DONE]"}}
SHAPES = {"niucore": NIUCORE, "nodexa": NODEXA}
# The reference has reasoning only as deltas. A body has it as the item of OpenAI's Responses.
_REASONING_ITEM = {"type": {"reasoning"}, "summary": [{"type": {"summary_text"}, "text": str}]}
_BODIES = {
    "niucore": (_MESSAGE, NIUCORE["message.error"]),
    "nodexa": (
        _NODEXA_FIELDS["completed"]["response"] | {"output": [(*_ITEM, _REASONING_ITEM)]},
        _NODEXA_FIELDS["error"],
    ),
}


def fits(value, shape):
    match shape:
        case tuple():
            return any(fits(value, each) for each in shape)
        case set():
            return isinstance(value, str) and value in shape
        case list():
            return type(value) is list and all(fits(each, shape[0]) for each in value)
        case dict():
            return type(value) is dict and _has_members(value, shape)
    return shape is object or type(value) is shape


def _has_members(value, shape):
    members = {key.removesuffix("?"): each for key, each in shape.items()}
    needed = {key for key in shape if not key.endswith("?")}
    if not needed <= value.keys() <= members.keys():
        return False
    return all(fits(each, members[key]) for key, each in value.items())


def misfits(target, wire):
    """A sentence for each frame that the reference of the dialect named `target` does not allow."""
    shapes = SHAPES[target]
    return [
        f"{name}: {data}" for name, data in frames(wire) if not fits(data, shapes.get(name, ()))
    ]


def body_misfits(target, status, body):
    """The same for a response that does not stream: it has the shape of the stream's ending."""
    answer, error = _BODIES[target]
    return [] if fits(body, answer if status == 200 else error) else [f"{status}: {body}"]
