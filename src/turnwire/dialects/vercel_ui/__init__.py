"""The UI message stream of Vercel's AI SDK."""

from typing import TYPE_CHECKING

from ...seam import Dialect

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class VercelUI(Dialect):
    """The stream that `useChat` reads, in version 7 of the AI SDK. It can only be written.

    Send `writer.headers` with it. Steps, status, actions, handovers and sources arrive as data
    parts, such as `data-steps`. The turn's ids, status and usage are the message's metadata.

        >>> from turnwire import Writer, parse, testing
        >>> from turnwire.dialects import NiuCore, VercelUI
        >>> turn = parse(testing.stream(NiuCore(), "Hi"), NiuCore())
        >>> writer = Writer(VercelUI(), turn)
        >>> body = b"".join(map(writer.write, turn.to_events()))
        >>> b'{"type":"text-delta","id":"0","delta":"Hi"}' in body
        True
    """

    origin = "vercel_ui"

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import VercelUIWriter  # Only now, so that reading does not pay for it.

        return VercelUIWriter(turn)
