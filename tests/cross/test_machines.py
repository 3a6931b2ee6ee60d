"""The same bits from every build, on real and emulated CPUs. `make test-cross` makes the builds."""

import json
import os
import platform
from dataclasses import dataclass
from pathlib import Path

import conformance
import demo
import numpy as np
import onnx
import pytest
from graphs import model_of

HOST = platform.machine()


@dataclass(frozen=True)
class Machine:
    preset: str
    target: str
    """The CPU target that samebit must choose here."""
    emulator: str = ""

    def samebit(self, *arguments):
        executable = demo.ROOT / "build" / self.preset / "samebit"
        assert executable.exists(), f"{executable} does not exist: run `make test-cross`"
        environment = {key: value for key, value in os.environ.items() if key != "SAMEBIT_TARGET"}
        return demo.output_of(*self.emulator.split(), executable, *arguments, env=environment)


def host_target():
    if HOST == "aarch64":
        return "neon"
    features = set(Path("/proc/cpuinfo").read_text().split())
    if {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd", "avx512_vnni"} <= features:
        return "avx512"
    return "avx2" if {"avx2", "fma", "f16c", "bmi2"} <= features else "sse2"


def preset_for(architecture):
    return "native" if architecture == HOST else architecture


def rvv(bits):
    return Machine("riscv64", "rvv", f"qemu-riscv64 -cpu rv64,v=true,vlen={bits},vext_spec=v1.0")


MACHINES = {
    "host-gcc": Machine("native", host_target()),
    "host-clang": Machine("clang", host_target()),
    "x86_64-nehalem": Machine(preset_for("x86_64"), "sse2", "qemu-x86_64 -cpu Nehalem"),
    "x86_64-haswell": Machine(preset_for("x86_64"), "avx2", "qemu-x86_64 -cpu Haswell"),
    "aarch64": Machine(preset_for("aarch64"), "neon", "qemu-aarch64 -cpu cortex-a53"),
    "riscv64": Machine("riscv64", "portable", "qemu-riscv64 -cpu rv64,v=false"),
    "riscv64-rvv128": rvv(128),
    "riscv64-rvv256": rvv(256),
}


@pytest.fixture(params=MACHINES.values(), ids=MACHINES)
def machine(request):
    return request.param


def test_the_fastest_target_is_chosen(machine):
    assert json.loads(machine.samebit("info", "--json"))["target"] == machine.target


def test_the_committed_fingerprints_hold(machine):
    assert machine.target in machine.samebit("selftest")


def test_the_demo_has_the_fingerprint_in_the_readme(machine):
    assert demo.fingerprint_in(machine.samebit(*demo.ARGUMENTS)) == demo.promised_fingerprint()


def test_exported_networks_give_the_answers_of_pytorch(machine):
    report = machine.samebit("test", "tests/exported")
    assert "linear_relu" in report
    assert "lstm" in report


def test_integer_products_do_not_saturate(machine, tmp_path):
    graph = "g (uint8[1, 64] a) => (int32[1, 1] y) { y = MatMulInteger(a, b) }"
    model, a, result = tmp_path / "model.onnx", tmp_path / "a.npy", tmp_path / "result.npz"
    onnx.save(model_of(graph, b=np.full((64, 1), 127, np.int8)), model)
    np.save(a, np.full((1, 64), 255, np.uint8))
    machine.samebit("run", model, "--input", f"a={a}", "--output", result)
    assert np.load(result)["y"].tolist() == [[2072640]]


def conformance_fingerprints(machine, *options):
    report = json.loads(machine.samebit("test", "--json", *options, *conformance.EXPECTED_TO_PASS))
    return {case["name"]: case["fingerprints"] for case in report["cases"]}


@pytest.fixture(scope="module")
def fingerprints_of_the_host():
    fingerprints = conformance_fingerprints(MACHINES["host-gcc"], "--backend", "reference")
    assert len(fingerprints) == len(conformance.EXPECTED_TO_PASS)
    assert all(fingerprints.values())
    return fingerprints


def test_conformance_cases_have_the_bits_of_the_host(machine, fingerprints_of_the_host):
    assert conformance_fingerprints(machine) == fingerprints_of_the_host
