// The two products of attention, and the masking between them. The tile has the shape of the one in
// product/product_kernel.cc. But both factors are activations and the sums are short, so this one
// reads its right-hand matrix at any stride, and does little before and after its loop.

#include <cstddef>
#include <utility>

#include "cpu/attention/kernel_parts.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Two FMA units of latency 4 need this many sums, so a tile of few rows spans several panels.
constexpr int kFewestChains = 8;

/// The columns of one tile. They are several whole panels, or lie within one.
struct Band {
  Index column;
  const float* b;
  Index b_stride;
  /// The columns in the last vector.
  Index last_count;
};

// Accumulator `kSlot` is vector kSlot % kVectors of row kSlot / kVectors.
template <int kVectors, std::size_t... kSlot>
struct ChainTile {
  static constexpr Index kRows = sizeof...(kSlot) / kVectors;

  /// Computes `count` tiles, one below the other.
  static void run(const Chains& chains, const Band& band, Index first_row, Index count) {
    for (Index tile = 0; tile < count; ++tile) {
      accumulate(chains, band, first_row + tile * kRows,
                 (static_cast<void>(kSlot), Lanes::splat(0))...);
    }
  }

  static constexpr Index row(std::size_t slot) { return static_cast<Index>(slot / kVectors); }
  static constexpr Index vector(std::size_t slot) { return static_cast<Index>(slot % kVectors); }

  template <class... Sums>
  static HWY_INLINE void accumulate(const Chains& chains, const Band& band, Index first_row,
                                    Sums... sums) {
    const Index a_stride = chains.a_stride;
    const Index b_stride = band.b_stride;
    const Index panel_stride = chains.b.panel_stride;
    const float* a = chains.a + first_row * a_stride;
    const float* b = band.b + chains.first_term * b_stride;
    HWY_UNROLL(4)
    for (Index left = chains.depth; left > 0; --left) {
      ((sums = Lanes::fma(Lanes::splat(a[row(kSlot) * a_stride]),
                          load(b + vector(kSlot) / kPanelVectors * panel_stride +
                               vector(kSlot) % kPanelVectors * lanes()),
                          sums)),
       ...);
      ++a;
      b += b_stride;
    }
    if (band.last_count == lanes()) {
      complete(chains, first_row, band.column, lanes(), sums...);
    } else {
      complete(chains, first_row, band.column, band.last_count, sums...);
    }
  }

  template <class... Sums>
  static HWY_INLINE void complete(const Chains& chains, Index first_row, Index column,
                                  Index last_count, Sums... sums) {
    const Index stride = chains.c_stride;
    float* const c = chains.c + first_row * stride + column;
    const auto place = [=](std::size_t slot) {
      return c + row(slot) * stride + vector(slot) * lanes();
    };
    const auto count = [=](std::size_t slot) {
      return vector(slot) == kVectors - 1 ? last_count : lanes();
    };
    if (chains.is_first) {
      ((sums = Lanes::add(Lanes::splat(0), sums)), ...);
    } else {
      ((sums = Lanes::add(load(place(kSlot), count(kSlot)), sums)), ...);
    }
    const Floats scale = Lanes::splat(chains.scale);
    (store(Lanes::mul(sums, scale), place(kSlot), count(kSlot)), ...);
  }
};

using ChainTileFunction = void (*)(const Chains&, const Band&, Index, Index);

template <int kVectors, std::size_t... kSlot>
constexpr ChainTileFunction tile_of(std::index_sequence<kSlot...> /*slots*/) {
  return ChainTile<kVectors, kSlot...>::run;
}

template <int kRows, int kVectors>
constexpr ChainTileFunction kTile =
    tile_of<kVectors>(std::make_index_sequence<std::size_t{kRows} * kVectors>());

template <std::size_t... kShape>
HWY_INLINE ChainTileFunction find_tile(Index rows, Index vectors,
                                       std::index_sequence<kShape...> /*shapes*/) {
  static constexpr ChainTileFunction kTiles[] = {
      kTile<kShape / kPanelVectors + 1, kShape % kPanelVectors + 1>...};
  return kTiles[(rows - 1) * kPanelVectors + vectors - 1];
}

HWY_INLINE const float* panel_at(const Panels& panels, Index column) {
  return panels.data + column / (kPanelVectors * lanes()) * panels.panel_stride;
}

/// Computes as many bands of `kVectors` as fit from `column` on, and returns where they end.
template <int kRows, int kVectors>
HWY_INLINE Index multiply_wide(const Chains& chains, Index column) {
  for (; chains.rows == kRows && column + kVectors * lanes() <= chains.columns;
       column += kVectors * lanes()) {
    kTile<kRows, kVectors>(
        chains, {column, panel_at(chains.b, column), chains.b.row_stride, lanes()}, 0, 1);
  }
  return column;
}

void multiply(const Chains& chains) {
  Index column = multiply_wide<1, kFewestChains>(chains, 0);
  column = multiply_wide<1, kFewestChains / 2>(chains, column);
  column = multiply_wide<2, kFewestChains / 2>(chains, column);

  // Two tiles of four rows are faster than one of six and one of two.
  const Index spare = chains.rows % kTileRows;
  const bool borrows = chains.rows > kTileRows && spare > 0 && spare < kTileRows - 2;
  const Index full_tiles = chains.rows / kTileRows - (borrows ? 1 : 0);
  const Index rest = chains.rows - full_tiles * kTileRows;
  const Index last_rows = borrows ? rest / 2 : rest;

  const Index width = kPanelVectors * lanes();
  for (; column < chains.columns; column += width) {
    const Index columns = least(width, chains.columns - column);
    const Index vectors = (columns + lanes() - 1) / lanes();
    const Band band{column, panel_at(chains.b, column),
                    columns == width ? chains.b.row_stride : chains.b.last_row_stride,
                    columns - (vectors - 1) * lanes()};
    const auto run = [&](Index first_row, Index rows, Index count) {
      if (rows * count > 0) {
        find_tile(rows, vectors,
                  std::make_index_sequence<std::size_t{kTileRows} * kPanelVectors>())(
            chains, band, first_row, count);
      }
    };
    run(0, kTileRows, full_tiles);
    run(chains.rows - rest, rest - last_rows, 1);
    run(chains.rows - last_rows, last_rows, 1);
  }
}

void replace(const FlagRows& flag_rows, bool when, const Rows& replacement_rows, Index rows,
             Index columns, float* scores, Index stride) {
  const FlagRows flags = flag_rows;  // Copies, which stores cannot alias.
  const Rows replacements = replacement_rows;
  for (Index row = 0; row < rows; ++row) {
    const std::uint8_t* const own_flags = flags.data + row * flags.stride;
    float* const own = scores + row * stride;
    for_vectors(columns, [&](Index index, Index count) {
      const Integers flag = flags.repeats ? Lanes::splat_int(*own_flags)
                                          : hn::PromoteTo(IntTag(), load(own_flags + index, count));
      const auto is_clear = hn::RebindMask(FloatTag(), hn::Eq(flag, Lanes::splat_int(0)));
      const Floats score = load(own + index, count);
      const Floats replacement = load(replacements, row, index, count);
      store(when ? Lanes::select(is_clear, score, replacement)
                 : Lanes::select(is_clear, replacement, score),
            own + index, count);
    });
  }
}

bool has_nan(const float* data, Index rows, Index columns, Index stride) {
  Lanes::Mask found = Lanes::is_nan(Lanes::splat(0));
  for (Index row = 0; row < rows; ++row) {
    for_vectors(columns, [&](Index index, Index count) {
      found = hn::Or(found, Lanes::is_nan(load(data + row * stride + index, count)));
    });
  }
  return !hn::AllFalse(FloatTag(), found);
}

AttentionKernels make_table() {
  AttentionKernels kernels{};
  kernels.multiply = multiply;
  kernels.replace = replace;
  kernels.has_nan = has_nan;
  install_softmax(kernels);
  install_heads(kernels);
  return kernels;
}

}  // namespace

const AttentionKernels* attention_kernels() {
  static const AttentionKernels kernels = make_table();
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
