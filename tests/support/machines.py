"""The builds that `make test-cross` makes, and the real and emulated machines that run them."""

import os
import platform
from dataclasses import dataclass
from pathlib import Path

import demo

HOST = platform.machine()


@dataclass(frozen=True)
class Machine:
    preset: str
    target: str
    """The CPU target that samebit must choose here."""
    emulator: str = ""

    @property
    def build(self):
        return demo.ROOT / "build" / self.preset

    def run(self, program, *arguments, cwd=demo.ROOT, statuses=(0,)):
        assert program.exists(), f"{program} does not exist: run `make test-cross`"
        environment = {key: value for key, value in os.environ.items() if key != "SAMEBIT_TARGET"}
        environment |= {
            "WINEPREFIX": str(demo.ROOT / "build" / "wine"),
            "WINEDEBUG": "-all",
            "LC_ALL": "C.UTF-8",
        }
        return demo.output_of(
            *self.emulator.split(), program, *arguments, cwd=cwd, env=environment, statuses=statuses
        )

    def samebit(self, *arguments, cwd=demo.ROOT, statuses=(0,)):
        name = "samebit.exe" if self.preset == "windows" else "samebit"
        return self.run(self.build / name, *arguments, cwd=cwd, statuses=statuses)


def host_target():
    features = set(Path("/proc/cpuinfo").read_text().split())
    needs = {
        "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd", "avx512_vnni"},
        "avxvnni": {"avx2", "fma", "f16c", "bmi2", "avx_vnni"},
        "avx2": {"avx2", "fma", "f16c", "bmi2"},
        "sse2": {"sse2"},
        "i8mm": {"asimddp", "i8mm"},
        "dotprod": {"asimddp"},
        "neon": {"asimd"},
    }
    return next(target for target, needed in needs.items() if needed <= features)


def preset_for(architecture):
    return "native" if architecture == HOST else architecture


def emulated(architecture, target, cpu):
    emulator = f"qemu-{architecture.replace('armv7', 'arm')} -cpu {cpu}"
    return Machine(preset_for(architecture), target, emulator)


def rvv(bits):
    return emulated("riscv64", "rvv", f"rv64,v=true,vlen={bits},vext_spec=v1.0")


MACHINES = {
    "host-gcc": Machine("native", host_target()),
    "host-clang": Machine("clang", host_target()),
    "x86_64-nehalem": emulated("x86_64", "sse2", "Nehalem"),
    "x86_64-haswell": emulated("x86_64", "avx2", "Haswell"),
    "aarch64-cortex-a53": emulated("aarch64", "neon", "cortex-a53"),
    "aarch64-cortex-a76": emulated("aarch64", "dotprod", "cortex-a76"),
    "aarch64-max": emulated("aarch64", "i8mm", "max,sme=off"),
    "armv7-cortex-a8": emulated("armv7", "portable", "cortex-a8"),
    "armv7-cortex-a15": emulated("armv7", "vfpv4", "cortex-a15"),
    "riscv64": emulated("riscv64", "portable", "rv64,v=false"),
    "riscv64-rvv128": rvv(128),
    "riscv64-rvv256": rvv(256),
    "riscv64-rvv1024": rvv(1024),
}
# Wine is no emulator, and needs an x86-64 host.
if HOST == "x86_64":
    MACHINES["windows"] = Machine("windows", host_target(), "wine")
