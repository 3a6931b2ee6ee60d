"""libonnxruntime.so.1 as the dynamic linker sees it. Its functions are tested in src/ort_abi."""

import ctypes
import os
import re

import demo
import pytest

CLIENT = """
#include <cstdio>
struct Base { const void* (*api)(unsigned); const char* (*version)(); };
extern "C" const Base* OrtGetApiBase();
int main() { std::puts(OrtGetApiBase()->version()); }
"""


@pytest.fixture
def library(cli):
    return cli.json("info")["ort_library"]


def test_only_the_entry_points_are_exported(library):
    symbols = demo.output_of("nm", "-D", "--defined-only", library)
    assert set(re.findall(r" [B-Za-z] (\w+)", symbols)) == {
        "OrtGetApiBase",
        *(f"OrtSessionOptionsAppendExecutionProvider_{x}" for x in ("CPU", "CUDA", "Nnapi")),
    }
    assert ctypes.CDLL(library).OrtGetApiBase


def test_it_has_the_soname_of_onnx_runtime_and_stays_loaded(library):
    entries = demo.output_of("readelf", "-d", library)
    assert "soname: [libonnxruntime.so.1]" in entries
    assert "NODELETE" in entries


@pytest.mark.parametrize("release", ["1.8.1", "1.24.3", "1.40.0"])
def test_a_program_that_was_linked_with_any_release_starts(library, release, tmp_path):
    compiler = os.environ.get("CXX", "c++")
    (tmp_path / "client.cc").write_text(CLIENT)
    (tmp_path / "release.cc").write_text('extern "C" void OrtGetApiBase() {}')
    (tmp_path / "release.map").write_text(f"VERS_{release} {{ OrtGetApiBase; }};")
    options = "-Wl,-soname,libonnxruntime.so.1,--version-script=release.map"
    demo.output_of(compiler, "-shared", "-fPIC", options, "release.cc", "-orelease", cwd=tmp_path)
    demo.output_of(compiler, "client.cc", "release", "-oclient", cwd=tmp_path)
    assert f"VERS_{release}" in demo.output_of("nm", "-D", tmp_path / "client")
    for variable in ({"LD_LIBRARY_PATH": os.path.dirname(library)}, {"LD_PRELOAD": library}):
        assert demo.output_of(tmp_path / "client", env=os.environ | variable) == "1.31.0\n"
