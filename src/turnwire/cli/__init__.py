"""The `turnwire` command: look at a stream from a file or a pipe."""

from ._main import main

__all__ = ["main"]
