"""When each part goes on the wire: at once, unless the wire's grammar makes it wait."""

from collections import deque

from .._model._parts import Part, Reasoning, Refusal, Text, ToolCall
from ..seam.writing import CannotExpress, OutgoingPart, WireWriter
from ._progress import Progress, Stage

_PROSE = (Text, Reasoning, Refusal)


class Schedule:
    """Calls the wire's `open`, `delta`, `update` and `close`, and adds their bytes to `frames`.

    Events can interleave parts freely, but few APIs can. The source may alternate the arguments of
    two calls, for example, while the target must finish one before it starts the next. So a part
    that may not be written yet holds its text, and is written once the part before it is closed.
    """

    def __init__(self, wire: WireWriter, frames: list[bytes]) -> None:
        self.flowing: dict[int, Progress] = {}
        """The parts whose next delta can go straight to the wire."""
        self._wire, self._frames = wire, frames
        self._unopened: deque[Progress] = deque()
        self._open: dict[Progress, None] = {}
        self._latest_opened: dict[type[Part], Progress] = {}
        # The open part that no other may interrupt, and the parts whose news waits for it.
        self._uninterrupted: Progress | None = None
        self._paused: dict[Progress, None] = {}
        # Texts that ended incomplete. Closing one repeats it, which is wasted if a failure follows.
        self._cut_prose: dict[Progress, None] = {}

    def add(self, progress: Progress) -> None:
        """A part has started."""
        self._unopened.append(progress)
        self.release()

    def advance(self, progress: Progress) -> None:
        """Write what is new of a part, or hold it."""
        if progress.is_ended:
            self.flowing.pop(progress.out.index, None)
        if progress.stage in (Stage.OPEN, Stage.CLOSED):
            if self._uninterrupted in (None, progress):
                self._flush(progress)
            else:
                self._paused[progress] = None
        self.release()

    def drop(self, progress: Progress) -> None:
        """Forget a part that is void. Call `release` once the wire has been told."""
        was_open, out = progress.stage is Stage.OPEN, progress.out
        progress.stage = Stage.OMITTED
        self._paused.pop(progress, None)
        self._wire.turn.parts.pop(out.index, None)
        if was_open:
            self._mark_not_open(progress)
            if not progress.is_seen:  # The wire may have begun an item for it, which stays empty.
                out.is_closed = True
                self._frames.append(self._wire.close(out))

    def finish(self) -> None:
        """The turn has ended, so close the parts that waited for that, and all behind them."""
        while self._open:
            self._close(next(iter(self._open)))
            self.release()

    def write_held_prose(self) -> None:
        """The stream is about to fail. The client should still get all the text that arrived."""
        for progress in (*self._paused, *self._unopened):
            if progress.out.kind in _PROSE and progress.stage is not Stage.OMITTED:
                if progress.stage is Stage.WAITING:
                    self._start(progress)
                self._flush(progress)

    def release(self) -> None:
        """Write all that no longer has to wait."""
        while self._uninterrupted is None:
            if self._paused:
                paused, self._paused = self._paused, {}
                for progress in paused:
                    self._flush(progress)
            if not self._unopened:
                return
            while self._cut_prose:  # Another part follows it, so the turn goes on.
                self._close(next(iter(self._cut_prose)))
            if self._must_wait(self._unopened[0]):
                return
            progress = self._unopened.popleft()
            if progress.stage is Stage.WAITING:
                self._start(progress)
                self._flush(progress)

    def _must_wait(self, progress: Progress) -> bool:
        wire, out = self._wire, progress.out
        if progress.stage is Stage.OMITTED:
            return False
        if out.kind in wire.one_at_a_time and self._latest_opened.get(out.kind) in self._open:
            return True
        if out.kind is not ToolCall or progress.is_ended or not wire.names_calls_first:
            return False
        # A name can come in pieces. It is whole once arguments, or another part, have followed.
        is_name_whole = progress.has_held_text or len(self._unopened) > 1
        return progress.awaits_id() or not (out.part.name and is_name_whole)

    def _start(self, progress: Progress) -> None:
        wire, out = self._wire, progress.out
        progress.stage, progress.has_unsent_update = Stage.OPEN, False
        self._open[progress] = None
        self._latest_opened[out.kind] = progress
        wire.turn.parts[out.index] = out
        if out.kind in wire.uninterrupted:
            self._uninterrupted = progress
            self.flowing.clear()
        if frames := wire.open(out):
            progress.note_announced()
            self._send(progress, frames, shows_it=out.kind not in _PROSE)

    def _flush(self, progress: Progress) -> None:
        """Write what an opened part has held: its text, a change of its fields, and its end."""
        wire, out = self._wire, progress.out
        if progress.is_renamed() and not wire.never_refuses:
            raise CannotExpress("a new name or id for a call that was already sent")
        for text in progress.take_held_text():
            out.append(text)
            self._send(progress, wire.delta(out, text))
            if progress.is_seen and not progress.is_ended:
                self.flowing[out.index] = progress
        if progress.has_unsent_update:
            progress.has_unsent_update = False
            self._send(progress, wire.update(out))
        if progress.is_ended and progress.stage is Stage.OPEN:
            if out.kind in _PROSE and wire.repeats_text and not out.part.complete:
                self._cut_prose[progress] = None
            elif not self._closes_at_the_ending(out):
                self._close(progress)

    def _closes_at_the_ending(self, out: OutgoingPart) -> bool:
        """Closing a call tells a client that it is whole, so one that was cut stays open."""
        return out.kind is ToolCall and (self._wire.closes_calls_last or not out.part.complete)

    def _close(self, progress: Progress) -> None:
        out = progress.out
        self._mark_not_open(progress)
        progress.stage, out.is_closed = Stage.CLOSED, True
        shows_it = out.kind not in _PROSE or out.length > 0
        self._send(progress, self._wire.close(out), shows_it=shows_it)

    def _mark_not_open(self, progress: Progress) -> None:
        del self._open[progress]
        self._cut_prose.pop(progress, None)
        self.flowing.pop(progress.out.index, None)
        if progress is self._uninterrupted:
            self._uninterrupted = None

    def _send(self, progress: Progress, frames: bytes, *, shows_it: bool = True) -> None:
        """`shows_it` is false for frames that a retraction can ignore: those of an empty text."""
        if frames:
            self._frames.append(frames)
            progress.is_seen |= shows_it
