// Reads memory as fast as one core can. bandwidth.py compiles this for the host and times it.

#include <cstdint>

/// Goes through eight pages at a time, a cache line of each in turn, which is faster than going in
/// order. `bytes` must be a multiple of those pages. Returns a sum, so that no read is left out.
extern "C" std::uint64_t read_memory(const std::uint64_t* start, std::int64_t bytes) {
  constexpr std::int64_t kLineWords = 8;
  constexpr std::int64_t kPageWords = 512;
  constexpr std::int64_t kPages = 8;
  std::uint64_t sum = 0;
  for (std::int64_t chunk = 0; chunk < bytes / 8; chunk += kPages * kPageWords) {
    for (std::int64_t line = 0; line < kPageWords; line += kLineWords) {
      for (std::int64_t page = 0; page < kPages; ++page) {
        sum += start[chunk + page * kPageWords + line];
      }
    }
  }
  return sum;
}
