"""Sets and observes the calling thread's floating-point mode, on x86-64 and AArch64 Linux."""

import contextlib
import ctypes
import ctypes.util
import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass

DEFAULT = "to nearest"
FLUSH_TO_ZERO = "flush to zero"
OTHER_MODES = (FLUSH_TO_ZERO, "upward", "downward", "toward zero")


@dataclass(frozen=True)
class Architecture:
    """The constants of <fenv.h>, and which 32-bit word of fenv_t is the control register."""

    rounding: dict[str, int]
    control_word: int
    flush_bits: int


ARCHITECTURES = {
    # MXCSR has one bit to flush results and another to read subnormal operands as zero.
    "x86_64": Architecture({"downward": 0x400, "upward": 0x800, "toward zero": 0xC00}, 7, 0x8040),
    "aarch64": Architecture(
        {"upward": 0x400000, "downward": 0x800000, "toward zero": 0xC00000}, 0, 1 << 24
    ),
}

Environment = ctypes.c_uint32 * 8


def observed() -> str:
    """Names the thread's mode from what arithmetic does, not from what a register says."""
    smallest_normal = sys.float_info.min
    if smallest_normal / 2 == 0:
        return FLUSH_TO_ZERO
    if 1 + smallest_normal > 1:
        return "upward"
    if -1 - smallest_normal < -1:
        return "downward"
    if 1 - smallest_normal < 1:
        return "toward zero"
    return DEFAULT


@contextlib.contextmanager
def using(mode: str) -> Iterator[None]:
    """Puts the thread in one of OTHER_MODES for the length of a `with` block."""
    architecture = ARCHITECTURES[platform.machine()]
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    saved = Environment()
    libm.fegetenv(saved)
    try:
        if mode == FLUSH_TO_ZERO:
            flushing = Environment.from_buffer_copy(saved)
            flushing[architecture.control_word] |= architecture.flush_bits
            libm.fesetenv(flushing)
        else:
            libm.fesetround(architecture.rounding[mode])
        yield
    finally:
        libm.fesetenv(saved)
