"""Many loopback streams at once, read in one asyncio loop. The server has its own process."""

import asyncio
import multiprocessing
import resource
import socket
import sys
import time

from turnwire import TextDelta
from turnwire.adapters.asyncio import EventStream

from .timing import require
from .workloads import DIALECTS, make

_DELTAS = 100
_TIME_LIMIT = 120


def _stream(number: int):
    dialects = list(DIALECTS.values())
    return make(dialects[number % len(dialects)], text=_DELTAS, seed=number)


def _serve(listener: socket.socket, count: int) -> None:
    bodies = [_stream(number).chunks for number in range(count)]

    async def main() -> None:
        everyone = asyncio.Barrier(count)

        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            for position, chunk in enumerate(bodies[int(await reader.readline())]):
                writer.write(chunk)
                # Nobody gets past the middle until all streams are open.
                await (everyone.wait() if position == _DELTAS // 2 else asyncio.sleep(0))
            writer.close()

        async with await asyncio.start_server(answer, sock=listener, backlog=count):
            await asyncio.sleep(_TIME_LIMIT)

    asyncio.run(main())


def _peak_mib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def _read_all(port: int, count: int) -> None:
    expected = [(stream.dialect, stream.content[0]) for stream in map(_stream, range(count))]

    async def read(number: int) -> None:
        dialect, text = expected[number]
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"%d\n" % number)
        async with EventStream(reader, dialect) as events:
            shown = "".join([event.text async for event in events if isinstance(event, TextDelta)])
        writer.close()
        require(shown == events.turn.text == text, f"stream {number}")

    async def main() -> None:
        async with asyncio.timeout(_TIME_LIMIT):
            await asyncio.gather(*map(read, range(count)))

    before, start = _peak_mib(), time.perf_counter()
    asyncio.run(main())
    print(
        f"\n{count:,} concurrent streams of {_DELTAS} deltas, all with the right text, in "
        f"{time.perf_counter() - start:.1f} s. Peak memory: {_peak_mib():.0f} MiB, "
        f"of which {before:.0f} MiB before the first connection."
    )


def report(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count + 100), hard))
    # Fresh processes, so that the peak is this test's own.
    context = multiprocessing.get_context("forkserver")
    with socket.create_server(("127.0.0.1", 0), backlog=count) as listener:
        server = context.Process(target=_serve, args=(listener, count), daemon=True)
        client = context.Process(target=_read_all, args=(listener.getsockname()[1], count))
        sys.stdout.flush()
        server.start()
        client.start()
        client.join()
        server.terminate()
        server.join()
    require(client.exitcode == 0, "the concurrent streams")
