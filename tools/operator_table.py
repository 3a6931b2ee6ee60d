"""Prints docs/operators.md, from the registry of the samebit that Python imports."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

import samebit

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = [
    DOCS / "operator-definitions.md",
    *sorted((DOCS / "operators").glob("*.md")),
    DOCS / "numerics.md",
    DOCS / "math-functions.md",
]
INTRODUCTION = """\
# Operators

<!-- Generated: build/venv/bin/python tools/operator_table.py >docs/operators.md -->

Every operator in the registry, under the page that gives its formula and samebit's choice wherever
the specification is silent. An operator of ONNX has all of its versions up to opset 27, and every
element type that they allow, except that Col2Im refuses strings. A newer opset loads as long as its
nodes use only attributes and inputs that samebit knows. ImageDecoder, the training operators and
three of ONNX Runtime's are [left out](operators/left-out.md). Opsets 28 and 29 are
[nearly whole](operators/newer-opsets.md).
"""


def subjects_of(text: str) -> str:
    """A page's headings, its bold text, and the first cells of its tables of operators."""
    text = re.sub(r"(?m)^\| Activation .*\n(\|.*\n)+", "", text)
    return " ".join(re.findall(r"(?m)^#.*|^\|[^|]*|\*\*[^*]+\*\*", text))


def page_of(operator: str, texts: dict[Path, str]) -> Path:
    """The first page that has the operator as a subject, best with its domain, or else names it."""
    short = operator.rpartition(".")[2]
    for name, select in ((operator, subjects_of), (short, subjects_of), (short, str)):
        for page, text in texts.items():
            if re.search(rf"(?<![.\w]){re.escape(name)}\b", select(text)):
                return page
    raise SystemExit(f"no page under docs/ describes {operator}")


def document() -> str:
    texts = {page: page.read_text(encoding="utf-8") for page in PAGES}
    groups: dict[Path, list[str]] = defaultdict(list)
    for operator in samebit.operators():
        groups[page_of(operator, texts)].append(operator)
    sections = [INTRODUCTION]
    for page in filter(groups.__contains__, PAGES):
        title = texts[page].partition("\n")[0].removeprefix("# ")
        sections.append(f"## [{title}]({page.relative_to(DOCS)})\n")
        sections.append(textwrap.fill(", ".join(groups[page]), 100) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(document(), end="")
