"""What 0.1.0 stored opens whole. `samples.py` wrote the files, under that release."""

import json
import pickle
from pathlib import Path

import pytest

import turnwire as tw
from tests.helpers import run_examples

FIXTURES = Path(__file__).with_name("format_1")
NAMES = ["waiting", "completed", "failed", "requires_action", "incomplete", "interrupted"]
Upgrade = run_examples("docs/changelog.md")["Upgrade"]


def stored_data(folder, name):
    """The stored data, and the same with the one field that has been added since."""
    stored, expected = (json.loads((folder / f"{name}.json").read_text()) for _ in range(2))
    endings = [event for event in expected["events"] if event["type"] == "TurnEnded"]
    for each in (expected["turn"], expected["turn_without_raw"], *endings):
        assert "incomplete_reason" not in each
        each["incomplete_reason"] = "other" if name == "incomplete" else None
    return stored, expected


def upgraded(path):
    with path.open("rb") as file:
        return Upgrade(file).load()


def check_plain_data(folder, name):
    stored, expected = stored_data(folder, name)
    turn, without_raw = map(tw.Turn.from_dict, (stored["turn"], stored["turn_without_raw"]))
    assert (turn.status, turn) == (name, without_raw)
    assert turn.to_dict(raw=True) == expected["turn"]
    assert without_raw.to_dict() == expected["turn_without_raw"]
    events = map(tw.from_dict, stored["events"])
    assert [tw.to_dict(event, raw=True) for event in events] == expected["events"]


def check_pickles(folder, name):
    _, expected = stored_data(folder, name)
    opened = upgraded(folder / f"{name}.pickle")
    for turn, events in (opened, pickle.loads(pickle.dumps(opened))):
        assert (type(turn), turn.to_dict(raw=True)) == (tw.Turn, expected["turn"])
        assert events == [tw.from_dict(event) for event in expected["events"]]
        assert [tw.to_dict(event, raw=True) for event in events] == expected["events"]
    if name in ("failed", "interrupted"):
        error = upgraded(folder / f"{name}.error.pickle")
        assert error.turn.to_dict(raw=True) == expected["turn"]
        assert error.turn.error is error
        assert turn.error.turn is turn


@pytest.mark.parametrize("name", NAMES)
def test_plain_data_loads_as_it_is(name):
    check_plain_data(FIXTURES, name)


@pytest.mark.parametrize("name", NAMES)
def test_pickles_open_by_the_changelogs_step(name):
    check_pickles(FIXTURES, name)
