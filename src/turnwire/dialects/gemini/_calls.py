"""Function calls, which the client runs, and the tools that the server runs itself."""

from ... import MalformedStream, ServerToolCall, ToolCall
from ...seam import Draft, Fields, JSONObject, TurnBuilder, dump_json, load_json_or
from ._arguments import StreamedArguments

FOLLOWED_BY = "followed_by"
"""The key in a part's `raw` for a later wire part that belongs to it, such as a tool's result."""
CALL_OF_RESULT = {"codeExecutionResult": "executableCode", "toolResponse": "toolCall"}


class Calls:
    """One candidate's calls. A method returns the draft that it opened, if it opened one."""

    _streamed: Draft | None = None  # The call whose arguments are still coming.
    _arguments: StreamedArguments | None = None

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._unanswered: dict[tuple[str, str | None], Draft] = {}

    def function_call(self, part: Fields) -> Draft | None:
        builder, call = self._builder, part.object("functionCall", vital=True)
        name = call.string("name")
        if self._streamed is not None and not name:
            self._describe(self._streamed, part, call)
            self._add_arguments(self._streamed, call)
            return None
        self.abandon_open_call()
        is_streamed = call.flag("willContinue") or call.raw.get("partialArgs")
        if not name and call.raw.get("partialArgs"):
            raise MalformedStream("arguments arrived for a call that had not started")
        if not name and not call:
            builder.deviate("a call was closed that had not started")
            return None
        call_id = call.identifier("id") or None
        if is_streamed:
            opened = ToolCall(call_id, name or "", raw=part.raw)
            draft = self._streamed = builder.open(opened, _assembled_call)
            self._add_arguments(draft, call)
        else:
            arguments = dump_json(call.object("args", vital=True).raw)
            draft = builder.open(ToolCall(call_id, name or "", arguments, raw=part.raw))
            builder.close(draft)
        return draft

    def abandon_open_call(self) -> None:
        """Only its own last part closes a call. A stop reason does not."""
        if self._streamed is not None:
            self._builder.close(self._streamed, complete=False)
            self._streamed = None
            if self._arguments is not None:
                self._arguments.start()

    def server_call(self, part: Fields, key: str) -> Draft:
        call = part.lenient().object(key)  # All of it stays in `raw`, whatever its types.
        if key == "executableCode":
            kind, name, arguments, query = "code_execution", None, call.string("code") or "", None
        else:
            tool_type, args = call.string("toolType") or "", call.object("args")
            kind = "web_search" if tool_type == "GOOGLE_SEARCH_WEB" else tool_type.lower()
            name, arguments = call.string("toolName"), dump_json(args.raw) if args else ""
            query = next(iter(args.strings("queries")), None)
        call_id = call.identifier("id")
        draft = self._unanswered[key, call_id] = self._builder.open(
            ServerToolCall(kind, call_id, name, arguments, "in_progress", query=query, raw=part.raw)
        )
        self._builder.close(draft)
        return draft

    def server_result(self, part: Fields, key: str) -> bool:
        """Give a result to its call, and say whether there was one."""
        result = part.lenient().object(key)
        draft = self._unanswered.pop((CALL_OF_RESULT[key], result.identifier("id")), None)
        if draft is None:
            return False
        outcome = result.string("outcome")
        error = None if outcome in (None, "OUTCOME_OK", "OUTCOME_UNSPECIFIED") else outcome
        self._builder.update(
            draft,
            status="failed" if error else "completed",
            error=error,
            output=result.raw.get("output" if key == "codeExecutionResult" else "response"),
            raw=draft.get("raw") | {FOLLOWED_BY: part.raw},
        )
        return True

    def _describe(self, draft: Draft, part: Fields, call: Fields) -> None:
        """The signature or the id can come with any of a call's parts."""
        if len(part.raw) > 1:
            beside = {key: value for key, value in part.raw.items() if value}
            beside.pop("functionCall", None)
            self._builder.keep(draft, beside)
        if "id" in call.raw and draft.get("id") is None:
            self._builder.update(draft, id=call.identifier("id") or None)

    def _add_arguments(self, draft: Draft, call: Fields) -> None:
        builder = self._builder
        arguments = self._arguments = self._arguments or StreamedArguments(builder)
        if call.raw.get("args"):
            arguments.add_whole(call.object("args", vital=True).raw)
        for piece in call.objects("partialArgs", vital=True):
            builder.append(draft, arguments.add(piece))
        if not call.flag("willContinue"):
            builder.settle(draft, arguments.finish())
            builder.close(draft)
            self._streamed = None
            arguments.start()


def _assembled_call(call: ToolCall) -> JSONObject:
    """A call that was cut has no `args`: half of them would look whole."""
    fields = call.raw["functionCall"] | ({"id": call.id} if call.id else {})
    for key in ("args", "partialArgs", "willContinue"):
        fields.pop(key, None)
    rest = {"args": load_json_or(call.arguments, {})} if call.complete else {"willContinue": True}
    return call.raw | {"functionCall": fields | rest}
