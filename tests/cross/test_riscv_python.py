"""pip builds the wheel in Debian 13's Python for RISC-V, under QEMU, and the module runs there.

Only the compiler is the host's: an emulated one would take hours. Making the root needs root.
"""

import os
import shlex
import shutil
import sys

import debian
import demo
import numpy as np
import pytest
import tomllib

import samebit

FOLDER = demo.ROOT / "build" / "riscv64-python"
ROOT = FOLDER / "root"
NETWORK = demo.ROOT / "tests" / "exported" / "linear_relu" / "model.onnx"


@pytest.fixture(scope="module")
def python():
    """A script that stands for the foreign interpreter, in the programs that it starts too."""
    debian.unpack(ROOT, "riscv64", "trixie", "python3 python3-numpy python3-pip libpython3-dev")
    libraries = ROOT / "usr/lib/riscv64-linux-gnu"
    script = ROOT / "usr/bin/python-emulated"
    command = ["qemu-riscv64", "-L", ROOT, "-0", script]
    command += ["-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"]
    command += ["-E", f"PYTHONHOME={ROOT}/usr", "-E", f"PYTHONPATH={FOLDER}/packages"]
    command += [ROOT / "usr/bin/python3"]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return script


def install(python, *arguments):
    options = ["--quiet", "--upgrade", "--target", FOLDER / "packages"]
    demo.output_of(python, "-m", "pip", "install", *options, *arguments)


@pytest.fixture(scope="module")
def wheel(python, tmp_path_factory):
    project = tomllib.loads((demo.ROOT / "pyproject.toml").read_text())
    install(sys.executable, *(x for x in project["build-system"]["requires"] if "numpy" not in x))
    folder = tmp_path_factory.mktemp("wheel")
    # Debian keeps pyconfig.h among the headers of its C library, and the compiler has its own.
    headers = FOLDER / "include" / "riscv64-linux-gnu"
    shutil.copytree(
        ROOT / "usr/include/riscv64-linux-gnu/python3.13",
        headers / "python3.13",
        dirs_exist_ok=True,
    )
    # Debian's NumPy names its headers by a path that holds only inside the root.
    numpy_headers = ROOT / "usr/lib/riscv64-linux-gnu/python3-numpy/numpy/_core/include"
    environment = os.environ | {
        "CMAKE_TOOLCHAIN_FILE": str(demo.ROOT / "cmake/toolchains/riscv64.cmake"),
        "CPLUS_INCLUDE_PATH": f"{headers.parent}:{numpy_headers}",
    }
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", folder]
    demo.output_of(python, "-m", "pip", "wheel", *options, ".", env=environment)
    (path,) = folder.glob("samebit-*riscv64.whl")
    return path


def test_the_wheel_runs_a_network_with_the_bits_of_the_host(python, wheel, tmp_path):
    install(python, "--no-deps", "--no-index", wheel)
    x = np.linspace(-3, 3, 11, dtype=np.float32).reshape(-1, 1)
    np.save(tmp_path / "x.npy", x)
    script = """
import platform, sys, numpy as np, samebit
np.save("y.npy", samebit.InferenceSession(sys.argv[1]).run(None, {"x": np.load("x.npy")})[0])
print(platform.machine())
"""
    assert demo.output_of(python, "-c", script, NETWORK, cwd=tmp_path) == "riscv64\n"
    expected = samebit.InferenceSession(NETWORK).run(None, {"x": x})[0]
    assert np.load(tmp_path / "y.npy").tobytes() == expected.tobytes()
