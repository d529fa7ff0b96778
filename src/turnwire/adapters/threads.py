"""For blocking code."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, Self, Unpack

from .. import Event, ParserOptions, Turn
from ..seam import Dialect
from ._base import READ_SIZE, BaseStream, read_method

__all__ = ["EventStream"]


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class _Socket(Protocol):
    def recv(self, size: int, /) -> bytes: ...


def _requests_read(response: object) -> Callable[[], bytes] | None:
    """Iterating a requests response waits for 128 bytes at a time, so read what is beneath it."""
    raw: Any = getattr(response, "raw", None) if hasattr(response, "iter_content") else None
    # With no connection, the body was already read or is a mock's, and only iterating gives it.
    if getattr(raw, "connection", None) is None or not hasattr(raw, "read1"):
        return None
    return partial(raw.read1, READ_SIZE, decode_content=True)


class EventStream(BaseStream):
    """An iterator of events over an iterable of bytes, a binary file, a response or a socket.

    After yielding `TurnFailed` it raises that error. As a context manager, it aborts the turn when
    left early. It never closes `chunks`, and a stall needs the transport's own timeout. With
    `drain`, it reads on to the end of the body after the ending, so that the connection can be
    reused; that blocks for as long as the server lingers. Other options go to the `Parser`.
    """

    def __init__(
        self,
        chunks: Iterable[bytes] | _Readable | _Socket,
        dialect: Dialect,
        *,
        drain: bool = False,
        **options: Unpack[ParserOptions],
    ) -> None:
        super().__init__(dialect, **options)
        # Iterating a file reads lines, and a buffered `read` waits until it has its fill.
        read = read_method(chunks, "read1", "recv", "read") or _requests_read(chunks)
        self._chunks: Iterator[bytes] = iter(read, b"") if read else iter(chunks)  # type: ignore[arg-type]
        self._wants_drain = drain

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        events = self._events
        while not events:
            if self.parser.done:
                self._drain()
                self._raise_failure_once()
                raise StopIteration
            try:
                chunk = next(self._chunks)
            except StopIteration:
                self._take_eof()
            except BaseException as problem:
                self._take_failure(problem)
            else:
                events += self.parser.feed(chunk)
        return events.popleft()

    def until_done(self) -> Turn:
        """Read to the ending and return the turn, or raise its error."""
        for _ in self:
            pass
        self.turn.raise_for_status()
        return self.turn

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, problem_type: object, problem: BaseException | None, traceback: object
    ) -> None:
        self._abandon(problem)
        if problem is None:
            self._drain()

    def _drain(self) -> None:
        if self._wants_drain and self._can_drain:
            self._at_eof = True
            with suppress(Exception):
                for _ in self._chunks:
                    pass
