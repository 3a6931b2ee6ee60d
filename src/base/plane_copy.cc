// Every back end moves data through these loops, so they use the compiler's own vectors of 16
// bytes, which need no choice of target. Wider ones would only wait for the caches.

#include "base/plane_copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/address.h"
#include "base/elements.h"

namespace samebit {
namespace {

constexpr std::size_t kVectorBytes = 16;

using Vector8 [[gnu::vector_size(kVectorBytes)]] = std::uint8_t;
using Vector16 [[gnu::vector_size(kVectorBytes)]] = std::uint16_t;
using Vector32 [[gnu::vector_size(kVectorBytes)]] = std::uint32_t;
using Vector64 [[gnu::vector_size(kVectorBytes)]] = std::uint64_t;

template <class Element>
using VectorOf = std::tuple_element_t<std::countr_zero(sizeof(Element)),
                                      std::tuple<Vector8, Vector16, Vector32, Vector64>>;

template <class Element>
constexpr int kLanes = kVectorBytes / sizeof(Element);

template <class Element>
constexpr std::int64_t kLine = kCacheLineBytes / sizeof(Element);

/// A transposing copy works in bands of this many columns: whole cache lines of the target, and few
/// enough of the source that they stay resident until they are used up.
template <class Element>
constexpr std::int64_t kBand = std::max(32, 4 * kLanes<Element>);

/// A square of one vector a side, or an oblong two vectors long whose narrow side is contiguous.
///
/// Shuffling n elements like a deck of cards moves element i to 2i mod (n - 1), and transposing a
/// matrix of r rows moves it to ri. So log2(r) shuffles transpose a matrix, and so do log2(c)
/// inverse ones for c columns. Only one of its sides need be a power of two.
template <class Element, int kRows, int kColumns>
class Tile {
 public:
  [[gnu::always_inline]] static void transpose(const Element* source, std::int64_t source_stride,
                                               Element* target, std::int64_t target_stride) {
    Vectors vectors;
#pragma GCC unroll 16
    for (int index = 0; index < kVectors; ++index) {
      const int first = index * kWidth;
      std::memcpy(&vectors[index], source + first / kRows * source_stride + first % kRows,
                  kVectorBytes);
    }
#pragma GCC unroll 8
    for (int done = 1; done < (kIsInverse ? kRows : kColumns); done *= 2) {
      vectors = shuffled(vectors, std::make_index_sequence<kWidth>());
    }
#pragma GCC unroll 16
    for (int index = 0; index < kVectors; ++index) {
      const int first = index * kWidth;
      std::memcpy(target + first / kColumns * target_stride + first % kColumns, &vectors[index],
                  kVectorBytes);
    }
  }

 private:
  static constexpr int kWidth = kLanes<Element>;
  static constexpr int kVectors = kRows * kColumns / kWidth;
  static constexpr bool kIsInverse = !std::has_single_bit(unsigned{kColumns});
  using Vectors = std::array<VectorOf<Element>, kVectors>;

  template <std::size_t... kLane>
  [[gnu::always_inline]] static Vectors shuffled(const Vectors& deck,
                                                 std::index_sequence<kLane...> /*lanes*/) {
    constexpr std::size_t kHalf = kVectors / 2;
    Vectors result;
#pragma GCC unroll 8
    for (std::size_t pair = 0; pair < kHalf; ++pair) {
      if constexpr (kIsInverse) {
        const auto a = deck[2 * pair];
        const auto b = deck[2 * pair + 1];
        result[pair] = __builtin_shufflevector(a, b, (2 * kLane)...);
        result[kHalf + pair] = __builtin_shufflevector(a, b, (2 * kLane + 1)...);
      } else {
        const auto a = deck[pair];
        const auto b = deck[kHalf + pair];
        result[2 * pair] = __builtin_shufflevector(a, b, (kLane % 2 * kWidth + kLane / 2)...);
        result[2 * pair + 1] =
            __builtin_shufflevector(a, b, (kLane % 2 * kWidth + (kWidth + kLane) / 2)...);
      }
    }
    return result;
  }
};

/// Each column of a band is a stream of loads, which is more than a CPU follows. Short columns lie
/// so close together that they are one stream.
template <class Element>
[[gnu::always_inline]] inline void prefetch_columns(const Element* first, std::int64_t columns,
                                                    std::int64_t stride) {
  constexpr std::int64_t kLinesAhead = 3;
  for (std::int64_t column = 0; stride > 4 * kLine<Element> && column < columns; ++column) {
    prefetch(address_of(first + column * stride) + kLinesAhead * kCacheLineBytes);
  }
}

/// False if the plane is smaller than a tile. The last tiles overlap their neighbours.
template <int kRows, int kColumns, class Element>
bool transpose_by_tiles(const Plane plane, const Element* source, Element* target) {
  if (plane.rows < kRows || plane.columns < kColumns) {
    return false;
  }
  constexpr std::int64_t kWidth = std::max<std::int64_t>(kBand<Element>, kColumns);
  for (std::int64_t first = 0; first < plane.columns; first += kWidth) {
    const std::int64_t last = std::min(first + kWidth, plane.columns);
    for (std::int64_t next_row = 0; next_row < plane.rows; next_row += kRows) {
      const std::int64_t row = std::min(next_row, plane.rows - kRows);
      if (next_row % kLine<Element> == 0) {
        prefetch_columns(source + first * plane.source_column_stride + row, last - first,
                         plane.source_column_stride);
      }
      // Stores miss the cache one at a time, and no CPU foresees so many streams of them.
      for (int ahead = 0; plane.target_row_stride > kWidth && ahead < kRows; ++ahead) {
        const auto start = address_of(target + (row + ahead) * plane.target_row_stride + last);
        prefetch<CacheLevel::kSecond, Access::kWrite>(start + kWidth * sizeof(Element) - 1);
      }
      for (std::int64_t next_column = first; next_column < last; next_column += kColumns) {
        const std::int64_t column = std::min(next_column, plane.columns - kColumns);
        Tile<Element, kRows, kColumns>::transpose(
            source + column * plane.source_column_stride + row, plane.source_column_stride,
            target + row * plane.target_row_stride + column, plane.target_row_stride);
      }
    }
  }
  return true;
}

/// Converts an image of `kChannels` channels from channels-first to channels-last, or back. Returns
/// false for any other copy, and where square tiles will do.
template <int kChannels, class Element>
bool transpose_pixels(const Plane& plane, const Element* source, Element* target) {
  if constexpr (kChannels < kLanes<Element>) {
    constexpr int kPixels = 2 * kLanes<Element>;
    if (plane.columns == kChannels && plane.target_row_stride == kChannels) {
      return transpose_by_tiles<kPixels, kChannels>(plane, source, target);
    }
    if (plane.rows == kChannels && plane.source_column_stride == kChannels) {
      return transpose_by_tiles<kChannels, kPixels>(plane, source, target);
    }
  }
  return false;
}

/// Each row is at least a vector long, and repeats one element.
template <class Element>
void fill_rows(const Plane plane, const Element* source, Element* target) {
  for (std::int64_t row = 0; row < plane.rows; ++row) {
    VectorOf<Element> repeated{};
    std::remove_reference_t<decltype(repeated[0])> bits;
    std::memcpy(&bits, source + row * plane.source_row_stride, sizeof(bits));
    repeated += bits;
    Element* const start = target + row * plane.target_row_stride;
    const std::int64_t last = plane.columns - kLanes<Element>;
#pragma GCC unroll 4
    for (std::int64_t column = 0; column < last; column += kLanes<Element>) {
      std::memcpy(start + column, &repeated, kVectorBytes);
    }
    std::memcpy(start + last, &repeated, kVectorBytes);
  }
}

/// For a target with dense rows. False if it has no loop for the source.
template <class Element>
bool copy_by_vectors(const Plane& plane, const Element* source, Element* target) {
  if (plane.source_column_stride == 0 && plane.columns >= kLanes<Element>) {
    fill_rows(plane, source, target);
    return true;
  }
  return plane.source_row_stride == 1 &&
         (transpose_by_tiles<kLanes<Element>, kLanes<Element>>(plane, source, target) ||
          transpose_pixels<2>(plane, source, target) ||
          transpose_pixels<3>(plane, source, target) || transpose_pixels<4>(plane, source, target));
}

template <class Element>
void copy_one_by_one(const Plane plane, const Element* source, Element* target) {
  const bool transposes =
      plane.rows > 1 && std::abs(plane.source_row_stride) < std::abs(plane.source_column_stride);
  const std::int64_t band = transposes ? kBand<Element> : plane.columns;
  for (std::int64_t first = 0; first < plane.columns; first += band) {
    const std::int64_t last = std::min(first + band, plane.columns);
    for (std::int64_t row = 0; row < plane.rows; ++row) {
#pragma GCC unroll 4
      for (std::int64_t column = first; column < last; ++column) {
        target[row * plane.target_row_stride + column * plane.target_column_stride] =
            source[row * plane.source_row_stride + column * plane.source_column_stride];
      }
    }
  }
}

template <class Element>
void copy_plane(Plane plane, const void* source_bytes, void* target_bytes) {
  const auto* source = static_cast<const Element*>(source_bytes);
  auto* target = static_cast<Element*>(target_bytes);
  // Starting a row takes longer than copying so few elements.
  constexpr std::int64_t kFewColumns = 4;
  const bool is_narrow = plane.columns <= kFewColumns && plane.rows > plane.columns;
  if (plane.target_column_stride == 1) {
    if (plane.source_column_stride == 1 && !is_narrow) {
      for (std::int64_t row = 0; row < plane.rows; ++row) {
        std::copy_n(source + row * plane.source_row_stride, plane.columns,
                    target + row * plane.target_row_stride);
      }
      return;
    }
    if constexpr (kLanes<Element> > 1) {
      if (copy_by_vectors(plane, source, target)) {
        return;
      }
    }
  }
  if (is_narrow) {
    std::swap(plane.rows, plane.columns);
    std::swap(plane.source_row_stride, plane.source_column_stride);
    std::swap(plane.target_row_stride, plane.target_column_stride);
  }
  copy_one_by_one(plane, source, target);
}

}  // namespace

PlaneCopier plane_copier(ElementType type) {
  PlaneCopier copier = nullptr;
  dispatch_by_size(type, [&]<class Element>() { copier = copy_plane<Element>; });
  return copier;
}

}  // namespace samebit
