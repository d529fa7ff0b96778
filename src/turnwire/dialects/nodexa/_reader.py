"""Nodexa: a relative of OpenAI Responses.

These events of the reference are read by `ResponsesReader`, which the two share:
`response.created`, the text, reasoning and arguments deltas, `response.output_item.added` and
`.done`, the three `response.mcp_call` events, `response.completed` and `response.error`.
"""

from ... import Handover, OAuthRequired, Reasoning, Refusal, StatusChanged, Text, ToolCall
from ...seam import Draft, Fields, JSONObject, Repeat, TurnBuilder, dump_json, on
from .._responses import Item, ItemKey, ReasoningItem, ResponsesReader, SinglePartItem, key_in

# In a `function_call_arguments.done`, these describe the event or the item as it was added.
_NOT_OF_A_WHOLE_CALL = ("item_id", "output_index", "sequence_number", "status")


class NodexaReader(ResponsesReader):
    has_stable_ids = True

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self._oauth_asked: set[object] = set()  # The plugin, provider and scopes of each request.
        self._interim: set[Item] = set()  # The items that `regenerating` would discard.
        self._open_reasoning: Draft | None = None  # The part that the next text delta ends.

    @on("response.status")
    def status(self, payload: Fields) -> None:
        builder, metadata = self.builder, payload.object("metadata")
        event = StatusChanged(
            code=payload.string("code") or payload.string("status"),  # The second is an older form.
            message=payload.string("message"),
            metadata=metadata.raw,
            tools=metadata.strings("tools"),
            tool_name=metadata.string("toolName"),
            call_id=metadata.identifier("callId"),
            arguments=metadata.as_text("arguments"),
            specialist_id=metadata.identifier("specialistId"),
            specialist_name=metadata.string("specialistName"),
            outcome=metadata.string("outcome"),
            error=metadata.as_text("error"),
        )
        requested = event.tools if event.code == "tool_calling" else ()
        builder.status(event, tools_requested=requested)
        if event.code == "regenerating":
            self._discard_for_regenerating()
        elif event.code == "iteration_limit":
            builder.describe(finish_reason=event.code)

    def text_delta(self, payload: Fields) -> Draft | Repeat | None:
        """The first text also ends the reasoning, for which Nodexa has no event."""
        if self._open_reasoning and payload.delta("delta"):
            self.builder.close(self._open_reasoning)
            self._open_reasoning = None
        return self.append_content(payload, Text)

    def reasoning_delta(self, payload: Fields) -> Draft | Repeat | None:
        before = self._open_reasoning
        repeatable = self.append(payload, self.items.reasoning, self._note_reasoning)
        # A frame that changed `_open_reasoning` did more than append, so the lane must not copy it.
        return repeatable if self._open_reasoning is before else None

    @on("response.function_call_arguments.done")
    def arguments_done(self, payload: Fields) -> None:
        """This names the call and ends it, so it stands in for an item that may never come."""
        item = self.items.others("function_call").for_event(key_in(payload))
        if item.is_done:
            if arguments := payload.content("arguments"):
                self.builder.settle(item.draft(), arguments)
            return
        if item.key.call_id is None:
            self.builder.deviate("a function call has no call_id to answer with")
        item.is_done = True
        whole = item.raw | payload.raw | {"type": "function_call"}
        for key in _NOT_OF_A_WHOLE_CALL:
            whole.pop(key, None)
        if item.drafts and payload.raw.get("arguments") == "":
            # Deltas carry no call id, so those of a parallel call may have landed on this one.
            self.builder.settle(item.draft(), "")
        self.read_item(item, Fields(whole, payload.event, self.builder.deviate))

    @on(
        "response.web_search_call.in_progress",
        "response.web_search_call.searching",
        "response.web_search_call.completed",
    )
    def web_search(self, payload: Fields) -> None:
        """A search has no item: its `call_id` stands for one."""
        search_id = payload.identifier("call_id") or payload.identifier("item_id")
        item = self.items.others("web_search_call").for_event(ItemKey(search_id))
        item.read_progress(payload)
        draft = item.draft()
        if not item.is_done:
            state = {"type": "web_search_call", "status": draft.get("status")}
            self.builder.keep(draft, payload.raw | state)
            item.raw = draft.get("raw")
        if payload.event.endswith(".completed"):
            item.is_done = True
            self.builder.close(draft)

    def key_of(self, item_type: str, item: Fields, output_index: int | None = None) -> ItemKey:
        key = super().key_of(item_type, item, output_index)
        if item_type == "web_search_call":
            return ItemKey(key.call_id or key.id, None, output_index)
        if item_type == "handover":
            # A handover has no ids, so it is known by what it says. Its two specialists serve as
            # its id. Together with its reason they serve as its call id, which is tried first.
            specialists = item.string("from_specialist"), item.string("to_specialist")
            reason = item.string("reason")
            if any(specialists):
                with_reason = reason and dump_json([*specialists, reason])
                key = ItemKey(dump_json(specialists), with_reason, output_index)
                self.builder.count_kept(f"{key.id}{with_reason}")
        return key

    def read_item(self, item: Item, fields: Fields) -> None:
        if is_interim(fields.raw):
            self._interim.add(item)
        else:
            self._interim.discard(item)
        if item.type == "handover" and isinstance(item, SinglePartItem):
            self._read_handover(item, fields)
        elif item.type == "oauth_required":
            item.raw = fields.raw
            self._require_oauth(fields)
        else:
            super().read_item(item, fields)

    def read_output(self, response: Fields, *, is_whole: bool) -> set[Item]:
        listed = super().read_output(response, is_whole=is_whole)
        raw = response.raw
        if self.builder.drafts(ToolCall) and raw.get("status") == "completed" and raw.get("output"):
            # A call for the client would be in the output, and the status `requires_action`. So a
            # streamed call that is missing from it was the server's own, and must not run again.
            unlisted = [item for item in self.items.output if item not in listed]
            calls = [draft for item in unlisted for draft in item.drafts if draft.kind is ToolCall]
            self.builder.retract(calls, "corrected")
        return listed

    def _note_reasoning(self, item: ReasoningItem) -> Draft:
        self._open_reasoning = item.draft_for(0)
        return self._open_reasoning

    def _discard_for_regenerating(self) -> None:
        """The model's output is void. Server calls, handovers and actions really happened."""
        void = self.builder.drafts(Text, Reasoning, Refusal, ToolCall)
        for item in self._interim:
            void += item.drafts
            self.items.of_type(item.type).discard(item)
        self._interim.clear()
        self.builder.retract(sorted(void, key=lambda draft: draft.index), "regenerating")
        for item_type in ("message", "reasoning", "function_call", "custom_tool_call"):
            self.items.of_type(item_type).discard_all()

    def _read_handover(self, item: SinglePartItem, fields: Fields) -> None:
        item.raw = fields.raw
        names = ("from_specialist", "to_specialist", "reason")
        values = {name: fields.string(name) for name in names} | {"raw": fields.raw}
        draft = item.put(Handover, values)
        if item.is_done:
            self.builder.close(draft)

    def _require_oauth(self, item: Fields) -> None:
        plugin_id = item.identifier("plugin_id")
        action = OAuthRequired(
            kind="oauth_required",
            id=plugin_id or "",
            plugin_id=plugin_id,
            plugin_name=item.string("plugin_name"),
            provider_id=item.identifier("provider_id"),
            required_scopes=item.strings("required_scopes"),
            auth_url=item.string("auth_url"),
            payload=item.raw,
            raw=item.raw,
        )
        key = plugin_id, action.provider_id, tuple(sorted(set(action.required_scopes)))
        if key not in self._oauth_asked:
            self._oauth_asked.add(key)
            self.builder.require(action)


def is_interim(item: JSONObject) -> bool:
    """Whether `regenerating` voids an item. The reference does not say how one is marked."""
    labels = item.get("type"), item.get("status"), item.get("phase")
    return item.get("interim") is True or "interim" in labels
