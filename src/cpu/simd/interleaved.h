// Lanes for several vectors at once. A long function such as erf is one chain of dependent steps,
// and a CPU looks too few instructions ahead to overlap whole calls. On these lanes, the calls take
// turns.
#pragma once

#include "cpu/simd/simd.h"

namespace samebit::cpu::SAMEBIT_TARGET {

/// Lanes, with loads and stores.
struct OneVector : Lanes {
  static HWY_INLINE Index count() { return lanes(); }
  static HWY_INLINE Float read(const float* source) { return load(source); }
  static HWY_INLINE void write(Float x, float* target) { store(x, target); }
};

#if HWY_HAVE_SCALABLE || SAMEBIT_EMULATES_FMA || HWY_TARGET == HWY_SCALAR
// Vectors without a size cannot be members, and an emulated FMA leaves no unit idle.
using InterleavedLanes = OneVector;
#else
template <class T>
struct Two {
  T first;
  T second;
};

/// Twice the lanes of `L`, for as much of it as the activation functions use.
template <class L>
struct Twice {
  using Float = Two<typename L::Float>;
  using Int = Two<typename L::Int>;
  using Mask = Two<typename L::Mask>;

  static HWY_INLINE Index count() { return 2 * L::count(); }
  static HWY_INLINE Float read(const float* source) {
    return {L::read(source), L::read(source + L::count())};
  }
  static HWY_INLINE void write(Float x, float* target) {
    L::write(x.first, target);
    L::write(x.second, target + L::count());
  }

  template <auto kOperation, class... T>
  static HWY_INLINE auto each(Two<T>... x) {
    return Two<decltype(kOperation(x.first...))>{kOperation(x.first...), kOperation(x.second...)};
  }

  static HWY_INLINE Float splat(float value) { return {L::splat(value), L::splat(value)}; }
  static HWY_INLINE Float add(Float a, Float b) { return each<L::add>(a, b); }
  static HWY_INLINE Float sub(Float a, Float b) { return each<L::sub>(a, b); }
  static HWY_INLINE Float mul(Float a, Float b) { return each<L::mul>(a, b); }
  static HWY_INLINE Float div(Float a, Float b) { return each<L::div>(a, b); }
  static HWY_INLINE Float fma(Float a, Float b, Float c) { return each<L::fma>(a, b, c); }
  static HWY_INLINE Float abs(Float a) { return each<L::abs>(a); }
  static HWY_INLINE Float negate(Float a) { return each<L::negate>(a); }
  static HWY_INLINE Float copy_sign(Float a, Float b) { return each<L::copy_sign>(a, b); }
  static HWY_INLINE Mask less(Float a, Float b) { return each<L::less>(a, b); }
  static HWY_INLINE Mask less_equal(Float a, Float b) { return each<L::less_equal>(a, b); }
  static HWY_INLINE Float select(Mask mask, Float yes, Float no) {
    return each<L::select>(mask, yes, no);
  }
  static HWY_INLINE Int bits(Float a) { return each<L::bits>(a); }
  static HWY_INLINE Float from_bits(Int a) { return each<L::from_bits>(a); }
  static HWY_INLINE Int shift_left(Int a, int bit_count) {
    return {L::shift_left(a.first, bit_count), L::shift_left(a.second, bit_count)};
  }
};

using InterleavedLanes = Twice<Twice<OneVector> >;
#endif

}  // namespace samebit::cpu::SAMEBIT_TARGET
