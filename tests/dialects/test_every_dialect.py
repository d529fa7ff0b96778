"""One consumer serves them all."""

import pytest

import turnwire as tw
from tests.helpers import DIALECTS, run
from turnwire import dialects, testing

ALL = list(DIALECTS.values())
WITH_CALLS = [dialect for dialect in ALL if not isinstance(dialect, dialects.NiuCore)]
ANSWER = 'Sí: "it\'s" 🚀\n\\ done.'


def consume(dialect, wire):
    parser, shown, calls, usage = tw.Parser(dialect, strict=True), "", [], None
    for event in parser.feed(wire) + parser.feed_eof():
        match event:
            case tw.TextDelta(text=text):
                shown += text
            case tw.PartEnded(part=tw.ToolCall() as call):
                calls.append((call.id, call.name, call.input))
            case tw.TurnEnded():
                usage = event.usage
    return shown, calls, usage


@pytest.mark.parametrize("dialect", ALL, ids=repr)
@pytest.mark.parametrize("style", [{}, {"crlf": True, "spaced": True}])
def test_the_same_text_and_usage(dialect, style):
    wire = testing.stream(dialect, ANSWER, usage=tw.Usage(12, 5, reasoning_tokens=2), **style)
    cached = 0 if isinstance(dialect, dialects.OpenAIResponses) else None  # Its types need both.
    assert consume(dialect, wire) == (ANSWER, [], tw.Usage(12, 5, 17, cached, cached, 2))


@pytest.mark.parametrize("dialect", WITH_CALLS, ids=repr)
def test_the_same_calls_and_cached_usage(dialect):
    calls = [tw.ToolCall("a", "f", '{"n": [1234]}'), tw.ToolCall("b", "g")]
    written = None if isinstance(dialect, dialects.Gemini | dialects.Nodexa) else 1
    usage = tw.Usage(12, 5, 17, cached_tokens=8, cache_write_tokens=written, reasoning_tokens=2)
    wire = testing.stream(dialect, "Hi", reasoning="Hm", tool_calls=calls, usage=usage)
    assert consume(dialect, wire) == ("Hi", [("a", "f", {"n": [1234]}), ("b", "g", {})], usage)


@pytest.mark.parametrize("dialect", ALL, ids=repr)
@pytest.mark.parametrize(
    "resave",
    [
        lambda wire: b"\xef\xbb\xbf" + wire,
        lambda wire: wire.replace(b"\n", b"\r"),
        lambda wire: wire.rstrip(),
        lambda wire: wire.replace(b"\n\n", b"\n\n\n"),
        lambda wire: wire.replace(b"data: ", b"id: 1\ndata:"),
        lambda wire: b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + wire,
    ],
)
def test_a_stream_as_people_save_it_reads_like_a_clean_one(dialect, resave):
    wire = testing.stream(dialect, ANSWER)
    assert run(dialect, resave(wire), strict=True)[0] == run(dialect, wire)[0]


@pytest.mark.parametrize("dialect", ALL, ids=repr)
def test_a_cut_at_any_byte_never_looks_like_success(dialect):
    calls = [tw.ToolCall("a", "pay", '{"n": 1234}')] if dialect in WITH_CALLS else []
    wire = testing.stream(dialect, "Hi", tool_calls=calls)
    whole = tw.parse(wire, dialect)
    for size in range(len(wire)):
        _, turn = testing.read(dialect, wire[:size])
        if turn.error is None:
            assert turn.parts == whole.parts
        else:
            assert (type(turn.error), turn.tool_calls) == (tw.TruncatedStream, [])


@pytest.mark.parametrize("reader", ALL, ids=repr)
@pytest.mark.parametrize("writer", ALL, ids=repr)
def test_another_dialects_stream_is_named(reader, writer):
    relatives = dialects.Nodexa | dialects.OpenAIResponses
    _, turn = run(reader, testing.stream(writer, "Hi"))
    if reader is writer or (isinstance(reader, relatives) and isinstance(writer, relatives)):
        assert turn.text == "Hi"
    else:
        first = {
            "NiuCore": "message.start",
            "OpenAIChat": "chat.completion",
            "Anthropic": "message_start",
            "Gemini": "candidates",
        }
        assert type(turn.error) is tw.MalformedStream
        assert first.get(type(writer).__name__, "response.created") in turn.error.message


@pytest.mark.parametrize("dialect", ALL, ids=repr)
@pytest.mark.parametrize(
    ("deltas", "text"),
    [
        (["a\ud83d", "\ude80b"], "a🚀b"),
        (["\ud83d", "b", "\ude80"], "\ufffdb\ufffd"),
        (["a\ud83d"], "a\ufffd"),
    ],
)
@pytest.mark.parametrize("cut", [False, True])
def test_split_surrogates_are_rejoined_and_lone_ones_replaced(dialect, deltas, text, cut):
    _, turn = run(dialect, testing.stream(dialect, ["w"] * 4 + deltas, cut=cut), strict=True)
    assert turn.text == "wwww" + text
