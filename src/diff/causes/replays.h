// A replay is a way to compute a node with a known fault. If it gives the other side's numbers, the
// cause is found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diff/causes/cause.h"

namespace samebit::diagnose {

struct Replay {
  Cause cause;
  /// Completes "the other side's numbers come out if this node ...".
  std::string how;
  FaultyNode run;
  /// It is a part of the last replay before it that is not, and so has no more effect than that.
  bool is_partial = false;
  /// The type that it rounds to, if it does so to both inputs and outputs.
  ElementType precision = ElementType::kUndefined;
};

/// The more specific replays come first. The calculator must outlive them.
std::vector<Replay> known_replays(const Calculator& calculator);

/// The nearest numbers that a 16-bit type holds, in the tensor's own type.
Tensor rounded_to(ElementType half, const Tensor& floats, const Calculator& calculator);

/// A tensor transposed into another common layout, such as channels-last.
struct Layout {
  std::string name;
  Tensor tensor;
};
std::vector<Layout> other_layouts(const Tensor& tensor, const Calculator& calculator);

/// For an integer Div, the elements whose quotient is negative and not whole, as 1 in its type.
std::optional<Tensor> find_negative_fractions(const Site& site, const ValueList& operands,
                                              const Calculator& calculator);

/// For a Cast from floats to integers, the places of the numbers that its target cannot hold.
std::vector<std::int64_t> find_out_of_range(const Site& site, const ValueList& operands);

}  // namespace samebit::diagnose
