// Multiplies the TilePlans of short_sums.h by a panel of weights.

#include "base/address.h"
#include "cpu/quantized/short_sums.h"

namespace samebit::cpu::SAMEBIT_TARGET {

#if HWY_TARGET == HWY_AVX2
namespace short_sums {
namespace {

enum class Terms : std::uint8_t { kBytes, kShorts };

/// Multiplies a word of one row by a word of weights: bytes into short sums, or shorts into whole
/// lanes. This is volatile assembly, or GCC 12 would move all of a tile's multiplications before
/// its additions, and spill them.
template <Terms kTerms, int kVectors>
HWY_INLINE void add_word(const std::uint8_t* terms, const Integers (&weights)[kVectors],
                         Integers (&sums)[kVectors]) {
  const auto& word = *reinterpret_cast<const Word*>(terms);
  Integers first;
  Integers last;
  // The last product takes the register of the terms.
#define SAMEBIT_ADD_WORD(multiply, add)                                                     \
  if constexpr (kVectors == 1) {                                                            \
    asm volatile("vpbroadcastd %2, %1;" multiply " %3, %1, %1;" add " %1, %0, %0"           \
                 : "+x"(sums[0].raw), "=&x"(last.raw)                                       \
                 : "m"(word), "x"(weights[0].raw));                                         \
  } else {                                                                                  \
    asm volatile("vpbroadcastd %4, %3;" multiply " %5, %3, %2;" multiply " %6, %3, %3;" add \
                 " %2, %0, %0;" add " %3, %1, %1"                                           \
                 : "+x"(sums[0].raw), "+x"(sums[1].raw), "=&x"(first.raw), "=&x"(last.raw)  \
                 : "m"(word), "x"(weights[0].raw), "x"(weights[1].raw));                    \
  }
  if constexpr (kTerms == Terms::kBytes) {
    SAMEBIT_ADD_WORD("vpmaddubsw", "vpaddw")
  } else {
    SAMEBIT_ADD_WORD("vpmaddwd", "vpaddd")
  }
#undef SAMEBIT_ADD_WORD
}

/// As add_word(), for rows that lie `stride` apart.
template <Terms kTerms, int kHeight, int kVectors>
HWY_INLINE void add_words(const std::uint8_t* terms, const Word* weights,
                          Integers (&sums)[kHeight][kVectors], Index stride = kPlanStride) {
  Integers loaded[kVectors];
#pragma GCC unroll 2
  for (int vector = 0; vector < kVectors; ++vector) {
    loaded[vector] = load(weights + vector * lanes());
  }
#pragma GCC unroll 6
  for (int row = 0; row < kHeight; ++row) {
    add_word<kTerms>(terms + row * stride, loaded, sums[row]);
  }
}

HWY_INLINE Integers even_weights(Integers words) {
  return hn::BitCast(IntTag(), hn::ShiftRight<8>(hn::ShiftLeft<8>(hn::BitCast(ShortTag(), words))));
}
HWY_INLINE Integers odd_weights(Integers words) {
  return hn::BitCast(IntTag(), hn::ShiftRight<8>(hn::BitCast(ShortTag(), words)));
}

/// A chunk of a panel of kVectors vectors, which is multiplied by one tile after another.
template <int kVectors>
class PanelChunk {
 public:
  // NOLINTNEXTLINE(*-member-init): the arrays are written if they will be read.
  PanelChunk(const Word* weights, Index words, Index tiles, int centre)
      : weights_(weights),
        words_(words),
        upcoming_(address_of(weights + words * kWidth)),
        upcoming_step_((kPanelDepthUnit * kWidth * kBytesPerWord + tiles - 1) / tiles) {
    if (centre != 0) {
      add_up_centres(centre);
    }
  }

  /// The tile has at least two rows.
  HWY_INLINE void add_tile(const TilePlan& plan, Index height, std::int32_t* totals) {
    using Add = void (PanelChunk::*)(const TilePlan&, std::int32_t*);
    static constexpr Add kAddRuns[] = {&PanelChunk::add_runs<2>, &PanelChunk::add_runs<3>,
                                       &PanelChunk::add_runs<4>, &PanelChunk::add_runs<5>,
                                       &PanelChunk::add_runs<6>};
    static constexpr Add kAddWide[] = {&PanelChunk::add_wide<2>, &PanelChunk::add_wide<3>,
                                       &PanelChunk::add_wide<4>, &PanelChunk::add_wide<5>,
                                       &PanelChunk::add_wide<6>};
    (this->*kAddRuns[height - 2])(plan, totals);
    add_outliers(plan, totals);
    if (plan.wide_blocks != 0) {
      widen(plan.wide_blocks & ~widened_blocks_);
      (this->*kAddWide[height - 2])(plan, totals);
    }
  }

 private:
  static constexpr Index kLanes = 8;
  static constexpr Index kWidth = kVectors * kLanes;

  /// Where a tile's sum lies among its totals.
  static HWY_INLINE Index place(int slot) {
    return slot / kVectors * kRegionColumns + slot % kVectors * kLanes;
  }

  template <int kHeight>
  HWY_NOINLINE void add_runs(const TilePlan& plan, std::int32_t* totals) {
    // Between them the tiles prefetch as many weights as they read.
    std::uintptr_t upcoming = upcoming_;
    const Index upcoming_step = upcoming_step_;
    const Run* const last = plan.runs + plan.run_count;
    for (const Run* run = plan.runs; run != last; ++run) {
      Integers sums[kHeight][kVectors];
#pragma GCC unroll 12
      for (int slot = 0; slot < kHeight * kVectors; ++slot) {
        sums[slot / kVectors][slot % kVectors] =
            slot < kVectors ? start_of(plan, *run, slot) : sums[0][slot % kVectors];
      }
      const std::uint8_t* bytes = plan.bytes[0] + run->begin * kBytesPerWord;
      const Word* weights = weights_ + run->begin * kWidth;
      const Word* const end = weights_ + run->end * kWidth;
      do {
        add_words<Terms::kBytes>(bytes, weights, sums);
        add_words<Terms::kBytes>(bytes + kBytesPerWord, weights + kWidth, sums);
        bytes += kPanelDepthUnit * kBytesPerWord;
        weights += kPanelDepthUnit * kWidth;
        prefetch<CacheLevel::kSecond>(upcoming);
        upcoming += upcoming_step;
      } while (weights != end);
      const Integers ones = Lanes::splat_int(0x10001);
#pragma GCC unroll 12
      for (int slot = 0; slot < kHeight * kVectors; ++slot) {
        store(add_int16_products(sums[slot / kVectors][slot % kVectors], ones,
                                 load(totals + place(slot))),
              totals + place(slot));
      }
    }
    upcoming_ = upcoming;
  }

  HWY_INLINE void add_outliers(const TilePlan& plan, std::int32_t* totals) const {
    const Outlier* const last = plan.outliers + plan.outlier_count;
    for (const Outlier* outlier = plan.outliers; outlier != last; ++outlier) {
      const Integers even = Lanes::splat_int(*reinterpret_cast<const Word*>(outlier->even));
      const Integers odd = Lanes::splat_int(*reinterpret_cast<const Word*>(outlier->odd));
      const Word* const weights = weights_ + outlier->word * kWidth;
      std::int32_t* const own = totals + outlier->row * kRegionColumns;
#pragma GCC unroll 2
      for (Index column = 0; column < kWidth; column += lanes()) {
        const Integers words = load(weights + column);
        store(add_int16_products(odd, odd_weights(words),
                                 add_int16_products(even, even_weights(words), load(own + column))),
              own + column);
      }
    }
  }

  HWY_INLINE void widen(unsigned blocks) {
    widened_blocks_ |= blocks;
    for (; blocks != 0; blocks &= blocks - 1) {
      const Index first = __builtin_ctz(blocks) * kBlockWords;
      const Index end = least(first + kBlockWords, words_);
      for (Index word = first; word < end; ++word) {
#pragma GCC unroll 2
        for (Index column = 0; column < kWidth; column += kLanes) {
          const Integers words = load(weights_ + word * kWidth + column);
          store(even_weights(words), wide_weights_ + 2 * word * kWidth + column);
          store(odd_weights(words), wide_weights_ + (2 * word + 1) * kWidth + column);
        }
      }
    }
  }

  template <int kHeight>
  HWY_NOINLINE void add_wide(const TilePlan& plan, std::int32_t* totals) {
    Integers sums[kHeight][kVectors];
#pragma GCC unroll 12
    for (int slot = 0; slot < kHeight * kVectors; ++slot) {
      sums[slot / kVectors][slot % kVectors] = load(totals + place(slot));
    }
    std::uintptr_t upcoming = upcoming_;
    const Index upcoming_step = (upcoming_step_ + 1) / kPanelDepthUnit;
    for (unsigned blocks = plan.wide_blocks; blocks != 0; blocks &= blocks - 1) {
      const Index first = __builtin_ctz(blocks) * kBlockWords;
      const std::uint8_t* terms = plan.bytes[0] + first * kBytesPerWord;
      const Word* weights = wide_weights_ + 2 * first * kWidth;
      const Word* const end = wide_weights_ + 2 * least(first + kBlockWords, words_) * kWidth;
      do {
        add_words<Terms::kShorts>(terms, weights, sums);
        add_words<Terms::kShorts>(terms + kChunkBytes, weights + kWidth, sums);
        terms += kBytesPerWord;
        weights += 2 * kWidth;
        prefetch<CacheLevel::kSecond>(upcoming);
        upcoming += upcoming_step;
      } while (weights != end);
    }
    upcoming_ = upcoming;
#pragma GCC unroll 12
    for (int slot = 0; slot < kHeight * kVectors; ++slot) {
      store(sums[slot / kVectors][slot % kVectors], totals + place(slot));
    }
  }

  HWY_INLINE void add_up_centres(int centre) {
    const Bytes centres = hn::Set(ByteTag(), static_cast<std::uint8_t>(centre));
    const auto pairs = [&](Index word, Index vector) {
      return hn::SatWidenMulPairwiseAdd(
          ShortTag(), centres,
          hn::BitCast(SignedByteTag(), load(weights_ + word * kWidth + vector * kLanes)));
    };
    Shorts totals[kVectors] = {};
    for (Shorts& total : centre_sums_[0]) {
      total = hn::Zero(ShortTag());
    }
    const Index words = words_;
    for (Index word = 0; word < words; word += kPanelDepthUnit) {
#pragma GCC unroll 2
      for (Index vector = 0; vector < kVectors; ++vector) {
        totals[vector] =
            hn::Add(totals[vector], hn::Add(pairs(word, vector), pairs(word + 1, vector)));
        centre_sums_[word / kPanelDepthUnit + 1][vector] = totals[vector];
      }
    }
  }

  /// Minus what the run's sums would be if all its bytes were the centre.
  HWY_INLINE Integers start_of(const TilePlan& plan, const Run& run, int vector) const {
    return plan.centre == 0 ? Lanes::splat_int(0)
                            : hn::BitCast(IntTag(), hn::Sub(centre_sums_[run.begin >> 1][vector],
                                                            centre_sums_[run.end >> 1][vector]));
  }

  /// The short sums of a row of centres, up to each second word.
  Shorts centre_sums_[kChunkWords / kPanelDepthUnit + 1][kVectors];
  /// For each word, the even terms of its weights as int16, and then the odd ones.
  Word wide_weights_[2 * kChunkWords * kWidth];
  unsigned widened_blocks_ = 0;
  const Word* weights_;
  Index words_;
  std::uintptr_t upcoming_;
  Index upcoming_step_;
};

template <int kVectors>
void add_tiles(const TilePlan* plan, Index rows, const Panel& panel, std::int32_t* sums) {
  const RowTiles tiles(rows);
  for (Index first = 0; first < panel.depth; first += kChunkWords) {
    PanelChunk<kVectors> chunk(panel.words + first * kVectors * lanes(),
                               least(kChunkWords, panel.depth - first), tiles.count, plan->centre);
    std::int32_t* totals = sums;
    for (Index tile = 0; tile < tiles.count; ++tile, ++plan) {
      chunk.add_tile(*plan, tiles.height(tile), totals);
      totals += tiles.height(tile) * kRegionColumns;
    }
  }
}

/// A half of a lane has 16 terms in a block, and 16 · 15 · 128 fits 16 bits.
template <int kVectors>
void add_split_row(const TilePlan* plan, const Panel& panel, std::int32_t* sums) {
  Integers totals[kVectors] = {};
  const Word* weights = panel.words;
  const auto add_block = [&](const std::uint8_t* bytes,
                             Index words) __attribute__((always_inline)) {
    // The high bits and the low ones are two rows.
    Integers halves[2][kVectors] = {};
#pragma GCC unroll 8
    for (Index word = 0; word < words; ++word, weights += kVectors * lanes()) {
      add_words<Terms::kBytes>(bytes + word * kBytesPerWord, weights, halves, kChunkBytes);
    }
#pragma GCC unroll 2
    for (int vector = 0; vector < kVectors; ++vector) {
      totals[vector] = add_int16_products(
          halves[0][vector], Lanes::splat_int(16 * 0x10001),
          add_int16_products(halves[1][vector], Lanes::splat_int(0x10001), totals[vector]));
    }
  };
  for (Index first = 0; first < panel.depth; first += kChunkWords, ++plan) {
    const std::uint8_t* bytes = plan->bytes[0];
    Index words = least(kChunkWords, panel.depth - first);
    for (; words >= kBlockWords; words -= kBlockWords, bytes += kBlockWords * kBytesPerWord) {
      add_block(bytes, kBlockWords);
    }
    for (; words > 0; words -= kPanelDepthUnit, bytes += kPanelDepthUnit * kBytesPerWord) {
      add_block(bytes, kPanelDepthUnit);
    }
  }
#pragma GCC unroll 2
  for (int vector = 0; vector < kVectors; ++vector) {
    store(Lanes::add_int(load(sums + vector * lanes()), totals[vector]), sums + vector * lanes());
  }
}

void add_planned(const void* plans, Index rows, const Panel& panel, std::int32_t* sums) {
  const auto* const plan = static_cast<const TilePlan*>(plans);
  if (rows == 1) {
    (panel.vectors == 1 ? add_split_row<1> : add_split_row<2>)(plan, panel, sums);
  } else {
    (panel.vectors == 1 ? add_tiles<1> : add_tiles<2>)(plan, rows, panel, sums);
  }
}

}  // namespace
}  // namespace short_sums

const PlannedKernels* planned_kernels() {
  static constexpr PlannedKernels kKernels{.fewest_rows = 1,
                                           .limits_size = short_sums::limits_size,
                                           .find_limits = short_sums::find_limits,
                                           .plan_size = short_sums::plan_size,
                                           .plan_rows = short_sums::plan_rows,
                                           .add_panel = short_sums::add_planned};
  return &kKernels;
}
#elif !SAMEBIT_WIDENS_TERMS
const PlannedKernels* planned_kernels() {
  return nullptr;
}
#endif

}  // namespace samebit::cpu::SAMEBIT_TARGET
