import io
import socket
import urllib.error
import urllib.request
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

import turnwire as tw
from tests.helpers import names
from turnwire.adapters.threads import EventStream
from turnwire.dialects import NiuCore

from .scenarios import END, HELLO, START, Blocking, EveryClient, action_required


@contextmanager
def urllib_turn(opener, url, body, dialect):
    try:
        response = opener.open(url, b"{}", timeout=dialect.idle_timeout)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response, EventStream(response, dialect) as events:
        yield events


class TestUrllib(EveryClient):
    @pytest.fixture
    def client(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return Blocking(lambda: nullcontext(opener), urllib_turn)


def breaking(problem, *chunks):
    yield from chunks
    raise problem


def test_it_reads_files_sockets_and_iterables_and_closes_none():
    file = io.BytesIO(START + END)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(START + END)
        for source in (file, ours, [START, b"", END]):
            with EventStream(source, NiuCore()) as events:
                assert events.until_done().text == "Hello world"
        assert not file.closed and ours.fileno() != -1


def test_it_drains_only_if_asked_and_ignores_errors_then():
    chunks = iter([START + END, b"more"])
    EventStream(chunks, NiuCore()).until_done()
    assert list(chunks) == [b"more"]
    chunks = breaking(OSError(), START + END, b"more")
    assert EventStream(chunks, NiuCore(), drain=True).until_done().status == "completed"
    assert list(chunks) == []


def test_a_failure_is_raised_once_by_the_loop_and_always_by_until_done():
    cause = OSError("reset")
    events = EventStream(breaking(cause, START), NiuCore())
    assert names([next(events), next(events)]) == ["TurnStarted", "TurnFailed"]
    with pytest.raises(tw.TruncatedStream, match=r"broke: OSError$"):
        next(events)
    assert (list(events), events.turn.error.__cause__) == ([], cause)
    with pytest.raises(tw.TruncatedStream):
        events.until_done()


def test_a_relay_gets_a_failure_only_as_its_event():
    events = EventStream(breaking(OSError(), START), NiuCore(), raise_on_failure=False)
    assert names(events) == ["TurnStarted", "TurnFailed"]
    assert type(events.until_done().error) is tw.TruncatedStream


def test_a_status_that_is_given_outranks_that_of_the_response():
    response = SimpleNamespace(status=500, read=io.BytesIO(START + END).read)
    assert EventStream(response, NiuCore(), http_status=200).until_done().status == "completed"


def test_a_status_that_is_not_http_s_is_ignored():
    process = SimpleNamespace(status=1, read=io.BytesIO(START + END).read)
    assert EventStream(process, NiuCore()).until_done().status == "completed"


def test_an_action_that_is_resolved_is_no_longer_pending():
    events = EventStream([START + action_required("elicitation")], NiuCore())
    assert (names([next(events), next(events)])[1], events.turn.status) == (
        "ActionRequired",
        "waiting",
    )
    events.resolve("a1")
    assert events.turn.pending_actions == []


def test_what_is_no_source_is_named():
    with pytest.raises(TypeError, match=r"an open HTTP response.*not nullcontext"):
        EventStream(nullcontext(), NiuCore())


def test_an_error_status_outlasts_a_broken_body():
    with pytest.raises(tw.ServerError, match="HTTP 502"):
        EventStream(breaking(OSError()), NiuCore(), http_status=502).until_done()


@pytest.mark.parametrize("problem", [KeyboardInterrupt, TypeError])
def test_an_interrupt_or_a_callers_mistake_passes_through(problem):
    events = EventStream(breaking(problem(), START, HELLO), NiuCore())
    with pytest.raises(problem):
        events.until_done()
    assert (events.turn.status, events.turn.text) == ("interrupted", "Hello")


def test_an_exception_in_the_block_is_the_cause_of_the_abort():
    cause = KeyError()
    with pytest.raises(KeyError), EventStream([START], NiuCore()) as events:
        raise cause
    assert events.turn.error.__cause__ is cause


def test_a_whole_body_is_pointed_to_parse():
    with pytest.raises(TypeError, match="use parse"):
        EventStream(START + END, NiuCore())


def test_a_response_whose_read_takes_a_size_is_read():
    response = SimpleNamespace(raise_for_status=None, read=io.BytesIO(START + END).read)
    assert EventStream(response, NiuCore()).until_done().text == "Hello world"
