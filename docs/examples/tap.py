"""Record the usage and the time to the first token of each answer that an official SDK gets.

Needs openai, anthropic and httpx2, the HTTP client that they use.

    export OPENAI_API_KEY=... ANTHROPIC_API_KEY=...
    python tap.py openai MODEL "Why is the sky blue?" 2>>usage.jsonl
    python tap.py anthropic MODEL "Why is the sky blue?" 2>>usage.jsonl

The tap reads the raw response as the SDK does, so the code that calls the SDK does not change. It
gives one record for each HTTP response, streamed or not, even for one that the SDK retries.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import anthropic
import httpx2
import openai

import turnwire as tw
from turnwire.dialects import Anthropic, OpenAIChat, OpenAIResponses

DIALECTS = {
    "/chat/completions": OpenAIChat(),
    "/responses": OpenAIResponses(),
    "/v1/messages": Anthropic(),
}
Token = tw.TextDelta | tw.ReasoningDelta | tw.RefusalDelta | tw.ArgumentsDelta
Record = Callable[[dict[str, Any]], None]


class Tap(httpx2.SyncByteStream):
    """Passes a response's bytes on unchanged. A parser never raises for bad ones."""

    def __init__(self, response: httpx2.Response, dialect: tw.Dialect, record: Record) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        self.stream = response.stream
        self.parser = tw.Parser(dialect, http_status=response.status_code)
        self.record = record
        self.sent_at: float = response.request.extensions["sent_at"]
        self.first_token_seconds: float | None = None

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.stream:
            self.note(self.parser.feed(chunk))
            yield chunk
        self.note(self.parser.feed_eof())

    def note(self, events: list[tw.Event]) -> None:
        if self.first_token_seconds is None and any(isinstance(each, Token) for each in events):
            self.first_token_seconds = time.monotonic() - self.sent_at

    def close(self) -> None:
        self.stream.close()
        self.parser.abort()  # This does nothing unless the SDK stopped before the ending.
        turn = self.parser.turn
        usage = tw.Usage.sum([turn.usage, turn.extra_usage])
        # No text and no error message, since those can hold the user's secrets or the key.
        self.record(
            {
                "id": turn.id,
                "model": turn.model,
                "status": turn.status,
                "input_tokens": usage.input_tokens,  # None if the server did not say.
                "output_tokens": usage.output_tokens,
                "first_token_seconds": self.first_token_seconds,
            }
        )


def tap_hooks(record: Record) -> dict[str, list[Callable[..., Any]]]:
    """The `event_hooks` for the HTTP client of a blocking SDK."""

    def on_request(request: httpx2.Request) -> None:
        request.headers["accept-encoding"] = "identity"  # The tap lies below the decompression.
        request.extensions["sent_at"] = time.monotonic()

    def on_response(response: httpx2.Response) -> None:
        for path, dialect in DIALECTS.items():
            if response.request.method == "POST" and response.url.path.endswith(path):
                response.stream = Tap(response, dialect, record)

    return {"request": [on_request], "response": [on_response]}


# The rest is ordinary use of the SDKs, but for `http_client`.


def ask_openai(model: str, question: str, record: Record) -> Iterator[str]:
    http = openai.DefaultHttpxClient(event_hooks=tap_hooks(record))
    with (
        openai.OpenAI(http_client=http) as client,
        client.chat.completions.create(
            model=model,
            messages=[{"role": "user", "content": question}],
            stream=True,
            stream_options={"include_usage": True},  # Otherwise a Chat stream has no usage.
        ) as stream,
    ):
        for chunk in stream:
            yield from (choice.delta.content or "" for choice in chunk.choices)


def ask_anthropic(model: str, question: str, record: Record) -> Iterator[str]:
    http = anthropic.DefaultHttpxClient(event_hooks=tap_hooks(record))
    with (
        anthropic.Anthropic(http_client=http) as client,
        client.messages.stream(
            model=model, messages=[{"role": "user", "content": question}], max_tokens=1024
        ) as stream,
    ):
        yield from stream.text_stream


def main(provider: str, model: str, question: str) -> None:
    ask = ask_openai if provider == "openai" else ask_anthropic
    for text in ask(model, question, lambda record: print(json.dumps(record), file=sys.stderr)):
        print(text, end="", flush=True)
    print()


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("openai", "anthropic"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
