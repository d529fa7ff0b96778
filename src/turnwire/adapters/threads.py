"""`EventStream` for blocking code."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Protocol, Self, TypeAlias, Unpack

from .. import Dialect, Event, Parser, ParserOptions, Turn
from ._driver import Driver
from ._reconnecting import Body, Reconnecting
from ._sources import HTTPResponse, blocking_chunks

__all__ = ["EventStream"]


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class _Socket(Protocol):
    def recv(self, size: int, /) -> bytes: ...


_Connection: TypeAlias = AbstractContextManager[Body | HTTPResponse]


class EventStream:
    """An iterator of the events of one turn.

        with (
            httpx.stream("POST", url, json=request, timeout=45) as response,
            EventStream(response, NiuCore()) as events,
        ):
            for event in events:
                if isinstance(event, TextDelta):
                    print(event.text, end="")
        print(events.turn.usage)

    Loop over it or call `until_done`, and then look at `turn`. Leaving the `with` block before the
    ending interrupts the turn. Only the transport can stop a blocking read, so give it a timeout.

    Args:
        chunks: A response of httpx, requests or urllib, a raw response of the OpenAI or Anthropic
            SDK, a binary file, a socket, or an iterable of bytes. It is never closed. To carry the
            turn over several responses, pass a `Reconnecting`.
        dialect: The API whose stream this is, as an instance of a class in `turnwire.dialects`.
        drain: Whether to read on to the end of the body after the ending, so that the connection
            can be reused. That blocks for as long as the server keeps the body open.
        raise_on_failure: Whether a failed turn raises its error, after its `TurnFailed` event.
            A relay turns this off, since it passes that event on.
        options: Those of `Parser`, such as `limits` and `turn`. `http_status` is the response's.

    Raises:
        TypeError: If `chunks` is no blocking source of bytes.
        TurnError: From the loop, if the turn fails. An exception from `chunks` becomes a
            `TruncatedStream` or an `IdleTimeout`, and is its `__cause__`.
    """

    def __init__(
        self,
        chunks: HTTPResponse | Iterable[bytes] | _Readable | _Socket | Reconnecting[_Connection],
        dialect: Dialect,
        *,
        drain: bool = False,
        raise_on_failure: bool = True,
        **options: Unpack[ParserOptions],
    ) -> None:
        self._driver = Driver(chunks, dialect, options, raise_on_failure=raise_on_failure)
        self.parser: Parser = self._driver.parser
        """The parser behind this stream."""
        self._wants_drain = drain
        self._chunks = None if isinstance(chunks, Reconnecting) else blocking_chunks(chunks)
        self._connection: ExitStack | None = None

    @property
    def turn(self) -> Turn:
        """The turn so far. It can be ahead of the event in hand."""
        return self.parser.turn

    def resolve(self, action_id: str) -> None:
        """Say that you have answered the action with this id, so that it is no longer pending.

        Call it from the thread that runs the loop.
        """
        self.parser.resolve(action_id)

    def until_done(self) -> Turn:
        """Read to the ending and return the turn. It needs no `with` block.

        Raises the turn's `TurnError` if it failed, unless `raise_on_failure` is false.
        """
        with self:
            for _ in self:
                pass
        self._driver.raise_failure()
        return self.turn

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        driver = self._driver
        while not driver.events:
            if self.parser.done:
                self._finish(drain=True)
                driver.end_loop()
                raise StopIteration
            try:
                chunk = next(self._connect() if self._chunks is None else self._chunks)
            except StopIteration:
                self._disconnect()
                driver.take_eof()
            except BaseException as problem:
                self._disconnect()
                driver.take_exception(problem)
            else:
                if driver.take_chunk(chunk):
                    self._disconnect()
        return driver.events.popleft()

    def __enter__(self) -> Self:
        self._driver.enter()
        return self

    def __exit__(
        self, problem_type: object, problem: BaseException | None, traceback: object
    ) -> None:
        self._driver.abandon(problem)
        self._finish(drain=problem is None)

    def _connect(self) -> Iterator[bytes]:
        self._connection = ExitStack()
        body = self._connection.enter_context(self._driver.begin_attempt())
        self._chunks = blocking_chunks(self._driver.begin_body(body))
        return self._chunks

    def _disconnect(self) -> None:
        if (connection := self._connection) is not None:
            self._connection = self._chunks = None
            with suppress(Exception):  # A failure to close changes nothing that was read.
                connection.close()

    def _finish(self, *, drain: bool) -> None:
        try:
            if drain and self._wants_drain and self._driver.begin_draining():
                with suppress(Exception):
                    for _ in self._chunks or ():
                        pass
        finally:
            self._disconnect()
