"""Checks that each folder of src/ includes only the layers that come before it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Folders in one tuple are siblings, and may not use each other.
LAYERS = [
    ("base", "redirect"),
    ("numerics",),
    ("graph",),
    ("formats",),
    ("ops",),
    ("lower",),
    ("plan",),
    ("fuse",),
    ("cpu", "cuda"),
    ("runtime",),
    ("inspect", "selftest"),
    ("diff",),
    ("ort_abi",),
    ("cli", "testing"),
]
DEPTHS = {folder: depth for depth, siblings in enumerate(LAYERS) for folder in siblings}


def faults_in(folder: str, text: str) -> list[str]:
    if folder not in DEPTHS:
        return [f"src/{folder} is in no layer; add it to tools/layers.py"]
    included = re.findall(r'^\s*#\s*include "(\w+)/', text, re.MULTILINE)
    named = re.findall(r"\b(cpu|cuda)::", text)
    return [
        f"{folder} may not use {other}"
        for other in sorted({*included, *named} & DEPTHS.keys() - {folder})
        if DEPTHS[other] >= DEPTHS[folder]
    ]


def main(source: Path) -> int:
    """Unit tests may use any layer, since most run whole models."""
    faults = [
        f"{path}: {fault}"
        for path in sorted(source.rglob("*"))
        if path.suffix in {".cc", ".h", ".cu"}
        and not re.search(r"_test$|^test_support$", path.stem)
        for fault in faults_in(path.relative_to(source).parts[0], path.read_text(encoding="utf-8"))
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "src"))
