"""What the asyncio and trio adapters share: everything but how to limit a wait."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from enum import Enum
from inspect import iscoroutinefunction
from io import UnsupportedOperation
from typing import Any, Literal, Protocol, Self, Unpack

from .. import Event, ParserOptions, Turn
from ..seam import Dialect
from ._base import READ_SIZE, BaseStream, read_method
from ._reconnecting import Body, Reconnecting


class _Default(Enum):
    DIALECT = "the dialect's"


class _Readable(Protocol):
    def read(self, size: int, /) -> Awaitable[bytes]: ...


def _has_both_reads(source: Any) -> bool:
    if not (hasattr(source, "read1") and hasattr(source, "read")):
        return False
    # An async wrapper that forwards unknown names can expose its file's blocking `read1`.
    return iscoroutinefunction(source.read1) or not iscoroutinefunction(source.read)


class _PreferRead1:
    """A wrapper can offer `read1` for a file that has none, which only a call reveals."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._method: Callable[[int], Awaitable[bytes]] | None = None

    async def read(self) -> bytes:
        if self._method is None:
            try:
                chunk: bytes = await self._file.read1(READ_SIZE)
            except (AttributeError, NotImplementedError, UnsupportedOperation):
                self._method = self._file.read
            else:
                self._method = self._file.read1
                return chunk
        return await self._method(READ_SIZE)


class AsyncStream(BaseStream, ABC):
    _is_open = False
    _own_generator: AsyncGenerator[bytes, None] | None = None
    _connection: AsyncExitStack | None = None

    def __init__(
        self,
        chunks: AsyncIterable[bytes] | _Readable | Reconnecting[AbstractAsyncContextManager[Body]],
        dialect: Dialect,
        *,
        idle_timeout: float | Literal[_Default.DIALECT] | None = _Default.DIALECT,
        drain_timeout: float = 0.25,
        **options: Unpack[ParserOptions],
    ) -> None:
        super().__init__(chunks, dialect, options)
        self._follows_dialect = idle_timeout is _Default.DIALECT
        self._idle_timeout = (
            dialect.idle_timeout if idle_timeout is _Default.DIALECT else idle_timeout
        )
        if not (self._idle_timeout or 0) >= 0 or not drain_timeout >= 0:
            raise ValueError("a timeout cannot be negative")
        self._drain_timeout = drain_timeout
        if self._reconnecting is None:
            self._open(chunks)

    def _open(self, chunks: Any) -> None:
        # A file has no connection to keep, and its reads run in a thread that no timeout can stop.
        if hasattr(chunks, "isatty"):
            self._drain_timeout = 0
        # Iterating a `StreamReader` reads lines, and fails on long ones.
        read = read_method(chunks, "receive_some", "read", "read1")
        self._empty_means_eof = read is not None
        if read is None:
            if hasattr(chunks, "iter_content") and not hasattr(chunks, "__aiter__"):
                raise TypeError("a requests response blocks; pass it to the threads adapter")
            iterator = aiter(chunks)
            read = iterator.__anext__
            if iterator is not chunks and isinstance(iterator, AsyncGenerator):
                self._own_generator = iterator
        elif not hasattr(chunks, "receive_some") and _has_both_reads(chunks):
            read = _PreferRead1(chunks).read  # A buffered `read` waits until it has its fill.
        self._read: Callable[[], Awaitable[bytes]] = read
        self._is_open = True

    @abstractmethod
    async def _read_within(self, seconds: float) -> bytes:
        """At least one byte, or `TimeoutError` if that takes too long."""

    @abstractmethod
    def _now(self) -> float: ...

    def _release_timer(self) -> None:
        """Called when no more reads are expected."""

    def __aiter__(self) -> AsyncIterator[Event]:
        return self

    async def __anext__(self) -> Event:
        events = self._events
        while not events:
            if self.parser.done:
                await self._finish(drain=True)
                self._raise_failure_once()
                raise StopAsyncIteration
            try:
                if not self._is_open:
                    await self._connect()
                if self._idle_timeout is not None:
                    chunk = await self._read_within(self._idle_timeout)
                elif (chunk := await self._read()) == b"":
                    chunk = await self._read_past_empty()
            except BaseException as problem:
                await self._end_body(problem)
            else:
                events += self.parser.feed(chunk)
                failure = self._reconnecting and self.parser.failure
                if failure and self._take_held_failure(failure):
                    await self._disconnect()
        return events.popleft()

    async def until_done(self) -> Turn:
        """Read to the ending and return the turn, or raise its error."""
        async with self:
            async for _ in self:
                pass
        self.turn.raise_for_status()
        return self.turn

    async def __aenter__(self) -> Self:
        self._is_entered = True
        return self

    async def __aexit__(
        self, problem_type: object, problem: BaseException | None, traceback: object
    ) -> None:
        self._abandon(problem)
        await self._finish(drain=problem is None)

    async def _read_past_empty(self) -> bytes:
        """An empty chunk is the end of a stream, but from an iterator just no sign of life."""
        while not self._empty_means_eof:
            if (chunk := await self._read()) != b"":
                return chunk
        raise StopAsyncIteration

    async def _connect(self) -> None:
        self._connection = AsyncExitStack()
        body = await self._connection.enter_async_context(self._begin_attempt())
        self._open(self._begin_body(body))
        if self._follows_dialect:  # Another API may be silent for longer.
            self._idle_timeout = self._dialect.idle_timeout

    async def _end_body(self, problem: BaseException) -> None:
        try:
            if isinstance(problem, StopAsyncIteration):
                self._take_eof()
            else:
                self._take_exception(problem)
        finally:
            await self._disconnect()

    async def _disconnect(self) -> None:
        self._release_timer()
        self._is_open = False
        generator, self._own_generator = self._own_generator, None
        connection, self._connection = self._connection, None
        if generator is None and connection is None:
            return
        with suppress(Exception):  # A failure to close changes nothing that was read.
            try:
                if generator is not None:
                    await generator.aclose()
            finally:
                if connection is not None:
                    await connection.aclose()

    async def _finish(self, *, drain: bool) -> None:
        if not self._is_open:
            return
        try:
            if drain and self._can_drain:
                await self._drain()
        finally:
            await self._disconnect()

    async def _drain(self) -> None:
        """HTTP clients reuse a connection only if its body was read to the end."""
        self._at_eof = True
        deadline = self._now() + self._drain_timeout
        with suppress(Exception):
            while (seconds := deadline - self._now()) > 0:
                await self._read_within(seconds)
