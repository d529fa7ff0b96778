"""OpenAI Responses. `ResponsesReader` has the events that it shares with Nodexa.

Audio, partial images, shell and patch deltas and compaction progress pass on as `Unknown`: their
results come whole in the items.
"""

from ... import IncompleteReason, OtherAction, Refusal, Text, ToolApproval, ToolUse, TurnStatus
from ...seam import Draft, Fields, JSONObject, Repeat, TurnBuilder, load_json_or, on
from .._responses import (
    Item,
    ResponsesReader,
    citations_of,
    content_draft,
    draft_of,
    is_abandoned,
    is_finished,
)

_CLIENT_CALLS = (
    "apply_patch_call",
    "computer_call",
    "local_shell_call",
    "shell_call",
    "video_read_call",
)
_NOT_RESUMED = ("response.created", "response.error", "error", "keepalive")
_FULL_TEXT = "text"  # Stands for a summary index, where an item has its reasoning in full.
ARGUMENT_STEMS = {  # The stem of an event's name: its item's type, and the key of its `.done`.
    "response.function_call_arguments": ("function_call", "arguments"),
    "response.custom_tool_call_input": ("custom_tool_call", "input"),
    "response.mcp_call_arguments": ("mcp_call", "arguments"),
    "response.code_interpreter_call_code": ("code_interpreter_call", "code"),
}
PROGRESS_EVENTS = {
    "code_interpreter_call": ("in_progress", "interpreting", "completed"),
    "file_search_call": ("in_progress", "searching", "completed"),
    "image_generation_call": ("in_progress", "generating", "completed"),
    "mcp_list_tools": ("in_progress", "completed", "failed"),
    "web_search_call": ("in_progress", "searching", "completed"),
}


class OpenAIResponsesReader(ResponsesReader):
    __slots__ = ("_is_resumed",)

    stable_ids = False

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self._is_resumed = False

    def before_start(self, payload: Fields) -> None:
        """A stream resumed midway has no `created`, and that is no deviation."""
        if payload.event not in _NOT_RESUMED:
            self.note_opening(payload.lenient())
            self.builder.start()
            self._is_resumed = True

    def created(self, payload: Fields) -> None:
        if self._is_resumed and not self.items:  # It only came after `queued`.
            self._is_resumed = False
            self.note_opening(payload)
        else:
            super().created(payload)

    @on("response.queued", "response.in_progress")
    def waiting(self, payload: Fields) -> None:
        """These repeat `created`, or take its place in a resumed stream."""

    @on("response.content_part.added", "response.content_part.done")
    def content_part(self, payload: Fields) -> None:
        part = payload.object("part")
        match part.raw.get("type"):
            case "output_text":
                draft = self._settle_content(payload, Text, part.content("text"))
                if draft is not None and (citations := citations_of(part)):
                    self.builder.update(draft, quietly=True, citations=citations)
            case "refusal":
                self._settle_content(payload, Refusal, part.content("refusal"))
            case "reasoning_text":
                self.settle_reasoning(payload, _FULL_TEXT, part.content("text"))
            case _:
                self.builder.unknown(payload.event, payload.raw)

    @on("response.output_text.annotation.added")
    def annotation(self, payload: Fields) -> None:
        if annotation := payload.object("annotation"):
            item = self.items.for_repeat(self.key_in(payload, "message"))
            draft = content_draft(self.builder, item, Text, payload.integer("content_index"))
            self.builder.cite(draft, annotation.raw)

    @on("response.output_text.done")
    def text_done(self, payload: Fields) -> None:
        self._settle_content(payload, Text, payload.content("text"))

    @on("response.refusal.delta")
    def refusal_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append(payload, "message", Refusal)

    @on("response.refusal.done")
    def refusal_done(self, payload: Fields) -> None:
        self._settle_content(payload, Refusal, payload.content("refusal"))

    @on("response.reasoning_text.delta")
    def reasoning_text_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append(payload, "reasoning", _FULL_TEXT)

    @on("response.reasoning_text.done")
    def reasoning_text_done(self, payload: Fields) -> None:
        self.settle_reasoning(payload, _FULL_TEXT, payload.content("text"))

    @on("response.reasoning_summary_text.done")
    def summary_done(self, payload: Fields) -> None:
        index = payload.integer("summary_index") or 0
        self.settle_reasoning(payload, index, payload.content("text"))

    @on("response.reasoning_summary_part.added", "response.reasoning_summary_part.done")
    def summary_part(self, payload: Fields) -> None:
        index = payload.integer("summary_index") or 0
        self.settle_reasoning(payload, index, payload.object("part").content("text"))

    @on(*(f"{stem}.delta" for stem in ARGUMENT_STEMS))
    def arguments_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append(payload, ARGUMENT_STEMS[payload.event.removesuffix(".delta")][0])

    @on(*(f"{stem}.done" for stem in ARGUMENT_STEMS))
    def arguments_done(self, payload: Fields) -> None:
        item_type, key = ARGUMENT_STEMS[payload.event.removesuffix(".done")]
        item = self.item(payload, item_type)
        draft = draft_of(self.builder, item)
        if item_type == "function_call" and not draft.get("name"):  # It was never added.
            self.builder.update(draft, name=payload.string("name"), id=item.key.call_id)
        if text := payload.content(key):
            self.builder.settle(draft, text)
        item.has_final_arguments = True

    @on(*(f"response.{stem}.{step}" for stem, steps in PROGRESS_EVENTS.items() for step in steps))
    def hosted_call_progress(self, payload: Fields) -> None:
        self.server_call_progress(payload)

    @on("response.incomplete", "response.failed", "response.cancelled", "response.done")
    def other_ending(self, payload: Fields) -> None:
        self.ending(payload)

    @on("keepalive", informational=True)
    def keepalive(self, payload: Fields) -> None:
        self.builder.heartbeat()

    def read_item(self, item: Item, fields: Fields) -> None:
        if item.key.type != "mcp_approval_request":
            super().read_item(item, fields)
            return
        item.raw = fields.raw
        if item.done and is_finished(item.raw):
            self._require_approval(item)

    def end(self, status: TurnStatus | IncompleteReason) -> None:
        has_calls = not self.items.keys() <= {"message", "reasoning"}
        if has_calls and status in (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION):
            for item in self.items.all():
                if item.has_final_arguments:
                    self.builder.close(draft_of(self.builder, item))
            if not self._require_client_calls():
                self.builder.end(IncompleteReason.UNFINISHED)
        super().end(status)

    def _settle_content(
        self, payload: Fields, kind: type[Text | Refusal], text: str
    ) -> Draft | None:
        if not text:
            return None
        item = self.items.for_repeat(self.key_in(payload, "message"))
        draft = next(reversed(item.drafts.values()), None)
        # The same text is the same content, even if its deltas gave another content index.
        if draft is None or draft.kind is not kind or draft.text != text:
            draft = content_draft(self.builder, item, kind, payload.integer("content_index"))
        self.builder.settle(draft, text)
        return draft

    def _require_approval(self, item: Item) -> None:
        if item.asked:
            return
        item.asked = True
        request = Fields(item.raw)
        arguments = request.as_text("arguments") or "{}"
        tool = ToolUse(
            id=item.key.id,
            name=request.string("name"),
            server=request.string("server_label"),
            input=load_json_or(arguments, arguments),
        )
        self.builder.require(
            ToolApproval(
                kind=item.key.type,
                id=request.identifier("id") or "",
                tools=(tool,),
                payload=item.raw,
                raw=item.raw,
            )
        )

    def _require_client_calls(self) -> bool:
        """Only now can these be told from hosted calls, which look the same until their output.

        Says whether all of them are whole.
        """
        items = self.items.all()
        outputs = [item.key for item in items if item.key.type.endswith("_output")]
        answered = {item_key.call_id or item_key.id for item_key in outputs} - {None}
        are_whole = True
        for item in items:
            item_type, item_id, call_id, _ = item.key
            if item_type == "mcp_approval_request":
                arguments = Fields(item.raw).as_text("arguments") or ""
                is_closed = item.done and is_finished(item.raw)
                is_whole = is_closed or load_json_or(arguments, None) is not None
                if is_whole and not is_abandoned(item.raw):
                    self._require_approval(item)
                else:
                    are_whole = False
            elif is_for_client(item_type, item.raw) and call_id not in answered:
                if item.done and is_finished(item.raw):
                    action_id = call_id or item_id or ""
                    self.builder.require(
                        OtherAction(kind=item_type, id=action_id, payload=item.raw, raw=item.raw)
                    )
                else:
                    are_whole = False
        return are_whole


def is_for_client(item_type: str, item: JSONObject) -> bool:
    execution = item.get("execution")
    if item_type in _CLIENT_CALLS:
        return bool(execution != "server")
    is_tool_call = item_type in ("function_call", "custom_tool_call")
    return item_type.endswith("_call") and execution == "client" and not is_tool_call
