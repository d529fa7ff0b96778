"""Building a realistic wire stream."""

import json
import random
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from .. import (
    Action,
    ActionRequired,
    Event,
    Reasoning,
    ServerError,
    ToolCall,
    Turn,
    TurnBuilder,
    TurnEnded,
    TurnFailed,
    TurnStarted,
    Usage,
    Writer,
    sse,
)
from ..seam import Dialect, dump_json
from . import _habits
from ._script import part_events, tokens, with_ending

_CREATED_AT = datetime.fromtimestamp(1_790_000_000, UTC)


def frame(event: str | None, payload: object) -> bytes:
    r"""One frame written out by hand, with `event` as its name, or with none.

    A `payload` that is a string is sent as it is, and anything else as JSON.

    >>> frame("ping", {"ts": 1})
    b'event: ping\ndata: {"ts": 1}\n\n'
    """
    data = payload if isinstance(payload, str) else json.dumps(payload)
    # Half a surrogate pair can only travel as a JSON escape.
    data = data.encode("utf-8", "backslashreplace").decode()
    return sse.encode(sse.Message(event or "message", data))


def stream(
    dialect: Dialect,
    text: str | Sequence[str] | Sequence[Event] = "",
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
    """The body that a server of `dialect` would send for a turn. Any dialect with a writer will do.

    The turn has `actions`, `reasoning`, `text` and `tool_calls`, in that order, and ends with
    `usage`. A string is cut into token-sized deltas; a list gives the deltas themselves. `error`
    takes the place of the ending, and `cut` leaves the ending out. In place of `text`, a list of
    events is the whole turn, written as a `Writer` writes it.

    `crlf` ends lines with CRLF. `spaced` writes JSON as Python does by default, with spaces and
    ASCII escapes. `seed` decides the ids and padding.

    Raises `ValueError` for what the dialect cannot express, and `TypeError` for a list of events
    that comes with other content.

    >>> from turnwire import parse
    >>> from turnwire.dialects import Nodexa
    >>> parse(stream(Nodexa(), "It is noon.", reasoning="Look it up."), Nodexa()).text
    'It is noon.'
    """
    rng = random.Random(seed)
    pieces: list[Any] = tokens(text) if isinstance(text, str) else list(text)
    if all(isinstance(piece, str) for piece in pieces):
        turn = _facts(dialect, rng, usage, model="test-model-2")
        thought = Reasoning(signature=_habits.signature(dialect, rng), origin=dialect.origin)
        events: list[Event] = [
            TurnStarted(),
            *(ActionRequired(_habits.as_asked(dialect, action)) for action in actions),
            *part_events(tokens(reasoning), thought, pieces, tool_calls),
        ]
        wire = _write_all_of(with_ending(events, usage, error, cut=cut), dialect, turn)
    elif reasoning or tool_calls or actions or usage or error:
        raise TypeError("a list of events is the whole turn, so it takes no other content")
    else:
        writer = Writer(dialect, _facts(dialect, rng, None, model=None))
        is_cut = cut and isinstance(pieces[-1], TurnEnded | TurnFailed)
        wire = b"".join(map(writer.write, pieces[:-1] if is_cut else pieces))
    wire = b"".join(_restyled(dialect, wire, rng, spaced))
    return wire.replace(b"\n", b"\r\n") if crlf else wire


def _facts(dialect: Dialect, rng: random.Random, usage: Usage | None, model: str | None) -> Turn:
    """What a server knows of its turn before the first event."""
    builder = TurnBuilder()
    provider = "TEST" if model else None
    turn_id = _habits.turn_id(dialect, rng)
    builder.start(id=turn_id, model=model, provider=provider, created_at=_CREATED_AT)
    if usage:
        builder.usage(usage)
    return builder.turn


def _write_all_of(events: list[Event], dialect: Dialect, turn: Turn) -> bytes:
    """A test that silently got less than it described could pass for the wrong reason."""
    writer = Writer(dialect, turn)
    wire = b"".join(map(writer.write, events))
    for kind in ("reasoning", "tool_calls"):
        if kind in writer.omitted:
            raise ValueError(f"{type(dialect).__name__} cannot express the {kind} given")
    if writer.error:
        raise ValueError(writer.error.message)
    return wire


def _restyled(dialect: Dialect, wire: bytes, rng: random.Random, spaced: bool) -> Iterable[bytes]:
    """The frames of `wire`, with the habits of the dialect's server and the spacing asked for."""
    items = sse.Decoder(max_event_size=len(wire)).feed(wire)
    frames = (
        ("", item) if isinstance(item, sse.Comment) else (item.event, _parsed(item.data))
        for item in items
    )
    for event, payload in _habits.with_habits(dialect, frames, rng):
        if isinstance(payload, sse.Comment):
            yield sse.encode(payload)
        elif isinstance(payload, str):
            yield frame(event, payload)
        else:
            data = json.dumps(payload) if spaced else dump_json(payload)
            if dialect.lane and dialect.lane.padded:
                data = data[:-1] + " " * rng.randrange(16) + "}"
            yield frame(event, data)


def _parsed(data: str) -> Any:
    """An object, with half surrogate pairs as they were sent. Any other data stays text."""
    return json.loads(data) if data.startswith("{") else data
