"""When each part goes on the wire: at once, unless the wire's grammar makes it wait."""

from collections import deque

from .._model._parts import Part, Reasoning, Refusal, Text, ToolCall
from .._turn._draft import STREAMED
from ..seam.writing import CannotExpress, OutgoingPart, WireWriter

_PROSE = (Text, Reasoning, Refusal)


class Progress:
    """How far one part has come in the events, and how far on the wire."""

    __slots__ = (
        "announced_as", "delta_class", "gather", "has_unsent_update", "held", "is_ended",
        "is_omitted", "is_opened", "is_seen", "may_get_an_id", "out",
    )  # fmt: skip

    def __init__(self, index: int, part: Part) -> None:
        self.out = OutgoingPart(index, part)
        self.gather = self.out._buffer.write
        self.delta_class = STREAMED[type(part)][1] if type(part) in STREAMED else None
        self.held: list[str] = []  # Deltas that have come, and have not been written.
        self.is_ended = False  # Its `PartEnded` has come. `out.is_closed` says if that was written.
        self.has_unsent_update = False
        self.is_omitted = False  # The wire has no place for it, or it was retracted.
        self.is_opened = False
        self.is_seen = False  # The client has something of it that a retraction would take back.
        self.announced_as: tuple[str | None, str] | None = None  # A call's id and name.
        # The APIs whose items have a `type` give each call an id, if need be after its name.
        self.may_get_an_id = "type" in part.raw


class Schedule:
    def __init__(self, wire: WireWriter, frames: list[bytes]) -> None:
        self.flowing: dict[int, Progress] = {}
        """The parts whose next delta can go straight to the wire."""
        self._wire, self._frames = wire, frames
        self._unopened: deque[Progress] = deque()
        self._open: dict[Progress, None] = {}
        self._latest_opened: dict[type[Part], Progress] = {}
        self._uninterrupted: Progress | None = None
        self._paused: dict[Progress, None] = {}  # Opened, with news that waits for the above.

    def add(self, progress: Progress) -> None:
        self._unopened.append(progress)
        self.release()

    def advance(self, progress: Progress) -> None:
        """Write what is new of a part, or hold it."""
        if progress.is_opened and self._uninterrupted in (None, progress):
            self._flush(progress)
        elif progress.is_opened:
            self._paused[progress] = None
        self.release()

    def drop(self, progress: Progress) -> None:
        """Forget a part that is void. Call `release` once the wire has been told."""
        progress.is_omitted = True
        self._paused.pop(progress, None)
        self._wire.turn.parts.pop(progress.out.index, None)
        if progress in self._open:
            self._mark_not_open(progress)
            if not progress.is_seen:  # The wire may have begun an item for it, which stays empty.
                progress.out._buffer.truncate(0)
                progress.out.is_closed = True
                self._frames.append(self._wire.close(progress.out))

    def finish(self) -> None:
        """Every part has ended, so close the calls that were cut, and all that waited for them."""
        while self._open:
            self._close(next(iter(self._open)))
            self.release()

    def write_held_prose(self) -> None:
        """The stream is about to fail. The client should still get all the text that arrived."""
        for progress in (*self._paused, *self._unopened):
            if progress.out.kind in _PROSE and not progress.is_omitted:
                if not progress.is_opened:
                    self._start(progress)
                self._flush(progress)

    def release(self) -> None:
        """Write all that no longer has to wait."""
        while self._uninterrupted is None:
            if self._paused:
                paused, self._paused = self._paused, {}
                for progress in paused:
                    self._flush(progress)
            if not self._unopened or self._must_wait(self._unopened[0]):
                return
            progress = self._unopened.popleft()
            if not progress.is_omitted:
                self._start(progress)
                self._flush(progress)

    def _must_wait(self, progress: Progress) -> bool:
        wire, out = self._wire, progress.out
        if progress.is_omitted:
            return False
        if out.kind in wire.one_at_a_time and self._latest_opened.get(out.kind) in self._open:
            return True
        if out.kind is not ToolCall or progress.is_ended or not wire.names_calls_first:
            return False
        # A name can come in pieces. It is whole once arguments, or another part, have followed.
        is_name_whole = progress.held or len(self._unopened) > 1
        awaits_id = progress.may_get_an_id and not out.part.id
        return awaits_id or not (out.part.name and is_name_whole)

    def _start(self, progress: Progress) -> None:
        wire, out = self._wire, progress.out
        progress.is_opened, progress.has_unsent_update = True, False
        self._open[progress] = None
        self._latest_opened[out.kind] = progress
        wire.turn.parts[out.index] = out
        if out.kind in wire.uninterrupted:
            self._uninterrupted = progress
            self.flowing.clear()
        frames = wire.open(out)
        if frames and out.kind is ToolCall:
            progress.announced_as = out.part.id, out.part.name
        self._send(progress, frames, shows_it=out.kind not in _PROSE)

    def _flush(self, progress: Progress) -> None:
        wire, out = self._wire, progress.out
        if progress.announced_as and progress.announced_as != (out.part.id, out.part.name):
            raise CannotExpress("a new name or id for a call that was already sent")
        for text in progress.held:
            self._send(progress, wire.delta(out, text))
        if progress.held and progress.is_seen and not progress.is_ended:
            self.flowing[out.index] = progress
        progress.held.clear()
        if progress.has_unsent_update:
            progress.has_unsent_update = False
            self._send(progress, wire.update(out))
        # Closing a call tells a client to run it, so one that was cut stays open.
        is_cut_call = out.kind is ToolCall and not out.part.complete
        if progress.is_ended and not out.is_closed and not is_cut_call:
            self._close(progress)

    def _close(self, progress: Progress) -> None:
        out = progress.out
        self._mark_not_open(progress)
        out.is_closed = True
        shows_it = out.kind not in _PROSE or bool(out.text)
        self._send(progress, self._wire.close(out), shows_it=shows_it)

    def _mark_not_open(self, progress: Progress) -> None:
        del self._open[progress]
        self.flowing.pop(progress.out.index, None)
        if progress is self._uninterrupted:
            self._uninterrupted = None

    def _send(self, progress: Progress, frames: bytes, *, shows_it: bool = True) -> None:
        if frames:
            self._frames.append(frames)
            progress.is_seen |= shows_it
