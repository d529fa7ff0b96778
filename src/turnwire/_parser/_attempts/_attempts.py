"""Which attempt the next message belongs to, and whether a failure ends the turn."""

from collections.abc import Callable

from ..._model._errors import Aborted, Restarted, TruncatedStream, TurnError
from ..._model._events import Event
from ..._model._values import Cursor, Limits
from ..._turn._builder import Stage
from ..._turn._draft import Draft
from ..._turn._turn import Turn, rebind
from ...seam import Dialect, Repeat
from .._reading import Reading
from ._resumption import ImpossibleResumption, MessageKind, Resumption
from ._shown import ShownTurn


class Attempts:
    """The turn's side of a parser. It is the `Receiver` of each connection, and outlives them."""

    __slots__ = (
        "_dialect", "_earlier", "_limits", "_ready", "_resumption", "_retry", "_state", "_strict",
        "_whole", "done", "failure", "reading", "shown", "turn",
    )  # fmt: skip

    def __init__(
        self,
        dialect: Dialect,
        limits: Limits,
        strict: bool,
        retry: Callable[[TurnError], bool] | None,
    ) -> None:
        self._dialect, self._limits, self._strict, self._retry = dialect, limits, strict, retry
        self.reading = reading = Reading(dialect, limits, strict)
        """The attempt that is being read."""
        self._state = reading.builder.state  # What `turn` shows.
        self.turn = Turn(self._state, reading.reader.raw)
        self.done = False
        self.failure: TurnError | None = None
        """The error that would have ended the turn, while it is held for another attempt."""
        self.shown: ShownTurn | None = None
        """What the caller has seen, while a later attempt must be compared with it."""
        self._resumption: Resumption | ImpossibleResumption | None = None
        self._earlier: Reading | None = None  # To go back to, if `reading` never starts.
        self._whole: Reading | None = None  # The last answer that was whole, and was replaced.
        self._ready: list[Event] = []  # Passed on, but not yet returned to the caller.

    def go_on_from(self, turn: Turn) -> None:
        """Treat `turn` as a first attempt that the caller has already seen."""
        self.reading.restore(turn)
        self.shown = ShownTurn(self.reading, is_stored=True)
        self._start_over()

    def cursor(self) -> Cursor:
        """The cursor of the response whose id the turn shows."""
        return self._owner_of_cursor().cursor()

    def reconnect(self, *, resume: bool, dialect: Dialect | None) -> None:
        """Decide which attempt the next body belongs to."""
        self._dialect = dialect or self._dialect
        reading = self._latest_started()
        reading.pause()
        if resume and self.cursor() != Cursor():
            reading = self._owner_of_cursor()
        self.reading = reading
        self.failure = self._earlier = self._resumption = None
        if resume and reading.is_resumable and type(reading.dialect) is type(self._dialect):
            self._resumption = Resumption(reading)
            return
        self._start_over()
        if resume and reading.builder.started:
            self._resumption = ImpossibleResumption(self.reading, self.turn)

    def resolve(self, action_id: str) -> None:
        for state in (self.reading.builder.state, self._state):
            if state.actions is not None:
                state.actions.resolve(action_id)
        if self.shown is not None:
            self.shown.note_answer(action_id)

    # What a connection calls

    def read(self, event: str, data: str, event_id: str | None) -> Draft | Repeat | None:
        try:
            if self._resumption is None:
                return self.reading.read(event, data, event_id)
            self._read_resumed(self._resumption, event, data, event_id)
        except Restarted:
            if self.reading.is_paused:  # The server did not resume, but began another response.
                self._start_over()
            else:
                self._begin_spliced_retry()
            self.reading.read(event, data, event_id)
        return None

    def read_document(self, text: str) -> None:
        if self.reading.builder.started:  # The request was to resume, but this is a whole answer.
            self._start_over()
        self.reading.read_document(text)

    def end_input(self, *, may_reconnect: bool) -> None:
        """Let the reader end the turn, if the stream stopped where it could be whole."""
        reading = self.reading
        if reading.builder.done or reading.cut_reason:
            return
        if not may_reconnect:
            reading.reader.on_eof()
            return
        self._flush()
        # An attempt that has not repeated all that was shown is more likely cut than whole.
        if self.shown is None or self.shown.has_repeated_all(reading):
            reading.reader.on_drop()
        if not reading.builder.done:
            reading.pause()

    # The events

    def take_events(self) -> list[Event]:
        """The events since the last call. A failure ends the turn, unless `retry` holds it."""
        builder = self.reading.builder
        if builder.stage is Stage.OPEN and self.shown is None:  # As nearly always.
            events, builder.events = builder.events, []
            return events
        if (failure := builder.failure) is not None:
            # `_read_resumed` holds the failure for a gap at once, since a cut needs no `retry`.
            is_gap = failure is self.failure
            self._hold(failure)
            if not (is_gap or (self._retry is not None and self._retry(failure))):
                return self.give_up()
        if self.shown is None:
            events, builder.events = builder.events, []
        else:
            self._flush()
            events, self._ready = self._ready, []
        if builder.stage is Stage.ENDED and not self.done:
            self._finish()
        return events

    def pass_on(self, events: list[Event]) -> list[Event]:
        """What the caller gets for these events of the attempt that is being read."""
        assert self.shown is not None
        on_show = self.shown.reading
        events = self.shown.pass_on(self.reading, events)
        if self.shown.reading is not on_show:
            self._note_replaced(on_show)
            self._show()
        return events

    def give_up(self, error: TurnError | None = None) -> list[Event]:
        """End the turn with `error`, or with the failure that is held, unless it has ended."""
        builder = self.reading.builder
        if error is not None:
            builder.fail(error)
        if builder.failure is not None:
            self._hold(builder.failure)
        if (error := self.failure) is not None:
            self.failure = None
            self._end_with(error)
        return self.take_events()

    # Beginning an attempt

    def _latest_started(self) -> Reading:
        return self.reading if self.reading.builder.started else self._earlier or self.reading

    def _owner_of_cursor(self) -> Reading:
        """While another response only repeats what was shown, the turn keeps the id that it had."""
        reading, shown = self._latest_started(), self.shown
        return shown.reading if shown and shown.is_another_response(reading) else reading

    def _start_over(self) -> None:
        old, new = self.reading, Reading(self._dialect, self._limits, self._strict)
        if self.shown is None:
            events, old.builder.events = old.builder.events, []
            if old.builder.started or old.builder.reports:
                self._ready, self.shown = events, ShownTurn(old)
            else:  # Nothing but heartbeats was shown, so there is nothing to compare with.
                new.builder.events = events
        self._flush()
        self._resumption, self.reading = None, new
        self._earlier = old if old.builder.started else None
        self._show()

    def _begin_spliced_retry(self) -> None:
        old = self.reading
        if not old.builder.drafts():
            old.builder.deviate("the start event was repeated or came late")
        self._start_over()
        assert self.shown is not None
        self.shown.note_abandoned(old)
        self.reading.take_over_body(old)

    def _read_resumed(
        self,
        resumption: Resumption | ImpossibleResumption,
        event: str,
        data: str,
        event_id: str | None,
    ) -> None:
        reading, kind = self.reading, resumption.judge(event, data, event_id)
        if kind is MessageKind.START:
            self._start_over()
            self.reading.read(event, data, event_id)
        elif kind is MessageKind.AFTER_GAP:
            reading.note_gap(resumption.describe_gap())
            self.failure = TruncatedStream(reading.cut_reason)
            reading.builder.fail(self.failure)
        elif kind is MessageKind.NEW:
            reading.read(event, data, event_id)
            if reading.builder.failure is None:
                reading.go_on()
            if not resumption.is_needed():
                self._resumption = None

    # Ending the turn

    def _hold(self, error: TurnError) -> None:
        reading = self.reading
        reading.builder.dismiss_failure()
        reading.note_cut(error.message)
        error.turn, self.failure = self.turn, error
        self._flush()

    def _end_with(self, error: TurnError) -> None:
        """Fail with what is shown, unless an earlier attempt had the whole answer."""
        shown = self.shown
        if shown is not None:
            on_show = shown.reading
            if on_show is not self.reading and shown.has_repeated_all(self.reading):
                self._ready += shown.take_over()
                self._note_replaced(on_show)
            self.reading, self._earlier = shown.reading, None
        if isinstance(error, Aborted):
            self.reading.builder.confirm_failure(error)
        elif self.reading.end_if_whole():
            pass
        elif shown and self._whole and not _goes_beyond(self.reading, self._whole):
            self._flush()
            self.reading = self._whole
            self._ready += shown.pass_on_again(self._whole)
        else:
            self.reading.builder.confirm_failure(error)

    def _note_replaced(self, reading: Reading) -> None:
        if reading.end_if_whole():
            reading.builder.events.clear()
            self._whole = reading

    def _flush(self) -> None:
        """Pass the builder's events through the layer, if there is one, and update the turn."""
        if self.shown is not None:
            builder = self.reading.builder
            events, builder.events = builder.events, []
            self._ready += self.pass_on(events)
            if builder.started:
                self._earlier = None
            self._show()

    def _show(self) -> None:
        reading = self.reading if self.shown is None else self.shown.reading
        self._state = reading.builder.state if self.shown is None else self.shown.state()
        rebind(self.turn, self._state, reading.reader.raw if self._state.raw is None else None)

    def _finish(self) -> None:
        """From here on only the turn and the cursor are needed."""
        self.reading.release_reader()
        self._show()
        self.shown = self._earlier = self._whole = self._resumption = self._retry = None
        self.done = True
        if self._state.error is not None:
            self._state.error.turn = self.turn


def _goes_beyond(later: Reading, whole: Reading) -> bool:
    """Whether a replay has shown that an answer which looked whole went on after all."""
    old, new = ("".join([draft.text for draft in r.builder.drafts()]) for r in (whole, later))
    return later.builder.turn.id == whole.builder.turn.id and new != old and new.startswith(old)
