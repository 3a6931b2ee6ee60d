// The C ABI's OrtSessionOptions and OrtRunOptions, which options.cc fills and session.cc reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/model/supplies.h"
#include "ort_abi/pairs.h"
#include "runtime/config_entries.h"
#include "samebit/session.h"

namespace samebit::ort {
struct CustomDomain;
}  // namespace samebit::ort

struct OrtSessionOptions {
  samebit::SessionOptions engine;
  bool uses_environment_threads = false;
  std::optional<std::string> profile_prefix;
  std::string saved_model_path;
  /// Sizes for named dimensions.
  std::map<std::string, std::int64_t> sizes;
  samebit::ConfigEntries entries;
  samebit::formats::Supplies supplies;
  /// Their operators are the caller's, who keeps them for as long as any session that uses them.
  std::vector<std::shared_ptr<const samebit::ort::CustomDomain>> custom_domains;
  std::vector<std::string> custom_libraries;
};

struct OrtRunOptions {
  /// Shared with asynchronous runs, which may outlive these options.
  std::shared_ptr<std::atomic<bool>> terminate = std::make_shared<std::atomic<bool>>(false);
  samebit::RunSettings settings;
  int log_severity = -1;
  int log_verbosity = 0;
  std::string tag;
  samebit::ConfigEntries entries;
};
