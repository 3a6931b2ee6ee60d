// Products of bytes, a register tile at a time. Integer sums are exact in any order, so the words
// of a panel are sorted by the fastest method that is exact for them.

#include <cstddef>
#include <utility>

#include "cpu/kernels/simd_bytes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

constexpr int kVectorsPerPanel = kHas32Registers ? 4 : 2;

/// The words that are sorted at a time. On AVX2 their weights fill half of the L1 cache.
constexpr Index kChunkWords = 256;

/// Runs of one length, by their first words.
struct Runs {
  const std::int32_t* starts;
  Index count;
  Index length;
};

struct TileOperands {
  Patches patches;
  const ByteWord* weights;
  std::int32_t* sums;
  Runs runs;
  /// For each word, the tile prefetches from here and moves on by the step.
  std::uintptr_t upcoming;
  Index upcoming_step;
};

/// Products that are exact for any weights.
struct AnyWeights {
  /// Widening takes registers of its own.
  static constexpr int kRows = HWY_TARGET <= HWY_AVX3 ? 6 : 4;
  static constexpr bool kHasShortSums = false;
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_byte_products(a, b, sum);
  }
};

#if HWY_TARGET == HWY_AVX2
// 6 rows by 2 vectors fill 16 registers: 12 sums, 2 of weights, 1 of a row and 1 for a product.

/// Runs of one word.
struct SafePairs {
  static constexpr int kRows = 6;
  static constexpr bool kHasShortSums = false;
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_short_sums(start_short_sums(a, b), sum);
  }
};

/// Longer runs. The registers hold short sums, which are added to the strip after each run.
struct SafeRuns {
  static constexpr int kRows = 6;
  static constexpr bool kHasShortSums = true;
  static HWY_INLINE Integers start(Integers a, Integers b) { return start_short_sums(a, b); }
  static HWY_INLINE Integers add(Integers a, Integers b, Integers sum) {
    return add_to_short_sums(a, b, sum);
  }
  static HWY_INLINE Integers end(Integers sum, Integers total) {
    return add_short_sums(sum, total);
  }
};
#endif

HWY_INLINE Integers splat_word(const std::uint8_t* bytes) {
  ByteWord word = 0;
  __builtin_memcpy(&word, bytes, sizeof(word));
  return Lanes::splat_int(word);
}

// Sum `kSlot` is vector kSlot % kVectors of row kSlot / kVectors. The sums travel as a pack of
// parameters, since an array would not stay in registers with GCC nor compile on RISC-V.
template <class Method, int kVectors, std::size_t... kSlot>
struct Tile {
  static void run(const TileOperands& tile) { accumulate(tile, load(tile.sums + place(kSlot))...); }

  static HWY_INLINE Index column(std::size_t slot) {
    return static_cast<Index>(slot % kVectors) * lanes();
  }
  static HWY_INLINE Index place(std::size_t slot) {
    return static_cast<Index>(slot / kVectors) * kStripColumns + column(slot);
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const TileOperands& tile, Sums... sums) {
    const std::uint8_t* const rows[] = {tile.patches.rows[kSlot / kVectors] +
                                        tile.patches.shift...};
    const Runs runs = tile.runs;
    std::int32_t* const totals = tile.sums;
    std::uintptr_t upcoming = tile.upcoming;
    const Index upcoming_step = tile.upcoming_step;
    for (const std::int32_t* start = runs.starts; start != runs.starts + runs.count; ++start) {
      const Index* offset = tile.patches.offsets + *start;
      const Index* const end = offset + runs.length;
      const ByteWord* weights = tile.weights + *start * (kVectors * lanes());
      const auto move_on = [&] {
        weights += kVectors * lanes();
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);  // NOLINT(*-int-to-ptr)
        upcoming += upcoming_step;
        return ++offset != end;
      };
      if constexpr (Method::kHasShortSums) {
        ((sums = Method::start(splat_word(rows[kSlot] + *offset), load(weights + column(kSlot)))),
         ...);
        move_on();
      }
      do {
        ((sums =
              Method::add(splat_word(rows[kSlot] + *offset), load(weights + column(kSlot)), sums)),
         ...);
      } while (move_on());
      if constexpr (Method::kHasShortSums) {
        (store(Method::end(sums, load(totals + place(kSlot))), totals + place(kSlot)), ...);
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
  static constexpr TileFunction kTiles[] = {tile_of<Method, kShape % kVectorsPerPanel + 1>(
      std::make_index_sequence<(kShape / kVectorsPerPanel + 1) *
                               (kShape % kVectorsPerPanel + 1)>())...};
  return kTiles[(rows - 1) * kVectorsPerPanel + vectors - 1];
}

/// A chunk of a panel, and the rows that it is multiplied by.
struct Chunk {
  TileOperands first_tile;
  Index rows;
  Index vectors;

  /// Covers the rows with tiles of nearly equal height. Between them they prefetch as many weights
  /// as they read, so that the next chunk arrives from memory while this one is computed.
  template <class Method>
  void add(const Runs& runs) {
    if (runs.count == 0) {
      return;
    }
    const Index tiles = (rows + Method::kRows - 1) / Method::kRows;
    const Index taller_tiles = rows % tiles;
    const Index least_height = rows / tiles;
    const Index word_size = vectors * lanes() * kBytesPerWord;
    TileOperands tile = first_tile;
    tile.runs = runs;
    tile.upcoming_step = (word_size + tiles - 1) / tiles;
    for (Index index = 0; index < tiles; ++index) {
      const Index height = least_height + (index < taller_tiles ? 1 : 0);
      find_tile<Method>(
          height, vectors,
          std::make_index_sequence<std::size_t{Method::kRows} * kVectorsPerPanel>())(tile);
      tile.patches.rows += height;
      tile.sums += height * kStripColumns;
      tile.upcoming += tile.upcoming_step * runs.count * runs.length;
    }
    first_tile.upcoming += word_size * runs.count * runs.length;
  }
};

#if HWY_TARGET == HWY_AVX2
/// Starts with whole blocks, and halves each run until its peak is within its limit. Which runs
/// those are cannot be predicted, so the lists are made without branches.
void add_words(Chunk& chunk, const std::uint8_t* limits, Index first, Index end) {
  const std::uint8_t* peaks = chunk.first_tile.patches.peaks;
  std::int32_t lists[3][kChunkWords + 2];
  std::int32_t* safe = lists[0];
  std::int32_t* untried = lists[1];
  std::int32_t* halves = lists[2];
  Index count = 0;
  for (Index word = first; word < end; word += kBlockWords) {
    untried[count++] = static_cast<std::int32_t>(word);
  }
  for (int level = __builtin_ctz(kBlockWords); level >= 0 && count > 0; --level) {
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
    if (length == 1) {
      chunk.add<SafePairs>(runs);
    } else {
      chunk.add<SafeRuns>(runs);
    }
    std::int32_t* const tried = untried;
    untried = halves;
    halves = tried;
    count = next_count;
  }
  // Words beyond the depth have a limit of 0, and so end up here.
  while (count > 0 && untried[count - 1] >= end) {
    --count;
  }
  chunk.add<AnyWeights>({untried, count, 1});
}
#else
void add_words(Chunk& chunk, const std::uint8_t* /*limits*/, Index first, Index end) {
  const auto start = static_cast<std::int32_t>(first);
  chunk.add<AnyWeights>({&start, 1, end - first});
}
#endif

void add_panel(const Patches& patches, Index rows, const Panel& panel, std::int32_t* sums) {
  Chunk chunk{{patches, panel.words, sums}, rows, panel.vectors};
  for (Index first = 0; first < patches.pieces; first += kChunkWords) {
    const Index end = least(first + kChunkWords, patches.pieces);
    chunk.first_tile.upcoming =
        reinterpret_cast<std::uintptr_t>(panel.words + end * panel.vectors * lanes());
    add_words(chunk, panel.limits, first, end);
  }
}

}  // namespace

void install_integer_product(IntegerKernels& kernels) {
  kernels.panel_vectors = kVectorsPerPanel;
  kernels.add_panel = add_panel;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
