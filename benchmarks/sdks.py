"""Reading recordings, beside the stream helpers of the official SDKs."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import anthropic
import httpx
import httpx2
import openai
from google import genai

from turnwire import Dialect
from turnwire.adapters.threads import EventStream

from . import upstream
from .upstream import URL, Match, Side, Upstream
from .workloads import DIALECTS, Answer, answer_in, recordings

_SDK_OF = {
    "openai_responses": "openai, Responses",
    "openai_chat": "openai, Chat",
    "anthropic": "anthropic",
    "gemini": "google-genai",
}


def report(rounds: int, folder: Path) -> None:
    matches = []
    for name, title in _SDK_OF.items():
        source, theirs = connect(name)
        ours = Side(partial(_read, source.client, DIALECTS[name]), lambda answer: answer)
        matches.append(Match(title, recordings(folder, name), source, ours, theirs))
    upstream.report("How much faster is reading than the official SDK?", matches, rounds)


def connect(name: str) -> tuple[Upstream, Side]:
    """The SDK for a dialect, and the upstream that it is connected to."""
    warnings.simplefilter("ignore")  # The SDKs warn of each field that breaks their schema.
    if name == "gemini":
        source = Upstream(httpx)
        return source, _google_genai(source.client)
    source = Upstream(httpx2)
    settings = {"api_key": "unused", "base_url": URL, "http_client": source.client}
    if name == "anthropic":
        messages = anthropic.Anthropic(**settings).beta.messages
        helper = partial(messages.stream, model="m", messages=[], max_tokens=1)
        return source, Side(partial(_drain, helper, "get_final_message"), _in_message)
    client = openai.OpenAI(**settings)
    if name == "openai_chat":
        helper = partial(client.chat.completions.stream, model="m", messages=[])
        return source, Side(partial(_drain, helper, "get_final_completion"), _in_completion)
    helper = partial(client.responses.stream, model="m", input="")
    return source, Side(partial(_drain, helper, "get_final_response"), _in_response)


def _read(client: Any, dialect: Dialect) -> Answer:
    """As an SDK's helper does: build and iterate the events, then give the final result."""
    with client.stream("POST", URL) as response, EventStream(response, dialect) as events:
        for _ in events:
            pass
    return answer_in(events.turn)


def _drain(helper: Callable[[], AbstractContextManager[Any]], get_final: str) -> Any:
    with helper() as stream:
        for _ in stream:
            pass
        return getattr(stream, get_final)()


def _google_genai(http_client: httpx.Client) -> Side:
    """It has nothing that joins the chunks, so it is timed only for giving them."""
    options = genai.types.HttpOptions(base_url=URL, httpx_client=http_client)
    client = genai.Client(vertexai=False, api_key="unused", http_options=options)
    config = {"automatic_function_calling": {"disable": True}}

    def consume() -> list[Any]:
        return list(client.models.generate_content_stream(model="m", contents="Hi", config=config))

    return Side(consume, _in_chunks)


def _in_message(message: Any) -> Answer:
    text = "".join(block.text for block in message.content if block.type == "text")
    return text, [block.name for block in message.content if block.type == "tool_use"]


def _in_completion(completion: Any) -> Answer:
    message = completion.choices[0].message
    return message.content or "", [call.function.name for call in message.tool_calls or ()]


def _in_response(response: Any) -> Answer:
    calls = [item for item in response.output if item.type in ("function_call", "custom_tool_call")]
    return response.output_text, [call.name for call in calls]


def _in_chunks(chunks: list[Any]) -> Answer:
    parts = [part for chunk in chunks for part in chunk.parts or ()]
    text = "".join(part.text or "" for part in parts if not part.thought)
    calls = [part.function_call for part in parts if part.function_call]
    return text, [call.name for call in calls if call.name]  # Further pieces of a call have none.
