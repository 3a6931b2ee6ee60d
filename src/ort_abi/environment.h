// The environment. Sessions copy what they need of it, so it may be released before them.
#pragma once

#include "ort_abi/table.h"

struct OrtThreadingOptions {
  int threads = 0;
};

struct OrtArenaCfg {
  bool is_bounded = false;
};

struct OrtEnv {
  /// For sessions that ask for the environment's threads. Each still has a pool of its own.
  OrtThreadingOptions threading;
  /// Whether an arena with a largest size has been registered for sessions to share.
  bool has_bounded_arena = false;
};
