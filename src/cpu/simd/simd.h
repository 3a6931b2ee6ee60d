// The only way in which kernels reach Highway: the operations that give the same bits on every
// target. Highway's own MulAdd, Min, Max, ConvertTo and sums of lanes do not.
#pragma once

// Header-only Highway calls abort() without including this.
#include <cstdlib>

#include <hwy/highway.h>

#include "cpu/kernels.h"
#include "cpu/simd/emulated_fma.h"

namespace samebit::cpu::SAMEBIT_TARGET {

namespace hn = hwy::HWY_NAMESPACE;

/// Rule 3's 32 partial sums fill at least two vectors.
inline constexpr Index kMostLanes = 16;

using FloatTag = hn::CappedTag<float, kMostLanes>;
using IntTag = hn::RebindToSigned<FloatTag>;

/// On RISC-V these have no size, so they cannot be members or array elements.
using Floats = hn::Vec<FloatTag>;
using Integers = hn::Vec<IntTag>;

/// One WebAssembly module serves Arm and x86, so it counts on the fewer registers of x86.
inline constexpr bool kHas32Registers =
    HWY_TARGET != HWY_AVX2 && HWY_TARGET != HWY_SSE2 && !HWY_ARCH_WASM;

HWY_INLINE Index lanes() {
  return static_cast<Index>(hn::Lanes(FloatTag()));
}

#if SAMEBIT_EMULATES_FMA
HWY_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats c) {
  return emulated::fma(a, b, c);
}
#elif HWY_ARCH_WASM
HWY_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats c) {
  return Floats{__builtin_wasm_relaxed_madd_f32x4(a.raw, b.raw, c.raw)};
}
#elif HWY_TARGET == HWY_SCALAR
HWY_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats c) {
  return hn::Set(FloatTag(), __builtin_fmaf(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
}
#else
HWY_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats c) {
  return hn::MulAdd(a, b, c);
}
#endif

/// a * b + c, for a tile whose sums take nearly all registers.
HWY_INLINE Floats fma_by_scalar(float a, Floats b, Floats c) {
#if HWY_TARGET == HWY_RVV
  // Highway would spend a register on a, and switch the vector length back and forth.
  return __riscv_vfmacc_vf_f32m1(c, a, b, lanes());
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Given the intrinsic, GCC 12 reorders the sums and moves them from register to register.
  asm volatile("vfmadd231ps %2, %1, %0"
               : "+v"(c.raw)
               : "v"(hn::Set(FloatTag(), a).raw), "v"(b.raw));
  return c;
#elif SAMEBIT_EMULATES_FMA
  // Tiles have so many of these that they would be several times as large.
  return emulated::outlined_fma(hn::Set(FloatTag(), a), b, c);
#else
  return fused_multiply_add(hn::Set(FloatTag(), a), b, c);
#endif
}

#if HWY_ARCH_ARM_A64
// NEON multiplies by one lane of a register. These are volatile assembly, which keeps them in the
// order written: a tile has no register for a load that the compiler has moved up.

HWY_INLINE Floats load_in_turn(const float* source) {
  Floats vector;
  asm volatile("ldr %q0, %1"
               : "=w"(vector.raw)
               : "m"(*reinterpret_cast<const float (*)[4]>(source)));
  return vector;
}

/// a[kLane] * b + c
template <int kLane>
HWY_INLINE Floats fma_by_lane(Floats a, Floats b, Floats c) {
  asm volatile("fmla %0.4s, %2.4s, %1.s[%3]" : "+w"(c.raw) : "w"(a.raw), "w"(b.raw), "i"(kLane));
  return c;
}
#endif

/// numerics::ScalarLanes, a vector at a time.
struct Lanes {
  using Float = Floats;
  using Int = Integers;
  using Mask = hn::Mask<FloatTag>;

  static HWY_INLINE Float splat(float value) { return hn::Set(FloatTag(), value); }
  static HWY_INLINE Float add(Float a, Float b) { return hn::Add(a, b); }
  static HWY_INLINE Float sub(Float a, Float b) { return hn::Sub(a, b); }
  static HWY_INLINE Float mul(Float a, Float b) { return hn::Mul(a, b); }
  static HWY_INLINE Float div(Float a, Float b) { return hn::Div(a, b); }
  static HWY_INLINE Float fma(Float a, Float b, Float c) { return fused_multiply_add(a, b, c); }
  static HWY_INLINE Float sqrt(Float a) { return hn::Sqrt(a); }
  static HWY_INLINE Float abs(Float a) { return hn::Abs(a); }
  static HWY_INLINE Float negate(Float a) { return hn::Neg(a); }
  static HWY_INLINE Float copy_sign(Float magnitude, Float sign) {
    return hn::CopySign(magnitude, sign);
  }

  static HWY_INLINE Mask less(Float a, Float b) { return hn::Lt(a, b); }
  static HWY_INLINE Mask less_equal(Float a, Float b) { return hn::Le(a, b); }
  static HWY_INLINE Mask equal(Float a, Float b) { return hn::Eq(a, b); }
  static HWY_INLINE Mask is_nan(Float a) { return hn::IsNaN(a); }
  static HWY_INLINE Float select(Mask mask, Float yes, Float no) {
    return hn::IfThenElse(mask, yes, no);
  }

  static HWY_INLINE Int splat_int(std::int32_t value) { return hn::Set(IntTag(), value); }
  static HWY_INLINE Int bits(Float a) { return hn::BitCast(IntTag(), a); }
  static HWY_INLINE Float from_bits(Int a) { return hn::BitCast(FloatTag(), a); }
  static HWY_INLINE Float to_float(Int a) { return hn::ConvertTo(FloatTag(), a); }
  static HWY_INLINE Int bit_and(Int a, Int b) { return hn::And(a, b); }
  static HWY_INLINE Int bit_or(Int a, Int b) { return hn::Or(a, b); }
  static HWY_INLINE Int add_int(Int a, Int b) { return hn::Add(a, b); }
  static HWY_INLINE Int sub_int(Int a, Int b) { return hn::Sub(a, b); }
  static HWY_INLINE Int mul_int(Int a, Int b) { return hn::Mul(a, b); }
  static HWY_INLINE Int shift_left(Int a, int count) { return hn::ShiftLeftSame(a, count); }
  static HWY_INLINE Int shift_right(Int a, int count) { return hn::ShiftRightSame(a, count); }

  /// As numerics::maximum and numerics::minimum. Equal numbers differ at most in a zero's sign.
  static HWY_INLINE Float maximum(Float a, Float b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // This instruction orders the zeros, but passes over a NaN. A NaN with more bits set stays one.
    constexpr int kLargerWithItsSign = 0b0101;
    return Float{_mm512_mask_range_ps(hn::Or(a, b).raw,
                                      _mm512_cmp_ps_mask(a.raw, b.raw, _CMP_ORD_Q), a.raw, b.raw,
                                      kLargerWithItsSign)};
#else
    return select(equal(a, b), hn::And(a, b), select(hn::Or(less(b, a), is_nan(a)), a, b));
#endif
  }
  static HWY_INLINE Float minimum(Float a, Float b) {
    return select(equal(a, b), hn::Or(a, b), select(hn::Or(less(a, b), is_nan(a)), a, b));
  }
};

/// The hardware's maximum and minimum. Their result for NaN, or for 0 and -0, differs by target.
HWY_INLINE Floats larger(Floats a, Floats b) {
  return hn::Max(a, b);
}
HWY_INLINE Floats smaller(Floats a, Floats b) {
  return hn::Min(a, b);
}
HWY_INLINE float largest_lane(Floats a) {
  return hn::ReduceMax(FloatTag(), a);
}
HWY_INLINE float smallest_lane(Floats a) {
  return hn::ReduceMin(FloatTag(), a);
}

HWY_INLINE Integers larger_integers(Integers a, Integers b) {
  return hn::Max(a, b);
}
HWY_INLINE std::int32_t largest_integer_lane(Integers a) {
  return hn::ReduceMax(IntTag(), a);
}

/// The first `count` lanes of `first`, and the others of `rest`.
HWY_INLINE Floats first_lanes(Index count, Floats first, Floats rest) {
  return count == lanes() ? first : hn::IfThenElse(hn::FirstN(FloatTag(), count), first, rest);
}

// WebAssembly has no masked access. What stands for it is long, and a module has to be downloaded.
#if HWY_ARCH_WASM
#define SAMEBIT_PARTIAL_ACCESS HWY_NOINLINE
#else
#define SAMEBIT_PARTIAL_ACCESS HWY_INLINE
#endif

template <class Tag>
SAMEBIT_PARTIAL_ACCESS hn::Vec<Tag> load_some(Tag tag, const hn::TFromD<Tag>* source, Index count) {
  return hn::LoadN(tag, source, count);
}

template <class Tag>
SAMEBIT_PARTIAL_ACCESS void store_some(hn::Vec<Tag> vector, Tag tag, hn::TFromD<Tag>* target,
                                       Index count) {
  hn::StoreN(vector, tag, target, count);
}

/// Loads and stores touch only `count` elements, at most lanes(). Other lanes load as zero.
template <class T>
HWY_INLINE auto load(const T* source, Index count = lanes()) {
  const hn::Rebind<T, FloatTag> tag;
  return count == lanes() ? hn::LoadU(tag, source) : load_some(tag, source, count);
}

template <class Vector, class T>
HWY_INLINE void store(Vector vector, T* target, Index count = lanes()) {
  const hn::Rebind<T, FloatTag> tag;
  if (count == lanes()) {
    hn::StoreU(vector, tag, target);
  } else {
    store_some(vector, tag, target, count);
  }
}

HWY_INLINE Floats gather(const float* source, std::int32_t stride, Index count) {
  const Integers offsets = hn::Mul(hn::Iota(IntTag(), 0), hn::Set(IntTag(), stride));
  return hn::MaskedGatherIndex(hn::FirstN(FloatTag(), count), FloatTag(), source, offsets);
}

// Whether the target has instructions that convert float16. Those round as IEEE 754 says.
#define SAMEBIT_CONVERTS_HALVES ((HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64)

#if SAMEBIT_CONVERTS_HALVES
HWY_INLINE Floats load_halves(const std::uint16_t* source, Index count = lanes()) {
  const hn::Rebind<hwy::float16_t, FloatTag> halves;
  return hn::PromoteTo(FloatTag(), hn::BitCast(halves, load(source, count)));
}

HWY_INLINE void store_halves(Floats vector, std::uint16_t* target, Index count) {
  const hn::Rebind<hwy::float16_t, FloatTag> halves;
  store(hn::BitCast(hn::Rebind<std::uint16_t, FloatTag>(), hn::DemoteTo(halves, vector)), target,
        count);
}
#endif

/// Calls `body(index, count)` for each vector of `length` elements, the last of which may be short.
template <class Body>
HWY_INLINE void for_vectors(Index length, const Body& body) {
  Index index = 0;
  for (; index + lanes() <= length; index += lanes()) {
    body(index, lanes());
  }
  if (index < length) {
    body(index, length - index);
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
