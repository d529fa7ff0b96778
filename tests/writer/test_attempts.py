"""A relay of a turn that took two attempts: a retry, or a failover to another API."""

import re

import pytest

import turnwire as tw
from tests.dialects import anthropic_frames as anthropic
from tests.dialects import chat_frames as chat
from tests.dialects import gemini_frames as gemini
from tests.dialects import responses_frames as responses
from tests.helpers import DIALECTS, DONE, frame, typed
from tests.upstreams import niucore_delta
from tests.writer.scripts import payloads
from turnwire.dialects import NiuCore

SIGNING_APIS = ["anthropic", "gemini", "openai_chat", "openai_responses"]


def attempt(source, tag):
    """A response with `tag` in its ids, in two pieces: up to its first thought, and the rest."""
    signature = f"signed-{tag}"
    if source == "anthropic":
        start = typed("message_start", message=anthropic.MESSAGE | {"id": f"msg_{tag}"})
        start += anthropic.start(0, {"type": "thinking", "thinking": "Hm."})
        rest = anthropic.delta(0, "signature", signature=signature) + anthropic.stop(0)
        rest += anthropic.start(1, {"type": "text", "text": "Noon."}) + anthropic.stop(1)
        return start, rest + anthropic.ending()
    if source == "gemini":
        top = {"responseId": f"g_{tag}"}
        thought = gemini.text("Hm.", thought=True, thoughtSignature=signature)
        rest = gemini.chunk(gemini.text("Noon."), top=top, finishReason="STOP")
        return gemini.chunk(thought, top=top), rest
    if source == "openai_chat":
        top = {"id": f"cc_{tag}"}
        rest = chat.chunk({"finish_reason": "stop"}, top, content="Noon.") + DONE
        return chat.chunk(top=top, reasoning_text="Hm.", reasoning_opaque=signature), rest
    thought = responses.reasoning("Hm.", id=f"rs_{tag}", encrypted_content=signature)
    message = responses.message("Noon.", id=f"msg_{tag}")
    start = responses.event("created", response={"id": f"resp_{tag}"})
    start += responses.added(responses.reasoning(id=f"rs_{tag}"), 0)
    start += responses.thought("Hm.", item_id=f"rs_{tag}", output_index=0, summary_index=0)
    rest = responses.done(thought, 0) + responses.done(message, 1)
    return start, rest + responses.completed(thought, message, id=f"resp_{tag}")


def relay_attempts(first, second, target):
    """`first` and `second` are each a dialect's name and a body."""
    parser = tw.Parser(DIALECTS[first[0]])
    writer = tw.Writer(DIALECTS[target], parser.turn)
    wire = b"".join(map(writer.write, parser.feed(first[1]) + parser.feed_eof(keep_open=True)))
    parser.reconnect(dialect=DIALECTS[second[0]])
    wire += b"".join(map(writer.write, parser.feed(second[1]) + parser.feed_eof()))
    return wire, writer, parser.turn


def relay_failover(first, second, target):
    """Attempt A is cut in its reasoning, and attempt B goes to the end."""
    whole = b"".join(attempt(second, "B"))
    return relay_attempts((first, attempt(first, "A")[0]), (second, whole), target)


def signers(wire):
    return {tag.decode() for tag in re.findall(rb"signed-([AB])", wire)}


@pytest.mark.parametrize("target", DIALECTS)
@pytest.mark.parametrize("second", SIGNING_APIS)
@pytest.mark.parametrize("first", SIGNING_APIS)
def test_each_signature_goes_only_to_the_api_that_issued_it(first, second, target):
    wire, writer, turn = relay_failover(first, second, target)
    assert tw.parse(wire, DIALECTS[target], strict=True).text == "Noon."
    if first == target == "gemini":  # It signs a part at its start, and the client has that.
        assert signers(wire) == {"A"}
    else:
        assert signers(wire) == ({"B"} if target == second else set())
    if target not in (second, "niucore"):
        assert "signature" in writer.omitted
    assert signers(tw.serialize(turn, DIALECTS[target])[1]) == (
        {"B"} if target == second else set()
    )


def test_anthropic_lists_a_signature_that_comes_after_its_block_has_stopped():
    start, rest = attempt("anthropic", "A")
    first = start + rest[: rest.index(b"event: content_block_start")]
    second = b"".join(attempt("anthropic", "B"))
    wire, writer, _ = relay_attempts(("anthropic", first), ("anthropic", second), "anthropic")
    assert (signers(wire), writer.omitted) == ({"A"}, ["signature"])


@pytest.mark.parametrize("second", SIGNING_APIS)
@pytest.mark.parametrize("first", SIGNING_APIS)
def test_nodexa_ends_with_the_id_that_stands(first, second):
    wire, _, turn = relay_failover(first, second, "nodexa")
    created, *_, completed = payloads(wire)
    assert created["response"]["id"].endswith("_A")
    assert completed["response"]["id"] == turn.id and turn.id.endswith("_B")


@pytest.mark.parametrize("first", SIGNING_APIS)
def test_responses_ends_with_the_ids_that_the_next_request_needs(first):
    wire, _, _ = relay_failover(first, "openai_responses", "openai_responses")
    response = payloads(wire)[-1]["response"]
    assert [response["id"], *(item["id"] for item in response["output"])] == [
        "resp_B",
        "rs_B",
        "msg_B",
    ]
    assert response["output"][0]["encrypted_content"] == "signed-B"


def test_responses_keeps_its_id_if_no_client_could_go_on_from_the_new_one():
    """The official SDKs' stream helpers raise if the id changes."""
    wire, _, _ = relay_failover("anthropic", "openai_chat", "openai_responses")
    assert {each["response"]["id"] for each in payloads(wire) if "response" in each} == {"msg_A"}


def niucore_start(number):
    ids = {"message_id": number, "chat_id": f"chat-{number}", "request_id": f"request-{number}"}
    return frame("message.start", ids)


def test_niucore_ends_with_the_ids_that_stand():
    first = niucore_start(1) + niucore_delta("It is la")
    second = niucore_start(2) + frame("message.completed", {"content": "Noon."})
    wire, _, _ = relay_attempts(("niucore", first), ("niucore", second), "niucore")
    start, *_, end = payloads(wire)
    assert (start["message_id"], end["id"], end["chat_id"]) == (1, 2, "chat-2")
    assert tw.parse(wire, NiuCore(), strict=True).text == "Noon."
    cut_again = niucore_start(2) + niucore_delta("It is late")
    wire, _, _ = relay_attempts(("niucore", first), ("niucore", cut_again), "niucore")
    assert payloads(wire)[-1]["details"]["request_id"] == "request-2"


def test_a_failover_to_an_api_with_no_conversations_ends_in_none():
    attempts = ("niucore", niucore_start(1)), ("gemini", b"".join(attempt("gemini", "B")))
    created, *_, completed = payloads(relay_attempts(*attempts, "openai_responses")[0])
    assert created["response"]["conversation"] == {"id": "chat-1"}
    assert "conversation" not in completed["response"]
    # NiuCore's ending must name a chat, and its client knows only the first.
    assert payloads(relay_attempts(*attempts, "niucore")[0])[-1]["chat_id"] == "chat-1"


@pytest.mark.parametrize("target", ["nodexa", "gemini"])
def test_only_the_call_of_the_attempt_that_stands_is_run(target):
    first = chat.piece(0, "void", "pay", '{"sum": 1}')
    second = gemini.chunk(gemini.call("pay", id="standing", args={"sum": 2}), finishReason="STOP")
    wire, _, _ = relay_attempts(("openai_chat", first), ("gemini", second), target)
    calls = tw.parse(wire, DIALECTS[target], strict=True).tool_calls
    assert [(call.id, call.input) for call in calls] == [("standing", {"sum": 2})]
    assert b"void" not in wire


@pytest.mark.parametrize("target", DIALECTS)
def test_a_failure_that_was_held_stays_private(target):
    parser = tw.Parser(DIALECTS["openai_chat"], retry=lambda error: True)
    parser.feed(frame(None, {"error": {"message": "SECRET", "type": "authentication_error"}}))
    for events in ([tw.TurnFailed(tw.TurnStatus.FAILED, parser.failure)], parser.feed_eof()):
        wire = b"".join(map(tw.Writer(DIALECTS[target]).write, events))
        assert b"credentials" in wire and b"SECRET" not in wire


@pytest.mark.parametrize("target", DIALECTS)
def test_a_stored_turn_is_written_and_then_goes_on(target):
    chat_dialect, first = DIALECTS["openai_chat"], chat.chunk(content="It is ")
    before = tw.Parser(chat_dialect)
    before.feed(first)
    before.feed_eof()
    parser = tw.Parser(chat_dialect, turn=tw.Turn.from_dict(before.turn.to_dict()))
    writer = tw.Writer(DIALECTS[target], parser.turn)
    wire = b"".join(map(writer.write, parser.turn.to_events()))
    replay = first + chat.chunk(content="noon.") + chat.finish() + DONE
    wire += b"".join(map(writer.write, parser.feed(replay)))
    assert tw.parse(wire, DIALECTS[target], strict=True).text == "It is noon."
