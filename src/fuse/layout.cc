#include "fuse/layout.h"

#include <algorithm>

namespace samebit {

Strides strides_in_order(const Shape& shape, const Shape& order) {
  Strides strides = shape;
  Index stride = 1;
  for (std::size_t place = order.rank(); place-- > 0;) {
    strides[order[place]] = stride;
    stride *= shape[order[place]];
  }
  return strides;
}

RowLayout rows_along(const Shape& shape, const std::vector<bool>& marked) {
  RowLayout layout{{}, 1, 1};
  Shape order;
  for (const bool is_column : {false, true}) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if (marked[axis] == is_column) {
        order.push_back(static_cast<Index>(axis));
        (is_column ? layout.columns : layout.rows) *= shape[axis];
      }
    }
  }
  layout.strides = strides_in_order(shape, order);
  return layout;
}

RowLayout rows_along(const Shape& shape, std::size_t first, std::size_t last) {
  std::vector<bool> marked(shape.rank());
  std::fill(marked.begin() + static_cast<Index>(first), marked.begin() + static_cast<Index>(last),
            true);
  return rows_along(shape, marked);
}

}  // namespace samebit
