"""The accumulated turn, as callers see it."""

import copy
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar, cast

from .._model._actions import Action
from .._model._errors import TurnError
from .._model._events import Event
from .._model._parts import Handover, Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from .._model._plain import plain
from .._model._values import IncompleteReason, JSONObject, Source, Step, TurnStatus, Usage
from .._util._text import excerpt
from ._as_events import events_of
from ._state import STORED, TurnState

_Kind = TypeVar("_Kind", ToolCall, ServerToolCall, Handover)


class Turn:
    """A live, read-only view of one answer. You get it from `parser.turn`, `parse` or `from_dict`.

        turn = parse(body, dialect)
        print(turn.text, turn.usage)
        for call in turn.tool_calls:
            print(call.name, call.input)

    Each list that it returns is your own. Like its parser, it belongs to one thread at a time, so
    hand a `snapshot()` to any other. Two turns are equal if they say the same, whatever their `raw`
    fields and `deviations`. They have no hash.
    """

    __slots__ = ("_make_raw", "_state")

    def __init__(self, state: TurnState, make_raw: Callable[[], Any] | None = None) -> None:
        self._state = state
        # The reader's `raw` method. The reader refers to the state, so keeping this in the state
        # would make a reference cycle.
        self._make_raw = make_raw

    @property
    def status(self) -> TurnStatus:
        """Pending, streaming or waiting, and then one of the six endings."""
        state = self._state
        if state.status is TurnStatus.STREAMING and state.is_waiting:
            return TurnStatus.WAITING
        return state.status

    @property
    def id(self) -> str | None:
        """The server's id for this answer."""
        return self._state.id

    @property
    def model(self) -> str | None:
        """The model that answered."""
        return self._state.model

    @property
    def provider(self) -> str | None:
        """Who served the model."""
        return self._state.provider

    @property
    def conversation_id(self) -> str | None:
        """The chat or conversation that the turn belongs to."""
        return self._state.conversation_id

    @property
    def request_id(self) -> str | None:
        """The server's id for the request."""
        return self._state.request_id

    @property
    def finish_reason(self) -> str | None:
        """Why the answer stopped, in the wire's own words."""
        return self._state.finish_reason

    @property
    def incomplete_reason(self) -> IncompleteReason | None:
        """Why the status is `incomplete`, if it is."""
        return self._state.incomplete_reason

    @property
    def role(self) -> str | None:
        """Who speaks, in the wire's own words."""
        return self._state.role

    @property
    def created_at(self) -> datetime | None:
        """When the server created the answer, as an aware time."""
        return self._state.created_at

    @property
    def parts(self) -> list[Part]:
        """The parts that stand, in order of arrival."""
        return [draft.part for draft in self._state.drafts]

    @property
    def text(self) -> str:
        """The answer: all `Text` parts, joined with no separator."""
        return self._state.joined(Text)

    @property
    def reasoning(self) -> str:
        """All `Reasoning` parts, joined with no separator."""
        return self._state.joined(Reasoning)

    @property
    def refusal(self) -> str:
        """All `Refusal` parts, joined with no separator."""
        return self._state.joined(Refusal)

    @property
    def tool_calls(self) -> list[ToolCall]:
        """What the client should run now. Empty unless the turn ended as `requires_action`."""
        runnable = self._state.status is TurnStatus.REQUIRES_ACTION
        return self._parts_of(ToolCall) if runnable else []

    @property
    def server_calls(self) -> list[ServerToolCall]:
        """The calls that the server ran, or is running."""
        return self._parts_of(ServerToolCall)

    @property
    def handovers(self) -> list[Handover]:
        """Each passing of the conversation between specialists."""
        return self._parts_of(Handover)

    @property
    def tools_requested(self) -> list[str]:
        """The server tools that status events announced, one name per call."""
        return list(self._state.tools_requested or ())

    @property
    def actions(self) -> list[Action]:
        """Every action that the server asked for."""
        return list(self._state.actions.actions) if self._state.actions else []

    @property
    def pending_actions(self) -> list[Action]:
        """The actions that still wait for an answer."""
        return self._state.actions.pending() if self._state.actions else []

    @property
    def steps(self) -> list[Step]:
        """The server's latest non-empty list of steps."""
        return list(self._state.steps)

    @property
    def sources(self) -> list[Source]:
        """The library fragments that served as context."""
        return list(self._state.sources)

    @property
    def metadata(self) -> Any:
        """The request's metadata, as the server sent it back."""
        return self._state.metadata

    @property
    def anonymization(self) -> Any:
        """The server's anonymization report, as sent."""
        return self._state.anonymization

    @property
    def usage(self) -> Usage | None:
        """The token counts, if the server reported any."""
        return self._state.usage

    @property
    def extra_usage(self) -> Usage | None:
        """Tokens that were spent but are not in `usage`, or `None` if there are none."""
        return self._state.extra_usage

    @property
    def error(self) -> TurnError | None:
        """Why the turn failed or was interrupted."""
        return self._state.error

    @property
    def deviations(self) -> list[str]:
        """The departures from the protocol that were survived: the first 100 distinct ones."""
        return list(self._state.deviations)

    @property
    def raw(self) -> Any:
        """What the API's non-streaming call would have returned, or as much as is known of it."""
        return self._make_raw() if self._make_raw else self._state.raw

    def raise_for_status(self) -> None:
        """Raise `error`, if there is one. Call it after the ending."""
        if self._state.error is not None:
            raise self._state.error

    def snapshot(self) -> "Turn":
        """A picklable copy that shares nothing mutable with this turn."""
        return copy.deepcopy(self)

    def to_events(self) -> list[Event]:
        """The turn so far as events, with no retraction and one delta for each part.

        Use it to draw a stored turn, or to give one to a `Writer`. The parts are numbered from 0,
        as they are by a parser that goes on from this turn.
        """
        return list(events_of(self._state))

    def to_dict(self, *, raw: bool = False) -> JSONObject:
        """Every attribute as plain JSON data, for `from_dict` to load in this or a later release.

        The `raw` fields are left out unless `raw` is true. They are large, but a next request may
        need them.
        """
        names = [name for name in ATTRIBUTES if raw or name != "raw"]
        return {name: plain(getattr(self, name), raw) for name in names}

    @staticmethod
    def from_dict(data: JSONObject) -> "Turn":
        """The turn that `to_dict` made `data` from. To go on with it, pass it to `Parser`.

        Raises `ValueError`, which names the field, if `data` is damaged.
        """
        from ._loading import load_turn  # Here, so that only those who load pay for it.

        return load_turn(Turn, data)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Turn):
            return NotImplemented
        return _what_it_says(self) == _what_it_says(other)

    def __getstate__(self) -> JSONObject:
        return {name: getattr(self, name) for name in STORED}

    def __setstate__(self, values: JSONObject) -> None:
        self._state, self._make_raw = TurnState.from_values(values), None

    def __repr__(self) -> str:
        return f"<Turn {self.status} id={self.id!r} text={excerpt(self.text, 60)!r}>"

    def _parts_of(self, kind: type[_Kind]) -> list[_Kind]:
        return cast("list[_Kind]", [draft.part for draft in self._state.by_kind.get(kind, ())])


def rebind(turn: Turn, state: TurnState, make_raw: Callable[[], Any] | None) -> None:
    """Make `turn` a view of another state. It is no method, since only a parser may do this."""
    Turn.__init__(turn, state, make_raw)


def _what_it_says(turn: Turn) -> JSONObject:
    """The turn's data, without the fields that only tell how the answer travelled."""
    data = turn.to_dict()
    del data["deviations"]
    for name in ("parts", "tool_calls", "server_calls", "handovers"):
        data[name] = [part | {"origin": None} for part in data[name]]
    if data["error"] is not None:
        data["error"].pop("is_private", None)
    return data


ATTRIBUTES = [name for name, member in vars(Turn).items() if isinstance(member, property)]
