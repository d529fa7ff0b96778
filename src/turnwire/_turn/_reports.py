"""Which reports a turn has had. A report is an event that changes no part of the answer."""

import marshal

from .._model._events import StatusChanged, StepsUpdated, Unknown
from ._memory import MemoryBudget

Report = StatusChanged | StepsUpdated | Unknown

_MAX_UNCOUNTED = 32
_BYTES_PER_REPORT = 300  # What it takes to remember one more distinct report.


class ReportLog:
    """Few turns are ever asked for their reports, so these are only counted in batches."""

    __slots__ = ("_counts", "_memory", "_uncounted")

    def __init__(self, memory: MemoryBudget) -> None:
        self._memory = memory
        self._counts: dict[int, int] = {}
        self._uncounted: list[Report] = []

    def add(self, report: Report) -> None:
        self._uncounted.append(report)
        if len(self._uncounted) >= _MAX_UNCOUNTED:
            known = len(self._counts)
            self._memory.spend(_BYTES_PER_REPORT * (len(self.counts()) - known))

    def counts(self) -> dict[int, int]:
        """How often each report has come, by its `fingerprint`."""
        for key in map(fingerprint, self._uncounted):
            self._counts[key] = self._counts.get(key, 0) + 1
        self._uncounted.clear()
        return self._counts


def fingerprint(event: Report) -> int:
    """A hash of what the report says. It leaves out times, which a server may stamp anew."""
    if isinstance(event, StepsUpdated):
        return hash(tuple([(s.key, s.label, s.status, len(s.tool_calls)) for s in event.steps]))
    if isinstance(event, StatusChanged):
        call = event.tools, event.tool_name, event.call_id, event.arguments
        return hash((event.code, event.message, call, event.specialist_id, event.outcome))
    try:
        # Several times faster than `repr`. Version 2 gives equal bytes for equal JSON values.
        return hash((event.name, marshal.dumps(event.data, 2)))
    except ValueError:  # A dialect has passed on something other than JSON.
        return hash((event.name, repr(event.data)))
