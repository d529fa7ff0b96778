"""The wire events that Nodexa and OpenAI Responses share."""

from typing import ClassVar

from ... import IncompleteReason, Refusal, Text, ToolCall, TruncatedStream, TurnStatus, Usage
from ...seam import Draft, Fields, JSONObject, Reader, Repeat, TurnBuilder, load_json_or, on
from . import _output, _reasoning
from ._final_output import FinalOutput
from ._items import Item, ItemKey, Items
from ._status import ending_of, is_abandoned, is_in_progress


class ResponsesReader(Reader):
    __slots__ = ("_opening", "_outputs", "final", "items", "last_reasoning")

    type_field = "type"
    stable_ids: ClassVar[bool]

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self.items = Items(builder.limits.max_parts, stable_ids=self.stable_ids)
        self._opening = ""  # As text: it echoes the request, and is five times larger parsed.
        self._outputs: dict[str | None, JSONObject] = {}  # Of calls, by their call id.
        self.last_reasoning: Draft | None = None  # The part of the last reasoning delta.
        self.final: JSONObject | None = None

    @on("response.created")
    def created(self, payload: Fields) -> None:
        if not self.builder.started:
            self.note_opening(payload)
        self.builder.start(id=payload.object("response").identifier("id"))

    @on("response.output_text.delta")
    def text_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append(payload, "message", Text)

    @on("response.reasoning_summary_text.delta")
    def reasoning_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append(payload, "reasoning", payload.integer("summary_index") or 0)

    @on("response.function_call_arguments.delta")
    def arguments_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append(payload, "function_call")

    @on("response.output_item.added")
    def item_added(self, payload: Fields) -> None:
        fields = payload.object("item", vital=True)
        if key := self._key_of_item(payload, fields):
            item = self.items.for_added(key)
            if item.done:
                self.builder.deviate("an item was added after it was done")
            elif len(item.drafts) > 1:  # Its `done` will bring all these up to date at once.
                item.raw = fields.raw
            else:
                self.read_item(item, fields)

    @on("response.output_item.done")
    def item_done(self, payload: Fields) -> None:
        fields = payload.object("item", vital=True)
        if key := self._key_of_item(payload, fields):
            item = self.items.for_done(key)
            if item.done and key.type == "message":
                if key.id or fields.raw == item.raw:
                    return  # A repeat. If its text differs, the final payload will settle it.
                item = self.items.create(key)
            elif item.done and len(item.drafts) > 1:
                return
            item.done = True
            self.read_item(item, fields)

    @on("response.mcp_call.in_progress", "response.mcp_call.completed", "response.mcp_call.failed")
    def server_call_progress(self, payload: Fields) -> None:
        self.progress(payload, self.item(payload, payload.event.split(".")[1]))

    @on("response.completed")
    def ending(self, payload: Fields) -> None:
        response = payload.object("response", vital=True)
        self.describe(response)
        status = response.as_text("status")
        # The official SDKs know no `response.cancelled`, so `response.incomplete` stands in for it.
        is_cancelled = payload.event == "response.incomplete" and status == "cancelled"
        if payload.event not in ("response.completed", "response.done") and not is_cancelled:
            status = payload.event.removeprefix("response.")
        self._end_with(response, status)

    @on("response.error")
    def error(self, payload: Fields) -> None:
        self.on_error(payload)

    def on_document(self, document: Fields) -> None:
        raw = document.raw
        if raw.get("object") != "response" and not ("output" in raw and "status" in raw):
            return
        self.describe(document)
        self.builder.start()
        if raw.get("status") in ("queued", "in_progress"):
            self.read_output(document, is_whole=False)
            self.final = raw
            raise TruncatedStream(f"the answer says that it is still {raw['status']}")
        self._end_with(document, document.as_text("status"))

    def raw(self) -> JSONObject | None:
        if self.final is not None:
            return self._with_streamed_items(self.final)
        if not self.builder.started:
            return None
        turn = self.builder.turn
        known = {"id": turn.id, "object": "response", "status": "in_progress", "model": turn.model}
        opening = Fields(load_json_or(self._opening, {})).object("response").raw
        return opening | known | {"output": self.streamed_output()}

    # For subclasses to extend

    def key_of(self, item: Fields) -> ItemKey:
        item_type = item.string("type") or ""
        call_id = item.identifier("call_id") if "call_id" in item.raw else None
        return ItemKey(item_type, item.identifier("id"), call_id)

    def read_item(self, item: Item, fields: Fields) -> None:
        item_type, _, call_id, _ = item.key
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
        output = response.objects("output", vital=True)
        for fields in output:
            if fields.raw.get("call_id") and str(fields.raw.get("type")).endswith("_call_output"):
                self._outputs[fields.identifier("call_id") or ""] = fields.raw
        final = FinalOutput(self.builder, self.items, self.key_of, self.read_item)
        final.read(response, output, is_whole)
        return final.listed

    def end(self, status: TurnStatus | IncompleteReason) -> None:
        self.builder.end(status)

    # For handlers to call

    def note_opening(self, payload: Fields) -> None:
        if response := payload.object("response"):
            self.describe(response)
            self._opening = payload.source

    def describe(self, response: Fields) -> None:
        conversation = response.raw.get("conversation")  # An id, or an object that has one.
        if type(conversation) is dict:
            conversation = conversation.get("id")
        self.builder.describe(
            id=response.identifier("id"),
            model=response.string("model"),
            created_at=response.time("created_at"),
            conversation_id=conversation if type(conversation) is str else None,
            metadata=response.raw.get("metadata") or None,
        )

    def key_in(self, payload: Fields, item_type: str) -> ItemKey:
        """What an event says with `item_id`, `call_id` and `output_index`."""
        return ItemKey(
            item_type,
            payload.identifier("item_id"),
            payload.identifier("call_id") if "call_id" in payload.raw else None,
            payload.integer("output_index"),
        )

    def item(self, payload: Fields, item_type: str) -> Item:
        return self.items.for_event(self.key_in(payload, item_type))

    def append(
        self, payload: Fields, item_type: str, piece: object = None
    ) -> Draft | Repeat | None:
        """Read a delta. `piece` is a message's kind of part, or which summary of reasoning."""
        if not (text := payload.delta("delta")):
            return None
        builder, items, key = self.builder, self.items, self.key_in(payload, item_type)
        revision = items.revision
        item = items.for_event(key, is_delta=True)
        if piece is Text or piece is Refusal:
            draft = _output.content_draft(builder, item, piece, payload.integer("content_index"))
        elif item_type == "reasoning":
            draft = self.last_reasoning = _reasoning.piece_draft(builder, item, piece)
        else:
            draft = _output.draft_of(builder, item)
        builder.append(draft, text)
        if items.revision != revision:
            return None
        is_id_noise = item.key.id != key.id and items.is_found_under_any_id(item, key)
        return Repeat(draft, ignore=("item_id",)) if is_id_noise else draft

    def settle_reasoning(self, payload: Fields, piece: object, text: str) -> None:
        if text:
            item = self.items.for_repeat(self.key_in(payload, "reasoning"))
            _reasoning.settle_piece(self.builder, item, piece, text)

    def progress(self, payload: Fields, item: Item) -> None:
        """A server call's status is the last word of the event's name."""
        status = payload.event.rpartition(".")[2]
        is_new = not item.drafts
        if is_new:  # It was never added, so this is all that is known of it.
            item.raw = item.raw | {"status": status}
        draft = _output.draft_of(self.builder, item)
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

    def _end_with(self, response: Fields, status: str | None) -> None:
        builder, reason = self.builder, None
        if response.raw.get("incomplete_details") is not None:
            details = response.object("incomplete_details")
            # turnwire's writer puts a reason that the API has no word for in `cause`.
            reason = details.lenient().string("cause") or details.string("reason")
        if not status:  # It is optional, so the rest of the response has to tell.
            is_failure = response.raw.get("error")
            status = "failed" if is_failure else "incomplete" if reason else "completed"
        ending = ending_of(status, reason)
        if ending is IncompleteReason.OTHER and status not in ("incomplete", "failed"):
            reason = reason or status  # The caller can see which word was not understood.
        if reason:
            builder.describe(finish_reason=reason)
        is_whole = ending in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)
        listed = self.read_output(response, is_whole)
        builder.usage(_usage(response.object("usage")))
        self.final = response.raw or None
        if status == "failed":
            self.on_error(Fields({"error": response.raw.get("error")}, "error"))
        elif is_whole:
            self.end(_allowed_by_calls(ending, listed))
        else:
            builder.end(ending)

    def _with_streamed_items(self, final: JSONObject) -> JSONObject:
        """Some servers leave the final output empty, or leave the reasoning out of it."""
        if final.get("output") and "reasoning" not in self.items:
            return final
        output = Fields(final).objects("output")
        if not output:
            missing = list(map(_output.assemble_as_final, self.items.all()))
        elif all(i.raw.get("type") != "reasoning" for i in output):
            items = [item for item in self.items.all() if item.key.type == "reasoning"]
            missing = list(map(_output.assemble, items)) if self.builder.turn.reasoning else []
        else:
            return final
        return final | {"output": missing + [i.raw for i in output]} if missing else final

    def _key_of_item(self, payload: Fields, item: Fields) -> ItemKey | None:
        item_type, item_id, call_id, _ = self.key_of(item)
        if not item_type:
            self.builder.deviate(f"{payload.event} has no item type")
            self.builder.unknown(payload.event, payload.raw)
            return None
        return ItemKey(item_type, item_id, call_id, payload.integer("output_index"))


def _allowed_by_calls(
    ending: TurnStatus | IncompleteReason, listed: set[Item]
) -> TurnStatus | IncompleteReason:
    """A normal ending, unless the final output says that a call in it is not finished."""
    for item in listed:
        call = item.drafts.get(None)
        if call is not None and call.kind is ToolCall:
            if is_abandoned(item.raw):  # This counts even if the call had ended as whole.
                return IncompleteReason.UNFINISHED
            if is_in_progress(item.raw):
                # `REQUIRES_ACTION` would vouch for the call. This way it must be whole by itself.
                ending = TurnStatus.COMPLETED
    return ending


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
