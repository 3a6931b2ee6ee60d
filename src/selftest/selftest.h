// Proves that this build gives the standard bits on this machine: runs generated models through the
// reference back end, every CPU target and any GPU, and compares with one table of fingerprints.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace samebit::diagnose {

struct SelftestResult {
  std::string_view family;
  std::string_view kernel;
  /// A CPU target, "reference" or "cuda".
  std::string target;
  std::string fingerprint;
  std::string_view expected;

  bool passed() const { return fingerprint == expected; }
};

/// One result for each family and target. `starting` is told of each family, from any thread.
std::vector<SelftestResult> run_selftest(FunctionRef<void(std::string_view family)> starting);

/// The results of one of model_families() on the CPU, for a host that must not wait for them all.
std::vector<SelftestResult> run_selftest_family(std::size_t index);

}  // namespace samebit::diagnose
