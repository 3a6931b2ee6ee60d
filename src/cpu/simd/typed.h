// Vectors of any element type, for kernels that are written once for several types.
#pragma once

#include <type_traits>

#include "cpu/simd/simd.h"

// Whether vectors of float64 have a fused multiply-add.
#define SAMEBIT_FUSES_DOUBLES (!SAMEBIT_EMULATES_FMA && HWY_TARGET != HWY_SCALAR)

namespace samebit::cpu::SAMEBIT_TARGET {

/// These vectors take as many bytes as Floats. Integers should be unsigned, so that they wrap.
template <class T>
struct VectorsOf {
  static constexpr Index kMostElements = kMostLanes * Index{sizeof(float)} / Index{sizeof(T)};
  using Tag = hn::CappedTag<T, kMostElements>;
  using Vector = hn::Vec<Tag>;

  static HWY_INLINE Index width() { return static_cast<Index>(hn::Lanes(Tag())); }
  static HWY_INLINE Vector splat(T value) { return hn::Set(Tag(), value); }

  /// As load() and store() of simd.h.
  static HWY_INLINE Vector load(const T* source, Index count = width()) {
    return count == width() ? hn::LoadU(Tag(), source) : load_some(Tag(), source, count);
  }
  static HWY_INLINE void store(Vector vector, T* target, Index count = width()) {
    if (count == width()) {
      hn::StoreU(vector, Tag(), target);
    } else {
      store_some(vector, Tag(), target, count);
    }
  }

  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector sub(Vector a, Vector b) { return hn::Sub(a, b); }
  static HWY_INLINE Vector mul(Vector a, Vector b) { return hn::Mul(a, b); }

  /// As numerics::multiply_add.
  static HWY_INLINE Vector multiply_add(T a, Vector b, Vector c) {
    if constexpr (std::is_same_v<T, float>) {
      return fma_by_scalar(a, b, c);
    } else {
      return multiply_add_vectors(splat(a), b, c);
    }
  }
  static HWY_INLINE Vector multiply_add_vectors(Vector a, Vector b, Vector c) {
    if constexpr (std::is_integral_v<T>) {
      return add(mul(a, b), c);
    } else {
      static_assert(SAMEBIT_FUSES_DOUBLES || sizeof(T) == 0, "MulAdd would round twice");
#ifdef __wasm_relaxed_simd__
      if constexpr (std::is_same_v<T, float>) {
        return fused_multiply_add(a, b, c);
      } else {
        return Vector{__builtin_wasm_relaxed_madd_f64x2(a.raw, b.raw, c.raw)};
      }
#else
      return hn::MulAdd(a, b, c);
#endif
    }
  }
};

}  // namespace samebit::cpu::SAMEBIT_TARGET
