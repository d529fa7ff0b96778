import pytest

from turnwire import cli
from turnwire.cli import _input


@pytest.fixture
def show(tmp_path, capsys, monkeypatch):
    """Run the command in this process, on a file that it reads in pieces of `read_size`."""

    def show(wire, *arguments, read_size=65536):
        monkeypatch.setattr(_input, "_READ_SIZE", read_size)
        path = tmp_path / "saved"
        path.write_bytes(wire)
        status = cli.main([*arguments, str(path)])
        out, err = capsys.readouterr()
        return status, out, err.splitlines()

    return show
