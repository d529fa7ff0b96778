"""The parts of a reasoning item: one for each summary, so that a reader sees where one stops."""

from ... import Reasoning
from ...seam import Draft, Fields, TurnBuilder
from ._items import Item


def piece_draft(builder: TurnBuilder, item: Item, piece: object) -> Draft:
    """The part for more text of the summary that the wire calls `piece`."""
    draft = item.pieces.get(piece)
    if draft is None or not (draft.is_open or item.done):
        draft = item.pieces[piece] = _next_draft(builder, item)
    return draft


def settle_piece(builder: TurnBuilder, item: Item, piece: object, text: str) -> None:
    """Add what the deltas of one summary left out."""
    latest = _latest(item)
    if piece not in item.pieces and latest and latest.text.endswith(text):
        return  # Its deltas gave no index, or another.
    draft = item.pieces.get(piece) or piece_draft(builder, item, piece)
    if draft.is_open:
        streamed = draft.text[item.settled :]
        is_repeat = not streamed and draft.text.endswith(text)
        if text.startswith(streamed) and not is_repeat:
            builder.append(draft, text[len(streamed) :])
        item.settled = len(draft.text)


def read_item(builder: TurnBuilder, item: Item, fields: Fields, *, with_text: bool) -> None:
    if not item.drafts:
        _next_draft(builder, item)
    if with_text:
        _settle(builder, item, fields)
    signature = fields.string("encrypted_content")
    for draft in item.drafts.values():
        builder.update(draft, quietly=item.done, signature=signature, raw=fields.raw)


def texts_of(item: Fields, streamed: str = "") -> list[str]:
    summary, content = (
        [text for piece in item.objects(key) if (text := piece.content("text"))]
        for key in ("summary", "content")
    )
    if content and "".join(summary) == "".join(content) and len(streamed) <= len("".join(summary)):
        return summary
    # An item with both does not say which came first.
    is_summary_first = not content or "".join(summary + content).startswith(streamed)
    return summary + content if is_summary_first else content + summary


def _settle(builder: TurnBuilder, item: Item, fields: Fields) -> None:
    drafts = list(item.drafts.values())
    streamed = "".join([draft.text for draft in drafts])
    texts = texts_of(fields, streamed)
    whole = "".join(texts)
    if not whole.startswith(streamed):
        kept = "".join([draft.text for draft in drafts[:-1]])
        if whole and whole.startswith(kept):
            builder.settle(drafts[-1], whole[len(kept) :])
        elif whole:
            builder.deviate("a later payload differs from the ended Reasoning")
        return
    position = 0
    for text in texts:
        if (known := len(streamed) - position) < len(text):
            continues = known > 0 and drafts[-1].is_open
            draft = drafts[-1] if continues else _next_draft(builder, item)
            builder.append(draft, text[max(known, 0) :])
        position += len(text)


def _latest(item: Item) -> Draft | None:
    return next(reversed(item.drafts.values()), None)


def _next_draft(builder: TurnBuilder, item: Item) -> Draft:
    latest = _latest(item)
    if latest is not None:
        if latest.is_open and not latest.text:  # The part that `added` opened.
            return latest
        builder.close(latest)
    signature = Fields(item.raw).string("encrypted_content")
    draft = item.drafts[len(item.drafts)] = builder.open(Reasoning("", signature, raw=item.raw))
    item.settled = 0
    return draft
