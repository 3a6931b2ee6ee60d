// Strings by key: configuration entries, and the lists that C callers read as two arrays.
#pragma once

#include <string_view>
#include <vector>

#include "ort_abi/table.h"
#include "runtime/config_entries.h"

namespace samebit::ort {

/// Null if there is no such key.
const char* find_entry(const ConfigEntries& entries, std::string_view key);

}  // namespace samebit::ort

struct OrtKeyValuePairs {
  explicit OrtKeyValuePairs(samebit::ConfigEntries given = {}) : entries(std::move(given)) {
    list_entries();
  }
  OrtKeyValuePairs(const OrtKeyValuePairs&) = delete;
  OrtKeyValuePairs& operator=(const OrtKeyValuePairs&) = delete;

  /// To be called after each change to `entries`.
  void list_entries();

  samebit::ConfigEntries entries;
  std::vector<const char*> keys;
  std::vector<const char*> values;
};
