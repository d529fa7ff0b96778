"""A live relay: each upstream frame is read and written before the next one arrives."""

import re
from dataclasses import dataclass

import turnwire as tw


@dataclass
class Relayed:
    turn: tw.Turn
    """What the upstream said."""
    writer: tw.Writer
    frames: list[bytes]
    """What the client gets."""

    @property
    def has_failed(self):
        return bool(self.turn.error or self.writer.error)


def split_frames(wire):
    return re.findall(rb".*?(?:\r?\n){2}|.+", wire, re.DOTALL)


def relay(source, upstream_frames, target, **parser_options):
    parser = tw.Parser(source, **parser_options)
    writer = tw.Writer(target, parser.turn)
    written = [writer.write(event) for frame in upstream_frames for event in parser.feed(frame)]
    written += map(writer.write, parser.feed_eof())
    return Relayed(parser.turn, writer, [frame for each in written for frame in split_frames(each)])


def input_of(call):
    """A call's parsed arguments, or their text if they are not JSON."""
    try:
        return call.input
    except ValueError:
        return call.arguments
