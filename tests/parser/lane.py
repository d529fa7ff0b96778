"""Watching the lane from outside: by what reaches the reader, and by reading without it."""

import turnwire as tw
from tests.helpers import frame
from turnwire import sse, testing

START = frame("message.start", {})


def raw_delta(text, more=b""):
    return b'event: message.delta\ndata: {"text":"%b"%b}\n\n' % (text, more)


def counting(dialect):
    """The dialect, and a list of the data of each message that takes the general path."""
    calls = []

    class Counting(type(dialect)):
        def reader(self, builder):
            reader = super().reader(builder)

            class Counter(type(reader)):
                __slots__ = ()

                def read(self, event, data):
                    calls.append(data)
                    return super().read(event, data)

            reader.__class__ = Counter
            return reader

    return Counting(), calls


def reader_calls(dialect, chunks, **options):
    """How many messages take the general path, and the turn."""
    dialect, calls = counting(dialect)
    _, turn = testing.read(dialect, chunks, **options)
    return len(calls), turn


def agreed(dialect, *frames, **options):
    """A parser that has read these frames, with the same results however they are fed."""
    wire = b"".join(frames)

    def read(feed, pieces, lane):
        parser = tw.Parser(dialect, lane=lane, **options)
        events = [event for piece in pieces for event in feed(parser, piece)]
        plain = [tw.to_dict(event, raw=True) for event in events]
        return parser, repr((plain, parser.cursor, parser.turn.to_dict(raw=True)))

    messages = sse.Decoder().feed(wire)
    assert (
        read(tw.Parser.feed_message, messages, True)[1]
        == read(tw.Parser.feed_message, messages, False)[1]
    )
    _, expected = read(tw.Parser.feed, [wire], False)
    for pieces in ([wire], testing.rechunk(wire, 50), frames):
        parser, found = read(tw.Parser.feed, pieces, True)
        assert found == expected
    return parser
