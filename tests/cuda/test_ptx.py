"""The embedded machine code is made from this PTX, whose arithmetic must all be IEEE 754's."""

import re
import subprocess

import demo
import pytest

BUILD = demo.ROOT / "build" / "cuda"
ARITHMETIC = {"add", "sub", "mul", "div", "fma", "sqrt", "rcp"}
EXACT = {"ld", "st", "mov", "selp", "setp", "neg", "abs", "copysign", "cvt", "min", "max", "testp"}


def inexact_instructions(ptx):
    """Without .rn, the assembler may fuse a multiplication with an addition."""
    found = set()
    for instruction in re.findall(r"^\s*(?:@!?%\w+\s+)?([a-z]\w*(?:\.\w+)+)\s", ptx, re.MULTILINE):
        name, *modifiers = instruction.split(".")
        is_float = {"f16", "f16x2", "bf16", "tf32", "f32", "f64"} & set(modifiers)
        is_allowed = name in EXACT or (name in ARITHMETIC and "rn" in modifiers)
        if {"ftz", "approx", "full", "sat"} & set(modifiers) or (is_float and not is_allowed):
            found.add(instruction)
    return found


def nvcc():
    return re.search(r"SAMEBIT_NVCC:\w+=(.+)", (BUILD / "CMakeCache.txt").read_text())[1]


def test_no_instruction_is_approximate_or_flushes_to_zero():
    ptx = (BUILD / "cuda" / "module.ptx").read_text()
    assert {"fma.rn.f32", "div.rn.f32", "sqrt.rn.f32", "dp4a.s32.s32"} <= set(ptx.split())
    assert inexact_instructions(ptx) == set()


@pytest.mark.parametrize(
    ("flag", "instruction"),
    [
        ("--fmad=true", "mul.f32"),
        ("--ftz=true", "mul.rn.ftz.f32"),
        ("--prec-div=false", "div.full.f32"),
        ("--prec-sqrt=false", "sqrt.approx.f32"),
    ],
)
def test_the_check_finds_what_each_bad_flag_does(flag, instruction, tmp_path):
    (tmp_path / "bad.cu").write_text(
        "__global__ void f(float* x) { *x = sqrtf(x[1] * x[2]) / x[3]; }"
    )
    flags = {"--fmad": "--fmad=false", flag.split("=")[0]: flag}.values()
    demo.output_of(nvcc(), *flags, "-ptx", "bad.cu", cwd=tmp_path)
    assert instruction in inexact_instructions((tmp_path / "bad.ptx").read_text())


def test_no_kernel_spills_registers_on_hopper(tmp_path):
    command = [nvcc(), "-arch=sm_90", "-cubin", "-Xptxas=-v", BUILD / "cuda" / "module.ptx"]
    report = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}
