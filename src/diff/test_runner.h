// Runs an ONNX test case, and compares its outputs with the stored ones.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "diff/compare.h"
#include "formats/data/test_case.h"
#include "samebit/session.h"

namespace samebit::diagnose {

/// The tolerances of onnx_test_runner.
inline constexpr Tolerance kDefaultTolerance = {.absolute = 1e-3, .relative = 1e-3};

struct CaseResult {
  /// From best to worst. kError means that the case could not be read or run.
  enum class Status : std::uint8_t { kPassed, kFailed, kError };

  Status status = Status::kPassed;
  /// One for each output that differs, and for each error.
  std::vector<std::string> problems;
  std::vector<std::string> notes;
  /// For each data set that ran, the fingerprint of its outputs.
  std::vector<std::string> fingerprints;
};

struct TestSettings {
  SessionOptions session;
  /// The tolerance for a case that states none of its own.
  Tolerance tolerance = kDefaultTolerance;
  /// How often each data set runs. Every run must give the same bits.
  int repeats = 1;
  /// How many of those runs one session does at once.
  int concurrent_runs = 1;
};

Signature signature_of(const Session& session);

/// Errors are reported, not thrown.
CaseResult run_test_case(const formats::TestCase& test_case, const TestSettings& settings);

}  // namespace samebit::diagnose
