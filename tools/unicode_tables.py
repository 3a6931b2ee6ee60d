"""Writes src/ops/text/unicode_tables.h from Python's own Unicode database.

Case mappings are part of the numeric contract, so the version is fixed. Python 3.11 has it.
"""

import sys
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

VERSION = "14.0.0"
TARGET = Path(__file__).resolve().parent.parent / "src/ops/text/unicode_tables.h"
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1)]


# Python offers only the full mappings. Where one gives several characters, the simple mapping is
# the next candidate here that gives one.
def first_single(*candidates: str) -> str:
    return next(candidate for candidate in candidates if len(candidate) == 1)


def simple_lower(character: str) -> str:
    return first_single(character.lower(), character.lower()[0])


def simple_upper(character: str) -> str:
    return first_single(character.upper(), character.title(), character)


def simple_fold(character: str) -> str:
    return first_single(character.casefold(), character.lower(), character)


@dataclass
class Run:
    first: int
    last: int
    step: int
    shift: int


def case_runs(mapping: Callable[[str], str]) -> list[str]:
    runs: list[Run] = []
    for code, character in enumerate(CHARACTERS):
        shift = ord(mapping(character)) - code
        if shift == 0:
            continue
        if runs and runs[-1].shift == shift:
            run = runs[-1]
            gap = code - run.last
            if gap == run.step or (gap == 2 and run.first == run.last):
                run.last, run.step = code, gap
                continue
        runs.append(Run(code, code, 1, shift))
    return [f"{{{run.first:#x}, {run.last:#x}, {run.step}, {run.shift}}}" for run in runs]


def array(element: str, name: str, items: list[str]) -> str:
    lines = [f"inline constexpr std::array<{element}, {len(items)}> k{name} = {{{{", " "]
    for item in items:
        if len(lines[-1]) + len(item) + 2 > 100:
            lines.append(" ")
        lines[-1] += f" {item},"
    return "\n".join([*lines, "}};"])


def header() -> str:
    categories = [unicodedata.category(character) for character in CHARACTERS]
    names = sorted(set(categories))
    starts = [
        f"{code << 8 | names.index(category):#x}"
        for code, category in enumerate(categories)
        if code == 0 or category != categories[code - 1]
    ]
    return f"""\
// Simple case mappings and general categories of Unicode {VERSION}, for unicode.cc alone.
// Written by tools/unicode_tables.py: do not edit.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// clang-format off
namespace samebit::ops::unicode_tables {{

/// Every `step`th code point from `first` to `last` maps to itself plus `shift`.
struct CaseRun {{
  char32_t first;
  char32_t last;
  std::uint32_t step;
  std::int32_t shift;
}};

{array("CaseRun", "Lower", case_runs(simple_lower))}

{array("CaseRun", "Upper", case_runs(simple_upper))}

{array("CaseRun", "Fold", case_runs(simple_fold))}

{array("std::string_view", "CategoryNames", [f'"{name}"' for name in names])}

/// Where the category changes: the code point times 256, plus an index into kCategoryNames.
{array("std::uint32_t", "CategoryStarts", starts)}

}}  // namespace samebit::ops::unicode_tables
// clang-format on
"""


def main() -> None:
    if unicodedata.unidata_version != VERSION:
        sys.exit(f"this Python has Unicode {unicodedata.unidata_version}, not {VERSION}: use 3.11")
    TARGET.write_text(header())


if __name__ == "__main__":
    main()
