// The keys or the values of one head, packed into the panels that attention's products read.
// Packing is lazy, so that a causal block packs no keys beyond those that it sees.
#pragma once

#include <algorithm>

#include "base/memory.h"
#include "base/stoppable.h"
#include "cpu/attention/kernels.h"
#include "numerics/order.h"

namespace samebit::cpu {

/// Each panel has all its rows together, so a block of rule 2 may start at any row.
class PackedMatrix {
 public:
  /// `packed` has room for size() floats. It gets the elements times `factor`.
  PackedMatrix(const Kernels& kernels, Index row_stride, Index column_stride, float factor,
               float* packed)
      : kernels_(kernels),
        row_stride_(row_stride),
        column_stride_(column_stride),
        factor_(factor),
        packed_(packed) {}

  static Index size(const Kernels& kernels, Index rows, Index columns) {
    return rows * round_up(columns, kernels.lanes);
  }

  /// What is packed already is kept if the matrix is the same.
  void assign(const float* source, Index rows, Index columns) {
    if (source != source_ || rows != rows_ || columns != columns_) {
      source_ = source;
      rows_ = rows;
      columns_ = columns;
      packed_rows_ = 0;
      packed_columns_ = 0;
    }
  }

  /// Packs all rows of the columns before `end`. Both limits must be at the edges of panels.
  Panels columns(Index begin, Index end) {
    pack(0, rows_, packed_columns_, end);
    packed_columns_ = std::max(packed_columns_, end);
    return panels(begin);
  }

  /// Has `pack(panels)` write the columns before `end`, which are whole panels, in columns()'
  /// place.
  template <class Pack>
  void pack_columns_with(Index end, const Pack& pack) {
    if (packed_columns_ < end) {
      pack(packed_);
      scale(packed_, end * rows_);
      packed_columns_ = end;
    }
  }

  /// Packs all columns of the rows before `end`. Do not mix with columns() on one matrix.
  void pack_rows(Index end) {
    pack(packed_rows_, end, 0, columns_);
    packed_rows_ = std::max(packed_rows_, end);
  }

  Panels panels(Index first_column) const {
    const Index width = kernels_.panel_width;
    return {packed_ + first_column * rows_, width * rows_, width,
            round_up(columns_ % width, kernels_.lanes)};
  }

 private:
  void scale(float* elements, Index count) const {
    if (factor_ != 1) {
      kernels_.map(Primitive::kMul, {elements}, {&factor_, 0, true}, 1, count, elements, 0);
    }
  }

  void pack(Index first_row, Index end_row, Index first_column, Index end_column) const {
    StopMeter meter;
    for (Index row = first_row; row < end_row; row += numerics::kDotBlock) {
      for (Index column = first_column; column < end_column; column += kernels_.panel_width) {
        const Index count = std::min(kernels_.panel_width, columns_ - column);
        const Index depth = std::min(numerics::kDotBlock, end_row - row);
        const Index width = round_up(count, kernels_.lanes);
        float* const target = packed_ + column * rows_ + row * width;
        meter.add(count * depth);
        kernels_.pack_floats(source_ + row * row_stride_ + column * column_stride_, row_stride_,
                             column_stride_, depth, count, target);
        scale(target, depth * width);
      }
    }
  }

  const Kernels& kernels_;
  Index row_stride_;
  Index column_stride_;
  float factor_;
  float* packed_;
  const float* source_ = nullptr;
  Index rows_ = 0;
  Index columns_ = 0;
  Index packed_rows_ = 0;
  Index packed_columns_ = 0;
};

}  // namespace samebit::cpu
