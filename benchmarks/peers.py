"""The other readers, each on its best footing: fed bytes directly, with no HTTP client between."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

Framer = Callable[[list[bytes]], Iterable[Any]]
"""Takes reads and gives objects with `data`."""


def _launchdarkly() -> Framer:
    from ld_eventsource.reader import _BufferedLineReader, _SSEReader

    return lambda chunks: _SSEReader(_BufferedLineReader.lines_from(chunks)).events_and_comments()


def _httpx_sse() -> Framer:
    from httpx_sse._decoders import SSEDecoder, SSELineDecoder

    def frame(chunks: list[bytes]) -> Iterator[Any]:
        text, lines, events = _utf8_decoder(), SSELineDecoder(), SSEDecoder()
        for chunk in chunks:
            for line in lines.decode(text.decode(chunk)):
                if (event := events.decode(line)) is not None:
                    yield event

    return frame


def _httpx2() -> Framer:
    from httpx2._sse import _SSEParser

    def frame(chunks: list[bytes]) -> Iterator[Any]:
        text, parser = _utf8_decoder(), _SSEParser()
        for chunk in chunks:
            yield from parser.decode(text.decode(chunk))

    return frame


def _sseclient() -> Framer:
    from sseclient import SSEClient

    return lambda chunks: SSEClient(iter(chunks)).events()


def _standard_library(chunks: list[bytes]) -> Iterator[Any]:
    """The loop that people write by hand. It knows only `data` lines."""
    pieces = []
    for chunk in chunks:
        pieces.append(chunk)
        if b"\n" not in chunk:
            continue
        *lines, pending = b"".join(pieces).split(b"\n")
        pieces = [pending]
        for line in lines:
            if line.startswith(b"data:"):
                yield SimpleNamespace(data=line[5:].strip().decode())


def _utf8_decoder() -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-8")()


def framers() -> dict[str, Framer]:
    """The installed peers, or else the standard library."""
    known = {
        "ld_eventsource": _launchdarkly,
        "httpx_sse": _httpx_sse,
        "httpx2": _httpx2,
        "sseclient": _sseclient,
    }
    installed = {name: load() for name, load in known.items() if find_spec(name)}
    return installed or {"stdlib": _standard_library}


def json_readers() -> dict[str, Callable[[str], Any]]:
    if not find_spec("orjson"):
        return {"json": json.loads}
    import orjson

    return {"json": json.loads, "orjson": orjson.loads}


def sdk_reader(name: str) -> Callable[[list[bytes]], Any] | None:
    """The official SDK's stream helper for a dialect: takes reads, gives the final object."""
    package = {"openai_responses": "openai", "openai_chat": "openai", "anthropic": "anthropic"}
    if name not in package or not find_spec(package[name]):
        return None
    import httpx2

    body: list[bytes] = []
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=iter(body))
    )
    settings = {
        "api_key": "unused",
        "base_url": "http://127.0.0.1",
        "http_client": httpx2.Client(transport=transport),
    }
    request: dict[str, Any] = {"model": "m", "messages": []}
    if name == "anthropic":
        import anthropic

        helper, final = anthropic.Anthropic(**settings).beta.messages, "get_final_message"
        request["max_tokens"] = 1
    else:
        import openai

        client = openai.OpenAI(**settings)
        helper, final = client.chat.completions, "get_final_completion"
        if name == "openai_responses":
            helper, final, request = (
                client.responses,
                "get_final_response",
                {"model": "m", "input": ""},
            )

    def read(chunks: list[bytes]) -> Any:
        body[:] = chunks
        with helper.stream(**request) as stream:
            for _ in stream:
                pass
            return getattr(stream, final)()

    return read
