"""Nothing that we ship calls a math function whose result depends on the C library."""

import ctypes
import ctypes.util
import os

import demo
import pytest

import samebit

# IEEE 754 or the C standard fixes every bit of these results. Not so for fmin and fmax of zeros.
EXACT_FUNCTIONS = {
    name + suffix
    for name in (
        *("ceil", "floor", "nearbyint", "rint", "round", "roundeven", "trunc"),
        *("llrint", "llround", "lrint", "lround"),
        *("copysign", "fabs", "fma", "fmod", "modf", "nextafter", "remainder", "sqrt"),
        *("frexp", "ilogb", "ldexp", "logb", "scalbn"),
    )
    for suffix in ("", "f")
}
MODE_FUNCTIONS = {"fegetenv", "fegetround", "fesetenv", "fesetround"}


def inexact_imports(binary):
    flags = ["--undefined-only"] if str(binary).endswith(".a") else ["--undefined-only", "-D"]
    lines = demo.output_of("nm", *flags, binary).splitlines()
    imports = {line.split()[1].partition("@")[0] for line in lines if len(line.split()) == 2}
    assert imports, f"{binary} imports nothing, so this check would be blind"
    libm, libc = (ctypes.CDLL(ctypes.util.find_library(name)) for name in ("m", "c"))
    # A search of libm also finds all that is in libc.
    from_libm = {name for name in imports if hasattr(libm, name) and not hasattr(libc, name)}
    return from_libm - EXACT_FUNCTIONS - MODE_FUNCTIONS


@pytest.mark.parametrize("product", ["library", "executable", "module", "C ABI"])
def test_only_exact_functions_are_imported(product, samebit_executable):
    binary = {
        "library": samebit_executable.with_name("libsamebit.a"),
        "executable": samebit_executable,
        "module": samebit._native.__file__,
        "C ABI": samebit_executable.parent / "lib" / "samebit" / "libonnxruntime.so.1",
    }[product]
    assert inexact_imports(binary) == set()


def test_the_check_finds_inexact_functions(tmp_path):
    source, library = tmp_path / "careless.cc", tmp_path / "careless.so"
    source.write_text("""#include <math.h>
        double f(double x) { return exp(x) + tanhf(x) + sqrtl(x) + fmod(x, 3); }""")
    demo.output_of(os.environ.get("CXX", "c++"), "-shared", "-fPIC", source, "-o", library)
    assert inexact_imports(library) == {"exp", "sqrtl", "tanhf"}
