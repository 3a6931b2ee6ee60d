// Makes tensors from the raw, string and sparse data of model files. Raw data is little-endian,
// with elements narrower than a byte packed lowest first.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/source.h"
#include "samebit/tensor.h"

namespace samebit::formats {

std::uint64_t raw_size(ElementType type, const Shape& shape);

/// Points into the bytes, unless the elements are bools or narrower than a byte.
Tensor from_raw_data(ElementType type, const Shape& shape, const SharedBytes& bytes);

Tensor from_strings(const Shape& shape, const std::vector<std::string>& strings);

/// A sparse tensor's dense form. The indices are either places in row-major order or coordinates.
Tensor densify(const Tensor& values, const Tensor& indices, const Shape& shape);

/// The raw data of a tensor whose elements are narrower than a byte, as a uint8 vector.
Tensor pack_narrow_elements(const Tensor& tensor);

}  // namespace samebit::formats
