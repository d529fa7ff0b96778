"""For blocking code."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from typing import Any, Protocol, Self, Unpack

from .. import Event, ParserOptions, Turn
from ..seam import Dialect
from ._base import READ_SIZE, BaseStream, read_method
from ._reconnecting import Body, Reconnecting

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


def _iterate(source: Any) -> Iterator[bytes]:
    # Iterating a file reads lines, and a buffered `read` waits until it has its fill.
    read = read_method(source, "read1", "recv", "read") or _requests_read(source)
    return iter(read, b"") if read else iter(source)


class EventStream(BaseStream):
    """An iterator of events over an iterable of bytes, a binary file, a response or a socket.

    After yielding `TurnFailed` it raises that error. As a context manager, it aborts the turn when
    left early. It never closes `chunks`, and a stall needs the transport's own timeout. With
    `drain`, it reads on to the end of the body after the ending, so that the connection can be
    reused; that blocks for as long as the server lingers. Other options go to the `Parser`.
    To carry the turn over several responses, pass a `Reconnecting` as `chunks`.
    """

    _connection: ExitStack | None = None

    def __init__(
        self,
        chunks: Iterable[bytes] | _Readable | _Socket | Reconnecting[AbstractContextManager[Body]],
        dialect: Dialect,
        *,
        drain: bool = False,
        **options: Unpack[ParserOptions],
    ) -> None:
        super().__init__(chunks, dialect, options)
        self._chunks = None if self._reconnecting else _iterate(chunks)
        self._wants_drain = drain

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        events = self._events
        while not events:
            if self.parser.done:
                self._finish(drain=True)
                self._raise_failure_once()
                raise StopIteration
            try:
                chunk = next(self._connect() if self._chunks is None else self._chunks)
            except StopIteration:
                self._disconnect()
                self._take_eof()
            except BaseException as problem:
                self._disconnect()
                self._take_exception(problem)
            else:
                events += self.parser.feed(chunk)
                failure = self._reconnecting and self.parser.failure
                if failure and self._take_held_failure(failure):
                    self._disconnect()
        return events.popleft()

    def until_done(self) -> Turn:
        """Read to the ending and return the turn, or raise its error."""
        with self:
            for _ in self:
                pass
        self.turn.raise_for_status()
        return self.turn

    def __enter__(self) -> Self:
        self._is_entered = True
        return self

    def __exit__(
        self, problem_type: object, problem: BaseException | None, traceback: object
    ) -> None:
        self._abandon(problem)
        self._finish(drain=problem is None)

    def _connect(self) -> Iterator[bytes]:
        self._connection = ExitStack()
        body = self._connection.enter_context(self._begin_attempt())
        self._chunks = _iterate(self._begin_body(body))
        return self._chunks

    def _disconnect(self) -> None:
        if (connection := self._connection) is not None:
            self._connection = self._chunks = None
            with suppress(Exception):  # A failure to close changes nothing that was read.
                connection.close()

    def _finish(self, *, drain: bool) -> None:
        try:
            if drain and self._wants_drain and self._can_drain:
                self._at_eof = True
                with suppress(Exception):
                    deque(self._chunks or (), maxlen=0)
        finally:
            self._disconnect()
