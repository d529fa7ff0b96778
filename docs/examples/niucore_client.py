"""Ask NiuCore a question, and answer its actions at a Unix terminal. Needs httpx.

    export NIUCORE_CHAT_URL=https://HOST/chats/CHAT_ID NIUCORE_API_KEY=...
    python niucore_client.py order-8842 "Has order 8842 shipped?"

The first argument is the idempotency key: NiuCore replays the turn of a key that it knows, and does
not run it again. So after a crash, run the same command to go on.

NiuCore's reference of events does not give the requests' headers and bodies, or the start of the
actions' path. Check the ones here against your API.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from select import select
from tempfile import NamedTemporaryFile

import httpx

import turnwire as tw
from turnwire.adapters import Attempt, Reconnecting
from turnwire.adapters.asyncio import EventStream
from turnwire.dialects import NiuCore


async def chat(http: httpx.AsyncClient, key: str, question: str) -> tw.Turn:
    """Read one turn to its ending, over drops and restarts. See `error` on the result."""

    @asynccontextmanager
    async def connect(attempt: Attempt) -> AsyncIterator[httpx.Response]:
        await asyncio.sleep(attempt.number / 2)
        body, headers = {"content": question}, {"Idempotency-Key": key}
        async with http.stream("POST", "messages/stream", json=body, headers=headers) as response:
            yield response

    async def answer(action: tw.Action) -> None:
        while action.endpoint and (decision := await decide(action)):
            with suppress(httpx.HTTPError):
                reply = await http.post(action.endpoint, json={"action_id": action.id} | decision)
                reply.raise_for_status()
                # Only now: a crash may make us ask twice, but never leaves NiuCore waiting.
                events.resolve(action.id)
                store(events.turn, file)
                return
            print("[That answer did not get through.]")

    def handle(event: tw.Event) -> None:
        show(event)
        # The turn can be ahead of the event, and may have stopped waiting already.
        if isinstance(event, tw.ActionRequired) and event.action in events.turn.pending_actions:
            # In a task, so that the loop reads on, and sees if the turn is cancelled meanwhile.
            questions[event.action.id] = tasks.create_task(answer(event.action))
        elif isinstance(event, tw.ActionResolved) and event.action.id in questions:
            questions.pop(event.action.id).cancel()

    file = Path(f"{key}.turn.json")
    stored = tw.Turn.from_dict(json.loads(file.read_text())) if file.exists() else None
    source = Reconnecting(connect, attempts=5, retry=may_replay)
    events = EventStream(source, NiuCore(), turn=stored, raise_on_failure=False)
    questions: dict[str, asyncio.Task[None]] = {}
    async with events, asyncio.TaskGroup() as tasks:
        for event in events.turn.to_events():  # What was stored. The replay gives only the rest.
            handle(event)
        async for event in events:
            handle(event)
            if not isinstance(event, tw.TextDelta):  # A replay brings back any text that is lost.
                store(events.turn, file)
        for task in questions.values():
            task.cancel()
    if events.turn.error is None:
        file.unlink(missing_ok=True)
    return events.turn


def may_replay(error: tw.TurnError) -> bool:
    """Whether to repeat the request with the same key."""
    if isinstance(error, tw.ServerError) and error.code:  # A replay would mostly repeat this error.
        return error.advice is tw.Advice.REPLAY_SAME_KEY
    return error.advice is tw.Advice.CHECK_STATUS  # A drop, or a proxy's 5xx.


def store(turn: tw.Turn, file: Path) -> None:
    """Keep an open turn where only this user can read it, and never leave half a file."""
    if turn.status in (tw.TurnStatus.STREAMING, tw.TurnStatus.WAITING):
        with NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            json.dump(turn.to_dict(), draft)
        os.replace(draft.name, file)


# The rest is the user interface. Put your own in its place.

KEYBOARD = asyncio.Lock()
NEXT_STEPS: dict[tw.Advice | None, str] = {
    tw.Advice.CHECK_STATUS: "Check the turn's status, with the same key, before you use a new one.",
    tw.Advice.CHECK_LATER: "NiuCore is recovering the turn. Check its status later.",
    tw.Advice.REPLAY_SAME_KEY: "Run this again with the same key, to read the stored result.",
    tw.Advice.RETRY_NEW_KEY: "Run this again with a new key.",
    tw.Advice.INSPECT_MESSAGES: "The turn may have had effects. Read the chat's messages first.",
}


def show(event: tw.Event) -> None:
    match event:
        case tw.TextDelta():
            print(event.text, end="", flush=True)
        case tw.Retracted():
            print(f"\n[The answer was rewritten.]\n{event.text}", end="", flush=True)
        case tw.ActionRequired(tw.OtherAction(kind=kind)):
            print(f"\n[NiuCore waits for {kind!r}, which this program cannot answer.]", flush=True)


async def decide(action: tw.Action) -> dict[str, object] | None:
    """The user's answer to `action`, or `None` to send nothing. It is cancelled if it is late."""
    match action:
        case tw.ToolApproval():
            calls = [(tool.name, tool.input) for tool in action.tools]
            return {"approved": await ask(f"Run {calls}? [y/N]") == "y"}
        case tw.PlanApproval():
            return {"approved": await ask(f"Follow the plan {action.payload!r}? [y/N]") == "y"}
        case tw.Elicitation():
            return {"response": await ask(f"NiuCore asks {action.payload!r}")}
        case tw.AuthRequired():  # The API cannot connect a connector. Any answer cancels.
            reply = await ask(f"Connect {action.payload!r} in NiuCore, then Enter. Or type cancel.")
            return {"cancelled": True} if reply == "cancel" else None
    return None


async def ask(prompt: str) -> str:
    """Like `input`, which cannot be cancelled."""

    def typed() -> bytes:
        return os.read(sys.stdin.fileno(), 4096) if select([sys.stdin], [], [], 0)[0] else b""

    async with KEYBOARD:
        while typed():  # A late "y" to an earlier question must not approve this one.
            pass
        print(f"\n{prompt}", flush=True)
        while not (line := typed()):
            await asyncio.sleep(0.05)
        return line.decode().strip()


async def main(key: str, question: str) -> None:
    async with httpx.AsyncClient(
        base_url=os.environ["NIUCORE_CHAT_URL"],
        headers={"Authorization": f"Bearer {os.environ['NIUCORE_API_KEY']}"},
        timeout=httpx.Timeout(10, read=NiuCore.idle_timeout),  # Pings are 15 s apart.
    ) as http:
        turn = await chat(http, key, question)
    print(f"\n[{turn.status}]")
    if turn.error:
        sys.exit(f"{turn.error.message}\n{NEXT_STEPS.get(turn.error.advice, '')}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1], sys.argv[2]))
