"""From output items to parts. An item can come three times: added, done, and in the final output.

Each function takes whatever the item says, and an empty value erases nothing.
"""

from collections.abc import Iterable, Iterator
from operator import itemgetter

from ... import OpaquePart, Part, Reasoning, Refusal, ServerToolCall, Text, ToolCall
from ...seam import Draft, Fields, JSONObject, TurnBuilder
from . import _reasoning
from ._items import Item
from ._status import is_abandoned, is_in_progress

Contents = list[tuple[str, Fields]]
"""Pieces of a message: the text of each, and its object."""

CALL_TYPES = {"function_call": "arguments", "custom_tool_call": "input"}
"""The items that are a `ToolCall`, and the field that holds their arguments."""

OUTPUT_TYPES = {f"{call}_output": call for call in CALL_TYPES}

_SERVER_TYPES = {
    "code_interpreter_call",
    "file_search_call",
    "image_generation_call",
    "mcp_call",
    "mcp_list_tools",
    "web_search_call",
}


def draft_of(builder: TurnBuilder, item: Item) -> Draft:
    """The one part of an item that is not a message, started now if it was never announced."""
    draft = item.drafts.get(None)
    if draft is None:
        draft = put(builder, item, *_part_of(item.key.type, Fields(item.raw), item))
    return draft


def content_draft(
    builder: TurnBuilder, item: Item, kind: type[Text | Refusal], content_index: int | None
) -> Draft:
    """The part for one piece of a message's content."""
    key = _content_key(kind, content_index or 0)
    draft = item.drafts.get(key)
    if draft is None:
        phase = Fields(item.raw).string("phase")
        part = Text(phase=phase, raw=item.raw) if kind is Text else Refusal(raw=item.raw)
        draft = item.drafts[key] = builder.open(part)
    return draft


def put(builder: TurnBuilder, item: Item, kind: type[Part], fields: JSONObject) -> Draft:
    """Start an item's one part with these fields, or bring it up to date."""
    draft = item.drafts.get(None)
    if draft is None:
        draft = item.drafts[None] = builder.open(kind(**fields))
    elif draft.kind is kind:
        builder.update(draft, quietly=item.done, **fields)
    else:  # The first sight of the item did not tell who runs it.
        builder.update(draft, raw=fields["raw"])
    return draft


def read_item(builder: TurnBuilder, item: Item, fields: Fields, *, with_text: bool = True) -> None:
    """Apply an item as added, or as done if `item.done`."""
    item.raw = fields.raw
    item_type = item.key.type
    if item_type == "message":
        builder.describe(role=fields.string("role"))
        if item.drafts or fields.raw.get("content"):
            texts, refusals = contents_of(fields)
            _read_contents(builder, item, fields, Text, texts)
            if refusals or len(item.drafts) > 1 or not texts:
                _read_contents(builder, item, fields, Refusal, refusals)
    elif item_type == "reasoning":
        _reasoning.read_item(builder, item, fields, with_text=with_text)
    else:
        draft = put(builder, item, *_part_of(item_type, fields, item))
        if text := _streamed_text_of(fields, item_type, draft):
            builder.settle(draft, text)
    for draft in item.drafts.values() if item.done else ():
        _close(builder, draft, fields.raw)


def _close(builder: TurnBuilder, draft: Draft, item: JSONObject) -> None:
    """End a part of an item that is done, as the item's status says."""
    if draft.kind in (ServerToolCall, OpaquePart):
        # Their status tells how the tool fared, in words of its own. A failed call is still whole.
        builder.close(draft, complete=item.get("status") != "incomplete")
    elif not (draft.kind is ToolCall and is_in_progress(item)):  # The ending judges such a call.
        builder.close(draft, complete=not is_abandoned(item))


def answer(builder: TurnBuilder, item: Item, output: JSONObject) -> None:
    """Turn a call into a server's call, since the same response holds its output."""
    draft = item.drafts.get(None)
    if draft is None or draft.kind is ToolCall:
        call = ServerToolCall(
            kind=item.key.type.removesuffix("_call"),
            id=item.key.call_id,
            name=draft.get("name") if draft else Fields(item.raw).string("name"),
            arguments=draft.text if draft else "",
            status="completed",
            output=output.get("output"),
            raw=item.raw,
        )
        builder.retract(item.drafts.values(), "answered")
        item.drafts[None] = builder.open(call)
        if draft is not None and item.done:
            builder.close(item.drafts[None])
    else:
        builder.update(draft, output=output.get("output"))


def contents_of(message: Fields) -> tuple[Contents, Contents]:
    """A message's texts, and its refusals."""
    if type(message.raw.get("content")) is str:
        return [(message.delta("content"), Fields({}))], []
    texts, refusals = [], []
    for content in message.objects("content", vital=True):
        content_type = content.raw.get("type")
        if content_type in ("output_text", "text"):
            texts.append((content.content("text"), content))
        elif content_type == "refusal":
            refusals.append((content.content("refusal"), content))
    return texts, refusals


def citations_of(content: Fields) -> tuple[JSONObject, ...]:
    if content.raw.get("annotations") in (None, []):
        return ()
    return tuple([annotation.raw for annotation in content.objects("annotations")])


def assemble(item: Item) -> JSONObject:
    """An item that never came whole, with what was streamed of it."""
    if item.done and item.raw:
        return item.raw
    item_key = item.key
    raw = {"type": item_key.type} | ({"id": item_key.id} if item_key.id else {}) | item.raw
    parts = [draft.part for draft in item.drafts.values()]
    match parts:
        case [ToolCall() | ServerToolCall() as call] if item_key.type in CALL_TYPES:
            named = {"call_id": item_key.call_id, "name": call.name}
            raw |= {key: value for key, value in named.items() if value}
            raw[CALL_TYPES[item_key.type]] = call.arguments
        case [ServerToolCall(kind="mcp", arguments=arguments)]:
            raw["arguments"] = arguments
        case [Reasoning(text=text), *_] if text:
            drafts = item.drafts.values()
            raw["summary"] = [{"type": "summary_text", "text": draft.text} for draft in drafts]
        case [Text() | Refusal(), *_]:
            raw = {"role": "assistant"} | raw | {"content": list(_assemble_contents(parts))}
    return raw


def assemble_as_final(item: Item) -> JSONObject:
    """In a finished response, a call with no status of its own would pass for whole."""
    call = item.drafts.get(None)
    is_cut = call is not None and call.kind is ToolCall and not call.get("complete")
    return assemble(item) | {"status": "incomplete"} if is_cut else assemble(item)


def _assemble_contents(parts: list[Part]) -> Iterator[JSONObject]:
    for part in parts:
        if isinstance(part, Text):
            yield {"type": "output_text", "text": part.text, "annotations": list(part.citations)}
        elif isinstance(part, Refusal):
            yield {"type": "refusal", "refusal": part.text}


def _read_contents(
    builder: TurnBuilder,
    item: Item,
    message: Fields,
    kind: type[Text | Refusal],
    contents: Contents,
) -> None:
    drafts = [draft for draft in item.drafts.values() if draft.kind is kind]
    last = len(drafts) - 1
    if len(drafts) > len(contents) > 0 and joined(contents) == "".join([d.text for d in drafts]):
        contents = []  # The deltas counted their content index up, and the item holds it as one.
    elif 0 <= last < len(contents) - 1 and not contents[last][0].startswith(drafts[last].text):
        # Deltas with no content index ran several pieces of content together.
        contents = [*contents[:last], (joined(contents[last:]), contents[last][1])]
    for position, (text, content) in enumerate(contents):
        if position > last and not text:
            continue
        draft = (
            drafts[position] if position <= last else _new_content(builder, item, kind, position)
        )
        if text:
            builder.settle(draft, text)
        if kind is Text and (citations := citations_of(content)):
            builder.update(draft, quietly=True, citations=citations)
    for draft in drafts:
        phase = {"phase": message.string("phase")} if kind is Text else {}
        builder.update(draft, quietly=True, raw=message.raw, **phase)


def joined(contents: Iterable[tuple[str, Fields]]) -> str:
    return "".join(map(itemgetter(0), contents))


def _content_key(kind: type[Text | Refusal], content_index: int) -> object:
    return content_index if kind is Text else (kind, content_index)


def _new_content(builder: TurnBuilder, item: Item, kind: type[Text | Refusal], index: int) -> Draft:
    # The wire's own content indexes may have taken this number.
    return content_draft(
        builder, item, kind, -index - 1 if _content_key(kind, index) in item.drafts else index
    )


def _part_of(item_type: str, fields: Fields, item: Item) -> tuple[type[Part], JSONObject]:
    """The kind of part for an item, and its fields other than the streamed text."""
    if item_type in CALL_TYPES:
        draft = item.drafts.get(None)
        return ToolCall, {
            "id": item.key.call_id or item.key.id,
            "name": fields.string("name") or (draft.get("name") if draft else ""),
            "namespace": fields.string("namespace"),
            "freeform": item_type == "custom_tool_call",
            "raw": fields.raw,
        }
    is_hosted = item_type.endswith("_call") and fields.raw.get("execution") == "server"
    if is_hosted or item_type in _SERVER_TYPES:
        call = _server_call(item_type, fields) | {"id": item.key.id}
        if item.drafts and call["status"] == "in_progress":
            call["status"] = None  # Progress events may have said more since.
        return ServerToolCall, call
    return OpaquePart, {"type": item_type, "raw": fields.raw}


def _server_call(item_type: str, fields: Fields) -> JSONObject:
    outputs = map(fields.raw.get, ("output", "outputs", "results", "result", "tools"))
    loose = fields.lenient()
    action = loose.object("action")
    return {
        "kind": item_type.removesuffix("_call"),
        "name": fields.string("name"),
        "status": fields.string("status"),
        "error": error_of(fields),
        "output": next((output for output in outputs if output is not None), None),
        "server_label": fields.string("server_label"),
        "specialist_id": fields.identifier("specialist_id"),
        "specialist_name": fields.string("specialist_name"),
        "query": loose.string("query")
        or action.string("query")
        or next(iter(action.strings("queries")), None),
        "results_count": fields.integer("results_count"),
        "raw": fields.raw,
    }


def error_of(fields: Fields) -> str | None:
    return fields.lenient().object("error").string("message") or fields.as_text("error")


def _streamed_text_of(fields: Fields, item_type: str, draft: Draft) -> str | None:
    if item_type in CALL_TYPES:
        return fields.content(CALL_TYPES[item_type])
    if draft.kind is ServerToolCall:
        key = "code" if item_type == "code_interpreter_call" else "arguments"
        return fields.as_text(key) if fields.raw.get(key) else None  # `{}` is a placeholder.
    return None
