"""Naming the cause when a body holds no event of the dialect."""

import re

from .._model._errors import MalformedStream, ServerError, TruncatedStream, TurnError
from .._model._events import Unknown
from .._model._values import JSONObject
from .._util import _json
from .._util._text import excerpt
from ..seam import Fields, Reader
from ..seam._server_error import CREDENTIAL_STATUSES
from ..sse import Decoder, Message, split_http_head
from ._document import is_json_lines

MAX_BODY_SIZE = 64 * 1024
"""How much of such a body is kept. Error documents are far smaller."""

_SIGNATURES = {
    b"\x1f\x8b": "gzip data: decompress it first",
    b"\x28\xb5\x2f\xfd": "zstd data: decompress it first",
    b"\x78\x01": "zlib data: decompress it first",
    b"\x78\x9c": "zlib data: decompress it first",
    b"\x78\xda": "zlib data: decompress it first",
    b"\xff\xfe": "UTF-16 text, but an event stream is UTF-8",
    b"\xfe\xff": "UTF-16 text, but an event stream is UTF-8",
}
_FIELDS = ("data:", "event:", "id:", "retry:", ":")
_begins_json = re.compile(rb"(?:\xef\xbb\xbf)?\s*+[{\[]").match
_holds_payload = re.compile(r"^[^\w\n]*data *:|data: *[{\[]|^[ \t]*[{\[]", re.MULTILINE).search


def is_document(start: bytearray) -> bool:
    """Whether a body that starts with these bytes is JSON, and no event stream."""
    if start.startswith((b"data:", b"event:")):
        return False
    return bool(_begins_json(split_http_head(bytes(start))[1]))


def text_of(body: bytes) -> str:
    """The body without any BOM, saved headers or spaces around it."""
    return split_http_head(body)[1].decode("utf-8-sig", "replace").strip()


def http_error(body: bytes, status: int, reader: Reader) -> ServerError:
    """The error of a response whose status is not 2xx."""
    text = text_of(body)
    messages = [
        item.data for item in Decoder().feed(f"{text}\n\n".encode()) if type(item) is Message
    ]
    errors = (json_error(each, reader) for each in messages or [text])
    error = next(filter(None, errors), None) or ServerError(
        f"HTTP {status}: {excerpt(text, 200) or 'the body is empty'}", raw=text, is_private=True
    )
    error.is_private |= status in CREDENTIAL_STATUSES
    error.http_status = status
    reader.on_http_error(error)
    return error


def skipped_error(lines: str, reader: Reader) -> ServerError | None:
    """The error that a server wrote outside any `data` field, if these lines hold one."""
    if field := re.search(r"^error:(.*)", lines, re.MULTILINE):
        return reader.error_in(field[1])
    bare = re.search(r"^ *[{\[]", lines, re.MULTILINE)
    return json_error(lines[bare.start() :], reader) if bare else None


def check_skipped(lines: str, reader: Reader, *, has_started: bool) -> None:
    """Look at the lines of one frame that SSE ignores, so that none is lost unseen."""
    builder = reader.builder
    if error := skipped_error(lines, reader):
        builder.fail(error)
    elif lines.startswith("HTTP/") and not has_started:
        return
    elif payload := _holds_payload(lines):
        line = lines[lines.rfind("\n", 0, payload.start()) + 1 :]
        raise MalformedStream(f"a payload came outside any data field: {excerpt(line, 200)}")
    elif has_started and not lines.isspace():
        builder.deviate(f"a line is no SSE field: {excerpt(lines, 80)}")


def diagnose(body: bytes, reader: Reader, *, may_be_cut: bool) -> TurnError:
    """The error of a 2xx body that ended before the turn started.

    If it `may_be_cut`, whatever could precede a stream's start counts as that.
    """
    for signature, what in _SIGNATURES.items():
        if body.startswith(signature):
            return MalformedStream(f"the body is {what}")
    text = text_of(body)
    if error := json_error(text, reader):
        return error
    if may_be_cut and not text.startswith(("<", "{", "[")):
        return TruncatedStream("the stream stopped before the turn started")
    if unknown := reader.builder.first_unknown:
        return wrong_dialect(unknown)
    if not text:
        return TruncatedStream("the body is empty")
    *lines, last = re.split(r"[\r\n]+", text)
    is_cut_field = any(field.startswith(last) for field in _FIELDS)
    if all(line.startswith(_FIELDS) for line in (lines if is_cut_field else [*lines, last])):
        return TruncatedStream("the stream stopped before the turn started")
    if text[0] in "{[":
        return MalformedStream(
            f"the body is JSON, but no answer of this dialect: {excerpt(text, 200)}"
        )
    what = "HTML or XML" if text[0] == "<" else "other data"
    return MalformedStream(f"the body is not an event stream but {what}: {excerpt(text, 200)}")


def wrong_dialect(first_unknown_event: Unknown) -> MalformedStream:
    """The error of a stream whose events all belong to some other protocol."""
    seen = excerpt(first_unknown_event.name, 80)
    if isinstance(first_unknown_event.data, dict):
        label = first_unknown_event.data.get("type") or first_unknown_event.data.get("object")
        if isinstance(label, str) and label != first_unknown_event.name:
            seen += f" ({excerpt(label, 80)})"
        elif seen == "message" and first_unknown_event.data:
            seen += f" ({excerpt(', '.join(first_unknown_event.data), 80)})"
    return MalformedStream(f"the stream has no event of this dialect; it begins with {seen}")


def json_error(text: str, reader: Reader) -> ServerError | None:
    """The error in the JSON value that `text` begins with. A closing marker may follow it."""
    try:
        document = _json.load(next(_json.values_in_a_row(text), (None, ""))[1])
    except ValueError:
        return None
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return None
    is_named = reader.is_error("message", document) or any(map(document.get, ("error", "errors")))
    if is_named or (_has_words_of_an_error(document, reader) and not is_json_lines(text)):
        return reader.server_error(Fields(document, "error"))
    return None


def _has_words_of_an_error(document: JSONObject, reader: Reader) -> bool:
    """Proxies and web frameworks give just a `message`, a `detail` or a `code`."""
    if isinstance(document.get("message"), dict):  # That is an answer, in some other API's form.
        return False
    is_event = "type" in document and reader.handles(reader.name_of("message", document))
    return not is_event and any(map(document.get, ("message", "detail", "code")))
