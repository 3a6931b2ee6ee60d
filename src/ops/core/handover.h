// The further services that a run offers a DynamicOperator, so that values pass through
// branches and loops without being copied.
#pragma once

#include <cstddef>
#include <span>

#include "ops/core/context.h"

namespace samebit::ops {

class Handover {
 public:
  Handover() = default;
  virtual ~Handover() = default;
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

  /// An input for the operator to change: the value itself if nothing else will read it, and else
  /// a copy. The operator must neither read that input nor fail afterwards.
  virtual Value take_input(std::size_t index) = 0;

  /// Runs a subgraph that has no inputs, for a node that then runs no other. The results last as
  /// long as the context.
  virtual std::span<Value> run_branch(std::size_t index) = 0;
};

/// For a node that is never folded: one with a subgraph, or with an input that is no tensor.
inline Handover& handover(Context& context) {
  return dynamic_cast<Handover&>(context.services());
}

}  // namespace samebit::ops
