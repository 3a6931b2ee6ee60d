// The optional instruction sets that this CPU has and its operating system allows.
#pragma once

namespace samebit {

struct CpuFeatures {
  /// With FMA, F16C, BMI and BMI2.
  bool avx2 = false;
  /// With AVX-512 F, VL, DQ, BW and CD, and all of the above.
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

}  // namespace samebit
