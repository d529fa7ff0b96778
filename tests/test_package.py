"""The package's shape: its exports, its layers and what importing it costs."""

import ast
import importlib
import inspect
import shutil
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from tests.helpers import ENVIRONMENT, ROOT
from turnwire import dialects

PACKAGE = ROOT / "src/turnwire"
EXPORTS = {
    "turnwire": """
        Parser ParserOptions parse Dialect Limits Watchdog Turn TurnBuilder TurnStatus
        IncompleteReason Writer Cursor
        ArgumentsPreview to_dict from_dict Usage Step Source ToolUse
        Event TurnStarted PartStarted PartUpdated PartEnded TextDelta ReasoningDelta RefusalDelta
        ArgumentsDelta Retracted ActionRequired ActionResolved StatusChanged StepsUpdated
        UsageUpdated Heartbeat Unknown TurnEnded TurnFailed
        Part Text Reasoning Refusal ToolCall ServerToolCall Handover OpaquePart
        Action ToolApproval PlanApproval Elicitation AuthRequired OAuthRequired OtherAction
        TurnError ServerError StreamError TruncatedStream MalformedStream LimitExceeded IdleTimeout
        Aborted Advice ErrorDetails""",
    "turnwire.sse": "Comment Decoder Message encode",
    "turnwire.dialects": "Anthropic NiuCore Nodexa OpenAIChat OpenAIResponses",
    "turnwire.seam": """
        DONE Dialect Draft Facts Fields FinalText JSONObject KeptFields Lane Reader TurnBuilder
        dump_json excerpt json_nesting load_json_or on""",
    "turnwire.seam.writing": """
        CannotExpress HOLE OutgoingPart OutgoingTurn WireWriter
        frame frame_pattern present quote""",
    "turnwire.testing": "as_async check_guarantees frame read rechunk stream",
    "turnwire.adapters.threads": "EventStream",
    "turnwire.adapters.asyncio": "EventStream",
}
LAYERS = [
    "_util",
    "_model",
    "sse",
    "_turn",
    "seam",
    "_parser _writer",
    "__init__",
    "dialects",
    "adapters cli testing __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}


def imports_of(path):
    """The relative imports that run, as the top-level module and the names taken from it."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package).split(".")
            for alias in node.names:
                layer = [*module, alias.name][1]
                yield layer if layer in LAYER_OF else "__init__", alias.name


def python(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], text=True, **options)


@pytest.mark.parametrize("name", EXPORTS)
def test_the_exports_are_these_and_each_has_a_docstring(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(EXPORTS[name].split())
    for export in (getattr(module, each) for each in module.__all__):
        if inspect.isclass(export) or inspect.isfunction(export):
            assert export.__doc__ and not export.__doc__.startswith(f"{export.__name__}("), export
            for member_name, member in vars(export).items():
                if not member_name.startswith("_") and (
                    inspect.isfunction(member) or isinstance(member, property)
                ):
                    assert inspect.getdoc(getattr(export, member_name)), (export, member_name)


def test_dialects_are_found_by_name_only():
    assert (dir(dialects), hasattr(dialects, "Gemini")) == (dialects.__all__, False)


def test_a_layer_imports_only_those_above_it():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module, _ in imports_of(path):
            assert LAYER_OF[module] <= LAYER_OF[own], (path, module)


def test_built_in_dialects_use_only_public_names():
    public = {*EXPORTS["turnwire"].split(), *EXPORTS["turnwire.seam"].split()}
    public |= {*EXPORTS["turnwire.seam.writing"].split()}
    for path in (PACKAGE / "dialects").rglob("*.py"):
        assert {name for module, name in imports_of(path) if module != "dialects"} <= public, path


def test_the_core_names_no_vendor():
    for path in PACKAGE.rglob("*.py"):
        if LAYER_OF[path.relative_to(PACKAGE).parts[0].removesuffix(".py")] < LAYER_OF["dialects"]:
            source = path.read_text(encoding="utf-8").lower()
            assert not any(
                name in source for name in ("niucore", "nodexa", "openai", "anthropic")
            ), path


def test_the_core_loads_no_io_module():
    code = "import sys; before = set(sys.modules); from turnwire.dialects import *; "
    code += "print(*set(sys.modules) - before)"
    loaded = set(python(code, env=ENVIRONMENT).split())
    assert "turnwire.dialects.nodexa" in loaded
    assert not loaded & {"asyncio", "socket", "ssl", "threading", "trio"}


def test_it_works_vendored_under_another_name(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "sdk/_wire")
    code = """
import pickle, sys
sys.modules["turnwire"] = None
from sdk._wire import Turn, cli, dialects, testing
from sdk._wire.adapters import asyncio, threads
for name in dialects.__all__:
    dialect = getattr(dialects, name)()
    turn = testing.check_guarantees(dialect, testing.stream(dialect, "a b c d"))
    assert b"sdk._wire" in pickle.dumps(turn) and b"sdk._wire." not in pickle.dumps(turn)
    print(Turn.from_dict(turn.to_dict()).text)
"""
    assert python(code, cwd=tmp_path) == "a b c d\n" * 5
