"""Reading reasoning once, whichever fields of a delta carry it."""

from ... import Reasoning
from ...seam import Draft, Fields, JSONObject, KeptFields, TurnBuilder

TEXT_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
_DETAIL_LABELS = frozenset(["format", "id", "index", "type"])
KEYS = frozenset([*TEXT_KEYS, "reasoning_details", "thinking_blocks"])


class Thoughts:
    """Each carrier tells the reasoning from its start, so what one says twice is new and what
    two say is not."""

    __slots__ = (
        "_blocks", "_builder", "_detail", "_kept", "_level", "_mirrored", "_text_keys", "_told",
    )  # fmt: skip

    def __init__(self, builder: TurnBuilder, kept: KeptFields) -> None:
        self._builder, self._kept = builder, kept
        self._level: tuple[str, ...] = ()  # The carriers that have told all the reasoning so far.
        self._told: dict[str, int] = {}  # How much each carrier had told when it last was not.
        self._blocks: list[tuple[JSONObject, list[str]]] = []
        self._text_keys: dict[str, None] = {}  # Those of `TEXT_KEYS` that have carried any.
        # While deltas only add a part's text to one entry of `reasoning_details`, the entry is
        # brought up to date from that part, so that the lane can take them.
        self._detail: JSONObject | None = None  # That entry, with `None` for its text.
        self._mirrored: tuple[Draft, int] | None = None  # The part, and how much the entry has.

    @property
    def copies(self) -> int:
        """In how many places a delta that was simply added holds its text."""
        return len(self._level)

    def read(self, delta: Fields) -> tuple[Draft | None, bool]:
        """The part that the delta added to, and whether it did nothing else."""
        raw, pieces = delta.raw, {}
        for key in TEXT_KEYS:
            # Some servers use `reasoning` for an object of their own.
            if raw.get(key) and (key != "reasoning" or type(raw[key]) is str):
                pieces[key] = delta.delta(key)
                self._text_keys[key] = None
        blocks = delta.objects("thinking_blocks") if raw.get("thinking_blocks") else ()
        if blocks and (text := "".join(map(self._add_to_block, blocks))):
            pieces["thinking_blocks"] = text
        if (details := raw.get("reasoning_details")) is not None:
            draft, is_plain = self._read_details(delta, details, pieces)
        else:
            draft = self.add(pieces)
            is_plain = draft is not None or not pieces
        return draft, is_plain and not blocks

    def add(self, pieces: dict[str, str]) -> Draft | None:
        """Take the text of each carrier in one delta. Return the draft if it was simply added."""
        if not pieces:
            return None
        if self._mirrored is not None:
            self._stop_mirroring()
        elif tuple(pieces) == self._level:
            draft = self._builder.write(Reasoning, next(iter(pieces.values())))
            return draft if len({*pieces.values()}) == 1 else None  # Else `copies` would be wrong.
        self._builder.write(Reasoning, self._news_in(pieces))
        return None

    def update_details(self) -> None:
        """Give the mirrored entry the text that its part has gained."""
        if self._mirrored is not None and self._detail is not None:
            draft, length = self._mirrored
            key = "text" if "text" in self._detail else "summary"
            self._kept.extend("reasoning_details", [self._detail | {key: draft.text[length:]}])
            self._mirrored = draft, len(draft.text)

    def fields(self) -> JSONObject:
        """The message's fields of reasoning. LiteLLM's blocks are whole, as they must go back."""
        fields: JSONObject = dict.fromkeys(self._text_keys, self._builder.turn.reasoning)
        blocks = [
            block | {"thinking": "".join(text)} if text else dict(block)
            for block, text in self._blocks
        ]
        return {"thinking_blocks": blocks} | fields if blocks else fields

    def _read_details(
        self, delta: Fields, details: object, pieces: dict[str, str]
    ) -> tuple[Draft | None, bool]:
        entries = delta.objects("reasoning_details") if details else []
        if text := "".join([each.content("text") or each.content("summary") for each in entries]):
            pieces["reasoning_details"] = text
        is_one_text = entries and details == [entries[0].raw] and {*pieces.values()} == {text}
        detail = _without_text(entries[0].raw, text) if is_one_text else None
        if detail and detail == self._detail and tuple(pieces) == self._level:
            is_plain = self._mirrored is not None
            draft = self._builder.write(Reasoning, text)
            if draft is not None and not is_plain:
                self._mirrored = draft, len(draft.text) - len(text)
            return draft, is_plain
        if details != []:
            self._stop_mirroring()
        draft = self.add(pieces)
        has_changed = self._kept.extend("reasoning_details", details) or details != []
        self._detail = detail or self._detail
        return draft, not has_changed and (draft is not None or not pieces)

    def _stop_mirroring(self) -> None:
        self.update_details()
        self._mirrored = self._detail = None

    def _news_in(self, pieces: dict[str, str]) -> str:
        shown, news, level = self._builder.turn.reasoning, "", []
        self._told |= dict.fromkeys(self._level, len(shown))
        for carrier, piece in pieces.items():
            start = self._told.get(carrier, 0)
            known = shown[start : start + len(piece)]
            self._told[carrier] = start + len(piece)
            rest = piece.removeprefix(known)
            # OpenRouter's details can hold another rendering of what a text field has said.
            if rest and (news or carrier != "reasoning_details" or len(self._told) == 1):
                news = news or rest
                level.append(carrier)
        self._level = tuple(level)
        return news

    def _add_to_block(self, piece: Fields) -> str:
        """Return the text that the piece adds. A signature or redacted data ends a block."""
        last = self._blocks[-1][0] if self._blocks else None
        if last is None or last.get("signature") or last.get("data") or piece.raw.get("data"):
            self._blocks.append(({}, []))
        block, pieces = self._blocks[-1]
        block.update(item for item in piece.raw.items() if item[1] or item[0] not in block)
        text = piece.content("thinking")
        if not text or (block.get("signature") and text == "".join(pieces)):
            return ""  # The signature can come with the whole text once more.
        pieces.append(text)
        return text


def _without_text(entry: JSONObject, text: str) -> JSONObject | None:
    """An entry with `None` for its text, if all else in it only says which entry it is."""
    key = "text" if entry.get("text") == text else "summary"
    others = {name for name, value in entry.items() if name != key and value not in (None, "")}
    is_scalar = all(type(entry[name]) in (str, int) for name in others)
    is_placed = type(entry.get("index")) is int and others <= _DETAIL_LABELS and is_scalar
    # U+FFFD may stand for half a surrogate pair, which only the entry's own pieces can join.
    if not is_placed or "\ufffd" in text or (key == "summary" and "text" in entry):
        return None
    return entry | {key: None}
