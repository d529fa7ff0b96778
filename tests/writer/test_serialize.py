"""`serialize`: a turn as the status and the body of a response that does not stream."""

import json

import pytest

import turnwire as tw
from tests.dialects import chat_frames as chat
from tests.helpers import DIALECTS, DONE, frame
from tests.relaying import input_of
from tests.upstreams import UPSTREAMS
from tests.writer import reference_shapes
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, VercelUI

every_dialect = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=repr)


def turn_of(name):
    upstream = UPSTREAMS[name]
    return testing.read(DIALECTS[upstream.dialect], b"".join(upstream.frames))[1]


def read(dialect, status, body):
    return testing.read(dialect, body, http_status=status)[1]


@pytest.mark.parametrize("target", DIALECTS)
@pytest.mark.parametrize("name", UPSTREAMS)
def test_the_body_reads_back_as_the_turn_or_as_an_error(name, target):
    upstream, turn, dialect = UPSTREAMS[name], turn_of(name), DIALECTS[target]
    status, body = tw.serialize(turn, dialect)
    back = read(dialect, status, body)
    if target in reference_shapes.SHAPES:
        assert reference_shapes.body_misfits(target, status, json.loads(body)) == []
    if status != 200:
        is_too_much_for_niucore = target == "niucore" and turn.status != "completed"
        assert turn.error or target in upstream.refused_by or is_too_much_for_niucore
        assert back.status == "failed"
        return
    assert (back.status, back.text + back.refusal) == (turn.status, turn.text + turn.refusal)
    assert [(call.id, call.name, input_of(call)) for call in back.tool_calls] == [*upstream.calls]
    usage = back.usage or tw.Usage(0, 0)
    assert (usage.input_tokens, usage.output_tokens) == upstream.usage


def test_the_bodies_beside_literal_ones():
    usage = frame(None, {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 1}})
    turn = tw.parse(chat.chunk(content="Olá") + chat.finish() + usage + DONE, OpenAIChat())
    assert json.loads(tw.serialize(turn, Anthropic())[1]) == {
        "id": "cc",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": "Olá"}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 3, "output_tokens": 1},
    }
    content = {"role": "model", "parts": [{"text": "Olá"}]}
    assert json.loads(tw.serialize(turn, Gemini())[1]) == {
        "candidates": [{"content": content, "index": 0, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 3, "candidatesTokenCount": 1, "totalTokenCount": 4},
        "modelVersion": "m",
        "responseId": "cc",
        "createTime": "1970-01-01T00:01:00Z",
    }


@every_dialect
@pytest.mark.parametrize("name", ["niucore/failover", "nodexa/regenerated"])
def test_a_retraction_is_no_obstacle(dialect, name):
    status, body = tw.serialize(turn_of(name), dialect)
    assert (status, read(dialect, status, body).text) == (200, UPSTREAMS[name].text)


def error_frame(**fields):
    return chat.chunk(content="So") + frame(None, {"error": {"message": "No", **fields}})


NO = b'{"error": {"message": "No"}}'


@every_dialect
@pytest.mark.parametrize(
    ("upstream_status", "body", "status"),
    [
        *((kept, NO, kept) for kept in (400, 404, 429, 500, 529)),
        *((about_credentials, NO, 502) for about_credentials in (401, 403, 407)),
        (503, b"<html>", 503),
        (302, b"Moved", 502),
        (200, b"<html>", 502),
        (200, chat.chunk(content="Cut"), 502),
        (200, error_frame(type="rate_limit_error"), 429),
        (200, error_frame(type="invalid_request_error"), 400),
        (200, error_frame(type="authentication_error"), 502),
        (200, error_frame(type="server_error"), 502),
    ],
)
def test_the_status_lets_a_clients_own_retries_work(dialect, upstream_status, body, status):
    turn = read(OpenAIChat(), upstream_status, body)
    assert tw.serialize(turn, dialect)[0] == status


def test_the_error_bodies_beside_literal_ones():
    turn = read(Anthropic(), 429, b'{"error": {"type": "rate_limit_error", "message": "Slow"}}')
    error = {"type": "rate_limit_error", "message": "Slow"}
    for dialect, body in [
        (Anthropic(), {"type": "error", "error": error}),
        (OpenAIChat(), {"error": error | {"param": None, "code": None}}),
        (Nodexa(), {"error": error | {"code": "rate_limit_error"}}),
        (NiuCore(), {"code": "upstream_error", "message": "Slow", "retryable": True}),
    ]:
        assert json.loads(tw.serialize(turn, dialect)[1]) == body


@pytest.mark.parametrize(
    ("name", "dialect"),
    [
        ("anthropic/calls", NiuCore()),
        ("anthropic/token-limit", Nodexa()),
        ("niucore/cancelled", NiuCore()),  # Its body would be that of a whole answer.
    ],
)
def test_what_would_mislead_is_refused(name, dialect):
    status, body = tw.serialize(turn_of(name), dialect)
    assert (status, read(dialect, status, body).error.code) == (400, "cannot_express")


def test_wrong_arguments_raise():
    parser = tw.Parser(OpenAIChat())
    parser.feed(chat.chunk(content="So"))
    with pytest.raises(ValueError, match="has ended, and this one is streaming"):
        tw.serialize(parser.turn, Anthropic())
    for turn, dialect, complaint in [
        (parser, Anthropic(), "takes a Turn, not Parser"),
        (turn_of("gemini/text"), Anthropic, "instance of a dialect"),
        (turn_of("gemini/text"), VercelUI(), "VercelUI has no unstreamed answer"),
    ]:
        with pytest.raises(TypeError, match=complaint):
            tw.serialize(turn, dialect)
