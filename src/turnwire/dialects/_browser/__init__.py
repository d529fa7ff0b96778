"""What the writers for web pages share."""

from ._data import CALL_FAILED, ending_data, failure_data, token_counts
from ._writer import BrowserWriter, delta_frames

__all__ = [
    "CALL_FAILED",
    "BrowserWriter",
    "delta_frames",
    "ending_data",
    "failure_data",
    "token_counts",
]
