import pytest

import turnwire as tw
from tests.helpers import DIALECTS
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

APPROVAL = tw.ToolApproval(
    kind="tool_approval", id="a", tools=(tw.ToolUse("a", "n", "s", {"k": 1}),)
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
