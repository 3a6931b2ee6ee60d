"""selftest can fail: the native build with one target's kernels spoilt, as a user might."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import compilation
import demo
from machines import HOST

BUILD = demo.ROOT / "build" / "native"

SATURATING = """
  const hn::Repartition<std::int16_t, IntTag> shorts;
  const auto pairs = hn::SatWidenMulPairwiseAdd(
      shorts, hn::BitCast(hn::Repartition<std::uint8_t, IntTag>(), a),
      hn::BitCast(hn::Repartition<std::int8_t, IntTag>(), b));
  return add_int16_products(hn::BitCast(IntTag(), pairs), hn::Set(IntTag(), 0x10001), sum);
"""


def failures_with(flags, target, folder):
    def compile_group(numbered):
        number, (command, source) = numbered
        demo.output_of(*command, *flags, "-c", source, "-o", folder / f"{number}.o", cwd=BUILD)
        return folder / f"{number}.o"

    groups = enumerate(compilation.kernel_commands(BUILD, target))
    with ThreadPoolExecutor() as pool:
        compilation.link_executable(BUILD, pool.map(compile_group, groups), folder / "samebit")
    result = subprocess.run([folder / "samebit", "selftest"], capture_output=True, text=True)
    assert result.returncode == 1
    failures = re.findall(r"FAIL kernel '(.+)' on (\w+):", result.stdout)
    # A host that has avxvnni runs most of avx2's kernels under that name too.
    assert {place.replace("avxvnni", "avx2") for _, place in failures} == {target}
    return {kernel for kernel, _ in failures}


def test_contraction_fails_selftest(tmp_path):
    target = "avx2" if HOST == "x86_64" else "neon"
    assert "elementwise" in failures_with(["-ffp-contract=fast"], target, tmp_path)


def test_a_saturating_integer_kernel_fails_selftest(tmp_path):
    header = "cpu/simd/bytes.h"
    text = (demo.ROOT / "src" / header).read_text()
    opening = "Integers add_byte_products(Integers a, Integers b, Integers sum) {"
    assert opening in text
    (tmp_path / header).parent.mkdir(parents=True)
    (tmp_path / header).write_text(text.replace(opening, opening + SATURATING))
    target = "sse2" if HOST == "x86_64" else "neon"
    kernels = failures_with(["-iquote", tmp_path], target, tmp_path)
    # The models of dynamic quantization end in an integer product, and QAttention starts with one.
    assert kernels - {"attention"} == {"int8 gemm", "int8 conv", "int8 lstm", "quantize"}
