"""Checking the events of each part, and passing their news to the schedule."""

from collections.abc import Iterable

from .._model._events import Delta, PartEnded, PartStarted, PartUpdated, Retracted
from .._model._parts import Part, ToolCall
from .._turn._draft import streamed_text
from .._util._text import encodable
from ..seam.writing import CannotExpress, WireWriter, quote
from ._omissions import fit, refit
from ._progress import Progress, Stage, pieces_of
from ._schedule import Schedule

# To retract a part, some wires send all the other parts again. Many retractions would so cost
# quadratic time, and this limit ends such a stream.
MAX_RESENT_BYTES = 256 * 2**20
# Going over a part takes time even if it gives no bytes, so each counts as this many.
_BYTES_PER_PART = 1000


class Parts:
    """The turn's parts, as the events have described them.

    `start`, `grow`, `update`, `end` and `retract` each take one event. If no parser could have
    given it, they raise `ValueError` before they change anything.
    """

    def __init__(self, wire: WireWriter, schedule: Schedule, frames: list[bytes]) -> None:
        self.room = wire.max_text_size
        """How much more text may come. A character counts as one byte until its part ends."""
        self._wire, self._schedule, self._frames = wire, schedule, frames
        self._standing: dict[int, Progress] = {}
        self._last_index = -1
        self._resent = 0

    @property
    def standing(self) -> Iterable[Progress]:
        """The parts that have started and were not retracted, the omitted ones included."""
        return self._standing.values()

    def start(self, event: PartStarted) -> None:
        index, part = event.index, event.part
        if index <= self._last_index:
            raise ValueError(f"part {index} started, but the next free index is above it")
        self._last_index = index
        self._note_origin(part)
        progress = self._standing[index] = Progress(index, part, fit(part, self._wire))
        self._hold(progress, streamed_text(part))
        if progress.stage is not Stage.OMITTED:
            self._schedule.add(progress)

    def grow(self, event: Delta) -> None:
        progress = self._find(event, event.index, must_be_open=True)
        if progress.delta_class is not type(event):
            kind = type(progress.source).__name__
            raise ValueError(f"{type(event).__name__} came for part {event.index}, a {kind}")
        self._hold(progress, event.text)
        if progress.stage is not Stage.OMITTED:
            self._schedule.advance(progress)

    def update(self, event: PartUpdated) -> None:
        progress = self._find_same_kind(event, must_be_open=False)
        progress.has_unsent_update = True
        self._revise(progress, event.part)

    def end(self, event: PartEnded) -> None:
        progress, part = self._find_same_kind(event, must_be_open=True), event.part
        text = self._add_missing_text(progress, streamed_text(part))
        if self._wire.fills_empty_arguments and _takes_json(part) and not text.strip():
            self._hold(progress, "{}")
        self._use_room(_json_size(text) - len(text))
        progress.is_ended = True
        self._revise(progress, part)

    def retract(self, event: Retracted) -> None:
        void = [self._find(event, index) for index in dict.fromkeys(event.indexes)]
        for progress in void:
            del self._standing[progress.out.index]
            text = progress.text
            self.room += _json_size(text) if progress.is_ended else len(text)
            self._schedule.drop(progress)
        if seen := [progress.out for progress in void if progress.is_seen]:
            if self._resent > MAX_RESENT_BYTES:
                raise CannotExpress(f"retractions that resend {MAX_RESENT_BYTES} bytes")
            self._frames.append(self._wire.retract(seen, event))
            self._resent += len(self._frames[-1]) + _BYTES_PER_PART * len(self._wire.turn.parts)
        self._schedule.release()

    def refresh_calls(self, calls: list[ToolCall]) -> None:
        """Take the `raw` of the turn's final `calls`.

        A server can sign a call after it has ended, and no event reports a change of `raw` alone.
        """
        mine = [each for each in self._standing.values() if each.out.kind is ToolCall]
        for progress, call in zip(mine, calls, strict=False):
            if call.raw != progress.source.raw and call == progress.source:
                progress.has_unsent_update = True
                self._revise(progress, call)

    def check_calls(self) -> None:
        """Let the wire refuse the calls that the client is about to be told to run."""
        for progress in self._standing.values():
            if progress.out.kind is ToolCall and progress.stage is not Stage.OMITTED:
                self._wire.check_call(progress.out, progress.text)

    def _revise(self, progress: Progress, part: Part) -> None:
        progress.source = part
        self._note_origin(part)
        if progress.stage is Stage.OMITTED:
            progress.out.part = part
        else:
            progress.out.part = refit(part, progress.out.part, self._wire)
            self._schedule.advance(progress)

    def _note_origin(self, part: Part) -> None:
        turn = self._wire.turn
        turn.source_origin = part.origin or turn.source_origin

    def _hold(self, progress: Progress, text: str) -> None:
        if text:
            self._use_room(len(text))
            progress.hold(text)

    def _use_room(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise CannotExpress(f"an answer of more than {self._wire.max_text_size} bytes")

    def _add_missing_text(self, progress: Progress, final: str) -> str:
        """Return all the part's text, given the `final` text of its `PartEnded`.

        In events that were made by hand, `final` may go beyond the deltas, or be empty.
        """
        so_far = progress.text
        if final.startswith(so_far):
            self._hold(progress, final[len(so_far) :])
            return final
        if final and encodable(final) != encodable(so_far):
            raise ValueError(f"part {progress.out.index} ended with other text than its deltas")
        return so_far

    def _find_same_kind(self, event: PartUpdated | PartEnded, *, must_be_open: bool) -> Progress:
        progress = self._find(event, event.index, must_be_open=must_be_open)
        if type(event.part) is not type(progress.source):
            raise ValueError(f"part {event.index} started as a {type(progress.source).__name__}")
        return progress

    def _find(self, event: object, index: int, *, must_be_open: bool = False) -> Progress:
        progress = self._standing.get(index)
        if progress is None or (must_be_open and progress.is_ended):
            state = "has ended" if progress else "has not started or was retracted"
            raise ValueError(f"{type(event).__name__} came for part {index}, which {state}")
        return progress


def _takes_json(part: Part) -> bool:
    return isinstance(part, ToolCall) and part.complete and not part.freeform


def _json_size(text: str) -> int:
    """The bytes that `text` takes between the quotes of a JSON string."""
    return sum([len(quote(piece)) - 2 for piece in pieces_of(text)])
