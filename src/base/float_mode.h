// Puts the calling thread into the floating-point mode that the contract assumes, for a scope.
#pragma once

#include <cstdint>

namespace samebit {

/// Round to nearest even, subnormals kept, no traps. The destructor gives the thread its own mode
/// and exception flags back.
class StandardFloatMode {
 public:
  StandardFloatMode();
  ~StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  std::uint64_t control_ = 0;
  std::uint64_t status_ = 0;
};

}  // namespace samebit
