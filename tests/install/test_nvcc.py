"""Somebody who wants only the CPU may have an nvcc that cannot build anything."""

import json
import os
import subprocess
from pathlib import Path

import demo

NVCC = """#!/bin/sh
case "$1" in --version) echo "Cuda compilation tools, release 12.0, V12.0.140"; exit 0;; esac
echo "error: unsupported GNU version! gcc versions later than 12 are not supported!" >&2
exit 1
"""


def test_an_nvcc_that_rejects_the_host_compiler_leaves_a_build_for_the_cpu(tmp_path):
    nvcc = tmp_path / "toolkit" / "bin" / "nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text(NVCC)
    nvcc.chmod(0o755)
    (tmp_path / "toolkit" / "include").mkdir()
    (tmp_path / "toolkit" / "include" / "cuda.h").touch()
    result = subprocess.run(
        ["cmake", "-S", demo.ROOT, "-B", tmp_path / "build"],
        env=os.environ | {"PATH": f"{nvcc.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "unsupported GNU version" in " ".join(result.stderr.split())
    commands = json.loads((tmp_path / "build" / "compile_commands.json").read_text())
    sources = [Path(command["file"]) for command in commands]
    assert [x.name for x in sources if x.parent == demo.ROOT / "src" / "cuda"] == ["absent.cc"]
