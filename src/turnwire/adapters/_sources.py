"""How to get bytes from each kind of source that an `EventStream` accepts.

No HTTP client is imported, so each kind is known by the attributes that it has.
"""

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable, Iterator
from functools import partial
from inspect import iscoroutinefunction
from io import UnsupportedOperation
from typing import Any, Protocol, TypeAlias, cast

_READ_SIZE = 64 * 1024


class _HasStatusCode(Protocol):
    @property
    def status_code(self) -> int: ...


class _HasStatus(Protocol):
    @property
    def status(self) -> int: ...


HTTPResponse: TypeAlias = _HasStatusCode | _HasStatus
"""A response of httpx, requests, aiohttp, urllib, or the SDK of OpenAI or Anthropic."""


def http_status_of(source: object) -> int | None:
    """The status of `source`, or `None` if it is no HTTP response."""
    for name in ("status_code", "status"):
        status = getattr(source, name, None)
        if isinstance(status, int) and 100 <= status < 600:
            return status
    return None


def blocking_chunks(source: Any) -> Iterator[bytes]:
    """The bytes of `source`, in pieces that come as soon as they have arrived."""
    _refuse_whole_body(source)
    response = _httpx_response_in(source)
    if _is_aiohttp_response(source) or (response and not isinstance(response.stream, Iterable)):
        raise TypeError("this response is async; pass it to the asyncio or trio adapter")
    if response:
        source = response.iter_bytes()
    # Iterating a file reads lines, and a buffered `read` waits until it has its fill.
    if read := _read_method(source, "read1", "recv", "read") or _requests_read(source):
        return iter(read, b"")
    try:
        return iter(cast("Iterable[bytes]", source))
    except TypeError as problem:
        raise _not_a_source(source, "an iterable") from problem


class AsyncSource:
    """Reads the source of an async adapter.

    Attributes:
        read: Gives the next chunk, which may be empty. Follow that with `read_past_empty`.
        is_file: A file has no connection to keep, and no timeout can stop the thread that reads it.
        httpx_chunks: The generator that reads an httpx response, if the source is one.
    """

    def __init__(self, source: Any) -> None:
        _refuse_whole_body(source)
        self.is_file = hasattr(source, "isatty")
        self.httpx_chunks: AsyncGenerator[bytes, None] | None = None
        self._own_generator: AsyncGenerator[bytes, None] | None = None
        self._is_iterator = False
        self.read: Callable[[], Awaitable[bytes]] = self._choose_read(source)

    async def read_past_empty(self) -> bytes:
        """An empty chunk is the end of a stream, but from an iterator it is just no news."""
        while self._is_iterator:
            if (chunk := await self.read()) != b"":
                return chunk
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """Close the generator that was made to read the source. The source is the caller's."""
        if self._own_generator is not None:
            await self._own_generator.aclose()

    def _choose_read(self, source: Any) -> Callable[[], Awaitable[bytes]]:
        if response := _httpx_response_in(source):
            if not isinstance(response.stream, AsyncIterable):
                raise TypeError("this response blocks; pass it to the threads adapter")
            self.httpx_chunks = self._own_generator = chunks = response.aiter_bytes()
            return self._iterate(chunks)
        if _is_aiohttp_response(source):
            return partial(_read_aiohttp, source.content)
        if _has_both_reads(source) and not hasattr(source, "receive_some"):
            return _PreferRead1(source).read  # A buffered `read` waits until it has its fill.
        # Iterating a `StreamReader` reads lines, and fails on long ones.
        return _read_method(source, "receive_some", "read", "read1") or self._iterate(source)

    def _iterate(self, source: Any) -> Callable[[], Awaitable[bytes]]:
        if not isinstance(source, AsyncIterable):
            if hasattr(source, "iter_content"):
                raise TypeError("a requests response blocks; pass it to the threads adapter")
            raise _not_a_source(source, "an async iterable")
        iterator = aiter(source)
        if iterator is not source and isinstance(iterator, AsyncGenerator):
            self._own_generator = iterator
        self._is_iterator = True
        return iterator.__anext__


class _PreferRead1:
    """A wrapper can offer `read1` for a file that has none, which only a call reveals."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._method: Callable[[int], Awaitable[bytes]] | None = None

    async def read(self) -> bytes:
        if self._method is None:
            try:
                chunk: bytes = await self._file.read1(_READ_SIZE)
            except (AttributeError, NotImplementedError, UnsupportedOperation):
                self._method = self._file.read
            else:
                self._method = self._file.read1
                return chunk
        return await self._method(_READ_SIZE)


async def _read_aiohttp(content: Any) -> bytes:
    """Once the connection breaks, aiohttp raises ahead of the bytes that it still holds.

    A slow consumer would lose text, or even the ending. So the error is lifted to take them first.
    """
    try:
        chunk: bytes = await content.readany()
    except Exception as problem:
        content.set_exception(None)
        chunk = content.read_nowait()
        content.set_exception(problem)
        if not chunk:
            raise
    return chunk


def _has_both_reads(source: Any) -> bool:
    if not (hasattr(source, "read1") and hasattr(source, "read")):
        return False
    # An async wrapper that forwards unknown names can expose its file's blocking `read1`.
    return iscoroutinefunction(source.read1) or not iscoroutinefunction(source.read)


def _read_method(source: object, *names: str) -> Callable[[], Any] | None:
    """The first of these methods that `source` has, set to read whatever bytes are at hand."""
    for name in names:
        if hasattr(source, name):
            return partial(getattr(source, name), _READ_SIZE)
    return None


def _httpx_response_in(source: object) -> Any:
    """The httpx response that `source` is, or that an SDK has wrapped in it. Otherwise `None`."""
    # The classes are asked, so that a caller's wrapper that forwards names is not bypassed.
    response = getattr(source, "http_response", None) if hasattr(type(source), "parse") else source
    is_httpx = hasattr(type(response), "aiter_bytes") and hasattr(response, "stream")
    return response if is_httpx else None


def _is_aiohttp_response(source: object) -> bool:
    # `status` comes first, since looking at the `content` of a requests response reads all of it.
    return hasattr(source, "status") and hasattr(getattr(source, "content", None), "readany")


def _requests_read(response: object) -> Callable[[], bytes] | None:
    """Iterating a requests response waits for 128 bytes at a time, so read what is beneath it."""
    raw: Any = getattr(response, "raw", None) if hasattr(response, "iter_content") else None
    # With no connection, the body was already read or is a mock's, and only iterating gives it.
    if getattr(raw, "connection", None) is None or not hasattr(raw, "read1"):
        return None
    return partial(raw.read1, _READ_SIZE, decode_content=True)


def _refuse_whole_body(source: object) -> None:
    if isinstance(source, bytes | bytearray | str):
        raise TypeError("chunks must be a source of bytes; to read a whole body, use parse()")


def _not_a_source(source: object, iterable: str) -> TypeError:
    return TypeError(
        f"chunks must be an open HTTP response, a binary stream or {iterable} of bytes, "
        f"not {type(source).__name__}"
    )
