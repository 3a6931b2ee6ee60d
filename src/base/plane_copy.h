// The inner loops of copy_strided(), which move the elements of two axes.
#pragma once

#include <cstdint>

#include "samebit/element_type.h"

namespace samebit {

/// Strides are in elements. The loops are quickest if the columns are the target's fastest axis.
struct Plane {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t source_row_stride;
  std::int64_t source_column_stride;
  std::int64_t target_row_stride;
  std::int64_t target_column_stride;
};

/// A plane that is cut at multiples of this many rows or columns is cut between whole tiles.
inline constexpr std::int64_t kPlaneGrain = 64;

/// The source and the target must not overlap. Neither need be aligned.
using PlaneCopier = void (*)(Plane plane, const void* source, void* target);

PlaneCopier plane_copier(ElementType type);

}  // namespace samebit
