#include "cpu/conv/weights.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/job.h"
#include "base/memory.h"
#include "base/strides.h"
#include "cpu/conv/kernels.h"
#include "cpu/product/product.h"
#include "numerics/order.h"

namespace samebit::cpu {
namespace {

using numerics::kDotBlock;

/// 16 channels of nine taps, so that no piece splits a 3×3 kernel or spans two blocks of rule 2.
constexpr Index kPieceRows = 144;

/// Some rows of one panel of filters, still in the model's order: by channel, then tap.
struct Piece {
  const float* rows;
  Index first_row;
  Index row_count;
  Index first_filter;
  Index width;

  /// Where this panel has a term's row, in a packed matrix of `depth` by `columns`.
  Index place_of(const Kernels& kernels, Index term, Index depth, Index columns) const {
    const Index block = term - term % kDotBlock;
    return packed_size(kernels, block, columns) +
           first_filter * std::min(kDotBlock, depth - block) + (term - block) * width;
  }
};

/// Transposes the weights a piece at a time, so that they are read once and in order.
void for_weight_pieces(const Kernels& kernels, const void* weights, Index filters, Index depth,
                       FunctionRef<void(const Piece&)> body) {
  // NOLINTNEXTLINE(*-member-init): each piece is written before it is read.
  alignas(kAlignment) std::array<float, kPieceRows * kWinogradFilters> rows;
  for (Index filter = 0; filter < filters; filter += kernels.panel_width) {
    const Index count = std::min(kernels.panel_width, filters - filter);
    for (Index row = 0; row < depth; row += kPieceRows) {
      check_stop();
      const Piece piece{rows.data(), row, std::min(kPieceRows, depth - row), filter,
                        round_up(count, kernels.lanes)};
      kernels.pack_floats(advance(weights, ElementType::kFloat32, filter * depth + row), 1, depth,
                          piece.row_count, count, rows.data());
      body(piece);
    }
  }
}

void pack_group(const Kernels& kernels, const ConvLayout& layout, const void* weights,
                Word* packed) {
  const Index depth = layout.taps * layout.channels;
  if (layout.taps == 1) {
    pack_floats(kernels, weights, 1, depth, depth, layout.filters, packed);
    return;
  }
  for_weight_pieces(kernels, weights, layout.filters, depth, [&](const Piece& piece) {
    Index channel = piece.first_row / layout.taps;
    Index tap = piece.first_row % layout.taps;
    for (Index row = 0; row < piece.row_count; ++row) {
      const Index term = tap * layout.channels + channel;
      std::memcpy(packed + piece.place_of(kernels, term, depth, layout.filters),
                  piece.rows + row * piece.width, piece.width * sizeof(float));
      if (++tap == layout.taps) {
        tap = 0;
        ++channel;
      }
    }
  });
}

void pack_depthwise(const Kernels& kernels, const ConvLayout& layout, const void* weights,
                    Word* packed) {
  const Index filters = layout.groups * layout.filters;
  for_weight_pieces(
      kernels, weights, filters, layout.channels * layout.taps, [&](const Piece& piece) {
        for (Index row = 0; row < piece.row_count; ++row) {
          const Index stored = piece.first_row + row;
          const Index term = stored % layout.taps * layout.channels + stored / layout.taps;
          std::memcpy(packed + term * filters + piece.first_filter, piece.rows + row * piece.width,
                      std::min(piece.width, filters - piece.first_filter) * sizeof(float));
        }
      });
}

void pack_winograd(const Kernels& kernels, const ConvLayout& layout, const void* weights,
                   Word* packed) {
  const Index channels = layout.channels;
  const Index depth = channels * layout.taps;
  for (Index first = 0; first < layout.filters; first += kWinogradFilters) {
    const Index filters = std::min(kWinogradFilters, layout.filters - first);
    auto* run = reinterpret_cast<float*>(packed) + first * channels * kWinogradElements;
    for_weight_pieces(
        kernels, advance(weights, ElementType::kFloat32, first * depth), filters, depth,
        [&](const Piece& piece) {
          kernels.image->transform_weights(
              piece.rows, piece.row_count / layout.taps, piece.width,
              run + piece.place_of(kernels, piece.first_row / layout.taps, channels, filters),
              packed_size(kernels, channels, filters));
        });
  }
}

}  // namespace

ConvLayout::ConvLayout(ConvMethod chosen, const Shape& weights, Index group_count)
    : method(chosen),
      groups(group_count),
      filters(weights[0] / group_count),
      channels(weights[1]),
      taps(weights.slice(2, weights.rank()).element_count()) {}

Index ConvLayout::size(const Kernels& kernels) const {
  if (method == ConvMethod::kDepthwise) {
    return groups * filters * channels * taps;
  }
  const Index elements = method == ConvMethod::kWinograd ? kWinogradElements : taps;
  return groups * packed_size(kernels, elements * channels, filters);
}

void ConvLayout::pack(const Kernels& kernels, const void* weights, Word* packed) const {
  if (method == ConvMethod::kDepthwise) {
    pack_depthwise(kernels, *this, weights, packed);
  } else if (method == ConvMethod::kWinograd) {
    pack_winograd(kernels, *this, weights, packed);
  } else {
    for (Index group = 0; group < groups; ++group) {
      pack_group(kernels, *this,
                 advance(weights, ElementType::kFloat32, group * filters * channels * taps),
                 packed + group * (size(kernels) / groups));
    }
  }
}

void ConvLayout::unpack(const Kernels& kernels, const Word* packed, float* weights) const {
  const Index depth = taps * channels;
  for (Index group = 0; group < groups; ++group) {
    for_packed_rows(
        kernels, depth, filters, [&](Index term, Index filter, Index count, Index place) {
          scatter_words(packed + group * packed_size(kernels, depth, filters) + place, count,
                        weights + (group * filters + filter) * depth + term % channels * taps +
                            term / channels,
                        depth);
        });
  }
}

}  // namespace samebit::cpu
