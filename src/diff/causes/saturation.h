// Without VNNI, x86 runtimes multiply uint8 by int8 with an instruction that adds two neighbouring
// products in 16 bits, and saturates. On any CPU they add the bias in 32 bits, and wrap. This
// computes any integer product or convolution in that way.
#pragma once

#include <cstdint>
#include <optional>

#include "diff/walk.h"

namespace samebit::diagnose {

struct Saturating {
  /// A convolution's terms go through one channel's taps first. Usually they go through one tap's
  /// channels first, as in rule 2.
  bool pairs_taps = false;
  /// Nothing saturates, and only the bias wraps.
  bool only_wraps = false;
};

struct Saturation {
  /// The sums of two products, and how many of them saturate.
  std::int64_t pairs = 0;
  std::int64_t saturated = 0;
  /// The node's outputs, if any sum saturates or, with `only_wraps`, if any wraps.
  std::optional<ValueList> results;
};

/// Takes every site that lowers to an integer product with int8 on its right. In a QDQ group, an
/// int8 on its left is moved to uint8 first, as ONNX Runtime does.
Saturation run_saturating(const Site& site, const ValueList& operands, const Saturating& way,
                          const Calculator& calculator);

/// The pairs of neighbouring terms that saturate with the largest activations. `weights` is int8,
/// with its terms along `axis` or, for a convolution, along all axes but the first.
std::int64_t count_risky_pairs(const Tensor& weights, std::size_t axis, bool is_convolution);

}  // namespace samebit::diagnose
