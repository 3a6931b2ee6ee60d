"""The macOS builds cannot run here. They are for the right CPU, and need only the system."""

import re

import demo
import pytest


@pytest.mark.parametrize("cpu", ["arm64", "x86_64"])
def test_the_library_exports_the_c_abi_and_needs_only_the_system(cpu):
    library = demo.ROOT / "build" / f"macos-{cpu}" / "lib" / "samebit" / "libonnxruntime.1.dylib"
    options = ["--macho", "--private-header", "--dylibs-used", "--exports-trie"]
    report = demo.output_of("llvm-objdump-19", *options, library)
    assert cpu.upper() in report
    assert "_OrtGetApiBase" in report
    assert "\t@rpath/libonnxruntime.1.dylib" in report
    assert re.findall(r"^\t(/\S+)", report, re.MULTILINE) == ["/usr/lib/libSystem.B.dylib"]
