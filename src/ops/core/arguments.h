// Checks the shapes of an operator's inputs, and reads the small ones that steer it, such as lists
// of axes. For messages, `name` is an input's name in the ONNX specification, and `what` is the
// subject of a sentence, such as "the bias".
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/attributes.h"
#include "numerics/cast.h"
#include "ops/core/context.h"
#include "samebit/tensor.h"

namespace samebit::ops {

/// The elements of a tensor of rank one, or of a scalar. Floats, which opset 1 has in a few
/// places, must be whole numbers.
Ints integer_list(const Tensor& tensor, std::string_view name);

/// As integer_list(), but throws if an element is negative.
Shape length_list(const Tensor& tensor, std::string_view name);

/// Throws unless the input `split`, which holds `lengths`, adds up to the length of its axis.
void expect_split(const Shape& lengths, std::int64_t total);

/// Returns `length`, which is element `index` of an input. Throws unless it is from 0 to `most`.
std::int64_t checked_length(std::int64_t length, std::int64_t most, std::string_view what,
                            std::int64_t index);

void expect_one_element(const Shape& shape, std::string_view name);
void expect_rank(const Shape& shape, std::size_t rank, std::string_view what);
void expect_shape(const Shape& shape, const Shape& expected, std::string_view what);
/// For an input that may be left out.
void expect_shape(const Shapes& shapes, std::size_t input, const Shape& expected,
                  std::string_view what);
/// `whose` says what has the shape `target`, such as "the input's".
void expect_broadcasts_to(const Shape& shape, const Shape& target, std::string_view what,
                          std::string_view whose);

/// The element of a tensor, cast to T. Throws unless there is exactly one.
template <class T>
T only_element(const Tensor& tensor, std::string_view name) {
  expect_one_element(tensor.shape(), name);
  return tensor.type() == kElementTypeOf<T>
             ? tensor.elements<T>()[0]
             : numerics::cast(tensor, kElementTypeOf<T>).template elements<T>()[0];
}

/// As only_element(), for an input that may be left out.
template <class T>
std::optional<T> optional_element(const Context& context, std::size_t input,
                                  std::string_view name) {
  return context.has_input(input) ? std::optional(only_element<T>(context.input(input), name))
                                  : std::nullopt;
}

/// As only_element(), but also throws if the element is below `least`.
std::int64_t integer_at_least(std::int64_t least, const Tensor& tensor, std::string_view name);

template <class T>
const T* elements_or_null(const Context& context, std::size_t input) {
  return context.has_input(input) ? context.input(input).elements<T>().data() : nullptr;
}

}  // namespace samebit::ops
