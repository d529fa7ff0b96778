"""Which tool call a piece of a chunk belongs to. Each rule has a name, and a reason."""

from ... import MalformedStream, ToolCall
from ...seam import Draft, Fields, JSONObject, TurnBuilder, json_nesting

MAX_NAME_LENGTH = 4096
"""A name can come in pieces, and each one copies it."""


class _Call:
    """A call's part, and how far its arguments have been checked for wholeness."""

    __slots__ = ("_checked", "_depth", "_in_string", "draft", "may_repeat")

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.may_repeat: _Call | None = None  # The call whose index this one took.
        self._checked = self._depth = 0
        self._in_string = False

    def has_whole_arguments(self) -> bool:
        text = self.draft.text
        if not text[-9:].rstrip().endswith(("}", "]")):
            return False
        depth, self._in_string = json_nesting('"' * self._in_string + text[self._checked :])
        self._depth += depth
        self._checked = len(text)
        return self._depth == 0 and not self._in_string

    def request(self) -> tuple[str | None, str, str]:
        return self.draft.get("id"), self.draft.get("name"), self.draft.text


class Calls:
    """A piece continues the call with its id, or else at its index, or else the latest, unless
    one of the rules in `_starts_a_call` holds."""

    __slots__ = ("_builder", "_by_key", "_calls", "legacy")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._by_key: dict[str | int | None, _Call] = {}  # By id and by index.
        self._calls: list[_Call] = []
        self.legacy: Draft | None = None

    def read(self, piece: Fields) -> Draft | None:
        """Return the call's draft if other arguments in this piece would have gone there too."""
        index, call_id = piece.integer("index"), piece.identifier("id") or None
        body, custom = piece.object("function", vital=True), piece.object("custom", vital=True)
        is_custom = any(custom.raw.values()) and not any(body.raw.values())
        body = custom if is_custom else body
        name = body.string("name") or ""
        earlier = call = self._candidate(index, call_id)
        is_new_index = index is not None and index not in self._by_key
        if call is not None and self._starts_a_call(call, is_new_index, call_id, name, body):
            if not is_new_index and _repeats_whole_call(call, call_id, name, body):
                return None
            call = None
        is_plain = index is None or self._by_key.get(index) is call
        if call is not None:
            is_plain &= not self._continue(call, piece, call_id, name)
        elif call_id or name or any(body.raw.values()):
            own = {key: value for key, value in piece.raw.items() if key != "index"}
            part = ToolCall(call_id, name, freeform=is_custom, raw=own)
            call = _Call(self._builder.open(part, _native_call))
            call.may_repeat = None if is_new_index else earlier
            self._calls.append(call)
            if call_id:
                self._by_key[call_id] = call
        else:
            return None  # Some servers pad their chunks with empty calls.
        if index is not None:
            self._by_key[index] = call
        grown = self._append(call.draft, body)
        # Where a named piece goes depends on its arguments.
        return grown if is_plain and not name else None

    def read_legacy(self, body: Fields) -> Draft | None:
        """The older `function_call`: one call, with no id."""
        name = body.string("name") or ""
        if self.legacy is not None:
            self._extend_name(self.legacy, name)
        elif any(body.raw.values()):
            self.legacy = self._builder.open(ToolCall(name=name, raw=body.raw), _native_body)
        else:
            return None
        return self._append(self.legacy, body)

    def retract_repeats(self) -> None:
        """A call that came again in pieces can be told from a new one only once it is whole."""
        repeats = [
            call.draft
            for call in self._calls
            if call.may_repeat and call.request()[1:] == call.may_repeat.request()[1:]
            if call.draft.get("id") in (None, call.may_repeat.draft.get("id"))
        ]
        self._builder.retract(repeats, "corrected")

    def _candidate(self, index: int | None, call_id: str | None) -> _Call | None:
        by_id, by_index = self._by_key.get(call_id), self._by_key.get(index)
        if by_index is not None and (by_id is None or by_index.draft.get("id") == call_id):
            return by_index
        return by_id or (self._calls[-1] if self._calls else None)

    def _starts_a_call(
        self, call: _Call, is_new_index: bool, call_id: str | None, name: str, body: Fields
    ) -> bool:
        if call_id in self._by_key:
            is_new = is_new_index and _shares_only_the_id(call, name)
        else:
            is_new = _opens_an_index(is_new_index, call_id, name) or _brings_a_new_id_and_name(
                call, call_id, name
            )
        return is_new or _follows_whole_arguments(call, name, body)

    def _continue(self, call: _Call, piece: Fields, call_id: str | None, name: str) -> bool:
        """Say whether the piece had fields for the call's `raw`."""
        draft = call.draft
        if call_id and not draft.get("id"):
            self._builder.update(draft, id=call_id)
            self._by_key[call_id] = call
        self._extend_name(draft, name)
        if len(piece.raw) > 2 or "index" not in piece.raw or "function" not in piece.raw:
            raw = draft.get("raw")
            news = {
                key: value
                for key, value in piece.raw.items()
                if value
                and key not in ("index", "id", "function", "custom")
                and raw.get(key) != value
            }
            if news:
                self._builder.keep(draft, news)
                return True
        return False

    def _extend_name(self, draft: Draft, piece: str) -> None:
        if piece and piece != (name := draft.get("name")):
            if len(name) + len(piece) > MAX_NAME_LENGTH:
                raise MalformedStream(f"a tool's name is longer than {MAX_NAME_LENGTH} characters")
            self._builder.update(draft, name=name + piece)

    def _append(self, draft: Draft, body: Fields) -> Draft | None:
        key = "input" if draft.get("freeform") else "arguments"
        if isinstance(body.raw.get(key), dict):
            self._builder.deviate("a tool call's arguments are an object instead of a string")
            self._builder.append(draft, body.as_text(key) or "" if body.raw[key] else "")
            return None
        self._builder.append(draft, body.content(key))
        return draft


def _opens_an_index(is_new_index: bool, call_id: str | None, name: str) -> bool:
    """OpenAI's own rule. An index alone is not enough: some servers count it up on every piece."""
    return is_new_index and bool(call_id or name)


def _brings_a_new_id_and_name(call: _Call, call_id: str | None, name: str) -> bool:
    """Some servers send no index, or put all calls at 0. An id alone is not enough: some
    gateways make one up for every piece."""
    return bool(call_id and name and call.draft.get("id") and call.draft.get("name"))


def _shares_only_the_id(call: _Call, name: str) -> bool:
    """For a known id at a new index. Gateways that make ids up can give one to all the calls."""
    return bool(name) and (call.draft.get("name") not in ("", name) or call.has_whole_arguments())


def _follows_whole_arguments(call: _Call, name: str, body: Fields) -> bool:
    """Some servers send whole calls with neither index nor id."""
    arguments = body.raw.get("arguments")
    opens_an_object = isinstance(arguments, str) and arguments[:1] == "{"
    if not (name and opens_an_object and call.has_whole_arguments()):
        return False
    return not _fills_a_placeholder(call, name)


def _fills_a_placeholder(call: _Call, name: str) -> bool:
    """Gateways that relay Anthropic's blocks open a call with its empty `input`."""
    call_id, own_name, arguments = call.request()
    return bool(call_id) and (own_name, arguments) == (name, "{}")


def _repeats_whole_call(call: _Call, call_id: str | None, name: str, body: Fields) -> bool:
    """Some gateways send each call once more, whole, in their last chunk."""
    own_id, own_name, arguments = call.request()
    return call_id in (None, own_id) and (own_name, arguments) == (name, body.raw.get("arguments"))


def _native_call(call: ToolCall) -> JSONObject:
    key, text_key = ("custom", "input") if call.freeform else ("function", "arguments")
    body = Fields(call.raw).object(key).raw | {"name": call.name, text_key: call.arguments}
    call_id = {"id": call.id} if call.id else {}
    return call.raw | call_id | {"type": call.raw.get("type") or key, key: body}


def _native_body(call: ToolCall) -> JSONObject:
    return call.raw | {"name": call.name, "arguments": call.arguments}
