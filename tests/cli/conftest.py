import os

import pytest

from turnwire import cli
from turnwire.cli import _input


@pytest.fixture
def show(tmp_path, capsys, monkeypatch):
    """Run the command in this process, on a file or a pipe that it reads `read_size` at a time."""

    def run(*arguments):
        status = cli.main(arguments)
        out, err = capsys.readouterr()
        return status, out, err.splitlines()

    def show(wire, *arguments, read_size=65536, piped=False):
        monkeypatch.setattr(_input, "_READ_SIZE", read_size)
        if not piped:
            (tmp_path / "saved").write_bytes(wire)
            return run(*arguments, str(tmp_path / "saved"))
        if os.name != "posix":
            pytest.skip("needs /dev/fd")
        theirs, ours = os.pipe()
        with open(theirs, "rb"):
            with open(ours, "wb") as sender:
                sender.write(wire)
            return run(*arguments, f"/dev/fd/{theirs}")

    return show
