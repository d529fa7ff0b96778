"""One turn from several responses: retries, failovers and restarts."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import turnwire as tw
from turnwire import testing
from turnwire.dialects import NiuCore, Nodexa

from .choices import Choices
from .reconnect_target import check_story
from .streams import DIALECTS

_ERROR = testing.frame("error", {"error": {"message": "busy", "type": "overloaded_error"}})
ENDINGS = ("cut", "error", "status 503", "empty", "restart", "restart after failing")


class Try(NamedTuple):
    """One request, and what becomes of it."""

    dialect: tw.Dialect
    wire: bytes
    stop: int
    """The byte at which the response fails."""
    ending: str
    asks_to_resume: bool
    """A server that has another response ignores that, and sends its own from the start."""


def attempts(data: bytes) -> None:
    """After any mix of cuts, retried errors, other dialects, other answers and restarts from a
    stored turn, the turn is that of the last attempt alone, and no action is asked twice."""
    choose = Choices(data)
    responses = [_response(choose, seed) for seed in range(1 + choose.below(3))]
    tries = []
    for _ in range(2 + choose.below(4)):
        dialect, wire = choose.pick(responses)
        stop = choose.below(len(wire))
        tries.append(Try(dialect, wire, stop, choose.pick(ENDINGS), choose.one_in(3)))
    check_attempts(tries, read_size=choose.pick([7, 300, 10**6]), answers=choose.one_in(2))


def _response(choose: Choices, seed: int) -> tuple[tw.Dialect, bytes]:
    """Its words are few, so that two answers often begin alike."""

    def words() -> list[str]:
        return [choose.pick(["a", "a", "aa", "b", "é\n"]) for _ in range(choose.below(7))]

    dialect, content = choose.pick([NiuCore(), Nodexa(), *DIALECTS]), {}
    if isinstance(dialect, NiuCore):
        content["actions"] = [tw.ToolApproval(id=f"act_{n}") for n in range(choose.below(3))]
    else:
        arguments = [json.dumps({"v": words()}) for _ in range(choose.below(3))]
        content["tool_calls"] = [tw.ToolCall(name="f", arguments=each) for each in arguments]
        content["reasoning"] = words()
    if isinstance(dialect, Nodexa) and choose.one_in(3):
        content["actions"] = [tw.OAuthRequired(id="plugin")]
    usage = tw.Usage(9, 1 + seed) if choose.below(4) else None
    return dialect, testing.stream(dialect, words(), usage=usage, seed=seed, **content)


def check_attempts(tries: Sequence[Try], *, read_size: int = 10**6, answers: bool = False) -> None:
    """The last of the `tries` does not fail. With `answers`, each action is answered at once."""
    client = _Client(tries[0].dialect, read_size, answers)
    for number, each in enumerate(tries, 1):
        client.read(each if number < len(tries) else each._replace(stop=len(each.wire), ending=""))
        if client.parser.done:  # It was the last, or the stream looked whole where it stopped.
            break
    client.events += client.parser.feed_eof()
    turn = client.parser.turn
    check_story(client.events, turn)
    assert max(client.asked.values(), default=1) == 1, client.asked

    wire = each.wire if number == len(tries) else each.wire[: client.furthest[each.wire]]
    alone = _Client(each.dialect, 10**6, answers)
    alone.take(alone.parser.feed(wire))
    alone.parser.feed_eof()
    assert _record(turn) == _record(alone.parser.turn)


class _Client:
    """Makes each request, and keeps the events that its user has seen since the last restart."""

    def __init__(self, dialect: tw.Dialect, read_size: int, answers: bool) -> None:
        self.parser = tw.Parser(dialect, retry=lambda error: True)
        self.events: list[tw.Event] = []
        self.asked: Counter[tuple[str | None, str]] = Counter()
        self.furthest: dict[bytes, int] = {}
        self._read_size, self._answers = read_size, answers
        self._asker: dict[str, str | None] = {}  # The turn id, by the id of an unanswered action.
        self._server_has: dict[str | None, bytes] = {}

    def read(self, each: Try) -> None:
        frames = testing.rechunk(each.wire)
        starts = [0, *accumulate(map(len, frames))]
        parser, stop = self.parser, each.stop
        if each.ending in ("status 503", "empty"):
            parser.reconnect(http_status=503 if each.ending == "status 503" else 200)
            self.take(parser.feed_eof(keep_open=True))
            return
        if each.ending == "error":
            stop = max(start for start in starts if start <= stop)
        cursor = int(parser.cursor.event_id or 0)
        resumes = each.asks_to_resume and cursor > 0
        first = cursor if resumes and self._server_has.get(parser.turn.id) == each.wire else 0
        sent = [
            b"id: %d\n%b" % (place + 1, frames[place][: stop - starts[place]])
            for place in range(first, len(frames))
            if starts[place] < stop
        ]
        self.furthest[each.wire] = max(stop, starts[first])
        self._server_has[testing.read(each.dialect, each.wire)[1].id] = each.wire
        parser.reconnect(resume=resumes, dialect=each.dialect)
        for chunk in testing.rechunk(b"".join(sent), self._read_size):
            self.take(parser.feed(chunk))
        if each.ending == "error":
            self.take(parser.feed(_ERROR))
        self.take(parser.feed_eof(keep_open=True))
        if each.ending.startswith("restart") and not parser.done:
            self._restart(each.dialect, fails_first=each.ending != "restart")

    def take(self, events: list[tw.Event]) -> None:
        self.events += events
        for event in events:
            if isinstance(event, tw.ActionRequired):
                self.asked[self.parser.turn.id, event.action.id] += 1
                if self._answers and isinstance(event.action, tw.ToolApproval):
                    self.parser.resolve(event.action.id)
                else:
                    self._asker[event.action.id] = self.parser.turn.id
            elif isinstance(event, tw.ActionResolved) and event.action.id in self._asker:
                # An action that was withdrawn with no answer may be asked again.
                del self.asked[self._asker.pop(event.action.id), event.action.id]

    def _restart(self, dialect: tw.Dialect, *, fails_first: bool) -> None:
        if fails_first:
            self.parser.abort()
        stored = tw.Turn.from_dict(json.loads(json.dumps(self.parser.turn.to_dict())))
        self.parser = tw.Parser(dialect, retry=lambda error: True, turn=stored)
        self.events = self.parser.turn.to_events()
        # A stored turn knows only the actions of the response that it shows.
        self.asked = Counter({key: n for key, n in self.asked.items() if key[0] == stored.id})


def _record(turn: tw.Turn) -> str:
    """No event can take a usage away, so one that was replaced by none is left empty."""
    data = turn.to_dict(raw=True) | {"deviations": None, "extra_usage": None}
    if turn.usage == tw.Usage():
        data["usage"] = None
    return json.dumps(data)
