"""AG-UI, the Agent-User Interaction protocol."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...seam import Dialect
from ._request import Request

if TYPE_CHECKING:
    from ...seam.writing import OutgoingTurn, WireWriter


class AGUI(Dialect):
    """The events of one run in AG-UI 1.0, as `HttpAgent` reads them. It can only be written.

    `request` is the parsed JSON body that the client posted. The run takes its `threadId` and
    `runId`, and its `messages` go back to the client after a retraction, so pass it as it came.
    Without it, the ids are made up. Raises `TypeError` if it is not a mapping, and `ValueError`
    if one of those fields has the wrong type.

    Steps, status, actions, handovers and sources arrive as activities of those types, such as
    `steps`. A call for the client starts only at the ending, and only if it is to be run.

        >>> from turnwire import Writer, parse, testing
        >>> from turnwire.dialects import AGUI, NiuCore
        >>> request = {"threadId": "t1", "runId": "r1", "messages": []}
        >>> turn = parse(testing.stream(NiuCore(), "Hi"), NiuCore())
        >>> writer = Writer(AGUI(request), turn)
        >>> body = b"".join(map(writer.write, turn.to_events()))
        >>> body.startswith(b'data: {"type":"RUN_STARTED","threadId":"t1","runId":"r1"')
        True
    """

    origin = "ag_ui"

    def __init__(self, request: Mapping[str, Any] | None = None) -> None:
        self._request = Request.read({} if request is None else request)

    def writer(self, turn: "OutgoingTurn") -> "WireWriter":
        from ._writer import AGUIWriter  # Only now, so that reading does not pay for it.

        return AGUIWriter(turn, self._request)

    def __repr__(self) -> str:
        # Reprs get logged, so this one leaves the conversation out.
        return f"AGUI(threadId={self._request.thread_id!r}, runId={self._request.run_id!r})"
