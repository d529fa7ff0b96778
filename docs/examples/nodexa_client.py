"""Ask Nodexa a question, run the tools that it calls, and sign in where it asks. Needs httpx.

    export NODEXA_URL=https://HOST/v1/responses NODEXA_API_KEY=... NODEXA_ASSISTANT=asst_...
    python nodexa_client.py "Note that I am away during my next meeting."

Nodexa's reference of events does not give the URL, the header for the key, the format of
`x-user-tokens` or all of a request's body. Check the ones here against your API.
"""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from getpass import getpass
from typing import Any

import httpx

import turnwire as tw
from turnwire.adapters.threads import EventStream
from turnwire.dialects import Nodexa

MAX_REQUESTS = 20  # So that a model which never stops calling tools cannot run up a bill.


def add_note(text: str) -> str:
    """A tool with an effect, which therefore must not run twice."""
    with open("notes.txt", "a", encoding="utf-8") as notes:
        print(text, file=notes)
    return "saved"


TOOLS: dict[str, Callable[..., object]] = {"add_note": add_note}
TOOL_DEFINITIONS = [
    {
        "type": "function",
        "name": "add_note",
        "description": "Add a line to the user's notes.",
        "parameters": {
            "type": "object",
            "properties": {"text": {"type": "string"}},
            "required": ["text"],
        },
    }
]


@dataclass(repr=False)  # It holds tokens, which must not reach a log.
class Conversation:
    http: httpx.Client
    url: str
    request: dict[str, Any]
    """The request to send next. Once tools have run, it holds their results."""
    tokens: dict[str, str] = field(default_factory=dict)

    def run(self) -> tw.Turn:
        """Return the first turn that asks for nothing more. It may be `incomplete`.

        If this raises, you can call it again: it goes on from `request`, so no tool runs twice.
        """
        for _ in range(MAX_REQUESTS):
            turn = self.send()
            sign_ins = [each for each in turn.pending_actions if isinstance(each, tw.OAuthRequired)]
            if sign_ins:
                # The same request is repeated. That replaces this turn, so its calls are not run.
                for action in sign_ins:
                    self.tokens[action.provider_id or action.id] = sign_in(action)
            elif turn.tool_calls:
                outputs = [
                    {"type": "function_call_output", "call_id": call.id, "output": run_tool(call)}
                    for call in turn.tool_calls
                ]
                self.request = self.request | {"input": outputs, "previous_response_id": turn.id}
            else:
                return turn
        raise tw.TurnError(f"there is no answer after {MAX_REQUESTS} requests")

    def send(self) -> tw.Turn:
        headers = {"x-user-tokens": json.dumps(self.tokens)} if self.tokens else {}
        with (
            self.http.stream("POST", self.url, json=self.request, headers=headers) as response,
            EventStream(response, Nodexa()) as events,
        ):
            # Calls wait for the ending, since Nodexa can still take them back, or fail.
            for event in events:
                show(event)
        return events.turn


def run_tool(call: tw.ToolCall) -> str:
    """The result for the model. It never raises, which would lose the results of earlier calls."""
    if call.name not in TOOLS:
        return f"Error: there is no tool named {call.name!r}."
    try:
        return json.dumps(TOOLS[call.name](**call.input), default=str)
    except Exception as problem:
        # Only its class: an exception's text can hold a password, and the model may repeat it.
        return f"Error: the call failed with {type(problem).__name__}. Check its arguments."


# The rest is the user interface. Put your own in its place.


def show(event: tw.Event) -> None:
    match event:
        case tw.TextDelta():
            print(event.text, end="", flush=True)
        case tw.Retracted():
            print(f"\n[Nodexa starts again.]\n{event.text}", end="", flush=True)
        case tw.PartStarted(part=tw.ServerToolCall() as call):
            print(f"\n[Running {call.name or call.kind}]", flush=True)
        case tw.PartStarted(part=tw.Handover() as handover):
            print(f"\n[Connecting you to {handover.to_specialist}]", flush=True)


def sign_in(action: tw.OAuthRequired) -> str:
    print(f"\n{action.plugin_name} needs {', '.join(action.required_scopes)}.")
    print(f"Sign in at {action.auth_url}", flush=True)
    return getpass("Then paste the token: ").strip()


def main(question: str) -> None:
    request = {
        "model": os.environ["NODEXA_ASSISTANT"],
        "input": question,
        "tools": TOOL_DEFINITIONS,
        "stream": True,
    }
    with httpx.Client(
        headers={"Authorization": f"Bearer {os.environ['NODEXA_API_KEY']}"},
        timeout=httpx.Timeout(10, read=Nodexa.idle_timeout),  # Heartbeats are 15 s apart.
    ) as http:
        conversation = Conversation(http, os.environ["NODEXA_URL"], request)
        while True:
            try:
                print(f"\n[{conversation.run().status}]")
                return
            except tw.TurnError as error:
                print(f"\n{error.message}")
            except httpx.RequestError as error:  # Its text can quote a header, and so the key.
                print(f"\nThe request failed: {type(error).__name__}")
            # Nodexa has no replay, so its own tools may run again. The user has to decide.
            print("Send the last request again? [y/N]", flush=True)
            if sys.stdin.readline().strip() != "y":
                sys.exit(1)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
