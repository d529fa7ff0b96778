"""The targets by name. Each takes bytes, and raises if its invariant does not hold."""

import random
from collections.abc import Callable, Iterator

from . import (
    attempts_target,
    browser_target,
    dialect_targets,
    lane_target,
    preview_target,
    reconnect_target,
    sse_targets,
    writer_target,
)

TARGETS: dict[str, Callable[[bytes], None]] = {
    "decode": sse_targets.decode,
    "round_trip": sse_targets.round_trip,
    "arbitrary": dialect_targets.arbitrary,
    "damaged": dialect_targets.damaged,
    "cut": dialect_targets.cut,
    "lane": lane_target.lane,
    "reconnect": reconnect_target.reconnect,
    "attempts": attempts_target.attempts,
    "preview": preview_target.preview,
    "relay": writer_target.relay,
    "browser": browser_target.browser,
}
INPUT_SIZE = 600


def inputs(seed: int) -> Iterator[bytes]:
    rng = random.Random(seed)
    while True:
        yield rng.randbytes(INPUT_SIZE)
