"""Iterators that drive a `Parser` from a source of bytes: `threads`, `asyncio` and `trio`.

Import the one that you need. Each exports `EventStream`. The names here let any of them carry one
turn over several responses.
"""

from ._reconnecting import Attempt, Body, Reconnecting

__all__ = ["Attempt", "Body", "Reconnecting"]
