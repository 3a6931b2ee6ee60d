// Reductions along any set of axes. The elements that make one output are taken in row-major order
// of their logical index, and sums follow rule 3.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/core/operator.h"
#include "ops/core/upgrade.h"

namespace samebit::ops {

enum class Reduction : std::uint8_t {
  kSum,
  kMean,
  kMax,
  kMin,
  kProduct,
  kSumSquare,
  kL1,
  kL2,
  kLogSum,
  kLogSumExp,
};

inline constexpr TypeSet kSummableTypes =
    kFloatTypes | kIndexTypes | TypeSet{ElementType::kUInt32, ElementType::kUInt64};

template <class Function>
void dispatch_summable(ElementType type, const Function& function) {
  dispatch<float, double, std::int32_t, std::int64_t, std::uint32_t, std::uint64_t>(type, function);
}

/// Fills `output`, which has one element for each position along the axes that are not `reduced`.
void reduce(Reduction reduction, const Tensor& input, const std::vector<bool>& reduced,
            Tensor& output, ThreadTeam& threads);

Shape reduced_shape(const Shape& input, const std::vector<bool>& reduced, bool keeps_dimensions);

class Reduce : public Operator {
 public:
  /// Turns the attribute `axes` into input 1.
  static void upgrade(Upgrade& upgrade);

  Reduce(Setup& setup, Reduction reduction);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  Reduction reduction() const { return reduction_; }
  bool keeps_dimensions() const { return keeps_dimensions_; }
  /// `axes` is input 1, or null if the node has none.
  std::vector<bool> reduced_axes(std::size_t rank, const Tensor* axes) const;

 private:
  Reduction reduction_;
  bool keeps_dimensions_;
  bool no_axes_means_none_;
};

}  // namespace samebit::ops
