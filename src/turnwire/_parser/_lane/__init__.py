"""The repeat lane: a shortcut for frames that repeat an earlier one with new text.

The *general path* is the usual way for a frame: it is decoded, parsed and given to the reader.

Nearly all frames of a long answer differ from an earlier one in one string, and in a few fields
that mean nothing. When a handler says that its frame only appended a string to a part, the lane
cuts that frame into a template: holes (the text, and those fields) and fixed pieces. A later frame
with the same fixed pieces appends its own text to that part, with no JSON parsing and no reader.

Whatever is in doubt does not fit: an empty string, a bad escape, half a surrogate pair. The general
path takes those, and any frame that does more than append drops all templates. So the lane changes
no result.
"""

from ._lane import RepeatLane

__all__ = ["RepeatLane"]
