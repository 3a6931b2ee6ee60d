"""Debian 13's Python for another CPU, under QEMU, with a wheel of samebit that pip builds there.

Only the compiler is the host's: an emulated one would take hours. Making the root needs root.
"""

import functools
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import debian
import demo
import tomllib

DEBIAN_NAMES = {"aarch64": "arm64", "riscv64": "riscv64"}
# Without SME, QEMU emulates AArch64 much faster.
CPU_OPTIONS = {"aarch64": ["-cpu", "max,sme=off"], "riscv64": []}


@functools.cache
def with_samebit(cpu):
    """A script that stands for the foreign interpreter, in the programs that it starts too."""
    folder = demo.ROOT / "build" / f"{cpu}-python"
    python = _interpreter(cpu, folder)
    project = tomllib.loads((demo.ROOT / "pyproject.toml").read_text())
    tools = (x for x in project["build-system"]["requires"] if "numpy" not in x)
    _install(sys.executable, folder, *tools)
    with tempfile.TemporaryDirectory() as wheels:
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", wheels]
        demo.output_of(python, "-m", "pip", "wheel", *options, ".", env=_compiler(cpu, folder))
        (wheel,) = Path(wheels).glob(f"samebit-*{cpu}.whl")
        _install(python, folder, "--no-deps", "--no-index", wheel)
    return python


def _interpreter(cpu, folder):
    root = folder / "root"
    packages = "python3 python3-numpy python3-pip libpython3-dev"
    debian.unpack(root, DEBIAN_NAMES[cpu], "trixie", packages)
    libraries = root / f"usr/lib/{cpu}-linux-gnu"
    script = root / "usr/bin/python-emulated"
    command = [f"qemu-{cpu}", *CPU_OPTIONS[cpu], "-L", root, "-0", script]
    command += ["-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"]
    command += ["-E", f"PYTHONHOME={root}/usr", "-E", f"PYTHONPATH={folder}/packages"]
    command += [root / "usr/bin/python3"]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return script


def _install(python, folder, *arguments):
    options = ["--quiet", "--upgrade", "--target", folder / "packages"]
    demo.output_of(python, "-m", "pip", "install", *options, *arguments)


def _compiler(cpu, folder):
    """The environment in which pip's build finds the cross compiler and the foreign headers."""
    triple = f"{cpu}-linux-gnu"
    # Debian keeps pyconfig.h among the headers of its C library, and the compiler has its own.
    shutil.copytree(
        folder / f"root/usr/include/{triple}/python3.13",
        folder / f"include/{triple}/python3.13",
        dirs_exist_ok=True,
    )
    # Debian's NumPy names its headers by a path that holds only inside the root.
    numpy_headers = folder / f"root/usr/lib/{triple}/python3-numpy/numpy/_core/include"
    return os.environ | {
        "CMAKE_TOOLCHAIN_FILE": str(demo.ROOT / f"cmake/toolchains/{cpu}.cmake"),
        "CPLUS_INCLUDE_PATH": f"{folder / 'include'}:{numpy_headers}",
    }
