"""The wire events that Nodexa and OpenAI Responses share."""

from typing import ClassVar

from ... import Refusal, Text, TurnStatus, Usage
from ...seam import Draft, Fields, JSONObject, Reader, TurnBuilder, on
from . import _output, _reasoning
from ._final_output import FinalOutput
from ._items import Item, Items, Place

_ENDINGS = {
    "requires_action": TurnStatus.REQUIRES_ACTION,
    "incomplete": TurnStatus.INCOMPLETE,
    "cancelled": TurnStatus.CANCELLED,
}
# The first event echoes the whole request, tools and instructions included. An open stream keeps
# none of that, nor what the turn holds already: only the fields that are not named here.
_NOT_KEPT = frozenset(
    """id object status model created_at completed_at output usage error incomplete_details
    background conversation frequency_penalty instructions max_output_tokens max_tool_calls metadata
    moderation parallel_tool_calls presence_penalty previous_response_id prompt prompt_cache_key
    prompt_cache_retention reasoning safety_identifier service_tier store temperature text
    tool_choice tools top_logprobs top_p truncation user""".split()  # noqa: SIM905
)


class ResponsesReader(Reader):
    __slots__ = ("_extras", "_outputs", "final", "items")

    type_field = "type"
    stable_ids: ClassVar[bool]

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self.items = Items(builder.limits.max_parts, stable_ids=self.stable_ids)
        self._extras: JSONObject | None = None
        self._outputs: dict[str | None, JSONObject] = {}  # Of calls, by their call id.
        self.final: JSONObject | None = None

    @on("response.created")
    def created(self, payload: Fields) -> None:
        response = payload.object("response")
        if not self.builder.started:
            self.note_opening(response)
        self.builder.start(id=response.identifier("id"))

    @on("response.output_text.delta")
    def text_delta(self, payload: Fields) -> None:
        self.append_content(payload, Text)

    @on("response.reasoning_summary_text.delta")
    def reasoning_delta(self, payload: Fields) -> None:
        self.append_reasoning(payload, payload.integer("summary_index") or 0)

    @on("response.function_call_arguments.delta")
    def arguments_delta(self, payload: Fields) -> None:
        self.append(payload, "function_call")

    @on("response.output_item.added")
    def item_added(self, payload: Fields) -> None:
        fields = payload.object("item", vital=True)
        if place := self._place_of_item(payload, fields):
            item = self.items.for_added(place)
            if item.done:
                self.builder.deviate("an item was added after it was done")
            elif len(item.drafts) > 1:  # Its `done` will bring all these up to date at once.
                item.raw = fields.raw
            else:
                fields.raw = fields.raw if item.number else fields.compact()
                self.read_item(item, fields)

    @on("response.output_item.done")
    def item_done(self, payload: Fields) -> None:
        fields = payload.object("item", vital=True)
        if place := self._place_of_item(payload, fields):
            item = self.items.for_done(place)
            if item.done and place.type == "message":
                if place.id or fields.raw == item.raw:
                    return  # A repeat. If its text differs, the final payload will settle it.
                item = self.items.create(place)
            elif item.done and len(item.drafts) > 1:
                return
            item.done = True
            self.read_item(item, fields)

    @on("response.mcp_call.in_progress", "response.mcp_call.completed", "response.mcp_call.failed")
    def server_call_progress(self, payload: Fields) -> None:
        self.progress(payload, self.item(payload, payload.event.split(".")[1]))

    @on("response.completed")
    def ending(self, payload: Fields) -> None:
        builder, response = self.builder, payload.object("response", vital=True)
        self.describe(response)
        builder.describe(finish_reason=response.object("incomplete_details").string("reason"))
        status = response.string("status")
        if payload.event not in ("response.completed", "response.done"):
            status = payload.event.removeprefix("response.")
        is_whole = status not in ("failed", "incomplete", "cancelled")
        self.read_output(response, is_whole)
        builder.usage(_usage(response.object("usage")))
        self.final = response.raw or None
        if status == "failed":
            self.on_error(Fields({"error": response.raw.get("error")}, "error"))
        else:
            self.end(_ENDINGS.get(status or "", TurnStatus.COMPLETED))

    @on("response.error")
    def error(self, payload: Fields) -> None:
        self.on_error(payload)

    def raw(self) -> JSONObject | None:
        if self.final is not None or not self.builder.started:
            return self.final
        turn = self.builder.turn
        known = {"id": turn.id, "object": "response", "status": "in_progress", "model": turn.model}
        created_at = {"created_at": int(turn.created_at.timestamp())} if turn.created_at else {}
        return known | created_at | (self._extras or {}) | {"output": self.streamed_output()}

    # For subclasses to extend

    def place_of(self, item: Fields) -> Place:
        item_type = item.string("type") or ""
        return Place(item_type, item.identifier("id"), item.identifier("call_id"))

    def read_item(self, item: Item, fields: Fields) -> None:
        item_type, _, call_id, _ = item.place
        if self._outputs and item_type in _output.CALL_TYPES and call_id in self._outputs:
            item.raw = fields.raw
            _output.answer(self.builder, item, self._outputs[call_id])
        elif item_type in _output.OUTPUT_TYPES and call_id:
            self._outputs[call_id] = fields.raw
            if call := self.items.call(_output.OUTPUT_TYPES[item_type], call_id):
                _output.answer(self.builder, call, fields.raw)
        _output.read_item(self.builder, item, fields)

    def read_output(self, response: Fields, is_whole: bool) -> set[Item]:
        """Read the final output, and return the items that it lists."""
        # Outputs first, so that a call that has one is never offered to the client.
        for fields in response.objects("output", vital=True):
            if str(fields.raw.get("type")).endswith("_call_output") and fields.raw.get("call_id"):
                self._outputs[fields.identifier("call_id") or ""] = fields.raw
        output = FinalOutput(self.builder, self.items, self.place_of, self.read_item)
        output.read(response, is_whole)
        return output.listed

    def end(self, status: TurnStatus) -> None:
        self.builder.end(status)

    # For handlers to call

    def note_opening(self, response: Fields) -> None:
        self.describe(response)
        if not response.raw.keys() <= _NOT_KEPT:
            self._extras = {
                key: value for key, value in response.raw.items() if key not in _NOT_KEPT
            }

    def describe(self, response: Fields) -> None:
        self.builder.describe(
            id=response.identifier("id"),
            model=response.string("model"),
            created_at=response.time("created_at"),
            conversation_id=_conversation_id(response) if "conversation" in response.raw else None,
            metadata=response.raw.get("metadata") or None,
        )

    def place(self, payload: Fields, item_type: str) -> Place:
        """What an event says with `item_id`, `call_id` and `output_index`."""
        return Place(
            item_type,
            payload.identifier("item_id"),
            payload.identifier("call_id") if "call_id" in payload.raw else None,
            payload.integer("output_index"),
        )

    def item(self, payload: Fields, item_type: str, *, is_delta: bool = False) -> Item:
        return self.items.for_event(self.place(payload, item_type), is_delta=is_delta)

    def append_content(self, payload: Fields, kind: type[Text | Refusal]) -> None:
        if text := payload.delta("delta"):
            item = self.item(payload, "message", is_delta=True)
            index = payload.integer("content_index")
            self.builder.append(_output.content_draft(self.builder, item, kind, index), text)

    def append_reasoning(self, payload: Fields, piece: object) -> Draft | None:
        if not (text := payload.delta("delta")):
            return None
        item = self.item(payload, "reasoning", is_delta=True)
        draft = _reasoning.piece_draft(self.builder, item, piece)
        self.builder.append(draft, text)
        return draft

    def settle_reasoning(self, payload: Fields, piece: object, text: str) -> None:
        if text:
            item = self.items.for_repeat(self.place(payload, "reasoning"))
            _reasoning.settle_piece(self.builder, item, piece, text)
            self.builder.repeatable = False

    def draft(self, item: Item) -> Draft:
        return _output.draft_of(self.builder, item)

    def append(self, payload: Fields, item_type: str) -> None:
        if text := payload.delta("delta"):
            self.builder.append(self.draft(self.item(payload, item_type, is_delta=True)), text)

    def progress(self, payload: Fields, item: Item) -> None:
        """A server call's status is the last word of the event's name."""
        status = payload.event.rpartition(".")[2]
        is_new = not item.drafts
        if is_new:  # It was never added, so this is all that is known of it.
            item.raw = item.raw | {"status": status}
        draft = self.draft(item)
        is_stale = status == "in_progress" and draft.get("status") in ("completed", "failed")
        is_news = not is_stale and self.builder.update(
            draft,
            status=status,
            error=_output.error_of(payload),
            query=payload.string("query"),
            results_count=payload.integer("results_count"),
        )
        if not is_news and not is_new:
            self.builder.heartbeat()

    def streamed_output(self) -> list[JSONObject]:
        return [_output.assemble(item) for item in self.items.all()]

    def _place_of_item(self, payload: Fields, item: Fields) -> Place | None:
        item_type, item_id, call_id, _ = self.place_of(item)
        if not item_type:
            self.builder.deviate(f"{payload.event} has no item type")
            self.builder.unknown(payload.event, payload.raw)
            return None
        return Place(item_type, item_id, call_id, payload.integer("output_index"))


def _conversation_id(response: Fields) -> str | None:
    response = response.lenient()
    return response.string("conversation") or response.object("conversation").string("id")


def _usage(usage: Fields) -> Usage:
    input_details = usage.object("input_tokens_details")
    return Usage(
        input_tokens=usage.integer("input_tokens"),
        output_tokens=usage.integer("output_tokens"),
        total_tokens=usage.integer("total_tokens"),
        cached_tokens=input_details.integer("cached_tokens"),
        cache_write_tokens=input_details.integer("cache_write_tokens"),
        reasoning_tokens=usage.object("output_tokens_details").integer("reasoning_tokens"),
        raw=usage.raw,
    )
