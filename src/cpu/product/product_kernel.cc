// Products of float matrices, a register tile at a time. simd/common.h explains the tile's shape.

#include <type_traits>

#include "base/address.h"
#include "cpu/simd/tile.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

constexpr Index kFloatSize = sizeof(float);

/// A group is the panels that fit this many bytes. It stays in the L1 cache while the rows pass by.
constexpr Index kGroupBytes = 16'384;

/// A group is no narrower than this, even if its panels then overflow that cache. Fetching the
/// rows again for every two vectors costs more than streaming the panels.
constexpr Index kFewestGroupVectors = 4;

/// A tile prefetches from `address` on, and moves by `step` bytes for every two terms.
struct Lookahead {
  std::uintptr_t address;
  Index step;
};

HWY_INLINE Floats load_weights(const float* weights) {
  return load(weights);
}

#if SAMEBIT_CONVERTS_HALVES
HWY_INLINE Floats load_weights(const std::uint16_t* weights) {
  return load_halves(weights);
}
#endif

template <class Weight, int kVectors, bool kIsPartial, std::size_t... kSlot>
struct ProductTile {
  using Shape = TileShape<kVectors, kIsPartial, kSlot...>;

  static void run(const ProductBlock& block, const TilePlace& place, Lookahead ahead) {
    accumulate(block, place, ahead, (static_cast<void>(kSlot), Lanes::splat(0))...);
  }

  /// Asks for what the tile below the one at `corner` will add its sums to.
  static HWY_INLINE void prefetch_below(std::uintptr_t corner, Index stride) {
#pragma GCC unroll 8
    for (Index row = Shape::kRows; row < 2 * Shape::kRows; ++row) {
      for (Index column = 0; column < kVectors * lanes(); column += kCacheLineBytes / kFloatSize) {
        prefetch(corner + (row * stride + column) * kFloatSize);
      }
    }
  }

  /// From the start of a row of the tile's first panel to the slot's part of that row of b.
  static HWY_INLINE Index b_offset(std::size_t slot, Index depth) {
    const auto vector = static_cast<Index>(slot % kVectors);
    return (vector / kPanelVectors * kPanelVectors * depth + vector % kPanelVectors) * lanes();
  }

#if HWY_ARCH_ARM_A64
  /// One register holds four terms of a row of a. With 24 sums and 6 rows, two are left for b.
  template <std::size_t... kRow, class... Sums>
  static HWY_INLINE void take_four_terms(const float* a, Index a_stride, const float* b,
                                         Index depth, std::index_sequence<kRow...> /*rows*/,
                                         Sums&... sums) {
    const Floats terms[] = {load_in_turn(a + kRow * a_stride)...};
    const auto weights_of = [&](int step) __attribute__((always_inline)) {
      return load_in_turn(b + step / kVectors * least(kVectors, kPanelVectors) * lanes() +
                          b_offset(step % kVectors, depth));
    };
    Floats next = weights_of(0);
    const auto take_vector = [&]<int kStep>() __attribute__((always_inline)) {
      const Floats weights = next;
      if constexpr (kStep + 1 < 4 * kVectors) {
        next = weights_of(kStep + 1);
      }
      ((sums = kSlot % kVectors == kStep % kVectors
                   ? fma_by_lane<kStep / kVectors>(terms[kSlot / kVectors], weights, sums)
                   : sums),
       ...);
    };
    [&]<int... kStep>(std::integer_sequence<int, kStep...>) __attribute__((always_inline)) {
      (take_vector.template operator()<kStep>(), ...);
    }(std::make_integer_sequence<int, 4 * kVectors>());
  }
#endif

  template <class... Sums>
  static HWY_INLINE void accumulate(const ProductBlock& block, const TilePlace& place,
                                    Lookahead ahead, Sums... sums) {
    const Index depth = block.depth;
    const Index a_stride = block.a_stride;
    const auto* a = reinterpret_cast<const float*>(block.a) + place.row * a_stride;
    const auto* b = reinterpret_cast<const Weight*>(block.b) + place.column * depth;
    prefetch_below(address_of(block.c + place.row * block.c_stride + place.column), block.c_stride);
    if (const Rows& addend = block.epilogue->addend; addend.stride > 1 && block.is_last) {
      prefetch_below(address_of(addend.data + (block.first_row + place.row) * addend.stride +
                                block.first_column + place.column),
                     addend.stride);
    }

    const auto take_term = [&]() __attribute__((always_inline)) {
      ((sums = fma_by_scalar(a[Shape::row(kSlot) * a_stride],
                             load_weights(b + b_offset(kSlot, depth)), sums)),
       ...);
      b += least(kVectors, kPanelVectors) * lanes();
      ++a;
    };
    // If this is unrolled for RISC-V or WebAssembly, Clang moves loads up and registers run out.
    const Index unrolled = HWY_TARGET == HWY_RVV || HWY_ARCH_WASM ? 0 : depth & -4;
    for (Index rest = depth - unrolled; rest > 0; --rest) {
      take_term();
    }
    const float* const end = a + unrolled;
    while (a != end) {
#if HWY_ARCH_ARM_A64
      if constexpr (std::is_same_v<Weight, float>) {
        take_four_terms(a, a_stride, b, depth, std::make_index_sequence<Shape::kRows>(), sums...);
        a += 4;
        b += 4 * least(kVectors, kPanelVectors) * lanes();
        prefetch<CacheLevel::kSecond>(ahead.address);
        prefetch<CacheLevel::kSecond>(ahead.address + ahead.step);
        ahead.address += 2 * ahead.step;
        continue;
      }
#endif
      take_term();
      take_term();
      prefetch<CacheLevel::kSecond>(ahead.address);
      take_term();
      take_term();
      prefetch<CacheLevel::kSecond>(ahead.address + ahead.step);
      ahead.address += 2 * ahead.step;
    }

    Shape::end_block(block, place, sums...);
  }
};

template <int kVectors, bool kIsPartial, std::size_t... kSlot>
using FloatTile = ProductTile<float, kVectors, kIsPartial, kSlot...>;
using ProductTiles = Tiles<FloatTile>;

/// Returns the columns that it has done: none unless the block has one row.
template <class Tile>
HWY_INLINE Index multiply_single_row(const ProductBlock& block, Tile tile) {
  const Index width = kSingleRowVectors * lanes();
  Index first = 0;
  for (; block.rows == 1 && first + width <= block.columns; first += width) {
    tile(block, {0, first, lanes()}, {address_of(block.b), 0});
  }
  return first;
}

HWY_INLINE Index group_columns(Index depth) {
  const Index width = kPanelVectors * lanes();
  return width * greatest(kFewestGroupVectors / kPanelVectors,
                          kGroupBytes / greatest(width * depth * kFloatSize, 1));
}

/// So few terms of so few columns, as when points or colours are transformed, would leave a tile's
/// time to starting and ending it. Here the weights stay in registers while all rows pass.
template <bool kHasEpilogue, Index... kTerm, class... Weights>
HWY_INLINE void pass_short_rows(const ProductBlock block, Weights... weights) {
  const Epilogue epilogue = *block.epilogue;  // A copy, which stores cannot alias.
  const auto* a = reinterpret_cast<const float*>(block.a);
  auto* c = reinterpret_cast<float*>(block.c);
  const auto compute = [&](Index row) __attribute__((always_inline)) {
    Floats sum = Lanes::splat(0);
    ((sum = Lanes::fma(Lanes::splat(a[row * block.a_stride + kTerm]), weights, sum)), ...);
    sum = Lanes::add(Lanes::splat(0), sum);
    return kHasEpilogue
               ? finish(epilogue, block.first_row + row, block.first_column, block.columns, sum)
               : sum;
  };
  // If the rows are adjacent, the next ones replace what a whole vector stores too much.
  const Index whole =
      block.c_stride == block.columns ? block.rows - (lanes() - 1) / block.columns : 0;
  Index row = 0;
  for (; !kHasEpilogue && row < whole; ++row) {
    store(compute(row), c + row * block.c_stride);
  }
  for (; row < block.rows; ++row) {
    store(compute(row), c + row * block.c_stride, block.columns);
  }
}

template <Index... kTerm>
void multiply_short_rows(const ProductBlock& block) {
  const auto* b = reinterpret_cast<const float*>(block.b);
  const Epilogue& steps = *block.epilogue;
  if (steps.scale.data != nullptr || steps.bias.data != nullptr || steps.addend.data != nullptr ||
      steps.clamps) {
    pass_short_rows<true, kTerm...>(block, load(b + kTerm * lanes())...);
  } else {
    pass_short_rows<false, kTerm...>(block, load(b + kTerm * lanes())...);
  }
}

void multiply(const ProductBlock& block) {
  if (block.is_first && block.is_last && block.columns > 0 && block.columns <= lanes() &&
      block.depth > 0 && block.depth <= 4) {
    static constexpr void (*kByDepth[])(const ProductBlock&) = {
        multiply_short_rows<0>, multiply_short_rows<0, 1>, multiply_short_rows<0, 1, 2>,
        multiply_short_rows<0, 1, 2, 3>};
    return kByDepth[block.depth - 1](block);
  }
  Index first = multiply_single_row(block, ProductTiles::single_row());
  const Index width = kPanelVectors * lanes();
  const Index group = group_columns(block.depth);
  // Between them, the tiles of one group fetch the next at an even pace, so that its weights arrive
  // from memory while this one is computed.
  const Index tiles = (block.rows + kTileRows - 1) / kTileRows;
  const Index step = least(kCacheLineBytes, (2 * width * kFloatSize + tiles - 1) / tiles);
  for (; first < block.columns; first += group) {
    const Index last = least(first + group, block.columns);
    const bool leaves_block = last == block.columns && block.next_b != nullptr;
    Lookahead ahead{address_of(leaves_block ? block.next_b : block.b + last * block.depth), step};
    const Index rest = (last - first) % width;
    const Index advance = block.depth / 2 * step;
    for (Index row = 0; row < block.rows;) {
      const Index rows = next_tile_rows(block.rows - row);
      const auto whole = ProductTiles::find(rows, width);
      for (Index column = first; column < last - rest; column += width, ahead.address += advance) {
        whole(block, {row, column, lanes()}, ahead);
      }
      if (rest > 0) {
        ProductTiles::find(rows, rest)(block, tile_place(row, last - rest, rest), ahead);
        ahead.address += advance;
      }
      row += rows;
    }
  }
}

#if SAMEBIT_CONVERTS_HALVES
template <int kVectors, bool kIsPartial, std::size_t... kSlot>
using HalfTile = ProductTile<std::uint16_t, kVectors, kIsPartial, kSlot...>;

/// A single row widens the weights in registers. More rows share a widened copy of each group.
void multiply_halves(const ProductBlock& block) {
  constexpr Index kWidest = kFewestGroupVectors * hn::MaxLanes(FloatTag());
  alignas(kCacheLineBytes) float widened[kWidest * numerics::kDotBlock];
  static_assert(sizeof(widened) >= kGroupBytes);
  const Index group = group_columns(block.depth);
  for (Index first = multiply_single_row(block, Tiles<HalfTile>::single_row());
       first < block.columns; first += group) {
    ProductBlock part = block;
    part.columns = least(group, block.columns - first);
    const auto* halves = reinterpret_cast<const std::uint16_t*>(block.b) + first * block.depth;
    const Index size = (part.columns + lanes() - 1) / lanes() * lanes() * block.depth;
    for (Index index = 0; index < size; index += lanes()) {
      store(load_halves(halves + index), widened + index);
    }
    part.b = reinterpret_cast<const Word*>(widened);
    part.c += first;
    part.first_column += first;
    if (first + group < block.columns) {
      part.next_b = reinterpret_cast<const Word*>(halves + size);
    }
    multiply(part);
  }
}
#endif

}  // namespace

void install_product(Kernels& kernels) {
#if SAMEBIT_CONVERTS_HALVES
  kernels.multiply_halves = multiply_halves;
#endif
  // Elsewhere emulated_kernel.cc takes its place, and naming it would only keep its code.
  kernels.multiply_floats = SAMEBIT_EMULATES_FMA ? nullptr : multiply;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
