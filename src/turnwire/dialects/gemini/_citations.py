"""Giving each citation to the `Text` in which it starts."""

from bisect import bisect_right

from ...seam import Draft, Fields, TurnBuilder


class Citations:
    """Offsets count the UTF-8 bytes of the whole answer, however many parts it has."""

    def __init__(self, builder: TurnBuilder, texts: list[Draft]) -> None:
        self._builder = builder
        self._texts = texts  # It grows with the answer.
        self._starts = [0]
        self._waiting: list[Fields] = []  # For the first text.

    def read(self, key: str, metadata: Fields) -> None:
        metadata = metadata.lenient()  # All of it stays in `raw`, whatever its types.
        if key == "groundingMetadata":
            self._waiting += metadata.objects("groundingSupports")
        else:  # Vertex AI has the first name, and the Developer API the second.
            self._waiting += metadata.objects("citations") + metadata.objects("citationSources")
        self.place()

    def place(self) -> None:
        texts, starts = self._texts, self._starts
        if not texts:
            return
        for ended in texts[len(starts) - 1 : -1]:
            starts.append(starts[-1] + len(ended.text.encode()))
        for citation in self._waiting:
            start = (citation.object("segment") or citation).integer("startIndex") or 0
            self._builder.cite(texts[bisect_right(starts, start, 1) - 1], citation.raw)
        self._waiting.clear()
