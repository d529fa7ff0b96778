"""A made-up protocol, written with public names only, gets everything for free."""

import pytest

import turnwire as tw
from tests.helpers import frame, run
from turnwire.seam import Dialect, Lane, Reader, on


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
    assert len(radio.heard) == 1


def test_a_readers_own_bug_is_not_hidden():
    class Buggy(Radio):
        def reader(self, builder):
            return RadioReader(builder, None)

    with pytest.raises(AttributeError):
        tw.Parser(Buggy()).feed(TALK)


def test_a_lane_takes_lists_of_keys():
    with pytest.raises(TypeError, match="list of keys"):
        Lane(text="words")
