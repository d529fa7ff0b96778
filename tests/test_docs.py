"""The manual's examples run, and its links resolve.

Examples that need an HTTP or WebSocket client meet a server in thirdparty/test_manual.py.
"""

import re
import tomllib

import pytest

import turnwire as tw
from fuzz.targets import TARGETS
from tests.adapters.scenarios import END, HELLO, START
from tests.helpers import ROOT, run_examples
from turnwire import testing
from turnwire.dialects import Anthropic, NiuCore

MANUAL = sorted((ROOT / "docs").glob("*.md"))
WITH_EXAMPLES = [page for page in MANUAL if "```python" in page.read_text("utf-8")]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links_in(page):
    """Each link's file and anchor."""
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in links]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_every_example_runs(page):
    assert len(run_examples(page)) > 2  # More than `__name__` and `__builtins__`.


@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in links_in(page):
        assert target.is_file(), target
        assert not anchor or anchor in anchors_in(target), (target.name, anchor)


def test_the_readme_links_to_every_page_and_program():
    linked = {target for target, _ in links_in(ROOT / "README.md")}
    assert {*MANUAL, *(ROOT / "docs/examples").glob("*.py")} <= linked


def test_every_fuzz_target_is_described():
    page = prose_of(ROOT / "docs/architecture.md")
    assert [name for name in TARGETS if f"`{name}`" not in page] == []


def test_the_changelog_begins_with_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    latest = re.search(r"^## (.*)", prose_of(ROOT / "docs/changelog.md"), re.MULTILINE)[1]
    assert latest == project["version"] == tw.__version__


def test_the_parser_loop_gives_the_text_that_only_the_end_of_the_body_completes():
    read_events = run_examples("docs/reading.md")["read_events"]
    events = read_events(tw.Parser(NiuCore()), [START + HELLO + END.rstrip()])
    assert [event.text for event in events if isinstance(event, tw.TextDelta)] == [
        "Hello",
        " world",
    ]


def test_the_sum_of_tokens_counts_an_attempt_that_was_replaced():
    tokens_spent = run_examples("docs/reference.md")["tokens_spent"]
    first = testing.stream(Anthropic(), "A", usage=tw.Usage(10, 1), error=tw.ServerError("Busy"))
    parser = tw.Parser(Anthropic(), retry=lambda error: True)
    parser.feed(first)
    parser.reconnect()
    parser.feed(testing.stream(Anthropic(), "B", usage=tw.Usage(20, 2), seed=1))
    unread = tw.Parser(Anthropic()).turn
    assert tokens_spent([parser.turn, unread]).input_tokens == 30
