"""Which tool call each piece of `tool_calls` belongs to.

OpenAI gives each call an `index` of its own, and sends the id and the name in its first piece.
Compatible servers depart from that in many ways. Each rule is a function at the end of this module,
and names a server that has been reported to need it.
"""

from ... import MalformedStream, ToolCall
from ...seam import Draft, Fields, JSONObject, TurnBuilder, json_nesting

MAX_NAME_LENGTH = 4096
"""A name can come in pieces, and each piece copies the name so far. This keeps that quick."""

_PIECE_KEYS = frozenset(["custom", "function", "id", "index"])


class _Piece:
    """One entry of a delta's `tool_calls`."""

    __slots__ = ("body", "id", "index", "is_custom", "name", "raw")

    def __init__(self, entry: Fields) -> None:
        self.raw = entry.raw
        self.index, self.id = entry.integer("index"), entry.identifier("id") or None
        self.body, self.is_custom = entry.object("function", vital=True), False
        if "custom" in entry.raw:
            custom = entry.object("custom", vital=True)
            if any(custom.raw.values()) and not any(self.body.raw.values()):
                self.body, self.is_custom = custom, True
        self.name = self.body.string("name") or ""


class _Call:
    """A call's part, and what the rules need to know about it."""

    __slots__ = ("_checked", "_depth", "_in_string", "draft", "took_index_of")

    def __init__(self, draft: Draft, took_index_of: "_Call | None") -> None:
        self.draft = draft
        self.took_index_of = took_index_of
        """The call before it at the same index. This one may turn out to be a repeat of that."""
        # How many characters of the arguments have been scanned, and where that scan stands.
        self._checked = self._depth = 0
        self._in_string = False

    @property
    def id(self) -> str | None:
        call_id: str | None = self.draft.get("id")
        return call_id

    @property
    def name(self) -> str:
        name: str = self.draft.get("name")
        return name

    def has_whole_arguments(self) -> bool:
        """Whether the arguments close all that they open. Each character is scanned only once."""
        text = self.draft.text
        if not text[-9:].rstrip().endswith(("}", "]")):
            return False
        depth, self._in_string = json_nesting('"' * self._in_string + text[self._checked :])
        self._depth += depth
        self._checked = len(text)
        return self._depth == 0 and not self._in_string

    def is_same_as(self, call_id: str | None, name: str, arguments: object) -> bool:
        return call_id in (None, self.id) and name == self.name and arguments == self.draft.text

    def new_fields_in(self, piece: _Piece) -> JSONObject:
        """What a later piece adds to the call's `raw`, such as a signature."""
        if _PIECE_KEYS.issuperset(piece.raw):
            return {}
        raw = self.draft.get("raw")
        return {
            key: value
            for key, value in piece.raw.items()
            if value and key not in _PIECE_KEYS and raw.get(key) != value
        }


class Calls:
    """One message's calls.

    A piece continues the call with its id, or else the one at its index, or else the latest,
    unless `_starts_a_call` says otherwise.
    """

    __slots__ = ("_builder", "_by_key", "_calls", "_legacy")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._by_key: dict[str | int | None, _Call] = {}  # By id and by index.
        self._calls: list[_Call] = []
        self._legacy: Draft | None = None

    def append_if_plain(self, entry: Fields) -> Draft | None:
        """If a piece's only news is more arguments, append them and return the part that grew.

        A piece with a name is never plain, since its arguments can decide where it goes.
        """
        piece = _Piece(entry)
        if piece.name or (call := self._likely_call(piece)) is None:
            return None
        if piece.index is not None and self._by_key.get(piece.index) is not call:
            return None
        if (piece.id and not call.id) or call.new_fields_in(piece):
            return None
        return self._append_text(call.draft, piece.body.raw)

    def append_legacy_if_plain(self, body: JSONObject) -> Draft | None:
        """Like `append_if_plain`, for a piece of the older `function_call`."""
        if self._legacy is None or body.get("name") not in (None, ""):
            return None
        return self._append_text(self._legacy, body)

    def read(self, entry: Fields) -> None:
        piece = _Piece(entry)
        call = self._likely_call(piece)
        is_new_index = piece.index is not None and piece.index not in self._by_key
        if call is not None and not self._starts_a_call(piece, call, is_new_index):
            self._continue(call, piece)
        elif call is not None and not is_new_index and _repeats_whole_call(piece, call):
            return
        elif piece.id or any(piece.body.raw.values()):
            call = self._open(piece, took_index_of=None if is_new_index else call)
        else:
            return  # An empty entry is only padding.
        if is_new_index:
            self._builder.count_kept()  # Indexes can pile up even if no call does.
        if piece.index is not None:
            self._by_key[piece.index] = call
        self._append(call.draft, piece.body)

    def read_legacy(self, body: Fields) -> None:
        """Read a piece of the older `function_call`: one call, with no id."""
        name = body.string("name") or ""
        if self._legacy is not None:
            self._extend_name(self._legacy, name)
        elif any(body.raw.values()):
            self._legacy = self._builder.open(ToolCall(name=name, raw=body.raw), _whole_legacy_call)
        else:
            return
        self._append(self._legacy, body)

    def retract_repeats(self) -> None:
        """Retract each call that came again in pieces. Only now, whole, can it be recognised."""
        repeats = [
            call.draft
            for call in self._calls
            if (earlier := call.took_index_of)
            and earlier.is_same_as(call.id, call.name, call.draft.text)
        ]
        if repeats:
            self._builder.retract(repeats, "corrected")

    def whole(self) -> JSONObject:
        """The message's fields that hold calls."""
        drafts = [draft for draft in self._builder.drafts(ToolCall) if draft is not self._legacy]
        fields: JSONObject = {"tool_calls": [draft.part.raw for draft in drafts]} if drafts else {}
        if self._legacy is not None:
            fields["function_call"] = self._legacy.part.raw
        return fields

    def _likely_call(self, piece: _Piece) -> _Call | None:
        """The call that a piece continues, if it starts none."""
        by_id, by_index = self._by_key.get(piece.id), self._by_key.get(piece.index)
        if by_index is not None and (by_id is None or by_index.id == piece.id):
            return by_index
        return by_id or (self._calls[-1] if self._calls else None)

    def _starts_a_call(self, piece: _Piece, call: _Call, is_new_index: bool) -> bool:
        if piece.id in self._by_key:
            is_new = is_new_index and _shares_only_the_id(piece, call)
        else:
            is_new = (is_new_index and _names_a_call(piece)) or _has_a_new_id_and_name(piece, call)
        return is_new or _follows_whole_arguments(piece, call)

    def _open(self, piece: _Piece, took_index_of: _Call | None) -> _Call:
        raw = piece.raw.copy()
        raw.pop("index", None)  # It belongs to the stream: a non-streamed answer has none.
        part = ToolCall(piece.id, piece.name, freeform=piece.is_custom, raw=raw)
        call = _Call(self._builder.open(part, _whole_call), took_index_of)
        self._calls.append(call)
        if piece.id:
            self._by_key[piece.id] = call
        return call

    def _continue(self, call: _Call, piece: _Piece) -> None:
        if piece.id and not call.id:
            self._builder.update(call.draft, id=piece.id)
            self._by_key[piece.id] = call
        self._extend_name(call.draft, piece.name)
        if new_fields := call.new_fields_in(piece):
            self._builder.keep(call.draft, new_fields)

    def _extend_name(self, draft: Draft, more: str) -> None:
        """A name that comes again is a repeat. Another one is the next piece of the name."""
        if more and more != (name := draft.get("name")):
            if len(name) + len(more) > MAX_NAME_LENGTH:
                raise MalformedStream(f"a tool's name is longer than {MAX_NAME_LENGTH} characters")
            self._builder.update(draft, name=name + more)

    def _append_text(self, draft: Draft, body: JSONObject) -> Draft | None:
        arguments = body.get(_arguments_key(draft))
        if type(arguments) is not str:
            return None
        self._builder.append(draft, arguments)
        return draft

    def _append(self, draft: Draft, body: Fields) -> None:
        key = _arguments_key(draft)
        if not isinstance(body.raw.get(key), dict):
            self._builder.append(draft, body.content(key))
            return
        # LiteLLM has passed on Ollama's arguments like this.
        self._builder.deviate("a tool call's arguments are an object instead of a string")
        if body.raw[key]:
            self._builder.append(draft, body.as_text(key) or "")


def _arguments_key(call: Draft) -> str:
    return "input" if call.get("freeform") else "arguments"


def _whole_call(call: ToolCall) -> JSONObject:
    """A call's `raw`: its first piece, with the name and the arguments that it has now."""
    key, text_key = ("custom", "input") if call.freeform else ("function", "arguments")
    body = Fields(call.raw).object(key).raw | {"name": call.name, text_key: call.arguments}
    call_id = {"id": call.id} if call.id else {}
    return call.raw | call_id | {"type": call.raw.get("type") or key, key: body}


def _whole_legacy_call(call: ToolCall) -> JSONObject:
    return call.raw | {"name": call.name, "arguments": call.arguments}


# The rules. In each, `call` is the call that the piece would otherwise continue.


def _names_a_call(piece: _Piece) -> bool:
    """OpenAI's own rule, for a piece at a new index.

    A new index alone is not enough: a piece with neither id nor name could never be run.
    """
    return bool(piece.id or piece.name)


def _has_a_new_id_and_name(piece: _Piece, call: _Call) -> bool:
    """Mistral can send no index, and Ollama has put all calls at index 0.

    A new id alone is not enough: Poolside has changed the id between the pieces of one call.
    """
    return bool(piece.id and piece.name and call.id and call.name)


def _shares_only_the_id(piece: _Piece, call: _Call) -> bool:
    """For a known id at a new index. Zhipu's GLM has given one id to several calls."""
    return bool(piece.name) and (call.name not in ("", piece.name) or call.has_whole_arguments())


def _follows_whole_arguments(piece: _Piece, call: _Call) -> bool:
    """After whole arguments, a name and the start of an object begin the next call.

    Gemini's compatible endpoint can leave out the index, so the place does not tell calls apart.
    """
    arguments = piece.body.raw.get("arguments")
    opens_an_object = isinstance(arguments, str) and arguments[:1] == "{"
    if not (piece.name and opens_an_object and call.has_whole_arguments()):
        return False
    return not _fills_a_placeholder(piece, call)


def _fills_a_placeholder(piece: _Piece, call: _Call) -> bool:
    """Relaying Anthropic, LiteLLM has sent a call's empty `input` before its real arguments."""
    return bool(call.id) and call.name == piece.name and call.draft.text == "{}"


def _repeats_whole_call(piece: _Piece, call: _Call) -> bool:
    """The OpenCodex gateway has sent each call once more, whole, after its pieces."""
    return call.is_same_as(piece.id, piece.name, piece.body.raw.get("arguments"))
