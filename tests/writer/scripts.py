"""Writing events out by hand, and looking at the frames that they become."""

import json

import turnwire as tw
from tests.relaying import relay
from turnwire import sse, testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

DIALECTS = [NiuCore(), Nodexa(), OpenAIResponses(), OpenAIChat(), Anthropic(), Gemini()]
START = tw.TurnStarted("t1", "m")
END = tw.TurnEnded(tw.TurnStatus.COMPLETED)
END_WITH_CALLS = tw.TurnEnded(tw.TurnStatus.REQUIRES_ACTION)


def whole(index, kind, *values, **fields):
    """The events of a part that comes all at once."""
    return [
        tw.PartStarted(index, kind(*values, **fields)),
        tw.PartEnded(index, kind(*values, **fields, complete=True)),
    ]


def write(dialect, *events, turn=None):
    writer = tw.Writer(dialect, turn)
    return b"".join(map(writer.write, events)), writer


def read_back(dialect, *events, turn=None):
    wire, writer = write(dialect, *events, turn=turn)
    return testing.check_guarantees(dialect, wire, strict=True), writer


def frames(wire):
    """Each frame's event name and parsed payload."""
    messages = [item for item in sse.Decoder().feed(wire) if isinstance(item, sse.Message)]
    return [(m.event, m.data if m.data == "[DONE]" else json.loads(m.data)) for m in messages]


def event_names(wire):
    return [name.removeprefix("response.") for name, _ in frames(wire)]


def payloads(wire):
    """The JSON of each frame that has any."""
    return [payload for _, payload in frames(wire) if payload != "[DONE]"]


def relayed(source, upstream, target, **options):
    """What a live relay writes for the `upstream` frames, and its writer."""
    result = relay(source, upstream, target, **options)
    return b"".join(result.frames), result.writer
