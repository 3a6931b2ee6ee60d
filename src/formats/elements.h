// Single elements of tensors of any type, for code that reads, prints or compares them and is in no
// hurry. Tensors must be aligned, and complex ones split first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samebit/tensor.h"

namespace samebit::formats {

/// Whether elements are floating-point numbers, of any width.
bool is_float(ElementType type);

/// The bits that an element takes in an ONNX file.
unsigned bit_width(ElementType type);

/// A complex tensor as a real one with a last axis of two. Any other tensor as it is.
Tensor split_complex(const Tensor& tensor);

/// Exact, except for 64-bit integers beyond 2^53. Not for strings.
double number_at(const Tensor& tensor, std::int64_t index);

/// The shortest text that parse_element() reads back as the same value. Strings come unchanged.
std::string text_at(const Tensor& tensor, std::int64_t index);
/// As text_at(), for messages: strings are quoted.
std::string quoted_text_at(const Tensor& tensor, std::int64_t index);

/// Stores the nearest value of a float type. Returns false if `value` is beyond the type's range.
bool store_float(Tensor& tensor, std::int64_t index, double value);

/// Stores a decimal number, "nan", "inf", "true" or "false", or in a string tensor any text. Floats
/// are rounded to nearest. Throws for what is out of range, and for a fraction in an integer type.
void parse_element(std::string_view text, Tensor& tensor, std::int64_t index);

/// The coordinates of the element that comes at place `index` in row-major order.
Shape coordinates_of(std::int64_t index, const Shape& shape);

}  // namespace samebit::formats
