"""The package's shape: its exports, its layers and what importing it costs."""

import ast
import importlib
import inspect
import re
import shutil
import subprocess
import sys
import typing
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from typing import NamedTuple

import pytest

from tests.helpers import DIALECTS, ENVIRONMENT, ROOT
from turnwire import dialects

PACKAGE = ROOT / "src/turnwire"
EXPORTS = {
    "turnwire": """
        Parser ParserOptions parse Dialect Limits Watchdog Turn TurnBuilder TurnStatus
        IncompleteReason Writer serialize Cursor
        ArgumentsPreview to_dict from_dict unpickle Usage Step Source ToolUse
        Event TurnStarted PartStarted PartUpdated PartEnded TextDelta ReasoningDelta RefusalDelta
        ArgumentsDelta Retracted ActionRequired ActionResolved StatusChanged StepsUpdated
        UsageUpdated Heartbeat Unknown TurnEnded TurnFailed
        Part Text Reasoning Refusal ToolCall ServerToolCall Handover OpaquePart
        Action ToolApproval PlanApproval Elicitation AuthRequired OAuthRequired OtherAction
        TurnError ServerError StreamError TruncatedStream MalformedStream LimitExceeded IdleTimeout
        Aborted Advice ErrorDetails __version__""",
    "turnwire.sse": "Comment Decoder Message encode split_http_head",
    "turnwire.dialects": "AGUI Anthropic Gemini NiuCore Nodexa OpenAIChat OpenAIResponses VercelUI",
    "turnwire.seam": """
        DONE Dialect Draft Facts Fields FinalText JSONObject KeptFields Lane Reader Repeat
        TurnBuilder dump_json excerpt json_nesting load_json_or match_text on""",
    "turnwire.seam.writing": """
        CannotExpress DONE_FRAME HOLE OutgoingPart OutgoingTurn RelayedError WireWriter
        frame frame_pattern other_fields outcome_of present quote status_for type_for
        typed_frame""",
    "turnwire.testing": "as_async check_guarantees frame read rechunk stream",
    "turnwire.adapters": "Attempt Body Reconnecting",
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
OUTER_FOLDERS = {"dialects", "adapters", "cli", "testing", "__main__"}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


PATHS = {module_name(path): path for path in PACKAGE.rglob("*.py")}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in PATHS.items()}


class Import(NamedTuple):
    by: str
    module: str
    name: str | None
    is_lazy: bool


def imports_in(node, by, is_lazy=False):
    """Every relative import, those for type checkers included."""
    if isinstance(node, ast.ImportFrom) and node.level:
        package = by if PATHS[by].stem == "__init__" else by.rpartition(".")[0]
        module = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            if f"{module}.{alias.name}" in PATHS:
                yield Import(by, f"{module}.{alias.name}", None, is_lazy)
            else:
                yield Import(by, module, alias.name, is_lazy)
    is_lazy = is_lazy or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        yield from imports_in(child, by, is_lazy)


# A turn and its error name each other, in one annotation.
ERROR_TURN = Import("turnwire._model._errors", "turnwire._turn._turn", "Turn", False)
IMPORTS = {each for name, tree in TREES.items() for each in imports_in(tree, name)} - {ERROR_TURN}


def folder_of(module):
    return [*module.split("."), "__init__"][1]


def nodes_in(*folders):
    trees = [tree for name, tree in TREES.items() if folder_of(name) in folders]
    assert trees, folders
    return [node for tree in trees for node in ast.walk(tree)]


def absolute_imports(nodes):
    """The top-level packages that these nodes import."""
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


def classes_in(annotation):
    if isinstance(annotation, typing.TypeVar):
        inner = [annotation.__bound__, *annotation.__constraints__]
    elif isinstance(annotation, list):  # The arguments of a `Callable`.
        inner = annotation
    else:
        inner = typing.get_args(annotation)
    own = typing.get_origin(annotation) or annotation
    return ({own} if inspect.isclass(own) else set()).union(*map(classes_in, inner))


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


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_is_listed_and_has_its_source(name):
    module = importlib.import_module(name)
    assert set(module.__all__) <= set(dir(module))
    for export in (getattr(module, each) for each in module.__all__):
        if inspect.isclass(export) or inspect.isfunction(export):
            assert export.__name__ in inspect.getsource(export)


def test_dialects_are_found_by_name_only():
    assert (dir(dialects), hasattr(dialects, "Parrot")) == (dialects.__all__, False)


def test_a_layer_imports_only_those_above_it():
    for each in IMPORTS:
        assert LAYER_OF[folder_of(each.module)] <= LAYER_OF[folder_of(each.by)], each


@pytest.mark.parametrize("unit", [str, folder_of], ids=["modules", "folders"])
def test_no_imports_form_a_circle(unit):
    graph = TopologicalSorter()
    for each in IMPORTS:
        if unit(each.by) != unit(each.module):
            graph.add(unit(each.by), unit(each.module))
    order = list(graph.static_order())  # Raises `CycleError`, which lists the circle.
    assert order.index(unit("turnwire._model._parts")) < order.index(unit("turnwire"))


def test_the_package_imports_itself_relatively_and_needs_only_the_standard_library():
    assert absolute_imports(nodes_in(*LAYER_OF)) - sys.stdlib_module_names == {"trio"}


def test_sse_takes_only_its_limit_from_the_model_and_the_turn_takes_nothing_from_sse():
    crossings = [(folder_of(each.by), folder_of(each.module), each.name) for each in IMPORTS]
    taken = {name for by, folder, name in crossings if (by, folder) == ("sse", "_model")}
    assert taken <= {"Limits", "LimitExceeded", "event_too_large"}
    assert ("_turn", "sse") not in {(by, folder) for by, folder, _ in crossings}


def test_a_turn_is_built_with_no_parser_lane_or_framing_on_disk(tmp_path):
    for folder in ("_util", "_model", "_turn"):
        shutil.copytree(PACKAGE / folder, tmp_path / "alone" / folder)
    code = """
from alone._model._parts import Text
from alone._turn._builder import TurnBuilder
builder = TurnBuilder()
builder.write(Text, "Hello")
builder.end()
print(builder.turn.from_dict(builder.turn.to_dict()).text)
"""
    assert python(code, cwd=tmp_path) == "Hello\n"


def test_reading_one_body_knows_nothing_of_attempts():
    above = ("turnwire._parser._attempts", "turnwire._parser._parser")
    assert {each.by for each in IMPORTS if each.module == above[0]} == {above[1]}
    for each in IMPORTS:
        assert each.by.startswith(above) or not each.module.startswith(above[0]), each


def test_no_module_uses_a_private_member_that_it_does_not_define():
    """A subclass may use what it inherits, so `self` and `cls` do not count."""
    for name, tree in TREES.items():
        if folder_of(name) in OUTER_FOLDERS:
            continue
        attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        own = {getattr(node, "name", None) for node in ast.walk(tree)}
        own |= {node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls")}
        private = {node.attr for node in attributes if re.fullmatch("_[a-z].*", node.attr)}
        assert private - own <= {"_replace", "_asdict", "_fields"}, name


def test_the_core_names_no_vendor():
    vendors = {name.partition("_")[0] for name in DIALECTS}
    for name, path in PATHS.items():
        if folder_of(name) not in OUTER_FOLDERS:
            source = path.read_text(encoding="utf-8").lower()
            assert not [vendor for vendor in vendors if vendor in source], name


def test_the_outer_folders_import_only_public_names_of_other_folders():
    for each in IMPORTS:
        if folder_of(each.by) in OUTER_FOLDERS - {folder_of(each.module)}:
            assert "._" not in each.module, each
            assert each.name in (None, *importlib.import_module(each.module).__all__), each


@pytest.mark.parametrize("folder", sorted(OUTER_FOLDERS))
def test_the_outer_folders_touch_no_private_attribute_of_other_folders(folder):
    nodes = nodes_in(folder)
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {getattr(node, "name", None) or getattr(node, "id", None) for node in nodes}
    for node in attributes:
        if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            own.add(node.attr)
    private = {node.attr for node in attributes if re.fullmatch("_[a-z].*", node.attr)}
    assert private - own <= {"_replace", "_asdict", "_fields"}  # A named tuple's are public.


def test_a_dialect_uses_the_seam_the_public_values_and_no_other_dialect():
    for each in IMPORTS:
        if each.by.startswith("turnwire.dialects."):
            own = ".".join(each.by.split(".")[:3])
            allowed = (own, "turnwire.dialects._", "turnwire.seam")
            assert each.module == "turnwire" or each.module.startswith(allowed), each
            assert each.name not in ("Parser", "parse", "Writer"), each


@pytest.mark.parametrize("name", ["turnwire.seam", "turnwire.seam.writing"])
def test_every_type_in_a_seam_signature_is_exported(name):
    modules = map(importlib.import_module, ["turnwire", "turnwire.seam", "turnwire.seam.writing"])
    public = {each: getattr(module, each) for module in modules for each in module.__all__}
    functions = []
    for export in map(public.get, EXPORTS[name].split()):
        members = inspect.getmembers(export) if inspect.isclass(export) else [("", export)]
        functions += [
            getattr(member, "fget", None) or getattr(member, "__func__", member)
            for key, member in members
            if key == "__init__" or not key.startswith("_")
        ]
    named = [
        (function.__qualname__, kind)
        for function in filter(inspect.isfunction, functions)
        for hint in typing.get_type_hints(function, localns=public).values()
        for kind in classes_in(hint)
        if kind.__module__.startswith("turnwire")
    ]
    assert named
    assert [(where, kind) for where, kind in named if kind not in public.values()] == []


def test_the_tests_mirror_the_package_and_import_no_benchmark():
    for folder in {name for name in LAYER_OF if (PACKAGE / name).is_dir()}:
        assert list((ROOT / "tests" / folder.lstrip("_")).glob("test_*.py")), folder
    for path in (ROOT / "tests").rglob("*.py"):
        if "benchmarks" in (source := path.read_text(encoding="utf-8")):
            assert "benchmarks" not in absolute_imports(list(ast.walk(ast.parse(source)))), path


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
for name in set(dialects.__all__) - {"AGUI", "VercelUI"}:
    dialect = getattr(dialects, name)()
    turn = testing.check_guarantees(dialect, testing.stream(dialect, "a b c d"))
    assert b"sdk._wire" in pickle.dumps(turn) and b"sdk._wire." not in pickle.dumps(turn)
    print(Turn.from_dict(turn.to_dict()).text)
"""
    assert python(code, cwd=tmp_path) == "a b c d\n" * 6
