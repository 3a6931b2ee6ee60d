// Addresses as integers, and hints that the memory at one is about to be used. A hint may point
// past the end of an array, where a pointer may not.
#pragma once

#include <cstdint>

namespace samebit {

inline constexpr std::int64_t kCacheLineBytes = 64;

/// The cache to prefetch into. The values are __builtin_prefetch's degrees of locality.
enum class CacheLevel : std::uint8_t { kFirst = 3, kSecond = 2 };

enum class Access : std::uint8_t { kRead = 0, kWrite = 1 };

[[gnu::always_inline]] inline std::uintptr_t address_of(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data);
}

template <CacheLevel kLevel = CacheLevel::kFirst, Access kAccess = Access::kRead>
[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address),  // NOLINT(*-int-to-ptr)
                     static_cast<int>(kAccess), static_cast<int>(kLevel));
}

[[gnu::always_inline]] inline void prefetch_range(std::uintptr_t start, std::int64_t bytes) {
  for (std::int64_t byte = 0; byte < bytes; byte += kCacheLineBytes) {
    prefetch(start + byte);
  }
}

}  // namespace samebit
