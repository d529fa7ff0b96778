"""What only one API can use goes back to that API, and `omitted` lists it for the others."""

import pytest

import turnwire as tw
from tests.dialects import anthropic_frames as anthropic
from tests.dialects import chat_frames as chat
from tests.dialects import gemini_frames as gemini
from tests.dialects import responses_frames as responses
from tests.helpers import DONE, typed
from tests.upstreams import SIGNATURE, UPSTREAMS
from tests.writer.scripts import DIALECTS, END, START, payloads, relayed, whole, write
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

every_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=repr)
SIGNED = SIGNATURE.encode()
CHAT_END = [chat.chunk(content="Hi"), chat.finish(), DONE]
GEMINI_THOUGHT = gemini.text("Hm.", thought=True, thoughtSignature=SIGNATURE)
SIGNED_REASONING = [
    (Anthropic(), UPSTREAMS["anthropic/text"].frames),
    (OpenAIResponses(), UPSTREAMS["openai_responses/text"].frames),
    (Gemini(), [gemini.chunk(GEMINI_THOUGHT), gemini.chunk(gemini.text("Hi")), gemini.finish()]),
    (OpenAIChat(), [chat.chunk(reasoning_text="Hm.", reasoning_opaque=SIGNATURE), *CHAT_END]),
]


@every_dialect
@pytest.mark.parametrize(("source", "upstream"), SIGNED_REASONING)
def test_a_signature_goes_only_to_the_api_that_issued_it(source, upstream, dialect):
    is_issuer = type(source) is type(dialect)
    turn = tw.parse(b"".join(upstream), source)
    assert (SIGNED in tw.serialize(turn, dialect)[1]) == is_issuer
    results = [relayed(source, upstream, dialect)]
    for raw in (True, False):
        stored = tw.Turn.from_dict(turn.to_dict(raw=raw))
        results.append(write(dialect, *stored.to_events(), turn=stored))
    for wire, writer in results:
        assert (SIGNED in wire) == is_issuer
        name = "reasoning" if isinstance(dialect, NiuCore) else "signature"
        assert (name in writer.omitted) != is_issuer


@pytest.mark.parametrize("dialect", DIALECTS[1:], ids=repr)
def test_a_signature_of_unknown_origin_is_omitted(dialect):
    wire, writer = write(dialect, START, *whole(0, tw.Reasoning, "Hm.", SIGNATURE), END)
    assert (SIGNED in wire, writer.omitted) == (False, ["signature"])


SIGNED_CALL = [gemini.chunk(gemini.call("f", SIGNATURE, id="c", args={})), gemini.finish()]
GOOGLE_FIELD = {"google": {"thought_signature": SIGNATURE}}


def test_geminis_signature_on_a_call_goes_to_chat_and_comes_back():
    wire, writer = relayed(Gemini(), SIGNED_CALL, OpenAIChat())
    [first_piece] = payloads(wire)[1]["choices"][0]["delta"]["tool_calls"]
    assert (first_piece["extra_content"], writer.omitted) == (GOOGLE_FIELD, [])
    assert wire.count(SIGNED) == 1  # Clients join the pieces of a field that comes twice.
    back, writer = relayed(OpenAIChat(), [wire], Gemini())
    [call] = tw.parse(back, Gemini()).tool_calls
    assert (call.raw["thoughtSignature"], writer.omitted) == (SIGNATURE, [])


@pytest.mark.parametrize("dialect", [OpenAIChat(), Gemini()], ids=repr)
def test_a_signature_that_comes_after_its_call_is_written_too(dialect):
    upstream = [gemini.chunk(gemini.call("f", id="c", args={})), *SIGNED_CALL]
    wire, writer = relayed(Gemini(), upstream, dialect)
    assert (wire.count(SIGNED), writer.omitted) == (1, [])


LOGPROBS = [{"token": "Hi", "logprob": -0.5, "bytes": [72, 105], "top_logprobs": []}]
_SCORED = {"type": "output_text", "text": "Hi", "logprobs": LOGPROBS}
_SCORED_MESSAGE = responses.message(id="msg_1", content=[_SCORED])
_SEALED = [{"type": "reasoning.encrypted", "data": SIGNATURE}]
_GEMINI_SCORES = {"chosenCandidates": [{"token": "Hi", "logProbability": -0.5}]}
ONLY_IN_RAW = [
    ("signature", SIGNED, Gemini(), UPSTREAMS["gemini/text"].frames),
    ("signature", SIGNED, OpenAIChat(), [chat.chunk(reasoning_details=_SEALED), *CHAT_END]),
    (
        "logprobs",
        b"-0.5",
        OpenAIChat(),
        [chat.chunk({"logprobs": {"content": LOGPROBS}}), *CHAT_END],
    ),
    (
        "logprobs",
        b"-0.5",
        Gemini(),
        [gemini.chunk(gemini.text("Hi"), logprobsResult=_GEMINI_SCORES), gemini.finish()],
    ),
    (
        "logprobs",
        b"-0.5",
        OpenAIResponses(),
        [
            responses.CREATED,
            responses.done(_SCORED_MESSAGE, 0),
            responses.completed(_SCORED_MESSAGE),
        ],
    ),
]


@every_dialect
@pytest.mark.parametrize(("name", "value", "source", "upstream"), ONLY_IN_RAW)
def test_what_is_only_in_raw_is_kept_or_listed(name, value, source, upstream, dialect):
    wire, writer = relayed(source, upstream, dialect)
    is_own = type(source) is type(dialect)
    assert (value in wire, name in writer.omitted) == (is_own, not is_own)


@pytest.mark.parametrize("dialect", [Nodexa(), OpenAIResponses(), Anthropic()], ids=repr)
def test_geminis_signature_on_a_call_is_listed_where_it_has_no_place(dialect):
    wire, writer = relayed(Gemini(), SIGNED_CALL, dialect)
    assert (SIGNED in wire, writer.omitted) == (False, ["signature"])


def test_a_tools_argument_is_no_signature():
    upstream = [gemini.chunk(gemini.call("mail", args={"signature": "Ana"})), gemini.finish()]
    assert relayed(Gemini(), upstream, Anthropic())[1].omitted == []


_STOP = {"stop_sequence": "END", "container": {"id": "box"}, "stop_details": {"type": "refusal"}}
_EDITS = {"context_management": {"applied_edits": []}}
_CHAT_FIELDS = {"system_fingerprint": "fp", "service_tier": "flex"}
_RESPONSE_FIELDS = {"service_tier": "flex", "previous_response_id": "resp_0"}
OWN_FIELDS = [
    (
        Anthropic(),
        _STOP | _EDITS,
        [
            anthropic.START,
            typed("message_delta", delta=_STOP | {"stop_reason": "stop_sequence"}, **_EDITS),
            typed("message_stop"),
        ],
    ),
    (OpenAIChat(), _CHAT_FIELDS, [chat.chunk(top=_CHAT_FIELDS), *CHAT_END]),
    (
        OpenAIResponses(),
        _RESPONSE_FIELDS,
        [responses.CREATED, responses.completed(**_RESPONSE_FIELDS)],
    ),
    (
        Nodexa(),
        {"novel": "field"},
        [responses.CREATED, responses.text("Hi"), responses.completed(novel="field"), DONE],
    ),
    (
        Gemini(),
        {"modelStatus": {"modelStage": "STABLE"}},
        [gemini.chunk(top={"modelStatus": {"modelStage": "STABLE"}}), gemini.finish()],
    ),
]


@pytest.mark.parametrize(("source", "fields", "upstream"), OWN_FIELDS)
def test_an_answers_own_fields_survive_in_its_own_api_and_no_other(source, fields, upstream):
    for dialect in DIALECTS:
        raw = tw.parse(relayed(source, upstream, dialect)[0], dialect).raw
        if type(dialect) is type(source):
            assert raw.items() >= fields.items()
        else:
            assert not any(raw.get(key) == value for key, value in fields.items())


def test_responses_does_not_repeat_what_a_gateway_added_to_the_request():
    ending = responses.completed(instructions="SECRET", tools=[{"server_url": "SECRET"}])
    events, turn = testing.read(OpenAIResponses(), responses.CREATED + ending)
    assert b"SECRET" not in write(OpenAIResponses(), *events, turn=turn)[0]
