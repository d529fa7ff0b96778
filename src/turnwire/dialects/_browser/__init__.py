"""What the writers for web pages share."""

from ._data import ending_data, failure_data, token_counts
from ._writer import BrowserWriter

__all__ = ["BrowserWriter", "ending_data", "failure_data", "token_counts"]
