"""A gateway that asks OpenAI, and Anthropic if that fails. Needs httpx, starlette and uvicorn.

    export OPENAI_API_KEY=... OPENAI_MODEL=... ANTHROPIC_API_KEY=... ANTHROPIC_MODEL=...
    python gateway.py 8000

    /v1/chat/completions       OpenAI's Chat API, streamed or not. A Chat stream cannot take text
                               back, so it fails over only until the answer begins.
    /held/v1/chat/completions  The same, but it holds the answer until its ending, and so can fail
                               over at any point. It sends nothing meanwhile.
    /api/chat                  For the AI SDK's `useChat`. It streams, and fails over at any point.

turnwire translates answers, not requests. This program translates messages of plain text, and
refuses the rest. It does not check who calls it, so it listens only on this machine.
"""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

import turnwire as tw
from turnwire.adapters import Attempt, Body, Reconnecting
from turnwire.adapters.asyncio import EventStream
from turnwire.dialects import Anthropic, OpenAIChat, VercelUI

MAX_TOKENS = 4096
log = logging.getLogger("gateway")
Messages = list[dict[str, str]]


def ask_openai(http: httpx.AsyncClient, messages: Messages) -> httpx.Request:
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    body = {
        "model": os.environ["OPENAI_MODEL"],
        "messages": messages,
        "max_completion_tokens": MAX_TOKENS,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    return http.build_request("POST", url, json=body, headers=headers)


def ask_anthropic(http: httpx.AsyncClient, messages: Messages) -> httpx.Request:
    url = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com") + "/v1/messages"
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    body = {
        "model": os.environ["ANTHROPIC_MODEL"],
        "system": "\n".join(each["content"] for each in messages if each["role"] == "system"),
        "messages": [each for each in messages if each["role"] != "system"],
        "max_tokens": MAX_TOKENS,
        "stream": True,
    }
    return http.build_request("POST", url, json=body, headers=headers)


PROVIDERS = [(ask_openai, OpenAIChat()), (ask_anthropic, Anthropic())]


class Mode(Enum):
    JSON = auto()
    STREAM = auto()
    HELD_STREAM = auto()
    USE_CHAT = auto()


@dataclass
class Relay:
    """The response to one request, as an ASGI application."""

    http: httpx.AsyncClient
    messages: Messages
    mode: Mode
    retry_after: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with asyncio.TaskGroup() as tasks:
            answering = tasks.create_task(self.answer(scope, receive, send))
            # This returns when the response is complete, or as soon as the client leaves.
            await receive()
            answering.cancel()  # That closes the provider's response, which stops the bill.

    async def answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        source = Reconnecting(self.connect, attempts=len(PROVIDERS), retry=self.may_fail_over)
        async with EventStream(source, OpenAIChat(), raise_on_failure=False) as events:
            # Nothing is sent until the answer begins, so that an early failure keeps its status.
            turn, is_live = events.turn, self.mode in (Mode.STREAM, Mode.USE_CHAT)
            early = []
            async for event in events:
                if is_live:
                    early.append(event)
                    if turn.parts:
                        break
            if turn.error or self.mode is Mode.JSON:
                status, body = tw.serialize(turn, OpenAIChat())
                headers = {"retry-after": self.retry_after} if self.retry_after else {}
                await Response(body, status, headers, "application/json")(scope, receive, send)
                return

            writer = tw.Writer(VercelUI() if self.mode is Mode.USE_CHAT else OpenAIChat(), turn)
            head = [(name.encode(), value.encode()) for name, value in writer.headers.items()]
            await send({"type": "http.response.start", "status": 200, "headers": head})
            more = {"type": "http.response.body", "more_body": True}
            for event in early if is_live else turn.to_events():
                await send(more | {"body": writer.write(event)})
            async for event in events:
                await send(more | {"body": writer.write(event)})
        await send({"type": "http.response.body"})

    @asynccontextmanager
    async def connect(self, attempt: Attempt) -> AsyncIterator[Body]:
        ask, dialect = PROVIDERS[attempt.number]
        self.retry_after = None
        response = await self.http.send(ask(self.http, self.messages), stream=True)
        self.retry_after = response.headers.get("retry-after")
        try:
            yield Body(response, dialect=dialect)
        finally:
            await response.aclose()

    def may_fail_over(self, error: tw.TurnError) -> bool:
        status = error.http_status if isinstance(error, tw.ServerError) else None
        # Not the error's message: a provider that refuses a key can quote it.
        log.warning("A provider failed: %s, HTTP status %s", type(error).__name__, status)
        is_bad_request = status in (400, 413, 422)
        is_too_late = self.mode is Mode.STREAM and bool(error.turn.parts)
        return not (is_bad_request or is_too_late)


async def chat_completions(request: Request) -> ASGIApp:
    try:
        body = await request.json()
        if others := body.keys() - {"model", "messages", "stream", "stream_options"}:
            return refusal(f"This gateway does not support {', '.join(sorted(others))}.")
        messages = [text_message(each["role"], each["content"]) for each in body["messages"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return refusal("The body must be JSON, with messages of plain text.")
    streamed = Mode.HELD_STREAM if request.url.path.startswith("/held/") else Mode.STREAM
    return Relay(request.state.http, messages, streamed if body.get("stream") else Mode.JSON)


async def use_chat(request: Request) -> ASGIApp:
    try:
        messages = []
        for message in (await request.json())["messages"]:
            if any(part["type"] == "file" for part in message["parts"]):
                return refusal("This gateway does not support files.")
            text = "".join(part["text"] for part in message["parts"] if part["type"] == "text")
            # An answer that failed or was stopped can be empty, and providers refuse that.
            if text:
                messages.append(text_message(message["role"], text))
    except (ValueError, LookupError, TypeError):
        return refusal("The body must be JSON, with the messages of useChat.")
    return Relay(request.state.http, messages, Mode.USE_CHAT)


def text_message(role: str, content: object) -> dict[str, str]:
    if role not in ("system", "user", "assistant") or not isinstance(content, str):
        raise ValueError("this is no message of plain text")
    return {"role": role, "content": content}


def refusal(message: str) -> Response:
    return JSONResponse({"error": {"type": "invalid_request_error", "message": message}}, 400)


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Any]]:
    # Each answer holds a connection for as long as it streams, and httpx's default allows 100.
    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(timeout=httpx.Timeout(10, read=120), limits=limits) as http:
        for ask, _ in PROVIDERS:
            ask(http, [])  # A missing setting raises now, and not during the first outage.
        yield {"http": http}


app = Starlette(
    routes=[
        Route("/v1/chat/completions", chat_completions, methods=["POST"]),
        Route("/held/v1/chat/completions", chat_completions, methods=["POST"]),
        Route("/api/chat", use_chat, methods=["POST"]),
    ],
    lifespan=lifespan,
)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
