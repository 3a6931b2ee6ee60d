// Products from any strides, a register tile at a time. The left operand is always read in place.
// So is the right one, if its rows are vectors and few tiles read them; otherwise one panel of it
// at a time is copied to the stack.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "base/address.h"
#include "cpu/linear/kernels.h"
#include "cpu/simd/common.h"
#include "cpu/simd/packing.h"
#include "cpu/simd/typed.h"
#include "numerics/order.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace strided {
namespace {

/// As ops::ProductTerm.
enum class Term : std::uint8_t { kProduct, kFusedDistance, kDistance };

/// Two FMA units of latency 4 need 8 accumulators. So the tiles have up to 8 rows of 1 vector, 6 of
/// 2, or 2 of 4, which all fit 16 registers.
constexpr int kMostPackedVectors = 4;
constexpr int tile_rows_for(int vectors) {
  return vectors == 2 ? kTileRows : 8 / vectors;
}

/// Some columns of the right operand, whose rows are whole vectors.
template <class T>
struct Panel {
  const T* data;
  Index stride;
  Index first_column;
  Index columns;
};

/// As in simd/tile.h, number `slot` is vector slot % kVectors of row slot / kVectors.
template <class T, Term kTerm, int kVectors, std::size_t... kSlot>
struct Tile {
  using V = VectorsOf<T>;
  using Vector = typename V::Vector;

  static HWY_INLINE Index row(std::size_t slot) { return static_cast<Index>(slot / kVectors); }
  static HWY_INLINE Index column(std::size_t slot) {
    return static_cast<Index>(slot % kVectors) * V::width();
  }

  static HWY_INLINE Vector add_term(T a, Vector b, Vector sum) {
    if constexpr (kTerm == Term::kProduct) {
      return V::multiply_add(a, b, sum);
    } else if constexpr (const Vector difference = V::sub(V::splat(a), b);
                         kTerm == Term::kFusedDistance) {
      return V::multiply_add_vectors(difference, difference, sum);
    } else {
      return V::add(sum, V::mul(difference, difference));
    }
  }

  static void run(const StridedBlock& block, const Panel<T>& panel, Index first_row) {
    accumulate(block, panel, first_row, (static_cast<void>(kSlot), V::splat(0))...);
  }

  template <class... Sums>
  static HWY_INLINE void accumulate(const StridedBlock& block, const Panel<T>& panel,
                                    Index first_row, Sums... sums) {
    const Index last_count = panel.columns - (kVectors - 1) * V::width();
    const auto count = [&](std::size_t slot) __attribute__((always_inline)) {
      return slot % kVectors == kVectors - 1 ? last_count : V::width();
    };
    T* const c = static_cast<T*>(block.c) + first_row * block.c_stride + panel.first_column;
    const auto total =
        [&, stride = block.c_stride](std::size_t slot)
            __attribute__((always_inline)) { return c + row(slot) * stride + column(slot); };
    if (kTerm == Term::kDistance && !block.is_first) {
      ((sums = V::load(total(kSlot), count(kSlot))), ...);
    }

    const Index row_stride = block.a_row_stride;
    const Index term_stride = block.a_term_stride;
    const Index panel_stride = panel.stride;
    const T* const a = static_cast<const T*>(block.a) + first_row * row_stride;
    const T* const b = panel.data;
    const Index depth = block.depth;
    for (Index term = 0; term < depth; ++term) {
      ((sums = add_term(a[term * term_stride + row(kSlot) * row_stride],
                        V::load(b + term * panel_stride + column(kSlot)), sums)),
       ...);
    }

    if (kTerm == Term::kDistance || block.is_first) {
      ((sums = V::add(V::splat(0), sums)), ...);
    } else {
      ((sums = V::add(V::load(total(kSlot), count(kSlot)), sums)), ...);
    }
    (V::store(sums, total(kSlot), count(kSlot)), ...);
  }
};

template <class T, Term kTerm, int kVectors, std::size_t... kSlot>
constexpr auto tile_with(std::index_sequence<kSlot...> /*slots*/) {
  return &Tile<T, kTerm, kVectors, kSlot...>::run;
}

template <class T, Term kTerm, int kVectors, std::size_t... kRow>
void pass_rows(const StridedBlock& block, const Panel<T>& panel,
               std::index_sequence<kRow...> /*rows*/) {
  static constexpr void (*kTiles[])(const StridedBlock&, const Panel<T>&, Index) = {
      tile_with<T, kTerm, kVectors>(std::make_index_sequence<(kRow + 1) * kVectors>())...};
  for (Index row = 0; row < block.rows; row += sizeof...(kRow)) {
    kTiles[least(block.rows - row, sizeof...(kRow)) - 1](block, panel, row);
  }
}

template <class T, Term kTerm, int kVectors>
HWY_INLINE void multiply_panel(const StridedBlock& block, const Panel<T>& panel) {
  pass_rows<T, kTerm, kVectors>(block, panel, std::make_index_sequence<tile_rows_for(kVectors)>());
}

template <class T>
constexpr Index kTermsAtOnce = 16 / sizeof(T);

/// Turns kRuns times kTermsAtOnce adjacent terms of a vector's columns into as many rows.
template <int kRuns, class T>
HWY_INLINE void transpose_terms(const T* source, Index source_stride, T* target,
                                Index target_stride) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
  transpose_runs<kRuns>(reinterpret_cast<const char*>(source), source_stride,
                        reinterpret_cast<Bits*>(target), target_stride);
}

/// Copies `count` columns, at most a vector's, to rows that lie `stride` apart. Other lanes get 0.
template <class T>
HWY_INLINE void pack_vector(const StridedBlock& block, const T* source, Index count, T* target,
                            Index stride) {
  using V = VectorsOf<T>;
  const Index depth = block.depth;
  const Index term_stride = block.b_term_stride;
  const Index column_stride = block.b_column_stride;
  Index term = 0;
  if (column_stride == 1) {
    for (; term < depth; ++term) {
      // The hardware does not foresee the next panel.
      prefetch<CacheLevel::kSecond>(address_of(source + term * term_stride) + stride * sizeof(T));
      V::store(V::load(source + term * term_stride, count), target + term * stride);
    }
  } else if (kCanTranspose && term_stride == 1 && count == V::width()) {
    for (; term + kTermsAtOnce<T> <= depth; term += kTermsAtOnce<T>) {
      transpose_terms<1>(source + term, column_stride, target + term * stride, stride);
    }
  }
  for (; term < depth; ++term) {
    V::store(V::splat(0), target + term * stride);
    for (Index lane = 0; lane < count; ++lane) {
      target[term * stride + lane] = source[term * term_stride + lane * column_stride];
    }
  }
}

template <class T>
HWY_NOINLINE void pack_columns(const StridedBlock& block, Panel<T>& panel, Index width, T* packed) {
  const Index lanes = VectorsOf<T>::width();
  for (Index column = 0; column < panel.columns; column += lanes) {
    pack_vector(block, panel.data + column * block.b_column_stride,
                least(lanes, panel.columns - column), packed + column, width);
  }
  panel.data = packed;
  panel.stride = width;
}

/// Adds one vector of a single row's chains to its totals.
template <class T>
HWY_INLINE void end_chains(const StridedBlock& block, Index column,
                           typename VectorsOf<T>::Vector chains) {
  using V = VectorsOf<T>;
  T* const totals = static_cast<T*>(block.c) + column;
  V::store(V::add(block.is_first ? V::splat(0) : V::load(totals), chains), totals);
}

template <class T, Index... kRow>
HWY_INLINE void sweep_terms(const StridedBlock& block, Index term, Index columns, T* chains) {
  using V = VectorsOf<T>;
  const T a[] = {static_cast<const T*>(block.a)[(term + kRow) * block.a_term_stride]...};
  const Index stride = block.b_term_stride;
  const T* const b = static_cast<const T*>(block.b) + term * stride;
  for (Index column = 0; column < columns; column += V::width()) {
    auto chain = V::load(chains + column);
    ((chain = V::multiply_add(a[kRow], V::load(b + kRow * stride + column), chain)), ...);
    V::store(chain, chains + column);
  }
}

/// A single row uses each element of the right operand once, so memory sets its pace. It keeps its
/// chains in the L1 cache, and reads that operand in the order in which it lies.
template <class T>
HWY_NOINLINE void sweep_rows(const StridedBlock& block, Index columns, T* chains) {
  using V = VectorsOf<T>;
  for (Index column = 0; column < columns; column += V::width()) {
    V::store(V::splat(0), chains + column);
  }
  Index term = 0;
  for (; term + 4 <= block.depth; term += 4) {
    sweep_terms<T, 0, 1, 2, 3>(block, term, columns, chains);
  }
  for (; term < block.depth; ++term) {
    sweep_terms<T, 0>(block, term, columns, chains);
  }
  for (Index column = 0; column < columns; column += V::width()) {
    end_chains<T>(block, column, V::load(chains + column));
  }
}

template <class T>
constexpr Index kTermsInLine = kCacheLineBytes / sizeof(T);

/// Adds a cache line of each of a vector's columns to their chains, and transposes it on the way.
/// Inlined, its addresses would not fit the registers.
template <class T, class Vector>
HWY_NOINLINE Vector take_line(const T* a, const T* b, Index stride, Vector chain) {
  using V = VectorsOf<T>;
  // With fewer lanes the cache holds all the columns' lines, and the registers do not.
  constexpr int kRuns = hn::MaxLanes(FloatTag()) < 16 ? 1 : kTermsInLine<T> / kTermsAtOnce<T>;
  constexpr Index kTerms = kRuns * kTermsAtOnce<T>;
#pragma GCC unroll 4
  for (Index term = 0; term < kTermsInLine<T>; term += kTerms) {
    T rows[kTerms * V::kMostElements];
    transpose_terms<kRuns>(b + term, stride, rows, V::width());
#pragma GCC unroll 16
    for (Index row = 0; row < kTerms; ++row) {
      chain = V::multiply_add(a[term + row], V::load(rows + row * V::width()), chain);
    }
  }
  return chain;
}

/// For a single row, if its terms and those of each column are adjacent. Two vectors take turns, to
/// hide the latency of their chains. Returns the columns that it has done.
template <class T>
HWY_INLINE Index multiply_by_transposed(const StridedBlock& block) {
  using V = VectorsOf<T>;
  if (!kCanTranspose || block.a_term_stride != 1 || block.depth % kTermsInLine<T> != 0) {
    return 0;
  }
  const Index stride = block.b_column_stride;
  const auto* const a = static_cast<const T*>(block.a);
  Index column = 0;
  for (; column + 2 * V::width() <= block.columns; column += 2 * V::width()) {
    const T* const b = static_cast<const T*>(block.b) + column * stride;
    auto left = V::splat(0);
    auto right = left;
    // One lags behind the other, since columns that are whole pages apart share the cache's sets.
    constexpr Index kLag = 3 * kTermsInLine<T>;
    for (Index term = 0; term < block.depth + kLag; term += kTermsInLine<T>) {
      if (term < block.depth) {
        left = take_line(a + term, b + term, stride, left);
      }
      if (const Index late = term - kLag; late >= 0) {
        right = take_line(a + late, b + V::width() * stride + late, stride, right);
      }
    }
    end_chains<T>(block, column, left);
    end_chains<T>(block, column + V::width(), right);
  }
  return column;
}

template <class T, Term kTerm>
void multiply_block(const StridedBlock& block) {
  using V = VectorsOf<T>;
  alignas(kCacheLineBytes)
      T packed[numerics::kDotBlock * kMostPackedVectors * hn::MaxLanes(typename V::Tag())];
  // Rows that lie far apart share few sets of the cache, where they would not last between tiles.
  const bool stays_in_place =
      block.b_column_stride == 1 &&
      (block.rows <= kTileRows || block.b_term_stride * block.depth * sizeof(T) <= sizeof(packed));
  Index first = 0;
  if constexpr (kTerm == Term::kProduct) {
    if (block.rows == 1 && block.b_column_stride == 1 && block.columns > 8 * V::width()) {
      first = least(block.columns, sizeof(packed) / sizeof(T)) / V::width() * V::width();
      sweep_rows(block, first, packed);
    } else if (block.rows == 1 && block.b_term_stride == 1) {
      first = multiply_by_transposed<T>(block);
    }
  }
  while (first < block.columns) {
    const Index left = block.columns - first;
    Index vectors = left > V::width() ? 2 : 1;
    if (block.rows <= 2 && left > 3 * V::width()) {
      vectors = 4;
    }
    const Index width = vectors * V::width();
    Panel<T> panel{static_cast<const T*>(block.b) + first * block.b_column_stride,
                   block.b_term_stride, first, least(left, width)};
    if (!stays_in_place || left < width) {
      pack_columns(block, panel, width, packed);
    }
    if (vectors == 1) {
      multiply_panel<T, kTerm, 1>(block, panel);
    } else if (vectors == 2) {
      multiply_panel<T, kTerm, 2>(block, panel);
    } else {
      multiply_panel<T, kTerm, kMostPackedVectors>(block, panel);
    }
    first += width;
  }
}

void subtract_multiple(double factor, const double* source, Index length, double* row) {
  using V = VectorsOf<double>;
  Index index = 0;
#pragma GCC unroll 4
  for (; index + V::width() <= length; index += V::width()) {
    V::store(V::sub(V::load(row + index), V::mul(V::splat(factor), V::load(source + index))),
             row + index);
  }
  for (; index < length; ++index) {
    row[index] -= factor * source[index];
  }
}

/// Integers may be added in any order, so the compiler can put lanes along the terms.
template <class T>
void multiply_integers(const StridedBlock& block) {
  if (block.columns > 1 || block.a_term_stride != 1 || block.b_term_stride != 1) {
    multiply_block<T, Term::kProduct>(block);
    return;
  }
  for (Index row = 0; row < block.rows; ++row) {
    const T* a = static_cast<const T*>(block.a) + row * block.a_row_stride;
    T* total = static_cast<T*>(block.c) + row * block.c_stride;
    T sum = block.is_first ? 0 : *total;
    for (Index term = 0; term < block.depth; ++term) {
      sum += a[term] * static_cast<const T*>(block.b)[term];
    }
    *total = sum;
  }
}

constexpr WideProductKernels kTable{
    .float_product = multiply_block<float, Term::kProduct>,
#if SAMEBIT_FUSES_DOUBLES
    .double_product = multiply_block<double, Term::kProduct>,
#endif
    .int32_product = multiply_integers<std::uint32_t>,
    .int64_product = multiply_integers<std::uint64_t>,
    .float_distance = multiply_block<float, Term::kDistance>,
    .double_distance = multiply_block<double, Term::kDistance>,
#if SAMEBIT_FUSES_DOUBLES
    .fused_distance = multiply_block<double, Term::kFusedDistance>,
#endif
    .subtract_multiple = subtract_multiple,
};

}  // namespace
}  // namespace strided

const WideProductKernels* wide_product_kernels() {
  return &strided::kTable;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
