// Products of bytes, a register tile at a time, for any operands. On AVX2 most products take
// short_sums_kernel.cc instead.

#include <cstddef>
#include <utility>

#include "base/address.h"
#include "cpu/simd/bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// The words of a panel that stay in the L1 cache while all tiles pass them.
constexpr Index kChunkWords = 256;

/// A tile's rows, and one chunk of their pieces and of the weights.
struct TileOperands {
  Patches patches;
  const Word* weights;
  /// What the sums start from, and the distance between its rows.
  const std::int32_t* start;
  Index start_stride;
  std::int32_t* sums;
  /// For each word, the tile prefetches from here and moves on by the step.
  std::uintptr_t upcoming;
  Index upcoming_step;
};

#if defined(SAMEBIT_HAS_SIGNED_BYTE_PRODUCTS) && !defined(__ARM_FEATURE_MATMUL_INT8)
constexpr int kByteTileRows = 5;

/// Both operands must be signed, so 128 is taken from each byte of a. add_centres() makes up for
/// it.
HWY_INLINE Integers add_word_products(Integers a, Integers b, Integers sum) {
  return add_signed_byte_products(hn::Xor(a, Lanes::splat_int(~0x7F7F7F7F)), b, sum);
}

void add_centres(const TileOperands& chunk, Index rows, Index width) {
  for (Index column = 0; column < width; column += lanes()) {
    Integers total = Lanes::splat_int(0);
    for (Index word = 0; word < chunk.patches.pieces; ++word) {
      total = add_signed_byte_products(Lanes::splat_int(0x01010101),
                                       load(chunk.weights + word * width + column), total);
    }
    for (Index row = 0; row < rows; ++row) {
      std::int32_t* sums = chunk.sums + row * kRegionColumns + column;
      store(Lanes::add_int(load(sums), Lanes::shift_left(total, 7)), sums);
    }
  }
}
#else
/// Without VNNI, fewer rows leave registers for the operands, and for widening them if need be.
constexpr int kByteTileRows = kHasByteProducts ? (HWY_ARCH_X86 ? 6 : 5) : 4;

HWY_INLINE Integers add_word_products(Integers a, Integers b, Integers sum) {
  return add_byte_products(a, b, sum);
}

void add_centres(const TileOperands& /*chunk*/, Index /*rows*/, Index /*width*/) {}
#endif

HWY_INLINE Integers splat_word(const std::uint8_t* bytes) {
  Word word = 0;
  __builtin_memcpy(&word, bytes, sizeof(word));
  return Lanes::splat_int(word);
}

// The sums are a parameter pack, with slots numbered as in simd/tile.h.
template <int kVectors, std::size_t... kSlot>
struct ByteTile {
  static void run(const TileOperands& tile) {
    accumulate(tile,
               load(tile.start + Index{kSlot / kVectors} * tile.start_stride + column(kSlot))...);
  }

  static HWY_INLINE Index column(std::size_t slot) {
    return static_cast<Index>(slot % kVectors) * lanes();
  }
  static HWY_INLINE Index place(std::size_t slot) {
    return static_cast<Index>(slot / kVectors) * kRegionColumns + column(slot);
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const TileOperands& tile, Sums... sums) {
    const std::uint8_t* const rows[] = {tile.patches.rows[kSlot / kVectors] +
                                        tile.patches.shift...};
    const Index* const offsets = tile.patches.offsets;
    const Index words = tile.patches.pieces;
    const Word* weights = tile.weights;
    std::uintptr_t upcoming = tile.upcoming;
    const Index upcoming_step = tile.upcoming_step;
    for (Index word = 0; word < words; ++word) {
      const Index offset = offsets[word];
      ((sums = add_word_products(splat_word(rows[kSlot] + offset), load(weights + column(kSlot)),
                                 sums)),
       ...);
      weights += kVectors * lanes();
      prefetch<CacheLevel::kSecond>(upcoming);
      upcoming += upcoming_step;
    }
    std::int32_t* const totals = tile.sums;
    (store(sums, totals + place(kSlot)), ...);
  }
};

using TileFunction = void (*)(const TileOperands&);

template <int kVectors, std::size_t... kSlot>
constexpr TileFunction tile_of(std::index_sequence<kSlot...> /*slots*/) {
  return ByteTile<kVectors, kSlot...>::run;
}

template <std::size_t... kShape>
HWY_INLINE TileFunction find_tile(Index rows, Index vectors,
                                  std::index_sequence<kShape...> /*shapes*/) {
  static constexpr TileFunction kTiles[] = {tile_of<kShape % kPanelVectors + 1>(
      std::make_index_sequence<(kShape / kPanelVectors + 1) * (kShape % kPanelVectors + 1)>())...};
  return kTiles[(rows - 1) * kPanelVectors + vectors - 1];
}

/// Covers the rows with tiles of nearly equal height. Between them the tiles prefetch as many
/// weights as they read, so that the next chunk arrives from memory while this one is computed.
void add_panel(const Patches& patches, Index rows, const Panel& panel, const std::int32_t* start,
               std::int32_t* sums) {
  const Index tiles = (rows + kByteTileRows - 1) / kByteTileRows;
  const Index taller_tiles = rows % tiles;
  const Index least_height = rows / tiles;
  const Index width = panel.vectors * lanes();
  const Index upcoming_step = (width * kBytesPerWord + tiles - 1) / tiles;
  for (Index first = 0; first < patches.pieces; first += kChunkWords) {
    const Index words = least(kChunkWords, patches.pieces - first);
    const bool shares_start = first == 0 && start != nullptr;
    const TileOperands chunk{
        .patches = {patches.rows, patches.shift, patches.offsets + first, words},
        .weights = panel.words + first * width,
        .start = shares_start ? start : sums,
        .start_stride = shares_start ? 0 : kRegionColumns,
        .sums = sums,
        .upcoming = address_of(panel.words + (first + words) * width),
        .upcoming_step = upcoming_step};
    TileOperands tile = chunk;
    for (Index index = 0; index < tiles; ++index) {
      const Index height = least_height + (index < taller_tiles ? 1 : 0);
      find_tile(height, panel.vectors,
                std::make_index_sequence<std::size_t{kByteTileRows} * kPanelVectors>())(tile);
      tile.patches.rows += height;
      tile.sums += height * kRegionColumns;
      tile.start += height * tile.start_stride;
      tile.upcoming += upcoming_step * words;
    }
    add_centres(chunk, rows, width);
  }
}

}  // namespace

void install_integer_product(IntegerKernels& kernels) {
  kernels.add_panel = add_panel;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
