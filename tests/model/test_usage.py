"""Adding up the usage of a tool loop."""

import pytest

from turnwire import Usage


def test_counts_add_and_one_that_neither_has_stays_none():
    first, second = Usage(10, 5, 15, cached_tokens=4, raw={"a": 1}), Usage(20, 1, 21, None, 0)
    assert first + second == Usage(30, 6, 36, 4, 0, None)
    assert (first + second).raw == {}
    assert sum([first, second, first]).total_tokens == 51


def test_a_side_with_no_total_counts_as_its_sum():
    assert Usage(10, 5) + Usage(1, 2, 3) == Usage(11, 7, 18)
    assert Usage(10, 5) + Usage(1, 2) == Usage(11, 7)


def test_only_usage_can_be_added():
    with pytest.raises(TypeError):
        Usage() + 1


def test_a_sum_skips_turns_that_have_no_usage():
    assert Usage.sum([None, Usage(10, 5), None, Usage(1, 2)]) == Usage(11, 7)
    assert Usage.sum([None]) == Usage.sum([]) == Usage()
