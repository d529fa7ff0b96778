"""Looking at what is written for a web page."""

from tests.helpers import DIALECTS
from tests.relaying import relay
from tests.upstreams import UPSTREAMS
from tests.writer.scripts import frames, write


def payloads(wire):
    return [payload for _, payload in frames(wire) if payload != "[DONE]"]


def written(dialect, *events):
    return payloads(write(dialect, *events)[0])


def relayed_wire(dialect, name):
    upstream = UPSTREAMS[name]
    return b"".join(relay(DIALECTS[upstream.dialect], upstream.frames, dialect).frames)


def relayed(dialect, name):
    return payloads(relayed_wire(dialect, name))


def types(chunks):
    return [chunk["type"] for chunk in chunks]


def of_type(chunks, kind):
    return [chunk for chunk in chunks if chunk["type"] == kind]
