// What the fuzzers do with each input. An Error is a fine answer to any of them; anything else that
// is thrown is a fault.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace samebit::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
};

std::span<const Target> all_targets();

/// Lowers the limits, so that a large tensor or a long run is refused at once.
void set_small_limits();

/// A variant of a model for the `graph` target, which may take in parts of `other`. Empty if either
/// is no model.
std::string mutate_graph(std::string_view bytes, std::string_view other, unsigned seed);

}  // namespace samebit::fuzz
