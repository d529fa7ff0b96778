"""`from_dict` undoes `to_dict`, and pickles name only public paths."""

import json
import pickle
import typing

import pytest

import turnwire as tw
from tests.helpers import classes_named_by
from tests.turn.samples import LOOKALIKE, read_samples

ERRORS = [tw.TurnError, tw.StreamError, *tw.StreamError.__subclasses__()]


def sample_values():
    values = [tw.Limits(max_parts=3), tw.Cursor("7", 7), tw.TurnEnded(tw.TurnStatus.INCOMPLETE)]
    values += [tw.Text(citations=("https://example.com",))]
    values += [kind("Oops", advice=tw.Advice.CHECK_LATER) for kind in ERRORS]
    values += [tw.ServerError("No", type="Text", http_status=500, raw=LOOKALIKE)]
    for events, turn in read_samples().values():
        values += [*events, *turn.parts, *turn.actions, *turn.steps, *turn.sources]
        values += [tool for step in turn.steps for tool in step.tool_calls]
        values += filter(None, [turn.usage, turn.error, getattr(turn.error, "details", None)])
    return values


VALUES = sample_values()


def through_json(value, **options):
    return tw.from_dict(json.loads(json.dumps(tw.to_dict(value, **options))))


def test_the_samples_hold_every_class_of_value():
    exports = (getattr(tw, name) for name in tw.__all__)
    expected = {
        kind
        for kind in exports
        if isinstance(kind, type)
        and (hasattr(kind, "__dataclass_fields__") or issubclass(kind, tw.TurnError))
    }
    assert set(map(type, VALUES)) >= expected > {*typing.get_args(tw.Event | tw.Part | tw.Action)}


def test_with_raw_every_value_comes_back_equal():
    for value in VALUES:
        loaded = through_json(value, raw=True)
        assert (loaded, repr(loaded)) == (value, repr(value))
        assert tw.to_dict(loaded, raw=True) == tw.to_dict(value, raw=True)


def test_without_raw_all_else_comes_back():
    for value in VALUES:
        loaded = through_json(value)
        assert (repr(loaded), tw.to_dict(loaded)) == (repr(value), tw.to_dict(value))
        assert not getattr(loaded, "raw", None)


def test_a_servers_own_json_stays_json_and_is_copied():
    data = tw.to_dict(tw.Unknown("Text", [LOOKALIKE]))
    loaded = tw.from_dict(data)
    data["data"][0].clear()
    assert loaded == tw.Unknown("Text", [LOOKALIKE])


def test_a_field_with_a_default_may_be_left_out():
    assert tw.from_dict({"type": "ToolCall", "name": "f"}) == tw.ToolCall(name="f")
    assert tw.from_dict({"type": "ServerError", "message": "No"}) == tw.ServerError("No")


def test_an_error_of_the_programs_own_keeps_its_class_attributes_and_notes():
    class OverBudget(tw.Aborted):
        def __init__(self, spent):
            super().__init__(f"spent {spent}")
            self.spent = spent

    error = OverBudget(9)
    error.add_note("Ask for more")
    loaded = through_json(error)
    assert (loaded, str(loaded), loaded.__notes__) == (error, "spent 9", ["Ask for more"])


def endless():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ([], "data must be dict, not list"),
        ({}, "data.type is missing"),
        ({"type": ["Text"]}, "data.type must be str"),
        ({"type": "Parser"}, "data.type names no class that can stand there: 'Parser'"),
        ({"type": "TextDelta", "index": 0}, "data.text is missing"),
        ({"type": "TextDelta", "index": True, "text": ""}, "data.index must be int, not bool"),
        ({"type": "Text", "text": None}, "data.text must be str, not NoneType"),
        ({"type": "Text", "complete": 1}, "data.complete must be bool, not int"),
        ({"type": "Text", "txet": ""}, "data.txet is not a known field"),
        ({"type": "Text", "\x1b\n": ""}, r"data.\x1b\n is not a known field"),
        ({"type": "Text", "citations": "ab"}, "data.citations must be list, not str"),
        ({"type": "StatusChanged", "tools": ["a", 1]}, "data.tools[1] must be str"),
        ({"type": "OpaquePart", "wire_type": 1}, "data.wire_type must be str"),
        ({"type": "PartEnded", "index": 0, "part": {"type": "Usage"}}, "data.part.type names no"),
        ({"type": "Step", "timestamp": "noon"}, "data.timestamp is no datetime: 'noon'"),
        ({"type": "Step", "duration": "1"}, "data.duration must be float"),
        ({"type": "TurnEnded", "status": "fine"}, "data.status is no TurnStatus: 'fine'"),
        ({"type": "Unknown", "name": "", "data": {1}}, "data.data is not JSON data"),
        ({"type": "Unknown", "name": "", "data": endless()}, "data.data is not JSON data"),
        ({"type": "Aborted"}, "data.message is missing"),
        ({"type": "Aborted", "message": "", "turn": 1}, "data.turn is not a known field"),
        ({"type": "Aborted", "message": "", "args": 1}, "data.args is not a known field"),
        ({"type": "ServerError", "message": "", "code": 5}, "data.code must be str"),
    ],
)
def test_bad_data_is_refused_by_the_fields_path(data, complaint):
    with pytest.raises(ValueError) as caught:
        tw.from_dict(data)
    assert str(caught.value).startswith(complaint)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_names_only_public_paths(protocol):
    loaded, named = classes_named_by(pickle.dumps(VALUES, protocol))
    assert loaded == VALUES
    assert named == {"turnwire.unpickle"}


def test_annotations_can_still_be_resolved():
    assert typing.get_type_hints(tw.ErrorDetails)["raw"] == dict[str, typing.Any]
