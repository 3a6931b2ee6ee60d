// Converts arrays between any two real element types, by the rules of ONNX's Cast and of convert.h.
// Strings and complex numbers are not handled here.
#pragma once

#include <cstdint>

#include "numerics/convert.h"
#include "samebit/tensor.h"

namespace samebit::numerics {

/// These concern only the float8 types.
struct CastOptions {
  bool saturate = true;
  /// Before opset 24, infinity becomes NaN in the two fnuz formats even with `saturate`.
  bool fnuz_saturates_infinity = true;
  RoundMode round_mode = RoundMode::kUp;
};

/// The format of a float type of at most 16 bits that has a sign. Null for any other type.
const FloatFormat* format_of(ElementType type);

/// `source` and `target` must be aligned, and must not overlap.
void cast_elements(ElementType from, const void* source, ElementType to, void* target,
                   std::int64_t count, const CastOptions& options = {});

/// Converts the elements of `source` into `target`, which has as many.
void cast_into(const Tensor& source, Tensor& target, const CastOptions& options = {});

/// A new tensor of type `to`, or `tensor` itself if it has that type.
Tensor cast(const Tensor& tensor, ElementType to, const CastOptions& options = {});

}  // namespace samebit::numerics
