// The two products of attention, and the masking between them. The tile has the shape of the one in
// product/product_kernel.cc. But both factors are activations and the sums are short, so this one
// reads its right-hand matrix at any stride, and does little before and after its loop.

#include <cstddef>
#include <utility>

#include "cpu/attention/kernel_parts.h"
#include "cpu/simd/emulated_product.h"
#include "cpu/simd/packing.h"
#include "cpu/simd/streaming.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// Two FMA units of latency 4 need this many sums, so a tile of few rows spans several panels.
constexpr int kFewestSums = 8;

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
struct StridedTile {
  static constexpr Index kRows = sizeof...(kSlot) / kVectors;

  /// Computes `count` tiles, one below the other.
  static void run(const StridedProduct& product, const Band& band, Index first_row, Index count) {
    for (Index tile = 0; tile < count; ++tile) {
      accumulate(product, band, first_row + tile * kRows,
                 (static_cast<void>(kSlot), Lanes::splat(0))...);
    }
  }

  static constexpr Index row(std::size_t slot) { return static_cast<Index>(slot / kVectors); }
  static constexpr Index vector(std::size_t slot) { return static_cast<Index>(slot % kVectors); }

  template <class... Sums>
  static HWY_INLINE void accumulate(const StridedProduct& product, const Band& band,
                                    Index first_row, Sums... sums) {
    const Index a_stride = product.a_stride;
    const Index b_stride = band.b_stride;
    const Index panel_stride = product.b.panel_stride;
    const float* a = product.a + first_row * a_stride;
    const float* b = band.b + product.first_term * b_stride;
#if !HWY_ARCH_WASM
    HWY_UNROLL(4)
#endif
    for (Index left = product.depth; left > 0; --left) {
      ((sums = fma_by_scalar(a[row(kSlot) * a_stride],
                             load(b + vector(kSlot) / kPanelVectors * panel_stride +
                                  vector(kSlot) % kPanelVectors * lanes()),
                             sums)),
       ...);
      ++a;
      b += b_stride;
    }
    if (band.last_count == lanes()) {
      complete(product, first_row, band.column, lanes(), sums...);
    } else {
      complete(product, first_row, band.column, band.last_count, sums...);
    }
  }

  template <class... Sums>
  static HWY_INLINE void complete(const StridedProduct& product, Index first_row, Index column,
                                  Index last_count, Sums... sums) {
    const Index stride = product.c_stride;
    float* const c = product.c + first_row * stride + column;
    const auto place = [=](std::size_t slot) {
      return c + row(slot) * stride + vector(slot) * lanes();
    };
    const auto count = [=](std::size_t slot) {
      return vector(slot) == kVectors - 1 ? last_count : lanes();
    };
    if (product.is_first) {
      ((sums = Lanes::add(Lanes::splat(0), sums)), ...);
    } else {
      ((sums = Lanes::add(load(place(kSlot), count(kSlot)), sums)), ...);
    }
    const Floats scale = Lanes::splat(product.scale);
    (store(Lanes::mul(sums, scale), place(kSlot), count(kSlot)), ...);
  }
};

using StridedTileFunction = void (*)(const StridedProduct&, const Band&, Index, Index);

template <int kVectors, std::size_t... kSlot>
constexpr StridedTileFunction strided_tile_of(std::index_sequence<kSlot...> /*slots*/) {
  return StridedTile<kVectors, kSlot...>::run;
}

template <int kRows, int kVectors>
constexpr StridedTileFunction kTile =
    strided_tile_of<kVectors>(std::make_index_sequence<std::size_t{kRows} * kVectors>());

template <std::size_t... kShape>
HWY_INLINE StridedTileFunction find_strided_tile(Index rows, Index vectors,
                                                 std::index_sequence<kShape...> /*shapes*/) {
  static constexpr StridedTileFunction kTiles[] = {
      kTile<kShape / kPanelVectors + 1, kShape % kPanelVectors + 1>...};
  return kTiles[(rows - 1) * kPanelVectors + vectors - 1];
}

HWY_INLINE const float* panel_at(const Panels& panels, Index column) {
  return panels.data + column / (kPanelVectors * lanes()) * panels.panel_stride;
}

/// Computes as many bands of `kVectors` as fit from `column` on, and returns where they end.
template <int kRows, int kVectors>
HWY_INLINE Index multiply_wide(const StridedProduct& product, Index column) {
  for (; product.rows == kRows && column + kVectors * lanes() <= product.columns;
       column += kVectors * lanes()) {
    kTile<kRows, kVectors>(
        product, {column, panel_at(product.b, column), product.b.row_stride, lanes()}, 0, 1);
  }
  return column;
}

void multiply_strided(const StridedProduct& product) {
  Index column = multiply_wide<1, kFewestSums>(product, 0);
  column = multiply_wide<1, kFewestSums / 2>(product, column);
  column = multiply_wide<2, kFewestSums / 2>(product, column);

  // Two tiles of four rows are faster than one of six and one of two.
  const Index spare = product.rows % kTileRows;
  const bool borrows = product.rows > kTileRows && spare > 0 && spare < kTileRows - 2;
  const Index full_tiles = product.rows / kTileRows - (borrows ? 1 : 0);
  const Index rest = product.rows - full_tiles * kTileRows;
  const Index last_rows = borrows ? rest / 2 : rest;

  const Index width = kPanelVectors * lanes();
  for (; column < product.columns; column += width) {
    const Index columns = least(width, product.columns - column);
    const Index vectors = (columns + lanes() - 1) / lanes();
    const Band band{column, panel_at(product.b, column),
                    columns == width ? product.b.row_stride : product.b.last_row_stride,
                    columns - (vectors - 1) * lanes()};
    const auto run = [&](Index first_row, Index rows, Index count) {
      if (rows * count > 0) {
        find_strided_tile(rows, vectors,
                          std::make_index_sequence<std::size_t{kTileRows} * kPanelVectors>())(
            product, band, first_row, count);
      }
    };
    run(0, kTileRows, full_tiles);
    run(product.rows - rest, rest - last_rows, 1);
    run(product.rows - last_rows, last_rows, 1);
  }
}

#if SAMEBIT_EMULATES_FMA
void multiply_strided_in_doubles(const StridedProduct& product) {
  if (product.depth > numerics::kDotBlock) {
    return multiply_strided(product);
  }
  const Index width = kPanelVectors * lanes();
  const auto right = [&](Index column) -> Rows {
    const bool is_full = column - column % width + width <= product.columns;
    const Index stride = is_full ? product.b.row_stride : product.b.last_row_stride;
    return {panel_at(product.b, column) + product.first_term * stride + column % width, stride};
  };
  emulated::multiply({product.rows, product.columns, product.depth, product.a, product.a_stride},
                     right, [&](Index row, Index column, Index count, Floats sums) {
                       float* const c = product.c + row * product.c_stride + column;
                       sums = Lanes::add(product.is_first ? Lanes::splat(0) : load(c, count), sums);
                       store(Lanes::mul(sums, Lanes::splat(product.scale)), c, count);
                     });
}
#endif

/// Prefetches a little between any two transpositions, so that memory is never idle.
void pack_streamed(const StreamedKeys& given) {
  const StreamedKeys streamed = given;  // A copy, which stores cannot alias.
  const Index width = kPanelVectors * lanes();
  const Index step_bytes = 4 * lanes() * Index{sizeof(float)};
  Index done = 0;
  for (Index key = 0; key < streamed.count; key += lanes()) {
    const float* const source = streamed.keys + key * streamed.size;
    float* const target = streamed.panels + key / width * width * streamed.size + key % width;
    for (Index element = 0; element < streamed.size; element += 4, done += 4 * lanes()) {
      prefetch_stream(streamed.keys + done, step_bytes, address_of(streamed.keys_end));
      if (streamed.values != nullptr) {
        const std::uintptr_t offset = done * sizeof(float);
        const bool is_in_whole_chunk =
            (offset | (kStreamedChunkBytes - 1)) < streamed.count * streamed.size * sizeof(float);
        prefetch_range(
            address_of(streamed.values) +
                (is_in_whole_chunk ? interleaved(offset) + offset % kStreamedPieceBytes : offset),
            step_bytes);
      }
      transpose_runs<1>(reinterpret_cast<const char*>(source + element), streamed.size,
                        target + element * width, width);
    }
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

AttentionKernels make_table() {
  AttentionKernels kernels{};
  kernels.multiply = multiply_strided;
#if SAMEBIT_EMULATES_FMA
  kernels.multiply = multiply_strided_in_doubles;
#endif
  kernels.pack_streamed = kCanTranspose ? pack_streamed : nullptr;
  kernels.replace = replace;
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
