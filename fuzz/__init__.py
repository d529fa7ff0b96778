"""Fuzzers for turnwire. Run `python -m fuzz --help` from the top of the checkout."""

import sys
from pathlib import Path

# Fuzz this checkout, whatever is installed.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))
