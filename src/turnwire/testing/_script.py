"""The turn that a writer puts on the wire."""

import random
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import Action, ServerError, ToolCall, Usage
from ..seam import JSONObject

Frame: TypeAlias = tuple[str, JSONObject | str]
"""An SSE event name, and a payload or plain data."""
Frames: TypeAlias = Iterator[Frame]

CREATED_AT = 1_790_000_000
_TOKEN = re.compile(r"\s*(?:\w{1,8}|[^\w\s]{1,3})|\s+")


def tokens(text: str | Sequence[str]) -> list[str]:
    """Text in pieces of about the size that a model writes. A list is taken as already cut."""
    return _TOKEN.findall(text) if isinstance(text, str) else list(text)


def present(**fields: Any) -> JSONObject:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, {})}


def typed(name: str, /, **fields: Any) -> Frame:
    """A frame whose payload repeats its event name as `type`."""
    return name, {"type": name, **fields}


@dataclass(frozen=True)
class Script:
    text: list[str]
    reasoning: list[str]
    tool_calls: Sequence[ToolCall]
    actions: Sequence[Action]
    usage: Usage | None
    error: ServerError | None
    cut: bool
    rng: random.Random

    @property
    def ends_well(self) -> bool:
        return not self.cut and self.error is None

    def new_id(self, prefix: str = "", length: int = 24) -> str:
        return prefix + self.rng.randbytes(length // 2).hex()

    def obfuscation(self, delta: str) -> str:
        """The filler with which OpenAI hides a delta's length."""
        return "".join(self.rng.choices(string.ascii_letters + string.digits, k=-len(delta) % 16))

    def refuse(self, dialect: str, **unsupported: object) -> None:
        for name, value in unsupported.items():
            if value:
                raise ValueError(f"{dialect} cannot express {name}")
