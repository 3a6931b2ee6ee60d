// MatMulNBits with float activations. Each weight becomes the float (q - zero_point) * scale.

#include <utility>

#include "cpu/blockwise/kernel_parts.h"
#include "cpu/simd/nibbles.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

using numerics::kDotBlock;

/// The terms that lie in one block of rule 2 and in one quantization block, and so share scales.
struct BlockRun {
  Index block;
  Index terms;
  const Word* scales;
  const Word* weights;
};

template <int kBits>
HWY_INLINE BlockRun run_from(const BlockwisePanel& panel, Index term, Index end) {
  const Index block = term >> __builtin_ctzll(panel.block_size);
  const Word* start = panel.blocks + block * block_stride<kBits>(panel);
  const Index line = (term & (panel.block_size - 1)) / kWeightsPerWord<kBits>;
  return {block, least(panel.block_size, end - term), start,
          start + scale_words(panel) + line * panel_width()};
}

template <int kBits>
HWY_INLINE void expand_vector(const BlockwisePanel& panel, const BlockRun& run, Index column,
                              float* output, Index stride) {
  const Floats scale = load_scales(panel, run.scales, column / lanes());
  const Floats zero_point =
      panel.has_float_zero_points
          ? Lanes::from_bits(load(panel.zero_points + run.block * panel_width() + column))
          : Lanes::to_float(integer_zero_points<kBits>(panel, run.block, column));
  const Word* line = run.weights + column;
  const auto write = [&](Integers words, Index index) {
    store(Lanes::mul(Lanes::sub(Lanes::to_float(unpack<kBits>(words, index)), zero_point), scale),
          output);
    output += stride;
  };
  for (Index lines = run.terms / kWeightsPerWord<kBits>; lines > 0; --lines) {
    const Integers words = load(line);
#pragma GCC unroll 16
    for (Index index = 0; index < kWeightsPerWord<kBits>; ++index) {
      write(words, index);
    }
    line += panel_width();
  }
  for (Index index = 0; index < run.terms % kWeightsPerWord<kBits>; ++index) {
    write(load(line), index);
  }
}

template <int kBits>
void expand_weights(const BlockwisePanel& source, Index first_term, Index terms, float* panels) {
  const BlockwisePanel panel = source;  // A copy, which stores cannot alias.
  const Index full_width = kPanelVectors * lanes();
  const Index columns = (panel.columns + lanes() - 1) / lanes() * lanes();
  for (Index term = 0; term < terms; term += panel.block_size) {
    const BlockRun run = run_from<kBits>(panel, first_term + term, first_term + terms);
    for (Index column = 0; column < columns; column += lanes()) {
      const Index start = column / full_width * full_width;
      const Index width = least(full_width, columns - start);
      expand_vector<kBits>(panel, run, column,
                           panels + start * terms + term * width + column - start, width);
    }
  }
}

// A weight in the low half of a word becomes a float with no shift and no conversion. The word's
// exponent bits are set, and one mask then keeps the weight and the exponent at which the weight's
// lowest bit is worth 1. That float is offset + q, so taking offset + zero_point from it is exact.
template <int kBits>
struct HalfWords {
  static constexpr int kHalfBits = kBitsPerWord / 2;
  static constexpr int kWeights = kHalfBits / kBits;
  static constexpr int kFractionBits = 23;
  static constexpr int kExponentBias = 127;

  static HWY_INLINE Integers offset(int index) {
    return Lanes::splat_int((kExponentBias + kFractionBits - index * kBits) << kFractionBits);
  }
  static HWY_INLINE Integers prepare(Integers words, int half) {
    return pinned(Lanes::bit_or(half == 0 ? words : Lanes::shift_right(words, kHalfBits),
                                Lanes::splat_int(0xFF << kFractionBits)));
  }
  static HWY_INLINE Floats with_offset(Integers prepared, int index) {
    const Integers field = Lanes::splat_int(((1 << kBits) - 1) << (index * kBits));
    return Lanes::from_bits(pinned(Lanes::bit_and(prepared, Lanes::bit_or(offset(index), field))));
  }
};

/// Adds a run's terms to the sums, which are a parameter pack so that they stay in registers.
template <int kBits, bool kSharesCentres, int... kVector, class... Chains>
HWY_INLINE void add_run(const BlockRun& run, const float* a, const float* centres,
                        const float* scales, std::uintptr_t limit, Chains&... chains) {
  using Halves = HalfWords<kBits>;
  const auto add_half = [&](auto... prepared) {
#pragma GCC unroll 8
    for (int index = 0; index < Halves::kWeights; ++index) {
      const Floats x = Lanes::splat(*a++);
      const float* centre = centres + index * panel_width();
      ((chains = Lanes::fma(
            x,
            Lanes::mul(Lanes::sub(Halves::with_offset(prepared, index),
                                  load(centre + (kSharesCentres ? 0 : kVector * lanes()))),
                       load(scales + kVector * lanes())),
            chains)),
       ...);
    }
  };
  const Word* line = run.weights;
  const float* const end = a + run.terms;
  while (a != end) {
    prefetch_after(line, panel_width(), limit);
    add_half(Halves::prepare(load(line + kVector * lanes()), 0)...);
    add_half(Halves::prepare(load(line + kVector * lanes()), 1)...);
    line += panel_width();
  }
}

/// Writes the centres: for each weight in a half word, a line of offset + zero_point.
template <int kBits>
HWY_INLINE void find_centres(const BlockwisePanel& panel, Index block, float* centres) {
  for (Index column = 0; column < panel_width(); column += lanes()) {
    const Floats zero_point = Lanes::to_float(integer_zero_points<kBits>(panel, block, column));
#pragma GCC unroll 8
    for (int index = 0; index < HalfWords<kBits>::kWeights; ++index) {
      store(Lanes::add(Lanes::from_bits(HalfWords<kBits>::offset(index)), zero_point),
            centres + index * panel_width() + column);
    }
  }
}

template <int kBits, int... kVector>
HWY_INLINE void multiply_row(const BlockwisePanel& panel, const float* a, float* totals,
                             std::uintptr_t limit,
                             std::integer_sequence<int, kVector...> /*vectors*/) {
  HWY_ALIGN float centres[HalfWords<kBits>::kWeights * kMostPanelColumns];
  const auto add_block = [&](Index first, Index end, auto... chains) {
    for (Index term = first; term < end; term += panel.block_size) {
      const BlockRun run = run_from<kBits>(panel, term, end);
      HWY_ALIGN float scales[kMostPanelColumns];
      prefetch_after(run.scales, scale_words(panel), limit);
      (store(load_scales(panel, run.scales, kVector), scales + kVector * lanes()), ...);
      if (term == 0 || panel.zero_points != nullptr) {
        find_centres<kBits>(panel, run.block, centres);
      }
      if (panel.zero_points == nullptr) {
        add_run<kBits, true, kVector...>(run, a + term, centres, scales, limit, chains...);
      } else {
        add_run<kBits, false, kVector...>(run, a + term, centres, scales, limit, chains...);
      }
    }
    (store(Lanes::add(load(totals + kVector * lanes()), chains), totals + kVector * lanes()), ...);
  };
  for (Index first = 0; first < panel.depth; first += kDotBlock) {
    add_block(first, least(first + kDotBlock, panel.depth),
              (static_cast<void>(kVector), Lanes::splat(0))...);
  }
}

template <int kBits>
HWY_FLATTEN void multiply_floats(const BlockwisePanel& source, const PanelRows& rows) {
  const BlockwisePanel panel = source;
  for (Index row = rows.first; row < rows.first + rows.count; ++row) {
    HWY_ALIGN float totals[kMostPanelColumns] = {};
    multiply_row<kBits>(panel, reinterpret_cast<const float*>(rows.a) + row * rows.a_stride, totals,
                        rows.prefetch_limit, std::make_integer_sequence<int, kBlockwiseVectors>());
    finish_row(panel, rows, row, totals);
  }
}

BlockwiseKernels make_blockwise_table() {
  BlockwiseKernels kernels{{expand_weights<2>, multiply_floats<2>},
                           {expand_weights<4>, multiply_floats<4>},
                           {expand_weights<8>, multiply_floats<8>}};
  install_quantized_panels(kernels);
  install_unpacked_panels(kernels);
  return kernels;
}

}  // namespace

const BlockwiseKernels* blockwise_kernels() {
  static const BlockwiseKernels kernels = make_blockwise_table();
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
