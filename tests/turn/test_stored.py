"""A turn as a value: compared, stored as plain data, pickled."""

import copy
import json
import pickle
import random

import pytest

import turnwire as tw
from tests.helpers import DIALECTS, classes_named_by, frame
from tests.turn.samples import LOOKALIKE, read_samples
from turnwire import testing
from turnwire.dialects import NiuCore

TURNS = {name: turn for name, (_, turn) in read_samples().items()}
TURNS["pending"] = tw.Parser(NiuCore()).turn
COPIES = {
    "plain": lambda turn: tw.Turn.from_dict(json.loads(json.dumps(turn.to_dict(raw=True)))),
    "pickle": lambda turn: pickle.loads(pickle.dumps(turn)),
    "snapshot": tw.Turn.snapshot,
}


@pytest.mark.parametrize("name", TURNS)
@pytest.mark.parametrize("way", COPIES)
def test_a_turn_comes_back_whole(name, way):
    turn = TURNS[name]
    loaded = COPIES[way](turn)
    assert (loaded.status, loaded) == (name, turn)
    for attribute in turn.to_dict(raw=True):
        assert getattr(loaded, attribute) == getattr(turn, attribute), attribute
    assert loaded.error is None or loaded.error.turn is loaded


@pytest.mark.parametrize("name", TURNS)
def test_a_turn_stored_without_raw_is_still_equal(name):
    loaded = tw.Turn.from_dict(TURNS[name].to_dict())
    assert (loaded, loaded.raw, loaded.deviations) == (TURNS[name], None, TURNS[name].deviations)


@pytest.mark.parametrize("way", COPIES)
def test_of_two_equal_actions_only_the_later_still_waits(way):
    loaded = COPIES[way](TURNS["waiting"])
    assert [action.id for action in loaded.actions] == list("apaeun")
    assert [action.id for action in loaded.pending_actions] == list("aeun")


@pytest.mark.parametrize("way", COPIES)
def test_an_action_can_wait_while_a_later_one_with_its_id_does_not(way):
    first, later = (tw.to_dict(tw.OtherAction(id="a", payload=number)) for number in (1, 2))
    data = TURNS["waiting"].to_dict() | {"actions": [first, later], "pending_actions": [first]}
    assert COPIES[way](tw.Turn.from_dict(data)).to_dict() == data


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_turn_can_be_stored_at_any_moment(dialect):
    parser = tw.Parser(dialect)
    for chunk in testing.rechunk(testing.stream(dialect, "a b c d e", usage=tw.Usage(3, 5))):
        parser.feed(chunk)
        for way in COPIES.values():
            assert way(parser.turn).to_dict(raw=True) == parser.turn.to_dict(raw=True)
    assert parser.turn.text == "a b c d e"


def test_a_loaded_turn_raises_its_error():
    with pytest.raises(tw.ServerError, match="Down") as caught:
        tw.Turn.from_dict(TURNS["failed"].to_dict()).raise_for_status()
    assert (caught.value.turn.text, caught.value.details.service) == ("Olá 🚀", "core")


def test_a_servers_own_json_stays_json():
    assert tw.Turn.from_dict(TURNS["completed"].to_dict()).metadata == LOOKALIKE


def test_turns_compare_by_what_they_say_and_have_no_hash():
    def read(*frames, **final):
        final = frame("message.completed", {"content": "Hi"} | final)
        return tw.parse(b"".join(frames) + final, NiuCore())

    turn = read()
    assert turn == read(frame("message.start", {})) == read(novel=1)
    for final in ({"content": "Ho"}, {"id": 1}, {"metadata": 1}, {"usage": {"total_tokens": 1}}):
        assert turn != read(**final)
    assert turn != turn.to_dict()
    assert read(metadata=float("nan")) == read(metadata=float("nan"))
    with pytest.raises(TypeError, match="unhashable"):
        hash(turn)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_names_only_public_paths(protocol):
    loaded, named = classes_named_by(pickle.dumps(TURNS, protocol))
    assert loaded == TURNS
    assert named == {"turnwire.unpickle"}


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("completed", {"status": "fine"}, "data.status is no TurnStatus"),
        ("completed", {"novel": 1}, "data.novel is not a known field"),
        ("completed", {"parts": [{"type": "Text", "text": 1}]}, "data.parts[0].text must be str"),
        ("completed", {"text": "Edited"}, "data.text does not agree"),
        ("completed", {"status": "failed"}, "data.error does not agree"),
        ("completed", {"incomplete_reason": "paused"}, "data.incomplete_reason does not agree"),
        ("failed", {"status": "completed"}, "data.error does not agree"),
        ("incomplete", {"incomplete_reason": None}, "data.incomplete_reason does not agree"),
        ("waiting", {"pending_actions": []}, "data.status does not agree"),
        ("requires_action", {"actions": []}, "data.pending_actions does not agree"),
        (
            "requires_action",
            {"parts": [{"type": "ToolCall", "name": "f", "arguments": "{"}]},
            "data.tool_calls does not agree with the status",
        ),
    ],
)
def test_bad_data_is_refused_by_the_fields_path(name, change, complaint):
    with pytest.raises(ValueError) as caught:
        tw.Turn.from_dict(TURNS[name].to_dict() | change)
    assert str(caught.value).startswith(complaint)


@pytest.mark.parametrize("field", ["status", "parts", "usage", "pending_actions"])
def test_a_missing_field_is_named(field):
    data = TURNS["completed"].to_dict()
    del data[field]
    with pytest.raises(ValueError, match=rf"data\.{field} is missing"):
        tw.Turn.from_dict(data)


def test_damaged_data_raises_nothing_but_a_value_error():
    rng, refused = random.Random(0), 0
    stored = [turn.to_dict(raw=True) for turn in TURNS.values()]
    for _ in range(400):
        holder, key = (root := [copy.deepcopy(rng.choice(stored))]), 0
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9:
            holder = holder[key]
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice([None, True, 1, 0.5, "Text", [], [None], {}, LOOKALIKE])
        try:
            tw.Turn.from_dict(root[0])
        except ValueError as error:
            assert str(error).startswith("data")
            refused += 1
    assert refused > 200
