"""Each writer's frames, beside literal ones: a reader and a writer can share a mistake."""

from datetime import UTC, datetime

import pytest

import turnwire as tw
from tests.dialects import anthropic_frames as anthropic
from tests.helpers import DONE, frame, typed
from tests.writer.scripts import (
    END,
    END_WITH_CALLS,
    START,
    event_names,
    frames,
    read_back,
    relayed,
    whole,
    write,
)
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

USAGE = tw.UsageUpdated(tw.Usage(10, 4, 14, cached_tokens=3))
FUNCTION = {"name": "f", "arguments": "{}"}
TEXT_AND_CALL = [START, *whole(0, tw.Text, "Hi"), *whole(1, tw.ToolCall, "c", "f", "{}"), USAGE]


def assert_survives(dialect, *wire):
    """Within one dialect nothing is lost, whether the turn is relayed or stored first."""
    events, turn = testing.read(dialect, b"".join(wire), strict=True)
    for told in (events, turn.to_events()):
        back, writer = read_back(dialect, *told, turn=turn)
        assert back.to_dict() == turn.to_dict()
        assert [part for part in back.parts if isinstance(part, tw.OpaquePart)] == [
            part for part in turn.parts if isinstance(part, tw.OpaquePart)
        ]
        assert set(writer.omitted) <= {"unknown_events"}
    return back


def test_niucore_frames():
    tool = tw.ToolUse("u", "send", "mail", {"to": "a"})
    step = tw.Step("k", timestamp=datetime(2026, 9, 1, tzinfo=UTC), tool_calls=(tool,))
    wire, _ = write(
        NiuCore(),
        tw.TurnStarted("7", "m", "chat", "request"),
        tw.StepsUpdated((step,)),
        tw.ActionRequired(tw.ToolApproval(id="a", tools=(tool,))),
        tw.Heartbeat(1.5),
        *whole(0, tw.Text, "Hi"),
        *whole(1, tw.Text, " you"),
        tw.Retracted((1,), "Hi", "replaced"),
        tw.TurnEnded(tw.TurnStatus.CANCELLED, usage=tw.Usage(3, 1, 4)),
    )
    use = {"tool_use_id": "u", "name": "send", "server": "mail", "input": {"to": "a"}}
    steps = [{"key": "k", "timestamp": "2026-09-01T00:00:00Z", "tool_calls": [use]}]
    usage = {"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 4, "reasoning_tokens": 0}
    usage |= {"provider": "", "model": "m"}
    message = {"id": 7, "chat_id": "chat", "role": "assistant", "content": "Hi", "usage": usage}
    extras = {"steps": steps, "sources": [], "anonymization": None, "metadata": None}
    approval = {"kind": "tool_approval", "action_id": "a", "payload": {"tools": [use]}}
    assert frames(wire) == [
        ("message.start", {"chat_id": "chat", "message_id": 7, "request_id": "request"}),
        ("message.step", {"steps": steps}),
        ("message.action_required", approval),
        ("ping", {"ts": 1.5}),
        ("message.delta", {"text": "Hi", "replace": False}),
        ("message.delta", {"text": " you", "replace": False}),
        ("message.delta", {"text": "Hi", "replace": True}),
        ("message.cancelled", message | extras),
    ]


def test_niucore_keeps_its_own():
    extras = {"sources": [{"file_id": 9, "page": 2}], "anonymization": [1], "metadata": {"k": 1}}
    usage = {"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 4, "reasoning_tokens": 0}
    usage |= {"provider": "P", "model": "m"}
    start = frame("message.start", {"chat_id": "c", "message_id": 7, "request_id": "r"})
    back = assert_survives(
        NiuCore(),
        start,
        frame("message.step", {"steps": [{"key": "k", "novel": 1}]}),
        frame("message.action_required", {"kind": "plan_approval", "action_id": "a", "payload": 1}),
        frame("message.completed", {"role": "assistant", "content": "Hi", "usage": usage} | extras),
    )
    assert (back.sources[0].raw["page"], back.steps[0].raw["novel"]) == (2, 1)
    error = {"code": "c", "message": "No", "retryable": True}
    assert_survives(NiuCore(), start, frame("message.error", error))
    _, writer = write(OpenAIChat(), START, END, turn=back)
    assert writer.omitted == ["sources", "metadata", "anonymization"]


def test_nodexa_frames():
    mcp = tw.ServerToolCall("mcp", "mcp_1", "tides", "{}", "in_progress", specialist_name="Ana")
    failed = tw.ServerToolCall("mcp", "mcp_1", "tides", "{}", "failed", "404", output="secret")
    wire, _ = write(
        Nodexa(),
        START,
        tw.StatusChanged("tool_calling", "Calling", tools=("tides",)),
        tw.PartStarted(0, mcp),
        tw.PartEnded(0, mcp),  # As from Anthropic, where the result comes after the call's end.
        tw.PartUpdated(0, failed),
        *whole(1, tw.ServerToolCall, "web_search", "ws_1", query="q", results_count=5),
        *whole(2, tw.Handover, "A", "B", "why"),
        tw.ActionRequired(tw.OAuthRequired(id="p", auth_url="u")),
        *whole(3, tw.Reasoning, "Hm"),
        *whole(4, tw.Text, "Hi"),
        *whole(5, tw.ToolCall, "c", "f", "{}"),
        END_WITH_CALLS,
    )
    assert " ".join(event_names(wire)) == (
        "created status output_item.added mcp_call.in_progress mcp_call.failed output_item.done "
        "web_search_call.in_progress web_search_call.searching web_search_call.completed "
        "output_item.added output_item.done output_item.added reasoning_summary_text.delta "
        "output_item.added output_text.delta output_item.done "
        "function_call_arguments.delta function_call_arguments.done completed message"
    )
    payloads = {name.removeprefix("response."): payload for name, payload in frames(wire)}
    for name, fields in {
        "status": {"code": "tool_calling", "message": "Calling", "metadata": {"tools": ["tides"]}},
        "mcp_call.failed": {"item_id": "mcp_1", "output_index": 0, "error": "404"},
        "web_search_call.searching": {"call_id": "ws_1", "query": "q"},
        "web_search_call.completed": {"call_id": "ws_1", "results_count": 5},
        "output_text.delta": {"delta": "Hi"},
        "function_call_arguments.done": {"name": "f", "call_id": "c", "arguments": "{}"},
    }.items():
        assert payloads[name] == {"type": f"response.{name}"} | fields
    response = payloads["completed"]["response"]
    assert (response["status"], response["output_text"]) == ("requires_action", "Hi")
    types = [item["type"] for item in response["output"]]
    assert types == ["mcp_call", "handover", "oauth_required", "message", "function_call"]
    assert b"secret" not in wire and wire.endswith(DONE)
    assert tw.Writer(Nodexa()).write(tw.Heartbeat(comment="other")) == b": heartbeat\n\n"


def test_nodexa_regenerates_once_and_sends_what_stands_again():
    regenerating = tw.StatusChanged("regenerating", "Fallback")
    events = [START, *whole(0, tw.Reasoning, "Hm"), *whole(1, tw.Text, "a"), regenerating]
    wire, _ = write(Nodexa(), *events, tw.Retracted((1,), "", "regenerating"), END)
    statuses = [payload["message"] for name, payload in frames(wire) if name == "response.status"]
    turn = tw.parse(wire, Nodexa(), strict=True)
    assert (statuses, turn.reasoning, turn.text) == (["Fallback"], "Hm", "")
    turn, writer = read_back(Nodexa(), *events, END)
    assert (turn.reasoning, writer.omitted) == ("Hm", ["status"])


@pytest.mark.parametrize("reason", ["regenerating", "replaced"])
def test_nodexa_retracts_an_interim_item(reason):
    items = [{"type": "interim", "id": name} for name in "ab"]
    first, second = (whole(n, tw.OpaquePart, "interim", raw=item) for n, item in enumerate(items))
    status = [tw.StatusChanged(reason)] * (reason == "regenerating")
    events = [START, *first, *second, *status, tw.Retracted((0,), "", reason), END]
    turn, writer = read_back(Nodexa(), *events)
    assert ([part.raw for part in turn.parts], writer.omitted) == (items[1:], [])


def test_responses_frames():
    wire, _ = write(OpenAIResponses(), *TEXT_AND_CALL, END_WITH_CALLS)
    assert " ".join(event_names(wire)) == (
        "created in_progress output_item.added content_part.added output_text.delta "
        "output_text.done content_part.done output_item.done output_item.added "
        "function_call_arguments.delta function_call_arguments.done output_item.done completed"
    )
    payloads = [payload for _, payload in frames(wire)]
    assert [payload["sequence_number"] for payload in payloads] == list(range(13))
    response = payloads[-1]["response"]
    assert response["output"] == [payloads[7]["item"], payloads[11]["item"]]
    assert (response["status"], response["usage"]["input_tokens_details"]) == (
        "completed",
        {"cached_tokens": 3, "cache_write_tokens": 0},
    )


def test_responses_keeps_its_own():
    summary = [{"type": "summary_text", "text": text} for text in ("One", "Two")]
    content = [{"type": "output_text", "text": t, "annotations": [{"n": t}]} for t in ("a", "b")]
    items = [
        {"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "sealed"},
        {"type": "code_interpreter_call", "id": "ci", "status": "completed", "code": "1+1"},
        {"type": "function_call", "id": "fc", "call_id": "run", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "id": "out", "call_id": "run", "output": "2"},
        {"type": "compaction", "id": "cmp", "encrypted_content": "x"},
        {"type": "message", "id": "msg", "role": "assistant", "phase": "p", "content": content},
        {"type": "custom_tool_call", "id": "ct", "call_id": "c", "name": "sh", "input": "ls"},
        {"type": "mcp_approval_request", "id": "ask", "name": "f", "arguments": "{}"},
        {"type": "local_shell_call", "id": "ls", "call_id": "l", "status": "completed"},
    ]
    back = assert_survives(
        OpenAIResponses(),
        typed("response.created", response={"id": "resp_1", "created_at": 5}),
        *(typed("response.output_item.done", item=i, output_index=n) for n, i in enumerate(items)),
        typed("response.completed", response={"output": items, "metadata": {"k": "v"}}),
    )
    assert sorted(item["id"] for item in back.raw["output"]) == sorted(i["id"] for i in items)
    assert back.raw["output"][0] == items[0]


def test_another_apis_server_call_reaches_responses_with_its_late_result():
    call = tw.ServerToolCall("mcp", "m", "f", "{}", "in_progress", raw={"type": "mcp_tool_use"})
    answered = tw.ServerToolCall("mcp", "m", "f", "{}", "completed", output=[1], complete=True)
    events = [tw.PartStarted(0, call), tw.PartEnded(0, call), tw.PartUpdated(0, answered)]
    [found] = read_back(OpenAIResponses(), START, *events, END)[0].server_calls
    assert (found.status, found.arguments, found.output) == ("completed", "{}", "[1]")


def test_chat_frames():
    wire, _ = write(OpenAIChat(choice=1), *TEXT_AND_CALL, END_WITH_CALLS)
    envelope = {"id": "t1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    function = {"name": "f", "arguments": ""}
    deltas = [
        ({"role": "assistant", "content": "", "refusal": None}, None),
        ({"content": "Hi"}, None),
        ({"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]}, None),
        ({"tool_calls": [{"index": 0, "function": {"arguments": "{}"}}]}, None),
        ({}, "tool_calls"),
    ]
    choices = [{"index": 1, "delta": d, "logprobs": None, "finish_reason": r} for d, r in deltas]
    usage = {"prompt_tokens": 10, "completion_tokens": 4, "total_tokens": 14}
    usage["prompt_tokens_details"] = {"cached_tokens": 3}
    assert [payload for _, payload in frames(wire)] == [
        *(envelope | {"choices": [choice]} for choice in choices[:-1]),
        envelope | {"choices": choices[-1:], "usage": usage},
        "[DONE]",
    ]


@pytest.mark.parametrize(
    ("delta", "reason"),
    [
        ({"reasoning": "Hm", "reasoning_details": [{"text": "Hm", "signature": "s"}]}, "stop"),
        ({"reasoning_details": [{"type": "reasoning.encrypted", "data": "sealed"}]}, "stop"),
        ({"content": "Hi", "annotations": [{"type": "url_citation"}]}, "abort"),
        ({"content": [{"type": "image_url", "image_url": {"url": "u"}}]}, "stop"),
        ({"audio": {"id": "a", "data": "AAAA"}}, "insufficient_system_resource"),
        ({"executed_tools": [{"index": 0, "type": "search", "output": "x"}]}, "stop"),
        ({"tool_calls": [{"id": "c", "function": FUNCTION, "extra": {"k": 1}}]}, "tool_calls"),
    ],
)
def test_chat_keeps_its_own(delta, reason):
    choice = {"delta": {"role": "assistant"} | delta, "finish_reason": reason}
    wire = frame(None, {"id": "chatcmpl-1", "choices": [choice], "citations": ["link"]}) + DONE
    message = assert_survives(OpenAIChat(), wire).raw["choices"][0]["message"]
    original = testing.read(OpenAIChat(), wire)[1].raw["choices"][0]["message"]
    for key in delta.keys() - {"reasoning"}:  # That goes out as `reasoning_content`.
        assert message[key] == original[key]


def test_anthropic_frames():
    wire, _ = write(Anthropic(), *TEXT_AND_CALL, END_WITH_CALLS)
    message = {"id": "t1", "model": "m", "type": "message", "role": "assistant", "content": []}
    message |= {"stop_reason": None, "stop_sequence": None}
    message["usage"] = {"input_tokens": 0, "output_tokens": 0}
    call = {"type": "tool_use", "id": "c", "name": "f", "input": {}}
    arguments = {"type": "input_json_delta", "partial_json": "{}"}
    usage = {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 4}
    assert frames(wire) == frames(
        typed("message_start", message=message)
        + typed("content_block_start", index=0, content_block={"type": "text", "text": ""})
        + typed("content_block_delta", index=0, delta={"type": "text_delta", "text": "Hi"})
        + typed("content_block_stop", index=0)
        + typed("content_block_start", index=1, content_block=call)
        + typed("content_block_delta", index=1, delta=arguments)
        + typed("content_block_stop", index=1)
        + typed(
            "message_delta", delta={"stop_reason": "tool_use", "stop_sequence": None}, usage=usage
        )
        + typed("message_stop")
    )


def test_anthropic_blocks_never_overlap():
    events = [tw.PartStarted(0, tw.Reasoning("a")), tw.PartStarted(1, tw.Text("b"))]
    events += tw.ReasoningDelta(0, "c"), tw.TextDelta(1, "d")
    wire, _ = write(Anthropic(), START, *events)
    steps = [(name.rpartition("_")[2], payload["index"]) for name, payload in frames(wire)[1:]]
    assert steps == [(step, n) for n in range(4) for step in ("start", "delta", "stop")][:-1]


def test_anthropic_keeps_its_own():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}}
    blocks = [
        {"type": "thinking", "thinking": "Hm", "signature": "signed"},
        {"type": "redacted_thinking", "data": "sealed"},
        search,
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"url": "u"}]},
        {"type": "text", "text": "Hi", "citations": [{"url": "u"}]},
        {"type": "novel", "id": "n"},
        {"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1}, "caller": {"k": 1}},
    ]
    usage = {"input_tokens": 1, "output_tokens": 2}
    summary = {"type": "compaction_delta", "content": "So far"}
    back = assert_survives(
        Anthropic(),
        typed("message_start", message={"id": "msg_1", "role": "assistant", "content": blocks}),
        typed("content_block_start", index=7, content_block={"type": "compaction"}),
        typed("content_block_delta", index=7, delta=summary),
        typed("content_block_stop", index=7),
        typed("message_delta", delta={"stop_reason": "novel"}, usage=usage),
        typed("message_stop"),
    )
    assert back.raw["content"] == [*blocks, {"type": "compaction", "content": "So far"}]


@pytest.mark.parametrize(
    ("dialect", "item_type"),
    [(Nodexa(), "oauth_required"), (OpenAIResponses(), "mcp_approval_request")],
)
def test_an_opaque_item_never_becomes_an_action(dialect, item_type):
    item = whole(0, tw.OpaquePart, item_type, raw={"type": item_type, "id": "i"})
    turn, writer = read_back(dialect, START, *item, *whole(1, tw.Text, "Hi"), END)
    assert (turn.status, turn.actions, writer.omitted) == ("completed", [], ["opaque_parts"])


def test_nodexa_offers_no_call_after_one_that_was_cut():
    cut = tw.ToolCall("a", "f", '{"x":')
    events = [tw.PartStarted(0, cut), tw.PartEnded(0, cut), *whole(1, tw.ToolCall, "b", "g", "{}")]
    wire, _ = write(Nodexa(), START, *events, tw.TurnEnded(tw.TurnStatus.INCOMPLETE))
    assert event_names(wire) == ["created", "function_call_arguments.delta", "error"]


def test_nodexa_lists_each_item_as_it_last_stood():
    first, second = (tw.ActionRequired(tw.OAuthRequired(id=name)) for name in "pq")
    wire, writer = write(
        Nodexa(),
        START,
        *whole(0, tw.Handover, "A", "B"),
        first,
        tw.Retracted((0,), "", "replaced"),
        second,
        *whole(1, tw.Handover, "B", "C"),
        tw.PartUpdated(1, tw.Handover("B", "C", "late", complete=True)),
        END_WITH_CALLS,
    )
    output = frames(wire)[-2][1]["response"]["output"]
    assert [item.get("plugin_id") or item["reason"] for item in output] == ["p", "q", "late"]
    assert writer.omitted == ["retractions"]


def test_responses_never_offers_a_command_that_the_turn_did_not_ask_for():
    call = whole(0, tw.OpaquePart, "shell_call", raw={"type": "shell_call", "call_id": "c"})
    raw = {"type": "shell_call_output", "call_id": "c"}
    output = whole(1, tw.OpaquePart, "shell_call_output", raw=raw)
    assert read_back(OpenAIResponses(), START, *call, *output, END)[0].status == "completed"
    assert read_back(OpenAIResponses(), START, *call, END)[0].error.code == "cannot_express"


def test_responses_copes_with_an_item_that_lacks_its_type_or_loses_its_id():
    turn, writer = read_back(
        OpenAIResponses(),
        START,
        *whole(0, tw.OpaquePart, raw={"type": "", "id": "i"}),
        tw.PartStarted(1, tw.OpaquePart("novel", raw={"type": "novel", "id": "n"})),
        tw.PartEnded(1, tw.OpaquePart("novel", raw={"type": "novel", "k": 1}, complete=True)),
        END,
    )
    assert [part.raw for part in turn.parts] == [{"type": "novel", "id": "n", "k": 1}]
    assert writer.omitted == ["opaque_parts"]


def test_anthropic_omits_what_it_could_only_write_wrongly():
    cited = tw.PartUpdated(0, tw.Text("Hi", ({"url": "late"},), complete=True))
    usage = tw.UsageUpdated(tw.Usage(2, 1, cached_tokens=5))
    turn, writer = read_back(Anthropic(), START, *whole(0, tw.Text, "Hi"), cited, usage, END)
    assert (turn.usage, writer.omitted) == (tw.Usage(2, 1, 3), ["citations", "cached_tokens"])


_CUT_CALL = anthropic.start(0, anthropic.TOOL) + anthropic.delta(0, "input_json", partial_json="{")
_FALLBACK = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
_HI = anthropic.start(2, {"type": "text", "text": "Hi"}) + anthropic.stop(2)


@pytest.mark.parametrize(
    ("withdrawal", "indexes"),
    [
        (anthropic.stop(0, incomplete=True), [0, 0]),  # The SDKs delete the block.
        (anthropic.start(1, _FALLBACK) + anthropic.stop(1), [0, 1, 2]),
    ],
)
def test_anthropic_passes_on_its_own_ways_to_take_a_call_back(withdrawal, indexes):
    upstream = [anthropic.START, _CUT_CALL, withdrawal, _HI, anthropic.ending()]
    wire, _ = relayed(Anthropic(), upstream, Anthropic())
    starts = [payload["index"] for name, payload in frames(wire) if name == "content_block_start"]
    turn = tw.parse(wire, Anthropic())
    assert (turn.status, turn.text, turn.tool_calls, starts) == ("completed", "Hi", [], indexes)


@pytest.mark.parametrize(
    ("part", "after"),
    [
        (tw.Text("Hi", raw=anthropic.TEXT), []),
        (tw.ToolCall("t", "pay", "{", raw=anthropic.TOOL), []),
        (tw.ToolCall("t", "pay", "{", raw=anthropic.TOOL), whole(1, tw.Text, "Hi")),
    ],
)
def test_anthropic_refuses_any_other_retraction_of_its_own_blocks(part, after):
    retraction = [tw.PartStarted(0, part), tw.Retracted((0,), "", "replaced")]
    _, writer = write(Anthropic(), START, *retraction, *after, END)
    assert writer.error.message.endswith("the retraction of what was already sent")


def test_anthropic_takes_no_namespace_and_no_broken_arguments_from_another_api():
    call = whole(0, tw.ToolCall, "c", "f", "{}", "crm", origin="openai_responses")
    turn, writer = read_back(Anthropic(), START, *call, END_WITH_CALLS)
    assert (turn.tool_calls[0].namespace, writer.omitted) == (None, ["namespace"])
    call = whole(0, tw.ToolCall, "c", "f", "[1]", origin="openai_chat")
    _, writer = write(Anthropic(), START, *call, END_WITH_CALLS)
    assert writer.error.message.endswith("whose arguments are not a JSON object")


def test_responses_omits_metadata_that_is_not_all_strings():
    ending = frame("message.completed", {"content": "Hi", "metadata": {"ticket": 9}})
    wire, writer = relayed(NiuCore(), [frame("message.start", {}), ending], OpenAIResponses())
    assert (frames(wire)[-1][1]["response"]["metadata"], writer.omitted) == ({}, ["metadata"])


def test_responses_bounds_the_items_that_its_final_response_repeats():
    raw = {"type": "image", "id": "i", "result": "A" * 2**24}
    images = [event for n in range(3) for event in whole(n, tw.OpaquePart, "image", raw=raw)]
    _, writer = write(OpenAIResponses(), START, *images)
    assert writer.error.message.endswith("an output of more than 41943040 bytes")
