"""Finding the signatures and logprobs that were only in a `raw`, and that the wire did not get."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..seam.writing import WireWriter
from ._progress import Progress

# What the model or a tool wrote is under these keys. A "signature" in there is only its data.
_FREE_DATA_KEYS = frozenset(["args", "input", "metadata", "output", "response", "tools"])


def losses_in_raw(parts: Iterable[Progress], wire: WireWriter) -> list[str]:
    """Which of `signature` and `logprobs` were left out."""
    came: list[Any] = [each.source.raw for each in parts]
    if wire.turn.source and not wire.own_answer():
        came.append(wire.turn.source.raw)
    # A part that was omitted whole counts too, since it is listed under its own name.
    accounted_for = [
        [each.out.part.raw, {"signature": getattr(each.out.part, "signature", None)}]
        for each in parts
    ]
    lost = set(_findings(came)) - set(_findings(accounted_for))
    return sorted({name for name, _ in lost})


def _findings(value: Any) -> Iterator[tuple[str, str]]:
    """The name and the value of each signature in `value`, and a name alone for any logprobs."""
    waiting, visited = [value], set()  # The parts of one message can share its `raw`.
    while waiting:
        value = waiting.pop()
        if not isinstance(value, dict | list) or id(value) in visited:
            continue
        visited.add(id(value))
        if isinstance(value, list):
            waiting += value
            continue
        for key, member in value.items():
            if member and isinstance(member, str) and _holds_signature(value, key):
                yield "signature", member
            elif member and str(key).startswith("logprobs"):
                yield "logprobs", ""
            elif key not in _FREE_DATA_KEYS:
                waiting.append(member)


def _holds_signature(holder: dict[Any, Any], key: object) -> bool:
    """Encrypted reasoning counts as a signature, since the next request must bring it back too."""
    if key == "data":
        return any(word in str(holder.get("type")) for word in ("encrypted", "redacted"))
    return str(key).lower().endswith(("signature", "reasoning_opaque"))
