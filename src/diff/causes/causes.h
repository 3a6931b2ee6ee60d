// The known causes of differences between runtimes. Most have a replay: a way to compute a node
// with that fault. If a replay gives the other side's numbers, the cause is found.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diff/walk.h"

namespace samebit::diagnose {

enum class Cause : std::uint8_t {
  kInt8Saturation,
  kFloorDivision,
  kCastOutOfRange,
  kFlushedSubnormals,
  kReducedPrecision,
  kTieOrder,
  kTransposedLayout,
  kSwappedOutputs,
  kOptimizer,
  kCrash,
  kRefusal,
  kUnexplained,
  // Only `check` finds these.
  kFloat16Overflow,
  kBatchCoupling,
  kNan,
};

/// Such as "int8-saturation".
std::string_view name_of(Cause cause);
std::string_view remedy_for(Cause cause);

struct Replay {
  Cause cause;
  /// Completes "the other side's numbers come out if this node ...".
  std::string how;
  /// Absent for a node that cannot have the fault.
  std::function<std::optional<ValueList>(const Site&, const ValueList& operands)> run;
};

/// The more specific replays come first. The calculator must outlive them.
std::vector<Replay> known_replays(const Calculator& calculator);

/// A tensor transposed into another common layout, such as channels-last.
struct Layout {
  std::string name;
  Tensor tensor;
};
std::vector<Layout> other_layouts(const Tensor& tensor, const Calculator& calculator);

/// The sums of two neighbouring products of uint8 by int8 that AVX2's instruction would saturate.
struct Saturation {
  std::int64_t pairs = 0;
  std::int64_t saturated = 0;
  /// int32, to be added to the exact product.
  Tensor error;
};

/// Absent unless `a` is uint8 and `b` an int8 matrix that fits it.
std::optional<Saturation> find_saturation(const Tensor& a, const Tensor& b);

/// For an integer Div, the elements whose quotient is negative and not whole, as 1 in its type.
std::optional<Tensor> find_negative_fractions(const Site& site, const ValueList& operands,
                                              const Calculator& calculator);

/// For a Cast from floats to integers, the places of the numbers that its target cannot hold.
std::vector<std::int64_t> find_out_of_range(const Site& site, const ValueList& operands);

}  // namespace samebit::diagnose
