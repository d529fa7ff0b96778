"""Nodexa: a relative of OpenAI Responses.

These events of the reference are read by `ResponsesReader`, which the two share:
`response.created`, the text, reasoning and arguments deltas, `response.output_item.added` and
`.done`, the three `response.mcp_call` events, `response.completed` and `response.error`.
"""

from ... import Handover, OAuthRequired, Reasoning, Refusal, StatusChanged, Text, ToolCall
from ...seam import Draft, Fields, JSONObject, Repeat, TurnBuilder, dump_json, on
from .._responses import Item, ItemKey, ResponsesReader, draft_of, put


class NodexaReader(ResponsesReader):
    stable_ids = True

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self._oauth_asked: set[object] = set()
        self._interim: set[Item] = set()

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
        builder.status(event, tools_requested=event.tools if event.code == "tool_calling" else ())
        if event.code == "regenerating":
            # The model's output is void. Server calls, handovers and actions really happened.
            void = builder.drafts(Text, Reasoning, Refusal, ToolCall)
            for item in self._interim:
                void += item.drafts.values()
                self.items.remove(item)
            self._interim.clear()
            builder.retract(sorted(void, key=lambda draft: draft.index), "regenerating")
            self.items.forget("message", "reasoning", "function_call", "custom_tool_call")
        elif event.code == "iteration_limit":
            builder.describe(finish_reason=event.code)

    def text_delta(self, payload: Fields) -> Draft | Repeat | None:
        if self.last_reasoning and payload.delta("delta"):  # Nothing else marks its end.
            self.builder.close(self.last_reasoning)
            self.last_reasoning = None
        return self.append(payload, "message", Text)

    def reasoning_delta(self, payload: Fields) -> Draft | Repeat | None:
        before = self.last_reasoning
        promise = self.append(payload, "reasoning", 0)
        return promise if before is self.last_reasoning else None

    @on("response.function_call_arguments.done")
    def arguments_done(self, payload: Fields) -> None:
        """This names the call and ends it, so it stands in for an item that may never come."""
        item = self.item(payload, "function_call")
        if item.done:
            if arguments := payload.content("arguments"):
                self.builder.settle(draft_of(self.builder, item), arguments)
            return
        if item.key.call_id is None:
            self.builder.deviate("a function call has no call_id to answer with")
        item.done = True
        whole = item.raw | payload.raw | {"type": "function_call"}
        for key in ("item_id", "output_index", "sequence_number", "status"):
            whole.pop(key, None)  # These describe the event, or the item as it was added.
        if item.drafts and payload.raw.get("arguments") == "":
            # Deltas carry no call id, so those of a parallel call may have landed on this one.
            self.builder.settle(draft_of(self.builder, item), "")
        self.read_item(item, Fields(whole, payload.event, self.builder.deviate))

    @on(
        "response.web_search_call.in_progress",
        "response.web_search_call.searching",
        "response.web_search_call.completed",
    )
    def web_search(self, payload: Fields) -> None:
        """A search has no item: its `call_id` stands for one."""
        search_id = payload.identifier("call_id") or payload.identifier("item_id")
        item = self.items.for_event(ItemKey("web_search_call", search_id))
        self.progress(payload, item)
        draft = draft_of(self.builder, item)
        if not item.done:
            state = {"type": "web_search_call", "status": draft.get("status")}
            self.builder.keep(draft, payload.raw | state)
            item.raw = draft.get("raw")
        if payload.event.endswith(".completed"):
            item.done = True
            self.builder.close(draft)

    def key_of(self, item: Fields) -> ItemKey:
        item_key = super().key_of(item)
        if item_key.type == "web_search_call":
            return ItemKey(item_key.type, item_key.call_id or item_key.id)
        if item_key.type == "handover":  # It has no ids, so what it says has to serve.
            ends = item.string("from_specialist"), item.string("to_specialist")
            reason = item.string("reason")
            if any(ends):
                return ItemKey(
                    item_key.type, dump_json(ends), reason and dump_json([*ends, reason])
                )
        return item_key

    def read_item(self, item: Item, fields: Fields) -> None:
        if is_interim(fields.raw):
            self._interim.add(item)
        else:
            self._interim.discard(item)
        if item.key.type == "handover":
            self._read_handover(item, fields)
        elif item.key.type == "oauth_required":
            item.raw = fields.raw
            self._require_oauth(fields)
        else:
            super().read_item(item, fields)

    def read_output(self, response: Fields, is_whole: bool) -> set[Item]:
        listed = super().read_output(response, is_whole)
        raw = response.raw
        if self.builder.drafts(ToolCall) and raw.get("status") == "completed" and raw.get("output"):
            # A call for the client would be in the output, with `requires_action`.
            calls = [item.drafts.get(None) for item in self.items.all() if item not in listed]
            void = [call for call in calls if call and call.kind is ToolCall]
            self.builder.retract(void, "corrected")
        return listed

    def _read_handover(self, item: Item, fields: Fields) -> None:
        item.raw = fields.raw
        names = ("from_specialist", "to_specialist", "reason")
        handover = {name: fields.string(name) for name in names} | {"raw": fields.raw}
        draft = put(self.builder, item, Handover, handover)
        if item.done:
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
        key = plugin_id, action.provider_id, frozenset(action.required_scopes)
        if key not in self._oauth_asked:
            self._oauth_asked.add(key)
            self.builder.require(action)


def is_interim(item: JSONObject) -> bool:
    """The reference does not say how such an item is marked."""
    labels = item.get("type"), item.get("status"), item.get("phase")
    return item.get("interim") is True or "interim" in labels
