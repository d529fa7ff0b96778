"""Ten times the input should take about ten times as long, however awkward the input is."""

import json
import random
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from turnwire import (
    ArgumentsPreview,
    Dialect,
    Parser,
    ToolCall,
    Turn,
    Writer,
    parse,
    serialize,
    testing,
)
from turnwire.dialects import (
    AGUI,
    Anthropic,
    Gemini,
    NiuCore,
    Nodexa,
    OpenAIChat,
    OpenAIResponses,
    VercelUI,
)

from .timing import Job, print_table, race, require
from .workloads import alternating_calls, deltas, make, structured_arguments

WORST_ACCEPTED = 25
"""Quadratic work would give 100."""


def _frame(event: str, **payload: Any) -> bytes:
    return testing.frame(event, {"type": event, **payload})


def _reading(dialect: Dialect, wire: bytes, reads: int = 16 * 1024, peek: str = "") -> Job:
    chunks = testing.rechunk(wire, reads)

    def read() -> None:
        parser = Parser(dialect)
        for chunk in chunks:
            parser.feed(chunk)
            if peek:
                len(getattr(parser.turn, peek))
        require(parser.turn.error is None, f"{parser.turn.error!r}")

    return read


def _repeating(
    dialect: Dialect, frame: Callable[[int], bytes], count: int, first: bytes = b""
) -> Job:
    return _reading(dialect, first + b"".join(map(frame, range(count))))


def _replayed(frames: list[bytes]) -> Job:
    def read() -> None:
        parser = Parser(Anthropic())
        for body in (frames[:-4], frames):
            parser.reconnect()
            parser.feed(b"".join(body))
        require(parser.turn.status == "completed", "a replay")

    return read


def _with_unknown_events(count: int) -> list[bytes]:
    start, *rest = make(Anthropic(), text=5).chunks
    return [start, *(_frame("novelty", number=i) for i in range(count)), *rest]


def _calls(count: int, dialect: Dialect, *, cut: bool = False) -> bytes:
    calls = [ToolCall(f"call_{i}", "save", json.dumps({"row": i})) for i in range(count)]
    return testing.stream(dialect, tool_calls=calls, cut=cut)


def _restarted(count: int, second: Dialect) -> Job:
    """Store a cut turn of many calls, load it, and go on with a body in the `second` dialect."""
    _, turn = testing.read(Anthropic(), _calls(count, Anthropic(), cut=True))
    wire = _calls(count, second)

    def read() -> None:
        restarted = parse(wire, second, turn=Turn.from_dict(turn.to_dict()))
        require(len(restarted.tool_calls) == count, "a restart")

    return read


def _serialized(count: int, dialect: Dialect) -> Job:
    turn = parse(_calls(count, Anthropic()), Anthropic())
    return lambda: require(serialize(turn, dialect)[0] == 200, "serialize")


def _written(count: int, dialect: Dialect) -> Job:
    events, turn = testing.read(Anthropic(), _calls(count, Anthropic()))

    def write() -> None:
        wire = b"".join(map(Writer(dialect, turn).write, events))
        require(wire.count(b'"save"') >= count, "writing many calls")

    return write


def _resumed(frames: list[bytes]) -> Job:
    def read() -> None:
        parser = Parser(OpenAIResponses())
        for frame, following in pairwise([*frames, b""]):
            parser.reconnect(resume=True)
            parser.feed(frame + following[:20])
            parser.feed_eof(keep_open=True)
        require(parser.turn.status == "completed", "resuming")

    return read


def _chat_delta(**delta: Any) -> bytes:
    return _frame("message", choices=[{"delta": delta}])


def _named_piece(arguments: str) -> bytes:
    return _chat_delta(tool_calls=[{"id": "a", "function": {"name": "f", "arguments": arguments}}])


def _streamed_arguments(path: Callable[[int], str], count: int) -> Job:
    def call(**fields: Any) -> bytes:
        content = {"parts": [{"functionCall": fields}]}
        return _frame("message", candidates=[{"content": content}])

    pieces = [{"jsonPath": path(i), "stringValue": "x" * 200} for i in range(count)]
    middle = b"".join(call(partialArgs=[piece], willContinue=True) for piece in pieces)
    return _reading(Gemini(), call(name="f", willContinue=True) + middle + call())


def _new_shape(n: int) -> bytes:
    """Pairs of frames with a key that no earlier one had, so each pair asks for a new pattern."""
    key = "".join(random.Random(n // 3).choices("abcdefghijklmnop", k=12))
    return _frame("message.delta", text="x", **{key: True})


def _preview(rows: int) -> Job:
    text = structured_arguments(rows, 0)

    def read() -> None:
        preview = ArgumentsPreview()
        for start in range(0, len(text), 7):
            preview.feed(text[start : start + 7])
            len(preview.value)
        require(preview.value == json.loads(text), "the preview")

    return read


def _cases(n: int) -> dict[str, Callable[[], Job]]:
    niucore, nodexa, responses, chat = NiuCore(), Nodexa(), OpenAIResponses(), OpenAIChat()
    cite = _frame("response.output_text.annotation.added", item_id="m", annotation={"url": "u"})
    message = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "x"}]}
    regenerate = _frame("response.status", code="regenerating")
    return {
        "One huge line in 16-byte reads": lambda: _reading(
            niucore, testing.stream(niucore, ["x" * 200 * n]), 16
        ),
        "Many data lines": lambda: _reading(niucore, b"data: x\n" * 20 * n + b"\n", 64),
        "Many comments": lambda: _reading(niucore, b": x\n" * 10 * n, 64),
        "Many parts": lambda: _repeating(
            nodexa,
            lambda i: _frame("response.output_item.done", item={"type": "mcp_call", "id": i}),
            n,
        ),
        "Many actions": lambda: _repeating(
            niucore, lambda i: _frame("message.action_required", kind="elicitation", action_id=i), n
        ),
        "Many citations": lambda: _reading(responses, cite * 4 * n),
        "Many late citations": lambda: _reading(
            responses, _frame("response.output_item.done", item=message) + cite * 4 * n
        ),
        "Repeated replacements": lambda: _reading(
            niucore, _frame("message.delta", text="again", replace=True) * 2 * n
        ),
        "Regenerating among many calls": lambda: _repeating(
            nodexa,
            lambda i: (
                _frame("response.mcp_call.in_progress", item_id=i)
                + _frame("response.output_text.delta", delta="x")
                + regenerate
            ),
            n,
        ),
        "Alternating parts": lambda: _reading(
            chat, (_chat_delta(content="a") * 3 + _chat_delta(reasoning="b") * 3) * n
        ),
        "Vendor fields on every chunk": lambda: _repeating(
            chat, lambda i: _chat_delta(content="a", notes=[{"index": 0, "text": str(i)}]), 2 * n
        ),
        "One huge read": lambda: _reading(chat, testing.stream(chat, deltas(10 * n, 0)), 2**30),
        "`turn.text` after every read": lambda: _reading(
            niucore, testing.stream(niucore, ["x" * 40] * 4 * n), 100, peek="text"
        ),
        "`turn.parts` after every read": lambda: _reading(
            Anthropic(), testing.stream(Anthropic(), ["x" * 200] * 4 * n), 300, peek="parts"
        ),
        "A message added again for each piece of content": lambda: _repeating(
            responses,
            lambda i: (
                _frame("response.output_item.added", item=message | {"content": []})
                + _frame("response.output_text.delta", delta="x", item_id="m", content_index=i)
            ),
            n,
        ),
        "A new field on every piece of a call": lambda: _repeating(
            chat, lambda i: _chat_delta(tool_calls=[{"id": "a", f"k{i}": 1}]), 2 * n
        ),
        "A new field on every event of a search": lambda: _repeating(
            nodexa,
            lambda i: _frame("response.web_search_call.searching", call_id="s", **{f"k{i}": 1}),
            2 * n,
        ),
        "Pieces that each look like a new call": lambda: _reading(
            chat, _named_piece('["') + _named_piece("{}") * 2 * n
        ),
        "Structured arguments": lambda: _reading(
            Anthropic(), b"".join(make(Anthropic(), rows=n // 2).chunks)
        ),
        "Their preview, read after every delta": lambda: _preview(n // 2),
        "Arguments at ever new paths": lambda: _streamed_arguments("$.rows[{}].a".format, n),
        "Arguments at two paths in turn": lambda: _streamed_arguments(lambda i: f"$.k{i % 2}", n),
        "A replay of a long answer": lambda: _replayed(make(Anthropic(), text=4 * n).chunks),
        "A replay of distinct unknown events": lambda: _replayed(_with_unknown_events(n)),
        "A restart with many calls": lambda: _restarted(n, Anthropic()),
        "The same on another provider": lambda: _restarted(n, chat),
        "`serialize` of many calls": lambda: _serialized(n, responses),
        "Many calls, written for `useChat`": lambda: _written(n, VercelUI()),
        "Many calls, written for AG-UI": lambda: _written(n, AGUI()),
        "Many drops, each resumed": lambda: _resumed(make(OpenAIResponses(), text=n).chunks),
        "Two calls in turn, in large reads": lambda: _reading(
            chat, b"".join(alternating_calls(chat, n // 8).chunks)
        ),
        "Frames that defeat the lane": lambda: _repeating(
            niucore, lambda i: _frame("message.delta", text="x", n=i), 4 * n
        ),
        "Frames that flood its cache": lambda: _repeating(niucore, _new_shape, 4 * n),
    }


def report(rounds: int, size: int) -> None:
    ratios = []

    def rows() -> Iterator[list[str]]:
        for (name, small), large in zip(
            _cases(size).items(), _cases(10 * size).values(), strict=True
        ):
            short, long = race([small(), large()], min(rounds, 3))
            ratios.append(long / short)
            yield [name, f"{long * 1e3:.0f} ms", f"{ratios[-1]:.1f}x"]

    header = ["Input", "Time at ten times the size", "Growth"]
    print_table("Does time grow with the input, and no faster?", header, rows())
    require(max(ratios) < WORST_ACCEPTED, "time grows faster than the input")
