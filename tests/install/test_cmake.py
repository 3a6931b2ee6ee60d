"""The C++ library as a CMake project finds it, and what the build refuses."""

import re
import subprocess

import demo
import numpy as np
import pytest


@pytest.fixture(scope="module", params=["static", "shared"])
def prefix(request, tmp_path_factory):
    """An installation, moved after it was made."""
    build = demo.ROOT / "build" / "install"
    shared = f"-DBUILD_SHARED_LIBS={request.param == 'shared'}"
    folder = tmp_path_factory.mktemp(request.param)
    demo.output_of("cmake", "-G", "Ninja", "-B", build, shared, "-DCMAKE_INSTALL_LIBDIR=lib")
    demo.output_of("cmake", "--build", build)
    demo.output_of("cmake", "--install", build, "--prefix", folder / "first")
    library = "libsamebit.so" if request.param == "shared" else "libsamebit.a"
    assert (folder / "first" / "lib" / library).exists()
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def consumer(prefix):
    source, build = demo.ROOT / "tests" / "install" / "consumer", prefix.with_name("consumer")
    demo.output_of(
        "cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    demo.output_of("cmake", "--build", build)
    return build / "consumer"


def test_a_program_gets_the_bits_of_the_installed_executable(consumer, prefix, tmp_path):
    blank = tmp_path / "blank.npy"
    np.save(blank, np.zeros((1, 1, 8, 8), np.float32))
    printed = demo.output_of(
        prefix / "bin" / "samebit", "run", demo.MODEL, f"--input=image={blank}"
    )
    assert demo.fingerprint_in(demo.output_of(consumer, demo.MODEL)) == demo.fingerprint_in(printed)


def test_a_program_can_catch_errors(consumer):
    result = subprocess.run([consumer, "absent.onnx"], capture_output=True, text=True)
    assert result.returncode == 2
    assert re.match(r"caught: .*absent\.onnx", result.stdout)


def test_the_executable_names_the_c_library_beside_it(prefix):
    assert f"{prefix}/lib/samebit/libonnxruntime.so.1" in demo.output_of(
        prefix / "bin/samebit", "info"
    )


def libraries_needed_by(binary):
    return set(re.findall(r"NEEDED.*\[(lib[^.]+)", demo.output_of("readelf", "-d", binary)))


def test_the_library_needs_only_the_c_and_cxx_runtimes(consumer, prefix):
    runtimes = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libstdc++"}
    for binary in [consumer, *prefix.glob("lib/*.so"), prefix / "lib/samebit/libonnxruntime.so"]:
        assert {"libc"} <= libraries_needed_by(binary) <= runtimes | {"libsamebit"}
    assert libraries_needed_by(prefix / "bin" / "samebit") <= runtimes | {"libz"}


def test_each_stripped_library_is_under_8_mb(prefix, tmp_path):
    for library in [*prefix.glob("lib/*.so"), prefix / "lib/samebit/libonnxruntime.so"]:
        demo.output_of("strip", library, "-o", tmp_path / "stripped")
        assert (tmp_path / "stripped").stat().st_size < 8 * 10**6


@pytest.mark.parametrize(
    ("setting", "fragment"),
    [
        ("CMAKE_CXX_FLAGS=-ffast-math", "-ffast-math"),
        ("CMAKE_CXX_FLAGS_RELEASE=-Ofast", "-Ofast"),
        ("CMAKE_MODULE_LINKER_FLAGS=-funsafe-math-optimizations", "-funsafe-math-optimizations"),
        ("SAMEBIT_DEPS_DIR=examples", "libhwy"),
    ],
)
def test_a_bad_configuration_is_refused(setting, fragment, tmp_path):
    command = ["cmake", "-G", "Ninja", "-S", demo.ROOT, "-B", tmp_path, f"-D{setting}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert fragment in result.stderr
