"""A consumer as users write one. mypy and pyright check it, and it has no casts."""

import asyncio
import urllib.request
from collections.abc import AsyncIterator, Iterable
from typing import assert_never

import turnwire as tw
from turnwire import sse, testing
from turnwire.adapters.asyncio import EventStream as AsyncEventStream
from turnwire.adapters.threads import EventStream
from turnwire.dialects import NiuCore, OpenAIChat


def describe(event: tw.Event) -> str:
    match event:
        case tw.TurnStarted(id=turn_id):
            return turn_id or ""
        case tw.PartStarted(part=part) | tw.PartUpdated(part=part) | tw.PartEnded(part=part):
            return describe_part(part)
        case tw.TextDelta() | tw.ReasoningDelta() | tw.RefusalDelta() | tw.ArgumentsDelta():
            return event.text
        case tw.Retracted(text=text):
            return text
        case tw.ActionRequired(action=action) | tw.ActionResolved(action=action):
            return describe_action(action)
        case tw.StatusChanged(tools=tools):
            return ", ".join(tools)
        case tw.StepsUpdated(steps=steps):
            return steps[-1].label or ""
        case tw.UsageUpdated(usage=usage):
            return str((usage.total_tokens or 0) + 1)
        case tw.Heartbeat():
            return ""
        case tw.Unknown(name=name):
            return name
        case tw.TurnEnded(status=status):
            return status.value
        case tw.TurnFailed(error=error):
            return error.message + error.turn.text
        case _:
            assert_never(event)


def describe_part(part: tw.Part) -> str:
    match part:
        case tw.Text(text) | tw.Reasoning(text) | tw.Refusal(text):
            return text
        case tw.ToolCall(name=name) | tw.ServerToolCall(kind=name) | tw.OpaquePart(type=name):
            return name
        case tw.Handover(to_specialist=specialist):
            return specialist or ""
        case _:
            assert_never(part)


def describe_action(action: tw.Action) -> str:
    match action:
        case tw.ToolApproval(tools=tools):
            return tools[0].name or ""
        case tw.OAuthRequired(auth_url=url) | tw.AuthRequired(resolution=url):
            return url or ""
        case tw.PlanApproval() | tw.Elicitation() | tw.OtherAction():
            return action.id
        case _:
            assert_never(action)


def blocking(url: str, chunks: Iterable[bytes]) -> list[tw.ToolCall]:
    with urllib.request.urlopen(url) as response, EventStream(response, NiuCore()) as events:
        print([describe(event) for event in events])
    with open(url, "rb") as file:
        EventStream(file, NiuCore(), drain=True).until_done()
    return EventStream(chunks, OpenAIChat(choice=1), strict=True).until_done().tool_calls


async def concurrent(reader: asyncio.StreamReader, chunks: AsyncIterator[bytes]) -> tw.Turn:
    async with AsyncEventStream(reader, NiuCore(), idle_timeout=None) as events:
        print([describe(event) async for event in events])
    return await AsyncEventStream(chunks, NiuCore(), idle_timeout=5).until_done()


def framed_by_the_host(dialect: tw.Dialect) -> list[tw.Event]:
    parser = tw.Parser(dialect, limits=tw.Limits(max_parts=5))
    items = sse.Decoder().feed(testing.stream(dialect, "Hi"))
    return [event for item in items for event in parser.feed_message(item)]


def spent(turns: list[tw.Turn]) -> tw.Usage:
    return tw.Usage.sum(usage for turn in turns for usage in (turn.usage, turn.extra_usage))


def going_on(stored: tw.Turn) -> tw.TurnError | None:
    parser = tw.Parser(NiuCore(), retry=lambda error: bool(error.retryable), turn=stored)
    parser.reconnect(dialect=OpenAIChat())
    return parser.failure
