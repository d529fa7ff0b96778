"""Fuzz turnwire. A failing input is saved, and `--replay` runs it again."""

import argparse
import hashlib
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from itertools import islice
from pathlib import Path

MAX_MEMORY = 2**30
MAX_SECONDS_PER_INPUT = 10


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all of them")
    parser.add_argument("--list", action="store_true", help="show each target's invariant")
    parser.add_argument("--seconds", type=float, help="for each target (default: 10)")
    parser.add_argument("--count", type=int, help="inputs for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--failures", type=Path, default=Path(__file__).with_name("failures"))
    parser.add_argument("--replay", type=Path, metavar="FILE", help="a saved input")
    parser.add_argument("--atheris", action="store_true", help="guide one target by coverage")
    options = parser.parse_args()
    if options.seconds is None and options.count is None:
        options.seconds = 10

    if options.atheris:
        try:
            import atheris
        except ImportError:
            parser.error("--atheris needs the packages in fuzz/requirements.txt")
        with atheris.instrument_imports(include=["turnwire"]):
            from . import targets
    else:
        from . import targets

    names = options.targets or list(targets.TARGETS)
    if options.replay and not options.targets:
        names = [options.replay.name.partition("-")[0]]
    if unknown := set(names) - set(targets.TARGETS):
        parser.error(f"no target {', '.join(unknown)}; choose from {', '.join(targets.TARGETS)}")
    if options.list:
        for name in names:
            print(f"{name}: {' '.join(targets.TARGETS[name].__doc__.split())}")
    elif options.replay:
        targets.TARGETS[names[0]](options.replay.read_bytes())
        print(f"{names[0]}: the input passes")
    elif options.atheris:
        if len(names) != 1:
            parser.error("--atheris takes one target")
        _run_guided(names[0], options)
    else:
        _set_caps()
        return max(_run(name, options) for name in names)
    return 0


def _run(name: str, options: argparse.Namespace) -> int:
    from .targets import TARGETS, inputs

    deadline = time.monotonic() + (options.seconds or float("inf"))
    runs = 0
    for data in islice(inputs(options.seed), options.count):
        try:
            _alarm(MAX_SECONDS_PER_INPUT)
            TARGETS[name](data)
        except Exception:
            traceback.print_exc()
            options.failures.mkdir(parents=True, exist_ok=True)
            path = options.failures / f"{name}-{hashlib.sha256(data).hexdigest()[:12]}"
            path.write_bytes(data)
            print(f"{name}: input {runs + 1} failed. Replay: python -m fuzz --replay {path}")
            return 1
        finally:
            _alarm(0)
        runs += 1
        if time.monotonic() > deadline:
            break
    print(f"{name}: {runs} inputs passed", flush=True)
    return 0


def _run_guided(name: str, options: argparse.Namespace) -> None:
    import atheris

    from .targets import INPUT_SIZE, TARGETS, inputs

    options.failures.mkdir(parents=True, exist_ok=True)
    corpus = Path(tempfile.mkdtemp(prefix=f"turnwire-{name}-"))  # libFuzzer prints its path.
    for number, data in enumerate(islice(inputs(options.seed), 100)):
        (corpus / str(number)).write_bytes(data)
    flags = {
        "seed": options.seed,
        "runs": options.count or -1,
        "max_total_time": round(options.seconds or 0),
        "max_len": 2 * INPUT_SIZE,
        "timeout": MAX_SECONDS_PER_INPUT,
        "rss_limit_mb": MAX_MEMORY // 2**20,
        "artifact_prefix": options.failures / f"{name}-",
    }
    arguments = [f"-{flag}={value}" for flag, value in flags.items()]
    atheris.Setup([sys.argv[0], *arguments, str(corpus)], TARGETS[name])
    atheris.Fuzz()


def _set_caps() -> None:
    """Turn a hang or a runaway allocation into an exception, where the system allows."""

    def time_out(*_: object) -> None:
        raise TimeoutError(f"one input took over {MAX_SECONDS_PER_INPUT} s")

    with suppress(ImportError, ValueError):
        import resource

        signal.signal(signal.SIGALRM, time_out)
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))


def _alarm(seconds: int) -> None:
    if hasattr(signal, "alarm"):
        signal.alarm(seconds)


if __name__ == "__main__":
    sys.exit(main())
