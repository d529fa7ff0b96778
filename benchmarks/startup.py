"""What a new process pays before its first answer."""

import os
import subprocess
import sys
import time
from functools import partial

from . import SOURCE
from .timing import print_table, race_over, require
from .workloads import DIALECTS, SHORT, make


def report(rounds: int) -> None:
    empty = _best(rounds, ["-c", "pass"], b"", "")
    imports, commands = [], []
    for name, dialect in DIALECTS.items():
        code = f"from turnwire.dialects import {type(dialect).__name__}"
        imports.append(_best(rounds, ["-c", code], b"", ""))
        stream = make(dialect, text=SHORT)
        wire, text = b"".join(stream.chunks), stream.content[0] + "\n"
        commands.append(_best(rounds, ["-m", "turnwire", "--dialect", name], wire, text))
    rows = (
        [title, *(f"{(seconds - empty) * 1e3:.0f} ms" for seconds in times)]
        for title, times in (("Importing", imports), ("The command, on a short answer", commands))
    )
    header = [f"Beyond the {empty * 1e3:.0f} ms that Python takes", *DIALECTS]
    print_table("How long does it take to start?", header, rows)


def _best(rounds: int, arguments: list[str], stdin: bytes, expected: str) -> float:
    return race_over([arguments], [partial(_run_python, stdin, expected)], rounds)[0]


def _run_python(stdin: bytes, expected: str, arguments: list[str]) -> float:
    environment = os.environ | {"PYTHONPATH": str(SOURCE)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Bytecode is cached, as after an install.
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], input=stdin, capture_output=True, env=environment, check=True
    )
    seconds = time.perf_counter() - start
    require(done.stdout.decode() == expected, " ".join(arguments))
    return seconds
