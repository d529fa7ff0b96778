import pytest

import turnwire as tw


def test_a_watchdog_expires_unless_it_is_touched():
    watchdog = tw.Watchdog(45, now=100)
    watchdog.touch(110)
    assert (watchdog.deadline, watchdog.expired(154.9), watchdog.expired(155)) == (155, False, True)
    assert not tw.Watchdog(None, now=0).expired(1e300)
    with pytest.raises(ValueError, match="at least 0"):
        tw.Watchdog(-1, now=0)
