"""An upstream that never stops ends in the target's error event, within 1 GiB of memory."""

import subprocess
import sys

import pytest

from tests.helpers import DIALECTS, ENVIRONMENT, ROOT

# One character beyond the first plane makes Python store each of the others in four bytes too.
_RELAY = """
import resource, sys
import turnwire as tw
from tests.dialects.chat_frames import chunk
from tests.helpers import DIALECTS

resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
frame = chunk(content="x" * 2**18 + "\\N{ROCKET}")
parser = tw.Parser(DIALECTS["openai_chat"])
writer = tw.Writer(DIALECTS[sys.argv[1]], parser.turn)
while writer.error is None:
    written = b"".join(map(writer.write, parser.feed(frame)))
sys.stdout.buffer.write(written)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("target", DIALECTS)
def test_endless_text_ends_with_a_short_error_event(target):
    command = [sys.executable, "-c", _RELAY, target]
    last_frames = subprocess.check_output(command, cwd=ROOT, env=ENVIRONMENT)
    assert b"cannot express an answer of more than" in last_frames
    assert len(last_frames) < 2000
