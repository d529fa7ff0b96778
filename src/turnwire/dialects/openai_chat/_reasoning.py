"""Reading reasoning once, whichever fields of a delta carry it."""

from ... import Reasoning
from ...seam import Draft, Fields, JSONObject, TurnBuilder

TEXT_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
KEYS = frozenset([*TEXT_KEYS, "reasoning_details", "thinking_blocks"])


class Thoughts:
    """Each carrier tells the reasoning from its start, so what one says twice is new and what
    two say is not."""

    __slots__ = ("_blocks", "_builder", "_level", "_told", "text_keys")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._level: tuple[str, ...] = ()  # The carriers that have told all the reasoning so far.
        self._told: dict[str, int] = {}  # How much each carrier had told when it last was not.
        self._blocks: list[tuple[JSONObject, list[str]]] = []
        self.text_keys: dict[str, None] = {}
        """Those of `TEXT_KEYS` that have carried any."""

    def read(self, delta: Fields) -> Draft | None:
        pieces = {}
        for key in TEXT_KEYS:
            # Some servers use `reasoning` for an object of their own.
            if delta.raw.get(key) and (key != "reasoning" or type(delta.raw[key]) is str):
                pieces[key] = delta.delta(key)
                self.text_keys[key] = None
        blocks = delta.objects("thinking_blocks") if delta.raw.get("thinking_blocks") else ()
        if text := "".join(map(self._add_to_block, blocks)):
            pieces["thinking_blocks"] = text
        if delta.raw.get("reasoning_details"):
            details = delta.objects("reasoning_details")
            if text := "".join([d.content("text") or d.content("summary") for d in details]):
                pieces["reasoning_details"] = text
        return self.add(pieces)

    def add(self, pieces: dict[str, str]) -> Draft | None:
        """Take the text of each carrier in one delta. Return the draft if it was simply added."""
        if tuple(pieces) == self._level:
            return self._builder.write(Reasoning, next(iter(pieces.values()), ""))
        if pieces:
            self._builder.write(Reasoning, self._news_in(pieces))
        return None

    def blocks(self) -> list[JSONObject]:
        """LiteLLM's `thinking_blocks`, whole, as they must go back."""
        return [
            block | {"thinking": "".join(text)} if text else dict(block)
            for block, text in self._blocks
        ]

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
