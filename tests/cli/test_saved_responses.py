"""Files as `curl -i` saves them, and what the options show of them."""

import json

import pytest

import turnwire as tw
from tests.helpers import DONE, frame
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore, OpenAIChat

BLOCKS_ABOVE = [
    b"",
    b"\xef\xbb\xbf\r\n",
    b"HTTP/1.1 100 Continue\r\n\r\n",
    b"HTTP/1.1 200 Connection established\r\n\r\nHTTP/2 307 \r\nlocation: /v2\r\n\r\n",
    b"HTTP/1.1 407 Proxy Authentication Required\n\nHTTP/1.0 200 OK\n\n",
]


@pytest.mark.parametrize("read_size", [1, 65536])
@pytest.mark.parametrize("above", BLOCKS_ABOVE, ids=range(len(BLOCKS_ABOVE)))
def test_the_last_status_counts(show, above, read_size):
    refusal = above + b'HTTP/2 429 \r\nretry-after: 1\r\n\r\n{"message": "Slow down"}'
    assert show(refusal, "--dialect", "openai_chat", read_size=read_size) == (
        1,
        "\n",
        ["turnwire: ServerError: Slow down [HTTP 429]"],
    )
    answer = above + b"HTTP/3 200\r\n\r\n" + testing.stream(NiuCore(), "Hi")
    assert show(answer, "--strict", read_size=read_size)[:2] == (0, "Hi\n")


@pytest.mark.parametrize(
    ("wire", "cause"),
    [
        (b"HTTP/1.1 504 Gateway Time-out\r\n\r\n<h1>Late</h1>", "HTTP 504: <h1>Late</h1>"),
        (b"HTTP/1.1 503 Service Unavailable\r\nServer: x", "HTTP 503: the body is empty"),
        (b"HTTP/2 500\nserver: x\ndata: Down\n\n", "HTTP 500: data: Down"),
    ],
)
def test_a_status_with_no_error_object(show, wire, cause):
    assert show(wire, "--dialect", "niucore")[2] == [
        f"turnwire: ServerError: {cause} [check_status]"
    ]


def test_invalid_json_is_shown_with_its_place(show):
    wire = testing.stream(NiuCore(), ["So"], cut=True) + frame("message.delta", '{"text": oops}')
    status, out, err = show(wire)
    assert (status, out) == (1, "So\n")
    assert all(words in err[-1] for words in ("invalid JSON", '{"text": oops}', "event 3"))


def test_an_incomplete_turn_says_why(show):
    wire = frame(None, {"choices": [{"delta": {"content": "a"}, "finish_reason": "length"}]}) + DONE
    assert show(wire) == (
        0,
        "a\n",
        ["[dialect: openai_chat]", "[incomplete: token_limit (length)]"],
    )


@pytest.mark.parametrize("view", ["--json", "--events"])
def test_raw_fields_come_only_when_asked_for(show, view):
    wire = frame("message.completed", {"content": "Hi", "novel": 41})
    assert ['"novel": 41' in show(wire, view, *raw)[1] for raw in ([], ["--raw"])] == [False, True]


def test_conversion_tells_what_it_omitted(show):
    wire = testing.stream(Anthropic(), "Olá\u2028\x9b", reasoning="Hm", usage=tw.Usage(3, 2))
    status, out, err = show(wire, "--to", "niucore")
    turn = tw.parse(out.encode(), NiuCore(), strict=True)
    assert (status, err) == (0, ["[dialect: anthropic]", "[omitted: reasoning]"])
    assert (turn.text, turn.usage.output_tokens) == ("Olá\u2028\x9b", 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tool_calls": [tw.ToolCall("c1", "f", "{}")]}, "NiuCore cannot express a tool call"),
        ({"cut": True}, "stream stopped"),
    ],
)
def test_a_conversion_that_would_mislead_fails_on_both_sides(show, options, cause):
    status, out, err = show(testing.stream(OpenAIChat(), "So", **options), "--to", "niucore")
    assert (status, cause in err[-1]) == (1, True)
    with pytest.raises(tw.ServerError, match=cause):
        tw.parse(out.encode(), NiuCore())


def test_a_conversion_stops_at_what_it_cannot_express(show):
    waiting = frame("message.action_required", {"kind": "tool_approval", "action_id": "a1"})
    status, _, [_, cause] = show(waiting, "--to", "anthropic")
    assert (status, cause.endswith("[cannot_express]")) == (1, True)


def test_json_stays_json_when_no_dialect_fits(show):
    assert json.loads(show(frame("token", {}), "--json")[1])["status"] == "interrupted"


def test_a_code_that_repeats_the_status_gives_way_to_the_type(show):
    body = b'{"error": {"code": 400, "message": "Bad key", "status": "INVALID_ARGUMENT"}}'
    assert show(b"HTTP/2 400\r\n\r\n" + body)[2] == [
        "[dialect: gemini]",
        "turnwire: ServerError: Bad key [HTTP 400] [INVALID_ARGUMENT]",
    ]
