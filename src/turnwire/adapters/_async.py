"""What the asyncio and trio adapters share: everything but how to limit a wait."""

from abc import ABC, abstractmethod
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
)
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from enum import Enum
from typing import Any, ClassVar, Literal, Protocol, Self, TypeAlias, Unpack

from .. import Dialect, Event, Parser, ParserOptions, Turn
from ._driver import Driver
from ._reconnecting import Body, Reconnecting
from ._sources import AsyncSource, HTTPResponse


class _Default(Enum):
    DIALECT = "the dialect's"


class _Readable(Protocol):
    def read(self, size: int, /) -> Awaitable[bytes]: ...


_Connection: TypeAlias = AbstractAsyncContextManager[Body | HTTPResponse]


class ReadTimer(ABC):
    """Limits the reads of one stream, by the means of one event loop."""

    def __init__(self, make_timeout: Callable[[float], TimeoutError]) -> None:
        self.make_timeout = make_timeout

    @abstractmethod
    async def read_within(self, source: AsyncSource, seconds: float) -> bytes:
        """Return at least one byte, or raise `make_timeout(seconds)` if that takes too long."""

    @abstractmethod
    def now(self) -> float:
        """The time on the event loop's clock."""

    def release(self) -> None:  # noqa: B027
        """Leave nothing scheduled, since no read may follow."""

    async def unwind(self, httpx_chunks: AsyncGenerator[bytes, None]) -> None:  # noqa: B027
        """Finish the generators inside httpx's, if the event loop does not see to that."""


class AsyncStream:
    """The base of the two async `EventStream` classes, which document its arguments."""

    _timer_class: ClassVar[type[ReadTimer]]

    def __init_subclass__(cls, *, timer: type[ReadTimer] | None = None) -> None:
        super().__init_subclass__()
        if timer is not None:
            cls._timer_class = timer

    def __init__(
        self,
        chunks: HTTPResponse | AsyncIterable[bytes] | _Readable | Reconnecting[_Connection],
        dialect: Dialect,
        *,
        idle_timeout: float | Literal[_Default.DIALECT] | None = _Default.DIALECT,
        drain_timeout: float = 0.25,
        raise_on_failure: bool = True,
        **options: Unpack[ParserOptions],
    ) -> None:
        self._driver = Driver(chunks, dialect, options, raise_on_failure=raise_on_failure)
        self.parser: Parser = self._driver.parser
        """The parser behind this stream."""
        self._idle_option = idle_timeout
        self._idle_timeout = self._idle_timeout_for(dialect)
        if not (self._idle_timeout or 0) >= 0 or not drain_timeout >= 0:
            raise ValueError("a timeout cannot be negative")
        self._drain_timeout = drain_timeout
        self._timer = self._timer_class(self._driver.timeout)
        self._source = None if isinstance(chunks, Reconnecting) else AsyncSource(chunks)
        self._connection: AsyncExitStack | None = None

    @property
    def turn(self) -> Turn:
        """The turn so far. It can be ahead of the event in hand."""
        return self.parser.turn

    def resolve(self, action_id: str) -> None:
        """Say that you have answered the action with this id, so that it is no longer pending.

        Another task may call this while the loop waits for bytes.
        """
        self.parser.resolve(action_id)

    async def until_done(self) -> Turn:
        """Read to the ending and return the turn. It needs no `async with` block.

        Raises the turn's `TurnError` if it failed, unless `raise_on_failure` is false.
        """
        async with self:
            async for _ in self:
                pass
        self._driver.raise_failure()
        return self.turn

    def __aiter__(self) -> AsyncIterator[Event]:
        return _Iteration(self, self._timer)

    async def __anext__(self) -> Event:
        driver = self._driver
        while not driver.events:
            if self.parser.done:
                await self._finish(drain=True)
                driver.end_loop()
                raise StopAsyncIteration
            try:
                source = self._source or await self._connect()
                if self._idle_timeout is not None:
                    chunk = await self._timer.read_within(source, self._idle_timeout)
                elif (chunk := await source.read()) == b"":
                    chunk = await source.read_past_empty()
            except BaseException as problem:
                await self._end_body(problem)
            else:
                if driver.take_chunk(chunk):
                    await self._disconnect()
        return driver.events.popleft()

    async def __aenter__(self) -> Self:
        self._driver.enter()
        return self

    async def __aexit__(
        self, problem_type: object, problem: BaseException | None, traceback: object
    ) -> None:
        self._driver.abandon(problem)
        await self._finish(drain=problem is None)

    def _idle_timeout_for(self, dialect: Dialect) -> float | None:
        return dialect.idle_timeout if self._idle_option is _Default.DIALECT else self._idle_option

    async def _connect(self) -> AsyncSource:
        self._connection = AsyncExitStack()
        body = await self._connection.enter_async_context(self._driver.begin_attempt())
        self._source = AsyncSource(self._driver.begin_body(body))
        # After a failover, the new API may be silent for longer than the old one.
        self._idle_timeout = self._idle_timeout_for(self._driver.dialect)
        return self._source

    async def _end_body(self, problem: BaseException) -> None:
        try:
            if isinstance(problem, StopAsyncIteration):
                self._driver.take_eof()
            else:
                self._driver.take_exception(problem)
        finally:
            await self._disconnect()

    async def _disconnect(self) -> None:
        self._timer.release()
        source, self._source = self._source, None
        connection, self._connection = self._connection, None
        with suppress(Exception):  # A failure to close changes nothing that was read.
            try:
                if source is not None:
                    if source.httpx_chunks is not None:
                        await self._timer.unwind(source.httpx_chunks)
                    await source.aclose()
            finally:
                if connection is not None:
                    await connection.aclose()

    async def _finish(self, *, drain: bool) -> None:
        if (source := self._source) is None:
            return
        try:
            if drain and not source.is_file and self._driver.begin_draining():
                await self._drain(source)
        finally:
            await self._disconnect()

    async def _drain(self, source: AsyncSource) -> None:
        """HTTP clients reuse a connection only if its body was read to the end."""
        deadline = self._timer.now() + self._drain_timeout
        with suppress(Exception):
            while (seconds := deadline - self._timer.now()) > 0:
                await self._timer.read_within(source, seconds)


class _Iteration:
    """Lives as long as one `async for`, so that a `break` or an exception releases the timer."""

    __slots__ = ("_stream", "_timer")

    def __init__(self, stream: AsyncStream, timer: ReadTimer) -> None:
        self._stream = stream
        self._timer = timer

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Coroutine[Any, Any, Event]:
        return self._stream.__anext__()

    def __del__(self) -> None:
        self._timer.release()
