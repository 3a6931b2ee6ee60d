// The C ABI's OrtEnv. Sessions copy what they need of it, so it may be released before them.
#pragma once

#include "ort_abi/table.h"

struct OrtThreadingOptions {
  int threads = 0;
};

struct OrtArenaCfg {
  bool is_bounded = false;
};

struct OrtEnv {
  /// The thread count for sessions that call DisablePerSessionThreads. All sessions share one pool.
  OrtThreadingOptions threading;
  /// Whether an arena with a largest size has been registered for sessions to share.
  bool has_bounded_arena = false;
};
