// Finds the nodes around 8-bit tensors that can be computed without storing floats in between.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fuse/pattern.h"

namespace samebit {

/// A QuantizeLinear or DequantizeLinear of bytes, with one constant scale.
struct ByteConversion {
  /// The bytes, and their type.
  ValueId bytes;
  ElementType type;
  float scale;
  /// Counted from the type's lowest value, so from 0 to 255.
  std::int32_t zero_point;
  /// When quantizing, the bounds of the Relu and Clip nodes that come first.
  float low = -__builtin_inff();
  float high = __builtin_inff();
};

namespace patterns {

Pattern dequantized();
/// Any Relu and Clip nodes, and then the QuantizeLinear.
Pattern quantized(const Pattern& x);

}  // namespace patterns

/// For the value that a dequantized() stands for.
ByteConversion dequantization_of(const Claimer& claimer, ValueId floats);
/// For a match that ends in quantized(x), where `floats` is what x stands for.
ByteConversion quantization_of(const Claimer& claimer, ValueId floats, const Match& found);

/// What follows an integer product: quantize(float(sums + integer_bias) * scale + bias), or the
/// start of that up to the sums or the floats. Each part that is missing is kNoValue.
struct IntegerProductTail {
  /// From the product on.
  std::vector<NodeId> nodes;
  ValueId integer_bias;
  /// With that bias.
  ValueId sums;
  ValueId floats;
  ValueId scale;
  ValueId bias;
  std::optional<ByteConversion> quantization;
};

/// `is_integer_bias` says which constants may be added to the sums.
IntegerProductTail match_integer_tail(const Claimer& claimer, NodeId product,
                                      patterns::ValueTest is_integer_bias);

}  // namespace samebit
