"""What earlier releases stored opens whole. `samples.py` wrote the files, under each release."""

import json
import pickle
from pathlib import Path
from typing import get_args

import pytest

import turnwire as tw
from tests.helpers import run_examples

FIXTURES = {number: Path(__file__).with_name(f"format_{number}") for number in (1, 2)}
NAMES = ["waiting", "completed", "failed", "requires_action", "incomplete", "interrupted"]
Upgrade = run_examples("docs/changelog.md")["Upgrade"]


def with_new_fields(data):
    """An object of the stored data, with the fields that have been added since."""
    kind = data.get("type")
    if kind in [part.__name__ for part in get_args(tw.Part)] and "complete" in data:
        return data | {"origin": None}
    if kind == "ServerError":
        return data | {"is_private": True}
    if "pending_actions" in data:
        data["extra_usage"] = None
    if "pending_actions" in data or kind == "TurnEnded":
        data.setdefault("incomplete_reason", "other" if data["status"] == "incomplete" else None)
    return data


def stored_data(folder, name):
    """The stored data, and what it should give when it is loaded and stored again."""
    text = (folder / f"{name}.json").read_text()
    return json.loads(text), json.loads(text, object_hook=with_new_fields)


def unpickled(path, number):
    """Pickles of format 1 need the changelog's upgrade step."""
    with path.open("rb") as file:
        return Upgrade(file).load() if number == 1 else pickle.load(file)


def check_plain_data(folder, name):
    stored, expected = stored_data(folder, name)
    turn, without_raw = map(tw.Turn.from_dict, (stored["turn"], stored["turn_without_raw"]))
    assert (turn.status, turn) == (name, without_raw)
    assert turn.to_dict(raw=True) == expected["turn"]
    assert without_raw.to_dict() == expected["turn_without_raw"]
    events = map(tw.from_dict, stored["events"])
    assert [tw.to_dict(event, raw=True) for event in events] == expected["events"]


def check_pickles(folder, name, number):
    _, expected = stored_data(folder, name)
    opened = unpickled(folder / f"{name}.pickle", number)
    for turn, events in (opened, pickle.loads(pickle.dumps(opened))):
        assert (type(turn), turn.to_dict(raw=True)) == (tw.Turn, expected["turn"])
        assert events == [tw.from_dict(event) for event in expected["events"]]
        assert [tw.to_dict(event, raw=True) for event in events] == expected["events"]
    if name in ("failed", "interrupted"):
        error = unpickled(folder / f"{name}.error.pickle", number)
        assert error.turn.to_dict(raw=True) == expected["turn"]
        assert error.turn.error is error
        assert turn.error.turn is turn


@pytest.mark.parametrize("number", FIXTURES)
@pytest.mark.parametrize("name", NAMES)
def test_plain_data_loads_as_it_is(name, number):
    check_plain_data(FIXTURES[number], name)


@pytest.mark.parametrize("number", FIXTURES)
@pytest.mark.parametrize("name", NAMES)
def test_pickles_open(name, number):
    check_pickles(FIXTURES[number], name, number)


def test_pickled_limits_get_the_default_of_a_newer_limit():
    stored = (
        b"\x80\x04\x8c\x08turnwire\x8c\x06Limits\x93)\x81](K\x01K\x02K\x03eb."  # Limits(1, 2, 3)
    )
    assert pickle.loads(stored) == pickle.loads(pickle.dumps(tw.Limits(1, 2, 3)))
