// The layouts that kernels ask for, and views of tensors as the rows that kernels work on.
#pragma once

#include <cstddef>
#include <vector>

#include "base/index.h"
#include "base/strides.h"

namespace samebit {

/// Dense strides with the axes in memory in this order, slowest first.
Strides strides_in_order(const Shape& shape, const Shape& order);

/// A rectangle of a matrix.
struct Region {
  Index row;
  Index rows;
  Index column;
  Index columns;
};

/// A dense layout seen as a matrix.
struct RowLayout {
  Strides strides;
  Index rows;
  Index columns;
};

/// The layout in which the marked axes make up a row. Both they and the others keep their order.
RowLayout rows_along(const Shape& shape, const std::vector<bool>& marked);

/// As above, with the axes in [first, last) marked.
RowLayout rows_along(const Shape& shape, std::size_t first, std::size_t last);

}  // namespace samebit
