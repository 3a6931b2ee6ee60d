// What stands behind a Session: a lowered model, its back end, its threads, and the programs
// compiled so far. Front ends that hold a Model wrap one in a Session themselves.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/model.h"
#include "samebit/session.h"

namespace samebit {

class Engine {
 public:
  /// Lowers the model and compiles it for its own outputs. Throws if it cannot be run.
  Engine(Model model, const SessionOptions& options);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
};

}  // namespace samebit
