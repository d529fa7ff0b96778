"""The parser, in every dialect. `check_guarantees` holds the invariants that these share."""

from turnwire import TurnStatus, testing
from turnwire.dialects import OpenAIChat

from .choices import Choices
from .streams import DIALECTS, damage, frames_of, options, valid_stream, wire_of

_TOKENS = [
    *[b"\n", b"\n\n", b"\r\n", b"data: ", b"event: ", b": ", b"[DONE]", b"HTTP/1.1 200", b"<p>"],
    *[b"{", b"}", b"[", b"]", b",", b'"', b"null", b"NaN", b"1e999", b"9" * 4400, b"[" * 300],
    *[b'"type":', b'"error":', b'"delta":', b'"text":', b'"choices":', b'"x"', b"{}", b"\x1f\x8b"],
    *[b"message.delta", b"message_stop", b"ping", b"error", b'"response.completed"'],
    *[b'"candidates":', b'"parts":', b'"finishReason":', b'"functionCall":'],
]
_SUCCESSES = (TurnStatus.COMPLETED, TurnStatus.REQUIRES_ACTION)


def arbitrary(data: bytes) -> None:
    """No bytes, alone or inside a valid stream, make the parser raise or break a guarantee."""
    choose = Choices(data)
    dialect, settings = choose.pick(DIALECTS), options(choose)
    settings["http_status"] = 503 if choose.one_in(10) else 200
    wire = valid_stream(choose, dialect, most=3)[0] if choose.one_in(2) else b""
    at = choose.below(len(wire) + 1)
    noise = choose.take(len(data)) if choose.one_in(4) else choose.soup(_TOKENS, 30)
    turn = testing.check_guarantees(dialect, wire[:at] + noise + wire[at:], **settings)
    assert turn.error is None or len(turn.error.message) <= 500


def damaged(data: bytes) -> None:
    """Frames dropped, repeated, swapped, inserted or given wrong types break no guarantee."""
    choose = Choices(data)
    dialect, settings = choose.pick(DIALECTS), options(choose)
    frames = frames_of(valid_stream(choose, dialect, most=3)[0])
    for _ in range(choose.below(12)):
        damage(choose, dialect, frames)
    testing.check_guarantees(dialect, wire_of(frames), **settings)


def cut(data: bytes) -> None:
    """A valid stream gives its answer. Cut at any byte, it is interrupted or has lost nothing."""
    choose = Choices(data)
    dialect = choose.pick(DIALECTS)
    wire, answer = valid_stream(choose, dialect, may_fail=False)
    _, whole = testing.read(dialect, wire, strict=True)
    assert (whole.text, whole.error) == (answer, None)
    start = choose.below(len(wire))
    for size in range(start, min(start + 40, len(wire))):
        _, turn = testing.read(dialect, wire[:size])
        if turn.status in _SUCCESSES:
            assert (turn.parts, turn.status) == (whole.parts, whole.status)
            assert turn.usage == whole.usage or isinstance(
                dialect, OpenAIChat
            )  # It follows the reason.
        else:
            assert type(turn.error).__name__ == "TruncatedStream", turn.error
            assert not turn.tool_calls and answer.startswith(turn.text.rstrip("\ufffd"))
