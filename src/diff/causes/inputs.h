// The usual ways in which two programs give one model different inputs.
#pragma once

#include <string>
#include <vector>

#include "diff/causes/cause.h"

namespace samebit::diagnose {

struct InputMistake {
  /// The first of the inputs that it changes.
  std::string input;
  /// Completes "the other side's numbers come out if ...".
  std::string how;
  /// Gives the changed inputs.
  std::function<Values()> make;
};

/// Inputs in another order, and an image with its colours swapped or scaled in another way. The
/// simpler mistakes come first.
std::vector<InputMistake> input_mistakes(const std::vector<NamedValue>& inputs);

}  // namespace samebit::diagnose
