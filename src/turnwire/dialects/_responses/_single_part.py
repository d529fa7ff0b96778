"""Any item other than a message or reasoning. It is one part, and mostly a call."""

from ... import OpaquePart, Part, ServerToolCall, ToolCall
from ...seam import Draft, Fields, JSONObject
from ._item import Item
from ._status import is_abandoned, is_in_progress

CALL_TYPES = {"function_call": "arguments", "custom_tool_call": "input"}
"""The items that are a `ToolCall`, and the field that holds their arguments."""

_SERVER_TYPES = {
    "code_interpreter_call",
    "file_search_call",
    "image_generation_call",
    "mcp_call",
    "mcp_list_tools",
    "web_search_call",
}
_OUTPUT_FIELDS = ("output", "outputs", "results", "result", "tools")


class SinglePartItem(Item):
    """A `ToolCall`, a `ServerToolCall`, Nodexa's `Handover`, or else an `OpaquePart`."""

    has_final_arguments = False
    """Whether an event has said that the arguments are whole, though the item may not be done."""

    @property
    def tool_call(self) -> Draft | None:
        """The part, if it has started and is a call for the client."""
        return self.drafts[0] if self.drafts and self.drafts[0].kind is ToolCall else None

    def draft(self) -> Draft:
        """The part, which starts now if the item was never added."""
        return self.drafts[0] if self.drafts else self.put(*self._part_in(Fields(self.raw)))

    def put(self, kind: type[Part], values: JSONObject) -> Draft:
        """Start the part with these values of its fields, or bring it up to date."""
        if not self.drafts:
            self.drafts.append(self.builder.open(kind(**values)))
        elif self.drafts[0].kind is kind:
            self.builder.update(self.drafts[0], quietly=self.is_done, **values)
        else:
            # The item says only now that the server runs it. A part cannot change its class, so
            # only its `raw` shows that.
            self.builder.update(self.drafts[0], raw=values["raw"])
        return self.drafts[0]

    def read(self, fields: Fields) -> None:
        builder = self.builder
        self.raw = fields.raw
        draft = self.put(*self._part_in(fields))
        if arguments := self._arguments_in(fields, draft):
            builder.settle(draft, arguments)
        if not self.is_done:
            return
        if draft.kind is not ToolCall:
            # A server call's status says how the tool fared. One that `failed` is still whole.
            builder.close(draft, complete=self.raw.get("status") != "incomplete")
        elif not is_in_progress(self.raw):  # Otherwise it stays open until the turn ends.
            builder.close(draft, complete=not is_abandoned(self.raw))

    def read_progress(self, payload: Fields) -> None:
        """Read a progress event of a server's call. The last word of its name is the status."""
        status = payload.event.rpartition(".")[2]
        is_new = not self.drafts
        if is_new:  # It was never added, so this is all that is known of it.
            self.raw = self.raw | {"status": status}
        draft = self.draft()
        is_late = status == "in_progress" and draft.get("status") in ("completed", "failed")
        has_changed = not is_late and self.builder.update(
            draft,
            status=status,
            error=_error_in(payload),
            query=payload.string("query"),
            results_count=payload.integer("results_count"),
        )
        if not has_changed and not is_new:  # Nodexa repeats the event to keep the connection alive.
            self.builder.heartbeat()

    def read_answer(self, answer: JSONObject) -> None:
        """Take the call's output, `answer`, which came in the same response as the call.

        So the server has run the call, and the client must not. A `ToolCall` that was shown is
        retracted, and a `ServerToolCall` takes its place.
        """
        builder, call = self.builder, self.tool_call
        if self.drafts and call is None:
            builder.update(self.drafts[0], output=answer.get("output"))
            return
        server_call = ServerToolCall(
            kind=self.type.removesuffix("_call"),
            id=self.key.call_id,
            name=call.get("name") if call else Fields(self.raw).string("name"),
            arguments=call.text if call else "",
            status="completed",
            output=answer.get("output"),
            raw=self.raw,
        )
        builder.retract(self.drafts, "answered")
        self.drafts = [builder.open(server_call)]
        if call is not None and self.is_done:
            builder.close(self.drafts[0])

    def streamed_fields(self) -> JSONObject:
        if not self.drafts:
            return {}
        draft = self.drafts[0]
        if self.type in CALL_TYPES:
            names = {"call_id": self.key.call_id, "name": draft.get("name")}
            known = {key: value for key, value in names.items() if value}
            return known | {CALL_TYPES[self.type]: draft.text}
        return {"arguments": draft.text} if self.type == "mcp_call" else {}

    def _part_in(self, fields: Fields) -> tuple[type[Part], JSONObject]:
        """The class of the part, and the values of its fields other than the arguments."""
        if self.type in CALL_TYPES:
            return ToolCall, {
                "id": self.key.call_id or self.key.id,
                "name": fields.string("name")
                or (self.drafts[0].get("name") if self.drafts else ""),
                "namespace": fields.string("namespace"),
                "freeform": self.type == "custom_tool_call",
                "raw": fields.raw,
            }
        is_hosted = self.type.endswith("_call") and fields.raw.get("execution") == "server"
        if is_hosted or self.type in _SERVER_TYPES:
            return ServerToolCall, self._server_call_in(fields)
        return OpaquePart, {"type": self.type, "raw": fields.raw}

    def _server_call_in(self, fields: Fields) -> JSONObject:
        name, status = fields.string("name"), fields.string("status")
        if self.drafts and status == "in_progress":
            status = None  # Progress events may have said more since.
        outputs = map(fields.raw.get, _OUTPUT_FIELDS)
        return {
            "kind": self.type.removesuffix("_call"),
            "id": self.key.id,
            "name": name,
            "status": status,
            "error": _error_in(fields),
            "output": next((output for output in outputs if output is not None), None),
            "server_label": fields.string("server_label"),
            "specialist_id": fields.identifier("specialist_id"),
            "specialist_name": fields.string("specialist_name"),
            "query": _query_in(fields.lenient()),
            "results_count": fields.integer("results_count"),
            "raw": fields.raw,
        }

    def _arguments_in(self, fields: Fields, draft: Draft) -> str | None:
        if self.type in CALL_TYPES:
            return fields.content(CALL_TYPES[self.type])
        if draft.kind is ServerToolCall:
            key = "code" if self.type == "code_interpreter_call" else "arguments"
            # An empty object here only holds the place of arguments that are still to come.
            return fields.as_text(key) if fields.raw.get(key) else None
        return None


def _error_in(fields: Fields) -> str | None:
    if fields.raw.get("error") is None:
        return None
    return fields.lenient().object("error").string("message") or fields.as_text("error")


def _query_in(call: Fields) -> str | None:
    action = call.object("action")
    query = call.string("query") or action.string("query")
    return query or next(iter(action.strings("queries")), None)
