// Products whose left-hand matrix is mostly zeros, as it is after a Relu. With a finite weight, a
// term of 0 can change nothing but the sign of a chain's zero, which rule 2's total then loses.
//
// Each row has zeros of its own, so a tile is one row, and it loads a weight for every FMA. Those
// have to come from the L1 cache: all rows take a short span of the terms before any takes the
// next.

#include "base/address.h"
#include "cpu/simd/tile.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// A span's weights fill half of the smallest usual L1 cache, and its terms fit a 64-bit mask.
constexpr Index kSpanBytes = 16'384;
constexpr Index kMostSpanTerms = 64;
constexpr Index kMostSpans = numerics::kDotBlock / 32;

/// The rows whose chains wait in memory from one span to the next.
constexpr Index kMostSparseRows = 72;

/// With fewer rows, the time goes into fetching the weights either way.
constexpr Index kFewestSparseRows = 12;

/// Of 16 terms, how many must be 0. The two tiles break even at 5 with AVX2, at 6 with AVX-512, and
/// at about 7 with an emulated FMA. Other targets have not been measured, and their figure is
/// cautious.
constexpr Index kFewestZeros = [] {
  if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) {
    return HWY_TARGET == HWY_AVX2 ? 6 : 7;
  }
  return SAMEBIT_EMULATES_FMA ? 8 : 10;
}();

HWY_INLINE Index sparse_width() {
  return kSingleRowVectors * lanes();
}

HWY_INLINE Index span_terms() {
  return least(kMostSpanTerms, kSpanBytes / (sparse_width() * Index{sizeof(float)}));
}

/// Bit i is set unless term i is 0. It is set for NaN.
HWY_INLINE std::uint64_t nonzero_terms(const float* terms, Index count) {
  std::uint64_t zeros = 0;
  for_vectors(count, [&](Index index, Index present) __attribute__((always_inline)) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(FloatTag(), Lanes::equal(load(terms + index, present), Lanes::splat(0)),
                      reinterpret_cast<std::uint8_t*>(&bits));
    zeros |= bits << index;
  });
  return ~zeros & (~std::uint64_t{0} >> (kMostSpanTerms - count));
}

/// Some rows of a block, and what they keep between spans.
struct SparseRows {
  Index first;
  Index count;
  std::uint64_t masks[kMostSpans][kMostSparseRows];
  alignas(
      kCacheLineBytes) float chains[kMostSparseRows * kSingleRowVectors * hn::MaxLanes(FloatTag())];
};

/// Takes the rows through the span that starts at `term`. Meanwhile they prefetch as many weights
/// as the span has, from `ahead` on.
template <std::size_t... kSlot, class... Sums>
HWY_INLINE void take_span(const ProductBlock& block, SparseRows& rows, Index column, Index term,
                          std::uintptr_t ahead, std::index_sequence<kSlot...> /*slots*/,
                          Sums... sums) {
  const Index width = kPanelVectors * lanes();
  const Index panel_size = width * block.depth;
  const Index terms = least(span_terms(), block.depth - term);
  const Index bytes_ahead = terms * sparse_width() * Index{sizeof(float)} / rows.count;
  const float* const b =
      reinterpret_cast<const float*>(block.b) + column * block.depth + term * width;
  const std::uint64_t* const masks = rows.masks[term / span_terms()];
  for (Index row = 0; row < rows.count; ++row, ahead += bytes_ahead) {
    const float* const a =
        reinterpret_cast<const float*>(block.a) + (rows.first + row) * block.a_stride + term;
    float* const chains = rows.chains + row * sparse_width();
    for (Index byte = 0; byte < bytes_ahead; byte += kCacheLineBytes) {
      prefetch<CacheLevel::kSecond>(ahead + byte);
    }
    prefetch_range(address_of(a) + 2 * block.a_stride * sizeof(float),
                   span_terms() * sizeof(float));
    if (term == 0) {
      ((sums = Lanes::splat(0)), ...);
    } else {
      ((sums = load(chains + kSlot * lanes())), ...);
    }
    for (std::uint64_t mask = masks[row]; mask != 0; mask &= mask - 1) {
      const Index index = __builtin_ctzll(mask);
      const float* const weights = b + index * width;
      const Floats factor = Lanes::splat(a[index]);
      ((sums = Lanes::fma(
            factor,
            load(weights + kSlot / kPanelVectors * panel_size + kSlot % kPanelVectors * lanes()),
            sums)),
       ...);
    }
    if (term + terms < block.depth) {
      (store(sums, chains + kSlot * lanes()), ...);
    } else {
      TileShape<kSingleRowVectors, false, kSlot...>::end_block(
          block, {rows.first + row, column, lanes()}, sums...);
    }
  }
}

template <std::size_t... kSlot>
HWY_INLINE void take_spans(const ProductBlock& block, SparseRows& rows, Index column,
                           std::index_sequence<kSlot...> slots) {
  const Index next = column + sparse_width();
  const std::uintptr_t ahead =
      address_of(next == block.columns && block.next_b != nullptr ? block.next_b
                                                                  : block.b + next * block.depth);
  for (Index term = 0; term < block.depth; term += span_terms()) {
    take_span(block, rows, column, term, ahead + term * sparse_width() * sizeof(float), slots,
              (static_cast<void>(kSlot), Lanes::splat(0))...);
  }
}

Index multiply_sparse(const ProductBlock& given) {
  const Epilogue epilogue = *given.epilogue;  // Copies, which stores cannot alias.
  ProductBlock block = given;
  block.epilogue = &epilogue;
  const Index columns = block.columns - block.columns % sparse_width();
  SparseRows rows;  // NOLINT(*-member-init): each part is written before it is read.
  for (rows.first = 0; rows.first < block.rows; rows.first += rows.count) {
    const Index left = block.rows - rows.first;
    rows.count = left <= kMostSparseRows ? left : least(kMostSparseRows, left / 2);
    for (Index row = 0; row < rows.count; ++row) {
      const auto* a = reinterpret_cast<const float*>(block.a) + (rows.first + row) * block.a_stride;
      for (Index term = 0; term < block.depth; term += span_terms()) {
        rows.masks[term / span_terms()][row] =
            nonzero_terms(a + term, least(span_terms(), block.depth - term));
      }
    }
    for (Index column = 0; column < columns; column += sparse_width()) {
      take_spans(block, rows, column, std::make_index_sequence<kSingleRowVectors>());
    }
  }
  return columns;
}

/// Judges by four rows. A dense block costs only the first of them.
bool is_sparse(const ProductBlock& block) {
  constexpr Index kSamples = 4;
  if (block.rows < kFewestSparseRows || block.columns < sparse_width() || block.depth < 32) {
    return false;
  }
  Index zeros = 0;
  for (Index sample = 0; sample < kSamples; ++sample) {
    const float* const a = reinterpret_cast<const float*>(block.a) +
                           (2 * sample + 1) * block.rows / (2 * kSamples) * block.a_stride;
    for (Index term = 0; term + lanes() <= block.depth; term += lanes()) {
      zeros += static_cast<Index>(
          hn::CountTrue(FloatTag(), Lanes::equal(load(a + term), Lanes::splat(0))));
    }
    if (zeros == 0) {
      return false;
    }
  }
  return 16 * zeros >= kFewestZeros * kSamples * block.depth;
}

bool are_finite(const float* floats, Index count) {
  Floats sum = Lanes::splat(0);
  for_vectors(count, [&](Index index, Index present) {
    sum = hn::Or(sum, Lanes::mul(load(floats + index, present), Lanes::splat(0)));
  });
  return hn::AllFalse(FloatTag(), Lanes::is_nan(sum));
}

}  // namespace

void install_sparse_product(Kernels& kernels) {
  kernels.are_finite = are_finite;
  kernels.multiply_sparse = multiply_sparse;
  kernels.is_sparse = is_sparse;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
