#include "cpu/product/product.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/memory.h"
#include "base/stoppable.h"
#include "numerics/order.h"

namespace samebit::cpu {
namespace {

using numerics::kDotBlock;

/// A region's totals are revisited for each block of the depth. With kMostRegionRows, this keeps
/// them and that block of the left-hand rows within half a megabyte.
constexpr Index kMostRegionColumns = 512;

/// A region should take half of the L2 cache: a megabyte or more with AVX-512, and often half that
/// elsewhere. But each region widens float16 weights anew, so those always get tall regions.
Index most_region_rows(const Kernels& kernels, const Product& product) {
  return kernels.lanes >= 16 || product.has_half_weights ? kMostRegionRows : kMostRegionRows / 2;
}

/// Whether each of the floats, which may be misaligned, is exactly a float16.
bool are_halves(const Kernels& kernels, const void* floats, Index count) {
  constexpr Index kPiece = 1024;
  std::array<float, kPiece> piece{};
  std::array<std::uint16_t, kPiece> halves{};
  for (Index first = 0; first < count; first += kPiece) {
    check_stop();
    const Index length = std::min(kPiece, count - first);
    const void* source = static_cast<const std::byte*>(floats) + first * sizeof(float);
    std::memcpy(piece.data(), source, length * sizeof(float));
    kernels.round_to_halves(piece.data(), length, halves.data());
    kernels.widen_halves(halves.data(), length, piece.data());
    if (std::memcmp(piece.data(), source, length * sizeof(float)) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

Index packed_size(const Kernels& kernels, Index depth, Index columns) {
  return depth * round_up(columns, kernels.lanes);
}

void pack_floats(const Kernels& kernels, const void* source, Index row_stride, Index column_stride,
                 Index depth, Index columns, Word* packed) {
  // Whole panels on every target, and about a millisecond's work.
  constexpr Index kColumnsAtOnce = 4096;
  StopMeter meter;
  for (Index row = 0; row < depth; row += kDotBlock) {
    const Index rows = std::min(kDotBlock, depth - row);
    for (Index column = 0; column < columns; column += kColumnsAtOnce) {
      const Index count = std::min(kColumnsAtOnce, columns - column);
      const Index start = (row * row_stride + column * column_stride) * Index{sizeof(float)};
      kernels.pack_floats(static_cast<const std::byte*>(source) + start, row_stride, column_stride,
                          rows, count, reinterpret_cast<float*>(packed));
      packed += packed_size(kernels, rows, count);
      meter.add(rows * count);
    }
  }
}

std::shared_ptr<Word> pack_halves(const Kernels& kernels, const void* source, Index row_stride,
                                  Index column_stride, Index depth, Index columns) {
  if (kernels.multiply_halves == nullptr || !are_halves(kernels, source, depth * columns)) {
    return nullptr;
  }
  // Several panels at a time, since one alone would read too little of each of the source's rows.
  const Index width = round_up<Index>(128, kernels.panel_width);
  std::shared_ptr<Word> packed =
      allocate_words(divide_rounding_up<Index>(packed_size(kernels, depth, columns), 2));
  std::vector<float> panels(
      packed_size(kernels, std::min(depth, kDotBlock), std::min(columns, width)));
  auto* halves = reinterpret_cast<std::uint16_t*>(packed.get());
  for (Index row = 0; row < depth; row += kDotBlock) {
    for (Index column = 0; column < columns; column += width) {
      const Index rows = std::min(kDotBlock, depth - row);
      const Index count = std::min(width, columns - column);
      const Index size = packed_size(kernels, rows, count);
      check_stop();
      const Index start = (row * row_stride + column * column_stride) * Index{sizeof(float)};
      kernels.pack_floats(static_cast<const std::byte*>(source) + start, row_stride, column_stride,
                          rows, count, panels.data());
      kernels.round_to_halves(panels.data(), size, halves);
      halves += size;
    }
  }
  return packed;
}

void for_packed_rows(const Kernels& kernels, Index depth, Index columns,
                     FunctionRef<void(Index, Index, Index, Index)> body) {
  Index place = 0;
  for (Index block = 0; block < depth; block += kDotBlock) {
    for (Index column = 0; column < columns; column += kernels.panel_width) {
      check_stop();
      const Index count = std::min(kernels.panel_width, columns - column);
      for (Index term = block; term < std::min(depth, block + kDotBlock); ++term) {
        body(term, column, count, place);
        place += round_up(count, kernels.lanes);
      }
    }
  }
}

void scatter_words(const void* words, Index count, void* target, Index stride) {
  for (Index index = 0; index < count; ++index) {
    std::memcpy(static_cast<Word*>(target) + index * stride,
                static_cast<const Word*>(words) + index, sizeof(Word));
  }
}

void unpack_floats(const Kernels& kernels, const Word* packed, Index depth, Index columns,
                   float* target, Index row_stride, Index column_stride) {
  for_packed_rows(kernels, depth, columns, [&](Index term, Index column, Index count, Index place) {
    scatter_words(packed + place, count, target + term * row_stride + column * column_stride,
                  column_stride);
  });
}

void unpack_halves(const Kernels& kernels, const Word* packed, Index depth, Index columns,
                   float* target, Index row_stride, Index column_stride) {
  std::vector<float> row(kernels.panel_width);
  for_packed_rows(kernels, depth, columns, [&](Index term, Index column, Index count, Index place) {
    kernels.widen_halves(reinterpret_cast<const std::uint16_t*>(packed) + place, count, row.data());
    scatter_words(row.data(), count, target + term * row_stride + column * column_stride,
                  column_stride);
  });
}

std::shared_ptr<Word> allocate_words(Index count) {
  // Padding can take the words past a 32-bit size. A size that saturates is refused.
  return std::reinterpret_pointer_cast<Word>(
      allocate_bytes(std::min<std::uint64_t>(count * sizeof(Word), SIZE_MAX)));
}

double estimate_nanoseconds(const Product& product) {
  // Few rows cannot keep the multipliers busy: reading the weights then sets the pace.
  constexpr double kFlopsPerNanosecond = 80;
  constexpr Index kRowsAtFullSpeed = 4;
  return 2.0 * static_cast<double>(std::max(product.rows, kRowsAtFullSpeed) * product.columns) *
         static_cast<double>(product.depth) / kFlopsPerNanosecond;
}

void multiply(const Kernels& kernels, const Product& product, LeftSource left, ThreadTeam* threads,
              RegionSink finished) {
  const double nanoseconds = estimate_nanoseconds(product);
  RegionGrid grid{.rows = {product.rows, kernels.tile_rows,
                           divide_rounding_up(product.rows, most_region_rows(kernels, product))},
                  .columns = {product.columns, kernels.panel_width,
                              divide_rounding_up(product.columns, kMostRegionColumns)},
                  .groups = product.groups,
                  .nanoseconds = nanoseconds * static_cast<double>(product.groups)};
  const Index team = threads == nullptr ? 1 : threads->useful_threads(grid.nanoseconds);
  // Several groups keep the default order, so they all read the same rows while those are cached.
  if (product.groups == 1) {
    grid.share_among(team, product.depth);
  }

  // Recurrent layers make many products that are too small to afford a check_stop() each.
  const bool is_long = grid.nanoseconds > StopMeter::kWorkBetweenChecks;
  const auto compute = [&](int worker, const Region& region) {
    const Index group = product.groups == 1 ? 0 : region.column / product.columns;
    const Index column = region.column - group * product.columns;
    // `first` wraps around, so that the last region of some rows prefetches for the next rows.
    const auto panels_at = [&](Index term, Index first) {
      const Index weights = packed_size(kernels, group * product.depth + term, product.columns) +
                            first % product.columns * std::min(kDotBlock, product.depth - term);
      return product.packed_b + (product.has_half_weights ? weights / 2 : weights);
    };
    ProductBlock block{
        .rows = region.rows,
        .columns = region.columns,
        .c = static_cast<Word*>(product.c) + region.row * product.c_stride + region.column,
        .c_stride = product.c_stride,
        .first_row = product.first_row + region.row,
        .first_column = product.first_column + region.column,
        .epilogue = &product.epilogue};
    for (Index term = 0; !block.is_last; term += kDotBlock) {
      block.depth = std::min(kDotBlock, product.depth - term);
      const LeftRows a = left({region.row, region.rows, term, block.depth}, group, worker);
      block.a = static_cast<const Word*>(a.data);
      block.a_stride = a.stride;
      block.b = panels_at(term, column);
      block.is_first = term == 0;
      block.is_last = term + block.depth == product.depth;
      block.next_b = block.is_last ? panels_at(0, column + block.columns)
                                   : panels_at(term + kDotBlock, column);
      if (product.has_half_weights) {
        kernels.multiply_halves(block);
      } else {
        multiply_block(kernels, block, product.finite_check);
      }
      if (is_long) {
        check_stop();
      }
    }
  };
  compute_regions(
      grid, team > 1 ? threads : nullptr,
      [&](int worker) {
        return [&compute, worker](const Region& region) { compute(worker, region); };
      },
      [&](const Region& region) {
        finished({product.first_row + region.row, region.rows, product.first_column + region.column,
                  region.columns});
      });
}

void multiply(const Kernels& kernels, const Product& product, LeftRows left, ThreadTeam* threads,
              RegionSink finished) {
  const auto in_place = [&](const Region& wanted, Index /*group*/, int /*worker*/) {
    return LeftRows{static_cast<const Word*>(left.data) + wanted.row * left.stride + wanted.column,
                    left.stride};
  };
  multiply(kernels, product, in_place, threads, finished);
}

}  // namespace samebit::cpu
