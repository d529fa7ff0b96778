"""A NiuCore client is told what to do next, through a relay too."""

import pytest

from turnwire import Writer, testing
from turnwire.dialects import NiuCore


@pytest.mark.parametrize(
    ("body", "status"), [(testing.stream(NiuCore(), "Hi", cut=True), 200), (b"Bad gateway", 503)]
)
def test_a_turn_that_may_still_be_running_is_to_be_checked(body, status):
    events, turn = testing.read(NiuCore(), body, http_status=status)
    wire = b"".join(map(Writer(NiuCore(), turn).write, events))
    relayed = testing.read(NiuCore(), wire, strict=True)[1]
    assert (turn.error.advice, relayed.error.advice) == ("check_status", "check_status")
