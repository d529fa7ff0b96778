import re

import pytest

from tests.helpers import ROOT, run_examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The examples of http-clients.md need other packages, and run in tests/thirdparty.
WITH_EXAMPLES = [
    page for page in PAGES if "```python" in page.read_text("utf-8") and page.stem != "http-clients"
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_every_example_runs(page):
    assert len(run_examples(page)) > 2  # More than `__name__` and `__builtins__`.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / name if name else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        anchors = [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]
        assert not anchor or anchor in anchors, (name, anchor)
