import copy
import json

import pytest

from turnwire import ArgumentsPreview


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", None),
        ('{"a', {}),
        ('{"a":', {}),
        ('{"a": "x\\', {"a": "x"}),
        ('["\\ud83d', [""]),
        ('["\\ud83d\\ude80', ["🚀"]),
        ('{"a": [12', {"a": []}),
        ('{"a": [12, tru', {"a": [12]}),
        ('{"a": [12, true', {"a": [12, True]}),
        ("12", None),
    ],
)
def test_shows_only_what_cannot_change(text, value):
    preview = ArgumentsPreview()
    for char in text:
        preview.feed(char)
    assert (preview.value, preview.failed) == (value, False)


@pytest.mark.parametrize(
    "text", ["-1.5e3", '"\\ud83d\\ude80"', ' {"a": {"b": [[], {}]}, "a": null, "é\\n": "x"} ']
)
def test_whole_input_equals_json_loads(text):
    preview = ArgumentsPreview()
    preview.feed(text)
    assert preview.finish() == json.loads(text)


def test_finish_does_not_pass_off_a_cut_number():
    preview = ArgumentsPreview()
    preview.feed("[12")
    assert preview.finish() == []


@pytest.mark.parametrize(
    "rest",
    ["}", ", 01]", ', "\\x"', ', "\n"', ",,", ", " + "9" * 5000 + "]", ", " + "[" * 9999],
    ids=range(7),
)
def test_bad_json_freezes_the_value(rest):
    preview = ArgumentsPreview()
    preview.feed("[1" + rest)
    frozen = copy.deepcopy(preview.value)
    preview.feed(", 2]")
    assert (preview.failed, preview.value, frozen[0]) == (True, frozen, 1)
