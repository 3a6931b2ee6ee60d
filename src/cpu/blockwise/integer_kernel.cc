// Blockwise weights times rows that are quantized in the same blocks, by rule 8.
//
// One shift and one mask take a *plane* out of a word of weights: a number from each of its bytes.
// A row's bytes are stored plane by plane to match. An 8-bit weight counts as two 4-bit digits.

#include <utility>

#include "cpu/blockwise/kernel_parts.h"
#include "cpu/simd/nibbles.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

using numerics::kDotBlock;

constexpr float kLargestByte = 127;

template <int kBits>
constexpr int kPlanes = 8 / kBits;

/// Like the block's other steps, this waits long for its result, so a row's scales all come first.
HWY_INLINE float scale_of_block(const float* input, Index terms) {
  // As integers, magnitudes keep their order and NaN is the highest.
  Integers largest = Lanes::splat_int(0);
  for_vectors(terms, [&](Index index, Index count) {
    largest = larger_integers(largest, Lanes::bits(Lanes::abs(load(input + index, count))));
  });
  return __builtin_bit_cast(float, largest_integer_lane(largest)) / kLargestByte;
}

/// `terms` may be fewer than the block has room for, and zeros follow them. The block has its
/// scale.
template <int kBits>
HWY_INLINE void quantize_block(const float* input, Index terms, Index block_size, Word* output) {
  const Floats scale = Lanes::from_bits(Lanes::splat_int(output[kBlockScale]));
  // Adding this rounds to a whole number, and leaves that number in the low bits.
  const Floats rounder = Lanes::splat(0x1.8p23F);
  auto* bytes = reinterpret_cast<std::int8_t*>(output + kBlockHeaderWords);
  if (terms < block_size) {
    __builtin_memset(bytes, 0, block_size);
  }
  Integers sum = Lanes::splat_int(0);
  for_vectors(terms, [&](Index index, Index count) {
    const Floats quotient = Lanes::div(load(input + index, count), scale);
    const Floats number = Lanes::select(Lanes::is_nan(quotient), Lanes::splat(0), quotient);
    const Floats bounded =
        smaller(larger(number, Lanes::splat(-kLargestByte)), Lanes::splat(kLargestByte));
    const Integers rounded =
        Lanes::sub_int(Lanes::bits(Lanes::add(bounded, rounder)), Lanes::bits(rounder));
    sum = Lanes::add_int(sum, rounded);
    store_signed_bytes(rounded, bytes + index);
  });
  output[kBlockSum] = sum_of_integer_lanes(sum);
  output[kBlockOffset] = output[kBlockSum] * -(1 << (kBits - 1));
}

/// Every block is a multiple of this many bytes, which compilers reorder with one shuffle.
constexpr int kShuffleBytes = 16;

template <int kBits, int... kPlace>
HWY_INLINE void sort_into_planes(std::int8_t* bytes,
                                 std::integer_sequence<int, kPlace...> /*places*/) {
  constexpr int kGroup = kWeightsPerWord<kBits>;
  const std::int8_t sorted[] = {
      bytes[kPlace / kGroup * kGroup + kPlace % kBytesPerWord * kPlanes<kBits> +
            kPlace % kGroup / kBytesPerWord]...};
  ((bytes[kPlace] = sorted[kPlace]), ...);
}

template <int kBits>
HWY_FLATTEN void quantize_row(const float* input, Index depth, Index block_size, Word* output) {
  Word* end = output;
  for (Index term = 0; term < depth; term += block_size) {
    end[kBlockScale] =
        __builtin_bit_cast(Word, scale_of_block(input + term, least(block_size, depth - term)));
    end += quantized_block_words(block_size);
  }
  end = output;
  for (Index term = 0; term < depth; term += block_size) {
    quantize_block<kBits>(input + term, least(block_size, depth - term), block_size, end);
    end += quantized_block_words(block_size);
  }
  for (Word* block = output; block != end; block += quantized_block_words(block_size)) {
    for (Index byte = 0; byte < block_size; byte += kShuffleBytes) {
      sort_into_planes<kBits>(reinterpret_cast<std::int8_t*>(block + kBlockHeaderWords) + byte,
                              std::make_integer_sequence<int, kShuffleBytes>());
    }
  }
}

// Slots are numbered as in simd/tile.h. Only the integer sums of one quantization block are in
// registers. The float sums lie in memory, since they are updated just once for each block.
template <int kBits, int kVectors, int... kSlot>
struct NibbleTile {
  static constexpr int kDigitBits = kBits < 4 ? kBits : 4;
  static constexpr int kDigits = kBits / kDigitBits;
  static constexpr Index kTermsPerPartial = kMostNibbleProducts * kBytesPerWord;

  static HWY_INLINE Index row(int slot) { return slot / kVectors; }
  static HWY_INLINE Index column(int slot) { return slot % kVectors * lanes(); }

  /// Sets the sums to the products of one digit of the weights in some lines.
  template <class... Sums>
  static HWY_INLINE void multiply_lines(const Word* line, Index lines, int digit, const Word* a,
                                        Index a_stride, Sums&... sums) {
    const Integers mask = Lanes::splat_int(((1 << kDigitBits) - 1) * 0x01010101);
    ((sums = Lanes::splat_int(0)), ...);
    for (const Word* end = line + lines * panel_width(); line != end; line += panel_width()) {
#pragma GCC unroll 4
      for (int plane = 0; plane < kPlanes<kBits>; ++plane, ++a) {
        const int shift = (plane + digit) * kDigitBits;
        ((sums = add_nibble_products(
              Lanes::bit_and(Lanes::shift_right(load(line + column(kSlot)), shift), mask),
              Lanes::splat_int(a[row(kSlot) * a_stride]), sums)),
         ...);
      }
    }
    ((sums = Lanes::shift_left(widen_partial(sums), digit * kDigitBits)), ...);
  }

  /// Sets the sums to those of activation * weight over one block, before zero points.
  template <class... Sums>
  static HWY_INLINE void multiply_block(const Word* weights, Index block_size, const Word* a,
                                        Index a_stride, Sums&... sums) {
    const Index lines = least(block_size, kTermsPerPartial) / kWeightsPerWord<kBits>;
    multiply_lines(weights, lines, 0, a, a_stride, sums...);
    for (Index pass = 1; pass < (block_size + kTermsPerPartial - 1) / kTermsPerPartial * kDigits;
         ++pass) {
      HWY_ALIGN Word earlier[sizeof...(kSlot) * kMostLanes];
      (store(sums, earlier + kSlot * lanes()), ...);
      const Index line = pass / kDigits * lines;
      multiply_lines(weights + line * panel_width(), lines, static_cast<int>(pass % kDigits),
                     a + line * kPlanes<kBits>, a_stride, sums...);
      ((sums = Lanes::add_int(sums, load(earlier + kSlot * lanes()))), ...);
    }
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const BlockwisePanel& panel, Index first_vector, const Word* a,
                                    Index a_stride, std::uintptr_t limit, float* totals,
                                    Sums... sums) {
    const Index blocks = count_blocks(panel);
    const Index first_column = first_vector * lanes();
    const Word* weights = panel.blocks;
    for (Index first = 0; first < blocks; first += kDotBlock) {
      HWY_ALIGN float chains[sizeof...(kSlot) * kMostLanes];
      (store(Lanes::splat(0), chains + kSlot * lanes()), ...);
      for (Index block = first; block < least(first + kDotBlock, blocks); ++block) {
        if (limit != 0) {
          prefetch_after(weights, block_stride<kBits>(panel), limit);
        }
        multiply_block(weights + scale_words(panel) + first_column, panel.block_size,
                       a + kBlockHeaderWords, a_stride, sums...);
        const auto header = [&](int slot, BlockHeader word) {
          return Lanes::splat_int(a[row(slot) * a_stride + word]);
        };
        if (panel.zero_points == nullptr) {
          ((sums = Lanes::add_int(sums, header(kSlot, kBlockOffset))), ...);
        } else {
          ((sums = Lanes::sub_int(
                sums, Lanes::mul_int(
                          header(kSlot, kBlockSum),
                          integer_zero_points<kBits>(panel, block, first_column + column(kSlot))))),
           ...);
        }
        // `first_vector` is even. Saying so lets the compiler know which half a short scale is in.
        (store(Lanes::fma(
                   Lanes::to_float(sums),
                   Lanes::mul(Lanes::from_bits(header(kSlot, kBlockScale)),
                              load_scales(panel, weights, first_vector / 2 * 2 + kSlot % kVectors)),
                   load(chains + kSlot * lanes())),
               chains + kSlot * lanes()),
         ...);
        weights += block_stride<kBits>(panel);
        a += quantized_block_words(panel.block_size);
      }
      const auto add_chain = [&](int slot) {
        float* total = totals + row(slot) * panel_width() + first_column + column(slot);
        store(Lanes::add(first == 0 ? Lanes::splat(0) : load(total), load(chains + slot * lanes())),
              total);
      };
      (add_chain(kSlot), ...);
    }
  }
};

template <int kBits, int kVectors, int... kSlot>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const BlockwisePanel& source, const PanelRows& rows,
                                             Index row,
                                             std::integer_sequence<int, kSlot...> /*slots*/) {
  constexpr Index kRows = sizeof...(kSlot) / kVectors;
  const BlockwisePanel panel = source;  // A copy, which stores cannot alias.
  HWY_ALIGN float totals[kRows * kMostPanelColumns];
  for (Index vector = 0; vector * lanes() < panel.columns; vector += kVectors) {
    const bool streams = row == rows.first && vector == 0;
    NibbleTile<kBits, kVectors, kSlot...>::accumulate(
        panel, vector, rows.a + row * rows.a_stride, rows.a_stride,
        streams ? rows.prefetch_limit : 0, totals,
        (static_cast<void>(kSlot), Lanes::splat_int(0))...);
  }
  for (Index index = 0; index < kRows; ++index) {
    finish_row(panel, rows, row + index, totals + index * panel_width());
  }
}

/// The tile has four rows: they share the work of unpacking a plane, and leave registers for it.
template <int kBits>
void multiply_quantized(const BlockwisePanel& panel, const PanelRows& rows) {
  constexpr int kRows = 4;
  constexpr int kVectors = kHas32Registers ? 4 : 2;
  const Index end = rows.first + rows.count;
  Index row = rows.first;
  for (; row + kRows <= end; row += kRows) {
    multiply_tiles<kBits, kVectors>(panel, rows, row,
                                    std::make_integer_sequence<int, kRows * kVectors>());
  }
  for (; row < end; ++row) {
    multiply_tiles<kBits, kBlockwiseVectors>(panel, rows, row,
                                             std::make_integer_sequence<int, kBlockwiseVectors>());
  }
}

template <int kBits>
void install(PanelKernels& kernels) {
  kernels.quantize_row = quantize_row<kBits>;
  kernels.multiply_quantized = multiply_quantized<kBits>;
}

}  // namespace

void install_quantized_panels(BlockwiseKernels& kernels) {
  install<2>(kernels.two_bits);
  install<4>(kernels.four_bits);
  install<8>(kernels.eight_bits);
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
