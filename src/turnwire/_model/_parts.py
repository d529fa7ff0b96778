"""The pieces that an answer is made of.

They have no slots: a part is copied on every change, and copying its `__dict__` is several times
faster than `dataclasses.replace`.
"""

from dataclasses import dataclass, field
from typing import Any, TypeAlias, final

from .._util import _json
from ._values import JSONObject, repr_without_secrets


@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class _Part:
    """What every part has."""

    complete: bool = False
    """Whether the part ended as the server meant it to."""
    raw: JSONObject = field(default_factory=dict, repr=False, compare=False)
    """The API's own item or block."""
    origin: str | None = field(default=None, repr=False, compare=False)
    """The `Dialect.origin` of the API that made the part, or `None` if that is not known.

    Only that API can use the part's signature, citations and `raw`.
    """


@final
@dataclass(frozen=True)
class Text(_Part):
    """Answer text. `citations` are the API's own values: objects, or bare URLs."""

    text: str = ""
    citations: tuple[Any, ...] = ()
    phase: str | None = None
    """The API's word for the text's purpose, such as a remark on the way or the final answer."""


@final
@dataclass(frozen=True)
class Reasoning(_Part):
    """The model's visible reasoning. `signature` is the opaque data that proves or replaces it."""

    text: str = ""
    signature: str | None = field(default=None, repr=False)


@final
@dataclass(frozen=True)
class Refusal(_Part):
    """The model's explanation of why it gives no answer."""

    text: str = ""


@final
@dataclass(frozen=True)
class ToolCall(_Part):
    """A call for the client to run and to answer under `id`."""

    id: str | None = None
    name: str = ""
    """Empty until the server names the call. A call with no name is never complete."""
    arguments: str = ""
    namespace: str | None = None
    """The group of tools that `name` belongs to, if the request had groups."""
    freeform: bool = False
    """Whether the tool takes plain text instead of JSON."""

    @property
    def input(self) -> Any:
        """The parsed arguments: `{}` if there are none, the text itself for a free-form tool.

        Raises `ValueError` if the call is not complete or its arguments are not valid JSON.
        """
        if not self.complete:
            raise ValueError(f"the call to {self.name!r} is not complete")
        if self.freeform:
            return self.arguments
        return _json.load(self.arguments.strip(_json.WHITESPACE) or "{}")


@final
@repr_without_secrets
@dataclass(frozen=True)
class ServerToolCall(_Part):
    """A call that the server runs itself. If it fails, the turn goes on."""

    kind: str = ""
    """What sort of tool it is, such as `web_search` or `mcp`."""
    id: str | None = None
    name: str | None = None
    arguments: str = ""
    status: str | None = None
    """The server's word for how far it is, such as `in_progress`, `completed` or `failed`."""
    error: str | None = None
    output: Any = field(default=None, repr=False)
    server_label: str | None = None
    """The MCP server that has the tool."""
    specialist_id: str | None = None
    specialist_name: str | None = None
    query: str | None = None
    results_count: int | None = None


@final
@dataclass(frozen=True)
class Handover(_Part):
    """One specialist passed the conversation to another."""

    from_specialist: str | None = None
    to_specialist: str | None = None
    reason: str | None = None


@final
@dataclass(frozen=True)
class OpaquePart(_Part):
    """An item that has no class of its own. All of it is in `raw`."""

    type: str = ""
    raw: JSONObject = field(default_factory=dict, repr=False, kw_only=True)


Part: TypeAlias = Text | Reasoning | Refusal | ToolCall | ServerToolCall | Handover | OpaquePart
"""Any part of an answer."""
