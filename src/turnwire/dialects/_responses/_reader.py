"""The wire events that Nodexa and OpenAI Responses share."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

from ... import IncompleteReason, Text, ToolCall, TruncatedStream, TurnStatus, Usage
from ...seam import Draft, Fields, JSONObject, Reader, Repeat, TurnBuilder, load_json_or, on
from ._final_output import FinalOutput
from ._item import Item, ItemKey
from ._items import Items, ItemsOfType
from ._message import ContentKind
from ._reasoning import Section
from ._single_part import CALL_TYPES, SinglePartItem
from ._status import Ending, ending_of, is_abandoned, is_in_progress

_I = TypeVar("_I", bound=Item)
_ANSWER_TYPES = {f"{call}_output": call for call in CALL_TYPES}
_NORMAL_ENDINGS = (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)


class ResponsesReader(Reader):
    """The base of both readers. Each adds its own events, and the items that only it has."""

    type_field = "type"
    has_stable_ids: ClassVar[bool]
    """Whether every server of this dialect keeps an item's id the same from event to event."""

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self.items = Items(builder, has_stable_ids=self.has_stable_ids)
        # The first event is kept as JSON text. It echoes the whole request, tools included, and
        # would take five times the memory if it were kept parsed.
        self._opening = ""
        self._answers: dict[str | None, JSONObject] = {}  # The outputs of calls, by their call id.
        self._final: JSONObject | None = None  # The response that came with the ending.

    @on("response.created")
    def created(self, payload: Fields) -> None:
        if self.builder.started:  # The builder tells a repeat from a retry by the id.
            self.builder.start(id=payload.object("response").identifier("id"))
        else:
            self.read_opening(payload)
            self.builder.start()

    @on("response.output_text.delta")
    def text_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append_content(payload, Text)

    @on("response.reasoning_summary_text.delta")
    def reasoning_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append_reasoning(payload, payload.integer("summary_index") or 0)

    @on("response.function_call_arguments.delta")
    def arguments_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append_arguments(payload, "function_call")

    @on("response.output_item.added")
    def item_added(self, payload: Fields) -> None:
        fields = payload.object("item", vital=True)
        if not (item_type := self._type_of(fields, payload)):
            return
        self.builder.count_kept()  # The item is kept even if no part holds it.
        key = self.key_of(item_type, fields, payload.integer("output_index"))
        item = self.items.of_type(item_type).for_added(key)
        if item.is_done:
            self.builder.deviate("an item was added after it was done")
        elif len(item.drafts) > 1:
            # The item was added again. Updating all its parts for each such repeat would take
            # quadratic time, so that waits until the item is done.
            item.raw = fields.raw
        else:
            self.read_item(item, fields)

    @on("response.output_item.done")
    def item_done(self, payload: Fields) -> None:
        fields = payload.object("item", vital=True)
        if not (item_type := self._type_of(fields, payload)):
            return
        self.builder.count_kept()  # The item is kept even if no part holds it.
        key = self.key_of(item_type, fields, payload.integer("output_index"))
        item = self.items.of_type(item_type).for_done(key)
        if item.is_done and item_type == "message":
            if key.id or fields.raw == item.raw:
                return  # A repeat. If its text differs, the final output will settle it.
            item = self.items.messages.create(key)  # Nodexa's messages have no ids to differ by.
        elif item.is_done and len(item.drafts) > 1:
            return  # A repeat. As in `item_added`, reading each one would take quadratic time.
        item.is_done = True
        self.read_item(item, fields)

    @on("response.mcp_call.in_progress", "response.mcp_call.completed", "response.mcp_call.failed")
    def server_call_progress(self, payload: Fields) -> None:
        item_type = payload.event.split(".")[1]
        self.items.others(item_type).for_event(key_in(payload)).read_progress(payload)

    @on("response.completed")
    def completed(self, payload: Fields) -> None:
        response = payload.object("response", vital=True)
        # RelayKit has put the status beside the response, and a failure there must not be missed.
        self.read_ending(response, response.as_text("status") or payload.as_text("status"))

    @on("response.error")
    def error(self, payload: Fields) -> None:
        self.on_error(payload)

    def on_document(self, document: Fields) -> None:
        raw = document.raw
        if raw.get("object") != "response" and not ("output" in raw and "status" in raw):
            return
        self._describe(document)
        self.builder.start()
        if raw.get("status") in ("queued", "in_progress"):
            self.read_output(document, is_whole=False)
            self._final = raw
            raise TruncatedStream(f"the answer says that it is still {raw['status']}")
        self.read_ending(document, document.as_text("status"))

    def raw(self) -> JSONObject | None:
        if self._final is not None:
            missing = self._missing_from(self._final)
            if not missing:
                return self._final
            listed = [fields.raw for fields in Fields(self._final).objects("output")]
            return self._final | {"output": missing + listed}
        if not self.builder.started:
            return None
        turn = self.builder.turn
        known = {"id": turn.id, "object": "response", "status": "in_progress", "model": turn.model}
        opening = Fields(load_json_or(self._opening, {})).object("response").raw
        return opening | known | {"output": [item.assemble() for item in self.items.output]}

    # For subclasses to extend

    def key_of(self, item_type: str, item: Fields, output_index: int | None = None) -> ItemKey:
        """The labels of a whole item."""
        return ItemKey(item.identifier("id"), item.identifier("call_id"), output_index)

    def read_item(self, item: Item, fields: Fields) -> None:
        """Read a whole item: as it was added, as it was done, or from the final output.

        If a response has both a call and its output, in either order, the server ran that call.
        """
        call_id = item.key.call_id
        if item.type in _ANSWER_TYPES and call_id:
            self._answers[call_id] = fields.raw
            if call := self.items.others(_ANSWER_TYPES[item.type]).with_call_id(call_id):
                call.read_answer(fields.raw)
        elif call_id in self._answers and item.type in CALL_TYPES:
            assert isinstance(item, SinglePartItem)
            item.raw = fields.raw
            item.read_answer(self._answers[call_id])
        item.read(fields)

    def read_output(self, response: Fields, *, is_whole: bool) -> set[Item]:
        """Read the final output, and return the items other than messages that it lists."""
        output = response.objects("output", vital=True)
        # The answers are noted first, so that a call that has one is never offered to the client.
        for fields in output:
            if fields.raw.get("call_id") and str(fields.raw.get("type")).endswith("_call_output"):
                self._answers[fields.identifier("call_id") or ""] = fields.raw
        final = FinalOutput(self.builder, self.items, self.key_of, self.read_item, output, is_whole)
        return final.read(response.content("output_text"))

    def end_normally(self, ending: Ending) -> None:
        """End a turn whose response says that it succeeded."""
        self.builder.end(ending)

    # For handlers to call

    def read_opening(self, payload: Fields) -> None:
        """Read the response in the first event, and keep it for the `raw` of a broken stream."""
        response = payload.object("response")
        if response.raw:
            self._describe(response)
            self.builder.count_kept()
            self._opening = payload.source

    def read_ending(self, response: Fields, status: str | None) -> None:
        """Read the final response, and end the turn as `status` says."""
        self._describe(response)
        builder, reason = self.builder, _incomplete_reason_in(response)
        if status in (None, "", "completed", "requires_action") and _reports_error(response):
            status = "failed"
        elif not status:  # It is optional, so the rest of the response has to tell.
            status = "incomplete" if reason else "completed"
        ending = ending_of(status, reason)
        is_whole = ending in _NORMAL_ENDINGS
        if ending is IncompleteReason.OTHER and status not in ("incomplete", "failed"):
            reason = reason or status  # So the caller can see which word was not understood.
        if reason:
            builder.describe(finish_reason=reason)
        listed = self.read_output(response, is_whole=is_whole)
        builder.usage(_usage(response.object("usage")))
        self._final = response.raw or None
        if is_whole:
            self.end_normally(self._allowed_by_calls(ending, listed))
        elif status == "failed":
            self.on_error(Fields({"error": response.raw.get("error")}, "error"))
        else:
            builder.end(ending)

    def append_content(self, payload: Fields, kind: ContentKind) -> Draft | Repeat | None:
        """Read a delta of a message's text or refusal."""
        return self.append(
            payload,
            self.items.messages,
            lambda message: message.draft_at(kind, payload.integer("content_index")),
        )

    def append_reasoning(self, payload: Fields, section: Section) -> Draft | Repeat | None:
        """Read a delta of a summary, or of the reasoning itself."""
        return self.append(payload, self.items.reasoning, lambda item: item.draft_for(section))

    def append_arguments(self, payload: Fields, item_type: str) -> Draft | Repeat | None:
        """Read a delta of a call's arguments."""
        return self.append(payload, self.items.others(item_type), SinglePartItem.draft)

    def append(
        self, payload: Fields, items: ItemsOfType[_I], draft_in: Callable[[_I], Draft]
    ) -> Draft | Repeat | None:
        """Add a delta to the part that `draft_in` picks in the delta's item.

        Returns that part if the frame did nothing else, so that the parser may read the frames
        like it without calling the handler: see `Lane`.
        """
        if not (text := payload.delta("delta")):
            return None
        key, relabelings = key_in(payload), items.relabelings
        item = items.for_delta(key)
        draft = draft_in(item)
        self.builder.append(draft, text)
        if items.relabelings != relabelings:  # This frame did more than append its text.
            return None
        if item.key.id != key.id and items.is_found_under_any_id(item, key):
            return Repeat(draft, ignore=("item_id",))
        return draft

    def _allowed_by_calls(self, ending: Ending, listed: set[Item]) -> Ending:
        """Weaken a normal `ending` if the server's last word on a call is that it is not finished.

        That word is the item in the final output, if it is `listed` there, or else its `done`.
        """
        standing = set(self.builder.drafts(ToolCall))
        for item in self.items.output if standing else ():
            call = item.tool_call if isinstance(item, SinglePartItem) else None
            if call is None or call not in standing:
                continue
            if is_abandoned(item.raw):  # This counts even if the call had ended as whole.
                return IncompleteReason.UNFINISHED
            if is_in_progress(item.raw) and (item.is_done or item in listed):
                # Neither free text nor a lack of arguments can show by itself that it is whole.
                if call.get("freeform") or not call.text.strip():
                    return IncompleteReason.UNFINISHED
                # Under `REQUIRES_ACTION`, the builder would close the call as it is. Under
                # `COMPLETED`, the call runs only if its arguments are a whole JSON value.
                ending = TurnStatus.COMPLETED
        return ending

    def _describe(self, response: Fields) -> None:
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

    def _type_of(self, item: Fields, payload: Fields) -> str | None:
        """The type of an event's item. Without one, the event is passed on as `Unknown`."""
        item_type = item.string("type")
        if not item_type:
            self.builder.deviate(f"{payload.event} has no item type")
            self.builder.unknown(payload.event, payload.raw)
        return item_type

    def _missing_from(self, final: JSONObject) -> list[JSONObject]:
        """The streamed items that the next request needs, and that the final output lacks.

        ChatGPT's Codex backend leaves that output empty, and Nodexa's need not list the reasoning.
        """
        reasoning = self.items.reasoning.in_order
        if final.get("output") and not reasoning:
            return []
        types = [fields.raw.get("type") for fields in Fields(final).objects("output")]
        if not types:
            return list(map(_assemble_as_final, self.items.output))
        if "reasoning" in types or not self.builder.turn.reasoning:
            return []
        return [item.assemble() for item in reasoning]


def key_in(payload: Fields) -> ItemKey:
    """The labels of an event that does not hold its item, such as a delta."""
    return ItemKey(
        payload.identifier("item_id"),
        payload.identifier("call_id"),
        payload.integer("output_index"),
    )


def _incomplete_reason_in(response: Fields) -> str | None:
    if response.raw.get("incomplete_details") is None:
        return None
    details = response.object("incomplete_details")
    # turnwire's writer puts a reason that the API has no word for in `cause`.
    return details.lenient().string("cause") or details.string("reason")


def _reports_error(response: Fields) -> bool:
    """Whether `error` has any content. An object whose fields are all blank reports nothing."""
    error = response.raw.get("error")
    return any(error.values()) if type(error) is dict else bool(error)


def _assemble_as_final(item: Item) -> JSONObject:
    """A streamed item, for the `raw` of a response that has ended.

    A call that was cut is marked as `incomplete`. With no status, it would look whole there.
    """
    call = item.tool_call if isinstance(item, SinglePartItem) else None
    is_cut = call is not None and not call.get("complete")
    return item.assemble() | {"status": "incomplete"} if is_cut else item.assemble()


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
