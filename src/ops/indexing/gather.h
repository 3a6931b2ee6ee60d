// The base of Gather and GatherElements, with their attribute `axis` and their type checks. Back
// ends use it to find the axis of a node that they claim.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/operator.h"

namespace samebit::ops {

class Gathering : public Operator {
 public:
  explicit Gathering(Setup& setup);

  std::size_t axis_of(const Shape& data) const;

 private:
  std::int64_t axis_;
};

}  // namespace samebit::ops
