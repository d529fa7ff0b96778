import pytest

import turnwire as tw
from tests.helpers import DIALECTS
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

APPROVAL = tw.ToolApproval(
    kind="tool_approval", id="a", endpoint="e", tools=(tw.ToolUse("a", "n", "s", {"k": 1}),)
)
OAUTH = tw.OAuthRequired(kind="oauth_required", id="p", required_scopes=("read",), auth_url="u")


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ({}, "completed"),
        ({"cut": True}, "interrupted"),
        ({"error": tw.ServerError("No", code="c")}, "failed"),
    ],
)
def test_each_ending_is_written_to_the_protocol(dialect, ending, status):
    turn = testing.check_guarantees(dialect, testing.stream(dialect, "A b", **ending), strict=True)
    assert (turn.status, turn.text) == (status, "A b")


@pytest.mark.parametrize(
    ("dialect", "action", "field"),
    [
        (NiuCore(), APPROVAL, "tools"),
        (NiuCore(), tw.AuthRequired(kind="auth_required", id="a", resolution="r"), "resolution"),
        (Nodexa(), OAUTH, "required_scopes"),
        (OpenAIResponses(), APPROVAL, "tools"),
    ],
)
def test_actions_come_back(dialect, action, field):
    [found] = tw.parse(testing.stream(dialect, actions=[action]), dialect, strict=True).actions
    assert (type(found), found.id, getattr(found, field)) == (
        type(action),
        action.id,
        getattr(action, field),
    )


def test_error_details_come_back():
    error = tw.ServerError("No", details=tw.ErrorDetails(service="core"))
    assert (
        testing.read(NiuCore(), testing.stream(NiuCore(), error=error))[1].error.details.service
        == "core"
    )


@pytest.mark.parametrize(
    ("dialect", "content"),
    [
        (NiuCore(), {"reasoning": "Hm"}),
        (Nodexa(), {"actions": [APPROVAL]}),
        (OpenAIResponses(), {"actions": [OAUTH]}),
        (OpenAIChat(), {"actions": [OAUTH]}),
        (Anthropic(), {"actions": [OAUTH]}),
        (Gemini(), {"tool_calls": [tw.ToolCall(name="f", arguments="[1]")]}),
    ],
)
def test_what_a_dialect_cannot_express_is_refused(dialect, content):
    with pytest.raises(ValueError, match="cannot express"):
        testing.stream(dialect, **content)


def test_a_seed_decides_the_ids():
    assert (
        testing.stream(Nodexa(), seed=1)
        == testing.stream(Nodexa(), seed=1)
        != testing.stream(Nodexa())
    )
    with pytest.raises(TypeError, match="instance"):
        testing.stream(Nodexa)


def test_rechunk():
    wire = b"a\r\nb\r\n\r\nc\n\nd"
    assert testing.rechunk(wire) == [b"a\r\nb\r\n\r\n", b"c\n\n", b"d"]
    assert testing.rechunk(wire, "lines")[:2] == [b"a\r\n", b"b\r\n"]
    assert testing.rechunk(wire, 7) == [wire[:7], wire[7:]]
    assert b"".join(testing.rechunk(wire * 999, "random")) == wire * 999
    with pytest.raises(ValueError, match="by must be"):
        testing.rechunk(wire, 0)


FAILOVER = [
    tw.TurnStarted(),
    tw.Heartbeat(),
    tw.PartStarted(0, tw.Text("First")),
    tw.Retracted((0,), "", "replaced"),
    tw.PartStarted(1, tw.Text("Second")),
    tw.PartEnded(1, tw.Text(complete=True)),
    tw.TurnEnded(tw.TurnStatus.COMPLETED),
]


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_list_of_events_scripts_any_scenario(dialect):
    wire = testing.stream(dialect, FAILOVER, crlf=True, spaced=True)
    turn = testing.check_guarantees(dialect, wire, strict=True)
    can_retract = isinstance(dialect, NiuCore | Nodexa)
    assert (turn.status, turn.text) == (
        ("completed", "Second") if can_retract else ("failed", "First")
    )
    assert wire == testing.stream(dialect, FAILOVER, crlf=True, spaced=True)


def test_a_list_of_events_can_be_cut_but_takes_no_other_content():
    _, turn = testing.read(NiuCore(), testing.stream(NiuCore(), FAILOVER, cut=True))
    assert (turn.status, turn.text) == ("interrupted", "Second")
    with pytest.raises(TypeError, match="whole turn"):
        testing.stream(NiuCore(), FAILOVER, usage=tw.Usage(1, 1))


@pytest.mark.parametrize(
    "dialect", [Nodexa(), OpenAIResponses(), OpenAIChat(), Anthropic(), Gemini()]
)
def test_a_cut_stream_is_interrupted_even_after_whole_calls_and_usage(dialect):
    calls = [tw.ToolCall(name="f", arguments="{}")]
    wire = testing.stream(dialect, "Hi", tool_calls=calls, usage=tw.Usage(3, 2), cut=True)
    assert testing.read(dialect, wire)[1].status == "interrupted"


@pytest.mark.parametrize(
    ("dialect", "habits"),
    [
        (OpenAIChat(), [b'"system_fingerprint":"fp_', b'"usage":null,"obfuscation":"']),
        (OpenAIResponses(), [b'"obfuscation":"', b'"truncation":"disabled"', b"output_text.done"]),
        (Anthropic(), [b"  }\n", b"event: ping", b'"output_tokens":1}', b"signature_delta"]),
        (Gemini(), [b'"usageMetadata":{"trafficType":"ON_DEMAND"}', b'"createTime":"2']),
    ],
)
def test_streams_have_the_habits_of_real_servers(dialect, habits):
    wire = testing.stream(dialect, "One two", reasoning="Hm", usage=tw.Usage(3, 2))
    assert [habit for habit in habits if habit not in wire] == []
