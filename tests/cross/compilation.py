"""The commands with which a build folder compiles its kernels and links its executable."""

import json
import shlex

import demo


def kernel_commands(build, target):
    """For each group of kernel files, the compiler with its flags, and the file."""
    entries = json.loads((build / "compile_commands.json").read_text())
    for entry in (x for x in entries if f"kernels_{target}.dir" in x["file"]):
        words = shlex.split(entry["command"])
        yield words[: words.index("-o")], entry["file"]


def link_executable(build, objects, output):
    """The objects come before the library, and so take the place of its own."""
    lines = demo.output_of("ninja", "-t", "commands", "samebit_cli", cwd=build).splitlines()
    words = [x for x in shlex.split(lines[-1]) if x not in (":", "&&")]
    place = words.index("-o")
    demo.output_of(*words[:place], *objects, "-o", output, *words[place + 2 :], cwd=build)
