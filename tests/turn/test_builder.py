"""The builder keeps its rules, whatever a dialect calls."""

import pytest

import turnwire as tw
from tests.helpers import names
from turnwire.seam import Fields


def test_builder_calls_after_the_ending_do_nothing():
    builder = tw.TurnBuilder()
    builder.start()
    text = builder.open(tw.Text("Hi"))
    builder.end()
    before = builder.turn.to_dict()
    builder.append(builder.open(tw.Text("x")), "x")
    builder.describe(id="x")
    builder.update(text, phase="x")
    builder.cite(text, {})
    builder.settle(text, "x")
    builder.settle_text("x")
    builder.require(tw.OtherAction(kind="k", id="a"))
    builder.status(tw.StatusChanged())
    builder.heartbeat()
    builder.unknown("x", None)
    builder.start()
    builder.end()
    builder.fail(tw.Aborted("x"))
    assert names(builder.events) == [
        "TurnStarted",
        "PartStarted",
        "TextDelta",
        "PartEnded",
        "TurnEnded",
    ]
    assert builder.turn.to_dict() == before


def test_deviations_are_distinct_and_bounded():
    builder = tw.TurnBuilder()
    for number in range(500):
        builder.deviate(f"odd {number // 2}")
    assert builder.turn.deviations == [f"odd {number}" for number in range(100)]


def started_with(*parts):
    builder = tw.TurnBuilder()
    builder.start()
    return builder, *map(builder.open, parts)


@pytest.mark.parametrize(
    ("final", "texts"), [("Aa", ["A", "B", "a"]), ("A", ["A", "B", ""]), ("", ["B"])]
)
def test_text_after_a_parts_end_goes_to_its_own_sequel_and_settles_with_it(final, texts):
    builder, first, _ = started_with(tw.Text("A"), tw.Text("B"))
    builder.close(first)
    builder.append(first, "a")
    builder.settle(first, final)
    builder.end()
    assert [part.text for part in builder.turn.parts] == texts


def test_a_retraction_voids_the_sequel_and_whatever_follows():
    builder, text = started_with(tw.Text("A"))
    builder.close(text)
    builder.append(text, "a")
    builder.retract([text], "why")
    builder.append(text, "b")
    assert (builder.turn.parts, builder.events[-1]) == ([], tw.Retracted((0, 1), "", "why"))


def test_text_for_a_part_that_has_none_and_a_missing_required_field_are_the_streams_fault():
    builder, image = started_with(tw.OpaquePart("image"))
    for fault in (lambda: builder.settle(image, "x"), lambda: Fields({"id": []}).required("id")):
        with pytest.raises(tw.MalformedStream):
            fault()
    assert Fields({"id": 7}).required("id") == "7"


def test_a_dialects_own_mistakes_raise():
    builder, text = started_with(tw.Text())
    with pytest.raises(ValueError, match="call fail"):
        builder.end(tw.TurnStatus.FAILED)
    with pytest.raises(TypeError, match="'nmae', 'text'"):
        builder.update(text, nmae="x", text="x")


def test_resolving_a_missing_id_resolves_nothing():
    [builder] = started_with()
    for action_id in "ab":
        builder.require(tw.OtherAction(id=action_id))
    builder.resolve(None)
    builder.resolve("a")
    assert [action.id for action in builder.turn.pending_actions] == ["b"]


def test_opening_another_turns_part_leaves_its_origin():
    part = tw.Reasoning("Hm", "signed", origin="one")
    draft = tw.TurnBuilder(origin="other").open(part)
    assert (part.origin, draft.part.origin) == ("one", "other")


def test_a_call_that_is_closed_after_a_held_failure_is_not_complete():
    builder = tw.TurnBuilder(holds_failure=True)
    draft = builder.open(tw.ToolCall("a", "pay", "{}"))
    builder.fail(error := tw.ServerError("No"))
    builder.close(draft)
    builder.confirm_failure(error)
    assert not draft.part.complete


def test_arguments_that_only_python_takes_for_equal_are_not_runnable():
    builder = tw.TurnBuilder()
    builder.close(builder.open(tw.ToolCall("a", "pay", '{"a":1}{"a":true}')))
    builder.end()
    assert (builder.turn.status, builder.turn.tool_calls) == ("incomplete", [])


def test_dismissing_a_failure_does_not_reopen_an_ended_turn():
    builder = tw.TurnBuilder()
    builder.start()
    builder.end()
    builder.dismiss_failure()
    builder.write(tw.Text, "late")
    assert builder.done and type(builder.events[-1]) is tw.TurnEnded
