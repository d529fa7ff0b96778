import pytest

from turnwire.seam import Fields


@pytest.mark.parametrize(
    ("method", "value", "result"),
    [
        ("string", 1, None),
        ("identifier", True, None),
        ("integer", True, None),
        ("integer", 2**64, None),
        ("number", float("inf"), None),
        ("flag", 1, None),
        ("time", 1e300, None),
        ("strings", ["a", 1], ("a",)),
        ("objects", {}, []),
    ],
)
def test_a_field_of_the_wrong_type_is_a_deviation(method, value, result):
    noted = []
    assert getattr(Fields({"k": value}, "e", noted.append), method)("k") == result
    assert [each[:16] for each in noted] == ["in e, 'k' is not"]


@pytest.mark.parametrize(
    ("value", "expected"), [(7, "7"), (7.0, "7"), (7.5, None), (1e22, None), (True, None)]
)
def test_an_identifier_can_be_a_whole_number_in_any_spelling(value, expected):
    assert Fields({"id": value}).identifier("id") == expected


def test_a_number_of_the_wrong_type_is_called_no_number():
    deviations = []
    assert Fields({"score": "high"}, "source", deviations.append).number("score") is None
    assert deviations == ["in source, 'score' is not a number"]
