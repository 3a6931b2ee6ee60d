// Products of float matrices, a register tile at a time.

#include "cpu/kernels/tile.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

constexpr Index kBytesPerLine = 64;
constexpr Index kFloatSize = sizeof(float);

/// As many panels as this are used together, and stay in the L1 cache while the rows pass by.
constexpr Index kGroupBytes = 16'384;

/// A tile prefetches from `address` on, and moves by `step` bytes for every two terms.
struct Lookahead {
  std::uintptr_t address;
  Index step;
};

HWY_INLINE void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-int-to-ptr)
}

template <int kVectors, bool kIsPartial, std::size_t... kSlot>
struct ProductTile {
  using Shape = TileShape<kVectors, kIsPartial, kSlot...>;

  static void run(const ProductBlock& block, const TilePlace& place, Lookahead ahead) {
    accumulate(block, place, ahead, (static_cast<void>(kSlot), Lanes::splat(0))...);
  }

  /// From the start of a row of the tile's first panel to the slot's part of that row of b.
  static HWY_INLINE Index b_offset(std::size_t slot, Index depth) {
    const auto vector = static_cast<Index>(slot % kVectors);
    return (vector / kPanelVectors * kPanelVectors * depth + vector % kPanelVectors) * lanes();
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const ProductBlock& block, const TilePlace& place,
                                    Lookahead ahead, Sums... sums) {
    const Index depth = block.depth;
    const Index a_stride = block.a_stride;
    const auto* a = reinterpret_cast<const float*>(block.a) + place.row * a_stride;
    const auto* b = reinterpret_cast<const float*>(block.b) + place.column * depth;
    float* c = reinterpret_cast<float*>(block.c) + place.row * block.c_stride + place.column;
    for (Index row = 0; row < Shape::kRows; ++row) {
      for (Index column = 0; column < kVectors * lanes(); column += kBytesPerLine / kFloatSize) {
        __builtin_prefetch(c + row * block.c_stride + column);
      }
    }

    const auto take_term = [&]() __attribute__((always_inline)) {
      ((sums = Lanes::fma(Lanes::splat(a[Shape::row(kSlot) * a_stride]),
                          load(b + b_offset(kSlot, depth)), sums)),
       ...);
      b += least(kVectors, kPanelVectors) * lanes();
      ++a;
    };
    if (depth % 2 != 0) {
      take_term();
    }
    for (const float* end = a + depth / 2 * 2; a != end;) {
      take_term();
      take_term();
      prefetch(ahead.address);
      ahead.address += ahead.step;
    }

    const Index stride = block.c_stride;
    if (block.is_first) {
      ((sums = Lanes::add(Lanes::splat(0), sums)), ...);
    } else {
      ((sums = Lanes::add(
            load(c + Shape::row(kSlot) * stride + Shape::column(kSlot), Shape::count(place, kSlot)),
            sums)),
       ...);
    }
    if (block.is_last) {
      Shape::finish_totals(
          *block.epilogue,
          {block.first_row + place.row, block.first_column + place.column, place.last_count},
          sums...);
    }
    Shape::store_all(c, stride, place, sums...);
  }
};

using ProductTiles = Tiles<ProductTile>;

std::uintptr_t address_of(const Word* words) {
  return reinterpret_cast<std::uintptr_t>(words);
}

void multiply(const ProductBlock& block) {
  Index first = 0;
  if (block.rows == 1) {
    for (const Index width = kSingleRowVectors * lanes(); first + width <= block.columns;
         first += width) {
      ProductTiles::single_row()(block, {0, first, lanes()}, {address_of(block.b), 0});
    }
  }
  const Index width = kPanelVectors * lanes();
  const Index panel_bytes = width * block.depth * kFloatSize;
  const Index group = width * greatest(1, kGroupBytes / greatest(panel_bytes, 1));
  // Between them, the tiles of one group fetch the next at an even pace, so that its weights arrive
  // from memory while this one is computed.
  const Index tiles = (block.rows + kTileRows - 1) / kTileRows;
  const Index step = least(kBytesPerLine, (2 * width * kFloatSize + tiles - 1) / tiles);
  for (; first < block.columns; first += group) {
    const Index last = least(first + group, block.columns);
    const bool leaves_block = last == block.columns && block.next_b != nullptr;
    Lookahead ahead{address_of(leaves_block ? block.next_b : block.b + last * block.depth), step};
    for (Index row = 0; row < block.rows;) {
      const Index rows = next_tile_rows(block.rows - row);
      for (Index column = first; column < last; column += width) {
        const Index columns = least(width, last - column);
        ProductTiles::find(rows, columns)(block, tile_place(row, column, columns), ahead);
        ahead.address += block.depth / 2 * step;
      }
      row += rows;
    }
  }
}

}  // namespace

void install_product(Kernels& kernels) {
  kernels.multiply_floats = multiply;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
