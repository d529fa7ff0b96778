"""turnwire beside its peers. Run `python -m benchmarks --help` from the top of the checkout."""

import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
sys.path.insert(0, str(SOURCE))  # Measure this checkout, whatever is installed.
