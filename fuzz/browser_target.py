"""The writers for web pages, read by strict models of their clients.

The tests give the same turns to the real clients, which are too slow to be fuzzed.
"""

import json

import turnwire as tw
from turnwire import sse, testing
from turnwire.dialects import AGUI, VercelUI

from .choices import Choices
from .streams import DIALECTS, damage, frames_of, valid_stream, wire_of
from .writer_target import made_up_turn


def browser(data: bytes) -> None:
    """A page ends with the turn's text, reasoning and outcome, and runs only the runnable calls."""
    events, turn = any_turn(Choices(data))
    for dialect, page in ((VercelUI(), _VercelPage()), (AGUI({"messages": []}), _AGUIPage())):
        writer = tw.Writer(dialect, turn)
        for event in events:
            assert not page.triggered, "a call was triggered before the ending"
            for item in sse.Decoder().feed(writer.write(event)):
                if isinstance(item, sse.Message) and item.data != "[DONE]":
                    assert page.outcome is None, "a frame came after the ending"
                    page.read(json.loads(item.data))
        assert writer.error is None, writer.error
        assert page.outcome == ("failed" if turn.error else turn.status)
        assert not page.open, f"{page.open} never ended"
        prose = [part.text for part in turn.parts if isinstance(part, tw.Text | tw.Refusal)]
        assert (page.joined("text"), page.joined("reasoning")) == ("".join(prose), turn.reasoning)
        runnable = [call.name for call in turn.tool_calls if page.can_run(call)]
        assert list(page.triggered.values()) == runnable


def any_turn(choose: Choices) -> tuple[list[tw.Event], tw.Turn]:
    """A made-up turn or that of a damaged stream, with its live events or its stored ones."""
    if choose.one_in(3):
        source = choose.pick(DIALECTS)
        frames = frames_of(valid_stream(choose, source, most=3)[0])
        for _ in range(choose.below(12)):
            damage(choose, source, frames)
        events, turn = testing.read(source, wire_of(frames))
    else:
        events, turn = made_up_turn(choose)
    return turn.to_events() if choose.one_in(6) else events, turn


class _Page:
    """Each protocol starts, adds to and ends things by id, and its client rejects any other use."""

    def __init__(self) -> None:
        self.texts: dict[str, dict[str, str]] = {"text": {}, "reasoning": {}, "tool": {}}
        self.open: set[tuple[str, str]] = set()
        self.triggered: dict[str, str] = {}  # The name of each call to run, by its id.
        self.outcome: str | None = None

    def joined(self, kind: str) -> str:
        return "".join(self.texts[kind].values())

    def start(self, kind: str, key: str) -> None:
        assert key not in self.texts[kind], f"{kind} {key} started twice"
        self.texts[kind][key] = ""
        self.open.add((kind, key))

    def add(self, kind: str, key: str, delta: str) -> None:
        assert (kind, key) in self.open, f"{kind} {key} is not open"
        self.texts[kind][key] += delta


class _VercelPage(_Page):
    _status: str | None = None

    def can_run(self, call: tw.ToolCall) -> bool:
        try:
            _ = call.input
        except ValueError:
            return False
        return True

    def read(self, chunk: dict) -> None:
        key = chunk.get("id", chunk.get("toolCallId"))
        match chunk["type"].split("-"):
            case ["start"] | ["message", "metadata"]:
                self._status = chunk["messageMetadata"]["status"]
            case [kind, "start"] | [kind, "input", "start"]:
                self.start(kind, key)
            case [kind, "delta"] | [kind, "input", "delta"]:
                self.add(kind, key, chunk.get("delta") or chunk["inputTextDelta"])
            case [kind, "end"] | [kind, "input", "error"]:
                self.open.remove((kind, key))
            case ["tool", "input", "available"] if not chunk.get("providerExecuted"):
                self.open.remove(("tool", key))
                self.triggered[key] = chunk["toolName"]
            case ["tool", "output", _]:
                assert key in self.texts["tool"], f"call {key} has an output but never started"
                self.open.discard(("tool", key))
            case ["reset", "step"]:
                self.texts = {kind: {} for kind in self.texts}
                self.open.clear()
            case ["finish"]:
                self.outcome = chunk["messageMetadata"]["status"]
            case ["abort" | "error"]:
                self.outcome = self._status


class _AGUIPage(_Page):
    def __init__(self) -> None:
        super().__init__()
        self._call_names: dict[str, str] = {}

    def can_run(self, call: tw.ToolCall) -> bool:
        return True

    def read(self, event: dict) -> None:
        key = event.get("toolCallId") or event.get("messageId") or event.get("stepName")
        match event["type"].lower().split("_"):
            case ["tool", "call", "start"]:
                self.start("tool", key)
                self._call_names[key] = event["toolCallName"]
            case ["tool", "call", "end"]:  # The page runs it, unless a result comes with it.
                self.open.remove(("tool", key))
                self.triggered[key] = self._call_names[key]
            case ["tool", "call", "result"]:
                self.triggered.pop(key, None)
            case [kind, "message", "start"]:
                self.start(kind, key)
            case [kind, _, "content" | "args"]:
                self.add(kind, key, event["delta"])
            case [kind, "message", "end"] | ["step" as kind, "finished"]:
                self.open.remove((kind, key))
            case ["step", "started"]:
                assert ("step", key) not in self.open, f"step {key} is already running"
                self.open.add(("step", key))
            case ["activity", "snapshot"]:  # It replaces any message with its id.
                self.texts["text"].pop(key, None)
                self.texts["reasoning"].pop(key, None)
            case ["messages", "snapshot"]:
                self.texts["tool"].clear()
            case ["run", "finished" | "error"]:
                self.outcome = event["metadata"]["status"]
