import json

import pytest

import turnwire as tw
from tests.dialects.gemini_frames import (
    CODE,
    CODE_RESULT,
    EVERY_KIND,
    IMAGE,
    SEARCH,
    SEARCH_RESULT,
    call,
    chunk,
    finish,
    parts_of,
    piece,
    response,
    text,
    usage,
    whole,
)
from tests.helpers import DONE, frame, names, only, run
from turnwire.dialects import Gemini

HI = chunk(text("Hi"))


def test_a_whole_turn():
    top = {"createTime": "2026-01-02T03:04:05.123456789Z", "usageMetadata": {"trafficType": "T"}}
    counts = {"prompt": 9, "toolUsePrompt": 1, "cachedContent": 4, "candidates": 2, "thoughts": 5}
    events, turn = run(
        Gemini(),
        chunk(text("Hm", thought=True), top=top),
        chunk(text("H", thought=False), top=top),
        chunk(text("i"), finishReason="STOP", avgLogprobs=-1.5),
        usage(**counts, total=17),
        strict=True,
    )
    assert " ".join(names(events)) == (
        "TurnStarted PartStarted ReasoningDelta PartEnded PartStarted TextDelta TextDelta "
        "UsageUpdated PartEnded TurnEnded"
    )
    assert (turn.id, turn.model, turn.role, turn.created_at.second) == ("r", "m", "model", 5)
    assert turn.usage == tw.Usage(10, 7, 17, cached_tokens=4, reasoning_tokens=5)
    assert turn.raw == response(
        text("Hm", thought=True),
        text("Hi"),
        top=top | {"usageMetadata": turn.usage.raw},
        finishReason="STOP",
        avgLogprobs=-1.5,
    )


def test_every_field_can_be_absent_or_written_out_as_null():
    blanks = {"functionCall": None, "inlineData": None, "thought": None, "thoughtSignature": None}
    _, turn = run(
        Gemini(),
        frame(None, {"candidates": [{}], "promptFeedback": None, "usageMetadata": None}),
        frame(None, {"candidates": [{"content": {"parts": [{}, text("a"), text("b", **blanks)]}}]}),
        frame(None, {"candidates": [{"content": {}, "finishReason": "STOP"}]}),
        strict=True,
    )
    assert (turn.status, parts_of(turn)) == ("completed", [text("ab")])


def test_fields_that_are_written_out_as_their_defaults_change_nothing():
    def read(defaults):
        image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
        parts = [*map(text, ["a", "", "b", "c", "d"]), text("", thoughtSignature="S"), image]
        frames = [chunk(defaults | part) for part in parts]
        last = chunk(defaults | text(""), finishReason="STOP")
        return run(Gemini(), *frames, last, strict=True)[1]

    turn = read({"thought": False, "thoughtSignature": "", "fileData": {}, "functionCall": {}})
    assert (turn.status, turn.text, turn.parts[1].type) == ("completed", "abcd", "inlineData")
    assert (
        parts_of(turn)[:2]
        == parts_of(read({}))[:2]
        == [text("abcd"), text("", thoughtSignature="S")]
    )


def test_an_empty_call_closes_the_open_call_whatever_is_beside_it():
    frames = [chunk(call("f", willContinue=True)), chunk(call() | text("\n")), finish()]
    assert [each.name for each in run(Gemini(), *frames)[1].tool_calls] == ["f"]


@pytest.mark.parametrize(
    ("frames", "status", "reason"),
    [
        ([HI, finish()], "completed", None),
        ([HI, finish(), DONE, HI], "completed", None),
        ([HI, finish(), chunk(text("", thoughtSignature="S")), usage(prompt=1)], "completed", None),
        ([chunk(call("f")), finish()], "requires_action", None),
        ([chunk(call("f")), finish("MAX_TOKENS")], "incomplete", "token_limit"),
        ([HI, finish(), finish("RECITATION")], "incomplete", "content_filter"),
        ([HI, finish("CONTINUATION")], "incomplete", "paused"),
        ([HI, finish("NOVEL")], "incomplete", "other"),
        ([chunk(call(args={"a": 1})), finish()], "incomplete", "unfinished"),
        ([HI], "interrupted", None),
        ([HI, DONE], "interrupted", None),
        ([HI, finish(), HI], "interrupted", None),
        ([HI, finish(), chunk(IMAGE), DONE], "interrupted", None),
        ([HI, finish(), b'data: {"usageMeta'], "interrupted", None),
    ],
)
def test_endings(frames, status, reason):
    _, turn = run(Gemini(), *frames, strict=True)
    assert (turn.status, turn.incomplete_reason) == (status, reason)
    assert turn.error is None or type(turn.error) is tw.TruncatedStream


def test_a_reason_is_not_the_ending():
    assert run(Gemini(), HI, finish(), eof=False)[1].status == "streaming"


def test_a_blocked_prompt():
    blocked = {"promptFeedback": {"blockReason": "JAILBREAK"}}
    _, turn = run(Gemini(), frame(None, blocked), strict=True)
    assert (turn.incomplete_reason, turn.finish_reason) == ("content_filter", "JAILBREAK")
    assert turn.raw == blocked
    assert whole(frame(None, blocked)).status == "incomplete"


@pytest.mark.parametrize("word", ["BLOCK_REASON_UNSPECIFIED", "BLOCKED_REASON_UNSPECIFIED", 0])
def test_an_unspecified_block_reason_is_no_block(word):
    said = chunk(text("Hi"), top={"promptFeedback": {"blockReason": word}})
    assert whole(said).status == "completed"
    assert run(Gemini(), said)[1].status == "interrupted"
    blocked = frame(None, {"promptFeedback": {"blockReason": "SAFETY"}})
    assert whole(blocked, said).incomplete_reason == "content_filter"


@pytest.mark.parametrize(("index", "answer", "unknown"), [(0, "ac", 1), (1, "bd", 2)])
def test_one_candidate_is_followed(index, answer, unknown):
    both = [response(text("d"), index=1), response(text("c"))]
    last = {"candidates": [each["candidates"][0] | {"finishReason": "STOP"} for each in both]}
    frames = chunk(text("a")), chunk(), chunk(text("b"), index=1), frame(None, last)
    events, turn = run(Gemini(index), *frames)
    assert (turn.text, len(only(events, tw.Unknown))) == (answer, unknown)
    assert [candidate["index"] for candidate in turn.raw["candidates"]] == [index]


@pytest.mark.parametrize("index", [-1, "0", True])
def test_the_candidate_is_an_index(index):
    with pytest.raises(ValueError, match="candidate must be an index"):
        Gemini(index)


@pytest.mark.parametrize("frames", [[chunk(*EVERY_KIND)], list(map(chunk, EVERY_KIND))])
def test_each_signature_stays_on_its_own_part(frames):
    turn = whole(*frames, strict=True)
    assert parts_of(turn) == EVERY_KIND
    assert (turn.text, turn.parts[0].signature) == ("Signed and not.", "VA==")
    assert [(each.id, each.name, each.input) for each in turn.tool_calls] == [
        (None, "f", {"a": [1]}),
        ("c2", "g", {}),
    ]


def test_only_neighbouring_unsigned_texts_of_one_kind_are_joined():
    thought = {"thought": True}
    parts = [text("a"), text(""), text("b"), text("c", **thought), text("d", **thought), text("e")]
    turn = whole(*map(chunk, parts), *[chunk(text("f", thoughtSignature="S"))] * 2)
    signed = [text("f", thoughtSignature="S")] * 2
    assert parts_of(turn) == [text("ab"), text("cd", **thought), text("e"), *signed]


def test_a_signature_after_the_answer_adds_no_part():
    assert whole(HI, chunk(text("", thoughtSignature="S"))).parts == [tw.Text("Hi", complete=True)]


def test_a_blank_call_id_is_none():
    assert whole(chunk(call("f", id=""))).tool_calls[0].id is None


def test_server_tools():
    unanswered = {"toolCall": {"toolType": "FILE_SEARCH", "id": "x"}}
    parts = [SEARCH, unanswered, CODE, CODE_RESULT, SEARCH_RESULT]
    turn = whole(*map(chunk, parts), strict=True)
    assert [(c.kind, c.arguments, c.status, c.error, c.output) for c in turn.parts] == [
        ("web_search", '{"queries":["q"]}', "completed", None, {"n": 1}),
        ("file_search", "", "in_progress", None, None),
        ("code_execution", "1/0", "failed", "OUTCOME_FAILED", "Oops"),
    ]
    assert (turn.status, turn.parts[0].query, parts_of(turn)) == ("completed", "q", parts)


def test_any_other_part_is_opaque():
    parts = [IMAGE, CODE_RESULT, {"videoMetadata": {"fps": 1}, "fileData": {"fileUri": "u"}}]
    assert [(part.type, part.raw) for part in whole(chunk(*parts)).parts] == list(
        zip(["inlineData", "codeExecutionResult", "fileData"], parts, strict=True)
    )


@pytest.mark.parametrize("key", ["citations", "citationSources"])
def test_a_citation_goes_to_the_text_in_which_its_bytes_start(key):
    first, second = {"endIndex": 2}, {"startIndex": 5, "endIndex": 6}
    support = {"segment": {"startIndex": 6, "endIndex": 7}, "groundingChunkIndices": [1]}
    turn = whole(
        chunk(citationMetadata={key: [first]}, groundingMetadata={"groundingChunks": [{"n": 0}]}),
        chunk(text("ééé"), CODE, text("z"), groundingMetadata={}),
        chunk(citationMetadata={key: [second]}),
        chunk(groundingMetadata={"groundingChunks": [{"n": 1}], "groundingSupports": [support]}),
    )
    assert (turn.parts[0].citations, turn.parts[2].citations) == ((first, second), (support,))
    candidate = turn.raw["candidates"][0]
    assert candidate["citationMetadata"] == {key: [first, second]}
    assert candidate["groundingMetadata"]["groundingChunks"] == [{"n": 0}, {"n": 1}]


def test_a_repeated_chunk_repeats_its_citations():
    cited = chunk(text("a"), citationMetadata={"citations": [{"uri": "u"}]})
    assert len(whole(*[cited] * 6).parts[0].citations) == 6


@pytest.mark.parametrize(
    ("later", "result"),
    [
        (usage(prompt=5, total=5), tw.Usage(5, None, 5)),
        (usage(), tw.Usage(9, 3, 12, 4, reasoning_tokens=1)),
        (usage(prompt=0, candidates=7), tw.Usage(9, 7, 16, 4, reasoning_tokens=1)),
    ],
)
def test_a_report_with_a_count_replaces_the_last(later, result):
    first = usage(prompt=9, cachedContent=4, candidates=2, thoughts=1, total=12)
    assert whole(first, later).usage == result


def quota(name):
    return [{"violations": [{"quotaId": name}]}]


@pytest.mark.parametrize(
    ("error", "retryable"),
    [
        ({"code": 429, "status": "RESOURCE_EXHAUSTED", "details": quota("PerMinute")}, True),
        ({"code": 429, "status": "RESOURCE_EXHAUSTED", "details": quota("RequestsPerDay")}, False),
        ({"code": 14, "status": "UNAVAILABLE"}, True),
        ({"code": 503, "status": "UNAVAILABLE", "retryable": False}, False),
        ({"code": 400, "status": "INVALID_ARGUMENT"}, False),
        ({"code": 502}, True),
    ],
)
def test_an_error_in_a_frame_after_the_frames_or_as_the_body(error, retryable):
    body = {"error": error | {"message": "Check your plan and billing details."}}
    for _, turn in (
        run(Gemini(), HI, frame(None, body)),
        run(Gemini(), HI, finish(), json.dumps(body, indent=2).encode()),
        run(Gemini(), json.dumps([body]).encode(), http_status=400),
    ):
        assert (turn.status, turn.error.retryable, turn.error.raw) == ("failed", retryable, body)
        assert (turn.error.code, turn.error.type) == (str(error["code"]), error.get("status"))


@pytest.mark.parametrize(
    "bad",
    [
        chunk(text(5)),
        chunk("text"),
        chunk(call("f", args="{}")),
        chunk({"functionCall": "f"}),
        chunk(content=["a"]),
        frame(None, {"candidates": {"a": 1}}),
    ],
)
def test_content_of_the_wrong_type_is_malformed(bad):
    turn = whole(HI, bad)
    assert (type(turn.error), turn.text) == (tw.MalformedStream, "Hi")


@pytest.mark.parametrize(
    "frames",
    [
        [*map(chunk, EVERY_KIND), usage(prompt=3, thoughts=1), finish()],
        [chunk(text("Hi"), citationMetadata={"citations": [{"uri": "u"}]}), finish("MAX_TOKENS")],
        [chunk(call("f", willContinue=True)), finish()],
        [HI, frame(None, {"promptFeedback": {"blockReason": "OTHER"}})],
    ],
)
def test_raw_and_an_array_of_the_chunks_read_as_the_stream_does(frames):
    _, turn = run(Gemini(), *frames)
    array = b"[%b]" % b"\r\n,".join(each.removeprefix(b"data: ") for each in frames)
    for body in (json.dumps(turn.raw).encode(), array):
        assert run(Gemini(), body, strict=True)[1].to_dict(raw=True) == turn.to_dict(raw=True)


@pytest.mark.parametrize(
    ("body", "error", "answer"),
    [
        ([response(text("Hi"))], tw.TruncatedStream, "Hi"),
        (
            [response(text("Hi"), finishReason="STOP"), {"error": {"code": 500}}],
            tw.ServerError,
            "Hi",
        ),
        ({"choices": []}, tw.MalformedStream, ""),
    ],
)
def test_a_document_that_is_no_whole_answer(body, error, answer):
    _, turn = run(Gemini(), json.dumps(body).encode())
    assert (type(turn.error), turn.text) == (error, answer)


def test_another_response_id_is_a_retry_unless_it_only_reports_usage():
    other = {"responseId": "other"}
    report = frame(None, other | {"usageMetadata": {"promptTokenCount": 3}})
    _, turn = run(Gemini(), HI, finish(), report)
    assert (turn.id, turn.text, turn.usage.input_tokens) == ("r", "Hi", 3)
    _, turn = run(Gemini(), HI, report, chunk(text("Ho"), top=other, finishReason="STOP"))
    assert turn.raw == response(text("Ho"), top=other, finishReason="STOP")


@pytest.mark.parametrize("news", [{"finishReason": "STOP"}, {"safetyRatings": [{"level": 2}]}])
@pytest.mark.parametrize("has_news_last", [True, False])
def test_chunks_that_take_turns_each_have_their_effect(news, has_news_last):
    plain = chunk(text("a"), safetyRatings=[{"level": 1}])
    frames = [plain] * 4 + [chunk(text("a"), **news), plain] * 6
    _, turn = run(Gemini(), *frames[: len(frames) - has_news_last])
    assert (news.items() <= turn.raw["candidates"][0].items()) == has_news_last


def bodies(*payloads):
    """The same chunks as a stream, and as the JSON array that comes without `alt=sse`."""
    return b"".join(frame(None, each) for each in payloads), json.dumps(payloads).encode()


def test_chunks_can_come_in_a_response_wrapper():
    chunks = [*[response(text("a"))] * 4, response(call("f", "S"), finishReason="STOP")]
    chunks.append({"usageMetadata": {"promptTokenCount": 3}})
    _, expected = run(Gemini(), bodies(*chunks)[0])
    wrapped = [{"response": each, "traceId": "t"} for each in chunks]
    for body in (*bodies(*wrapped), json.dumps({"response": expected.raw}).encode()):
        _, turn = run(Gemini(), body, strict=True)
        assert turn.to_dict(raw=True) == expected.to_dict(raw=True)


def test_an_error_can_come_in_a_response_wrapper():
    error = {"response": {"error": {"code": 14, "message": "Busy", "status": "UNAVAILABLE"}}}
    for body in (*bodies(response(text("Hi")), error), json.dumps(error).encode()):
        for http_status in (200, 503) if b"Hi" not in body else (200,):
            found = run(Gemini(), body, http_status=http_status)[1].error
            assert (found.message, found.type, found.retryable) == ("Busy", "UNAVAILABLE", True)


def test_another_apis_response_is_not_unwrapped():
    other = {"type": "response.created", "response": {"id": "r", "error": None}}
    events, turn = run(Gemini(), frame(None, other))
    assert (events[0].data, type(turn.error)) == (other, tw.MalformedStream)


def mail(signature=None, **fields):
    return call("mail", signature, id="a", **fields)


TO_OPS = {"to": "ops"}
IN_PIECES = [mail(willContinue=True), piece("$.to", "ops"), call()]


@pytest.mark.parametrize(
    "parts",
    [
        [mail(args=TO_OPS), mail("S", args=TO_OPS)],
        [mail("S", args=TO_OPS), mail(args=TO_OPS), mail(args=TO_OPS)],
        [mail(args=TO_OPS), call(None, "S", id="a")],
        [mail("S", args={}), mail(args=TO_OPS)],
        [mail("S", args={"to": "o"}), call(id="a", args=TO_OPS)],
        [*IN_PIECES, mail("S", args=TO_OPS)],
        [mail("S", args=TO_OPS), *IN_PIECES],
        [*IN_PIECES[:2], mail("S", args=TO_OPS)],
        [mail("S", willContinue=True), piece("$.to", "o"), *IN_PIECES],
        [
            mail(willContinue=True),
            mail("S", partialArgs=[{"jsonPath": "$.to", "stringValue": "ops"}]),
        ],
        [mail("S", args=TO_OPS), call("mail", willContinue=True), IN_PIECES[1], call(id="a")],
    ],
)
def test_a_call_that_comes_again_is_one_call_and_keeps_its_signature(parts):
    turn = whole(*map(chunk, parts), strict=True)
    assert (
        turn.tool_calls == turn.parts == [tw.ToolCall("a", "mail", '{"to":"ops"}', complete=True)]
    )
    assert parts_of(turn) == [turn.parts[0].raw] == [mail("S", args=TO_OPS)]


def test_a_repeat_of_a_call_gives_no_event():
    events, _ = run(Gemini(), *[chunk(mail(args=TO_OPS))] * 2, eof=False)
    assert names(events) == ["TurnStarted", "PartStarted", "ArgumentsDelta", "PartEnded"]


def test_calls_with_no_id_or_with_other_names_are_not_repeats():
    parts = [call("f"), call("f"), call("g", id="a"), call("h", id="a")]
    assert [each.name for each in whole(chunk(*parts)).tool_calls] == ["f", "f", "g", "h"]
