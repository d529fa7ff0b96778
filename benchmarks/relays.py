"""Relaying recordings in another API's format, beside LiteLLM."""

import logging
import os
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from turnwire import Dialect, Writer, testing
from turnwire.adapters.threads import EventStream

from . import upstream
from .upstream import URL, Match, Side, Upstream
from .workloads import DIALECTS, Answer, answer_in, recordings

# Without these, importing LiteLLM downloads two files.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"

import litellm
from litellm.llms.custom_httpx.http_handler import HTTPHandler

_ROUTES = [
    ("anthropic", "openai_chat"),
    ("gemini", "openai_chat"),
    ("openai_responses", "openai_chat"),
    ("openai_chat", "openai_chat"),
    ("anthropic", "openai_responses"),
    ("openai_chat", "anthropic"),
]
# A model's name tells LiteLLM which API the upstream speaks.
_MODEL_OF = {
    "anthropic": "anthropic/claude-sonnet-4-5",
    "gemini": "gemini/gemini-2.5-flash",
    "openai_responses": "openai/responses/gpt-5",
    "openai_chat": "hosted_vllm/m",
}
_MESSAGES = [{"role": "user", "content": "Hi"}]


def report(rounds: int, folder: Path) -> None:
    litellm.disable_streaming_logging = True  # Or it hands each chunk to a logging thread.
    litellm.suppress_debug_info = True
    logging.disable()
    warnings.simplefilter("ignore")
    source, matches = Upstream(httpx), []
    request = {"stream": True, "api_key": "unused", "api_base": URL}
    request["client"] = HTTPHandler(client=source.client)
    for origin, target in _ROUTES:
        read_back = partial(_read_back, DIALECTS[target])
        ours = Side(partial(_relay, source.client, DIALECTS[origin], DIALECTS[target]), read_back)
        theirs = Side(partial(_LITELLM_TO[target], model=_MODEL_OF[origin], **request), read_back)
        streams = recordings(folder, origin)
        matches.append(Match(f"{origin} to {target}", streams, source, ours, theirs))
    upstream.report("How much faster is a relay than LiteLLM?", matches, rounds)


def _relay(client: httpx.Client, origin: Dialect, target: Dialect) -> list[bytes]:
    with (
        client.stream("POST", URL) as response,
        EventStream(response, origin, raise_on_failure=False) as events,
    ):
        writer = Writer(target, events.turn)
        return [writer.write(event) for event in events]


def _read_back(target: Dialect, sent: list[bytes]) -> Answer:
    return answer_in(testing.read(target, sent)[1])


def _to_chat(**request: Any) -> list[bytes]:
    usage = {"include_usage": True}
    chunks = litellm.completion(messages=_MESSAGES, stream_options=usage, **request)
    return [*_frames(chunks), b"data: [DONE]\n\n"]


def _to_responses(**request: Any) -> list[bytes]:
    return _frames(litellm.responses(input="Hi", **request))


def _to_anthropic(**request: Any) -> list[bytes]:
    return list(litellm.anthropic.messages.create(messages=_MESSAGES, max_tokens=1, **request))


def _frames(chunks: Iterable[Any]) -> list[bytes]:
    """With the settings that LiteLLM's proxy uses."""
    payloads = (chunk.model_dump_json(exclude_none=True, exclude_unset=True) for chunk in chunks)
    return [f"data: {payload}\n\n".encode() for payload in payloads]


_LITELLM_TO = {
    "openai_chat": _to_chat,
    "openai_responses": _to_responses,
    "anthropic": _to_anthropic,
}
