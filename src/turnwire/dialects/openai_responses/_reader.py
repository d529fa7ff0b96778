"""OpenAI Responses. `ResponsesReader` has the events that it shares with Nodexa.

Audio, partial images, shell and patch deltas and compaction progress pass on as `Unknown`: their
results come whole in the items.
"""

from ... import IncompleteReason, OtherAction, Refusal, Text, ToolApproval, ToolUse
from ...seam import Draft, Fields, JSONObject, Repeat, TurnBuilder, load_json_or, on
from .._responses import (
    ContentKind,
    Ending,
    Item,
    ResponsesReader,
    Section,
    SinglePartItem,
    citations_of,
    is_abandoned,
    is_finished,
    key_in,
)

# These are the client's to run, unless they say otherwise or the response has their output.
_CLIENT_CALLS = (
    "apply_patch_call",
    "computer_call",
    "local_shell_call",
    "shell_call",
    "video_read_call",
)
# If any other event comes first, the stream was resumed midway, and that event starts the turn.
_NO_SIGN_OF_RESUMING = ("response.created", "response.error", "error", "keepalive")
# The events that stream arguments, without their `.delta` or `.done`. For each: the type of its
# item, and the key under which `.done` has the whole arguments.
ARGUMENT_STEMS = {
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
    has_stable_ids = False  # GitHub Copilot changes them in every event.

    def __init__(self, builder: TurnBuilder) -> None:
        super().__init__(builder)
        self._started_without_created = False
        self._approvals_asked: set[Item] = set()

    def before_start(self, payload: Fields) -> None:
        """A stream resumed midway has no `created`, and that is no deviation."""
        if payload.event not in _NO_SIGN_OF_RESUMING:
            self.read_opening(payload.lenient())
            self.builder.start()
            self._started_without_created = True

    def created(self, payload: Fields) -> None:
        if self._started_without_created and not self.items.output:  # `queued` came first.
            self._started_without_created = False
            self.read_opening(payload)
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
                self._settle_reasoning(payload, "text", part.content("text"))
            case _:
                self.builder.unknown(payload.event, payload.raw)

    @on("response.output_text.annotation.added")
    def annotation(self, payload: Fields) -> None:
        if annotation := payload.object("annotation"):
            message = self.items.messages.for_sent_text(key_in(payload))
            draft = message.draft_at(Text, payload.integer("content_index"))
            self.builder.cite(draft, annotation.raw)

    @on("response.output_text.done")
    def text_done(self, payload: Fields) -> None:
        self._settle_content(payload, Text, payload.content("text"))

    @on("response.refusal.delta")
    def refusal_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append_content(payload, Refusal)

    @on("response.refusal.done")
    def refusal_done(self, payload: Fields) -> None:
        self._settle_content(payload, Refusal, payload.content("refusal"))

    @on("response.reasoning_text.delta")
    def reasoning_text_delta(self, payload: Fields) -> Draft | Repeat | None:
        return self.append_reasoning(payload, "text")

    @on("response.reasoning_text.done")
    def reasoning_text_done(self, payload: Fields) -> None:
        self._settle_reasoning(payload, "text", payload.content("text"))

    @on("response.reasoning_summary_text.done")
    def summary_done(self, payload: Fields) -> None:
        index = payload.integer("summary_index") or 0
        self._settle_reasoning(payload, index, payload.content("text"))

    @on("response.reasoning_summary_part.added", "response.reasoning_summary_part.done")
    def summary_part(self, payload: Fields) -> None:
        index = payload.integer("summary_index") or 0
        self._settle_reasoning(payload, index, payload.object("part").content("text"))

    @on(*(f"{stem}.delta" for stem in ARGUMENT_STEMS))
    def arguments_delta(self, payload: Fields) -> Draft | Repeat | None:
        item_type, _ = ARGUMENT_STEMS[payload.event.removesuffix(".delta")]
        return self.append_arguments(payload, item_type)

    @on(*(f"{stem}.done" for stem in ARGUMENT_STEMS))
    def arguments_done(self, payload: Fields) -> None:
        item_type, key = ARGUMENT_STEMS[payload.event.removesuffix(".done")]
        item = self.items.others(item_type).for_event(key_in(payload))
        draft = item.draft()
        if item_type == "function_call" and not draft.get("name"):  # It was never added.
            self.builder.update(draft, name=payload.string("name"), id=item.key.call_id)
        if text := payload.content(key):  # LM Studio sends the arguments only here, with no deltas.
            self.builder.settle(draft, text)
        item.has_final_arguments = True

    @on(*(f"response.{stem}.{step}" for stem, steps in PROGRESS_EVENTS.items() for step in steps))
    def hosted_call_progress(self, payload: Fields) -> None:
        self.server_call_progress(payload)

    @on("response.done")
    def done(self, payload: Fields) -> None:
        """OpenRouter's documentation ends a stream with this. Its status says how it ended."""
        self.completed(payload)

    @on("response.incomplete")
    def incomplete(self, payload: Fields) -> None:
        response = payload.object("response", vital=True)
        # The official SDKs know no `response.cancelled`, so this event also stands in for it.
        is_cancelled = response.raw.get("status") == "cancelled"
        self.read_ending(response, "cancelled" if is_cancelled else "incomplete")

    @on("response.failed", "response.cancelled")
    def failed_or_cancelled(self, payload: Fields) -> None:
        """OpenAI streams no `response.cancelled`, but the term-llm server does."""
        status = payload.event.removeprefix("response.")
        self.read_ending(payload.object("response", vital=True), status)

    @on("keepalive", informational=True)
    def keepalive(self, payload: Fields) -> None:
        self.builder.heartbeat()

    def read_item(self, item: Item, fields: Fields) -> None:
        if item.type != "mcp_approval_request":
            super().read_item(item, fields)
            return
        item.raw = fields.raw
        if item.is_done and is_finished(item.raw):
            self._require_approval(item)

    def end_normally(self, ending: Ending) -> None:
        """Ask for the actions that wait for the client, and end the turn.

        A shell call looks the same whether the server or the client is to run it. Only at the
        ending is it sure that no output will come for it, and so that it is the client's.
        """
        items = [item for item in self.items.output if isinstance(item, SinglePartItem)]
        if items and ending is not IncompleteReason.UNFINISHED:
            for item in items:
                if item.has_final_arguments:
                    self.builder.close(item.draft())
            if not self._require_actions(items):
                ending = IncompleteReason.UNFINISHED
        super().end_normally(ending)

    def _settle_content(self, payload: Fields, kind: ContentKind, text: str) -> Draft | None:
        if not text:
            return None
        message = self.items.messages.for_sent_text(key_in(payload))
        return message.settle_content(kind, payload, text)

    def _settle_reasoning(self, payload: Fields, section: Section, text: str) -> None:
        if text:
            self.items.reasoning.for_sent_text(key_in(payload)).settle_section(section, text)

    def _require_actions(self, items: list[SinglePartItem]) -> bool:
        """Ask for each whole item that waits for the client, and say whether all were whole."""
        answers = [item.key for item in items if item.type.endswith("_output")]
        answered = {key.call_id or key.id for key in answers} - {None}
        are_whole = True
        for item in items:
            if item.type == "mcp_approval_request":
                if _is_whole_approval_request(item):
                    self._require_approval(item)
                else:
                    are_whole = False
            elif is_for_client(item.type, item.raw) and item.key.call_id not in answered:
                if item.is_done and is_finished(item.raw):
                    action_id = item.key.call_id or item.key.id or ""
                    self.builder.require(
                        OtherAction(kind=item.type, id=action_id, payload=item.raw, raw=item.raw)
                    )
                else:
                    are_whole = False
        return are_whole

    def _require_approval(self, item: Item) -> None:
        if item in self._approvals_asked:
            return
        self._approvals_asked.add(item)
        request = Fields(item.raw)
        arguments = request.as_text("arguments") or "{}"
        self.builder.count_kept(arguments)  # They are about to be parsed, and then kept.
        tool = ToolUse(
            id=item.key.id,
            name=request.string("name"),
            server=request.string("server_label"),
            input=load_json_or(arguments, arguments),
        )
        self.builder.require(
            ToolApproval(
                kind=item.type,
                id=request.identifier("id") or "",
                tools=(tool,),
                payload=item.raw,
                raw=item.raw,
            )
        )


def is_for_client(item_type: str, item: JSONObject) -> bool:
    """Whether an item is a call for the client that is no `ToolCall`, such as a shell command."""
    execution = item.get("execution")
    if item_type in _CLIENT_CALLS:
        return bool(execution != "server")
    is_tool_call = item_type in ("function_call", "custom_tool_call")
    return item_type.endswith("_call") and execution == "client" and not is_tool_call


def _is_whole_approval_request(item: Item) -> bool:
    """As with a call, one that the server never closed counts if its arguments are whole JSON."""
    if item.is_done and is_finished(item.raw):
        return True
    arguments = Fields(item.raw).as_text("arguments") or ""
    return not is_abandoned(item.raw) and load_json_or(arguments, None) is not None
