"""The writer, in every pair of dialects."""

import json
from dataclasses import replace

import turnwire as tw
from turnwire import testing
from turnwire.dialects import Anthropic, Gemini, NiuCore, Nodexa, OpenAIChat, OpenAIResponses

from .choices import Choices
from .streams import DIALECTS, damage, frames_of, valid_stream, wire_of
from .writer_rules import PRIVATE_WORDS, check_rules

_NORMAL = ("completed", "requires_action")
_COMMON_REASONS = ("token_limit", "content_filter", "paused")
# The statuses and reasons for which each dialect has a word.
_ENDINGS = {
    NiuCore: ("completed", "cancelled"),
    Nodexa: _NORMAL,
    OpenAIResponses: (*_NORMAL, "cancelled", "incomplete"),
    OpenAIChat: (*_NORMAL, *_COMMON_REASONS),
    Anthropic: (*_NORMAL, *_COMMON_REASONS),
    Gemini: (*_NORMAL, "incomplete"),
}
_COUNTS = ("input", "output", "total", "cached", "cache_write", "reasoning")


def relay(data: bytes) -> None:
    """What was written reads back the same under `strict`, or ends in an error that has a cause.

    It keeps the rules that clients rely on, and `serialize` gives the same turn.
    """
    choose = Choices(data)
    source, target = choose.pick(DIALECTS), choose.pick(DIALECTS)
    check_pair(choose, source, target)


def check_pair(choose: Choices, source: tw.Dialect, target: tw.Dialect) -> None:
    """A made-up turn is written in `source`, and what is read of that in `target`."""
    if choose.one_in(3):
        frames = frames_of(valid_stream(choose, source, most=3)[0])
        for _ in range(choose.below(6)):
            damage(choose, source, frames)
        wire = wire_of(frames)
    else:
        events, turn = made_up_turn(choose)
        check_rules(events, turn, source)
        wire = check_written(events, turn, source)[0]
    status = 200
    if choose.one_in(12):
        status, wire = _private_failure(choose)
    events, turn = testing.read(source, wire, http_status=status)
    events = turn.to_events() if choose.one_in(4) else events
    check_written(events, turn, target)
    check_rules(events, turn, target)
    _check_serialized(turn, target)


def made_up_turn(choose: Choices) -> tuple[list[tw.Event], tw.Turn]:
    """Parts that overlap, late names, retractions, actions and every ending."""
    builder = tw.TurnBuilder()
    builder.start(id=_name(choose) if choose.one_in(2) else None, model=_name(choose))
    arguments = {}  # What each open call has still to get.
    for number in range(choose.below(24)):
        draft = _pick_open(choose, builder)
        step = choose.below(32)
        if draft is None or step < 8:
            draft = builder.open(_part(choose, number))
            if draft.kind in (tw.ToolCall, tw.ServerToolCall):
                arguments[draft] = choose.split(json.dumps({"v": choose.json(1)}))[::-1]
        elif step < 22 and arguments.get(draft):
            builder.append(draft, arguments[draft].pop())
        elif step < 22 and draft.kind in (tw.Text, tw.Reasoning, tw.Refusal):
            builder.append(draft, choose.text())
        elif step < 29:
            _complete(builder, draft, arguments)
            builder.close(draft)
        elif step == 29:
            builder.retract([each for each in builder.drafts() if choose.one_in(2)], "replaced")
        else:
            _report(choose, builder)
    _finish(choose, builder, arguments)
    return builder.events, builder.turn


def _pick_open(choose: Choices, builder: tw.TurnBuilder):
    drafts = [draft for draft in builder.drafts() if draft.is_open]
    return choose.pick(drafts) if drafts else None


def _finish(choose: Choices, builder: tw.TurnBuilder, arguments: dict) -> None:
    if choose.one_in(2):
        builder.usage(tw.Usage(9, 4, cached_tokens=choose.pick([None, 0, 2]), reasoning_tokens=1))
    ending = choose.below(12)
    if ending < 10:
        for draft in builder.drafts():
            _complete(builder, draft, arguments)
    if ending < 7:
        builder.end()
    elif ending == 7:
        builder.end(tw.TurnStatus.CANCELLED)
    elif ending == 11:
        builder.fail(choose.pick([tw.ServerError, tw.TruncatedStream])(choose.text()))
    else:
        builder.end(choose.pick(list(tw.IncompleteReason)))


def check_written(
    events: list[tw.Event], turn: tw.Turn, dialect: tw.Dialect
) -> tuple[bytes, tw.Writer, tw.Turn]:
    """Write the events of `turn`, check what reads back, and return that too."""
    writer = tw.Writer(dialect, turn)
    wire = b"".join(map(writer.write, events))
    assert len(wire.decode().splitlines()) == wire.count(b"\n"), "a text holds a line end"
    # An API's own items pass on as they came, with any field of the wrong type.
    has_wrong_types = any("' is not " in deviation for deviation in turn.deviations)
    _, back = testing.read(dialect, wire, strict=not has_wrong_types)
    if writer.error is not None:
        is_all_omitted = writer.omitted and not (turn.text + turn.refusal).strip()
        assert is_all_omitted or _has_cause_to_refuse(events, turn, dialect), writer.error
        assert (back.status, back.error.message) == ("failed", writer.error.message)
    else:
        _check_same_turn(back, turn, dialect, writer)
    return wire, writer, back


def _check_same_turn(back: tw.Turn, turn: tw.Turn, dialect: tw.Dialect, writer: tw.Writer) -> None:
    assert back.status == ("failed" if turn.error else turn.status), (back.status, back.error)
    text_kinds = tw.Text | tw.Refusal if "refusal" in writer.omitted else tw.Text
    assert back.text == "".join(part.text for part in turn.parts if isinstance(part, text_kinds))
    assert back.reasoning == ("" if isinstance(dialect, NiuCore) else turn.reasoning)
    assert back.refusal == turn.refusal or "refusal" in writer.omitted
    _check_calls(back.tool_calls, turn.tool_calls, dialect, writer.omitted)
    if turn.error is None or "usage" not in writer.omitted:
        _check_usage(back.usage or tw.Usage(), turn.usage or tw.Usage(), writer.omitted)
    assert back.incomplete_reason == turn.incomplete_reason or "incomplete_reason" in writer.omitted


def _private_failure(choose: Choices) -> tuple[int, bytes]:
    """The status and the body of a response whose words are not for a relay's client."""
    words = PRIVATE_WORDS + _name(choose)
    if choose.one_in(2):
        error = {"message": words, "code": words, "type": words}
        return choose.pick([401, 403, 407]), json.dumps({"error": error}).encode()
    body = choose.pick([words, f"<html>{words}", json.dumps({"detail": words})])
    return choose.pick([200, 302, 400, 429, 502]), body.encode()


def _check_serialized(turn: tw.Turn, dialect: tw.Dialect) -> None:
    status, body = tw.serialize(turn, dialect)
    assert isinstance(json.loads(body), dict)
    assert PRIVATE_WORDS.encode() not in body
    back = testing.read(dialect, body, http_status=status)[1]
    if status != 200:
        assert status in range(400, 600) and status not in (401, 403, 407), status
        assert back.status == "failed"
        _, writer, _ = check_written(turn.to_events(), turn, dialect)
        # Only its event's name tells that a message of NiuCore was cancelled.
        assert turn.error or writer.error or (turn.status, type(dialect)) == ("cancelled", NiuCore)
        return
    assert back.status == turn.status, (back.status, back.error)
    assert sorted(back.text + back.refusal) == sorted(turn.text + turn.refusal)
    assert [call.name for call in back.tool_calls] == [call.name for call in turn.tool_calls]


def _check_calls(
    calls: list[tw.ToolCall], sent: list[tw.ToolCall], dialect: tw.Dialect, omitted: list[str]
) -> None:
    ids = [call.id for call in sent]
    assert len({call.id for call in calls if call.id}) == sum(bool(call.id) for call in calls)
    for call, wanted in zip(calls, sent, strict=True):
        may_be_made_up = not wanted.id or ids.count(wanted.id) > 1
        assert call.id == wanted.id or (call.id and may_be_made_up)
        # Gemini's arguments are an object, and no text. Others write `{}` for none.
        if isinstance(dialect, Gemini) or not wanted.arguments.strip():
            assert call.input == wanted.input
            call = replace(call, arguments=wanted.arguments)
        assert call == replace(wanted, id=call.id, namespace=call.namespace)
        assert call.namespace == wanted.namespace or "namespace" in omitted


def _check_usage(usage: tw.Usage, sent: tw.Usage, omitted: list[str]) -> None:
    """A count that is unknown reads back as 0 where the dialect needs one, and a total as a sum."""
    for name in (f"{count}_tokens" for count in _COUNTS):
        filler = (sent.input_tokens or 0) + (sent.output_tokens or 0) if "total" in name else 0
        allowed = (None, filler) if getattr(sent, name) is None else (getattr(sent, name),)
        assert getattr(usage, name) in allowed or name in omitted, name


def _has_cause_to_refuse(events: list[tw.Event], turn: tw.Turn, dialect: tw.Dialect) -> bool:
    kinds = set(map(type, events))
    if tw.Retracted in kinds and not isinstance(dialect, NiuCore | Nodexa):
        return True
    if tw.ActionRequired in kinds or _renames_a_call(events):
        return True
    if not all(_can_carry(dialect, call) for call in turn.tool_calls):
        return True
    opaque = {part.type for part in turn.parts if isinstance(part, tw.OpaquePart)}
    has_bare_command = "shell_call" in opaque and "shell_call_output" not in opaque
    if has_bare_command and isinstance(dialect, OpenAIResponses):  # There it asks the client.
        return True
    endings = _ENDINGS[type(dialect)]
    return not (turn.error or turn.status in endings or turn.incomplete_reason in endings)


def _can_carry(dialect: tw.Dialect, call: tw.ToolCall) -> bool:
    if isinstance(dialect, Gemini | Anthropic):
        return _takes_an_object(call)
    return not (call.freeform and isinstance(dialect, Nodexa))


def _takes_an_object(call: tw.ToolCall) -> bool:
    try:
        return json.dumps(call.input, allow_nan=False).startswith("{")
    except ValueError:
        return False


def _renames_a_call(events: list[tw.Event]) -> bool:
    names = {}
    for event in events:
        if isinstance(call := getattr(event, "part", None), tw.ToolCall):
            is_sent = call.name or isinstance(event, tw.PartEnded)
            if event.index in names and names[event.index] != (call.id, call.name):
                return True
            if is_sent:
                names[event.index] = call.id, call.name
    return False


def _name(choose: Choices) -> str:
    return "n" + choose.text(2).encode("utf-8", "replace").decode()


def _part(choose: Choices, number: int) -> tw.Part:
    part_id = f"{number}{_name(choose)}"
    match choose.below(12):
        case 0:
            return tw.Reasoning()
        case 1:  # One of these APIs may be the target.
            origin = choose.pick(DIALECTS).origin
            return tw.Reasoning(signature=f"signed by {origin}.", origin=origin)
        case 2 | 3:
            return tw.ToolCall(choose.pick([part_id, None]), _name(choose))
        case 4:
            return tw.ToolCall(freeform=choose.one_in(4))
        case 5:
            return tw.ServerToolCall(choose.pick(["mcp", "web_search", "other"]), part_id, "f")
        case 6:
            return choose.pick([tw.Refusal(), tw.Handover("a", "b"), tw.OpaquePart("x")])
    return tw.Text()


def _complete(builder: tw.TurnBuilder, draft, arguments: dict) -> None:
    if draft.is_open and draft in arguments:
        builder.append(draft, "".join(reversed(arguments.pop(draft))))
        if not draft.part.name:
            builder.update(draft, id=f"late{draft.index}", name="late")


def _report(choose: Choices, builder: tw.TurnBuilder) -> None:
    match choose.below(5):
        case 0:
            builder.heartbeat(comment=choose.text())
        case 1:
            builder.steps([tw.Step(label=choose.text())])
        case 2:
            builder.status(tw.StatusChanged(choose.pick(["generating", "regenerating"])))
        case 3:
            builder.unknown(choose.text(), choose.json())
        case 4:
            approval = tw.ToolApproval(id="a", tools=(tw.ToolUse("a", "f", "s", {}),))
            builder.require(
                choose.pick([approval, tw.OAuthRequired(id="p"), tw.Elicitation(id="e")])
            )
