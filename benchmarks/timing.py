"""Timing contenders by turns, and printing tables."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from typing import Any

clock = time.thread_time
"""Counts neither other programs nor a peer's background threads. On Windows it is too coarse."""

Job = Callable[[], object]


def race(jobs: Sequence[Job], rounds: int) -> list[float]:
    """Each job's best time in seconds."""
    return race_over([None], [timed(lambda _, job=job: job()) for job in jobs], rounds)


def race_over(
    inputs: Sequence[Any], contenders: Sequence[Callable[[Any], float]], rounds: int
) -> list[float]:
    """For each contender, the sum of its best times on the inputs. It returns its own time.

    The contenders take turns, so a noisy spell slows them all alike.
    """
    best = [[float("inf")] * len(inputs) for _ in contenders]
    gc.collect()
    gc.freeze()  # Or a full collection, over all that the peers imported, lands on one of them.
    for _ in range(rounds):
        for times, contender in zip(best, contenders, strict=True):
            times[:] = map(min, times, map(contender, inputs))
    gc.unfreeze()
    return [sum(times) for times in best]


def timed(work: Callable[[Any], object]) -> Callable[[Any], float]:
    def contender(given: Any) -> float:
        start = clock()
        work(given)
        return clock() - start

    return contender


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"wrong result: {what}")


def is_installed(module: str, what_needs_it: str) -> bool:
    try:
        found = find_spec(module) is not None
    except ModuleNotFoundError:  # The package around it is missing too.
        found = False
    if not found:
        print(f"\nLeft out, since {module} is not installed: {what_needs_it}.")
    return found


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
