"""Noticing silence without reading a clock."""

import math


class Watchdog:
    """Tells when a stream has been silent for `timeout` seconds; `None` means never.

    It is for your own event loop: the adapters have their own timeouts. Pass `now` from any
    monotonic clock. Raises `ValueError` if `timeout` is negative.

        watchdog = Watchdog(dialect.idle_timeout, time.monotonic())
        watchdog.touch(time.monotonic())  # After each read.
        if watchdog.expired(time.monotonic()):
            events = parser.abort(IdleTimeout("the stream went silent"))
    """

    __slots__ = ("_deadline", "_timeout")

    def __init__(self, timeout: float | None, now: float) -> None:
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout must be None or at least 0, not {timeout}")
        self._timeout = math.inf if timeout is None else timeout
        self._deadline = now + self._timeout

    def touch(self, now: float) -> None:
        """Note a sign of life. Call it for every read that brings a byte."""
        self._deadline = now + self._timeout

    @property
    def deadline(self) -> float:
        """When the stream expires unless it is touched; infinity if there is no timeout."""
        return self._deadline

    def expired(self, now: float) -> bool:
        """Whether the deadline has come. If so, call `Parser.abort` with an `IdleTimeout`."""
        return now >= self._deadline
