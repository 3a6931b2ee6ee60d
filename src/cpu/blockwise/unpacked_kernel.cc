// 4-bit weights times many quantized rows, on targets that multiply four bytes in one instruction.
// Two vectors of a panel's columns are unpacked into bytes once, and all rows then pass them.
//
// A tile is 6 rows by 2 vectors. Its 12 integer sums hide the products' latency, and a block of 32
// terms costs each of them 8 products and 3 other operations. With 32 registers its 12 float sums
// fit beside them; AVX-VNNI has 16, and keeps those on the stack.

#include "cpu/blockwise/kernel_parts.h"
#include "cpu/simd/nibbles.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {

#if defined(SAMEBIT_VNNI_PRODUCT) || defined(SAMEBIT_HAS_SIGNED_BYTE_PRODUCTS)
namespace {

constexpr int kUnpackedSlots = kUnpackedTileRows * kUnpackedVectors;

/// Every block has a multiple of this many words of a row's bytes.
constexpr Index kWordsAtOnce = 4;

/// For each block, writes its scales, its negated zero points, and a word for each four terms.
/// Each of those is kUnpackedVectors vectors.
HWY_INLINE void unpack_columns(const BlockwisePanel& panel, Index first_vector,
                               std::uintptr_t limit, Word* target) {
  const auto append = [&](const auto& make) {
#pragma GCC unroll 2
    for (int vector = 0; vector < kUnpackedVectors; ++vector, target += lanes()) {
      store(make(first_vector / 2 * 2 + vector), target);
    }
  };
  const Integers mask = Lanes::splat_int(0x0F0F0F0F);
  const Word* start = panel.blocks;
  for (Index block = 0; block < count_blocks(panel); ++block) {
    const Word* const end = start + block_stride<4>(panel);
    if (first_vector == 0) {
      prefetch_after(start, end - start, limit);
    }
    append([&](Index vector) { return Lanes::bits(load_scales(panel, start, vector)); });
    append([&](Index vector) {
      return Lanes::sub_int(Lanes::splat_int(0),
                            integer_zero_points<4>(panel, block, vector * lanes()));
    });
    for (const Word* line = start + scale_words(panel); line != end; line += panel_width()) {
      append([&](Index vector) { return Lanes::bit_and(load(line + vector * lanes()), mask); });
      append([&](Index vector) {
        return Lanes::bit_and(Lanes::shift_right(load(line + vector * lanes()), 4), mask);
      });
    }
    start = end;
  }
}

/// Adds one of rule 2's chains, of `blocks` terms, to each of a tile's totals.
template <bool kHasZeroPoints>
HWY_NOINLINE HWY_FLATTEN void add_unpacked_chain(const Word* weights, Index blocks,
                                                 Index block_size, const Word* a, Index a_stride,
                                                 float* totals) {
  const auto for_slots = [](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 12
    for (int slot = 0; slot < kUnpackedSlots; ++slot) {
      body(slot, slot / kUnpackedVectors, slot % kUnpackedVectors);
    }
  };
  const Index line = kUnpackedVectors * lanes();
  Floats chains[kUnpackedSlots];
  Integers sums[kUnpackedSlots];
  for_slots([&](int slot, int, int) { chains[slot] = Lanes::splat(0); });
  for (; blocks > 0; --blocks) {
    const Word* const header = a;
    const Word* const scales = weights;
    for_slots([&](int slot, int row, int vector) {
      if constexpr (kHasZeroPoints) {
        sums[slot] = Lanes::mul_int(Lanes::splat_int(header[row * a_stride + kBlockSum]),
                                    load(scales + line + vector * lanes()));
      } else {
        sums[slot] = Lanes::splat_int(header[row * a_stride + kBlockOffset]);
      }
    });
    a += kBlockHeaderWords;
    weights += 2 * line;
    const Word* const end = a + block_size / kBytesPerWord;
    do {
#pragma GCC unroll 4
      for (Index word = 0; word < kWordsAtOnce; ++word) {
        for_slots([&](int slot, int row, int vector) {
          sums[slot] =
              pinned(add_nibble_products(load(weights + word * line + vector * lanes()),
                                         Lanes::splat_int(a[row * a_stride + word]), sums[slot]));
        });
      }
      a += kWordsAtOnce;
      weights += kWordsAtOnce * line;
    } while (a != end);
    for_slots([&](int slot, int row, int vector) {
      const Floats row_scale =
          Lanes::from_bits(Lanes::splat_int(header[row * a_stride + kBlockScale]));
      chains[slot] = Lanes::fma(
          Lanes::to_float(sums[slot]),
          Lanes::mul(row_scale, Lanes::from_bits(load(scales + vector * lanes()))), chains[slot]);
    });
  }
  for_slots([&](int slot, int, int) {
    store(Lanes::add(load(totals + slot * lanes()), chains[slot]), totals + slot * lanes());
  });
}

HWY_FLATTEN void multiply_unpacked(const BlockwisePanel& source, const PanelRows& given,
                                   Word* scratch) {
  const BlockwisePanel panel = source;  // Copies, which stores cannot alias.
  const PanelRows rows = given;
  const Epilogue epilogue = *rows.epilogue;
  const auto add_chain =
      panel.zero_points == nullptr ? add_unpacked_chain<false> : add_unpacked_chain<true>;
  const Index width = kUnpackedVectors * lanes();
  const Index blocks = count_blocks(panel);
  const Index block_words = (2 + panel.block_size / kBytesPerWord) * width;
  const Index end = rows.first + rows.count;
  for (Index column = 0; column < panel.columns; column += width) {
    unpack_columns(panel, column / lanes(), rows.prefetch_limit, scratch);
    for (Index row = rows.first; row < end; row += kUnpackedTileRows) {
      // The last tile may overlap the one before it, and stores only its own rows.
      const Index top = least(row, end - kUnpackedTileRows);
      HWY_ALIGN float totals[kUnpackedSlots * kMostLanes];
#pragma GCC unroll 12
      for (int slot = 0; slot < kUnpackedSlots; ++slot) {
        store(Lanes::splat(0), totals + slot * lanes());
      }
      for (Index block = 0; block < blocks; block += numerics::kDotBlock) {
        add_chain(scratch + block * block_words, least(numerics::kDotBlock, blocks - block),
                  panel.block_size,
                  rows.a + top * rows.a_stride + block * quantized_block_words(panel.block_size),
                  rows.a_stride, totals);
      }
      const Index first = panel.first_column + column;
      for (Index own = row; own < top + kUnpackedTileRows; ++own) {
        for_vectors(least(width, panel.columns - column), [&](Index index, Index count) {
          store(finish(epilogue, own, first + index, count,
                       load(totals + (own - top) * width + index)),
                rows.c + own * rows.c_stride + first + index, count);
        });
      }
    }
  }
}

}  // namespace

void install_unpacked_panels(BlockwiseKernels& kernels) {
  kernels.four_bits.multiply_unpacked = multiply_unpacked;
}
#else
void install_unpacked_panels(BlockwiseKernels& /*kernels*/) {}
#endif

}  // namespace samebit::cpu::SAMEBIT_TARGET
