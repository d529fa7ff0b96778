"""Building a realistic wire stream."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from .. import Action, ServerError, ToolCall, Usage, sse
from .._util._json import dump
from ..dialects import Anthropic, NiuCore, Nodexa, OpenAIChat, OpenAIResponses
from ..seam import Dialect
from ._anthropic import write_anthropic
from ._chat import write_openai_chat
from ._niucore import write_niucore
from ._responses import write_nodexa, write_openai_responses
from ._script import Frames, Script, tokens

_WRITERS: dict[type[Dialect], Callable[[Script], Frames]] = {
    NiuCore: write_niucore,
    Nodexa: write_nodexa,
    OpenAIResponses: write_openai_responses,
    OpenAIChat: write_openai_chat,
    Anthropic: write_anthropic,
}


def frame(event: str | None, payload: object) -> bytes:
    """One frame written out by hand. A string is sent as it is, and anything else as JSON."""
    data = payload if isinstance(payload, str) else json.dumps(payload)
    # Half a surrogate pair can only travel as a JSON escape.
    data = data.encode("utf-8", "backslashreplace").decode()
    return sse.encode(sse.Message(event or "message", data))


def stream(
    dialect: Dialect,
    text: str | Sequence[str] = "",
    *,
    reasoning: str | Sequence[str] = "",
    tool_calls: Sequence[ToolCall] = (),
    actions: Sequence[Action] = (),
    usage: Usage | None = None,
    error: ServerError | None = None,
    cut: bool = False,
    crlf: bool = False,
    spaced: bool = False,
    seed: int = 0,
) -> bytes:
    """The body that a server of a built-in dialect would send for this turn.

    A string is cut into token-sized deltas; a list gives the deltas themselves. `error` takes the
    place of the ending, and `cut` leaves the ending out. `spaced` writes JSON as Python does by
    default, with spaces and ASCII escapes. `seed` decides the ids and padding. Raises `ValueError`
    for what the dialect cannot express.
    """
    write = next((write for kind, write in _WRITERS.items() if isinstance(dialect, kind)), None)
    if write is None:
        raise TypeError(f"stream() takes an instance of a built-in dialect, not {dialect!r}")
    rng = random.Random(seed)
    calls = [replace(call, id=call.id or f"call_{n}") for n, call in enumerate(tool_calls, 1)]
    script = Script(tokens(text), tokens(reasoning), calls, actions, usage, error, cut, rng)

    frames = []
    for event, payload in write(script):
        data = payload if isinstance(payload, str) else (json.dumps if spaced else dump)(payload)
        if dialect.lane and dialect.lane.padded:
            data = data[:-1] + " " * rng.randrange(16) + "}"
        frames.append(frame(event, data))
    wire = b"".join(frames)
    return wire.replace(b"\n", b"\r\n") if crlf else wire
