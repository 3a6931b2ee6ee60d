"""Builds a program on each language's binding of ONNX Runtime, under build/clients.

Each function returns the command, and the variables with which a user points it at our library.
"""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import demo

from zoo import cache

GO_BINDING = "github.com/yalue/onnxruntime_go"
# The C++ program is built against a real release, as one that a user already has would be.
ORT_PACKAGE = "onnxruntime-cpp=1.24.2=*cpu"
JULIA_PACKAGE = "julia=1.12.5"


@dataclass
class Program:
    command: list
    variables: dict = field(default_factory=dict)

    def run(self, *arguments, cwd=demo.ROOT):
        variables = os.environ | {name: str(value) for name, value in self.variables.items()}
        return demo.output_of(*self.command, *arguments, cwd=cwd, env=variables)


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
    return Program([folder / "embed"], {"LD_LIBRARY_PATH": library.parent})


def java(library, source="Embed.java"):
    folder = workspace("java", "javac=default-jdk-headless", "mvn=maven")
    demo.output_of("mvn", "--quiet", "dependency:copy-dependencies", cwd=folder)
    setting = f"-Donnxruntime.native.onnxruntime.path={library}"
    return Program(["java", setting, "-cp", folder / "target/dependency/*", folder / source])


def node(library):
    folder = workspace("node", "npm=npm")
    # The package's script would download CUDA libraries.
    demo.output_of("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
    return Program(["node", folder / "embed.js"], {"LD_PRELOAD": library})


def rust(library):
    folder = workspace("rust", "cargo=cargo")
    demo.output_of("cargo", "build", "--quiet", cwd=folder)
    return Program([folder / "target/debug/embed"], {"ORT_DYLIB_PATH": library})


def go(library):
    folder = workspace("go", "go=golang")
    demo.output_of("go", "build", "-mod=mod", "-buildvcs=false", "-o", "embed", cwd=folder)
    return Program([folder / "embed"], {"ONNXRUNTIME_SHARED_LIBRARY_PATH": library})
