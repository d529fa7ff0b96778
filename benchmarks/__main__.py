"""Time turnwire beside its peers, check every result, and print one table for each question."""

import argparse
import os
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from . import (
    attempts,
    bare_parser,
    concurrency,
    interfaces,
    memory,
    scaling,
    startup,
    targets,
    whole_turns,
    writing,
)
from .timing import is_installed

SUITES = (
    "targets", "bare-parser", "interfaces", "attempts", "writing", "whole-turns", "startup",
    "memory", "concurrency", "scaling", "sdks", "parity", "relays",
)  # fmt: skip
_NEED_RECORDINGS = {"sdks", "parity", "relays"}


def main() -> None:
    options = _parse_arguments()
    _describe_machine()
    _run_without_clients(options)
    if options.recordings:
        _run_with_clients(options)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(SUITES)}")
    parser.add_argument("--recordings", type=Path, help="a folder of DIALECT/*.sse files")
    parser.add_argument("--earlier", type=Path, help="the src folder of a release, for targets")
    parser.add_argument("--rounds", type=int, default=25, help="how often to time each job")
    parser.add_argument("--deltas", type=int, default=4000, help="the length of a long answer")
    parser.add_argument("--streams", type=int, default=2000, help="how many run concurrently")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    if options.recordings and not any(options.recordings.glob("*/*.sse")):
        parser.error(f"{options.recordings} holds no DIALECT/*.sse files")
    if options.earlier and not (options.earlier / "turnwire").is_dir():
        parser.error(f"{options.earlier} holds no turnwire package")
    needs_recordings = _NEED_RECORDINGS & set(options.suites) or options.earlier
    if needs_recordings and not options.recordings:
        parser.error("sdks, parity, relays and --earlier need --recordings")
    options.suites = options.suites or SUITES
    return options


def _describe_machine() -> None:
    print(f"{platform.python_implementation()} {platform.python_version()},", end=" ")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    versions = []
    for line in Path(__file__).with_name("requirements.txt").read_text().splitlines():
        with suppress(metadata.PackageNotFoundError):
            if not line.startswith("#"):
                versions.append(f"{line} {metadata.version(line)}")
    print(", ".join(versions) or "No peers are installed.")


def _run_without_clients(options: argparse.Namespace) -> None:
    rounds, long, folder = options.rounds, options.deltas, options.recordings
    reports = {
        "targets": lambda: targets.report(rounds, long, folder, options.earlier),
        "bare-parser": lambda: bare_parser.report(rounds, long, folder),
        "interfaces": lambda: interfaces.report(rounds, long),
        "attempts": lambda: attempts.report(rounds, long),
        "writing": lambda: writing.report(rounds, long),
        "whole-turns": lambda: whole_turns.report(rounds, long),
        "startup": lambda: startup.report(rounds // 5 + 1),
        "memory": memory.report,
        "concurrency": lambda: concurrency.report(options.streams),
        "scaling": lambda: scaling.report(rounds, 900),  # Ten times this is under `max_parts`.
    }
    for suite, report in reports.items():
        if suite in options.suites:
            report()


def _run_with_clients(options: argparse.Namespace) -> None:
    """These come last, since their peers load much code and start threads.

    The peers are slow, so they get fewer rounds.
    """
    suites, folder = options.suites, options.recordings
    packages = ("openai", "anthropic", "google.genai")
    if {"sdks", "parity"} & set(suites) and all(is_installed(p, "the SDKs") for p in packages):
        from . import parity, sdks

        if "sdks" in suites:
            sdks.report(options.rounds // 3 + 1, folder)
        if "parity" in suites:
            parity.report(folder)
    if "relays" in suites and is_installed("litellm", "the relays"):
        from . import relays

        relays.report(options.rounds // 8 + 1, folder)


if __name__ == "__main__":
    main()
