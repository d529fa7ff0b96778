"""What holds for both of the dialects that are written for web pages."""

import doctest
import json
import subprocess
import sys

import pytest

import turnwire as tw
from tests import upstreams
from tests.dialects import responses_frames as responses
from tests.dialects.browser_frames import payloads, relayed_wire, written
from tests.helpers import DIALECTS, ENVIRONMENT
from tests.relaying import relay
from tests.writer.scripts import END, START, whole, write
from turnwire import cli, testing
from turnwire.dialects import AGUI, VercelUI, ag_ui, vercel_ui

with_both = pytest.mark.parametrize("dialect", [VercelUI(), AGUI({"messages": []})], ids=repr)


def cards(chunks, kind):
    """The id and the content of each data part or activity of that kind."""
    return [
        (chunk.get("id") or chunk["messageId"], chunk.get("data") or chunk["content"])
        for chunk in chunks
        if chunk["type"] == f"data-{kind}" or chunk.get("activityType") == kind
    ]


@with_both
def test_a_parser_refuses_it(dialect):
    with pytest.raises(TypeError, match=type(dialect).__name__):
        tw.Parser(dialect)


@with_both
def test_it_has_no_answer_that_is_not_streamed(dialect):
    turn = tw.parse(testing.stream(DIALECTS["niucore"], "Hi"), DIALECTS["niucore"])
    with pytest.raises(TypeError, match=type(dialect).__name__):
        tw.serialize(turn, dialect)


@pytest.mark.parametrize("module", [vercel_ui, ag_ui])
def test_the_example_in_its_docstring_runs(module):
    results = doctest.testmod(module)
    assert results.attempted and not results.failed


def test_reading_loads_neither():
    code = "import sys, turnwire, turnwire.cli; from turnwire.dialects import Nodexa; "
    code += "turnwire.Parser(Nodexa()).feed_eof(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT, text=True)
    assert "nodexa" in loaded
    assert not [name for name in ("vercel_ui", "ag_ui", "._browser") if name in loaded]


@with_both
@pytest.mark.parametrize("name", upstreams.UPSTREAMS)
def test_nothing_is_refused_and_nothing_private_is_sent(dialect, name):
    wire = relayed_wire(dialect, name).decode()
    for private in (
        "cannot_express",
        upstreams.SIGNATURE,
        upstreams.TOOL_OUTPUT,
        '"raw"',
        "ticket",
    ):
        assert private not in wire


@with_both
def test_no_raw_field_is_sent(dialect):
    raw = {"key": "secret"}
    events = [
        tw.StepsUpdated((tw.Step("find", raw=raw),)),
        tw.ActionRequired(tw.Elicitation(id="a", raw=raw)),
        tw.ActionRequired(tw.ToolApproval(id="b", payload=raw, raw=raw)),
        *whole(0, tw.Reasoning, "Hm", "secret", raw=raw),
        *whole(1, tw.ServerToolCall, "mcp", output="secret", raw=raw),
        *whole(2, tw.Handover, raw=raw),
        *whole(3, tw.OpaquePart, "image", raw=raw),
        *whole(4, tw.Text, "So", ({"url": "https://a.example", "index": "secret"},), raw=raw),
        tw.Unknown("news", raw),
        tw.UsageUpdated(tw.Usage(1, 2, raw=raw)),
    ]
    wire, writer = write(dialect, START, *events, END)
    assert b"secret" not in wire
    assert {"signature", "output", "opaque_parts", "unknown_events"} <= set(writer.omitted)


@with_both
def test_the_output_of_a_tool_that_failed_stays_private(dialect):
    error = {"type": "mcp_tool_execution_error", "content": [{"type": "text", "text": "secret"}]}
    call = {"type": "mcp_call", "id": "m", "name": "f", "status": "failed", "error": error}
    frames = [responses.CREATED, responses.done(call), responses.completed()]
    wire = b"".join(relay(DIALECTS["openai_responses"], frames, dialect).frames)
    assert b"The call failed." in wire and b"secret" not in wire


@with_both
def test_an_upstreams_error_page_stays_private(dialect):
    page = [b"<html>db.internal refused key sk-123</html>"]
    wire = b"".join(relay(DIALECTS["nodexa"], page, dialect, http_status=502).frames)
    assert b"upstream" in wire and b"internal" not in wire and b"sk-123" not in wire


@with_both
def test_an_image_alone_is_announced(dialect):
    wire, writer = write(dialect, START, *whole(0, tw.OpaquePart, "image", raw={"a": 1}), END)
    assert writer.error is None
    assert cards(payloads(wire), "opaque")[-1][1] == {"type": "image"}


@with_both
def test_signs_of_life_pass_on(dialect):
    writer = tw.Writer(dialect)
    events = [tw.Heartbeat(), tw.Unknown("news", {})]
    assert list(map(writer.write, events)) == [b": heartbeat\n\n"] * 2


@with_both
def test_the_ids_and_the_kind_of_an_error_reach_the_page(dialect):
    started = tw.TurnStarted("7", conversation_id="chat-1", request_id="r1")
    error = tw.ServerError("Late", code="upstream_timeout", type="server_error")
    chunks = written(dialect, started, tw.TurnFailed(tw.TurnStatus.FAILED, error))
    metadata = chunks[-1].get("metadata") or chunks[-2]["messageMetadata"]
    assert [metadata[key] for key in ("id", "conversationId", "requestId")] == ["7", "chat-1", "r1"]
    assert metadata["error"] == {
        "message": "Late",
        "code": "upstream_timeout",
        "type": "server_error",
    }


@with_both
def test_a_status_replaces_the_one_before(dialect):
    first = tw.StatusChanged("tool_calling", "Calling", {"tools": ["f"]}, tools=("f",))
    second = tw.StatusChanged("tool_complete", tool_name="f", outcome="error", error="No")
    (one, calling), (two, complete) = cards(written(dialect, START, first, second), "status")
    assert one == two
    assert calling == {
        "code": "tool_calling",
        "message": "Calling",
        "metadata": {"tools": ["f"]},
        "tools": ["f"],
    }
    assert (complete["toolName"], complete["outcome"], complete["error"]) == ("f", "error", "No")


@with_both
def test_a_step_has_every_field_of_the_reference(dialect):
    _, card = cards(payloads(relayed_wire(dialect, "niucore/steps")), "steps")[-1]
    tool = {"id": "t1", "name": "find", "server": "docs", "input": {"query": "rooms"}}
    step = {"key": "find", "label": "Buscando", "labelCode": "step.tool.running", "duration": 40}
    step |= {"status": "completed", "timestamp": "2026-03-02T10:00:00+00:00", "toolCalls": [tool]}
    assert card == {"steps": [step]}


@with_both
def test_an_action_has_what_it_takes_to_answer(dialect):
    actions = cards(payloads(relayed_wire(dialect, "niucore/actions")), "action")
    tool = {"name": "send", "server": "mail", "input": {}}
    assert actions[2][1] == {
        "type": "ToolApproval",
        "id": "act_tool_approval",
        "kind": "tool_approval",
        "endpoint": "actions/approve-tool",
        "payload": {"tools": [{"tool_use_id": "t2", **tool}]},
        "tools": [{"id": "t2", **tool}],
        "conversationId": "chat-1",
        "state": "pending",
    }
    assert actions[4][1]["resolution"] == "connect_in_ui_or_cancel"
    [(_, oauth)] = cards(payloads(relayed_wire(dialect, "nodexa/oauth")), "action")
    assert oauth == {
        "type": "OAuthRequired",
        "id": "p1",
        "kind": "oauth_required",
        "pluginId": "p1",
        "pluginName": "Calendar",
        "providerId": "acme",
        "requiredScopes": ["read"],
        "authUrl": "https://a.example/go",
        "state": "pending",
    }


@with_both
def test_actions_that_share_an_id_get_a_card_each(dialect):
    read, send = (tw.OAuthRequired(id="p", required_scopes=(each,)) for each in ("read", "send"))
    events = [tw.ActionRequired(read), tw.ActionRequired(send), tw.ActionResolved(send)]
    (first, _), (second, _), (resolved, card) = cards(written(dialect, START, *events), "action")
    assert first != second == resolved
    assert (card["requiredScopes"], card["state"]) == (["send"], "resolved")


@with_both
def test_only_a_web_address_becomes_a_link_and_only_once(dialect):
    citations = (
        "https://a.example",
        {"type": "url_citation", "url_citation": {"url": "https://b.example", "title": "B"}},
        {"uri": "HTTP://c.example", "title": 3},
        {"url": "https://a.example"},
        {"url": "javascript:alert(1)"},
        {"file_id": "f"},
    )
    wire, writer = write(dialect, START, *whole(0, tw.Text, "So", citations), END)
    chunks = payloads(wire)
    pages = [chunk for chunk in chunks if chunk["type"] == "source-url"]
    pages = pages or cards(chunks, "citations")[0][1]["citations"]
    assert [(page["url"], page.get("title")) for page in pages] == [
        ("https://a.example", None),
        ("https://b.example", "B"),
        ("HTTP://c.example", None),
    ]
    assert writer.omitted == ["citations"]


@with_both
def test_a_count_that_javascript_cannot_hold_is_left_out(dialect):
    ending = tw.TurnEnded(tw.TurnStatus.COMPLETED, usage=tw.Usage(2**60, 5, cached_tokens=-1))
    last = json.dumps(written(dialect, START, ending)[-1])
    assert '"outputTokens": 5' in last and last.count("Tokens") == 1


@with_both
def test_an_error_with_no_words_gets_some(dialect):
    failure = tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError(""))
    assert "The turn failed." in written(dialect, failure)[-1].values()


def test_retractions_cannot_resend_the_cards_without_end():
    writer = tw.Writer(VercelUI())
    writer.write(START)
    writer.write(tw.StatusChanged(message="x" * 2**22))
    for index in range(100):
        writer.write(tw.PartStarted(index, tw.Text("So")))
        writer.write(tw.Retracted((index,), "", "replaced"))
    assert "retractions that resend" in writer.error.message


@with_both
def test_actions_cannot_pile_up_without_end(dialect):
    actions = [tw.ActionRequired(tw.Elicitation(id=name, payload="x" * 2**22)) for name in "ab"]
    wire, writer = write(dialect, START, *actions)
    assert len(cards(payloads(wire), "action")) == 1
    assert "actions of more than" in writer.error.message


@with_both
def test_progress_that_is_too_large_is_left_out(dialect):
    long = "x" * 2**23
    reports = [tw.StatusChanged(message=long), tw.StepsUpdated((tw.Step(long),))]
    wire, writer = write(dialect, START, *reports, END)
    assert (writer.error, writer.omitted) == (None, ["status", "steps"])
    assert wire.count(b": heartbeat") == 2 and len(wire) < 1000


@with_both
def test_a_list_that_is_too_long_is_shortened(dialect):
    urls = tuple(f"https://a.example/{number}" for number in range(10_001))
    steps = tw.StepsUpdated((tw.Step("find"),) * 10_001)
    wire, writer = write(dialect, START, steps, *whole(0, tw.Text, "So", urls), END)
    assert (wire.count(b'"key":"find"'), wire.count(b"a.example")) == (10_000, 10_000)
    assert writer.omitted == ["steps", "citations"]


@with_both
def test_a_failure_does_not_repeat_long_arguments(dialect):
    writer = tw.Writer(dialect)
    writer.write(START)
    writer.write(tw.PartStarted(0, tw.ToolCall("c", "f", "x" * 2**20)))
    assert len(writer.write(tw.TurnFailed(tw.TurnStatus.FAILED, tw.ServerError("Busy")))) < 2**17


@with_both
def test_a_test_stream_can_be_made(dialect):
    call = tw.ToolCall("c1", "add", '{"a": 1}')
    action = tw.Elicitation(id="a", endpoint="actions/respond")
    options = {"reasoning": "Hm", "tool_calls": [call], "actions": [action]}
    wire = testing.stream(dialect, ["Hel", "lo"], **options)
    assert [chunk["delta"] for chunk in payloads(wire) if "delta" in chunk][:3] == [
        "Hm",
        "Hel",
        "lo",
    ]
    assert cards(payloads(wire), "action")[0][1]["endpoint"] == "actions/respond"
    assert wire == testing.stream(dialect, ["Hel", "lo"], **options)
    assert payloads(wire)[-1]["type"] in ("finish", "RUN_FINISHED")
    failed = testing.stream(dialect, "Hi", error=tw.ServerError("Busy"))
    assert "Busy" in payloads(failed)[-1].values()


@pytest.mark.parametrize(("name", "last"), [("vercel_ui", "finish"), ("ag_ui", "RUN_FINISHED")])
def test_the_command_writes_it_but_does_not_read_it(name, last, capsysbinary):
    assert cli.main(["--demo", "--to", name]) == 0
    assert payloads(capsysbinary.readouterr().out)[-1]["type"] == last
    with pytest.raises(SystemExit, match="2"):
        cli.main(["--dialect", name, "saved.sse"])
    assert b"invalid choice" in capsysbinary.readouterr().err
