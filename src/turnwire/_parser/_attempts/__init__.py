"""One turn from several attempts.

An attempt is one response, read from its start. A replay, a retry, another provider's answer and a
retry that a gateway spliced in are all new attempts. A resumed body goes on with the same one.

Each attempt is read by itself, as if it were the only one. This layer compares its events with what
the caller has been shown, and passes on the difference. A turn with one attempt needs none of that,
so `ShownTurn` is only made when a second one begins.
"""

from ._attempts import Attempts

__all__ = ["Attempts"]
