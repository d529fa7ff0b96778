"""Giving each citation to the `Text` that it cites.

Offsets count bytes of UTF-8. They count within the whole answer, unless a grounding support's
`segment` has a `partIndex`: then they count within that part. Our parts are not always the
server's, since neighbouring texts are joined. So such a segment is rewritten where it has to be,
to give the cited text both in the `Text` that holds it and in `turn.raw`.
"""

from bisect import bisect_right

from ... import LimitExceeded
from ...seam import Draft, Fields, JSONObject, TurnBuilder
from ._content import Content

MAX_SEARCHED_CHARACTERS = 2**30
"""Finding a segment can take a pass over the whole answer. This bounds the sum of those passes."""
_CHARACTERS_PER_PART = 500  # In such a pass, a part takes about as long as this much text.


class Citations:
    """One candidate's citations and grounding supports."""

    def __init__(self, builder: TurnBuilder, content: Content) -> None:
        self._builder = builder
        self._content = content
        self._starts = [0]  # Where each `Text` starts in the answer, in bytes.
        self._before_any_text: list[Fields] = []
        self._not_found: list[Fields] = []  # The text that they cite may be yet to come.
        # By the `id` of a support as it was sent: that support, so that no other object can take
        # its `id`, and its new form.
        self._rewritten: dict[int, tuple[JSONObject, JSONObject]] = {}
        self._searched = 0

    def read(self, key: str, metadata: Fields) -> None:
        """Read a chunk's `groundingMetadata` or `citationMetadata`, as `key` says."""
        metadata = metadata.lenient()  # All of it stays in `raw`, whatever its types.
        if key == "groundingMetadata":
            citations = metadata.objects("groundingSupports")
        else:  # Vertex AI has the first name, and the Developer API the second.
            citations = metadata.objects("citations") + metadata.objects("citationSources")
        self._before_any_text += citations
        if self._content.texts:
            citations, self._before_any_text = self._before_any_text, []
            self._not_found += [each for each in citations if not self._place(each)]

    def finish(self) -> None:
        """Place those that waited. One whose text never came goes where its offset points."""
        if self._content.texts:
            for citation in self._before_any_text + self._not_found:
                if not self._place(citation):
                    self._cite(citation.raw, _start_of(citation))

    def with_rewritten_supports(self, grounding: JSONObject) -> JSONObject:
        """The `groundingMetadata` for `turn.raw`, given the one that the chunks add up to."""
        supports = grounding.get("groundingSupports")
        if not self._rewritten or type(supports) is not list:
            return grounding
        rewritten = self._rewritten
        supports = [rewritten[id(each)][1] if id(each) in rewritten else each for each in supports]
        return grounding | {"groundingSupports": supports}

    def _place(self, citation: Fields) -> bool:
        """Give a citation to its `Text`. Return False if the answer so far lacks what it cites."""
        segment, sent_start = citation.object("segment"), _start_of(citation)
        has_part_index = segment.integer("partIndex") is not None
        if not has_part_index and not segment.string("text"):
            self._cite(citation.raw, sent_start)
            return True
        span = self._find(segment)
        if span is None:
            return False
        support = citation.raw
        if has_part_index or span[0] != sent_start:
            support = support | {"segment": self._segment_at(*span, segment.raw)}
            self._rewritten[id(citation.raw)] = citation.raw, support
        self._cite(support, span[0])
        return True

    def _find(self, segment: Fields) -> tuple[int, int] | None:
        """Where a segment starts and ends in the answer.

        The API leaves it open how `partIndex` counts in a stream, and it can omit one that is not
        0. So if the segment quotes its text, that text has the last word.
        """
        answer = self._encoded_answer()
        start, end = segment.integer("startIndex") or 0, segment.integer("endIndex") or 0
        part_start = self._start_of_part(segment.integer("partIndex"))
        quoted = (segment.string("text") or "").encode()
        if not quoted:
            return None if part_start is None else (part_start + start, part_start + end)
        start = max(start, 0)
        found = answer.find(quoted, (part_start or 0) + start)
        if found < 0:
            found = answer.find(quoted, start)
        return None if found < 0 else (found, found + len(quoted))

    def _encoded_answer(self) -> bytes:
        texts = [draft.text for draft in self._content.texts]
        self._searched += sum(map(len, texts)) + _CHARACTERS_PER_PART * self._content.part_count
        if self._searched > MAX_SEARCHED_CHARACTERS:
            limit = MAX_SEARCHED_CHARACTERS
            raise LimitExceeded(f"placing the citations took a search of over {limit} characters")
        return "".join(texts).encode()

    def _start_of_part(self, part_index: int | None) -> int | None:
        """Where the server's part at this index starts in the answer, if it is a text."""
        place = None if part_index is None else self._content.text_sent_at(part_index)
        if place is None:
            return None
        draft, characters_before = place
        text_start = self._text_starts()[self._content.texts.index(draft)]
        return text_start + len(draft.text[:characters_before].encode())

    def _segment_at(self, start: int, end: int, sent: JSONObject) -> JSONObject:
        """The segment as sent, but with the part and the offsets that it has among our parts."""
        draft, text_start = self._text_at(start)
        segment = dict(sent)
        if self._text_at(max(start, end - 1))[0] is draft:
            segment["partIndex"] = self._content.index_in_raw(draft)
            start, end = start - text_start, end - text_start
        else:  # A signature split the text. Only offsets in the whole answer can span both parts.
            segment.pop("partIndex", None)
        for key, offset in ("startIndex", start), ("endIndex", end):
            if offset or key in sent:  # The API leaves out a 0.
                segment[key] = offset
        return segment

    def _cite(self, citation: JSONObject, start: int) -> None:
        self._builder.cite(self._text_at(start)[0], citation)

    def _text_at(self, offset: int) -> tuple[Draft, int]:
        """The `Text` that holds this byte of the answer, and where that `Text` starts."""
        starts = self._text_starts()
        position = bisect_right(starts, offset, 1) - 1
        return self._content.texts[position], starts[position]

    def _text_starts(self) -> list[int]:
        starts = self._starts
        for ended in self._content.texts[len(starts) - 1 : -1]:
            starts.append(starts[-1] + len(ended.text.encode()))
        return starts


def _start_of(citation: Fields) -> int:
    return (citation.object("segment") or citation).integer("startIndex") or 0
