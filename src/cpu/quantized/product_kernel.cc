// Products of bytes, a register tile at a time. Integer sums are exact in any order, so on AVX2 a
// panel's words are sorted into runs, and each takes the fastest method that is exact for it.

#include <cstddef>
#include <utility>

#include "base/address.h"
#include "cpu/simd/bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// The words of depth in one Chunk. On AVX2 their weights fill half of the L1 cache.
constexpr Index kChunkWords = 256;

/// Smaller tiles are rare, and not worth a copy of their code for each length of run.
constexpr std::size_t kFewestUnrolledSums = 10;

/// Runs of `length` words of the depth, each given by its first word.
struct Runs {
  const std::int32_t* starts;
  Index count;
  Index length;
};

struct TileOperands {
  Patches patches;
  const Word* weights;
  std::int32_t* sums;
  Runs runs;
  /// For each word, the tile prefetches from here and moves on by the step.
  std::uintptr_t upcoming;
  Index upcoming_step;
};

#if defined(SAMEBIT_HAS_SIGNED_BYTE_PRODUCTS) && !defined(__ARM_FEATURE_MATMUL_INT8)
#define SAMEBIT_CENTRES_BYTES

/// Both operands must be signed, so 128 is taken from each byte of a. add_words() makes up for it.
struct AnyWeights {
  static constexpr int kRows = 5;
  static constexpr bool kHasShortSums = false;
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_signed_byte_products(hn::Xor(a, Lanes::splat_int(~0x7F7F7F7F)), b, sum);
  }
};
#else
/// Products that are exact for any weights.
struct AnyWeights {
  /// Below AVX-512, fewer rows leave registers for the operands, and for widening them if need be.
  static constexpr int kRows = HWY_TARGET <= HWY_AVX3 ? 6 : (kHasByteProducts ? 5 : 4);
  static constexpr bool kHasShortSums = false;
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_byte_products(a, b, sum);
  }
};
#endif

#if HWY_TARGET == HWY_AVX2
// 6 rows by 2 vectors fill 16 registers: 12 sums, 2 of weights, 1 of a row and 1 for a product.

/// For single words whose products fit 16 bits. They are widened at once.
struct SafePairs {
  static constexpr int kRows = 6;
  static constexpr bool kHasShortSums = false;
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_short_sums(start_short_sums(a, b), sum);
  }
};

/// For longer runs. The registers hold 16-bit sums, which are added to the region after each run.
struct SafeRuns {
  static constexpr int kRows = 6;
  static constexpr bool kHasShortSums = true;
  static HWY_INLINE Integers start(Integers a, Integers b) { return start_short_sums(a, b); }
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_to_short_sums(a, b, sum);
  }
  static HWY_INLINE void end(Integers sum, std::int32_t* totals) { flush_short_sums(sum, totals); }
};
#endif

HWY_INLINE Integers splat_word(const std::uint8_t* bytes) {
  Word word = 0;
  __builtin_memcpy(&word, bytes, sizeof(word));
  return Lanes::splat_int(word);
}

HWY_INLINE void prefetch_and_advance(std::uintptr_t& address, Index step) {
  prefetch<CacheLevel::kSecond>(address);
  address += step;
}

// The sums are a parameter pack, with slots numbered as in simd/tile.h.
template <class Method, int kVectors, std::size_t... kSlot>
struct Tile {
  static void run(const TileOperands& tile) {
    if constexpr (!Method::kHasShortSums) {
      accumulate<0>(tile, load(tile.sums + place(kSlot))...);
    } else if constexpr (sizeof...(kSlot) < kFewestUnrolledSums) {
      accumulate<0>(tile, unset(kSlot)...);
    } else if (tile.runs.length == kBlockWords) {
      accumulate<kBlockWords>(tile, unset(kSlot)...);
    } else if (tile.runs.length == kBlockWords / 2) {
      accumulate<kBlockWords / 2>(tile, unset(kSlot)...);
    } else {
      accumulate<kBlockWords / 4>(tile, unset(kSlot)...);
    }
  }

  static HWY_INLINE Integers unset(std::size_t /*slot*/) { return Lanes::splat_int(0); }
  static HWY_INLINE Index column(std::size_t slot) {
    return static_cast<Index>(slot % kVectors) * lanes();
  }
  static HWY_INLINE Index place(std::size_t slot) {
    return static_cast<Index>(slot / kVectors) * kRegionColumns + column(slot);
  }

  template <bool kStarts, class... Sums>
  static HWY_INLINE void take_word(const std::uint8_t* const* rows, Index offset,
                                   const Word* weights, Sums&... sums) {
    if constexpr (kStarts) {
      ((sums = Method::start(splat_word(rows[kSlot] + offset), load(weights + column(kSlot)))),
       ...);
    } else {
      ((sums = Method::add(splat_word(rows[kSlot] + offset), load(weights + column(kSlot)), sums)),
       ...);
    }
  }

  /// kLength is that of the runs, or 0 for any.
  template <Index kLength, class... Sums>
  static HWY_INLINE void accumulate(const TileOperands& tile, Sums... sums) {
    const std::uint8_t* const rows[] = {tile.patches.rows[kSlot / kVectors] +
                                        tile.patches.shift...};
    const Runs runs = tile.runs;
    std::int32_t* const totals = tile.sums;
    std::uintptr_t upcoming = tile.upcoming;
    const Index upcoming_step = tile.upcoming_step;
    for (const std::int32_t* start = runs.starts; start != runs.starts + runs.count; ++start) {
      const Index* const offsets = tile.patches.offsets + *start;
      const Word* const weights = tile.weights + *start * (kVectors * lanes());
      take_word<Method::kHasShortSums>(rows, offsets[0], weights, sums...);
      if constexpr (kLength == 0) {
        prefetch_and_advance(upcoming, upcoming_step);
        for (Index word = 1; word < runs.length; ++word) {
          take_word<false>(rows, offsets[word], weights + word * (kVectors * lanes()), sums...);
          prefetch_and_advance(upcoming, upcoming_step);
        }
      } else {
#pragma GCC unroll 8
        for (Index word = 1; word < kLength; ++word) {
          take_word<false>(rows, offsets[word], weights + word * (kVectors * lanes()), sums...);
          if (word % 2 == 1) {
            prefetch_and_advance(upcoming, 2 * upcoming_step);
          }
        }
      }
      if constexpr (Method::kHasShortSums) {
        (Method::end(sums, totals + place(kSlot)), ...);
      }
    }
    if constexpr (!Method::kHasShortSums) {
      (store(sums, totals + place(kSlot)), ...);
    }
  }
};

using TileFunction = void (*)(const TileOperands&);

template <class Method, int kVectors, std::size_t... kSlot>
constexpr TileFunction tile_of(std::index_sequence<kSlot...> /*slots*/) {
  return Tile<Method, kVectors, kSlot...>::run;
}

template <class Method, std::size_t... kShape>
HWY_INLINE TileFunction find_tile(Index rows, Index vectors,
                                  std::index_sequence<kShape...> /*shapes*/) {
  static constexpr TileFunction kTiles[] = {tile_of<Method, kShape % kPanelVectors + 1>(
      std::make_index_sequence<(kShape / kPanelVectors + 1) * (kShape % kPanelVectors + 1)>())...};
  return kTiles[(rows - 1) * kPanelVectors + vectors - 1];
}

/// A chunk of a panel, and the rows that it is multiplied by.
struct Chunk {
  TileOperands first_tile;
  Index rows;
  Index vectors;

  /// Covers the rows with tiles of nearly equal height, and calls `body` to add `words` words to
  /// each. Between them the tiles prefetch as many weights as they read, so that the next chunk
  /// arrives from memory while this one is computed.
  template <class Body>
  void for_tiles(Index most_rows, Index words, const Body& body) {
    const Index tiles = (rows + most_rows - 1) / most_rows;
    const Index taller_tiles = rows % tiles;
    const Index least_height = rows / tiles;
    const Index word_size = vectors * lanes() * kBytesPerWord;
    TileOperands tile = first_tile;
    tile.upcoming_step = (word_size + tiles - 1) / tiles;
    for (Index index = 0; words > 0 && index < tiles; ++index) {
      const Index height = least_height + (index < taller_tiles ? 1 : 0);
      body(tile, height);
      tile.patches.rows += height;
      tile.sums += height * kRegionColumns;
    }
    first_tile.upcoming += word_size * words;
  }

  template <class Method>
  void add(TileOperands& tile, Index height, const Runs& runs) const {
    if (runs.count > 0) {
      tile.runs = runs;
      find_tile<Method>(
          height, vectors,
          std::make_index_sequence<std::size_t{Method::kRows} * kPanelVectors>())(tile);
      tile.upcoming += tile.upcoming_step * runs.count * runs.length;
    }
  }

  void add_any(const Runs& runs) {
    for_tiles(AnyWeights::kRows, runs.count * runs.length,
              [&](TileOperands& tile, Index height) { add<AnyWeights>(tile, height, runs); });
  }
};

#if HWY_TARGET == HWY_AVX2
/// Starts with whole blocks, and halves each run until its peak is within its limit. Which runs
/// those are cannot be predicted, so the lists are made without branches.
void add_words(Chunk& chunk, const std::uint8_t* limits, Index first, Index end) {
  const std::uint8_t* peaks = chunk.first_tile.patches.peaks;
  constexpr int kLevels = __builtin_ctz(kBlockWords) + 1;
  Runs by_level[kLevels];
  Index safe_words = 0;
  std::int32_t lists[3][kChunkWords + 2];
  std::int32_t* safe = lists[0];
  std::int32_t* untried = lists[1];
  std::int32_t* halves = lists[2];
  Index count = 0;
  for (Index word = first; word < end; word += kBlockWords) {
    untried[count++] = static_cast<std::int32_t>(word);
  }
  for (int level = kLevels - 1; level >= 0; --level) {
    const std::int32_t length = 1 << level;
    const Index parts = length == 1 ? 1 : 2;
    Runs runs{safe, 0, length};
    Index next_count = 0;
    for (Index index = 0; index < count; ++index) {
      const auto word = static_cast<std::uint32_t>(untried[index]);
      const Index bound =
          word / kBlockWords * kBlockBounds + ((kBlockWords + word % kBlockWords) >> level);
      const Index is_safe = peaks[bound] <= limits[bound] ? 1 : 0;
      safe[runs.count] = halves[next_count] = untried[index];
      halves[next_count + 1] = untried[index] + length / 2;
      runs.count += is_safe;
      next_count += (1 - is_safe) * parts;
    }
    by_level[level] = runs;
    safe += runs.count;
    safe_words += runs.count * length;
    std::int32_t* const tried = untried;
    untried = halves;
    halves = tried;
    count = next_count;
  }
  // A tile takes all lengths in turn, while its rows are in the L1 cache.
  chunk.for_tiles(SafeRuns::kRows, safe_words, [&](TileOperands& tile, Index height) {
    for (int level = kLevels - 1; level > 0; --level) {
      chunk.add<SafeRuns>(tile, height, by_level[level]);
    }
    chunk.add<SafePairs>(tile, height, by_level[0]);
  });
  // Words beyond the depth have a limit of 0, and so end up here.
  while (count > 0 && untried[count - 1] >= end) {
    --count;
  }
  chunk.add_any({untried, count, 1});
}
#else
void add_words(Chunk& chunk, const std::uint8_t* /*limits*/, Index first, Index end) {
#ifdef SAMEBIT_CENTRES_BYTES
  const Index width = chunk.vectors * lanes();
  for (Index column = 0; column < width; column += lanes()) {
    Integers total = Lanes::splat_int(0);
    for (Index word = first; word < end; ++word) {
      total =
          add_signed_byte_products(Lanes::splat_int(0x01010101),
                                   load(chunk.first_tile.weights + word * width + column), total);
    }
    for (Index row = 0; row < chunk.rows; ++row) {
      std::int32_t* sums = chunk.first_tile.sums + row * kRegionColumns + column;
      store(Lanes::add_int(load(sums), Lanes::shift_left(total, 7)), sums);
    }
  }
#endif
  const auto start = static_cast<std::int32_t>(first);
  chunk.add_any({&start, 1, end - first});
}
#endif

void add_panel(const Patches& patches, Index rows, const Panel& panel, std::int32_t* sums) {
  Chunk chunk{{patches, panel.words, sums}, rows, panel.vectors};
  for (Index first = 0; first < patches.pieces; first += kChunkWords) {
    const Index end = least(first + kChunkWords, patches.pieces);
    chunk.first_tile.upcoming = address_of(panel.words + end * panel.vectors * lanes());
    add_words(chunk, panel.limits, first, end);
  }
}

}  // namespace

void install_integer_product(IntegerKernels& kernels) {
  kernels.add_panel = add_panel;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
