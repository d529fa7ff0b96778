"""What a page is told, and when. A subclass spells it in its protocol.

Whatever is not prose or a call is a *card*: a JSON object of some kind, such as `steps`, which the
page draws as it likes. Sending a card again with the same key replaces it.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ... import (
    Action,
    Handover,
    OpaquePart,
    Reasoning,
    Refusal,
    Retracted,
    ServerError,
    ServerToolCall,
    StatusChanged,
    Step,
    StepsUpdated,
    Text,
    ToolCall,
    TurnEnded,
)
from ...seam import JSONObject, dump_json
from ...seam.writing import CannotExpress, OutgoingPart, OutgoingTurn, WireWriter, present, quote
from . import _data

_PROSE = (Text, Reasoning, Refusal)
# A call that was written by hand may have no status.
_FINAL_STATUSES = ("completed", "failed", "incomplete", None)
# AG-UI's client gives up at a frame of 10 MiB, and a character can need a six-byte escape.
_MAX_DELTA_LENGTH = 2**20
# For one card, and for all actions together. Parsed JSON can take 40 times the memory of its text.
_MAX_CARD_SIZE = 8 * 2**20
# For the steps, the sources and the cited pages. No page could draw more.
_MAX_LIST_LENGTH = 10_000

_Item = TypeVar("_Item")


def delta_frames(pattern: bytes, text: str) -> bytes:
    """`text` in as many frames of `pattern` as its length takes."""
    starts = range(0, len(text), _MAX_DELTA_LENGTH)
    return b"".join(pattern % quote(text[start : start + _MAX_DELTA_LENGTH]) for start in starts)


class BrowserWriter(WireWriter):
    part_kinds = (*_PROSE, ToolCall, ServerToolCall, Handover, OpaquePart)
    details = frozenset(["citations", "foreign_citations", "namespace", "sources"])
    one_at_a_time = ()
    waits_for_answers = True
    never_refuses = True

    def __init__(self, turn: OutgoingTurn, ids_of_earlier_calls: Iterable[str] = ()) -> None:
        super().__init__(turn)
        self._ids_of_earlier_calls = frozenset(ids_of_earlier_calls)
        self.pending_actions: dict[str, JSONObject] = {}
        """The card of each action that waits for an answer, by its key."""
        # The frame of each card that is no part, by its kind and key, to resend after a retraction.
        self._cards: dict[tuple[str, str], bytes] = {}
        self._action_keys: dict[str, str] = {}  # By the action as JSON, since ids can repeat.
        self._size_of_actions = 0
        self._forget_parts()

    def _forget_parts(self) -> None:
        self.call_ids: dict[OutgoingPart, str] = {}
        self._taken_call_ids: set[str] = set()
        self._ids_at_opening: dict[OutgoingPart, str | None] = {}
        self._running: dict[OutgoingPart, None] = {}  # The server calls with no outcome yet.

    def open(self, out: OutgoingPart) -> bytes:
        if out.kind in _PROSE:
            return self.open_prose(out)
        if out.kind is ToolCall:
            self._choose_call_id(out)
            self._ids_at_opening[out] = out.part.id
            return self.open_client_call(out)
        if out.kind is ServerToolCall:
            self._choose_call_id(out)
            self._running[out] = None
            return self.open_server_call(out, _data.server_call_data(out.part))
        return self.update(out)

    def delta(self, out: OutgoingPart, text: str) -> bytes:
        if len(text) <= _MAX_DELTA_LENGTH:
            return out.pattern % quote(text)
        return delta_frames(out.pattern, text)

    def update(self, out: OutgoingPart) -> bytes:
        if out.kind is ServerToolCall:
            is_over = out.is_closed and out.part.status in _FINAL_STATUSES
            if is_over or out not in self._running:
                return self._server_outcome(out)
            return self.server_progress(out, _data.server_call_data(out.part))
        if out.kind is Handover:
            return self.part_card("handover", out, _data.handover_data(out.part))
        if out.kind is OpaquePart:
            self.turn.omit("opaque_parts")
            return self.part_card("opaque", out, _data.opaque_data(out.part))
        return b""

    def close(self, out: OutgoingPart) -> bytes:
        return self.close_prose(out) if out.kind in _PROSE else self.update(out)

    def retract(self, void: list[OutgoingPart], event: Retracted) -> bytes:
        return self._start_over()

    def action(self, action: Action) -> bytes:
        data = _data.action_data(action)
        as_json = dump_json(data)
        self._size_of_actions += len(as_json)
        if self._size_of_actions > _MAX_CARD_SIZE:
            raise CannotExpress(f"actions of more than {_MAX_CARD_SIZE} characters in all")
        is_free = action.id and ("action", action.id) not in self._cards
        new_key = action.id if is_free else self.new_id(f"action {len(self._action_keys)}")
        key = self._action_keys.setdefault(as_json, new_key)
        # The answer goes to this chat. After a retry, it may not be the one that the start named.
        chat = present(conversationId=self.turn.latest("conversation_id"))
        self.pending_actions[key] = data | chat | {"state": "pending"}
        return self._keep_card("action", key, self.pending_actions[key])

    def resolve(self, action: Action) -> bytes:
        data = _data.action_data(action)
        key = self._action_keys.get(dump_json(data), action.id)
        self.pending_actions.pop(key, None)
        return self._keep_card("action", key, data | {"state": "resolved"})

    def status(self, event: StatusChanged) -> bytes:
        return self._progress_card("status", _data.status_data(event))

    def steps(self, event: StepsUpdated) -> bytes:
        steps = self._shortened("steps", event.steps)
        card = self._progress_card("steps", {"steps": list(map(_data.step_data, steps))})
        return self.step_changes(steps) + card if card else b""

    def end(self, event: TurnEnded) -> bytes:
        # A page cannot give a call another id, and the server expects the answer under the last.
        has_new_id = any(out.part.id != first for out, first in self._ids_at_opening.items())
        frames = self._start_over() if has_new_id else b""
        return frames + self._last_details() + self.ending(event)

    def fail(self, error: ServerError) -> bytes:
        parts = self.turn.parts.values()
        open_prose = [out for out in parts if out.kind in _PROSE and not out.is_closed]
        return b"".join(
            [*map(self.close_prose, open_prose), self._last_details(), self.failure(error)]
        )

    @property
    def client_calls(self) -> list[OutgoingPart]:
        return [out for out in self.turn.parts.values() if out.kind is ToolCall]

    def turn_data(self) -> JSONObject:
        """What a page needs to answer an action, or to go on with the conversation."""
        latest = self.turn.latest
        return present(
            id=latest("id"),
            model=latest("model"),
            conversationId=latest("conversation_id"),
            requestId=latest("request_id"),
        )

    def _start_over(self) -> bytes:
        """Neither protocol can take back a piece of a message, so all is erased and sent again."""
        erasure = self.erase()
        self._forget_parts()
        return b"".join([erasure, *self._cards.values(), self.resend(self.turn.parts.values())])

    def _last_details(self) -> bytes:
        """An outcome for each server call that has none, and the sources, which can come late."""
        frames = [self._server_outcome(out) for out in list(self._running)]
        if pages := self._pages_in_citations():
            frames.append(self.cited_pages(pages))
        if sources := self.turn.source and self.turn.source.sources:
            listed = list(map(_data.source_data, self._shortened("sources", sources)))
            frames.append(self.card("sources", "", {"sources": listed}))
        return b"".join(frames)

    def _pages_in_citations(self) -> list[JSONObject]:
        pages: dict[str, JSONObject] = {}
        for out in self.turn.parts.values():
            for citation in out.part.citations if out.kind is Text else ():
                if len(pages) < _MAX_LIST_LENGTH and (page := _data.cited_page(citation)):
                    pages.setdefault(page["url"], page)
                else:
                    self.turn.omit("citations")
        return list(pages.values())

    def _shortened(self, name: str, items: Sequence[_Item]) -> Sequence[_Item]:
        if len(items) > _MAX_LIST_LENGTH:
            self.turn.omit(name)
        return items[:_MAX_LIST_LENGTH]

    def _server_outcome(self, out: OutgoingPart) -> bytes:
        self._running.pop(out, None)
        return self.server_outcome(out, _data.server_call_data(out.part))

    def _keep_card(self, kind: str, key: str, data: JSONObject) -> bytes:
        self._cards[kind, key] = self.card(kind, key, data)
        return self._cards[kind, key]

    def _progress_card(self, kind: str, data: JSONObject) -> bytes:
        """Progress only informs, so a report that is too large is left out and the turn goes on."""
        if len(dump_json(data)) > _MAX_CARD_SIZE:
            return self.turn.omit(kind)
        return self._keep_card(kind, "", data)

    def _choose_call_id(self, out: OutgoingPart) -> None:
        """A client takes two calls with one id for the same call."""
        call_id = out.part.id
        if not call_id or call_id in self._taken_call_ids or call_id in self._ids_of_earlier_calls:
            call_id = self.new_id(f"call {out.index}")
        self.call_ids[out] = call_id
        self._taken_call_ids.add(call_id)

    @abstractmethod
    def new_id(self, name: str) -> str:
        """An id that no other turn of the conversation has. The same `name` gives the same id."""

    @abstractmethod
    def open_prose(self, out: OutgoingPart) -> bytes:
        """Text, reasoning or a refusal begins. Like the next two, this sets `out.pattern`."""

    @abstractmethod
    def open_client_call(self, out: OutgoingPart) -> bytes:
        """Show a call, but do not trigger it."""

    @abstractmethod
    def open_server_call(self, out: OutgoingPart, data: JSONObject) -> bytes:
        """Show a call that the server runs."""

    @abstractmethod
    def close_prose(self, out: OutgoingPart) -> bytes:
        """Text, reasoning or a refusal ends."""

    @abstractmethod
    def server_progress(self, out: OutgoingPart, data: JSONObject) -> bytes:
        """A server call changed, and is still running."""

    @abstractmethod
    def server_outcome(self, out: OutgoingPart, data: JSONObject) -> bytes:
        """A server call is over, or the turn is. A correction can follow."""

    @abstractmethod
    def card(self, kind: str, key: str, data: JSONObject) -> bytes:
        """Add or replace a card. The key is empty for a kind of which a turn has only one."""

    def part_card(self, kind: str, out: OutgoingPart, data: JSONObject) -> bytes:
        """Add or replace the card of a part, which a retraction can make void."""
        return self.card(kind, str(out.index), data)

    def step_changes(self, steps: Sequence[Step]) -> bytes:
        """The protocol's own events for the current `steps`, if it has any besides their card."""
        return b""

    @abstractmethod
    def cited_pages(self, pages: list[JSONObject]) -> bytes:
        """The web pages that the text cites, each with a `url` and maybe a `title`."""

    @abstractmethod
    def erase(self) -> bytes:
        """Remove every part of this turn from the page, and nothing of earlier turns."""

    @abstractmethod
    def ending(self, event: TurnEnded) -> bytes:
        """Trigger the `client_calls` if the turn requires action, and end the stream."""

    @abstractmethod
    def failure(self, error: ServerError) -> bytes:
        """End the stream with an error, and trigger no call."""
