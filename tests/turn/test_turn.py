import turnwire as tw
from tests.helpers import frame
from turnwire.dialects import NiuCore

START = frame("message.start", {"message_id": 1})
DELTA = frame("message.delta", {"text": "ab"})
END = frame("message.completed", {"content": "ab"})


def test_a_snapshot_is_detached():
    parser = tw.Parser(NiuCore())
    parser.feed(START + frame("message.step", {"steps": [{"key": "k"}]}) + DELTA)
    snapshot = parser.turn.snapshot()
    parser.feed(DELTA + END)
    snapshot.steps[0].raw.clear()
    assert (snapshot.status, snapshot.parts, snapshot.raw["content"]) == (
        "streaming",
        [tw.Text("ab")],
        "ab",
    )
    assert parser.turn.steps[0].raw == {"key": "k"}
    assert repr(snapshot) == "<Turn streaming id='1' text='ab'>"


def test_to_dict_is_plain_and_has_raw_only_if_asked():
    turn = tw.parse(
        START + frame("message.completed", '{"content": "ab", "metadata": [NaN]}'), NiuCore()
    )
    plain = turn.to_dict()
    assert plain["parts"] == [
        {"type": "Text", "complete": True, "text": "ab", "citations": [], "phase": None}
        | {"origin": "niucore"}
    ]
    assert (type(plain["status"]), plain["metadata"], "raw" in plain) == (str, [None], False)
    assert turn.to_dict(raw=True)["raw"]["content"] == "ab"
    assert tw.to_dict(tw.OpaquePart("chart")) == {
        "type": "OpaquePart",
        "origin": None,
        "complete": False,
        "wire_type": "chart",
    }
