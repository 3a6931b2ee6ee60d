// Rewrites the nodes that `check` finds, so that other runtimes compute what was meant.
#pragma once

#include <string>
#include <vector>

#include "diff/finding.h"

namespace samebit::diagnose {

struct Repair {
  Model model;
  /// The names of the nodes that were changed.
  std::vector<std::string> nodes;
};

/// `cause` is a name, such as "int8-saturation". It repairs the `nodes` of those names, or if there
/// are none, those that the diagnosis has for that cause.
Repair repair(const Model& model, const Diagnosis& diagnosis, const std::string& cause,
              std::vector<std::string> nodes);

}  // namespace samebit::diagnose
