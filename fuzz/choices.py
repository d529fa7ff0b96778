"""Reading decisions from bytes, so that one input drives a target under any fuzzing engine."""

from collections.abc import Sequence
from typing import Any, TypeVar

T = TypeVar("T")

AWKWARD_TEXT = [
    *[
        "a",
        " word",
        "é",
        "日本",
        "🚀",
        " ",
        "0",
        "\n",
        "\r\n",
        "\t",
        "\0",
        "\x7f",
        "\u2028",
        "\ufeff",
    ],
    *['"', "\\", "\\u0041", "/", "{", "}", "[", "]", "\ud83d", "\ude80", "[DONE]"],
    *['","delta":"', '"text":"x"', '"}\n\n', "\n\ndata: ", "event: ping", "delta", "content"],
]
_SCALARS = [None, True, False, 0, 1, 2, -1, 1.5, 2**64, 1e300, "", "x", "error", "completed"]
_KEYS = ["type", "id", "text", "delta", "content", "index", "error", "name", "created", "", "é"]


class Choices:
    """Once the bytes run out, every decision is the first option."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, count: int) -> bytes:
        self._position += count
        return self._data[self._position - count : self._position]

    def below(self, bound: int) -> int:
        return int.from_bytes(self.take(1 if bound <= 64 else 3)) % bound

    def one_in(self, odds: int) -> bool:
        return self.below(odds) == odds - 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def text(self, most: int = 3) -> str:
        return "".join(self.pick(AWKWARD_TEXT) for _ in range(self.below(most + 1)))

    def soup(self, tokens: Sequence[bytes], most: int) -> bytes:
        """Tokens mixed with arbitrary bytes."""
        pieces = range(self.below(most))
        return b"".join(
            self.take(self.below(6)) if self.one_in(8) else self.pick(tokens) for _ in pieces
        )

    def json(self, depth: int = 2) -> Any:
        match self.below(6 if depth else 4):
            case 3:
                return self.text()
            case 4:
                return [self.json(depth - 1) for _ in range(self.below(4))]
            case 5:
                return {self.pick(_KEYS): self.json(depth - 1) for _ in range(self.below(4))}
        return self.pick(_SCALARS)

    def split(self, whole: Any) -> list[Any]:
        """Bytes or text in pieces, some of them empty."""
        cuts = sorted(self.below(len(whole) + 1) for _ in range(self.below(24)))
        return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
