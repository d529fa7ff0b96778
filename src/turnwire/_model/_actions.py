"""What a server can ask of the client in the course of a turn."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias, final

from ._values import JSONObject, ToolUse


@dataclass(frozen=True, slots=True, kw_only=True)
class _Action:
    """What every action has."""

    kind: str = ""
    """The wire's own word for this action."""
    id: str
    endpoint: str | None = None
    """Where to POST the answer, if the protocol says."""
    payload: Any = field(default=None, repr=False)
    raw: JSONObject = field(default_factory=dict, repr=False)


@final
@dataclass(frozen=True, slots=True, kw_only=True)
class ToolApproval(_Action):
    """The server asks for permission to run `tools`."""

    tools: tuple[ToolUse, ...] = ()


@final
class PlanApproval(_Action):
    """The server asks for permission to follow the plan in `payload`."""

    __slots__ = ()


@final
class Elicitation(_Action):
    """The server asks the user the question in `payload`."""

    __slots__ = ()


@final
@dataclass(frozen=True, slots=True, kw_only=True)
class AuthRequired(_Action):
    """A tool needs a connector that the user has not connected.

    A program cannot connect it through the API. It can only cancel the turn.
    """

    resolution: str | None = None
    """The server's word for what the user can do about it."""


@final
@dataclass(frozen=True, slots=True, kw_only=True)
class OAuthRequired(_Action):
    """A tool needs credentials: send the user to `auth_url`, then repeat the request."""

    plugin_id: str | None = None
    plugin_name: str | None = None
    provider_id: str | None = None
    required_scopes: tuple[str, ...] = ()
    auth_url: str | None = field(default=None, repr=False)


@final
class OtherAction(_Action):
    """An action that has no class of its own: see `kind` and `payload`."""

    __slots__ = ()


Action: TypeAlias = (
    ToolApproval | PlanApproval | Elicitation | AuthRequired | OAuthRequired | OtherAction
)
"""Anything that a server can ask of the client."""
