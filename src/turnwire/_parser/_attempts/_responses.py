"""What is remembered of each response. Attempts with one turn id are the same response."""

from ..._model._values import Usage
from .._reading import Reading
from ._actions import AskedActions

MAX_RESPONSES = 16
"""Of older responses only the tokens are remembered, so that endless retries take no memory."""


class Response:
    """One answer of one API. A replay is another attempt at the same response."""

    __slots__ = ("abandoned_length", "actions", "api", "id", "report_count", "reports", "spent")

    def __init__(self, api: type, turn_id: str | None) -> None:
        self.api, self.id = api, turn_id
        self.actions = AskedActions()
        self.reports: dict[int, int] = {}
        """How often each report has come, by its fingerprint, in the attempt that had the most."""
        self.report_count = 0
        self.spent: Usage | None = None
        """Its tokens, as far as any attempt has reported them."""
        self.abandoned_length: int | None = None
        """If a gateway spliced a retry in after this response: how much text it had by then."""

    def note_usage(self, reading: Reading) -> None:
        state = reading.builder.state
        if state.usage is None and state.extra_usage is None:
            return
        spent = Usage.sum([state.usage, state.extra_usage])
        if self.spent is None or _total(spent) >= _total(self.spent):  # A replay may be behind.
            self.spent = spent


class Responses:
    """The responses that one turn has had."""

    __slots__ = ("_forgotten_usage", "_responses")

    def __init__(self, earlier_usage: Usage | None) -> None:
        self._responses: list[Response] = []
        self._forgotten_usage = earlier_usage

    def find(self, reading: Reading, turn_id: str | None, shown: Response | None) -> Response:
        """The response that an attempt with this id belongs to, which may be a new one."""
        api = type(reading.dialect)
        if shown is not None and shown.api is api and None in (turn_id, shown.id):
            shown.id = shown.id or turn_id  # Without two ids, nothing says that it is another.
            return shown
        for response in self._responses:
            if response.id == turn_id and (turn_id is not None or response.api is api):
                return response
        if len(self._responses) == MAX_RESPONSES:
            oldest = self._responses.pop(1 if self._responses[0] is shown else 0)
            self._forgotten_usage = add_usages([self._forgotten_usage, oldest.spent])
        self._responses.append(Response(api, turn_id))
        return self._responses[-1]

    def spent_beside(self, shown: Response) -> Usage | None:
        """The tokens of all the other responses."""
        others = [response.spent for response in self._responses if response is not shown]
        return add_usages([self._forgotten_usage, *others])


def add_usages(usages: list[Usage | None]) -> Usage | None:
    """The sum, or `None` if there is nothing to add. A single usage keeps its `raw`."""
    known = [usage for usage in usages if usage is not None]
    return Usage.sum(known) if len(known) > 1 else next(iter(known), None)


def _total(usage: Usage) -> int:
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)
