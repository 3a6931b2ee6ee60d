"""Runs clang-tidy on the project's C++ files, and remembers which of them passed.

A pass is remembered under a hash of all that decides it: clang-tidy's version and configuration,
the compiler's arguments, and the contents of the file and of every header that it includes. Paths
enter the hash relative to the checkout, so a fresh clone elsewhere finds the same entries.

Files that the build compiles together are checked together, which is several times quicker.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "samebit" / "clang-tidy"
SOURCE_FOLDERS = ("src", "bindings", "tests", "bench")
GCC_ONLY_FLAGS = ("-fvect-cost-model", "-mtls-dialect", "-fno-tree-", "--param")


@dataclass(frozen=True)
class Command:
    """How a file is compiled, without the names of the file and of its object."""

    compiler: str
    flags: list[str]
    clang_flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    remembered: bool = False
    complaints: str = ""


def read_commands(build: Path) -> dict[Path, Command]:
    """Of a file that is compiled once for each CPU target, the first command is kept."""
    commands: dict[Path, Command] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-o")] if not word.startswith(GCC_ONLY_FLAGS)]
        commands.setdefault(Path(entry["file"]).resolve(), Command(compiler, flags))
    return commands


@functools.cache
def content_hash(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes().replace(bytes(ROOT), b"")).digest()


@functools.cache
def tool_identity() -> bytes:
    lines = subprocess.check_output(["clang-tidy", "--version"]).splitlines()
    version = b"".join(line for line in lines if b"version" in line)
    return version + content_hash(str(ROOT / ".clang-tidy")) + content_hash(__file__)


def cache_entry(source: Path, command: Command) -> Path | None:
    """None if the file cannot be preprocessed, which clang-tidy will then explain."""
    listing = subprocess.run(
        [command.compiler, *command.flags, "-M", source], capture_output=True, text=True
    )
    if listing.returncode != 0:
        return None
    _target, *files = shlex.split(listing.stdout.replace("\\\n", " "))
    digest = hashlib.sha256(tool_identity())
    digest.update("\0".join([*command.flags, *files]).replace(str(ROOT), "").encode())
    for file in files:
        digest.update(content_hash(file))
    return CACHE / digest.hexdigest()


def check(source: Path, command: Command) -> Outcome:
    entry = cache_entry(source, command)
    if entry and entry.exists():
        return Outcome(remembered=True)
    result = subprocess.run(
        [
            "clang-tidy",
            "--quiet",
            f"--config-file={ROOT / '.clang-tidy'}",
            source,
            "--",
            *command.flags,
            *command.clang_flags,
        ],
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        return Outcome(complaints=result.stdout + result.stderr or f"{source}: clang-tidy failed")
    if entry:
        entry.touch()
    return Outcome()


def translation_units(commands: dict[Path, Command]) -> list[Path]:
    """Between them, these hold every source file."""
    groups = [file for file in commands if file.parent.name == "Unity"]
    grouped = {
        Path(name).resolve()
        for group in groups
        for name in re.findall(r'#include "(.+)"', group.read_text())
    }
    sources = {file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*.cc")}
    return groups + sorted(sources - grouped)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="*", help="all C++ source files by default")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    commands = read_commands(arguments.build)
    sources = [file.resolve() for file in arguments.files] or translation_units(commands)
    # For files without a command of their own, such as the test of the installed library.
    usual = commands[ROOT / "src" / "base" / "format.cc"]
    cuda_headers = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "include")
    cuda = Command(usual.compiler, [*usual.flags, f"-isystem{cuda_headers}", '-DSAMEBIT_IMAGE=""'])
    commands = {x: cuda for x in sources if "cuda" in x.parts[-3:]} | commands
    windows = Command(
        "x86_64-w64-mingw32-g++-posix",
        [*usual.flags, "-D_stdcall=__stdcall"],
        ("--target=x86_64-w64-mingw32",),
    )
    commands |= {x: windows for x in sources if "windows" in str(x.relative_to(x.parents[1]))}
    CACHE.mkdir(parents=True, exist_ok=True)

    failed = remembered = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(lambda file: check(file, commands.get(file, usual)), sources):
            print(outcome.complaints, end="", flush=True)
            failed += bool(outcome.complaints)
            remembered += outcome.remembered
    print(f"clang-tidy: {failed} of {len(sources)} units fail; {remembered} were known to pass")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
