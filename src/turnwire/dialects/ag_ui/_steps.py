"""AG-UI starts and finishes steps by name, whereas a turn gives its whole list each time."""

from collections import Counter
from collections.abc import Iterable

from ... import Step

_FINISHED_STATUSES = ("completed", "failed", "error", "cancelled", "skipped")


class StepChanges:
    def __init__(self) -> None:
        self._is_running: dict[str, bool] = {}

    def to_reach(self, steps: Iterable[Step]) -> list[tuple[str, str]]:
        """The events that bring the client up to this list, each as its type and a step's name."""
        before, now = self._is_running, _running_by_name(steps)
        self._is_running = now
        changes = [("STEP_FINISHED", name) for name in before if before[name] and not now.get(name)]
        for name, is_running in now.items():
            if name not in before or (is_running and not before[name]):
                changes.append(("STEP_STARTED", name))
                if not is_running:
                    changes.append(("STEP_FINISHED", name))
        return changes


def _running_by_name(steps: Iterable[Step]) -> dict[str, bool]:
    """The client rejects a step that starts while another of its name runs, so repeats count up."""
    repeats: Counter[str] = Counter()
    running = {}
    for step in steps:
        name = step.key or step.label or "step"
        repeats[name] += 1
        unique_name = name if repeats[name] == 1 else f"{name} ({repeats[name]})"
        running[unique_name] = step.status not in _FINISHED_STATUSES
    return running
