"""What a chunk says around its choices. Nearly every chunk says the same."""

from ...seam import Fields, JSONObject, KeptFields, TurnBuilder

# OpenAI's `obfuscation` and Mistral's `p` only hide a chunk's length.
_VARYING = dict.fromkeys(["choices", "created", "obfuscation", "p", "usage"])
_NOT_REVISED = frozenset([*_VARYING, "id", "object"])


class Envelope:
    """Starts the turn, notices a spliced retry, and keeps the other fields for `turn.raw`."""

    __slots__ = ("_builder", "_fields", "_is_id_steady", "_known", "_mask", "does_id_vary")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._fields = KeptFields(builder)
        self._mask = _VARYING
        self._known: JSONObject | None = None  # The last one, with what varies masked.
        self._is_id_steady = self.does_id_vary = False

    def read(self, chunk: Fields, choices: list[Fields]) -> bool:
        """Say whether it held nothing new."""
        builder, raw = self._builder, chunk.raw
        if raw | self._mask == self._known:
            self._is_id_steady |= bool(chunk.identifier("id"))
            return True
        if is_new := self._fields.revise_all(raw, but=_NOT_REVISED):
            provider = raw.get("provider") and chunk.lenient().string("provider")
            builder.describe(model=chunk.string("model"), provider=provider or None)
        if chunk_id := chunk.identifier("id"):
            is_new |= self._read_id(chunk_id, chunk, choices)
        # Azure opens with a chunk that has only filter results, and blanks for the id and model.
        if not builder.started and (choices or chunk_id or raw.get("usage")):
            if "created" in raw:
                self._fields.revise("created", raw["created"])
            builder.start(created_at=chunk.lenient().time("created"))
        self._known = raw | self._mask if builder.started else None
        return not is_new

    def whole(self) -> JSONObject:
        return self._fields.whole()

    def _read_id(self, chunk_id: str, chunk: Fields, choices: list[Fields]) -> bool:
        """The first id stays, unless a gateway has spliced in a retry. Say if this one is news."""
        builder = self._builder
        if builder.turn.id is None:
            builder.describe(id=chunk_id)
            self._fields.revise("id", chunk.raw["id"])
            return True
        if self.does_id_vary:
            return False
        if chunk_id == builder.turn.id:
            self._is_id_steady = True
            return False
        if self._is_id_steady and self._opens_an_answer(chunk, choices):
            builder.start(id=chunk_id)
        self.does_id_vary, self._mask = True, _VARYING | {"id": None}
        return True

    def _opens_an_answer(self, chunk: Fields, choices: list[Fields]) -> bool:
        """Perplexity's last chunk also has a new id and a role, but it gives a reason. And after
        the reason, a chunk with usage is a gateway's own report."""
        if chunk.raw.get("usage") and self._builder.turn.finish_reason:
            return False
        return any(
            choice.lenient().object("delta").raw.get("role") and not choice.raw.get("finish_reason")
            for choice in choices
        )
