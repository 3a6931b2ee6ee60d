#include "formats/model/raw_data.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"
#include "base/memory.h"
#include "base/strides.h"
#include "formats/elements.h"

namespace samebit::formats {
namespace {

/// The place in row-major order of each value of a sparse tensor.
std::vector<std::int64_t> sparse_places(const Tensor& indices, std::int64_t count,
                                        const Shape& shape) {
  const bool is_flat = indices.shape() == Shape{count};
  const Shape limits = is_flat ? Shape{shape.element_count()} : shape;
  const Shape coordinates = {count, static_cast<std::int64_t>(shape.rank())};
  if (indices.type() != ElementType::kInt64 || (!is_flat && indices.shape() != coordinates)) {
    fail(ErrorCode::kInvalidModel, "its indices are {}, but should be int64[{}] or int64{}",
         indices, count, coordinates);
  }
  std::vector<std::int64_t> places(count);
  const std::int64_t* index = indices.elements<std::int64_t>().data();
  for (std::int64_t& place : places) {
    for (const std::int64_t limit : limits) {
      if (*index < 0 || *index >= limit) {
        fail(ErrorCode::kInvalidModel, "the index {} lies outside its shape {}", *index, shape);
      }
      place = place * limit + *index++;
    }
  }
  return places;
}

Tensor make_dense(const Tensor& values, const std::vector<std::int64_t>& places,
                  const Shape& shape) {
  const ElementType type = values.type();
  // A few bytes of sparse tensor can describe any amount of zeros.
  if (static_cast<std::uint64_t>(shape.element_count()) * size_of(type) >
      limit(Limit::kExpandedBytes)) {
    exceed(Limit::kExpandedBytes, message("it expands to a dense {}{}", type, shape));
  }
  Tensor dense(type, shape);
  if (type != ElementType::kString) {
    std::memset(dense.data(), 0, dense.byte_size());
  }
  for (std::int64_t index = 0; index < values.size(); ++index) {
    if (type == ElementType::kString) {
      dense.elements<std::string>()[places[index]] = values.elements<std::string>()[index];
    } else {
      std::memcpy(advance(dense.data(), type, places[index]), advance(values.data(), type, index),
                  size_of(type));
    }
  }
  return dense;
}

}  // namespace

std::uint64_t raw_size(ElementType type, const Shape& shape) {
  const auto count = static_cast<std::uint64_t>(shape.element_count());
  return count / 8 * bit_width(type) +
         divide_rounding_up<std::uint64_t>(count % 8 * bit_width(type), 8);
}

Tensor from_raw_data(ElementType type, const Shape& shape, const SharedBytes& bytes) {
  const unsigned bits = bit_width(type);
  if (bits >= 8) {
    return tensor_over(type, shape, bytes);
  }
  if (bytes.view.size() != raw_size(type, shape)) {
    fail(ErrorCode::kMalformedFile, "{}{} takes {} bytes, but there are {}", type, shape,
         raw_size(type, shape), bytes.view.size());
  }
  Tensor tensor(type, shape);
  auto* elements = static_cast<std::uint8_t*>(tensor.data());
  for (std::size_t index = 0; index < tensor.byte_size(); ++index) {
    const unsigned byte = static_cast<unsigned char>(bytes.view[index * bits / 8]);
    elements[index] = static_cast<std::uint8_t>((byte >> (index * bits % 8)) & ((1U << bits) - 1));
  }
  return tensor;
}

Tensor from_strings(const Shape& shape, const std::vector<std::string>& strings) {
  if (std::cmp_not_equal(strings.size(), shape.element_count())) {
    fail(ErrorCode::kMalformedFile, "string{} has {} elements, but there are {}", shape,
         shape.element_count(), strings.size());
  }
  return Tensor::of(shape, strings);
}

Tensor densify(const Tensor& values, const Tensor& indices, const Shape& shape) {
  return make_dense(values,
                    values.size() == 0 ? std::vector<std::int64_t>()
                                       : sparse_places(aligned(indices), values.size(), shape),
                    shape);
}

Tensor pack_narrow_elements(const Tensor& tensor) {
  const unsigned bits = bit_width(tensor.type());
  Tensor packed(ElementType::kUInt8,
                {static_cast<std::int64_t>(raw_size(tensor.type(), tensor.shape()))});
  const std::span bytes = packed.elements<std::uint8_t>();
  std::ranges::fill(bytes, 0);
  const auto* elements = static_cast<const std::uint8_t*>(tensor.data());
  for (std::size_t index = 0; index < tensor.byte_size(); ++index) {
    bytes[index * bits / 8] |= elements[index] << (index * bits % 8);
  }
  return packed;
}

}  // namespace samebit::formats
