"""The parts that only some servers send: audio, and the tools that Groq runs itself."""

import binascii
from functools import partial

from ... import MalformedStream, OpaquePart, ServerToolCall
from ...seam import Draft, Fields, JSONObject, KeptFields, TurnBuilder


class Audio:
    """A spoken answer, as one opaque part. Each piece is base64 by itself, so it is decoded."""

    __slots__ = ("_builder", "_data", "_fields", "draft")

    def __init__(self, builder: TurnBuilder) -> None:
        self._builder = builder
        self._fields = KeptFields(builder)
        self._data = bytearray()
        native = partial(_whole_audio, self._fields, self._data)
        self.draft = builder.open(OpaquePart("audio"), native)

    def read(self, piece: Fields) -> None:
        encoded = piece.content("data")
        self._builder.count_size(2 * len(encoded))  # Making `raw` takes two more copies of it.
        try:  # A piece may lack its padding, and the decoder ignores any that is spare.
            self._data += binascii.a2b_base64(encoded + "==")
        except ValueError:
            raise MalformedStream("a piece of audio is not base64") from None
        for key, value in piece.raw.items():
            self._fields.extend(key, None if key == "data" else value)
        self._builder.keep(self.draft, {})  # This makes the part build its `raw` anew.
        self._builder.unknown("audio", piece.raw)  # So that a caller can play it as it comes.


def _whole_audio(fields: KeptFields, data: bytearray, _: object) -> JSONObject:
    joined = {"data": binascii.b2a_base64(data, newline=False).decode()} if data else {}
    return fields.whole() | joined


def read_executed_tool(builder: TurnBuilder, tools: dict[int | None, Draft], tool: Fields) -> None:
    """Read an entry of Groq's `executed_tools`. `tools` has the earlier ones, by index.

    Each tool comes twice under one index: when it starts, and again with its output.
    """
    index, output = tool.integer("index"), tool.raw.get("output")
    draft = tools.get(index)
    if draft is None or (not draft.is_open and tool.raw != draft.get("raw")):
        kind = tool.string("type") or ""
        call = ServerToolCall(kind, name=tool.string("name"), status="in_progress", raw=tool.raw)
        draft = tools[index] = builder.open(call)
    if arguments := tool.as_text("arguments"):
        builder.settle(draft, arguments)
    if output is not None:
        builder.update(draft, quietly=True, status="completed", output=output, raw=tool.raw)
        builder.close(draft)
