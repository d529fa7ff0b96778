"""Function calls, which the client runs, and the tools that the server runs itself."""

from ... import LimitExceeded, MalformedStream, ServerToolCall, ToolCall
from ...seam import Draft, Fields, JSONObject, TurnBuilder, dump_json, load_json_or
from ._arguments import StreamedArguments

FOLLOWED_BY = "followed_by"
"""The key in a part's `raw` for a later wire part that belongs to it, such as a tool's result."""
CALL_OF_RESULT = {"codeExecutionResult": "executableCode", "toolResponse": "toolCall"}
"""For the key of a server tool's result, the key of the call that it answers."""


class Calls:
    """One candidate's calls. A method returns the draft that it opened, if it opened one."""

    _streamed: Draft | None = None  # The call whose arguments are still coming.
    _arguments: StreamedArguments | None = None

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._unanswered: dict[tuple[str, str | None], Draft] = {}  # Server calls, by key and id.
        self._by_id: dict[str, dict[str, Draft]] = {}  # Function calls, by id and then by name.
        self.replaced: set[Draft] = set()
        """The calls that were retracted, since they came again in another form."""

    @property
    def has_open_call(self) -> bool:
        return self._streamed is not None

    def function_call(self, part: Fields) -> Draft | None:
        """Read a part with a `functionCall`: a whole call, a piece of one, or a repeat."""
        call = part.object("functionCall", vital=True)
        name, call_id = call.string("name") or "", call.identifier("id") or None
        earlier = self._earlier_call(call_id, name)
        if self._streamed is not None and self._continues_open_call(call, name, earlier):
            self._describe(self._streamed, part, call_id)
            self._add_arguments(self._streamed, call)
            return None
        if earlier is not None:
            return self._read_repeat(earlier, part, call)
        self.abandon_open_call()
        if not name and call.raw.get("partialArgs"):
            raise MalformedStream("arguments arrived for a call that had not started")
        if not call:
            self._builder.deviate("a call was closed that had not started")
            return None
        return self._open(call_id, name, call, part.raw)

    def abandon_open_call(self) -> None:
        """End a streamed call as cut, if one is open.

        Only a call's own last part shows that it is whole, and not even `STOP` does.
        """
        if self._streamed is not None:
            self._builder.close(self._streamed, complete=False)
            self._streamed = None
            if self._arguments is not None:
                self._arguments.reset()

    def server_call(self, part: Fields, key: str) -> Draft:
        """Read a call that the server runs. `key` is `executableCode` or `toolCall`."""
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

    def _earlier_call(self, call_id: str | None, name: str) -> Draft | None:
        """The call that has this id. One with another name is another call, whatever its id."""
        if call_id is None or (by_name := self._by_id.get(call_id)) is None:
            return None
        return by_name.get(name) if name else next(reversed(by_name.values()))

    def _continues_open_call(self, call: Fields, name: str, earlier: Draft | None) -> bool:
        """Only a call's first part has its name, unless each part repeats both name and id."""
        if not name:
            return True
        starts_over = call.flag("willContinue") and not call.raw.get("partialArgs")
        return earlier is self._streamed and not starts_over

    def _open(self, call_id: str | None, name: str, call: Fields, raw: JSONObject) -> Draft:
        builder = self._builder
        if _is_streamed(call):
            draft = self._streamed = builder.open(ToolCall(call_id, name, raw=raw), _assembled_call)
            self._add_arguments(draft, call)
        else:
            arguments = dump_json(call.object("args", vital=True).raw)
            draft = builder.open(ToolCall(call_id, name, arguments, raw=raw))
            builder.close(draft)
        self._remember(draft)
        return draft

    def _remember(self, draft: Draft) -> None:
        if call_id := draft.get("id"):
            self._by_id.setdefault(call_id, {})[draft.get("name")] = draft

    def _read_repeat(self, earlier: Draft, part: Fields, call: Fields) -> Draft | None:
        """A call that comes again must not run twice. If its arguments differ, the later stand."""
        arguments = call.object("args", vital=True).raw
        is_same = not arguments or (
            earlier.get("complete") and arguments == load_json_or(earlier.text, None)
        )
        if is_same and not _is_streamed(call):
            self._builder.keep(earlier, _beside_call(part.raw))
            return None
        if earlier is not self._streamed:
            self.abandon_open_call()
        self._replace(earlier)
        self.abandon_open_call()
        call_id, name = earlier.get("id"), earlier.get("name")
        raw = _beside_call(earlier.get("raw")) | _beside_call(part.raw)
        return self._open(call_id, name, call, raw | {"functionCall": call.raw | {"name": name}})

    def _replace(self, earlier: Draft) -> None:
        # A retracted part does not count towards `max_parts`, but its place here is kept.
        if len(self.replaced) >= (limit := self._builder.limits.max_parts):
            raise LimitExceeded(f"more replaced calls than max_parts ({limit})")
        self._builder.retract([earlier], "corrected")
        self.replaced.add(earlier)

    def _describe(self, draft: Draft, part: Fields, call_id: str | None) -> None:
        """The signature or the id can come with any of a call's parts."""
        if len(part.raw) > 1:
            self._builder.keep(draft, _beside_call(part.raw))
        if call_id and draft.get("id") is None:
            self._builder.update(draft, id=call_id)
            if earlier := self._earlier_call(call_id, draft.get("name")):
                self._builder.keep(draft, _beside_call(earlier.get("raw") | draft.get("raw")))
                self._replace(earlier)
            self._remember(draft)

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
            arguments.reset()


def _is_streamed(call: Fields) -> bool:
    return bool(call.flag("willContinue") or call.raw.get("partialArgs"))


def _beside_call(part: JSONObject) -> JSONObject:
    """What a part says beside its call, such as the signature."""
    return {key: value for key, value in part.items() if value and key != "functionCall"}


def _assembled_call(call: ToolCall) -> JSONObject:
    """A call that was cut has no `args`: half of them would look whole."""
    fields = call.raw["functionCall"] | ({"id": call.id} if call.id else {})
    for key in ("args", "partialArgs", "willContinue"):
        fields.pop(key, None)
    rest = {"args": load_json_or(call.arguments, {})} if call.complete else {"willContinue": True}
    return call.raw | {"functionCall": fields | rest}
