"""From content blocks to parts: one part for each block."""

from ... import OpaquePart, Reasoning, ServerToolCall, Text, ToolCall
from ...seam import Draft, Fields, TurnBuilder, dump_json, load_json_or
from ._raw import call_block, text_block, thinking_block

CALLS = (ToolCall, ServerToolCall)


class Blocks:
    """Opens, closes and retracts the parts of one message, and gives server calls their results."""

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._awaiting_result: dict[str | None, Draft] = {}  # Server calls, by their id.

    def open(self, block: Fields) -> Draft:
        """Start the part for a block, which may be whole or only the start of one."""
        builder, raw = self._builder, block.raw
        block_type = block.string("type") or ""
        match block_type:
            case "text":
                cited = block.objects("citations") if "citations" in raw else ()
                citations = tuple([citation.raw for citation in cited]) if cited else ()
                return builder.open(Text(block.content("text"), citations, raw=raw), text_block)
            case "thinking":
                signature = block.string("signature") or None
                thinking = Reasoning(block.content("thinking"), signature, raw=raw)
                return builder.open(thinking, thinking_block)
            case "redacted_thinking":
                return builder.open(Reasoning(signature=block.string("data"), raw=raw))
            case "tool_use":
                call = ToolCall(
                    id=block.identifier("id"),
                    name=block.string("name") or "",
                    namespace=block.string("toolset_name"),
                    raw=raw,
                )
                return builder.open(call, call_block)
            case "server_tool_use" | "mcp_tool_use":
                return self._open_server_call(block, is_mcp=block_type == "mcp_tool_use")
        if answered := self._awaiting_result.pop(block.lenient().string("tool_use_id"), None):
            self._read_result(answered, block)
        return builder.open(OpaquePart(block_type, raw=raw))

    def close(self, draft: Draft) -> None:
        """End the part of a block that is whole."""
        if draft.kind in CALLS and draft.is_open:
            self.finish_input(draft)
            if draft.kind is ServerToolCall and draft.get("kind") == "web_search":
                arguments = Fields({"input": load_json_or(draft.text, None)}).object("input")
                self._builder.update(draft, quietly=True, query=arguments.string("query"))
        self._builder.close(draft)

    def finish_input(self, call: Draft) -> None:
        """Get an open call's arguments ready for its end, when they are parsed into its `raw`."""
        if not call.text and (whole := call.get("raw").get("input")):
            # If the model's own code made the call, its input comes in the block, with no deltas.
            self._builder.append(call, dump_json(whole))
        self._builder.count_kept(call.text)

    def calls_not_yet_run(self) -> list[Draft]:
        """All the calls for the client, and those of the server that have no result."""
        calls = [*self._builder.drafts(ToolCall), *self._awaiting_result.values()]
        return sorted(calls, key=lambda draft: draft.index)

    def retract(self, drafts: list[Draft], reason: str) -> None:
        self._builder.retract(drafts, reason)
        for draft in drafts:
            if draft.kind is ServerToolCall and self._awaiting_result.get(draft.get("id")) is draft:
                del self._awaiting_result[draft.get("id")]

    def _open_server_call(self, block: Fields, *, is_mcp: bool) -> Draft:
        name = block.string("name")
        call = ServerToolCall(
            kind="mcp" if is_mcp else name or "",
            id=block.identifier("id"),
            name=name,
            status="in_progress",
            server_label=block.string("server_name"),
            raw=block.raw,
        )
        draft = self._builder.open(call, call_block)
        if call.id:
            self._awaiting_result[call.id] = draft
        return draft

    def _read_result(self, call: Draft, block: Fields) -> None:
        output = block.raw.get("content")
        error = block.lenient().object("content").string("error_code")
        is_search = call.get("kind") == "web_search"
        self._builder.update(
            call,
            status="failed" if error or block.flag("is_error") else "completed",
            error=error,
            output=output,
            results_count=len(output) if is_search and isinstance(output, list) else None,
        )
