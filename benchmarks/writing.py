"""`Writer` beside what one would write by hand: filling in a dict and calling `json.dumps`."""

import json
from collections.abc import Callable
from functools import partial

from turnwire import Dialect, Parser, PartStarted, Text, TextDelta, TurnStarted, Writer, parse, sse
from turnwire.dialects import AGUI, Anthropic, VercelUI

from .timing import print_table, race, require
from .workloads import DIALECTS, SHORT, deltas, make

_ID = "0123456789abcdef01234567"


def _niucore(text: str, number: int) -> bytes:
    payload = {"text": text, "replace": False}
    return f"event: message.delta\ndata: {json.dumps(payload)}\n\n".encode()


def _nodexa(text: str, number: int) -> bytes:
    payload = {"type": "response.output_text.delta", "delta": text}
    return f"event: response.output_text.delta\ndata: {json.dumps(payload)}\n\n".encode()


def _openai_responses(text: str, number: int) -> bytes:
    payload = {
        "type": "response.output_text.delta",
        "delta": text,
        "item_id": _ID,
        "output_index": 0,
        "content_index": 0,
        "logprobs": [],
        "sequence_number": number,
    }
    return f"event: response.output_text.delta\ndata: {json.dumps(payload)}\n\n".encode()


def _openai_chat(text: str, number: int) -> bytes:
    payload = {
        "id": _ID,
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "m",
        "choices": [
            {"index": 0, "delta": {"content": text}, "logprobs": None, "finish_reason": None}
        ],
    }
    return f"data: {json.dumps(payload)}\n\n".encode()


def _anthropic(text: str, number: int) -> bytes:
    delta = {"type": "text_delta", "text": text}
    payload = {"type": "content_block_delta", "index": 0, "delta": delta}
    return f"event: content_block_delta\ndata: {json.dumps(payload)}\n\n".encode()


def _gemini(text: str, number: int) -> bytes:
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "index": 0}
    payload = {"candidates": [candidate], "modelVersion": "m", "responseId": _ID}
    return f"data: {json.dumps(payload)}\n\n".encode()


def _vercel_ui(text: str, number: int) -> bytes:
    payload = {"type": "text-delta", "id": "0", "delta": text}
    return f"data: {json.dumps(payload)}\n\n".encode()


def _ag_ui(text: str, number: int) -> bytes:
    payload = {"type": "TEXT_MESSAGE_CONTENT", "messageId": _ID, "delta": text}
    return f"data: {json.dumps(payload)}\n\n".encode()


_BROWSERS = {"vercel_ui": VercelUI(), "ag_ui": AGUI()}
_TARGETS = DIALECTS | _BROWSERS

ByHand = Callable[[str, int], bytes]
BY_HAND: dict[str, ByHand] = {
    "niucore": _niucore,
    "nodexa": _nodexa,
    "openai_responses": _openai_responses,
    "openai_chat": _openai_chat,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "vercel_ui": _vercel_ui,
    "ag_ui": _ag_ui,
}


def report(rounds: int, long: int) -> None:
    measures = {
        "Deltas, against a dict and `json.dumps`": _delta,
        "A relay from Anthropic, against `json.loads` and that": _relay,
    }
    rows = (
        [f"{title}, {count:,} deltas"]
        + [measure(_TARGETS[name], by_hand, count, rounds) for name, by_hand in BY_HAND.items()]
        for title, measure in measures.items()
        for count in (SHORT, long)
    )
    print_table("How fast is writing, beside doing it by hand?", ["Work", *BY_HAND], rows)


def _delta(dialect: Dialect, by_hand: ByHand, count: int, rounds: int) -> str:
    texts = deltas(count, seed=0)
    events = [TextDelta(0, text) for text in texts]

    def with_writer() -> list[bytes]:
        writer = Writer(dialect)
        writer.write(TurnStarted(_ID, "m"))
        writer.write(PartStarted(0, Text()))
        return [writer.write(event) for event in events]

    def without() -> list[bytes]:
        return [by_hand(text, number) for number, text in enumerate(texts)]

    require(_last_payload(with_writer()).keys() == _last_payload(without()).keys(), "a delta")
    return _verdict(*race([with_writer, without], rounds), count)


def _relay(dialect: Dialect, by_hand: ByHand, count: int, rounds: int) -> str:
    upstream = make(Anthropic(), text=count)

    def with_writer() -> bytes:
        parser = Parser(Anthropic())
        writer = Writer(dialect, parser.turn)
        sent = [b"".join(map(writer.write, parser.feed(chunk))) for chunk in upstream.chunks]
        return b"".join([*sent, *map(writer.write, parser.feed_eof())])

    without = partial(_relay_text_by_hand, upstream.chunks, by_hand)
    require(_text_in(with_writer(), dialect) == upstream.content[0], "a relay")
    require(without().count(b"\n\n") == count, "a relay by hand")
    return _verdict(*race([with_writer, without], rounds), count)


def _relay_text_by_hand(frames: list[bytes], by_hand: ByHand) -> bytes:
    """The least that a relay can do: it takes each read for one frame, and passes on only text."""
    sent = []
    for number, frame in enumerate(frames):
        delta = json.loads(frame.partition(b"data: ")[2].decode()).get("delta", {})
        if "text" in delta:
            sent.append(by_hand(delta["text"], number))
    return b"".join(sent)


def _text_in(wire: bytes, dialect: Dialect) -> str:
    if dialect not in _BROWSERS.values():
        return parse(wire, dialect, strict=True).text
    # These have no reader, and both keep their text under the same key.
    lines = [line for line in wire.splitlines() if line.startswith(b"data: {")]
    return "".join(json.loads(line.removeprefix(b"data: ")).get("delta", "") for line in lines)


def _last_payload(frames: list[bytes]) -> dict[str, object]:
    return json.loads(sse.Decoder().feed(frames[-1])[-1].data)


def _verdict(ours: float, theirs: float, count: int) -> str:
    return f"{theirs / ours:.1f}x ({ours / count * 1e6:.2f} µs a delta)"
