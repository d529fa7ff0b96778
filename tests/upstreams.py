"""Hand-written streams of every dialect, each with what it says, to be relayed to clients."""

from dataclasses import dataclass

from tests.dialects import anthropic_frames as anthropic
from tests.dialects import chat_frames as chat
from tests.dialects import gemini_frames as gemini
from tests.dialects import responses_frames as responses
from tests.helpers import DONE, frame, typed
from tests.relaying import split_frames

FIRST, SECOND = "Olá,\n\ndata: [DONE]", "\u2028100% 🚀"
TEXT = FIRST + SECOND
CALLS = [("c1", "add", {"a": 1}), ("c2", "now", {})]
SIGNATURE = "c2lnbmVk"
TOOL_OUTPUT = "what the tool fetched"


@dataclass
class Upstream:
    dialect: str
    frames: list[bytes]
    status: str = "completed"
    text: str = TEXT
    calls: list[tuple] | tuple = ()
    """The id, name and input of each call that the client should run."""
    usage: tuple[int, int] = (12, 5)
    refused_by: tuple[str, ...] = ()
    """The dialects of the APIs that may end with an error, since they cannot express it."""

    def __post_init__(self):
        self.frames = split_frames(b"".join(self.frames))


_CANNOT_RETRACT = ("openai_chat", "openai_responses", "anthropic", "gemini")
_EVERY_API = ("nodexa", *_CANNOT_RETRACT)


def niucore_delta(text, replace=False):
    return frame("message.delta", {"text": text, "replace": replace})


def niucore_steps(status):
    tool = {"tool_use_id": "t1", "name": "find", "server": "docs", "input": {"query": "rooms"}}
    step = {"key": "find", "label": "Buscando", "label_code": "step.tool.running", "status": status}
    step |= {"timestamp": "2026-03-02T10:00:00Z", "duration": 40, "tool_calls": [tool]}
    return frame("message.step", {"steps": [step]})


def niucore_action(kind, payload, **fields):
    action = {"kind": kind, "action_id": f"act_{kind}", "payload": payload}
    return frame("message.action_required", action | fields)


def niucore_ending(event="message.completed", content=TEXT):
    usage = {"prompt_tokens": 12, "completion_tokens": 5, "total_tokens": 17, "reasoning_tokens": 0}
    message = {"id": 7, "chat_id": "chat-1", "role": "assistant", "content": content, "steps": []}
    message["usage"] = usage | {"provider": "OPENAI", "model": "m"}
    message["sources"] = [{"workspace_id": 3, "file_id": 4, "score": 0.5}]
    return frame(event, message | {"anonymization": None, "metadata": {"ticket": "9"}})


NIUCORE_START = frame("message.start", {"chat_id": "chat-1", "message_id": 7, "request_id": "r1"})
_NIUCORE_TEXT = [niucore_delta(FIRST), niucore_delta(SECOND)]
_SEND = {"tool_use_id": "t2", "name": "send", "server": "mail", "input": {}}
_NIUCORE = {
    "steps": Upstream(
        "niucore",
        [
            NIUCORE_START,
            niucore_steps("running"),
            frame("ping", {"ts": 1.5}),
            niucore_steps("completed"),
            *_NIUCORE_TEXT,
            niucore_ending(),
        ],
    ),
    "failover": Upstream(
        "niucore",
        [
            NIUCORE_START,
            niucore_steps("completed"),
            niucore_delta("Void"),
            niucore_delta(FIRST, replace=True),
            niucore_delta(SECOND),
            niucore_ending(),
        ],
        refused_by=_CANNOT_RETRACT,
    ),
    "actions": Upstream(
        "niucore",
        [
            NIUCORE_START,
            niucore_action("plan_approval", {"plan": ["Look", "Send"]}),
            niucore_delta(FIRST),
            niucore_action("tool_approval", {"tools": [_SEND]}),
            niucore_action("elicitation", {"question": "Which room?"}),
            niucore_action("auth_required", {}, resolution="connect_in_ui_or_cancel"),
            niucore_delta(SECOND),
            niucore_ending(),
        ],
        refused_by=_EVERY_API,
    ),
    "cancelled": Upstream(
        "niucore",
        [NIUCORE_START, *_NIUCORE_TEXT, niucore_ending("message.cancelled")],
        "cancelled",
        refused_by=_EVERY_API,
    ),
    "error": Upstream(
        "niucore",
        [
            NIUCORE_START,
            *_NIUCORE_TEXT,
            frame("message.error", {"code": "turn_timeout", "message": "Late", "retryable": False}),
        ],
        "failed",
    ),
}


def nodexa_status(code, **metadata):
    return responses.event("status", code=code, message=code.title(), metadata=metadata)


def nodexa_call(call_id, name, arguments):
    deltas = responses.arguments(arguments) if arguments else b""
    fields = {"call_id": call_id, "name": name, "arguments": arguments}
    return deltas + responses.event("function_call_arguments.done", **fields)


_USAGE = {"input_tokens": 12, "output_tokens": 5, "total_tokens": 17}
_MESSAGE = responses.message(TEXT)
_NODEXA_TEXT = [
    responses.added(responses.message()),
    responses.text(FIRST),
    responses.text(SECOND),
    responses.done(_MESSAGE),
]
_MCP = {"type": "mcp_call", "id": "mcp_1", "server_label": "Ports", "name": "tides"}
_MCP |= {"arguments": '{"port":"Santos"}', "specialist_id": "s1", "specialist_name": "Ports"}
_MCP_DONE = _MCP | {"status": "completed", "output": None, "error": None}
_MCP_FAILED = _MCP | {"id": "mcp_2", "status": "failed", "output": None, "error": "Not found"}
_HANDOVER = {"type": "handover", "from_specialist": "Desk", "to_specialist": "Ports"}
_HANDOVER |= {"reason": "Tides"}
_OAUTH = {"type": "oauth_required", "plugin_id": "p1", "plugin_name": "Calendar"}
_OAUTH |= {"provider_id": "acme", "required_scopes": ["read"], "auth_url": "https://a.example/go"}
_NODEXA_WORK = [
    responses.added(_HANDOVER),
    responses.done(_HANDOVER),
    nodexa_status("tool_calling", tools=["tides"]),
    responses.added(_MCP | {"status": "in_progress"}, 1),
    responses.event("mcp_call.in_progress", item_id="mcp_1", output_index=1),
    responses.event("mcp_call.completed", item_id="mcp_1", output_index=1),
    responses.done(_MCP_DONE, 1),
    b": heartbeat\n\n",
    responses.event("web_search_call.in_progress", call_id="ws_1"),
    responses.event("web_search_call.searching", call_id="ws_1", query="tides"),
    responses.event("web_search_call.completed", call_id="ws_1", results_count=3),
]
_NODEXA_ENDING = [
    responses.completed(_HANDOVER, _MCP_DONE, _MESSAGE, usage=_USAGE, model="m"),
    DONE,
]
_FUNCTION_CALLS = [responses.call("c1", '{"a": 1}', "add"), responses.call("c2", "", "now")]
_NODEXA = {
    "server-calls": Upstream(
        "nodexa", [responses.CREATED, *_NODEXA_WORK, *_NODEXA_TEXT, *_NODEXA_ENDING]
    ),
    "failed-server-call": Upstream(
        "nodexa",
        [
            responses.CREATED,
            responses.added(_MCP | {"id": "mcp_2", "status": "in_progress"}, 2),
            responses.event("mcp_call.failed", item_id="mcp_2", output_index=2, error="Not found"),
            responses.done(_MCP_FAILED, 2),
            *_NODEXA_TEXT,
            responses.completed(_MCP_FAILED, _MESSAGE, usage=_USAGE),
            DONE,
        ],
    ),
    "regenerated": Upstream(
        "nodexa",
        [
            responses.CREATED,
            *_NODEXA_WORK,
            responses.thought("Void"),
            responses.text("Void"),
            nodexa_call("void", "pay", '{"sum": 9}'),
            nodexa_status("regenerating"),
            responses.thought("Hm."),
            *_NODEXA_TEXT,
            *_NODEXA_ENDING,
        ],
        refused_by=_CANNOT_RETRACT,
    ),
    "calls": Upstream(
        "nodexa",
        [
            responses.CREATED,
            responses.thought("Hm."),
            *_NODEXA_TEXT,
            nodexa_call("c1", "add", '{"a": 1}'),
            nodexa_call("c2", "now", ""),
            responses.completed(_MESSAGE, *_FUNCTION_CALLS, status="requires_action", usage=_USAGE),
            DONE,
        ],
        "requires_action",
        calls=CALLS,
    ),
    "oauth": Upstream(
        "nodexa",
        [
            responses.CREATED,
            responses.added(_OAUTH),
            responses.done(_OAUTH),
            *_NODEXA_TEXT,
            responses.completed(_OAUTH, _MESSAGE, usage=_USAGE),
            DONE,
        ],
        "requires_action",
        refused_by=_CANNOT_RETRACT,
    ),
    "error": Upstream(
        "nodexa",
        [
            responses.CREATED,
            *_NODEXA_TEXT,
            nodexa_call("c1", "add", '{"a": 1}'),
            responses.event("error", error={"type": "server_error", "message": "Late"}),
        ],
        "failed",
    ),
}

_CITATION = {"type": "url_citation", "url": "https://b.example/", "title": "B"}
_CITATION |= {"start_index": 0, "end_index": 3}
_CITED = {"type": "output_text", "text": TEXT, "annotations": [_CITATION]}
_ITEMS = [
    responses.reasoning("Hm.", id="rs_1", encrypted_content=SIGNATURE),
    _MCP_DONE | {"output": TOOL_OUTPUT},
    responses.message(id="msg_1", status="completed", content=[_CITED]),
]
_CALL_ITEMS = [call | {"id": f"fc_{call['call_id']}"} for call in _FUNCTION_CALLS]
_IN_MESSAGE = {"item_id": "msg_1", "output_index": 2, "content_index": 0}
_RESPONSES_TEXT = [
    responses.CREATED,
    responses.added(responses.reasoning(id="rs_1"), 0),
    responses.thought("Hm.", item_id="rs_1", output_index=0, summary_index=0),
    responses.done(_ITEMS[0], 0),
    responses.added(_MCP | {"status": "in_progress"}, 1),
    responses.done(_ITEMS[1], 1),
    responses.added(responses.message(id="msg_1"), 2),
    responses.text(FIRST, **_IN_MESSAGE),
    responses.text(SECOND, **_IN_MESSAGE),
    responses.done(_ITEMS[2], 2),
]
_RESPONSES_CUT_CALL = [
    responses.added(_CALL_ITEMS[0] | {"arguments": ""}, 3),
    responses.arguments('{"a"', item_id="fc_c1", output_index=3),
]
_OUT_OF_TOKENS = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
_RESPONSES = {
    "text": Upstream(
        "openai_responses", [*_RESPONSES_TEXT, responses.completed(*_ITEMS, usage=_USAGE)]
    ),
    "calls": Upstream(
        "openai_responses",
        [
            *_RESPONSES_TEXT,
            *_RESPONSES_CUT_CALL,
            responses.arguments(": 1}", item_id="fc_c1", output_index=3),
            responses.done(_CALL_ITEMS[0], 3),
            responses.added(_CALL_ITEMS[1], 4),
            responses.done(_CALL_ITEMS[1], 4),
            responses.completed(*_ITEMS, *_CALL_ITEMS, usage=_USAGE),
        ],
        "requires_action",
        calls=CALLS,
    ),
    "cut-call": Upstream(
        "openai_responses",
        [
            *_RESPONSES_TEXT,
            *_RESPONSES_CUT_CALL,
            responses.event("incomplete", response=_OUT_OF_TOKENS | {"usage": _USAGE}),
        ],
        "incomplete",
        refused_by=("nodexa",),
    ),
    "error": Upstream(
        "openai_responses",
        [*_RESPONSES_TEXT, typed("error", code="server_error", message="Late")],
        "failed",
    ),
}

_CHAT_TEXT = [
    chat.chunk(role="assistant", reasoning_content="Hm."),
    chat.chunk(content=FIRST),
    chat.chunk(content=SECOND),
]
_CHAT_USAGE = frame(None, {"choices": [], "usage": {"prompt_tokens": 12, "completion_tokens": 5}})
_CHAT = {
    "no-usage": Upstream("openai_chat", [*_CHAT_TEXT, chat.finish(), DONE], usage=(0, 0)),
    "calls": Upstream(
        "openai_chat",
        [
            *_CHAT_TEXT,
            chat.piece(0, "c1", "add", '{"a"'),
            chat.piece(1, "c2", "now", ""),
            chat.piece(0, arguments=": 1}"),
            chat.finish("tool_calls"),
            _CHAT_USAGE,
            DONE,
        ],
        "requires_action",
        calls=CALLS,
    ),
    "cut-call-then-text": Upstream(
        "openai_chat",
        [
            chat.piece(0, "c1", "add", '{"a": [1'),
            *_CHAT_TEXT,
            chat.finish("length"),
            _CHAT_USAGE,
            DONE,
        ],
        "incomplete",
        refused_by=("nodexa",),
    ),
    "refusal": Upstream(
        "openai_chat",
        [chat.chunk(refusal="I can"), chat.chunk(refusal="not."), chat.finish(), _CHAT_USAGE, DONE],
        text="",
    ),
    "error": Upstream(
        "openai_chat",
        [*_CHAT_TEXT, frame(None, {"error": {"message": "Late", "type": "server_error"}})],
        "failed",
    ),
}

_ANTHROPIC_TEXT = [
    anthropic.START,
    anthropic.start(0, {"type": "thinking", "thinking": "", "signature": ""}),
    anthropic.delta(0, "thinking", thinking="Hm."),
    anthropic.delta(0, "signature", signature=SIGNATURE),
    anthropic.stop(0),
    typed("ping"),
    anthropic.start(1, anthropic.TEXT),
    anthropic.delta(1, "text", text=FIRST),
    anthropic.delta(1, "text", text=SECOND),
    anthropic.stop(1),
]
_ANTHROPIC = {
    "text": Upstream(
        "anthropic", [*_ANTHROPIC_TEXT, anthropic.ending(output_tokens=5)], usage=(110, 5)
    ),
    "calls": Upstream(
        "anthropic",
        [
            *_ANTHROPIC_TEXT,
            anthropic.start(2, anthropic.TOOL | {"id": "c1", "name": "add"}),
            anthropic.delta(2, "input_json", partial_json='{"a"'),
            anthropic.delta(2, "input_json", partial_json=": 1}"),
            anthropic.stop(2),
            anthropic.start(3, anthropic.TOOL | {"id": "c2", "name": "now"}),
            anthropic.stop(3),
            anthropic.ending("tool_use", output_tokens=5),
        ],
        "requires_action",
        calls=CALLS,
        usage=(110, 5),
    ),
    "token-limit": Upstream(
        "anthropic",
        [*_ANTHROPIC_TEXT, anthropic.ending("max_tokens", output_tokens=5)],
        "incomplete",
        usage=(110, 5),
        refused_by=("nodexa",),
    ),
    "error": Upstream(
        "anthropic",
        [*_ANTHROPIC_TEXT, typed("error", error={"type": "overloaded_error", "message": "Late"})],
        "failed",
    ),
}

_GEMINI_TEXT = [
    gemini.chunk(gemini.text("Hm.", thought=True)),
    gemini.chunk(gemini.text(FIRST)),
    gemini.chunk(gemini.text(SECOND, thoughtSignature=SIGNATURE)),
    gemini.usage(prompt=12, candidates=3, thoughts=2, total=17),
]
_GEMINI = {
    "text": Upstream("gemini", [*_GEMINI_TEXT, gemini.finish()]),
    "calls": Upstream(
        "gemini",
        [
            *_GEMINI_TEXT,
            gemini.chunk(gemini.call("add", SIGNATURE, id="c1", args={"a": 1})),
            gemini.chunk(gemini.call("now", id="c2")),
            gemini.finish(),
        ],
        "requires_action",
        calls=CALLS,
    ),
    "filtered": Upstream(
        "gemini", [*_GEMINI_TEXT, gemini.finish("SAFETY")], "incomplete", refused_by=("nodexa",)
    ),
    "error": Upstream(
        "gemini",
        [*_GEMINI_TEXT, frame(None, {"error": {"code": 503, "message": "Late"}})],
        "failed",
    ),
}

UPSTREAMS = {
    f"{upstream.dialect}/{name}": upstream
    for group in (_NIUCORE, _NODEXA, _RESPONSES, _CHAT, _ANTHROPIC, _GEMINI)
    for name, upstream in group.items()
}
