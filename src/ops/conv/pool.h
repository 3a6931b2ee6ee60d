// MaxPool and AveragePool: the largest or the mean element of each window, channel by channel.
// Pool, their base and LpPool's, has the window's attributes and the shape rule.
#pragma once

#include <vector>

#include "ops/core/operator.h"
#include "ops/core/window.h"

namespace samebit::ops {

class Pool : public Operator {
 public:
  void infer(Shapes& shapes) const final;

  std::vector<WindowAxis> window(const Shape& input) const;

 protected:
  explicit Pool(Setup& setup);

 private:
  Window window_;
};

/// Padding is ignored, so a window of only padding gives the lowest value, and index -1.
class MaxPool : public Pool {
 public:
  explicit MaxPool(Setup& setup);
  void run(Context& context) const override;

 private:
  bool has_column_major_indices_;
};

/// Adds the taps that fall on the input, in row-major order from +0, and divides by a count.
class AveragePool : public Pool {
 public:
  explicit AveragePool(Setup& setup);
  void run(Context& context) const override;

  /// Whether the count includes taps on declared padding. It never includes ceil mode's overhang.
  bool counts_padding() const { return counts_padding_; }

 private:
  bool counts_padding_;
};

}  // namespace samebit::ops
