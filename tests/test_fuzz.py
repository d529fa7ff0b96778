import subprocess
import sys
from itertools import islice

import pytest

from fuzz.targets import TARGETS, inputs
from tests.helpers import ROOT


@pytest.mark.parametrize("name", TARGETS)
def test_a_short_seeded_run_raises_nothing(name):
    for data in islice(inputs(seed=0), 300):
        TARGETS[name](data)


def test_a_failing_input_is_saved_and_replayed(tmp_path):
    def fuzz(*arguments, sabotage="pass"):
        code = f"import fuzz.__main__ as m, turnwire; {sabotage}; raise SystemExit(m.main())"
        return subprocess.run(
            [sys.executable, "-c", code, *arguments], cwd=ROOT, capture_output=True
        )

    bug = "turnwire.ArgumentsPreview.finish = lambda self: None"
    assert fuzz("preview", "--count", "99", "--failures", tmp_path, sabotage=bug).returncode == 1
    [saved] = tmp_path.iterdir()
    assert fuzz("--replay", saved, sabotage=bug).returncode == 1
    assert fuzz("--replay", saved).stdout.strip() == b"preview: the input passes"
