// WebAssembly has no scalar fused multiply-add, so the linker sends callers of fma and fmaf here.
// Each module compiles this file for itself.

#include "numerics/software_fma.h"

#ifdef __wasm_relaxed_simd__
#include <wasm_simd128.h>
#endif

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming): the linker's names.

extern "C" float __wrap_fmaf(float a, float b, float c) {
#ifdef __wasm_relaxed_simd__
  return wasm_f32x4_extract_lane(
      wasm_f32x4_relaxed_madd(wasm_f32x4_splat(a), wasm_f32x4_splat(b), wasm_f32x4_splat(c)), 0);
#else
  return samebit::numerics::software_fma(a, b, c);
#endif
}

extern "C" double __wrap_fma(double a, double b, double c) {
#ifdef __wasm_relaxed_simd__
  return wasm_f64x2_extract_lane(
      wasm_f64x2_relaxed_madd(wasm_f64x2_splat(a), wasm_f64x2_splat(b), wasm_f64x2_splat(c)), 0);
#else
  return samebit::numerics::software_fma(a, b, c);
#endif
}

// NOLINTEND(*-reserved-identifier, *-identifier-naming)
