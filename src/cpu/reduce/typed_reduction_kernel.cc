// Reductions of float64 and of integers. Most are plain loops, written so that the compiler turns
// them into the target's vectors whatever the width of the element.

#include "cpu/reduce/typed_reduction.h"

#include "cpu/simd/long_lines.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {
namespace typed_reduction {

using numerics::kSumBlock;
using numerics::kSumPartials;

/// Unsigned for integers, so that sums wrap.
template <class T>
using SumOf = std::conditional_t<std::is_floating_point_v<T>, T, std::uint64_t>;

template <Fold kFold, class Sum, class T>
HWY_INLINE Sum term_of(T x) {
  const auto term = static_cast<Sum>(x);
  if constexpr (kFold == Fold::kSumOfSquares) {
    return term * term;
  } else if constexpr (kFold == Fold::kSum) {
    return term;
  } else if constexpr (std::is_floating_point_v<Sum>) {
    return __builtin_fabs(term);
  } else {
    return x < 0 ? 0 - term : term;
  }
}

/// One block of rule 3. Integers may be added in any order.
template <Fold kFold, class Sum, class T>
HWY_INLINE Sum sum_block(const T* elements, Index length) {
  if constexpr (std::is_integral_v<Sum>) {
    Sum total = 0;
    for (Index index = 0; index < length; ++index) {
      total += term_of<kFold, Sum>(elements[index]);
    }
    return total;
  } else {
    // Clearing the partial sums would take longer than a short line's additions.
    Sum partials[kSumPartials];
    Index first = 0;
    if (length >= kSumPartials) {
      for (; first < kSumPartials; ++first) {
        partials[first] = Sum{0} + term_of<kFold, Sum>(elements[first]);
      }
    } else {
#pragma GCC unroll 32
      for (Sum& partial : partials) {
        partial = 0;
      }
    }
    for (; first + kSumPartials <= length; first += kSumPartials) {
      for (Index index = 0; index < kSumPartials; ++index) {
        partials[index] += term_of<kFold, Sum>(elements[first + index]);
      }
    }
    for (Index index = 0; first + index < length; ++index) {
      partials[index] += term_of<kFold, Sum>(elements[first + index]);
    }
#pragma GCC unroll 5
    for (Index half = kSumPartials / 2; half > 0; half /= 2) {
      for (Index index = 0; index < half; ++index) {
        partials[index] += partials[index + half];
      }
    }
    return partials[0];
  }
}

template <Fold kFold, class Sum, class T>
HWY_INLINE Sum sum_line(const T* elements, Index length) {
  Sum total = 0;
  for (Index first = 0; first < length; first += kSumBlock) {
    check_stop_at<kStretch>(first);
    total += sum_block<kFold, Sum>(elements + first, least(kSumBlock, length - first));
  }
  return total;
}

template <Fold kFold, class T>
void sum_along(const LinesOf<T> lines, TotalOf<T>* results) {
  for (Index line = 0; line < lines.count; ++line) {
    results[line] = static_cast<TotalOf<T>>(
        sum_line<kFold, SumOf<T>>(lines.data + line * lines.line_stride, lines.length));
  }
}

template <class Sum>
HWY_INLINE void add_to(Sum* HWY_RESTRICT sums, const Sum* HWY_RESTRICT terms, Index count) {
  for (Index line = 0; line < count; ++line) {
    sums[line] += terms[line];
  }
}

/// As for float32, partial sums that get no element are left out of the folding.
template <Fold kFold, class T>
void sum_across(const LinesOf<T> lines, TotalOf<T>* results) {
  constexpr Index kPartials = std::is_floating_point_v<T> ? kSumPartials : 1;
  alignas(64) SumOf<T> partials[kPartials][kMostLines];
  alignas(64) SumOf<T> totals[kMostLines] = {};
  for (Index first = 0; first < lines.length; first += kSumBlock) {
    check_stop_at<kSumBlock>(first);
    const Index length = least(kSumBlock, lines.length - first);
    for (Index place = 0; place < length; ++place) {
      const T* elements = lines.data + (first + place) * lines.element_stride;
      SumOf<T>* sums = partials[place % kPartials];
      if (place < kPartials) {
        for (Index line = 0; line < lines.count; ++line) {
          sums[line] = SumOf<T>{0} + term_of<kFold, SumOf<T>>(elements[line]);
        }
        continue;
      }
      for (Index line = 0; line < lines.count; ++line) {
        sums[line] += term_of<kFold, SumOf<T>>(elements[line]);
      }
    }
    for (Index half = kPartials / 2; half > 0; half /= 2) {
      for (Index index = 0; index < least(half, length - half); ++index) {
        add_to(partials[index], partials[index + half], lines.count);
      }
    }
    add_to(totals, partials[0], lines.count);
  }
  for (Index line = 0; line < lines.count; ++line) {
    results[line] = static_cast<TotalOf<T>>(totals[line]);
  }
}

template <Fold kFold, class T>
void sum(const LinesOf<T>& lines, TotalOf<T>* results) {
  if constexpr (sizeof(T) > 1) {
    (lines.element_stride == 1 ? sum_along<kFold, T> : sum_across<kFold, T>)(lines, results);
  }
}

constexpr std::int64_t kFloat64Infinity = 0x7FF0000000000000;
constexpr std::int16_t kFloat16Infinity = 0x7C00;

/// Integers in the order of the numbers, with -0 just below +0, and NaN at the end that is wanted.
template <bool kWantsLargest, class T>
struct Keys {
  using Key = std::conditional_t<std::is_integral_v<T>, T, std::int64_t>;

  static HWY_INLINE Key of(T x) {
    if constexpr (std::is_integral_v<T>) {
      return x;
    } else {
      const auto bits = __builtin_bit_cast(Key, double{x});
      const Key wanted_end = kWantsLargest ? INT64_MAX : INT64_MIN;
      return (bits & INT64_MAX) > kFloat64Infinity ? wanted_end : reflected(bits);
    }
  }
  static HWY_INLINE T number(Key key) {
    if constexpr (std::is_integral_v<T>) {
      return key;
    } else {
      return static_cast<T>(__builtin_bit_cast(double, reflected(key)));
    }
  }
  static HWY_INLINE bool beats(Key a, Key b) { return kWantsLargest ? a > b : a < b; }
  static HWY_INLINE Key better(Key a, Key b) { return beats(a, b) ? a : b; }

  static HWY_INLINE std::int64_t reflected(std::int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
  }
};

/// The hardware's extremum of at least a vector of elements. It is right unless it is a zero, whose
/// sign is then in doubt. A NaN among the elements gives zero too.
template <bool kWantsLargest, class T>
HWY_INLINE T rough_extremum(const T* elements, Index length) {
  const hn::ScalableTag<T> tag;
  const auto width = static_cast<Index>(hn::Lanes(tag));
  const auto last = hn::LoadU(tag, elements + length - width);
  auto best = last;
  [[maybe_unused]] auto nans = hn::FirstN(tag, 0);
  for (Index index = 0; index < length - width; index += width) {
    const auto x = hn::LoadU(tag, elements + index);
    best = kWantsLargest ? hn::Max(best, x) : hn::Min(best, x);
    if constexpr (std::is_floating_point_v<T>) {
      nans = hn::Or(nans, hn::IsNaN(x));
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (!hn::AllFalse(tag, hn::Or(nans, hn::IsNaN(last)))) {
      return 0;
    }
  }
  return kWantsLargest ? hn::ReduceMax(tag, best) : hn::ReduceMin(tag, best);
}

template <bool kWantsLargest, class T>
HWY_INLINE T extremum_of_stretch(const T* elements, Index length) {
  using Order = Keys<kWantsLargest, T>;
  if (length >= static_cast<Index>(hn::Lanes(hn::ScalableTag<T>()))) {
    const T rough = rough_extremum<kWantsLargest>(elements, length);
    if (std::is_integral_v<T> || rough != 0) {
      return rough;
    }
  }
  auto best = Order::of(elements[0]);
  for (Index index = 0; index < length; ++index) {
    best = Order::better(Order::of(elements[index]), best);
  }
  return Order::number(best);
}

template <bool kWantsLargest, class T>
HWY_INLINE T extremum_of_line(const T* elements, Index length) {
  using Order = Keys<kWantsLargest, T>;
  if (length <= kStretch) {
    return extremum_of_stretch<kWantsLargest>(elements, length);
  }
  auto best = Order::of(elements[0]);
  for (Index first = 0; first < length; first += kStretch) {
    check_stop_at<kStretch>(first);
    const T found =
        extremum_of_stretch<kWantsLargest>(elements + first, least(kStretch, length - first));
    best = Order::better(Order::of(found), best);
  }
  return Order::number(best);
}

template <bool kWantsLargest, class T>
void extremum(const LinesOf<T> lines, TotalOf<T>* results) {
  using Order = Keys<kWantsLargest, T>;
  if (lines.element_stride == 1) {
    for (Index line = 0; line < lines.count; ++line) {
      results[line] = TotalOf<T>{
          extremum_of_line<kWantsLargest>(lines.data + line * lines.line_stride, lines.length)};
    }
    return;
  }
  alignas(64) typename Order::Key best[kMostLines];
  for (Index line = 0; line < lines.count; ++line) {
    best[line] = Order::of(lines.data[line]);
  }
  for (Index place = 1; place < lines.length; ++place) {
    check_stop_at<kStretchOfRows>(place);
    const T* elements = lines.data + place * lines.element_stride;
    for (Index line = 0; line < lines.count; ++line) {
      best[line] = Order::better(Order::of(elements[line]), best[line]);
    }
  }
  for (Index line = 0; line < lines.count; ++line) {
    results[line] = TotalOf<T>{Order::number(best[line])};
  }
}

/// Lines of at most this length leave most of a vector empty, and are worth laying side by side.
constexpr Index kShortLine = 8;

/// `room` has kMostLines elements for each place.
template <class T>
HWY_INLINE LinesOf<T> side_by_side(const LinesOf<T> lines, T* HWY_RESTRICT room) {
  for (Index place = 0; place < lines.length; ++place) {
    for (Index line = 0; line < lines.count; ++line) {
      room[place * kMostLines + line] = lines.data[line * lines.line_stride + place];
    }
  }
  return {room, lines.count, 1, lines.length, kMostLines};
}

template <class T>
void fold(Fold fold, const LinesOf<T>& given, TotalOf<T>* results) {
  alignas(64) T room[kShortLine * kMostLines];
  const bool are_short =
      given.element_stride == 1 && given.length <= kShortLine && given.count > kShortLine;
  const LinesOf<T> lines = are_short ? side_by_side(given, room) : given;
  switch (fold) {
    case Fold::kMaximum:
      return extremum<true>(lines, results);
    case Fold::kMinimum:
      return extremum<false>(lines, results);
    case Fold::kSumOfSquares:
      return sum<Fold::kSumOfSquares>(lines, results);
    case Fold::kSumOfMagnitudes:
      return sum<Fold::kSumOfMagnitudes>(lines, results);
    default:
      return sum<Fold::kSum>(lines, results);
  }
}

template <class T>
HWY_INLINE bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return __builtin_isnan(x) != 0;
  } else {
    return false;
  }
}

/// The first place that holds `wanted` or NaN. There must be one.
template <class T>
HWY_INLINE Index place_of(T wanted, const T* elements, Index length) {
  const hn::ScalableTag<T> tag;
  const auto width = static_cast<Index>(hn::Lanes(tag));
  Index index = 0;
  for (; index + width <= length; index += width) {
    check_stop_at<kStretch>(index);
    const auto x = hn::LoadU(tag, elements + index);
    auto hits = hn::Eq(x, hn::Set(tag, wanted));
    if constexpr (std::is_floating_point_v<T>) {
      hits = hn::Or(hits, hn::IsNaN(x));
    }
    if (const Index lane = hn::FindFirstTrue(tag, hits); lane >= 0) {
      return index + lane;
    }
  }
  while (elements[index] != wanted && !is_nan(elements[index])) {
    ++index;
  }
  return index;
}

template <bool kWantsLargest, class T>
void locate_best(const LinesOf<T> lines, std::int64_t* places) {
  using Order = Keys<kWantsLargest, T>;
  if (lines.element_stride == 1) {
    for (Index line = 0; line < lines.count; ++line) {
      const T* elements = lines.data + line * lines.line_stride;
      places[line] =
          place_of(extremum_of_line<kWantsLargest>(elements, lines.length), elements, lines.length);
    }
    return;
  }
  // Adding +0 makes -0 tie with it.
  const auto key_of = [](T x) { return Order::of(static_cast<T>(x + T{0})); };
  alignas(64) typename Order::Key best[kMostLines];
  alignas(64) std::int32_t found[kMostLines] = {};
  for (Index line = 0; line < lines.count; ++line) {
    best[line] = key_of(lines.data[line]);
  }
  for (std::int32_t place = 1; place < lines.length; ++place) {
    check_stop_at<kStretchOfRows>(place);
    const T* elements = lines.data + place * lines.element_stride;
    for (Index line = 0; line < lines.count; ++line) {
      const auto key = key_of(elements[line]);
      // Places only rise, so this needs no branch.
      const std::int32_t offer = Order::beats(key, best[line]) ? place : 0;
      found[line] = offer > found[line] ? offer : found[line];
      best[line] = Order::better(key, best[line]);
    }
  }
  for (Index line = 0; line < lines.count; ++line) {
    places[line] = found[line];
  }
}

template <class T>
void locate(bool wants_largest, const LinesOf<T>& lines, std::int64_t* places) {
  (wants_largest ? locate_best<true, T> : locate_best<false, T>)(lines, places);
}

template <class T, class Divisor>
HWY_INLINE void divide_row(const T* row, Index length, Divisor norm, float* output) {
  const Divisor divisor = norm == 0 ? 1 : norm;
  for (Index first = 0; first < length; first += kStretch) {
    check_stop_at<kStretch>(first);
    const Index end = least(first + kStretch, length);
    for (Index index = first; index < end; ++index) {
      output[index] = static_cast<float>(static_cast<Divisor>(row[index]) / divisor);
    }
  }
}

template <class T>
void divide_by_norms(Fold norm, const T* input, Index rows, Index length, float* output) {
  // The float64 quotient of two float32 numbers rounds to their float32 quotient.
  using Largest = std::conditional_t<std::is_same_v<T, float>, float, double>;
  for (Index row = 0; row < rows; ++row, input += length, output += length) {
    if (norm == Fold::kMaximum) {
      divide_row(input, length, static_cast<Largest>(extremum_of_line<true>(input, length)),
                 output);
    } else {
      divide_row(input, length,
                 norm == Fold::kSumOfSquares
                     ? __builtin_sqrt(sum_line<Fold::kSumOfSquares, double>(input, length))
                     : sum_line<Fold::kSumOfMagnitudes, double>(input, length),
                 output);
    }
  }
}

/// Subtracting a NaN's magnitude from that of infinity sets the sign bit.
template <class Bits, Bits kInfinity>
bool has_nan(const void* input, Index length) {
  constexpr Bits kMagnitude = hwy::LimitsMax<Bits>();
  Bits signs = 0;
#pragma GCC unroll 4
  for (Index index = 0; index < length; ++index) {
    Bits bits = 0;
    __builtin_memcpy(&bits, static_cast<const char*>(input) + index * sizeof(Bits), sizeof(Bits));
    signs |= static_cast<Bits>(kInfinity - (bits & kMagnitude));
  }
  return signs < 0;
}

template <class T>
constexpr LineKernels<T> kLineKernels = {fold<T>, locate<T>};

constexpr TypedReductionKernels kKernels = {kLineKernels<double>,
                                            kLineKernels<std::int64_t>,
                                            kLineKernels<std::int32_t>,
                                            kLineKernels<std::int8_t>,
                                            kLineKernels<std::uint8_t>,
                                            {divide_by_norms<float>},
                                            {divide_by_norms<double>},
                                            {divide_by_norms<std::int64_t>},
                                            {divide_by_norms<std::int32_t>},
                                            has_nan<std::int64_t, kFloat64Infinity>,
                                            has_nan<std::int16_t, kFloat16Infinity>};

}  // namespace typed_reduction
}  // namespace

const TypedReductionKernels* typed_reduction_kernels() {
  return &typed_reduction::kKernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
