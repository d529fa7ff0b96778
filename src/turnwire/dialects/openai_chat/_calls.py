"""Which tool call a piece of a chunk belongs to."""

from ..._errors import MalformedStream
from ..._parts import ToolCall
from ..._values import JSONObject
from ...seam import Draft, Fields, TurnBuilder, load_json_or

MAX_NAME_LENGTH = 4096
"""A name can come in pieces, and each one copies it."""
MAX_VENDOR_FIELDS = 100
"""Likewise for the fields that a call's later pieces add."""


class Calls:
    """A new id with a name starts a call, even at a used index. So does either at a new index.
    Anything else continues the call with its id, or at its index, or the latest."""

    __slots__ = ("_builder", "_by_key", "_false_alarms", "_latest", "legacy")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._by_key: dict[str | int | None, Draft] = {}  # By id and by index.
        self._latest: Draft | None = None
        self._false_alarms = 0
        self.legacy: Draft | None = None

    def read(self, piece: Fields) -> None:
        index, call_id = piece.integer("index"), piece.identifier("id") or None
        body, custom = piece.object("function", vital=True), piece.object("custom", vital=True)
        is_custom = any(custom.raw.values()) and not any(body.raw.values())
        body = custom if is_custom else body
        name = body.string("name") or ""
        draft = self._find(index, call_id, name)
        if draft is not None and name and self._follows_whole_arguments(draft, body):
            is_same = (name, body.raw["arguments"]) == (draft.get("name"), draft.text)
            if is_same and (index is None or index in self._by_key):
                return  # The whole call, once more.
            draft = None
        if draft is None:
            if not (call_id or name or any(body.raw.values())):
                return  # Some servers pad their chunks with empty calls.
            call = ToolCall(call_id, name, freeform=is_custom, raw=_own(piece))
            self._latest = draft = self._builder.open(call, _native_call)
            if call_id:
                self._by_key[call_id] = draft
        else:
            self._continue(draft, piece, call_id, name)
        if index is not None:
            self._by_key[index] = draft
        self._append(draft, body)

    def read_legacy(self, body: Fields) -> None:
        """The older `function_call`: one call, with no id."""
        name = body.string("name") or ""
        if self.legacy is not None:
            self._extend_name(self.legacy, name)
        elif any(body.raw.values()):
            self.legacy = self._builder.open(ToolCall(name=name, raw=body.raw), _native_body)
        else:
            return
        self._append(self.legacy, body)

    def _find(self, index: int | None, call_id: str | None, name: str) -> Draft | None:
        by_id, by_index = self._by_key.get(call_id), self._by_key.get(index)
        is_new_index = index is not None and by_index is None
        if by_id is not None:
            if by_index is not None and by_index.get("id") == call_id:
                return by_index
            # Some servers give all their calls one id.
            is_new = is_new_index and name and by_id.get("name") not in ("", name)
            return None if is_new else by_id
        if is_new_index and (call_id or name):
            return None
        draft = by_index or self._latest
        return (
            None if draft and call_id and name and draft.get("id") and draft.get("name") else draft
        )

    def _follows_whole_arguments(self, draft: Draft, body: Fields) -> bool:
        """A named piece that opens an object after a whole one is a call of its own, whatever its
        id and index say."""
        self._builder.repeatable = False  # This decides by the text, which the lane would not.
        arguments = body.raw.get("arguments")
        if not isinstance(arguments, str) or arguments[:1] != "{" or self._false_alarms > 100:
            return False
        if not draft.text[-9:].rstrip().endswith("}"):
            return False
        is_whole = load_json_or(draft.text, None) is not None
        self._false_alarms += not is_whole  # Each one parses all the arguments so far.
        return is_whole

    def _continue(self, draft: Draft, piece: Fields, call_id: str | None, name: str) -> None:
        if call_id and not draft.get("id"):
            self._builder.update(draft, id=call_id)
            self._by_key[call_id] = draft
        self._extend_name(draft, name)
        if len(piece.raw) > 2 or "index" not in piece.raw or "function" not in piece.raw:
            raw = draft.get("raw")
            news = {
                key: value
                for key, value in _own(piece).items()
                if value and key not in ("id", "function", "custom") and raw.get(key) != value
            }
            if news and len(raw) < MAX_VENDOR_FIELDS:
                self._builder.update(draft, raw=raw | news)

    def _extend_name(self, draft: Draft, piece: str) -> None:
        if piece and piece != (name := draft.get("name")):
            if len(name) + len(piece) > MAX_NAME_LENGTH:
                raise MalformedStream(f"a tool's name is longer than {MAX_NAME_LENGTH} characters")
            self._builder.update(draft, name=name + piece)

    def _append(self, draft: Draft, body: Fields) -> None:
        key = "input" if draft.get("freeform") else "arguments"
        if isinstance(body.raw.get(key), dict):
            self._builder.deviate("a tool call's arguments are an object instead of a string")
            self._builder.repeatable = False
            self._builder.append(draft, body.as_text(key) or "" if body.raw[key] else "")
        else:
            self._builder.append(draft, body.content(key))


def _own(piece: Fields) -> JSONObject:
    return {key: value for key, value in piece.raw.items() if key != "index"}


def _native_call(call: ToolCall) -> JSONObject:
    key, text_key = ("custom", "input") if call.freeform else ("function", "arguments")
    body = Fields(call.raw).object(key).raw | {"name": call.name, text_key: call.arguments}
    call_id = {"id": call.id} if call.id else {}
    return call.raw | call_id | {"type": call.raw.get("type") or key, key: body}


def _native_body(call: ToolCall) -> JSONObject:
    return call.raw | {"name": call.name, "arguments": call.arguments}
