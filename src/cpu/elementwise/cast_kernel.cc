// Cast between the usual types, where the definition's loop branches, takes two steps or has no
// instruction for it.

#include <limits>
#include <type_traits>

#include "cpu/elementwise/kernel_parts.h"

#if SAMEBIT_HAS_FUNCTION_LOOPS
namespace samebit::cpu::SAMEBIT_TARGET::formulas {
namespace casts {
namespace {

/// As numerics::saturating_cast(), to at most 32 bits.
template <class From, class To>
HWY_INLINE To saturated(From x) {
  constexpr To kLowest = std::numeric_limits<To>::min();
  constexpr To kHighest = std::numeric_limits<To>::max();
  // No float lies between the last one below 2^31 and the highest int32.
  constexpr bool kFallsShort = sizeof(To) == sizeof(From);
  constexpr auto kLimit = static_cast<From>(kFallsShort ? 0x7FFFFF80 : kHighest);
  const From number = choose(__builtin_isnan(x) != 0, From{0}, x);
  const auto whole = static_cast<std::int32_t>(capped(raised(number, From{kLowest}), kLimit));
  return static_cast<To>(whole | (kFallsShort && x > kLimit ? kHighest : 0));
}

/// Only AVX-512 converts vectors to int64 and does not saturate by itself.
constexpr bool kSaturatesToInt64 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

template <class From>
HWY_INLINE std::int64_t saturated_int64(From x) {
  constexpr From kLimit = 0x1p63;
  const From number = choose(x < kLimit, raised(x, -kLimit), From{0});
  return static_cast<std::int64_t>(number) | (x >= kLimit ? INT64_MAX : 0);
}

template <class From, class To>
HWY_INLINE To converted(From x) {
  return static_cast<To>(x);
}

/// Few vectors can convert 64 bits at once. Both halves are exact, so only their sum rounds.
HWY_INLINE double from_int64(std::int64_t x) {
  const auto bits = static_cast<std::uint64_t>(x);
  const double upper = double_of(bits_of(0x1p84) | ((bits >> 32U) ^ 0x80000000U));
  const double lower = double_of(bits_of(0x1p52) | (bits & 0xFFFFFFFFU));
  return (upper - (0x1p84 + 0x1p63 + 0x1p52)) + lower;
}

template <class From, class To>
HWY_INLINE To is_true(From x) {
  return static_cast<To>(std::int32_t{x != 0});
}

#if SAMEBIT_CONVERTS_HALVES
/// Rounds to odd, so that a second rounding to float16 gives what one would.
HWY_INLINE float on_the_way_to_half(double x) {
  constexpr std::uint64_t kExtraBits = (1U << 29U) - 1;
  const std::uint64_t sticky = (bits_of(x) & kExtraBits) + kExtraBits;
  return static_cast<float>(double_of((bits_of(x) | sticky) & ~kExtraBits));
}

/// For an integer, going through float32 is exact as far as float16 is finite.
template <class From, float (*kToFloat)(From)>
void to_half(const void* const* inputs, Index count, void* output) {
  for (Index start = 0; start < count; start += kChunk) {
    const Index length = least(kChunk, count - start);
    const void* const source = static_cast<const From*>(inputs[0]) + start;
    float floats[kChunk];
    kLoop<kToFloat>(&source, length, floats);
    for_vectors(length, [&](Index index, Index taken) {
      store_halves(load(floats + index, taken), static_cast<std::uint16_t*>(output) + start + index,
                   taken);
    });
  }
}

void half_to_double(const void* const* inputs, Index count, void* output) {
  for (Index start = 0; start < count; start += kChunk) {
    const Index length = least(kChunk, count - start);
    float floats[kChunk];
    for_vectors(length, [&](Index index, Index taken) {
      store(load_halves(static_cast<const std::uint16_t*>(inputs[0]) + start + index, taken),
            floats + index, taken);
    });
    const void* const source = floats;
    kLoop<converted<float, double>>(&source, length, static_cast<double*>(output) + start);
  }
}
#endif

/// `kToFloat` and `kToDouble` convert one element.
template <class From, float (*kToFloat)(From) = converted<From, float>,
          double (*kToDouble)(From) = converted<From, double>>
ops::ElementLoop from_integer(ElementType to) {
#if SAMEBIT_CONVERTS_HALVES
  if (to == ElementType::kFloat16) {
    return to_half<From, kToFloat>;
  }
#endif
  if (to == ElementType::kFloat32) {
    return kLoop<kToFloat>;
  }
  return to == ElementType::kFloat64 ? kLoop<kToDouble> : nullptr;
}

template <class From>
ops::ElementLoop from_float(ElementType to) {
  switch (to) {
    case ElementType::kFloat32:
      return kLoop<converted<From, float>>;
    case ElementType::kFloat64:
      return kLoop<converted<From, double>>;
    case ElementType::kInt64:
      return kSaturatesToInt64 ? kLoop<saturated_int64<From>> : nullptr;
    case ElementType::kInt32:
      return kTruncates ? kLoop<saturated<From, std::int32_t>> : nullptr;
    case ElementType::kInt8:
      return kTruncates ? kLoop<saturated<From, std::int8_t>> : nullptr;
    case ElementType::kUInt8:
      return kTruncates ? kLoop<saturated<From, std::uint8_t>> : nullptr;
    case ElementType::kBool:
      return kLoop<is_true<From, Truth>>;
#if SAMEBIT_CONVERTS_HALVES
    case ElementType::kFloat16:
      return std::is_same_v<From, double> ? &to_half<double, on_the_way_to_half> : nullptr;
#endif
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace casts

ops::ElementLoop find_cast(ElementType from, ElementType to) {
  using namespace casts;
  switch (from) {
    case ElementType::kFloat32:
      return from_float<float>(to);
    case ElementType::kFloat64:
      return from_float<double>(to);
    case ElementType::kInt64:
      return from_integer<std::int64_t, converted<std::int64_t, float>, from_int64>(to);
    case ElementType::kInt32:
      return from_integer<std::int32_t>(to);
    case ElementType::kInt8:
      return from_integer<std::int8_t>(to);
    case ElementType::kUInt8:
      return from_integer<std::uint8_t>(to);
    case ElementType::kBool:
      return from_integer<Truth, is_true<Truth, float>, is_true<Truth, double>>(to);
#if SAMEBIT_CONVERTS_HALVES
    case ElementType::kFloat16:
      return to == ElementType::kFloat64 ? half_to_double : nullptr;
#endif
    default:
      return nullptr;
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET::formulas
#endif
