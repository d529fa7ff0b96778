"""The ways to show a turn."""

import json
import sys
from itertools import zip_longest
from typing import Protocol

from .. import (
    Action,
    ActionRequired,
    ActionResolved,
    Dialect,
    Event,
    Handover,
    OAuthRequired,
    OpaquePart,
    Part,
    PartEnded,
    Reasoning,
    Refusal,
    Retracted,
    ServerToolCall,
    StatusChanged,
    Step,
    StepsUpdated,
    TextDelta,
    ToolApproval,
    ToolCall,
    Turn,
    Unknown,
    to_dict,
)
from ._console import escape_controls, note, write


class View(Protocol):
    """`show` gets the events of each read, and `finish` the turn once it has ended."""

    def show(self, events: list[Event]) -> None: ...
    def finish(self, turn: Turn) -> None: ...


class ConvertedView:
    """For `--to`: the same turn as a stream of another dialect."""

    def __init__(self, dialect: Dialect, turn: Turn) -> None:
        from .. import Writer  # Only now, so that reading a stream does not pay for it.

        self.writer = Writer(dialect, turn)

    def show(self, events: list[Event]) -> None:
        frames = b"".join(map(self.writer.write, events)).decode()
        write(escape_controls(frames) if sys.stdout.isatty() else frames)

    def finish(self, turn: Turn) -> None:
        if omitted := self.writer.omitted:
            note(f"omitted: {', '.join(omitted)}")


class EventsView:
    """For `--events`: one line of JSON for each event."""

    def __init__(self, *, raw: bool) -> None:
        self._raw = raw

    def show(self, events: list[Event]) -> None:
        write("".join(json.dumps(to_dict(event, raw=self._raw)) + "\n" for event in events))

    def finish(self, turn: Turn) -> None:
        """The ending was the last line."""


class JsonView:
    """For `--json`: the final turn."""

    def __init__(self, *, raw: bool) -> None:
        self._raw = raw

    def show(self, events: list[Event]) -> None:
        """Only the final turn is wanted."""

    def finish(self, turn: Turn) -> None:
        write(json.dumps(turn.to_dict(raw=self._raw), indent=2) + "\n")


class AnswerView:
    """The default: the answer's text on stdout, and a note on stderr for everything else.

    A terminal gets the text as it arrives. A pipe or a file gets only the final text, since the
    server may still retract what it has sent.
    """

    def __init__(self) -> None:
        self._is_terminal = sys.stdout.isatty()
        self._is_mid_line = False
        self._steps: tuple[Step, ...] = ()

    def show(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, TextDelta):
                self._text(event.text)
                continue
            for words in self._notes(event):
                self._note(words)
            if isinstance(event, Retracted):
                self._text(event.text)
        sys.stdout.flush()

    def finish(self, turn: Turn) -> None:
        if not self._is_terminal:
            write(turn.text + "\n")
        self._end_line()
        for deviation in turn.deviations:
            self._note(f"deviation: {deviation}")
        if turn.usage:
            counts = to_dict(turn.usage).items()
            shown = [f"{n} {name.removesuffix('_tokens')}" for name, n in counts if type(n) is int]
            self._note(f"usage: {', '.join(shown)}")
        if turn.error is None:
            outcome = ": ".join(filter(None, [turn.status, turn.incomplete_reason]))
            self._note(_words(outcome, turn.finish_reason and f"({turn.finish_reason})"))

    def _notes(self, event: Event) -> list[str]:
        match event:
            case PartEnded(part=part) if words := _describe_part(part):
                return [words]
            case ActionRequired(action=action):
                return [_describe_action(action)]
            case ActionResolved(action=action):
                return [f"resolved: {action.id}"]
            case Retracted(reason=reason):
                return [f"retracted: {reason}"]
            case StatusChanged(code=code, message=message):
                return [_words("status:", code, message)]
            case StepsUpdated(steps=steps):
                before, self._steps = self._steps, steps
                pairs = zip_longest(steps, before)
                return [_describe_step(step) for step, old in pairs if step and step != old]
            case Unknown(name=name) if not name.endswith(".delta"):
                return [f"unknown event: {name}"]
        return []

    def _text(self, text: str) -> None:
        if self._is_terminal and text:
            sys.stdout.write(escape_controls(text))
            self._is_mid_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._is_mid_line:
            self._is_mid_line = False
            write("\n")

    def _note(self, words: str) -> None:
        if sys.stderr.isatty():
            self._end_line()
        sys.stdout.flush()
        note(words)


def _describe_part(part: Part) -> str | None:
    match part:
        case ToolCall():
            flag = None if part.complete else "(incomplete)"
            return _words("tool call:", flag, part.name, part.id, part.arguments)
        case ServerToolCall():
            what = part.name or part.kind
            return _words(
                "server tool:", what, part.status, part.error, part.query or part.arguments
            )
        case Handover():
            return _words("handover:", part.from_specialist, "->", part.to_specialist, part.reason)
        case Refusal():
            return f"refusal: {part.text}"
        case Reasoning() if part.text:
            return f"reasoning: {part.text}"
        case OpaquePart():
            return f"item: {part.type}"
    return None


def _describe_step(step: Step) -> str:
    return _words("step:", step.label or step.key, step.status and f"({step.status})")


def _describe_action(action: Action) -> str:
    subject = None
    if isinstance(action, ToolApproval):
        subject = ", ".join(tool.name or "?" for tool in action.tools)
    elif isinstance(action, OAuthRequired):
        subject = _words(action.plugin_name, action.provider_id and f"({action.provider_id})")
    answer = action.endpoint and f"-> POST {action.endpoint}"
    return _words("action required:", action.kind, action.id, subject, answer)


def _words(*words: str | None) -> str:
    return " ".join(filter(None, words))
