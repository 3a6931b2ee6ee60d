// The optional instruction sets that this CPU has and its operating system allows.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace samebit {

struct CpuFeatures {
  /// True only if FMA, F16C, BMI and BMI2 are there too.
  bool avx2 = false;
  /// VNNI's instructions on AVX2's registers. True only if `avx2` is.
  bool avx_vnni = false;
  /// True only if AVX-512 F, VL, DQ, BW and CD are there too, and `avx2` is true.
  bool avx512_vnni = false;
  /// AArch64's products of signed bytes, and of signed by unsigned ones.
  bool dotprod = false;
  bool i8mm = false;
  /// 32-bit Arm's fused multiply-add.
  bool vfpv4 = false;
  /// Version 1.0 of RISC-V's vectors.
  bool rvv = false;
};

CpuFeatures cpu_features();

/// Whether a RISC-V CPU has version 1.0 of the vectors. Linux's `capabilities` say only that it has
/// some: boards with the draft 0.7 set the same bit. `try_vector_type` asks the CPU for a vector
/// type that only 1.0 knows, and returns its register vtype.
bool has_ratified_vectors(std::uint64_t capabilities, FunctionRef<std::uint64_t()> try_vector_type);

}  // namespace samebit
