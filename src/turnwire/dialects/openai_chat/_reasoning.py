"""Reading reasoning once, however many fields of a delta hold it.

OpenAI's API has no field for reasoning, so servers have made up their own: `reasoning_content`
(DeepSeek), `reasoning` (Groq), `reasoning_text` (GitHub Copilot), `reasoning_details` (OpenRouter)
and `thinking_blocks` (LiteLLM). OpenRouter and Vercel's gateway send the same text in two of them.
LiteLLM has done so in different chunks.
"""

from ... import Reasoning
from ...seam import Draft, Fields, JSONObject, KeptFields, Repeat, TurnBuilder, match_text

TEXT_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
"""The fields that hold reasoning as a bare string."""
TEXT_KEY_SET = frozenset(TEXT_KEYS)
KEYS = TEXT_KEY_SET | {"reasoning_details", "thinking_blocks"}

# The bytes of memory that a `_ThinkingBlock` takes beside its fields, and for each piece of text.
_SIZE_OF_BLOCK = 512
_SIZE_OF_PIECE = 64


class ReasoningFields:
    """Follows each field as its own copy of the reasoning, which begins at the beginning.

    So "ha" twice in one field is "haha", while "ha" once in each of two fields is "ha".
    """

    __slots__ = ("_blocks", "_builder", "_lengths", "_text_keys", "_up_to_date")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._up_to_date: tuple[str, ...] = ()  # The fields that have sent all that was shown.
        self._lengths: dict[str, int] = {}  # How many characters each of the others has sent.
        self._text_keys: dict[str, None] = {}  # Those of `TEXT_KEYS` that were used, in order.
        self._blocks: list[_ThinkingBlock] = []

    def append_if_plain(self, pieces: JSONObject) -> Draft | Repeat | None:
        """If the fields that are up to date, and no others, all bring the same text, append it.

        Return the part that grew. Otherwise change nothing, and return `None`.
        """
        if not pieces or len(pieces) != len(self._up_to_date):
            return None
        text = pieces.get(self._up_to_date[0])
        if type(text) is not str or pieces != dict.fromkeys(self._up_to_date, text):
            return None
        draft = self._builder.write(Reasoning, text)
        return Repeat(draft, copies=len(pieces)) if draft and len(pieces) > 1 else draft

    def read(self, delta: Fields) -> None:
        raw, pieces = delta.raw, {}
        for key in TEXT_KEYS:
            # `reasoning` can also be an object. That is kept for `raw`, like any vendor's field.
            if raw.get(key) and (key != "reasoning" or type(raw[key]) is str):
                pieces[key] = delta.delta(key)
                self._text_keys[key] = None
        if raw.get("thinking_blocks"):
            blocks = delta.objects("thinking_blocks")
            if text := "".join(map(self._add_to_block, blocks)):
                pieces["thinking_blocks"] = text
        if raw.get("reasoning_details"):
            details = delta.objects("reasoning_details")
            if text := "".join([d.content("text") or d.content("summary") for d in details]):
                pieces["reasoning_details"] = text
        if pieces:
            self.add(pieces)

    def add(self, pieces: dict[str, str]) -> None:
        """Take the text that each field brings in one delta, and show what is new in them."""
        if tuple(pieces) == self._up_to_date:
            self._builder.write(Reasoning, pieces[self._up_to_date[0]])
        else:
            self._builder.write(Reasoning, self._advance_fields(pieces))

    def whole(self) -> JSONObject:
        """The message's fields of reasoning, except `reasoning_details`, which is kept as sent."""
        fields: JSONObject = {}
        if self._blocks:
            fields["thinking_blocks"] = [block.whole() for block in self._blocks]
        return fields | dict.fromkeys(self._text_keys, self._builder.turn.reasoning)

    def _advance_fields(self, pieces: dict[str, str]) -> str:
        """Move each field on by its piece, and return the text that was not shown yet.

        If several fields have such text, the first one's is taken.
        """
        shown, new_text, up_to_date = self._builder.turn.reasoning, "", []
        self._lengths |= dict.fromkeys(self._up_to_date, len(shown))
        for key, piece in pieces.items():
            start = self._lengths.get(key, 0)
            end = self._lengths[key] = start + len(piece)
            _, added = match_text([shown[start:end]], piece)
            # OpenRouter's details can hold another wording of what a text field has said. So they
            # add to the reasoning only while no other field has had any.
            may_add = key != "reasoning_details" or len(self._lengths) == 1
            if added and (new_text or may_add):
                new_text = new_text or added
                up_to_date.append(key)
        self._up_to_date = tuple(up_to_date)
        return new_text

    def _add_to_block(self, piece: Fields) -> str:
        """Read an entry of `thinking_blocks`, and return the text that it adds."""
        if not self._blocks or self._blocks[-1].is_finished or piece.raw.get("data"):
            self._builder.count_size(_SIZE_OF_BLOCK)
            self._blocks.append(_ThinkingBlock(self._builder))
        self._builder.count_size(_SIZE_OF_PIECE)
        return self._blocks[-1].add(piece)


class _ThinkingBlock:
    """One of Anthropic's blocks, which LiteLLM relays in pieces and needs back whole."""

    __slots__ = ("_fields", "_texts", "is_finished")

    def __init__(self, builder: TurnBuilder) -> None:
        self._fields = KeptFields(builder)
        self._texts: list[str] = []
        self.is_finished = False
        """A signature ends a block, and a redacted block comes whole, with its `data`."""

    def add(self, piece: Fields) -> str:
        self._fields.revise_all(piece.raw)
        is_signed = piece.raw.get("signature")
        self.is_finished = bool(is_signed or piece.raw.get("data"))
        text = piece.content("thinking")
        if not text or (is_signed and text == "".join(self._texts)):
            return ""  # LiteLLM has sent the whole text once more with the signature.
        self._texts.append(text)
        return text

    def whole(self) -> JSONObject:
        return self._fields.whole() | ({"thinking": "".join(self._texts)} if self._texts else {})


def signature_of(message: Fields) -> str | None:
    """The first signature in a whole message, or else its first encrypted reasoning."""
    if signature := message.string("reasoning_opaque"):  # GitHub Copilot's.
        return signature
    for entry in message.objects("thinking_blocks") + message.objects("reasoning_details"):
        if signature := entry.string("signature") or entry.string("data"):
            return signature
    return None
