"""The start of a body, kept until it has proved to be a stream of the dialect."""

from .._model._errors import MalformedStream, TruncatedStream, TurnError, event_too_large
from .._model._values import TurnStatus
from ._diagnosis import MAX_BODY_SIZE, before_document, diagnose, http_error, json_error
from ._receiver import Receiver


class BodyStart:
    """It may turn out to be an HTTP error's body, a JSON document, or something to diagnose."""

    __slots__ = ("_bytes", "_receiver", "error_status", "is_document")

    def __init__(self, receiver: Receiver, error_status: int | None = None) -> None:
        self._receiver = receiver
        self._bytes = bytearray()
        self.error_status = error_status
        self.is_document = False

    @property
    def is_full(self) -> bool:
        """Whether enough of an error's body has been read."""
        return self.error_status is not None and len(self._bytes) == MAX_BODY_SIZE

    def keep(self, data: bytes) -> bool:
        """Add these bytes, and say whether the body may still be an event stream."""
        kept = 0 if self.is_document else MAX_BODY_SIZE - len(self._bytes)
        self._bytes += data[:kept]
        if self.error_status is not None:
            return False
        if self.is_document or before_document(self._bytes):
            self.is_document = True
            limit = self._receiver.builder.limits.max_event_size
            self._bytes += memoryview(data)[kept : kept + limit + 1]
            if len(self._bytes) > limit:
                raise event_too_large(limit)
        return not self.is_document

    def read_document(self) -> None:
        receiver, start = self._receiver, before_document(self._bytes)
        text = str(memoryview(self._bytes)[start.end() if start else 0 :], "utf-8", "replace")
        try:
            receiver.read_document(text)
        except TruncatedStream as truncation:
            receiver.truncation = truncation.message
        except MalformedStream:
            # An error can have a closing marker after it.
            if receiver.builder.started or not (error := json_error(text, receiver.reader)):
                raise
            receiver.builder.fail(error)

    def explain_end(self, *, may_be_cut: bool) -> TurnError:
        """Why the body ended before the turn started."""
        receiver = self._receiver
        if receiver.truncation and self.is_document:
            return TruncatedStream(receiver.truncation)
        error = diagnose(bytes(self._bytes), receiver.reader, may_be_cut=may_be_cut)
        if isinstance(error, TruncatedStream) and receiver.turn.status is not TurnStatus.PENDING:
            return TruncatedStream("the stream stopped, and the next brought no event")
        return error

    def as_http_error(self, status: int) -> TurnError:
        return http_error(bytes(self._bytes), status, self._receiver.reader)
