"""Timing contenders by turns, and printing tables."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence

Job = Callable[[], object]


def race(jobs: dict[str, Job], rounds: int) -> dict[str, float]:
    """Each job's best time. They take turns, so a noisy spell slows them all alike."""
    gc.collect()
    gc.freeze()  # Or a full collection, over all that the peers imported, lands on one job.
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    gc.unfreeze()
    return best


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"wrong result: {what}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
