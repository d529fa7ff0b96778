"""A made-up protocol, written with public names only, gets everything for free."""

import pytest

import turnwire as tw
from tests.helpers import frame, names, run
from turnwire import testing
from turnwire.seam import Dialect, Fields, Lane, Reader, on


class Radio(Dialect):
    lane = Lane(text=["words"], ignore=["n"])

    def __init__(self):
        self.heard = []  # Only so that the tests can see what reaches the reader.

    def reader(self, builder):
        return RadioReader(builder, self.heard)


class RadioReader(Reader):
    def __init__(self, builder, heard):
        super().__init__(builder)
        self.heard = heard
        self.signed_off = False

    @on("call")
    def call(self, payload):
        self.builder.start(id=payload.identifier("sign"), created_at=payload.time("at"))

    @on("talk")
    def talk(self, payload):
        self.heard.append(payload.raw)
        return self.builder.write(tw.Text, payload.delta("words"))

    @on("disregard")
    def disregard(self, payload):
        self.builder.retract(self.builder.drafts(tw.Text), "disregard")

    @on("request")
    def request(self, payload):
        call = tw.ToolCall(name=payload.string("what") or "", arguments=payload.content("how"))
        self.builder.close(self.builder.open(call))

    @on("mayday")
    def mayday(self, payload):
        self.builder.fail(self.server_error(payload))

    @on("out")
    def out(self, payload):
        self.builder.usage(tw.Usage(output_tokens=payload.integer("count")))
        self.signed_off = True

    def on_eof(self):
        if self.signed_off:
            self.builder.end()


CALL = frame("call", {"sign": 7, "at": "2026-01-01T00:00:00"})
TALK = b"".join(frame("talk", {"n": n, "words": f"{n} "}) for n in range(1, 100))
OUT = frame("out", {"count": 3.0})


def test_it_gets_the_guarantees():
    request = frame("request", {"what": "fuel", "how": "[1]"})
    _, turn = run(
        Radio(),
        CALL,
        TALK,
        frame("disregard", {}),
        frame("talk", {"words": "Hi"}),
        request,
        OUT,
        strict=True,
    )
    assert (turn.id, turn.text, turn.tool_calls[0].input, turn.usage) == (
        "7",
        "Hi",
        [1],
        tw.Usage(None, 3),
    )
    assert turn.created_at.isoformat() == "2026-01-01T00:00:00+00:00"
    assert run(Radio(), CALL, frame("mayday", {"message": "Ice"}))[1].error.message == "Ice"
    assert type(run(Radio(), CALL, TALK)[1].error) is tw.TruncatedStream


def test_it_gets_the_limits():
    _, turn = run(Radio(), CALL, TALK, OUT, limits=tw.Limits(max_stream_size=999))
    assert type(turn.error) is tw.LimitExceeded


def test_it_gets_the_lane():
    radio = Radio()
    assert tw.parse(CALL + TALK + OUT, radio).text == "".join(f"{n} " for n in range(1, 100))
    assert len(radio.heard) == 2


def test_the_check_catches_a_reader_that_breaks_its_promise_to_the_lane():
    class Counting(Radio):
        def reader(self, builder):
            return CountingReader(builder, [])

    class CountingReader(RadioReader):
        def raw(self):
            return len(self.heard)

    with pytest.raises(AssertionError, match="became"):
        testing.check_guarantees(Counting(), CALL + TALK + OUT)
    with pytest.raises(TypeError, match="list of keys"):
        Lane(text="words")


def test_a_readers_own_bug_is_not_hidden():
    class Buggy(Radio):
        def reader(self, builder):
            return RadioReader(builder, None)

    with pytest.raises(AttributeError):
        tw.Parser(Buggy()).feed(TALK)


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
