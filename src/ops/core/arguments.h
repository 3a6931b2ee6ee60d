// Reads the small inputs that steer an operator, such as lists of axes or lengths. `name` is the
// input's name in the ONNX specification, for messages.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/attributes.h"
#include "samebit/tensor.h"

namespace samebit::ops {

/// The elements of a tensor of rank one, or of a scalar. Floats, which opset 1 has in a few
/// places, must be whole numbers.
Ints integer_list(const Tensor& tensor, std::string_view name);

/// As integer_list(), but throws if an element is negative.
Shape length_list(const Tensor& tensor, std::string_view name);

void expect_one_element(const Shape& shape, std::string_view name);

/// Throws unless `shape` is [rows].
void expect_one_for_each_row(const Shape& shape, std::int64_t rows, std::string_view name);

}  // namespace samebit::ops
