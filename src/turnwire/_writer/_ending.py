"""Checks of a turn's ending: that it is possible, and that no omission makes it misleading."""

from collections.abc import Iterable

from .._model._events import TurnEnded
from .._model._parts import Reasoning, Text, ToolCall
from .._model._values import NORMAL_ENDINGS, SERVER_ENDINGS, IncompleteReason, TurnStatus
from ..seam.writing import CannotExpress
from ._progress import Progress, Stage


def checked_ending(event: TurnEnded, parts: Iterable[Progress]) -> TurnEnded:
    """The ending as a parser would give it. Raises `ValueError` if none could."""
    if event.status not in SERVER_ENDINGS:
        raise ValueError(f"a turn cannot end as {event.status}; a failure is a TurnFailed")
    status = TurnStatus(event.status)
    for progress in parts:
        if not progress.is_ended:
            raise ValueError(f"TurnEnded came while part {progress.out.index} was open")
        if progress.out.kind is ToolCall and status in NORMAL_ENDINGS:
            if not progress.source.complete:
                raise ValueError(
                    f"a turn cannot end as {event.status} with a call that is not complete"
                )
            status = TurnStatus.REQUIRES_ACTION
    reason = event.incomplete_reason if status is TurnStatus.INCOMPLETE else None
    return TurnEnded(status, event.finish_reason, event.usage, reason and IncompleteReason(reason))


def refuse_if_misleading(status: TurnStatus, parts: Iterable[Progress], has_asked: bool) -> None:
    """Raise `CannotExpress` if the client would see a success that lacks its point.

    Examples are an answer that was only an image, or a request to run a call that was omitted.
    `has_asked` says whether the client was sent an action.
    """
    omitted = [each for each in parts if each.stage is Stage.OMITTED]
    written = [each for each in parts if each.stage is not Stage.OMITTED]
    if status is TurnStatus.REQUIRES_ACTION:
        # This is checked at the ending, since until then the server may still take a call back.
        if _has_call(omitted):
            raise CannotExpress("a tool call that the client must answer")
        if not has_asked and not _has_call(written):
            raise CannotExpress("a turn that requires an action which was not sent")
    elif status is TurnStatus.COMPLETED and any(map(_has_content, omitted)):
        answer = [each for each in written if each.out.kind is not Reasoning]
        if not any(map(_has_content, answer)):
            raise CannotExpress("any part of this answer")


def _has_call(parts: list[Progress]) -> bool:
    return any(each.out.kind is ToolCall for each in parts)


def _has_content(progress: Progress) -> bool:
    if progress.out.kind not in (Text, Reasoning):
        return True
    text = progress.text
    return bool(text) and not text.isspace()
