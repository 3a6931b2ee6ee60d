"""The make targets, CMake options and presets that the release's docs show still exist."""

import json
import re

import demo

TARGETS = """build demo test lint format deps cross test-cross test-foreign dist dist-python
    test-install test-models test-clients test-diagnosis test-cuda test-sanitizers fuzz bench
    bench-operators bench-resources bench-gemm bench-limits test-accuracy test-all preset-%"""
CMAKE_OPTIONS = """BUILD_SHARED_LIBS SAMEBIT_BUILD_PYTHON SAMEBIT_BUILD_TESTS SAMEBIT_BUILD_CUDA
    SAMEBIT_GROUP_SOURCES SAMEBIT_ONLY_TARGET SAMEBIT_NVCC SAMEBIT_CUDA_ARCHITECTURES
    SAMEBIT_DEPS_DIR SAMEBIT_GITHUB_URL"""
VARIABLES = "SAMEBIT_DEPS_DIR CMAKE_PREFIX_PATH CONDA_PREFIX CUDA_HOME ANDROID_NDK_HOME"
PRESETS = """aarch64 aarch64-dynamic riscv64 riscv64-dynamic x86_64 x86_64-dynamic armv7 windows
    macos-arm64 macos-x86_64 android-arm64 android-armv7 clang"""


def text_of(*patterns):
    paths = [path for pattern in patterns for path in demo.ROOT.glob(pattern)]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def missing(names, found):
    return set(names.split()) - set(found)


def test_the_make_targets_and_their_variables_exist():
    makefile = text_of("Makefile")
    assert missing(TARGETS, re.findall(r"^([\w%-]+):", makefile, re.MULTILINE)) == set()
    assert missing("JOBS PYTHON ARGS", re.findall(r"\$\((\w+)\)", makefile)) == set()


def test_the_cmake_options_exist():
    text = text_of("CMakeLists.txt", "cmake/*.cmake")
    declared = re.findall(r"(?:option\(|find_program\(|set\((?=[^)]* CACHE ))(\w+)", text)
    assert missing(CMAKE_OPTIONS, declared) == set()


def test_the_build_reads_its_environment_variables():
    text = text_of("CMakeLists.txt", "cmake/*.cmake", "CMakePresets.json")
    assert missing(VARIABLES, re.findall(r"(?:ENV|env)[{ ](\w+)", text)) == set()


def test_the_presets_exist():
    presets = json.loads(text_of("CMakePresets.json"))["configurePresets"]
    assert missing(PRESETS, [x["name"] for x in presets if not x.get("hidden")]) == set()
