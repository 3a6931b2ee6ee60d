"""Builds a program on each language's binding of ONNX Runtime, under build/clients.

Each program knows only the real library. Its `switch` is how a user points it at ours by hand.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import demo

from zoo import cache

EXECUTABLE = Path(sys.executable).with_name("samebit")
GO_BINDING = "github.com/yalue/onnxruntime_go"
# The C++ program is built against a real release, as one that a user already has would be.
ORT_PACKAGE = "onnxruntime-cpp=1.24.2=*cpu"
JULIA_PACKAGE = "julia=1.12.5"


@dataclass
class Program:
    command: list
    variables: dict = field(default_factory=dict)
    switch: dict = field(default_factory=dict)

    def _complete(self, words, cwd):
        variables = os.environ | {name: str(value) for name, value in self.variables.items()}
        result = subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, f"{words}:\n{result.stdout}{result.stderr}"
        return result

    def run(self, *arguments, cwd=demo.ROOT):
        return self._complete([*self.command, *arguments], cwd).stdout

    def switched(self):
        return Program(self.command, self.variables | self.switch)

    def under_exec(self, *arguments, cwd=demo.ROOT, options=()):
        """Fails unless `samebit exec` says that samebit ran models, and has no complaint."""
        words = [EXECUTABLE, "exec", *options, "--", *self.command, *arguments]
        result = self._complete(words, cwd)
        first, *others = re.findall(r"(?m)^note: (.*)", result.stderr)
        assert re.match("samebit ran (?!NO)", first), result.stderr
        assert all(note.startswith("captured ") for note in others), result.stderr
        return result.stdout


def libraries_in(process_map):
    """Those with code in the process."""
    return set(re.findall(r" r-xp .* (/\S*/libonnxruntime\.so[\d.]*)$", process_map, re.MULTILINE))


def conda_environment(*packages):
    """In place, since such an environment cannot be moved."""
    prefix = cache.root() / f"conda-{packages[0].split('=')[0]}-{packages[0].split('=')[1]}"
    with cache.lock(prefix.name):
        if not (prefix / "complete").exists():
            conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
            assert conda, f"{packages[0]} comes from conda-forge: put micromamba on PATH"
            shutil.rmtree(prefix, ignore_errors=True)
            options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
            demo.output_of(conda, "create", *options, "--prefix", prefix, *packages)
            (prefix / "complete").touch()
    return prefix


def workspace(name, *requirements):
    demo.output_of(demo.ROOT / "tools" / "require.sh", *requirements)
    folder = demo.ROOT / "build" / "clients" / name
    return shutil.copytree(Path(__file__).with_name(name), folder, dirs_exist_ok=True)


def cxx(library):
    folder, release = workspace("cxx"), conda_environment(ORT_PACKAGE)
    options = [f"-I{release}/include", f"{release}/lib/libonnxruntime.so"]
    options += ["-Wl,--allow-shlib-undefined", "-std=c++20", "-oembed"]
    demo.output_of(os.environ.get("CXX", "c++"), "embed.cc", *options, cwd=folder)
    paths = {"LD_LIBRARY_PATH": release / "lib"}, {"LD_LIBRARY_PATH": library.parent}
    return Program([folder / "embed"], *paths)


def java(library, source="Embed.java"):
    folder = workspace("java", "javac=default-jdk-headless", "mvn=maven")
    demo.output_of("mvn", "--quiet", "dependency:copy-dependencies", cwd=folder)
    switch = {"JAVA_TOOL_OPTIONS": f"-Donnxruntime.native.onnxruntime.path={library}"}
    return Program(["java", "-cp", folder / "target/dependency/*", folder / source], {}, switch)


def node(library, name="node"):
    folder = workspace(name, "npm=npm")
    # The package's script would download CUDA libraries.
    demo.output_of("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
    return Program(["node", folder / "embed.js"], {}, {"LD_PRELOAD": library})


def real_library():
    return conda_environment(ORT_PACKAGE) / "lib" / "libonnxruntime.so"


def rust(library):
    folder = workspace("rust", "cargo=cargo")
    demo.output_of("cargo", "build", "--quiet", cwd=folder)
    paths = ({"ORT_DYLIB_PATH": path} for path in (real_library(), library))
    return Program([folder / "target/debug/embed"], *paths)


def go(library):
    folder = workspace("go", "go=golang")
    demo.output_of("go", "build", "-mod=mod", "-buildvcs=false", "-o", "embed", cwd=folder)
    paths = ({"ONNXRUNTIME_SHARED_LIBRARY_PATH": path} for path in (real_library(), library))
    return Program([folder / "embed"], *paths)
