"""A body that is JSON instead of an event stream: a non-streamed answer, or an error."""

from contextlib import suppress

from .._model._errors import MalformedStream, TruncatedStream, too_many_values
from .._util import _json
from .._util._text import excerpt
from ..seam import Fields, Reader


def read_document(text: str, reader: Reader) -> None:
    """Give the reader each object of the body, up to any cut or damage."""
    as_sent = reader.builder.originals
    try:
        document = _json.load(text, allow_nan=True, as_sent=as_sent)
    except _json.TooManyValues as problem:
        raise too_many_values(problem) from None
    except ValueError as problem:
        if is_json_lines(text):
            what = "the body is JSON lines, not an event stream"
            raise MalformedStream(f"{what}: {excerpt(text, 200)}") from None
        with suppress(ValueError):
            for source in _json.leading_members(text):
                _read_objects([_json.load(source, allow_nan=True, as_sent=as_sent)], reader)
        depth, in_string = _json.nesting(text)
        if depth > 0 or in_string:
            raise TruncatedStream("the body stopped inside its JSON") from None
        raise MalformedStream(f"the body is invalid JSON: {_json.explain(problem)}") from None
    _read_objects(document if type(document) is list else [document], reader)


def is_json_lines(text: str) -> bool:
    """Whether the first line is a whole JSON object, and the next line begins another."""
    first_line, _, rest = text.partition("\n")
    return rest.lstrip().startswith("{") and type(_json.load_or(first_line, None)) is dict


def _read_objects(values: list[object], reader: Reader) -> None:
    for value in values:
        if reader.builder.done:
            return
        if type(value) is dict:
            reader.on_document(Fields(value, "the answer", reader.builder.deviate))
        elif reader.builder.started:
            raise MalformedStream("the body's array holds a value that is not an object")
