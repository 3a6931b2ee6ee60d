// One block of a matrix product, on a target that emulates fma (emulated_fma.h). Operands and sums
// stay doubles throughout, and each sum is rounded to a float's precision where it lies. What is
// known of the operands decides how much care that rounding needs.
#pragma once

#include "cpu/simd/common.h"
#include "numerics/order.h"

#if SAMEBIT_EMULATES_FMA
namespace samebit::cpu::SAMEBIT_TARGET::emulated {

/// The 8 sums of 2 rows by 8 columns hide the latency of a term, and leave 8 registers to work in.
inline constexpr Index kStripRows = 2;
inline constexpr Index kStripColumns = 8;
inline constexpr Index kWideLanes = 2;
inline constexpr Index kStripVectors = kStripColumns / kWideLanes;

/// A group's strips share one widening of each row. It has as many as fit these terms, since more
/// would take too much of the stack, and no more than suit the L1 cache beside the result.
inline constexpr Index kGroupTerms = 3 * numerics::kDotBlock;
inline constexpr Index kMostGroupStrips = 24;

HWY_INLINE Index group_strips(Index depth) {
  return least(kMostGroupStrips, kGroupTerms / greatest(depth, 1));
}

using HalfTag = hn::Repartition<std::int16_t, FloatTag>;

/// Bounds on some floats. Only the upper halves of their bits are compared, as SSE2 can do at once.
class Survey {
 public:
  HWY_INLINE void take(Floats x) {
    const Integers one = Lanes::splat_int(1);
    const Floats size = Lanes::abs(x);
    const Integers bits = Lanes::bits(size);
    const Floats last_bit =
        Lanes::sub(size, Lanes::from_bits(Lanes::bit_and(bits, Lanes::sub_int(bits, one))));
    // Zero has no last bit, and so wraps around to the highest pattern.
    const Floats below = Lanes::abs(Lanes::from_bits(Lanes::sub_int(Lanes::bits(last_bit), one)));
    largest_ = hn::Max(largest_, hn::BitCast(HalfTag(), size));
    finest_ = hn::Min(finest_, hn::BitCast(HalfTag(), below));
    any_bits_ = Lanes::bit_or(any_bits_, bits);
  }

  /// No magnitude is larger. NaN if one is not finite.
  double largest() const {
    return __builtin_bit_cast(float,
                              hn::ReduceMax(IntTag(), hn::BitCast(IntTag(), largest_)) | 0xFFFF);
  }
  /// Each is a multiple of a power of two that is no smaller than this.
  double finest() const {
    return __builtin_bit_cast(float,
                              hn::ReduceMin(IntTag(), hn::BitCast(IntTag(), finest_)) & ~0xFFFF);
  }
  /// None has more significant bits.
  int digits() const {
    std::int32_t words[kMostLanes];
    store(any_bits_, words);
    return 24 - __builtin_ctz(words[0] | words[1] | words[2] | words[3] | 1 << 23);
  }

 private:
  hn::Vec<HalfTag> largest_ = hn::Zero(HalfTag());
  hn::Vec<HalfTag> finest_ = hn::BitCast(HalfTag(), Lanes::splat(__builtin_inff()));
  Integers any_bits_ = Lanes::splat_int(0);
};

// Four ways to add products to the sums of four columns. Only a sum that is both inexact as a
// double and a tie can go wrong, so it is enough to watch for either.

/// Keeps GCC from interleaving the sums of a tile and holding two copies of each, which spills.
template <class Vector>
HWY_INLINE void settle([[maybe_unused]] Vector& vector) {
#if HWY_ARCH_X86
  asm("" : "+x"(vector.raw));
#endif
}

HWY_INLINE Wide as_float(Wide x) {
  return hn::PromoteTo(WideTag(), hn::DemoteTo(hn::Half<NarrowTag>(), x));
}

struct Carefully {
  static HWY_INLINE void add(Wide low_product, Wide high_product, Wide& low, Wide& high) {
    low = as_float(sum_rounded_to_odd(low_product, low));
    high = as_float(sum_rounded_to_odd(high_product, high));
  }
};

struct Blindly {
  static HWY_INLINE void add(Wide low_product, Wide high_product, Wide& low, Wide& high) {
    low = as_float(hn::Add(low, low_product));
    high = as_float(hn::Add(high, high_product));
  }
};

class WatchingLosses {
 public:
  HWY_INLINE void add(Wide low_product, Wide high_product, Wide& low, Wide& high) {
    low = add(low_product, low);
    high = add(high_product, high);
  }
  HWY_INLINE bool is_sure() const { return hn::AllFalse(WideTag(), hn::MaskFromVec(losses_)); }

 private:
  /// Taking the larger addend from a sum is exact, and gives the other only if nothing was lost.
  HWY_INLINE Wide add(Wide a, Wide b) {
    const Wide sum = hn::Add(a, b);
    const auto is_inexact = hn::Or(hn::Ne(hn::Sub(sum, a), b), hn::Ne(hn::Sub(sum, b), a));
    losses_ = hn::Or(losses_, hn::VecFromMask(WideTag(), is_inexact));
    settle(losses_);
    return as_float(sum);
  }

  Wide losses_ = hn::Zero(WideTag());
};

/// The usual way. It rounds in integers, which all vector units can do, and ties away from zero.
class WatchingTies {
 public:
  HWY_INLINE void add(Wide low_product, Wide high_product, Wide& low, Wide& high) {
    low = hn::Add(low, low_product);
    high = hn::Add(high, high_product);
    // At a tie, the first 16 of the extra bits are those of the lowest int16.
    lowest_ = hn::Min(lowest_, hn::BitCast(HalfTag(), hn::ShiftLeft<3>(lower_words(low, high))));
    settle(lowest_);
    low = rounded(low);
    high = rounded(high);
  }
  HWY_INLINE bool is_sure() const {
    return hn::AllFalse(
        IntTag(), hn::Lt(hn::BitCast(IntTag(), lowest_), Lanes::splat_int(INT32_MIN + (1 << 16))));
  }

 private:
  static HWY_INLINE Wide rounded(Wide x) {
    const hn::RebindToSigned<WideTag> tag;
    const auto raised = hn::Add(hn::BitCast(tag, x), hn::Set(tag, kTie));
    return hn::BitCast(WideTag(), hn::And(raised, hn::Set(tag, ~kExtraBits)));
  }

  hn::Vec<HalfTag> lowest_ = hn::Zero(HalfTag());
};

/// Some terms of a tile. For each, `a` has a vector for each row, and `b` has kStripVectors.
struct Terms {
  const double* a;
  const double* b;
  Index count;

  HWY_INLINE Terms from(Index first, Index most) const {
    return {a + first * kStripRows * kWideLanes, b + first * kStripColumns,
            least(most, count - first)};
  }
};

/// A tile's sums, in registers. In memory they are kStripColumns doubles for each row.
template <int kRows>
class WideSums {
 public:
  HWY_INLINE void load_from(const double* memory) {
#pragma GCC unroll 8
    for (int slot = 0; slot < kSlots; ++slot) {
      sums_[slot] = hn::Load(WideTag(), memory + slot * kWideLanes);
    }
  }

  HWY_INLINE void store_to(double* memory) const {
#pragma GCC unroll 8
    for (int slot = 0; slot < kSlots; ++slot) {
      hn::Store(sums_[slot], WideTag(), memory + slot * kWideLanes);
    }
  }

  template <class Way>
  HWY_INLINE void take(const Terms& terms, Way& way) {
    for (Index term = 0; term < terms.count; ++term) {
#pragma GCC unroll 4
      for (int slot = 0; slot < kSlots; slot += 2) {
        const Terms rest = terms.from(term, 1);
        const Wide a = hn::Load(WideTag(), rest.a + slot / kStripVectors * kWideLanes);
        const double* b = rest.b + slot % kStripVectors * kWideLanes;
        Wide low = sums_[slot];
        Wide high = sums_[slot + 1];
        way.add(hn::Mul(a, hn::Load(WideTag(), b)), hn::Mul(a, hn::Load(WideTag(), b + kWideLanes)),
                low, high);
        settle(low);
        settle(high);
        sums_[slot] = low;
        sums_[slot + 1] = high;
      }
    }
  }

 private:
  static constexpr int kSlots = kRows * kStripVectors;

  Wide sums_[kSlots];
};

template <int kRows, class Way>
static HWY_NOINLINE void add_terms(const Terms terms, double* memory) {
  WideSums<kRows> sums;
  sums.load_from(memory);
  Way way;
  sums.take(terms, way);
  sums.store_to(memory);
}

/// Takes kStretch terms at a time. If `Way` is not sure of them, kRepeat takes them again.
template <int kRows, class Way, Index kStretch, auto kRepeat>
static HWY_NOINLINE void add_stretches(const Terms terms, double* memory) {
  WideSums<kRows> sums;
  sums.load_from(memory);
  for (Index first = 0; first < terms.count; first += kStretch) {
    Way way;
    sums.take(terms.from(first, kStretch), way);
    if (HWY_LIKELY(way.is_sure())) {
      sums.store_to(memory);
    } else {
      kRepeat(terms.from(first, kStretch), memory);
      sums.load_from(memory);
    }
  }
}

using AddTerms = void (*)(Terms terms, double* sums);

/// The quickest way that is right for operands within these bounds.
template <int kRows>
static AddTerms choose_way(const Survey& a, const Survey& b) {
  constexpr auto kCarefully = &add_terms<kRows, Carefully>;
  constexpr auto kWatchingLosses = &add_stretches<kRows, WatchingLosses, 16, kCarefully>;
  const double largest = a.largest() * b.largest();
  const double finest = a.finest() * b.finest();
  // No sum can then overflow, and one that is subnormal is exact.
  const bool stays_in_range = largest * numerics::kDotBlock < 0x1p127 && finest >= 0x1p-149;
  if (!stays_in_range) {
    return kCarefully;
  }
  // A product of 28 bits brings a sum falsely onto a tie only if it is a tie itself, and 2^53 times
  // as large as the sum so far. That covers small integers, and float16 on both sides.
  const int digits = a.digits() + b.digits();
  if (digits <= 28 && largest < finest * 0x1p53) {
    return &add_terms<kRows, Blindly>;
  }
  // The shorter the products, the more sums are ties, and the fewer are inexact.
  if (digits <= 32) {
    return kWatchingLosses;
  }
  return digits <= 40 ? &add_stretches<kRows, WatchingTies, 4, kWatchingLosses>
                      : &add_stretches<kRows, WatchingTies, 32, kWatchingLosses>;
}

/// Writes one row of Terms::a, and up to three terms of zeros after it.
inline void widen_row(const float* row, Index depth, double* target) {
  constexpr Index kStep = kStripRows * kWideLanes;
  for_vectors(depth, [&](Index term, Index count) {
    const auto store_pair = [&](Wide pair, Index first) {
      hn::Store(hn::DupEven(pair), WideTag(), target + first * kStep);
      hn::Store(hn::DupOdd(pair), WideTag(), target + (first + 1) * kStep);
    };
    const Floats vector = load(row + term, count);
    store_pair(lower(vector), term);
    store_pair(upper(vector), term + kWideLanes);
  });
}

/// Writes one vector's columns of Terms::b.
HWY_INLINE void widen_columns(const Rows source, Index depth, double* target, Survey& survey) {
  for (Index term = 0; term < depth; ++term, target += kStripColumns) {
    const Floats vector =
        source.data == nullptr ? Lanes::splat(0) : load(source.data + term * source.stride);
    survey.take(vector);
    hn::Store(lower(vector), WideTag(), target);
    hn::Store(upper(vector), WideTag(), target + kWideLanes);
  }
}

/// a·b, where each element is one fma chain of at most numerics::kDotBlock terms.
struct Block {
  Index rows;
  Index columns;
  Index depth;
  const float* a;
  Index a_stride;
};

/// Computes one group of strips, from column `first` on.
template <class Right, class Sink>
static void multiply_group(const Block& block, const Survey& left, Index first, const Right& right,
                           const Sink& sink) {
  alignas(Wide) double widened[kGroupTerms * kStripColumns];
  const auto b = [&](Index strip) { return widened + strip * block.depth * kStripColumns; };
  AddTerms ways[kMostGroupStrips][kStripRows];
  const Index strips =
      least(group_strips(block.depth), (block.columns - first + kStripColumns - 1) / kStripColumns);
  for (Index strip = 0; strip < strips; ++strip) {
    Survey survey;
    for (Index offset = 0; offset < kStripColumns; offset += lanes()) {
      const Index column = first + strip * kStripColumns + offset;
      widen_columns(column < block.columns ? right(column) : Rows(), block.depth, b(strip) + offset,
                    survey);
    }
    ways[strip][0] = choose_way<1>(left, survey);
    ways[strip][1] = choose_way<2>(left, survey);
  }
  for (Index row = 0; row < block.rows; row += kStripRows) {
    const Index rows = least(kStripRows, block.rows - row);
    alignas(Wide) double a[numerics::kDotBlock * kStripRows * kWideLanes];
    for (Index index = 0; index < rows; ++index) {
      widen_row(block.a + (row + index) * block.a_stride, block.depth, a + index * kWideLanes);
    }
    for (Index strip = 0; strip < strips; ++strip) {
      alignas(Wide) double sums[kStripRows * kStripColumns];
      // Given an initializer, GCC clears these with a string instruction, which is slow to start.
#pragma GCC unroll 8
      for (Index place = 0; place < kStripRows * kStripColumns; place += kWideLanes) {
        hn::Store(hn::Zero(WideTag()), WideTag(), sums + place);
      }
      ways[strip][rows - 1]({a, b(strip), block.depth}, sums);
      const Index column = first + strip * kStripColumns;
      for (Index index = 0; index < rows; ++index) {
        const auto take = [&](Index offset, Index count) __attribute__((always_inline)) {
          const double* own = sums + index * kStripColumns + offset;
          sink(row + index, column + offset, count,
               narrowed(hn::Load(WideTag(), own), hn::Load(WideTag(), own + kWideLanes)));
        };
        for_vectors(least(kStripColumns, block.columns - column), take);
      }
    }
  }
}

/// `right(column)` gives the Rows of b from that column on, of which a whole vector must be
/// readable. `sink(row, column, count, sums)` takes each vector of the result.
template <class Right, class Sink>
static void multiply(const Block& block, const Right& right, const Sink& sink) {
  Survey left;
  for (Index row = 0; row < block.rows; ++row) {
    for_vectors(block.depth, [&](Index term, Index count) {
      left.take(load(block.a + row * block.a_stride + term, count));
    });
  }
  for (Index first = 0; first < block.columns; first += group_strips(block.depth) * kStripColumns) {
    multiply_group(block, left, first, right, sink);
  }
}

}  // namespace samebit::cpu::SAMEBIT_TARGET::emulated
#endif
