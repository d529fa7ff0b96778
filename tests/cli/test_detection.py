import json

import pytest

import turnwire as tw
from tests.helpers import DONE, frame, typed
from turnwire import dialects, testing

DIALECTS = {
    "niucore": dialects.NiuCore(),
    "nodexa": dialects.Nodexa(),
    "openai_responses": dialects.OpenAIResponses(),
    "openai_chat": dialects.OpenAIChat(),
    "anthropic": dialects.Anthropic(),
    "gemini": dialects.Gemini(),
}
BOM = b"\xef\xbb\xbf"
HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"


def answer(name):
    return testing.stream(DIALECTS[name], ["a", "b", "c", "d", "e", "f"], usage=tw.Usage(3, 2))


def midway(name, wire):
    frames = testing.rechunk(wire)
    return b"".join(frames[next(n for n, each in enumerate(frames) if b'"b"' in each) :])


FORMS = {
    "plain": lambda name, wire: wire,
    "saved on Windows": lambda name, wire: BOM + HEADERS + wire.replace(b"\n", b"\r\n").rstrip(),
    "after pings": lambda name, wire: b": hi\n\n" + typed("ping") + frame("ping", {}) + wire,
    "after a gateway's event": lambda name, wire: frame("route", {"to": "eu"}) + wire,
    "midway": midway,
    "not streamed": lambda name, wire: (
        BOM + json.dumps(tw.parse(wire, DIALECTS[name]).raw, indent=2).encode()
    ),
}


def assert_found(show, wire, name, read_size=65536):
    """The result is that of the right `--dialect`. Returns the turn, and the lines on stderr."""
    status, out, err = show(wire, "--json", "--raw", read_size=read_size)
    expected = show(wire, "--json", "--raw", "--dialect", name)
    notes = [line for line in err if line.startswith("[dialect: ")]
    assert (status, out, err[len(notes) :]) == expected
    assert notes[-1].split()[1].rstrip(",]") == name
    return json.loads(out), err


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", DIALECTS)
def test_each_dialect_is_found(show, name, form):
    turn, _ = assert_found(show, FORMS[form](name, answer(name)), name, read_size=7)
    assert turn["text"].endswith("bcdef")


@pytest.mark.parametrize("cut", [0, 30])
def test_geminis_json_array(show, cut):
    chunks = [each.removeprefix(b"data: ") for each in testing.rechunk(answer("gemini"))]
    wire = b"[" + b",".join(chunks) + b"]"
    turn, _ = assert_found(show, wire[: len(wire) - cut], "gemini")
    assert (turn["status"], turn["text"][:4]) == ("interrupted" if cut else "completed", "abcd")


def test_geminis_chunks_in_a_wrapper(show):
    chunk = {"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]}
    assert assert_found(show, frame(None, {"response": chunk}), "gemini")[0]["text"] == "Hi"


@pytest.mark.parametrize(
    ("name", "wire"),
    [
        ("niucore", frame("message.error", {"code": "turn_timeout", "message": "No"})),
        ("niucore", frame("ping", {"ts": 1}) + frame("error", {"message": "No"})),
        ("niucore", b'{"message": "No", "meta": {"error_details": {"retryable": true}}}'),
        ("niucore", b'{"error": {"code": "busy", "message": "No", "retryable": false}}'),
        ("nodexa", typed("response.error", error={"message": "No"})),
        ("openai_responses", typed("error", message="No", sequence_number=0)),
        ("openai_responses", typed("keepalive") + frame(None, {"error": "No"})),
        ("openai_chat", frame(None, {"choices": [], "error": {"message": "No"}})),
        ("openai_chat", frame(None, {"code": "busy", "message": "No"})),
        ("openai_chat", frame(None, {"object": "error", "message": "No", "type": "BadRequest"})),
        ("anthropic", typed("error", error={"type": "overloaded_error", "message": "No"})),
        ("gemini", b'[{"error": {"code": 429, "message": "No", "status": "UNAVAILABLE"}}]'),
        (
            "gemini",
            frame(None, {"response": {"error": {"code": 429, "message": "No", "status": "X"}}}),
        ),
    ],
)
def test_a_stream_that_has_only_an_error(show, name, wire):
    assert assert_found(show, wire, name)[0]["error"]["message"] == "No"


@pytest.mark.parametrize(
    ("wire", "cause"),
    [
        (frame(None, {"error": {"message": "No"}}), "ServerError: No"),
        (b"", "TruncatedStream: the body is empty"),
        (b"<h1>No</h1>", "MalformedStream: the body is not an event stream but HTML"),
        (HEADERS + b"\x1f\x8b\x08", "MalformedStream: the body is gzip data"),
        (b'{"done": true, "eval": 1}', "no dialect fits what was seen: a JSON object with done, e"),
        (
            frame("token", {"t": "a"}) * 2 + frame("end", "bye") + DONE,
            'no dialect fits what was seen: "token" with t; "end"',
        ),
        (frame("token", {}) * 100 + answer("niucore"), 'no dialect fits what was seen: "token"'),
    ],
    ids=range(7),
)
def test_with_no_dialect_the_cause_is_named(show, wire, cause):
    status, out, err = show(wire, read_size=10)
    assert (status, out, err[0]) == (1, "\n", "[dialect: unknown]")
    assert err[-1].startswith(f"turnwire: {cause}")


def response(*middle, ending="completed", **numbered):
    return b"".join(
        [
            typed("response.created", response={"id": "r1"}, **numbered),
            *(typed("response.output_text.delta", delta=word) for word in "abcd"),
            *middle,
            typed(f"response.{ending}", response={"id": "r1", "status": ending}),
        ]
    )


def item(item_type, **fields):
    return typed("response.output_item.done", item={"type": item_type, **fields})


CALL = typed("response.function_call_arguments.done", name="f", call_id="c1", arguments="{}")
LATE_CLUES = [
    ("nodexa", response(item("handover", to_specialist="B"), sequence_number=0)),
    ("nodexa", response(item("oauth_required", plugin_id="p"), sequence_number=0)),
    ("nodexa", response(typed("response.status", code="regenerating"), sequence_number=0)),
    ("nodexa", response(CALL, ending="error", sequence_number=0)),
    ("openai_responses", response(typed("response.refusal.delta", delta="No"))),
    ("openai_responses", response(item("mcp_approval_request", id="a", arguments="{}"))),
    ("openai_responses", response(ending="incomplete").rstrip()),
]


@pytest.mark.parametrize(("name", "wire"), LATE_CLUES, ids=range(len(LATE_CLUES)))
def test_a_file_is_judged_whole(show, name, wire):
    _, err = assert_found(show, wire, name, read_size=20)
    assert [line for line in err if "dialect" in line] == [f"[dialect: {name}]"]


@pytest.mark.parametrize(("name", "wire"), LATE_CLUES, ids=range(len(LATE_CLUES)))
def test_a_late_clue_in_a_pipe_keeps_the_text_and_names_the_option(show, name, wire):
    [guess] = {"nodexa", "openai_responses"} - {name}
    _, out, err = show(wire, "--json", read_size=20, piped=True)
    assert json.loads(out)["text"].startswith("abcd")
    assert err[0].startswith(f"[dialect: {guess}")
    assert err[-1] == f"turnwire: this looks like {name}, not {guess}: use --dialect {name}"


@pytest.mark.parametrize("name", DIALECTS)
def test_a_pipe_that_was_guessed_right_reads_like_a_file(show, name):
    assert show(answer(name), read_size=20, piped=True) == show(answer(name))


def test_strict_allows_the_trailers_of_the_dialect_that_was_found_late(show):
    wire = response(typed("response.in_progress"), typed("error", message="No"), ending="failed")
    assert show(wire, "--strict", read_size=20)[2][-1] == "turnwire: ServerError: No"


@pytest.mark.parametrize("right", DIALECTS)
def test_the_right_dialect_is_named(show, right):
    siblings = {"nodexa": LATE_CLUES[0][1], "openai_responses": LATE_CLUES[4][1]}
    for given in DIALECTS:
        err = show(siblings.get(right) or answer(right), "--dialect", given)[2]
        advice = f"this looks like {right}, not {given}: use --dialect {right}"
        assert [line for line in err if "--dialect" in line] == [f"turnwire: {advice}"] * (
            given != right
        )
