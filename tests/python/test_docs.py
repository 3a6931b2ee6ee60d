import re
import sys

import demo
import pytest

PAGES = [demo.ROOT / "README.md", *sorted((demo.ROOT / "docs").rglob("*.md"))]


def test_the_list_of_operators_is_that_of_the_registry():
    generated = demo.output_of(sys.executable, "tools/operator_table.py")
    assert (demo.ROOT / "docs" / "operators.md").read_text(encoding="utf-8") == generated


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
