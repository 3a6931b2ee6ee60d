// ArgMax and ArgMin: the index of the largest or smallest element along an axis. Both point at a
// NaN if there is one, and for both -0 ties with +0. The code is in reduce.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/reduce/reduce.h"

namespace samebit::ops {

class ArgExtremum : public Operator {
 public:
  ArgExtremum(Setup& setup, Reduction reduction);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  bool is_maximum() const { return is_maximum_; }
  bool selects_last() const { return selects_last_; }
  std::vector<bool> reduced_axes(std::size_t rank) const;

 private:
  template <class T>
  std::int64_t find(std::span<const T> row) const;

  bool is_maximum_;
  std::int64_t axis_;
  bool keeps_dimensions_;
  bool selects_last_;
};

}  // namespace samebit::ops
