// Strings by key: configuration entries, and the lists that C callers read as two arrays.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ort_abi/table.h"

namespace samebit::ort {

using Entries = std::map<std::string, std::string, std::less<>>;

/// Null if there is no such key.
const char* find_entry(const Entries& entries, std::string_view key);

}  // namespace samebit::ort

struct OrtKeyValuePairs {
  explicit OrtKeyValuePairs(samebit::ort::Entries given = {}) : entries(std::move(given)) {
    list_entries();
  }
  OrtKeyValuePairs(const OrtKeyValuePairs&) = delete;
  OrtKeyValuePairs& operator=(const OrtKeyValuePairs&) = delete;

  /// To be called after each change to `entries`.
  void list_entries();

  samebit::ort::Entries entries;
  std::vector<const char*> keys;
  std::vector<const char*> values;
};
