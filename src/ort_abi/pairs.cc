#include "ort_abi/pairs.h"

void OrtKeyValuePairs::list_entries() {
  keys.clear();
  values.clear();
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

namespace samebit::ort {
namespace {

void add_pair(OrtKeyValuePairs& pairs, std::string_view key, std::string_view value) {
  pairs.entries[std::string(key)] = value;
  pairs.list_entries();
}

void remove_pair(OrtKeyValuePairs& pairs, std::string_view key) {
  pairs.entries.erase(std::string(key));
  pairs.list_entries();
}

void list_pairs(const OrtKeyValuePairs& pairs, const char* const*& keys, const char* const*& values,
                std::size_t& count) {
  keys = pairs.keys.data();
  values = pairs.values.data();
  count = pairs.values.size();
}

}  // namespace

const char* find_entry(const ConfigEntries& entries, std::string_view key) {
  const auto entry = entries.find(key);
  return entry == entries.end() ? nullptr : entry->second.c_str();
}

void install_pairs(OrtApi& api) {
  define<&OrtApi::CreateKeyValuePairs>(
      api, [](OrtKeyValuePairs*& pairs) { pairs = new OrtKeyValuePairs(); });
  define<&OrtApi::ReleaseKeyValuePairs>(api, destroy<OrtKeyValuePairs>);
  define<&OrtApi::AddKeyValuePair>(api, add_pair);
  define<&OrtApi::RemoveKeyValuePair>(api, remove_pair);
  define<&OrtApi::GetKeyValuePairs>(api, list_pairs);
  define<&OrtApi::GetKeyValue>(api, [](const OrtKeyValuePairs& pairs, std::string_view key) {
    return find_entry(pairs.entries, key);
  });
}

}  // namespace samebit::ort
