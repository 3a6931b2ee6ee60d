// Products of bytes for short vectors that multiply only 16-bit terms. Widening the operands within
// the tile would take a third of its instructions. So the plan is the rows, widened once for all
// columns, and each chunk of a panel is widened once for all rows.

#include <cstddef>
#include <utility>

#include "cpu/simd/bytes.h"

#if SAMEBIT_WIDENS_TERMS
namespace samebit::cpu::SAMEBIT_TARGET {
namespace wide_terms {
namespace {

using ShortTag = hn::Repartition<std::int16_t, IntTag>;

/// A tile has a row for each lane. Its 8 sums and all 6 operands of a step fit the registers.
constexpr Index kRows = 4;
/// A word becomes two steps: one with its even bytes, and one with its odd bytes.
constexpr Index kStepsPerWord = 2;
/// Widened, a chunk takes 16 KB, and stays in the L1 cache while all tiles pass it.
constexpr Index kChunkWords = 256;

/// It is followed by a vector for each step of each tile.
struct alignas(16) Plan {
  Index words;
};

Index plan_size(Index rows, Index depth) {
  const Index tiles = (rows + kRows - 1) / kRows;
  const Index size = Index{sizeof(Plan)} + tiles * depth * kStepsPerWord * kRows * kBytesPerWord;
  return (size + kMostVectorBytes - 1) / kMostVectorBytes * kMostVectorBytes;
}

void plan_rows(const Patches& patches, Index rows, std::uint8_t zero_point, const void* /*limits*/,
               void* memory) {
  auto* const plan = static_cast<Plan*>(memory);
  const Index words = plan->words = patches.pieces;
  auto* steps = reinterpret_cast<Word*>(plan + 1);
  const auto centred = [zero = hn::Set(ShortTag(), zero_point)](Integers terms) {
    const Integers bytes = Lanes::bit_and(terms, Lanes::splat_int(0x00FF00FF));
    return hn::BitCast(IntTag(), hn::Sub(hn::BitCast(ShortTag(), bytes), zero));
  };
  for (Index first = 0; first < rows; first += kRows) {
    const auto start = [&](Index row) {
      return patches.rows[least(first + row, rows - 1)] + patches.shift;
    };
    const std::uint8_t* const starts[] = {start(0), start(1), start(2), start(3)};
    for (Index word = 0; word < words; ++word, steps += kStepsPerWord * kRows) {
      const auto word_of = [&, offset = patches.offsets[word]](Index row) {
        Word bytes = 0;
        __builtin_memcpy(&bytes, starts[row] + offset, sizeof(bytes));
        return bytes;
      };
      const Integers terms =
          hn::Dup128VecFromValues(IntTag(), word_of(0), word_of(1), word_of(2), word_of(3));
      store(centred(terms), steps);
      store(centred(Lanes::shift_right(terms, 8)), steps + kRows);
    }
  }
}

// The sums are a parameter pack, with slots numbered as in simd/tile.h.
template <int kVectors, std::size_t... kSlot>
HWY_INLINE void add_tile(const Word* a, const Word* b, Index words, Index rows,
                         std::int32_t* totals, std::index_sequence<kSlot...> /*slots*/) {
  [&](auto... sums) __attribute__((always_inline)) {
    const Word* const end = a + words * kStepsPerWord * kRows;
    HWY_UNROLL(1)
    for (; a != end; a += kRows, b += kVectors * lanes()) {
      ((sums = add_int16_products(Lanes::splat_int(a[kSlot / kVectors]),
                                  load(b + kSlot % kVectors * lanes()), sums)),
       ...);
    }
    const auto add_to_total = [&](Index row, Index column, Integers sum) {
      if (std::int32_t* total = totals + row * kRegionColumns + column; row < rows) {
        store(Lanes::add_int(load(total), sum), total);
      }
    };
    (add_to_total(kSlot / kVectors, kSlot % kVectors * lanes(), sums), ...);
  }((static_cast<void>(kSlot), Lanes::splat_int(0))...);
}

template <int kVectors>
HWY_NOINLINE void add_chunk(const Plan& plan, Index rows, const Word* weights, Index first,
                            std::int32_t* sums) {
  const Index words = least(kChunkWords, plan.words - first);
  const Index width = kVectors * lanes();
  HWY_ALIGN Word widened[kChunkWords * kStepsPerWord * kVectors * kRows];
  for (Index word = 0; word < words; ++word) {
    for (Index column = 0; column < width; column += lanes()) {
      const auto bytes = hn::BitCast(ShortTag(), load(weights + (first + word) * width + column));
      Word* const even = widened + word * kStepsPerWord * width + column;
      store(hn::BitCast(IntTag(), hn::ShiftRight<8>(hn::ShiftLeft<8>(bytes))), even);
      store(hn::BitCast(IntTag(), hn::ShiftRight<8>(bytes)), even + width);
    }
  }
  const auto* steps = reinterpret_cast<const Word*>(&plan + 1);
  for (Index row = 0; row < rows; row += kRows) {
    add_tile<kVectors>(steps + (row * plan.words + first * kRows) * kStepsPerWord, widened, words,
                       rows - row, sums + row * kRegionColumns,
                       std::make_index_sequence<kRows * kVectors>());
  }
}

void add_panel(const void* memory, Index rows, const Panel& panel, std::int32_t* sums) {
  static_assert(hn::MaxLanes(IntTag()) == kRows && kPanelVectors == 2);
  const auto& plan = *static_cast<const Plan*>(memory);
  for (Index first = 0; first < plan.words; first += kChunkWords) {
    (panel.vectors == 1 ? add_chunk<1> : add_chunk<2>)(plan, rows, panel.words, first, sums);
  }
}

}  // namespace
}  // namespace wide_terms

const PlannedKernels* planned_kernels() {
  static constexpr PlannedKernels kKernels{.fewest_rows = 2 * wide_terms::kRows,
                                           .plan_size = wide_terms::plan_size,
                                           .plan_rows = wide_terms::plan_rows,
                                           .add_panel = wide_terms::add_panel};
  return &kKernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
#endif
