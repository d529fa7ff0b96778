"""Showing a tool call's arguments while they stream."""

import json
import re
from enum import Enum, auto
from typing import Any

from ._json import MAX_DEPTH
from ._text import encodable

_token_start = re.compile(r"[^ \t\n\r]").search
_scalar_end = re.compile(r"[^0-9A-Za-z.+-]").search
# Whole characters and escapes. A high surrogate is whole once the next character shows whether
# its partner follows. The bound keeps the pattern's own memory small.
_whole_characters = re.compile(
    r"""(?: [^"\\\x00-\x1f]+
          | \\["\\/bfnrt]
          | \\u[dD][89abAB][0-9a-fA-F]{2}
            (?: \\u[dD][c-fC-F][0-9a-fA-F]{2} | (?= [^\\] | \\[^u] | \\u[^dD] | \\u[dD][^c-fC-F] ) )
          | \\u(?![dD][89abAB])[0-9a-fA-F]{4}
        ){1,1000}""",
    re.VERBOSE,
).match
_unfinished_escape = re.compile(
    r"(?:\\u[dD][89abAB][0-9a-fA-F]{2})?(?:\\(?:u[0-9a-fA-F]{0,3})?)?"
).fullmatch
_WORDS = {"true": True, "false": False, "null": None}


class _Expect(Enum):
    VALUE = auto()
    VALUE_OR_CLOSE = auto()
    KEY = auto()
    KEY_OR_CLOSE = auto()
    COLON = auto()
    COMMA_OR_CLOSE = auto()
    REST_OF_KEY = auto()
    REST_OF_STRING = auto()
    REST_OF_SCALAR = auto()
    NOTHING = auto()


class ArgumentsPreview:
    """The value of JSON text so far, for display only. To run a call, use `ToolCall.input`.

    Feed it the text of one call's `ArgumentsDelta` events. Strings appear as they grow; a number
    or literal appears once it can grow no more. At the first fault in the JSON, or past 256 levels
    of nesting, the value stops changing and `failed` becomes true. `NaN` is accepted.

        preview = ArgumentsPreview()
        preview.feed('{"city": "Os')
        assert preview.value == {"city": "Os"}
    """

    def __init__(self) -> None:
        self.failed = False
        self._root: list[Any] = []  # Holds the value, so that every value has a container.
        self._containers: list[Any] = [self._root]
        self._key = ""
        self._expect = _Expect.VALUE
        self._pieces: list[str] = []  # Of the key, string or scalar being read.
        self._escape = ""  # An escape that the last piece cut.

    @property
    def value(self) -> Any:
        """The value so far, or `None` before there is one.

        Later calls to `feed` extend the same lists and dicts: copy it if you need it to stay.
        """
        if self._expect is _Expect.REST_OF_STRING:
            self._extend_string()
        return self._root[0] if self._root else None

    def feed(self, text: str) -> None:
        """Read the next piece. No text makes it raise."""
        text, self._escape = self._escape + text, ""
        position = 0
        while position < len(text) and not self.failed:
            if self._expect in (_Expect.REST_OF_STRING, _Expect.REST_OF_KEY):
                position = self._read_string(text, position)
            elif self._expect is _Expect.REST_OF_SCALAR:
                position = self._read_scalar(text, position)
            elif token := _token_start(text, position):
                position = token.end()
                self._read_token(token[0])
            else:
                break

    def finish(self) -> Any:
        """Say that the text has ended, and return `value`. Only a bare number needs this."""
        if len(self._containers) == 1:
            self.feed(" " if self._expect is _Expect.REST_OF_SCALAR else "")
        return self.value

    def _read_token(self, char: str) -> None:
        expect, container = self._expect, self._containers[-1]
        in_object = isinstance(container, dict)
        may_close = (_Expect.VALUE_OR_CLOSE, _Expect.KEY_OR_CLOSE, _Expect.COMMA_OR_CLOSE)
        if expect in may_close and char == ("}" if in_object else "]"):
            self._containers.pop()
            self._end_value()
        elif expect in (_Expect.VALUE, _Expect.VALUE_OR_CLOSE):
            self._start_value(char)
        elif expect in (_Expect.KEY, _Expect.KEY_OR_CLOSE) and char == '"':
            self._expect = _Expect.REST_OF_KEY
        elif expect is _Expect.COLON and char == ":":
            self._expect = _Expect.VALUE
        elif expect is _Expect.COMMA_OR_CLOSE and char == ",":
            self._expect = _Expect.KEY if in_object else _Expect.VALUE
        else:
            self.failed = True

    def _start_value(self, char: str) -> None:
        if char == '"':
            self._add("")
            self._expect = _Expect.REST_OF_STRING
        elif char in "{[" and len(self._containers) <= MAX_DEPTH:
            container: Any = {} if char == "{" else []
            self._add(container)
            self._containers.append(container)
            self._expect = _Expect.KEY_OR_CLOSE if char == "{" else _Expect.VALUE_OR_CLOSE
        elif char in "-0123456789tfnNI":
            self._pieces.append(char)
            self._expect = _Expect.REST_OF_SCALAR
        else:
            self.failed = True

    def _read_string(self, text: str, position: int) -> int:
        if characters := _whole_characters(text, position):
            piece = characters[0]
            self._pieces.append(encodable(json.loads(f'"{piece}"') if "\\" in piece else piece))
            return characters.end()
        if text[position] != '"':
            self._escape = text[position:]
            self.failed = not _unfinished_escape(self._escape)
            return len(text)
        if self._expect is _Expect.REST_OF_KEY:
            self._key = self._take_pieces()
            self._expect = _Expect.COLON
        else:
            self._extend_string()
            self._end_value()
        return position + 1

    def _read_scalar(self, text: str, position: int) -> int:
        end = _scalar_end(text, position)
        stop = end.start() if end else len(text)
        self._pieces.append(text[position:stop])
        if end or (len(self._pieces) <= len("false") and "".join(self._pieces) in _WORDS):
            try:
                self._add(json.loads(self._take_pieces()))
            except ValueError:
                self.failed = True
            self._end_value()
        return stop

    def _extend_string(self) -> None:
        container = self._containers[-1]
        place = self._key if isinstance(container, dict) else -1
        # With the container's reference out of the way, CPython extends the string in place.
        string, container[place] = container[place], None
        string += self._take_pieces()
        container[place] = string

    def _add(self, value: Any) -> None:
        container = self._containers[-1]
        if isinstance(container, dict):
            container[self._key] = value
        else:
            container.append(value)

    def _end_value(self) -> None:
        self._expect = _Expect.COMMA_OR_CLOSE if len(self._containers) > 1 else _Expect.NOTHING

    def _take_pieces(self) -> str:
        text = "".join(self._pieces)
        self._pieces.clear()
        return text
