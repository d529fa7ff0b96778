"""Telling one report from another. A report is an event that changes no part of the answer."""

import marshal

from .._model._events import StatusChanged, StepsUpdated, Unknown

Report = StatusChanged | StepsUpdated | Unknown
REPORT_TYPES = frozenset([StatusChanged, StepsUpdated, Unknown])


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
