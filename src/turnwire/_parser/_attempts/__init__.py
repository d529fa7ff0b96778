"""One turn from several attempts.

An attempt is one response, read from its start. A replay, a retry, another provider's answer and a
retry that a gateway spliced in are all new attempts. A resumed body goes on with the same one.

Each attempt is read by itself, as if it were the only one. This layer compares its events with what
the caller has been shown, and passes on the difference. A turn with one attempt needs none of that,
so `ShownTurn` is only made when a second one begins.

- A `Reading` is an attempt's reader and builder. It knows nothing of this layer.
- An `_Attempt` is what this layer has seen of that reading's events.
- A `Response` is what outlasts the attempts with one turn id: its actions, reports and tokens.
"""

from ._attempts import Attempts

__all__ = ["Attempts"]
