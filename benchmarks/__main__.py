"""Time turnwire beside its peers, check every result, and print tables of ratios."""

import argparse
import os
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from . import breakdown, chart, interfaces, memory, other_ways_in, parity, scaling, speed, writing
from .workloads import SHORT

SUITES = ("speed", "interfaces", "writing", "scaling", "memory", "concurrency", "parity")


def describe_machine() -> None:
    print(f"{platform.python_implementation()} {platform.python_version()},", end=" ")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    versions = []
    for line in Path(__file__).with_name("requirements.txt").read_text().splitlines():
        with suppress(metadata.PackageNotFoundError):
            if not line.startswith("#"):
                versions.append(f"{line} {metadata.version(line)}")
    print(", ".join(versions) or "No peers are installed: the rival is the standard library.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(SUITES)}")
    parser.add_argument("--recordings", type=Path, help="a folder of DIALECT/*.sse files")
    parser.add_argument("--chart", type=Path, help="where to draw the speed table, as SVG")
    parser.add_argument("--rounds", type=int, default=25, help="how often to time each job")
    parser.add_argument("--deltas", type=int, default=4000, help="the length of a long answer")
    parser.add_argument("--streams", type=int, default=2000, help="how many run concurrently")
    options = parser.parse_args()
    suites = options.suites or SUITES
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    if options.recordings and not any(options.recordings.glob("*/*.sse")):
        parser.error(f"{options.recordings} holds no DIALECT/*.sse files")

    describe_machine()
    if "speed" in suites:
        table = speed.Table(options.rounds, options.deltas, options.recordings)
        table.print()
        if options.chart:
            options.chart.write_text(chart.draw(table.ratios))
        breakdown.report(options.rounds, options.recordings)
    if "interfaces" in suites:
        interfaces.report(options.rounds, options.deltas)
        other_ways_in.report(options.rounds, options.deltas)
    if "writing" in suites:
        for count in (options.deltas, SHORT):
            writing.report(options.rounds, count)
    if "scaling" in suites:
        scaling.report(options.rounds, 900)  # Ten times this stays under `max_parts`.
    if "memory" in suites:
        memory.report()
    if "concurrency" in suites:
        from . import concurrency  # It needs `resource`, which Windows lacks.

        concurrency.report(options.streams)
    if "parity" in suites and options.recordings:
        parity.report(options.recordings)


if __name__ == "__main__":
    main()
