import json
import os
import signal
import subprocess
import sys
import tomllib

import pytest

import turnwire as tw
from tests.dialects import responses_frames as responses
from tests.helpers import DIALECTS, DONE, ENVIRONMENT, ROOT, frame
from turnwire import testing
from turnwire.dialects import NiuCore, Nodexa, OpenAIResponses

COMMAND = [sys.executable, "-m", "turnwire"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pty or signals")


def command(*arguments, wire=b"", **environment):
    done = subprocess.run(
        [*COMMAND, *arguments], input=wire, capture_output=True, env=ENVIRONMENT | environment
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("name", DIALECTS)
def test_a_pipe_gets_exactly_the_final_text(name, tmp_path):
    path = tmp_path / "saved.sse"
    path.write_bytes(testing.stream(DIALECTS[name], "Olá\r\n🚀", usage=tw.Usage(3, 2)))
    status, out, err = command("--dialect", name, "--strict", path, PYTHONIOENCODING="ascii")
    assert (status, out) == (0, "Olá\r\n🚀\n")
    usage, ending = err.splitlines()
    assert usage.startswith("[usage: 3 input, 2 output, 5 total") and ending[:10] == "[completed"


def test_the_demo_shows_steps_an_approval_and_a_failover():
    status, out, err = command("--demo", "--strict")
    assert (status, out[:21], out.count("\n")) == (0, "Room Aurora is booked", 1)
    assert all(
        words in err for words in ("[step: ", "actions/approve-tool", "[retracted: replaced]")
    )


def test_what_is_not_the_answer_goes_to_stderr_escaped():
    items = [
        {"type": "handover", "from_specialist": "A", "to_specialist": "B"},
        {"type": "mcp_call", "name": "tides", "status": "failed", "error": "\x1b[2J"},
        {"type": "oauth_required", "plugin_id": "p", "plugin_name": "Agenda", "auth_url": "secret"},
        {"type": "message", "content": [{"type": "refusal", "refusal": "No"}]},
        {"type": "chart"},
        responses.reasoning("Hm"),
        responses.call("c1", "{}"),
    ]
    wire = (
        responses.event("status", code="generating")
        + responses.event("novel")
        + responses.completed(*items)
    )
    assert command("--dialect", "nodexa", "-", wire=wire)[2].splitlines() == [
        "[status: generating]",
        "[unknown event: response.novel]",
        "[handover: A -> B]",
        r"[server tool: tides failed \x1b[2J]",
        "[action required: oauth_required p Agenda]",
        "[item: chart]",
        "[reasoning: Hm]",
        "[tool call: f c1 {}]",
        "[refusal: No]",
        "[deviation: the stream has no start event]",
        "[requires_action]",
    ]


def test_events_and_json():
    wire = testing.stream(NiuCore(), ["\x9b"])
    _, out, _ = command("--dialect", "niucore", "--events", wire=wire)
    assert out.isascii()
    assert json.loads(out.splitlines()[2]) == {"type": "TextDelta", "index": 0, "text": "\x9b"}
    assert json.loads(command("--dialect", "niucore", "--json", wire=wire)[1])["text"] == "\x9b"


def test_a_failure_keeps_the_text_and_gives_one_line():
    wire = testing.stream(NiuCore(), "So", error=tw.ServerError("Too\nlate", code="turn_timeout"))
    cause = "turnwire: ServerError: Too\\nlate [turn_timeout] [inspect_messages]\n"
    assert command("--dialect", "niucore", wire=wire) == (1, "So\n", cause)


@pytest.mark.parametrize(
    ("name", "wire", "late_event"),
    [
        ("niucore", testing.stream(NiuCore()) + DONE, "[DONE]"),
        ("niucore", testing.stream(NiuCore(), crlf=True) + frame("ping", {}).rstrip(), "ping"),
        ("nodexa", testing.stream(Nodexa()) + frame(None, {"type": "late"}), "late"),
        ("nodexa", testing.stream(Nodexa()) + b"data: " + b"x" * 2**25, "an oversized event"),
        ("nodexa", testing.stream(Nodexa()) + b": bye\n\n", None),
    ],
    ids=range(5),
)
def test_only_strict_minds_data_after_the_terminal_event(name, wire, late_event):
    assert command("--dialect", name, wire=wire)[0] == 0
    status, _, err = command("--dialect", name, "--strict", wire=wire)
    assert (status, f"{late_event} came after the terminal event" in err) == (
        bool(late_event),
        bool(late_event),
    )


def test_response_failed_may_follow_an_error():
    wire = testing.stream(OpenAIResponses(), error=tw.ServerError("No"))
    assert (
        command("--dialect", "openai_responses", "--strict", wire=wire)[2]
        == "turnwire: ServerError: No [server_error]\n"
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["--raw"],
        ["--to", "nodexa", "--json"],
        ["."],
        ["--dialect", "nope"],
        ["--demo", "file"],
        ["--demo", "--json", "--events"],
        ["--dialect", "nodexa", "absent"],
    ],
)
def test_wrong_usage_is_status_2_and_one_line(arguments):
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n"), err[:10]) == (2, "", 1, "turnwire: ")


@posix_only
def test_a_terminal_gets_text_as_it_arrives_with_no_control_characters():
    ours, theirs = os.openpty()
    terminal = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        [*COMMAND, "--dialect", "niucore"], env=ENVIRONMENT, **terminal
    ) as process:

        def send_and_see(wire, last):
            process.stdin.write(wire)
            process.stdin.flush()
            seen = b""
            while last not in seen:
                seen += os.read(ours, 999)
            return seen

        assert (
            send_and_see(testing.stream(NiuCore(), ["\x1b[2J\x9b\r!"], cut=True), b"!")
            == rb"\x1b[2J\x9b\r!"
        )
        ending = frame("message.completed", {"content": "New"})
        assert (
            send_and_see(ending, b"[completed]\r\n")
            == b"\r\n[retracted: corrected]\r\nNew\r\n[completed]\r\n"
        )
        assert process.wait(30) == 0  # Without waiting for stdin to close.
    os.close(ours)
    os.close(theirs)


@posix_only
def test_ctrl_c_keeps_the_text_and_gives_no_traceback():
    def take_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job inherits "ignore".

    with subprocess.Popen(
        [*COMMAND, "--dialect", "niucore"], env=ENVIRONMENT, preexec_fn=take_signals, **PIPES
    ) as process:
        process.stdin.write(testing.stream(NiuCore(), "So", cut=True) + frame("novel", {}))
        process.stdin.flush()
        assert process.stderr.readline() == b"[unknown event: novel]\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stdout.read()) == (130, b"So\n")
        assert process.stderr.read() == b"turnwire: interrupted\n"


@posix_only
def test_a_closed_pipe_gives_no_traceback():
    with subprocess.Popen([*COMMAND, "--dialect", "niucore"], env=ENVIRONMENT, **PIPES) as process:
        process.stdout.close()
        process.stdin.write(testing.stream(NiuCore(), "Hi"))
        process.stdin.close()
        assert (process.wait(30), process.stderr.read()) == (
            141,
            b"turnwire: the output pipe was closed\n",
        )


def test_the_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert command("--version") == (0, f"turnwire {version}\n", "")


@posix_only
@pytest.mark.parametrize(
    ("redirection", "expected"),
    [
        ("<&-", (2, "", "turnwire: cannot read stdin: Bad file descriptor\n")),
        ("0>/dev/null", (2, "", "turnwire: cannot read stdin: Bad file descriptor\n")),
        (">&-", (2, "", "turnwire: cannot write: stdout is closed\n")),
        ("--version 1</dev/null", (1, "", "turnwire: cannot write: Bad file descriptor\n")),
        ("2>&-", (0, "Hi\n", "")),
        ("2</dev/null", (0, "Hi\n", "")),
    ],
)
def test_a_standard_stream_that_is_closed_or_unusable(redirection, expected):
    done = subprocess.run(
        ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND],
        input=testing.stream(NiuCore(), "Hi").decode(),
        capture_output=True,
        text=True,
        env=ENVIRONMENT | {"PYTHONUNBUFFERED": ""},
    )
    assert (done.returncode, done.stdout, done.stderr) == expected


@posix_only
def test_with_no_arguments_it_does_not_wait_for_a_terminal():
    ours, theirs = os.openpty()
    with open(ours, "rb"), open(theirs, "rb") as terminal:
        done = subprocess.run(COMMAND, stdin=terminal, capture_output=True, env=ENVIRONMENT)
    assert (done.returncode, b"try --demo" in done.stderr) == (2, True)


@posix_only
def test_a_live_pipe_is_detected_and_converted_as_it_arrives_even_if_non_blocking():
    theirs, ours = os.pipe()
    os.set_blocking(theirs, False)
    pipes = PIPES | {"stdin": theirs}
    with (
        subprocess.Popen([*COMMAND, "--to", "niucore"], env=ENVIRONMENT, **pipes) as process,
        open(ours, "wb", 0) as upstream,
    ):
        os.close(theirs)
        upstream.write(b"HTTP/2 200\r\n\r\n" + testing.stream(Nodexa(), ["So"], cut=True))
        assert process.stderr.readline() == b"[dialect: nodexa (openai_responses fits too)]\n"
        assert any(b'"So"' in line for line in process.stdout)
        upstream.write(responses.completed())
        assert process.wait(30) == 0


def test_a_run_imports_only_what_it_needs():
    wire = testing.stream(NiuCore(), "Hi")
    code = "import sys, turnwire.cli; turnwire.cli.main([]); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", code], input=wire, env=ENVIRONMENT)
    optional = (".dialects.", "writ", "_demo", ".adapters")
    loaded = [name for name in out.decode().split() if name.startswith("turnwire")]
    assert sorted(name for name in loaded if any(word in name for word in optional)) == [
        "turnwire.dialects.niucore",
        "turnwire.dialects.niucore._reader",
    ]
