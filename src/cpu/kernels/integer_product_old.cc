// Matrix products, a register tile at a time. A lane of an accumulator is one output's chain, so
// the width of the vectors and the shape of the tile cannot affect its bits (rule 2).

#include <cstddef>
#include <utility>

#include "cpu/kernels/common.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// A single row has too few chains in one panel to hide the latency of an FMA.
constexpr int kSingleRowVectors = 8;

constexpr Index kWordsPerLine = 16;

struct FloatTerms {
  using Element = float;
  static HWY_INLINE Floats splat(float a) { return Lanes::splat(a); }
  static HWY_INLINE Floats add(Floats a, Floats b) { return Lanes::add(a, b); }
  static HWY_INLINE Floats accumulate(Floats a, Floats b, Floats sum) {
    return Lanes::fma(a, b, sum);
  }
};

struct IntegerTerms {
  using Element = std::int32_t;
  static HWY_INLINE Integers splat(std::int32_t a) { return Lanes::splat_int(a); }
  static HWY_INLINE Integers add(Integers a, Integers b) { return Lanes::add_int(a, b); }
  static HWY_INLINE Integers accumulate(Integers a, Integers b, Integers sum) {
    return add_word_products(a, b, sum);
  }
};

/// Where a tile lies in its block.
struct Place {
  Index row;
  Index column;
  /// The columns in its last vector.
  Index last_count;
  /// The tile prefetches one cache line from here on for each step of the depth.
  std::uintptr_t upcoming;
};

// Accumulator `kSlot` is vector kSlot % kVectors of row kSlot / kVectors. The accumulators travel
// as a pack of parameters, since an array would not stay in registers with GCC nor compile on
// RISC-V.
template <class Terms, int kVectors, std::size_t... kSlot>
struct Tile {
  using Element = typename Terms::Element;

  static void run(const ProductBlock& block, const Place& place) {
    accumulate(block, place, (static_cast<void>(kSlot), Terms::splat(0))...);
  }

  static HWY_INLINE Index row(std::size_t slot) { return static_cast<Index>(slot / kVectors); }
  static HWY_INLINE Index column(std::size_t slot) {
    return static_cast<Index>(slot % kVectors) * lanes();
  }
  static HWY_INLINE Index count(const Place& place, std::size_t slot) {
    return slot % kVectors == kVectors - 1 ? place.last_count : lanes();
  }

  /// From the start of a row of the tile's first panel to the slot's part of that row of b.
  static HWY_INLINE Index b_offset(std::size_t slot, Index depth) {
    const auto vector = static_cast<Index>(slot % kVectors);
    return (vector / kPanelVectors * kPanelVectors * depth + vector % kPanelVectors) * lanes();
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const ProductBlock& block, const Place place, Sums... sums) {
    const Index depth = block.depth;
    const Index a_stride = block.a_stride;
    const auto* a = reinterpret_cast<const Element*>(block.a) + place.row * a_stride;
    const auto* b = reinterpret_cast<const Element*>(block.b) + place.column * depth;
    std::uintptr_t upcoming = place.upcoming;
    for (const Element* end = a + depth; a != end; ++a) {
      ((sums = Terms::accumulate(Terms::splat(a[row(kSlot) * a_stride]),
                                 load(b + b_offset(kSlot, depth)), sums)),
       ...);
      b += least(kVectors, kPanelVectors) * lanes();
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);  // NOLINT(*-int-to-ptr)
      upcoming += kWordsPerLine * sizeof(Word);
    }

    const Index stride = block.c_stride;
    const auto* totals =
        reinterpret_cast<const Element*>(block.c) + place.row * stride + place.column;
    if (block.is_first) {
      ((sums = Terms::add(Terms::splat(0), sums)), ...);
    } else {
      ((sums = Terms::add(load(totals + row(kSlot) * stride + column(kSlot), count(place, kSlot)),
                          sums)),
       ...);
    }
    if constexpr (std::is_same_v<Terms, FloatTerms>) {
      complete(block, place, block.is_last, sums...);
    } else {
      correct(block, place, sums...);
    }
  }

  template <class... Sums>
  static HWY_INLINE void correct(const ProductBlock& block, const Place& place, Sums... sums) {
    const ZeroPoints& zeros = *block.zero_points;
    if (block.is_last) {
      subtract_products(zeros.row_zeros, zeros.column_sums, block, place, sums...);
      if (zeros.column_zeros != nullptr) {
        subtract_products(zeros.row_sums, zeros.column_zeros, block, place, sums...);
      }
    }
    const bool converts = block.is_last && zeros.converts;
    if (converts) {
      ((sums = Lanes::bits(Lanes::to_float(sums))), ...);
    }
    complete(block, place, converts, Lanes::from_bits(sums)...);
  }

  template <class... Sums>
  static HWY_INLINE void subtract_products(const std::int32_t* by_row,
                                           const std::int32_t* by_column, const ProductBlock& block,
                                           const Place& place, Sums&... sums) {
    by_row += block.first_row + place.row;
    by_column += block.first_column + place.column;
    ((sums = Lanes::sub_int(sums,
                            Lanes::mul_int(Lanes::splat_int(by_row[row(kSlot)]),
                                           load(by_column + column(kSlot), count(place, kSlot))))),
     ...);
  }

  /// finish() for the whole tile, with each of its branches taken once, and then the stores.
  template <class... Sums>
  static HWY_INLINE void complete(const ProductBlock& block, const Place& place, bool finishes,
                                  Sums... sums) {
    if (finishes) {
      const Epilogue& epilogue = *block.epilogue;
      combine<Lanes::mul>(epilogue.scale, block, place, sums...);
      for (const Rows* rows : {&epilogue.bias, &epilogue.addend}) {
        combine<Lanes::add>(*rows, block, place, sums...);
      }
      if (epilogue.clamps) {
        ((sums = clamp(sums, Lanes::splat(epilogue.low), Lanes::splat(epilogue.high))), ...);
      }
    }
    const Index stride = block.c_stride;
    auto* c = reinterpret_cast<float*>(block.c) + place.row * stride + place.column;
    (store(sums, c + row(kSlot) * stride + column(kSlot), count(place, kSlot)), ...);
  }

  template <auto kOperation, class... Sums>
  static HWY_INLINE void combine(const Rows& rows, const ProductBlock& block, const Place& place,
                                 Sums&... sums) {
    if (rows.data == nullptr) {
      return;
    }
    const float* start = rows.data + (block.first_row + place.row) * rows.stride;
    if (rows.repeats) {
      ((sums = kOperation(sums, Lanes::splat(start[row(kSlot) * rows.stride]))), ...);
    } else {
      start += block.first_column + place.column;
      ((sums = kOperation(
            sums, load(start + row(kSlot) * rows.stride + column(kSlot), count(place, kSlot)))),
       ...);
    }
  }
};

using TileFunction = void (*)(const ProductBlock&, const Place&);

template <class Terms, int kVectors, std::size_t... kSlot>
constexpr TileFunction tile_of(std::index_sequence<kSlot...> /*slots*/) {
  return Tile<Terms, kVectors, kSlot...>::run;
}

template <class Terms, int kRows, int kVectors>
constexpr TileFunction kTile =
    tile_of<Terms, kVectors>(std::make_index_sequence<std::size_t{kRows} * kVectors>());

template <class Terms, std::size_t... kShape>
HWY_INLINE TileFunction find_tile(Index rows, Index vectors,
                                  std::index_sequence<kShape...> /*shapes*/) {
  static constexpr TileFunction kTiles[] = {
      kTile<Terms, kShape / kPanelVectors + 1, kShape % kPanelVectors + 1>...};
  return kTiles[(rows - 1) * kPanelVectors + vectors - 1];
}

template <class Terms>
void multiply(const ProductBlock& block) {
  Index column = 0;
  if (block.rows == 1) {
    for (; column + kSingleRowVectors * lanes() <= block.columns;
         column += kSingleRowVectors * lanes()) {
      const auto here = reinterpret_cast<std::uintptr_t>(block.b + column * block.depth);
      kTile<Terms, 1, kSingleRowVectors>(block, {0, column, lanes(), here});
    }
  }
  const Index width = kPanelVectors * lanes();
  for (; column < block.columns; column += width) {
    const Index columns = least(width, block.columns - column);
    const Index vectors = (columns + lanes() - 1) / lanes();
    const auto panel = reinterpret_cast<std::uintptr_t>(block.b + column * block.depth);
    Index tile = 0;
    for (Index row = 0; row < block.rows; ++tile) {
      // Two tiles of four rows are faster than one of six and one of two.
      const Index left = block.rows - row;
      const Index rows =
          left > kTileRows && left < 2 * kTileRows - 2 ? (left + 1) / 2 : least(left, kTileRows);
      // The first tiles fetch the next panel between them, so that its weights arrive from memory
      // while this one is computed.
      const Index ahead = tile * kWordsPerLine < width ? width + tile * kWordsPerLine : 0;
      find_tile<Terms>(rows, vectors,
                       std::make_index_sequence<std::size_t{kTileRows} * kPanelVectors>())(
          block, {row, column, columns - (vectors - 1) * lanes(),
                  panel + ahead * block.depth * sizeof(Word)});
      row += rows;
    }
  }
}

}  // namespace

void install_old_integer_product(Kernels& kernels) {
  kernels.multiply_integers = multiply<IntegerTerms>;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
