// ONNX Runtime's configuration entries, for the C ABI and for Python alike. An entry that changes
// results or protects its caller either acts or is refused. Those that only tune have no effect.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "samebit/session.h"

namespace samebit {

using ConfigEntries = std::map<std::string, std::string, std::less<>>;

/// Throws if the key looks like samebit's own but is not, or if it cannot have that value.
void check_session_entry(std::string_view key, std::string_view value);

/// The options as the entries change them. Throws for an entry that samebit cannot honour.
SessionOptions with_entries(SessionOptions options, const ConfigEntries& entries);

/// What the entries of runs can set.
struct RunSettings {
  /// Throws as check_session_entry() does.
  void apply(std::string_view key, std::string_view value);

  /// The options for a run that starts now, from when the timeout counts.
  RunOptions start() const;

  std::optional<std::uint64_t> run_index;
  /// In seconds.
  std::optional<double> timeout;
  bool keeps_memory = true;
};

/// The value of the entry `key`, which must be a whole number.
std::uint64_t parse_entry_number(std::string_view key, std::string_view text);

}  // namespace samebit
