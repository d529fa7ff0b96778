"""The repeat lane, against the general path."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from turnwire import Dialect, Event, Parser, ParserOptions, sse, testing, to_dict

from .choices import Choices
from .lane_frames import COUNT, DELTAS, ENDINGS, TEXT, opening
from .streams import DIALECTS, options, valid_stream
from .vocabulary import VOCABULARY, Frame

# Changes to one frame's bytes that a lane might take for a repeat of its neighbours.
_STRING = rb'(?:[^"\\]|\\.)*'
_TEXT_MEMBER = rb'("(?:text|delta|content|thinking|reasoning_content|partial_json|arguments)": ?")'
_LOOKALIKES = [
    *[(_TEXT_MEMBER, rb"\1" + text) for text in (b"\xff", b"\xe2\x82", b"\t", b"\r", b"\n", b'"')],
    *[(_TEXT_MEMBER, rb"\1\\" + escape) for escape in (b"x", b"ud83d", b"uDE80", b"u12", b"u0041")],
    (_TEXT_MEMBER + _STRING, rb"\1"),
    (_TEXT_MEMBER + b"(" + _STRING + b'")', rb"\1\2,\1\2"),
    (_TEXT_MEMBER + b"(" + _STRING + b'")', rb'\1\2,\1w"'),
    (_TEXT_MEMBER + b"(" + _STRING + b'")', rb'"x":{\1\2},\1w"'),
    (
        rb'"(t|d|c)(ext|elta|ontent)"(: ?"' + _STRING + b'")',
        rb'"x":{"\1\2"\3},"\\u0074ext":"w","\\u0064elta":"w"',
    ),
    # The text is found by its value: one that looks like punctuation or a key, or is there twice.
    *[(_TEXT_MEMBER + _STRING, rb"\1" + text) for text in (b":", b",", b"p", rb'\\"p\\":1')],
    (_TEXT_MEMBER + _STRING + b'"', rb'"x":{\1\\u0077"},\1w"'),
    (_TEXT_MEMBER + _STRING + b'"', rb'"x":{\1w"},\1\\u0077"'),
    (rb"^data:", b"id:\ndata:"),
    (rb'(index": ?)\d', rb"\g<1>1"),
    (rb'(id": ?"[a-z]+.)\w', rb"\1z"),
    (rb'((?:sequence_number|created)": ?)', rb"\g<1>0"),
    (rb'(obfuscation": ?")', rb"\1\\"),
    (rb'("obfuscation": ?"\w*")', rb'"x":{\1}'),
    (rb'(replace": ?)false', rb"\1true"),
    (rb"^data:", b"id: 7\ndata:"),
    (rb"^id: ", b"id: \0"),
    (rb"^data:", b": note\ndata:"),
    (rb"^data: ", b"data:"),
    (rb"\}(\r?\n)", rb"} \1"),
    (rb"\n\Z", b"\nid: 7\n\n"),
    (rb"\n\Z", b"id: 7\n\n"),
    (rb"\n\Z", b"\n\n"),
    (rb"\r?\n", b"\r"),
]
_NUMBERS = [{}, {"sequence_number": COUNT}, {"n": {"sequence_number": COUNT}}]
_ID_LINES = ["{}\n", f"id: {COUNT}\n{{}}\n", f"{{}}id: {COUNT}\n\n"]


def lane(data: bytes) -> None:
    """With the repeat lane on and off, the events, the turn and the cursor are identical."""
    choose = Choices(data)
    dialect, settings = choose.pick(DIALECTS), options(choose)
    frames = stream(choose, dialect)
    wire = b"".join(frames)
    ways: list[tuple[Callable[[Parser, Any], list[Event]], list[Any]]] = [
        (Parser.feed, frames),
        (Parser.feed, choose.split(wire) if choose.one_in(2) else [wire]),
        (Parser.feed_message, sse.Decoder().feed(wire)),
    ]
    if choose.one_in(2):
        ways += [(_feed_or_reconnect, _with_drops(choose, pieces)) for _, pieces in ways[:2]]
    # Looking at the cursor or the turn makes the parser catch up, so it must not be done always.
    stride = choose.pick([1, 7, 1000])
    for feed, pieces in ways:
        fast, general = (
            _record(dialect, settings | {"lane": is_on}, feed, pieces, stride)
            for is_on in (True, False)
        )
        for one, other in zip(fast, general, strict=True):
            assert one == other, f"{other} became {one}"
    if choose.one_in(4):
        testing.check_guarantees(dialect, wire, seed=choose.below(64), **settings)


def _with_drops(choose: Choices, pieces: list[bytes]) -> list[bytes | bool]:
    """Bodies that stop early or lack a piece, each followed by whether the next one resumes."""
    steps: list[bytes | bool] = []
    for _ in range(1 + choose.below(2)):
        body = pieces[: choose.below(len(pieces) + 1)]
        if body and choose.one_in(2):
            del body[choose.below(len(body))]
        steps += [*body, choose.one_in(5)]
    return [*steps, *pieces]


def _feed_or_reconnect(parser: Parser, step: bytes | bool) -> list[Event]:
    if isinstance(step, bytes):
        return parser.feed(step)
    events = parser.feed_eof(keep_open=True)
    if not parser.done:
        parser.reconnect(resume=step)
    return events


def stream(choose: Choices, dialect: Dialect) -> list[bytes]:
    if choose.one_in(4):
        frames = testing.rechunk(valid_stream(choose, dialect, most=30)[0])
    else:
        frames = _interleaved(choose, type(dialect).__name__)
    for _ in range(choose.below(4) if choose.one_in(2) else 0):
        pattern, replacement = choose.pick(_LOOKALIKES)
        start = choose.below(len(frames))
        # A whole run of changed frames, so that the lane can learn from one of them.
        for at in range(start, min(start + choose.pick([1, 1, 3, 40]), len(frames))):
            frames[at] = re.sub(pattern, replacement, frames[at], flags=re.MULTILINE)
    return frames


def _interleaved(choose: Choices, name: str) -> list[bytes]:
    """Runs of a few kinds of delta by turns, and now and then any other frame or a retry."""
    separators = choose.pick([(",", ":"), (", ", ": ")])
    line_end = choose.pick(["\n"] * 4 + ["\r\n"])
    usual_number, usual_lines = choose.pick(_NUMBERS), choose.pick(_ID_LINES[:1] * 3 + _ID_LINES)

    def spell(frame: Frame) -> str:
        event, payload = frame
        if isinstance(payload, dict):
            number = choose.pick(_NUMBERS) if choose.one_in(6) else usual_number
            payload = json.dumps(payload | number, separators=separators)
        fields = f"event: {event}\n" * (event != "message") + f"data: {payload}\n"
        return (choose.pick(_ID_LINES) if choose.one_in(8) else usual_lines).format(fields)

    kinds = [spell(DELTAS[name](choose)) for _ in range(2 + choose.below(4))]
    texts = [*map(spell, opening(name, choose, "c"))]
    for _ in range(choose.below(40)):
        match choose.below(40):
            case 39:
                texts += map(spell, opening(name, choose, "retry"))
            case 38 | 37:
                texts.append(spell(choose.pick(VOCABULARY[name])))
            case 36:
                texts.append(choose.pick([": note\n\n", f"id: {COUNT}\n\n"]))
            case _:
                texts += [choose.pick(kinds)] * choose.pick([1, 1, 2, 3, 5])
    texts += [spell(ENDINGS[name])] * choose.below(2)

    frames = []
    for count, text in enumerate(texts, 1):
        said = choose.text(2) if choose.one_in(8) else f"w{count}"
        text = text.replace("\n", line_end).replace(f'"{COUNT}"', COUNT).replace(COUNT, str(count))
        frames.append(text.replace(f'"{TEXT}"', json.dumps(said)).encode())
    return frames


def _record(
    dialect: Dialect,
    settings: ParserOptions,
    feed: Callable[[Parser, Any], list[Event]],
    pieces: Iterable[Any],
    stride: int,
) -> list[str]:
    parser, record = Parser(dialect, **settings), []

    def note(events: list[Event], with_state: bool) -> None:
        record.append(repr([to_dict(event, raw=True) for event in events]))
        if with_state:
            record.append(repr((parser.cursor, parser.turn.text, parser.turn.raw)))

    for count, piece in enumerate(pieces, 1):
        note(feed(parser, piece), count % stride == 0)
    note(parser.feed_eof(), True)
    return [*record, repr(parser.turn.to_dict(raw=True))]
