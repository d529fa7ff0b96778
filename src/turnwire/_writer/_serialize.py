"""A turn as the body of a response that does not stream."""

import sys

from .._model._errors import ServerError, TurnError
from .._model._events import TurnEnded, TurnFailed, TurnStarted
from .._model._values import NORMAL_ENDINGS, JSONObject, Limits
from .._parser._parser import Parser
from .._turn._turn import Turn
from ..seam import Dialect
from ..seam.writing import CannotExpress, OutgoingTurn, frame, status_for
from ._privacy import as_relayed, is_about_credentials
from ._writer import Writer, refusal_of

_BAD_GATEWAY = 502
# What is read here is the writer's own output, which has limits of its own.
_NO_LIMITS = Limits(sys.maxsize, sys.maxsize, sys.maxsize)


def serialize(turn: Turn, dialect: Dialect) -> tuple[int, bytes]:
    """The HTTP status and the JSON body with which `dialect`'s API would give `turn` unstreamed.

    With it, a gateway can answer a request that has `stream=False`:

        parser = Parser(upstream_dialect, http_status=upstream.status_code)
        parser.feed(upstream.content)
        parser.feed_eof()
        status, body = serialize(parser.turn, client_dialect)
        respond(status, {"content-type": "application/json"}, body)

    The rules of `Writer` hold: what the dialect has no place for is omitted, and what would mislead
    is refused, with the status 400.

    A turn that failed gives the dialect's error body. Its status is the upstream's, so that a
    client's own retries work. A stream that broke gets 502, and so does a 401, 403 or 407, which is
    about the gateway's credentials and not the client's. An error that came in mid-stream has no
    status: it gets 429 if it is a rate limit, one like 400 if a retry cannot help, or else 502.

    Args:
        turn: A turn that has ended, well or badly. It can be a stored one.
        dialect: The API that the client speaks, as an instance of a class in `turnwire.dialects`.

    Raises:
        ValueError: If `turn` has not ended.
        TypeError: If `turn` is not a `Turn`, or if `dialect` has only a streamed form.
    """
    if not isinstance(turn, Turn):
        raise TypeError(f"serialize() takes a Turn, not {type(turn).__name__}")
    writer = Writer(dialect, turn)
    parser = _parser_for(dialect)
    events = turn.to_events()
    if not events or not isinstance(events[-1], TurnEnded | TurnFailed):
        raise ValueError(f"serialize() needs a turn that has ended, and this one is {turn.status}")
    if turn.error is not None:
        return _error_response(turn.error, turn, dialect)
    # A reader's `raw` is the answer that the API would have given unstreamed. Reading the stream
    # back gives that, with each rule of the writer applied.
    for event in events:
        parser.feed(writer.write(event))
    parser.feed_eof()
    answer = parser.turn
    if error := writer.error or answer.error:
        return _error_response(error, turn, dialect)
    if answer.raw is None:
        raise TypeError(f"{type(dialect).__name__} has no unstreamed answer: it gives no raw")
    body = _json_of(answer.raw)
    if answer.status not in NORMAL_ENDINGS and _reads_as_success(body, dialect):
        cause = CannotExpress(f"a turn that ended as {turn.status} without a stream")
        return _error_response(refusal_of(cause, dialect), turn, dialect)
    return 200, body


def _parser_for(dialect: Dialect) -> Parser:
    try:
        return Parser(dialect, limits=_NO_LIMITS)
    except TypeError as error:
        name = type(dialect).__name__
        raise TypeError(f"{name} has no unstreamed answer: write it with a Writer") from error


def _reads_as_success(body: bytes, dialect: Dialect) -> bool:
    """Some APIs tell an ending only by the name of its event, which a body does not have."""
    parser = _parser_for(dialect)
    parser.feed(body)
    parser.feed_eof()
    return parser.turn.status in NORMAL_ENDINGS


def _error_response(error: TurnError, turn: Turn, dialect: Dialect) -> tuple[int, bytes]:
    relayed = as_relayed(error)
    outgoing = OutgoingTurn(turn, dialect.origin)
    outgoing.start(TurnStarted())
    outgoing.failed_before_start = bool(relayed.http_status) and not turn.parts
    return _status_of(error, relayed), _json_of(dialect.writer(outgoing).error_body(relayed))


def _status_of(error: TurnError, relayed: ServerError) -> int:
    if not isinstance(error, ServerError) or is_about_credentials(error):
        return _BAD_GATEWAY
    if error.http_status:
        return error.http_status if 400 <= error.http_status < 600 else _BAD_GATEWAY
    status = status_for(relayed)
    return status if status < 500 else _BAD_GATEWAY


def _json_of(payload: JSONObject) -> bytes:
    return frame(None, payload).removeprefix(b"data: ").removesuffix(b"\n\n")
