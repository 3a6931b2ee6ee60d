// The base of the operators that draw random numbers. It gives each node a stream that depends on
// its seed, its place in the model and the run (rule 9 of docs/numerics.md).
#pragma once

#include <cstdint>
#include <optional>

#include "numerics/random.h"
#include "ops/core/operator.h"

namespace samebit::ops {

class RandomOperator : public DynamicOperator {
 protected:
  /// Without a seed of its own, the node takes the session's.
  RandomOperator(Setup& setup, std::optional<std::uint64_t> seed);

  /// The numbers of this node, in this run and this iteration.
  numerics::RandomStream stream(Context& context) const;

 private:
  std::optional<std::uint64_t> seed_;
};

}  // namespace samebit::ops
