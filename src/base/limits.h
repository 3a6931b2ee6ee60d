// The limits of samebit/limits.h, as the code that enforces them sees them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebit/limits.h"

namespace samebit {

enum class Limit : std::uint8_t {
  kMemory,
  kElements,
  kRank,
  kTextBytes,
  kGraphDepth,
  kFunctionNodes,
  kFunctionBytes,
  kJsonDepth,
  kExpandedBytes,
  kRegexSize,
  kRegexWork,
  /// For the two time limits, 0 means no limit.
  kLoadMilliseconds,
  kRunMilliseconds,
};

std::uint64_t limit(Limit which);

/// Such as "the limit rank=64, which SAMEBIT_LIMITS can raise".
std::string to_string(Limit which);

/// Throws ErrorCode::kLimitExceeded. `fact` is a clause, such as "its rank is 70".
[[noreturn]] void exceed(Limit which, std::string_view fact);

void expect_rank(std::size_t rank);

/// Reads text such as "memory=2G,rank=8". K, M, G and T are powers of 1024.
std::vector<std::pair<std::string, std::uint64_t>> parse_limits(std::string_view text);

}  // namespace samebit
