"""A chunk's envelope: its fields around the choices. Nearly every chunk has the same."""

from enum import Enum, auto
from typing import Any

from ...seam import Fields, JSONObject, KeptFields, TurnBuilder

# These differ from chunk to chunk, so they are blanked before two envelopes are compared. OpenAI's
# `obfuscation` and Mistral's `p` are padding, which only hides a chunk's length.
_BLANKED = dict.fromkeys(["choices", "created", "obfuscation", "p", "usage"])
_BLANKED_WITH_ID = _BLANKED | {"id": None}
_NOT_REVISED = frozenset([*_BLANKED_WITH_ID, "object"])


class _Ids(Enum):
    """What the chunks' ids have been like. A new id means a retry only if they were steady."""

    UNKNOWN = auto()
    """At most one chunk has had an id."""
    STEADY = auto()
    """Two or more chunks have had the same id, and none another."""
    VARYING = auto()
    """The id has changed within the answer, as it can with Groq and Avian."""


class Envelope:
    """Starts the turn, notices a retry that a gateway spliced in, and keeps fields for `raw`."""

    __slots__ = ("_builder", "_fields", "_ids", "_last")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._fields = KeptFields(builder)
        self._ids = _Ids.UNKNOWN
        self._last: JSONObject | None = None  # The last chunk, with what differs blanked.

    @property
    def does_id_vary(self) -> bool:
        return self._ids is _Ids.VARYING

    def read(self, chunk: Fields, choices: list[Fields]) -> bool:
        """Read a chunk's envelope, and say whether it held anything new."""
        builder, raw = self._builder, chunk.raw
        envelope = raw | (_BLANKED_WITH_ID if self._ids is _Ids.VARYING else _BLANKED)
        chunk_id = chunk.identifier("id")
        if envelope == self._last:
            if chunk_id and self._ids is _Ids.UNKNOWN:
                self._ids = _Ids.STEADY
            return False
        if has_news := self._fields.revise_all(raw, but=_NOT_REVISED):
            provider = raw.get("provider") and chunk.lenient().string("provider")  # OpenRouter's.
            builder.describe(model=chunk.string("model"), provider=provider or None)
        if chunk_id:
            has_news |= self._read_id(chunk_id, chunk, choices)
        # Azure opens with a chunk that has only filter results, and blanks for the id and model.
        if not builder.started and (choices or chunk_id or raw.get("usage")):
            if "created" in raw:
                self._fields.revise("created", raw["created"])
            builder.start(created_at=chunk.lenient().time("created"))
        self._last = envelope if builder.started else None
        return has_news

    def whole(self) -> JSONObject:
        return self._fields.whole()

    def citations(self) -> list[Any]:
        """The links that Perplexity lists beside the choices."""
        citations = self._fields.whole().get("citations")
        return citations if type(citations) is list else []

    def _read_id(self, chunk_id: str, chunk: Fields, choices: list[Fields]) -> bool:
        """The first id stays, unless a gateway has spliced in a retry. Say if this one is news."""
        builder = self._builder
        if builder.turn.id is None:
            builder.describe(id=chunk_id)
            self._fields.revise("id", chunk.raw["id"])
            return True
        if self._ids is _Ids.VARYING:
            return False
        if chunk_id == builder.turn.id:
            self._ids = _Ids.STEADY
            return False
        if self._ids is _Ids.STEADY and self._opens_an_answer(chunk, choices):
            # Apache ShenYu has retried in mid-stream, and sent the new answer after the cut one.
            builder.start(id=chunk_id)  # A second start makes the parser begin the turn again.
        self._ids = _Ids.VARYING
        return True

    def _opens_an_answer(self, chunk: Fields, choices: list[Fields]) -> bool:
        """Whether a chunk with a new id looks like the first of an answer: it has a role.

        A retry voids what came before, so a chunk that only closes an answer must not pass for one.
        That is a chunk with a finish reason, or with usage after the reason.
        """
        if chunk.raw.get("usage") and self._builder.turn.finish_reason:
            return False
        return any(
            choice.lenient().object("delta").raw.get("role") and not choice.raw.get("finish_reason")
            for choice in choices
        )
